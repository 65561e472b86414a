"""The rank columns of a consensus."""

import pandas as pd
import pytest

import kg
from tests.support.cliques import make_clique_edges
from tests.support.graphs import make_power_law_edges

PATHWAY = [f"G{n}" for n in range(300, 320)]


@pytest.fixture(scope="module")
def network():
    return kg.Network.from_edges({"ppi": make_power_law_edges(1500, 7000), "pathway": make_clique_edges(PATHWAY)})


def test_consensus_has_a_rank_column_per_method(network):
    consensus = kg.rank(network, ["G301", "G9"], method=["rwr-mh", "rwr"], permutations=0).set_index("id")
    for method in ("rwr-mh", "rwr"):
        single_ranks = kg.rank(network, ["G301", "G9"], method=method, permutations=0).set_index("id")["rank"]
        assert consensus[f"rank_{method}"].to_dict() == single_ranks.to_dict()
    assert (consensus["rank_rwr-mh"] * consensus["rank_rwr"]).is_monotonic_increasing


def test_stored_consensus_keeps_the_rank_columns(graph):
    graph.load(make_power_law_edges(290, 600), layer="ppi")
    consensus = graph.rank(["G1", "G9"], method=["rwr-mh", "degree"], permutations=0).set_index("id").sort_index()
    stored = graph.ranking().set_index("id").sort_index()
    pd.testing.assert_frame_equal(stored.filter(like="rank_"), consensus.filter(like="rank_"))
