"""Degree-matched random seed sets."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kg
import kg.ranking.precision
from kg.core.seeds import Seeds
from kg.ranking.null_sampling import Strata
from tests.support.graphs import make_edge_table, make_mixed_network, make_network, make_power_law_edges


@given(st.integers(0, 500), st.integers(1, 20))
def test_a_draw_repeats_no_node(seed, size):
    network, rng = make_network(a=make_power_law_edges(50, 300, seed)), np.random.default_rng(seed)
    draws = Strata(network).draw_seed_sets(Seeds.from_nodes(rng.choice(len(network), size, replace=False)), 30, seed)
    assert all(len(set(draw)) == size for draw in draws)


def test_seeds_stay_in_the_sampling_pool():
    ring = make_network(a=make_edge_table(*(f"G{n:02} G{(n + 1) % 30:02}" for n in range(30))))
    all_draws = Strata(ring).draw_seed_sets(Seeds.from_nodes([3, 7]), 1000, 0)
    assert sorted(map(tuple, all_draws)) == sorted(set(permutations(range(30), 2)) - {(3, 7)})
    sampled_draws = Strata(ring).draw_seed_sets(Seeds.from_nodes(range(10)), 3000, 0)
    assert np.bincount(sampled_draws.ravel()) == pytest.approx(np.full(30, 1000), rel=0.1)


def test_a_hub_is_replaced_by_a_hub():
    network = make_network(
        a=make_edge_table(*(f"H{hub} L{hub}_{leaf}" for hub in range(5) for leaf in range(40 + hub)))
    )
    seeds = Seeds.from_nodes(network.ids["gene"].get_indexer(["H0", "L1_1"]))
    draws = Strata(network).draw_seed_sets(seeds, 500, 0)
    assert set(network.ids["gene"][draws[:, 0]]) == {"H0", "H1", "H2", "H3", "H4"}
    assert (network.degrees[draws[:, 1]] == 1).all()


@pytest.mark.parametrize("size", [1, 8])
def test_draws_match_the_seeds_in_type_and_degree(size):
    network = make_mixed_network(3000)
    seeds = Seeds.from_nodes(np.random.default_rng(0).choice(len(network), size, replace=False))
    draws = Strata(network).draw_seed_sets(seeds, 500, 0)
    ratios = network.degrees[draws] / network.degrees[seeds.nodes]
    assert (network.type_codes[draws] == network.type_codes[seeds.nodes]).all()
    assert 0.5 <= ratios.min() < 1 < ratios.max() <= 2


def test_sample_count_over_the_limit_has_an_error_code():
    strata = Strata(make_network(a=make_power_law_edges(400, 2000)))
    with pytest.raises(kg.InputError, match="1,000,000 permutations of 100 seeds") as error:
        strata.draw_seed_sets(Seeds.from_nodes(range(100)), 10**6, 0)
    assert error.value.code == "limit_exceeded"
