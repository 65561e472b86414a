"""Seed coherence and leave-one-out sensitivity."""

import numpy as np
import pytest
from scipy.stats import chi2

import kg
from kg.core.score_dependency import ScoreDependency
from kg.ranking.sensitivity import _combine_p_values
from tests.support.cliques import make_clique_edges
from tests.support.graphs import make_power_law_edges

PATHWAY = [f"G{n}" for n in range(300, 320)]


@pytest.fixture(scope="module")
def network():
    return kg.Network.from_edges({"ppi": make_power_law_edges(1500, 7000), "pathway": make_clique_edges(PATHWAY)})


def test_incoherent_seeds_are_reported_first(network):
    ranking = kg.rank(network, ["G500", "G700", "G900"], permutations=200)
    assert ranking.run.coherence.is_weak
    assert f"p = {ranking.run.coherence.p_value:.2g}" in ranking.notices[0]


def test_half_of_a_planted_pathway_is_coherent_and_ranks_the_other_half_first(network):
    ranking = kg.rank(network, PATHWAY[::2])
    assert not ranking.run.coherence.is_weak
    assert set(ranking["id"][:10]) == set(PATHWAY[1::2])
    assert (ranking["q_value"][:10] <= 0.05).all()


def test_half_of_a_real_pathway_finds_the_other_half(shared):
    (graph := kg.open()).load(shared / "reference/human/ppi.tsv.gz", layer="ppi")
    proteasome = [f"PSM{ring}{n}" for ring in "ABC" for n in range(1, 7)]
    ranking = graph.rank(proteasome[::2])
    assert not ranking.run.coherence.is_weak
    assert (ranking.set_index("id")["q_value"][proteasome[1::2]] <= 0.05).mean() > 0.5


@pytest.mark.parametrize("test_count", [2, 3, 4, 15, 128])
def test_combined_p_value_is_the_chi_squared_tail_with_half_the_degrees_of_freedom(test_count):
    for log_p_value in (0, -0.01, -1, -6):
        actual = _combine_p_values([np.exp(log_p_value)] * test_count, np.ones(test_count))
        assert actual == pytest.approx(chi2.sf(-log_p_value * test_count, test_count), rel=1e-9, abs=0)


def test_leave_one_out_ranks_match_runs_without_each_seed(network):
    seeds = ["G301", "G302", "G900"]
    ranking = kg.rank(network, seeds)
    without = {seed: kg.rank(network, [*set(seeds) - {seed}], permutations=0).set_index("id") for seed in seeds}
    assert ranking.run.coherence.ranks == [without[seed]["rank"][seed] for seed in ranking.run.coherence.seeds]
    for row in ranking.head(20).itertuples():
        seed = min(seeds, key=lambda left_out: without[left_out]["score"][row.id])
        remaining_scores = without[seed].drop(seed)["score"]
        assert row.rank_without_seed == pytest.approx(remaining_scores.rank(ascending=False)[row.id], abs=1)
        assert (f"seed {seed}" in str(row.rests_on)) == (remaining_scores[row.id] < row.score / 3)
    assert ranking["rests_on"].str.contains("seed G900").any()
    assert ranking["rests_on"].str.contains("pathway").any()


@pytest.mark.parametrize("seed", [None, "NOTCH3", "Angiopathy; type 2, layer-like"])
@pytest.mark.parametrize("layer", [None, "ppi"])
def test_score_dependency_round_trips_through_text(seed, layer):
    assert ScoreDependency.from_text(ScoreDependency(seed, layer).text) == (seed, layer)
