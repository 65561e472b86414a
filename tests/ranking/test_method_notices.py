"""Notices of a consensus and of a shared ranker."""

import kg
from tests.support.graphs import make_edge_table


def test_consensus_repeats_the_warnings_of_its_methods():
    layers = {
        "ppi": make_edge_table("A B", *(f"X{n} X{n + 1}" for n in range(20))),
        "links": make_edge_table("A P1", "X0 P1"),
    }
    network = kg.Network.from_edges(layers, between={"links": ("gene", "phenotype")})
    seeds = {"A": 2, "P1": 1}
    notices = "\n".join(kg.rank(network, seeds, method=["rwr-mh", "diamond"]).notices)
    for expected in kg.rank(network, seeds, method="diamond").notices:
        assert expected in notices
    assert notices.count("diamond") >= 4  # p-values, weights, the unused seed and its reach


def test_shared_ranker_warns_every_caller():
    network = kg.Network.from_edges({"a": make_edge_table("A B", "B C"), "b": make_edge_table("A C", "C D")})
    ranker = kg.ranker(network, delta=0)
    for seed in "AAC":
        assert sum("arithmetic" in notice for notice in ranker.rank([seed]).notices) == 1
