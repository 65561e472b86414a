"""Construction of an in-memory network, and access to its layers."""

import pytest

import kg
from tests.support.graphs import make_edge_table, make_network


def test_from_edges_rejects_unknown_layer_names():
    layers = {"ppi": make_edge_table("A B"), "links": make_edge_table("A P1")}
    assert kg.Network.from_edges(layers, directed="ppi")["ppi"].directed
    for invalid_options in ({"directed": ["pip"]}, {"directed": True}, {"between": {"link": ("gene", "phenotype")}}):
        with pytest.raises(kg.InputError):
            kg.Network.from_edges(layers, **invalid_options)


def test_unknown_layer_error_lists_the_layers():
    network = make_network(ppi=make_edge_table("A B", "B C"))
    assert "ppi" in network
    assert "A" not in network
    with pytest.raises(kg.InputError, match="The layers are: ppi"):
        network["pip"]
