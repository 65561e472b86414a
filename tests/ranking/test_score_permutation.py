"""The score test and its q-values: against enumeration, under random seeds, and with seed weights."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

import kg
from kg.core.seeds import Seeds
from kg.explanation import Explainer
from kg.ranking.convolution import BIN_COUNT, compute_tail_probabilities
from kg.ranking.null_sampling import Strata
from tests.support.graphs import make_edge_table, make_power_law_edges
from tests.support.oracles import compute_dense_scores

PATHWAY = [f"G{number}" for number in range(300, 320)]


@pytest.fixture(scope="module")
def network():
    """One gene in five has a disease, and all diseases are close to each other through their terms."""
    rng = np.random.default_rng(0)
    layers = {
        "ppi": make_power_law_edges(1200, 6000),
        "pathway": make_edge_table(*(f"{first} {second}" for first, second in product(PATHWAY, repeat=2))),
        "links": make_edge_table(*(f"G{gene} D{rng.integers(200)}" for gene in range(0, 1200, 5))),
        "terms": make_edge_table(*(f"D{disease} HP:{rng.integers(30)}" for disease in range(200) for _ in range(3))),
    }
    return kg.Network.from_edges(layers, between={"links": ("gene", "phenotype"), "terms": ("phenotype", "term")})


@given(st.lists(st.tuples(st.integers(0, 15), st.lists(st.integers(0, 63), max_size=5)), min_size=1, max_size=4))
def test_convolution_equals_enumeration(groups):
    histograms = np.array([[np.bincount(draws, minlength=BIN_COUNT)] for _, draws in groups], np.uint8)
    real_bins = np.array([[real] for real, _ in groups], np.uint8)
    sums = np.array([sum(combination) for combination in product(*([real, *draws] for real, draws in groups))])
    assert compute_tail_probabilities(histograms, real_bins) == pytest.approx([np.mean(sums >= real_bins.sum())])


def test_p_values_match_enumeration_of_dense_solves():
    """All 40 nodes have one degree, so each seed is compared with every other node."""
    rng = np.random.default_rng(0)
    network = kg.Network.from_edges(
        {"a": make_edge_table(*(f"G{n:02} G{(n + k) % 40:02}" for n in range(40) for k in (1, 7)))}
    )
    ids, seeds = network.ids["gene"], dict(zip(rng.choice(40, 3, replace=False).tolist(), [1.0, 0.5, 0.2]))
    scores = np.array([list(compute_dense_scores(network, {("gene", gene): 1}).values()) for gene in ids])
    actual = kg.rank(network, {ids[seed]: weight for seed, weight in seeds.items()}).set_index("id")["p_value"]
    for node in set(range(40)) - set(seeds):
        first, second, third = (weight * np.sqrt(np.delete(scores[:, node], node)) for weight in seeds.values())
        null = first[:, None, None] + second[:, None] + third
        real = sum(weight * np.sqrt(scores[seed, node]) for seed, weight in seeds.items())
        tolerance = 2 * real / (BIN_COUNT - 1)  # three terms are rounded to bins
        assert np.mean(null >= real + tolerance) <= actual[ids[node]] <= np.mean(null >= real - tolerance)


@pytest.mark.parametrize("options", [{}, {"method": "rwr"}, {"offset": 0}])
def test_q_values_are_the_false_discovery_rates_of_the_p_values(network, options):
    ranking = kg.rank(network, [*PATHWAY[:5], "D3"], **options)
    assert ranking.run.p_value_test == ("rank" if "offset" in options else "score")
    assert ranking["q_value"].to_numpy() == pytest.approx(false_discovery_control(ranking["p_value"]))


def test_method_without_q_values_emits_a_notice(network):
    ranking = kg.rank(network, PATHWAY[:5], method=["rwr-mh", "rwr"], permutations=50)
    assert ranking["p_value"].notna().all()
    assert ranking["q_value"].isna().all()
    assert any("q-values" in notice and "consensus" in notice for notice in ranking.notices)


def test_draws_have_disease_links_exactly_when_the_seed_has(network):
    has_disease = np.isin(np.arange(len(network)), network.links[:, 0])
    seeds = Seeds.from_nodes(np.random.default_rng(0).choice(len(network.ids["gene"]), 40, replace=False))
    assert 0 < has_disease[seeds.nodes].sum() < 40
    assert (has_disease[Strata(network).draw_seed_sets(seeds, 200, 0)] == has_disease[seeds.nodes]).all()


@pytest.mark.slow
def test_score_test_is_calibrated_under_random_seeds(network):
    genes, rng = network.ids["gene"], np.random.default_rng(0)
    pools = genes, genes[np.unique(network.links[:, 0])], genes[np.argsort(-network.degrees[: len(genes)])[:150]]
    ranker = kg.ranker(network, permutations=300)
    runs = [
        ranker.rank(rng.choice(pool, size, replace=False).tolist())
        for pool, size, _ in product(pools, (10, 50), range(12))
    ]
    assert np.mean([(run["q_value"] <= 0.05).any() for run in runs]) <= 0.07
    assert np.mean([not run.run.coherence.is_weak for run in runs]) <= 0.07
    assert 0.025 < np.mean(pd.concat(runs)["p_value"] <= 0.05) < 0.06


def test_seeds_of_negligible_weight_do_not_affect_significance(network):
    unrelated = [f"G{number}" for number in range(601, 1200, 60)]

    def rank_weighted(heavy_seeds, light_seeds):
        return kg.rank(network, dict.fromkeys(heavy_seeds, 1) | dict.fromkeys(light_seeds, 1e-6))

    ranking = rank_weighted(unrelated, PATHWAY[::2])
    assert ranking["q_value"].min() > 0.05
    assert ranking.run.coherence.is_weak
    with_light, without = (rank_weighted(PATHWAY[::2], light).set_index("id") for light in (unrelated, []))
    assert (with_light["q_value"][PATHWAY[1::2]] <= 0.05).all()
    assert with_light["p_value"].to_numpy() == pytest.approx(without["p_value"][with_light.index], abs=0.01)


def test_light_seeds_do_not_outweigh_a_heavy_one(network):
    ranking = kg.rank(network, {"G777": 1} | dict.fromkeys(PATHWAY[::2], 2e-4))
    assert ranking["q_value"].min() > 0.05
    assert not ranking.run.coherence or ranking.run.coherence.is_weak


def test_verdicts_on_random_seeds_claim_no_significance(network):
    ranking = kg.rank(network, ["G601", "G777", "G1001"])
    assert (ranking["p_value"].head(20) <= 0.05).sum() >= 10  # by selection
    explanations = Explainer(network, ranking).explain_nodes(network.find_indices(ranking.head(20)), 1)
    assert all("Chance could explain its rank" in explanation.verdict for explanation in explanations)
