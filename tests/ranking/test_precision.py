"""P-values from approximate solves against those from exact solves."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import kg
import kg.ranking.precision
from loaders.sources import read_source
from tests.support.graphs import make_edge_table, make_network


@pytest.fixture(scope="module")
def human_network(shared):
    return kg.Network.from_tables(read_source(shared / "reference/human/input_file.txt"))


@pytest.fixture(scope="module")
def clique_network():
    within = [f"K{k}_{a} K{k}_{b}" for k in range(40) for a in range(60) for b in range(a)]
    return make_network(a=make_edge_table(*within, *(f"K{k}_0 K{k // 2}_1" for k in range(1, 40))))


@pytest.fixture(scope="module")
def chain_network():
    return make_network(a=make_edge_table(*(f"C{a} C{a + 1}" for a in range(2100))))


@pytest.fixture(scope="module")
def dense_network():
    pairs = pd.DataFrame(np.random.default_rng(0).integers(2100, size=(300_000, 2))).astype(str)
    return make_network(a=pairs.set_axis(["source", "target"], axis="columns"))


def rank_exactly(network, seeds, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kg.ranking.precision, "MAX_EXACT_NODE_COUNT", len(network))
        ranking = kg.rank(network, seeds, **options)
    assert ranking.run.draw_precision == "full"
    return ranking


@pytest.mark.parametrize(
    ("network_name", "restart", "size", "offset", "precision"),
    [
        pytest.param("human_network", 0.7, 10, 20, "16 bits", marks=pytest.mark.slow),
        pytest.param("human_network", 0.7, 500, None, "16 bits", marks=pytest.mark.slow),
        pytest.param("human_network", 0.2, 1, 20, "16 bits", marks=pytest.mark.slow),
        ("clique_network", 0.7, 10, 20, "full"),
        pytest.param("chain_network", 0.7, 10, 20, "float32", marks=pytest.mark.slow),
        ("dense_network", 0.7, 10, 20, "float32"),
        ("clique_network", 0.7, 10, None, ""),
        pytest.param("chain_network", 0.7, 10, None, "", marks=pytest.mark.slow),
    ],
)
def test_approximate_p_values_agree_with_exact_ones(request, network_name, restart, size, offset, precision):
    network = request.getfixturevalue(network_name)
    seeds = np.random.default_rng(1).choice(network.nodes["id"], size, replace=False)
    approximate, exact = (rank(network, seeds, restart=restart, offset=offset) for rank in (kg.rank, rank_exactly))
    assert approximate.run.draw_precision.startswith(precision)
    assert approximate["score"].equals(exact["score"])
    assert np.mean(np.abs(approximate["p_value"] - exact["p_value"]) <= 0.005) >= 0.99


@pytest.mark.parametrize(
    ("tail_length", "seed_count", "permutations"),
    [
        (0, 1, 1000),
        (0, 2, 130),
        *(pytest.param(*case, 1000, marks=pytest.mark.slow) for case in [(10, 1), (40, 1), (40, 3)]),
    ],
)
def test_approximate_p_values_hold_for_few_draws_and_long_chains(tail_length, seed_count, permutations):
    pairs = [*np.random.default_rng(0).integers(2500, size=(7000, 2)), *pairwise([0, *range(5000, 5000 + tail_length)])]
    network = make_network(a=make_edge_table(*(f"G{source} G{target}" for source, target in pairs)))
    seeds = network.ids["gene"][network.degrees == 2][:seed_count]
    for rng in range(4):
        approximate, exact = (
            rank(network, seeds, permutations=permutations, rng=rng) for rank in (kg.rank, rank_exactly)
        )
        assert np.mean(np.abs(approximate["p_value"] - exact["p_value"]) <= 0.005) >= 0.99
