"""The rank test: its formula, calibration and determinism."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kg
import kg.ranking.precision
import loaders.utils.concurrency
from kg.core.seeds import Seeds
from kg.ranking.null_sampling import Strata
from kg.ranking.rank_thresholds import Comparisons, RankThresholds, count_hits
from loaders.sources import read_source
from tests.support.graphs import make_edge_table, make_network, make_power_law_edges
from tests.support.oracles import compute_dense_scores


@given(st.lists(st.integers(0, 4), min_size=12, max_size=12), st.integers(0, 9), st.integers(0, 11))
def test_hit_counts_agree_with_full_ranks(values, offset, seed):
    links = make_edge_table(*(f"G{number} P{number % 5}" for number in range(7)))
    network = kg.Network.from_edges({"links": links}, between={"links": ("gene", "phenotype")})
    real, scores = np.random.default_rng(seed).integers(2, 11, 12) / 2, np.array(values) - 2.0
    thresholds = RankThresholds.from_ranks(network, np.arange(12)[None], real[None], dict.fromkeys(network.ids, offset))
    ranks = pd.Series(-scores).drop(seed).groupby(network.nodes["type"]).rank().reindex(range(12))
    expected = np.where(ranks.isna(), -1, ranks <= real + offset)
    hit_counts, seed_counts = count_hits(
        thresholds, scores[None], [Seeds.from_nodes([seed])], Comparisons(*np.zeros((3, 1), np.intp))
    )
    assert (hit_counts - seed_counts)[0].tolist() == expected.tolist()


def test_p_values_follow_the_formula():
    rows = make_power_law_edges(25, 80)
    network = make_network(a=rows.assign(weight=np.random.default_rng(0).uniform(0.1, 1, len(rows))))
    ids = network.ids["gene"]
    seeds = Seeds(np.sort(ids.get_indexer(["G3", "G9"])), np.array([1.0, 3.0]))

    def compute_ranks(nodes):
        dense = compute_dense_scores(
            network, {("gene", ids[node]): weight for node, weight in zip(nodes, seeds.weights)}
        )
        return pd.Series(list(dense.values()), ids).drop(ids[nodes]).rank(ascending=False)

    real = compute_ranks(seeds.nodes)
    drawn = pd.DataFrame([compute_ranks(draw) for draw in Strata(network).draw_seed_sets(seeds, 60, 5)])[real.index]
    expected = (1 + (drawn <= real + 2).sum()) / (1 + drawn.count())
    actual = kg.rank(network, {"G3": 1, "G9": 3}, permutations=60, rng=5, offset=2).set_index("id")["p_value"]
    assert actual.to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.slow
def test_p_values_are_calibrated_for_hubs_and_leaves():
    network = make_network(a=make_power_law_edges(2500, 12_000, 1), b=make_power_law_edges(2500, 8000, 2))
    rng, degrees = np.random.default_rng(0), pd.Series(network.degrees, network.ids["gene"])
    runs = [
        kg.rank(network, rng.choice(degrees.index, 8, replace=False), offset=0, permutations=199, rng=n)
        for n in range(60)
    ]
    rows = pd.concat(runs)
    is_significant, degree = rows["p_value"] <= 0.05, rows["id"].map(degrees)
    assert 0.035 < is_significant[degree >= degrees.quantile(0.97)].mean() < 0.065
    assert 0.035 < is_significant[degree <= 3].mean() < 0.065


@pytest.fixture(scope="module")
def human_network(shared):
    return kg.Network.from_tables(read_source(shared / "reference/human/input_file.txt"))


def test_result_depends_on_rng_but_not_on_thread_count(monkeypatch):
    network, results = make_network(a=make_power_law_edges(3000, 15_000)), []
    for threads, rng in [(1, 0), (3, 0), (3, 1)]:
        monkeypatch.setattr(loaders.utils.concurrency, "get_thread_count", lambda threads=threads: threads)
        results.append(kg.rank(network, ["G7", "G70", "G700"], permutations=200, rng=rng))
    assert results[0].equals(results[1])
    assert not results[0]["p_value"].equals(results[2]["p_value"])


def test_candidates_change_ranks_but_not_p_values():
    network = make_network(a=make_power_law_edges(200, 900))
    unfiltered, filtered = (
        kg.rank(network, ["G7", "G20"], candidates=candidates).set_index("id")
        for candidates in (None, ["G7", "G1", "G50", "G99"])
    )
    assert filtered["rank"].tolist() == [1, 2, 3]
    assert filtered["p_value"].equals(unfiltered["p_value"][filtered.index])


def test_default_offset_allows_significance_on_a_small_network():
    ranking = kg.rank(make_network(a=make_power_law_edges(120, 400)), ["G30", "G60", "G90"])
    assert ranking["p_value"].min() < 0.05


def test_min_p_value_of_one_seed_is_set_by_its_stratum_size(caplog):
    stars = make_edge_table(*(f"H{hub} L{hub}_{leaf}" for hub in range(25) for leaf in range(60 + hub)))
    network = make_network(a=pd.concat([stars, make_edge_table(*(f"H{hub} H{(hub + 1) % 25}" for hub in range(25)))]))
    assert kg.rank(network, ["H0"], offset=0, permutations=100_000)["p_value"].min() == 1 / 25
    assert "0.04" in caplog.text


@pytest.mark.parametrize("size", [1, 10])
@pytest.mark.parametrize("pool_name", ["hubs", "leaves"])
def test_small_p_values_are_rare_under_random_seeds(human_network, pool_name, size):
    network, rng = human_network, np.random.default_rng(0)
    by_degree = network.ids["gene"][np.argsort(-network.degrees[network.spans["gene"]], kind="stable")]
    pool = by_degree[: 170 if size > 1 else 40] if pool_name == "hubs" else by_degree[-1400:]
    rows = pd.concat(kg.rank(network, rng.choice(pool, size, replace=False), offset=0, rng=n) for n in range(10))
    ratios = [np.mean(rows["p_value"][rows["type"] == "gene"] <= alpha) / alpha for alpha in (0.05, 0.01, 0.001)]
    assert 0.5 < ratios[0] < 1.25
    assert ratios[1] < 1.5
    assert ratios[2] < 2


@pytest.mark.parametrize(("seed_count", "permutations"), [(1, 10**9), (100, 10**6)])
def test_excessive_permutation_count_is_rejected(seed_count, permutations):
    network = make_network(a=make_power_law_edges(400, 2000))
    with pytest.raises(kg.InputError, match="permutations"):
        kg.rank(network, network.ids["gene"][:seed_count], permutations=permutations)
