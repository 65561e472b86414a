from math import comb

import numpy as np
import pandas as pd
import pytest

from kg.evaluation import metrics


def test_metrics_match_their_definitions_and_chance_matches_uniform_ranks():
    cases = pd.DataFrame({"method": "a", "rank": [1, 10, 15, 101], "candidates": 101, "unit": list("wxyz")})
    observed, chance = metrics.summarise_cases(cases, 0).set_index("method")[metrics.METRICS].to_numpy().tolist()
    assert observed == pytest.approx(
        [12.5, (1 + 1 / 10 + 1 / 15 + 1 / 101) / 4, 0.25, 0.5, 0.75, 0.75, (1 + 0.91 + 0.86 + 0) / 4]
    )
    uniform = pd.DataFrame({"method": "a", "rank": np.arange(1, 102), "candidates": 101, "unit": np.arange(101)})
    assert chance == pytest.approx(metrics.summarise_cases(uniform, 0).loc[0, metrics.METRICS].tolist())


def test_bootstrap_resamples_units_instead_of_cases():
    ranks = np.random.default_rng(0).integers(1, 200, 400)
    single = pd.DataFrame({"method": "a", "rank": ranks, "candidates": 200, "unit": range(400)})
    first, repeated = (metrics.summarise_cases(table, 0).iloc[0] for table in (single, pd.concat([single] * 5)))
    assert first["recall_100_high"] - first["recall_100_low"] == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.15)
    assert repeated["recall_100_low"] == first["recall_100_low"]


def test_tuned_setting_is_scored_on_held_out_units():
    # Each setting is perfect on one unit only, so cross-validation never selects it for that unit.
    rows = [(f"s{setting}", unit, "q", "g", 1 if setting == unit else 50) for setting in range(4) for unit in range(4)]
    tuned, _ = metrics.cross_validate_settings(pd.DataFrame(rows, columns=["method", "unit", "query", "id", "rank"]), 0)
    assert tuned["rank"].tolist() == [50] * 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("size", "shift"), [(1, 0), (5, 1), (13, 1), (60, 2), (60, 3), (60, 20), (1000, 8)])
def test_ks_test_matches_exact_distribution_without_warnings(size, shift):
    ranks = pd.DataFrame({"unit": range(size), "query": "q", "id": "g", "rank": np.arange(1.0, size + 1)})
    cases = pd.concat([ranks.assign(method="a"), ranks.assign(method="b", rank=ranks["rank"] + shift)])
    result = metrics.run_ks_tests(cases, [("a", "b")], 1).iloc[0]
    # Gnedenko and Korolyuk's formula for two samples of one size.
    terms = ((-1) ** (k + 1) * comb(2 * size, size - k * shift) for k in range(1, size // max(shift, 1) + 1))
    assert result["ks"] == pytest.approx(shift / size)
    assert result["p_value"] == pytest.approx(2 * sum(terms) / comb(2 * size, size) if shift else 1, rel=1e-9)
