"""Metrics of held-out ranks, their bootstrap confidence intervals, and statistical tests between methods."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy.stats import ks_2samp, wilcoxon

from kg.core.labels import BASELINE_LABEL, CHANCE_LABEL
from kg.core.statistics import SIGNIFICANCE_LEVEL
from kg.errors import format_count

CUTOFFS = (1, 10, 20, 100)
METRICS = ["median_rank", "mrr", *(f"recall_{cutoff}" for cutoff in CUTOFFS), "auroc"]
BOOTSTRAP_RESAMPLE_COUNT = 1000
MIN_UNIT_COUNT = 6  # with fewer, the Wilcoxon test cannot reach p <= 0.05
MIN_KS_CASE_COUNT = 30  # as in the PhenoGeneRanker paper
TUNING_FOLD_COUNT = 5


def summarise_cases(cases: pd.DataFrame, rng: int) -> pd.DataFrame:
    """A row for each method and one for chance, with 95% bootstrap intervals over the `unit` column."""
    groups = cases.groupby("method", sort=False)
    rows = [{"method": name, "cases": len(group), **_bootstrap_metrics(group, rng)} for name, group in groups]
    is_baseline = cases["method"] == BASELINE_LABEL
    counts = (cases[is_baseline] if is_baseline.any() else cases)["candidates"].to_numpy()
    return pd.DataFrame([*rows, {"method": CHANCE_LABEL, "cases": len(counts), **_compute_chance_metrics(counts)}])


def _bootstrap_metrics(cases: pd.DataFrame, rng: int) -> dict[str, float]:
    cases = cases.sort_values("rank")
    ranks, units = cases["rank"].to_numpy(), cases["unit"].factorize(sort=True)[0]
    auroc = 1 - (ranks - 1) / np.maximum(cases["candidates"].to_numpy() - 1, 1)
    case_metrics = np.column_stack([1 / ranks, *(ranks <= cutoff for cutoff in CUTOFFS), auroc])
    count, generator, resamples = units.max() + 1, np.random.default_rng(rng), []
    for _ in range(BOOTSTRAP_RESAMPLE_COUNT):
        weights = np.bincount(generator.integers(count, size=count), minlength=count)[units]
        cumulative = np.cumsum(weights)
        median_indices = np.searchsorted(cumulative, [(cumulative[-1] + 1) // 2, cumulative[-1] // 2 + 1])
        resamples.append([ranks[median_indices].mean(), *(weights @ case_metrics / cumulative[-1])])
    values = np.append(np.median(ranks), case_metrics.mean(axis=0))
    lows, highs = np.quantile(resamples, [0.025, 0.975], axis=0) if count > 2 else np.full((2, len(METRICS)), np.nan)
    metrics: dict[str, float] = {}
    for name, value, low, high in zip(METRICS, values, lows, highs, strict=True):
        metrics |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return metrics


def _compute_chance_metrics(candidates: NDArray[np.int64]) -> dict[str, float]:
    harmonic = np.cumsum(1 / np.arange(1, candidates.max() + 1))[candidates - 1]
    recalls = (np.minimum(cutoff / candidates, 1).mean() for cutoff in CUTOFFS)
    values: list[Any] = [np.median((candidates + 1) / 2), np.mean(harmonic / candidates), *recalls, 0.5]
    return dict(zip(METRICS, map(float, values), strict=True))


def summarise_by_column(cases: pd.DataFrame, column: str, rng: int) -> pd.DataFrame:
    summaries = {value: summarise_cases(group, rng) for value, group in cases.groupby(column, sort=False)}
    return pd.concat(summaries, names=[column]).reset_index(column).reset_index(drop=True)


def summarise_by_degree(cases: pd.DataFrame, rng: int) -> pd.DataFrame:
    """A summary for each tertile of the held-out nodes' degrees."""
    tertiles = np.unique(np.quantile(cases["degree"], [1 / 3, 2 / 3], method="lower"))
    summaries = []
    for _, group in cases.groupby(np.searchsorted(tertiles, cases["degree"])):
        summary = summarise_cases(group, rng)
        summary.insert(0, "degree", f"{group['degree'].min():.0f} to {group['degree'].max():.0f}")
        summaries.append(summary)
    return pd.concat(summaries, ignore_index=True)


def _pivot_ranks(cases: pd.DataFrame) -> pd.DataFrame:
    """A row for each case and a column for each method."""
    return cases.pivot(index=["unit", "query", "id"], columns="method", values="rank")[cases["method"].unique()]


def compute_rank_cdf(cases: pd.DataFrame) -> pd.DataFrame:
    """Each method's fraction of cases with rank <= cutoff, for logarithmically spaced cutoffs."""
    cutoffs = [cutoff for cutoff in (1, 3, 10, 30, 100, 300, 1000, 3000, 10_000) if cutoff < cases["candidates"].max()]
    hits = pd.DataFrame({f"top_{cutoff}": cases["rank"] <= cutoff for cutoff in cutoffs}, index=cases.index)
    return hits.groupby(cases["method"], sort=False).mean().reset_index()


def run_ks_tests(cases: pd.DataFrame, pairs: list[tuple[str, str]], min_case_count: int) -> pd.DataFrame:
    """A two-sample Kolmogorov-Smirnov test for each pair of methods, on the cases that both have."""
    ranks, rows = _pivot_ranks(cases), []
    for first, second in pairs:
        common = ranks.reindex(columns=[first, second]).dropna()
        test = _run_ks_test(common.to_numpy().T) if len(common) >= min_case_count else (np.nan, np.nan)
        rows.append((first, second, len(common), *common.median(), *test))
    return pd.DataFrame(rows, columns=["first", "second", "cases", "first_median", "second_median", "ks", "p_value"])


def _run_ks_test(samples: NDArray[np.float64]) -> tuple[float, float]:
    """The statistic and p-value for the two rows of `samples`."""
    first_counts, second_counts = (np.searchsorted(np.sort(sample), samples, "right") for sample in samples)
    max_difference, size = np.abs(first_counts - second_counts).max(), samples.shape[1]
    # Here p > 1 - 1e-9. scipy's exact sum can round to above 1, which it reports with a RuntimeWarning.
    if max_difference**2 <= max(1, size / 10):
        return max_difference / size, 1.0
    return ks_2samp(*samples)[:2]


def format_verdict(cases: pd.DataFrame) -> str:
    """Name the best method, and test it against the runner-up and the baseline on paired log ranks per unit."""
    ranks = _pivot_ranks(cases)
    averages = pd.DataFrame({"median": ranks.median(), "log": np.log(ranks).mean()})
    medians = averages.sort_values(["median", "log"])["median"]
    best, *others = medians.index
    verdict = f"Best median rank: {best} ({medians[best]:,.10g} over {format_count(ranks[best].count(), 'case')})."
    verdict += _format_disagreement(ranks, best)
    if (unit_count := cases["unit"].nunique()) < MIN_UNIT_COUNT:
        return f"{verdict} Too few independent cases for a paired test: {unit_count}, minimum {MIN_UNIT_COUNT}."
    for other in dict.fromkeys([*others[:1], *(name for name in others if name == BASELINE_LABEL)]):
        log_ratios = np.log(ranks[other] / ranks[best]).dropna().groupby("unit").mean()
        p_value = wilcoxon(log_ratios).pvalue if log_ratios.any() else 1.0
        negation = "" if p_value <= SIGNIFICANCE_LEVEL and log_ratios.mean() > 0 else "not "
        name = f"the baseline {other}" if other == BASELINE_LABEL else other
        verdict += f" {best} is {negation}significantly better than {name} (median rank {medians[other]:,.10g}; "
        verdict += f"paired Wilcoxon test, p {f'= {p_value:.2g}' if p_value >= 1e-10 else '< 1e-10'})."
    return f"{verdict} No method outperforms the baseline." if best == BASELINE_LABEL and others else verdict


def _format_disagreement(ranks: pd.DataFrame, best: str) -> str:
    """A sentence on the method that outperforms `best` on the most other metrics, if any does."""
    metrics = {"mean rank": -ranks.mean(), "MRR": (1 / ranks).mean(), "top-20 recall": (ranks <= 20).mean()}
    wins = {}
    for other in ranks.columns.drop(best):
        wins[other] = [f"has the better {name}" for name, values in metrics.items() if values[other] > values[best]]
        if (win_count := (ranks[other] < ranks[best]).sum()) > (ranks[other] > ranks[best]).sum():
            wins[other].insert(0, f"ranks {win_count:,} of the {len(ranks):,} cases higher")
    other = max(wins, key=lambda name: len(wins[name]), default=None)
    return f" The metrics disagree: {other} {', and '.join(wins[other])}." if other and wins[other] else ""


def cross_validate_settings(cases: pd.DataFrame, rng: int) -> tuple[pd.DataFrame, pd.Series]:
    """For each fold of units, select the setting with the best mean log rank on the other folds.

    Return the rows of those settings, and the setting of each fold.
    """
    log_ranks = np.log(_pivot_ranks(cases))
    units = log_ranks.index.get_level_values("unit")
    unit_folds = pd.Series(np.random.default_rng(rng).permutation(units.nunique()) % TUNING_FOLD_COUNT, units.unique())
    folds = units.map(unit_folds)
    settings = pd.Series({fold: log_ranks[folds != fold].mean().fillna(0).idxmin() for fold in np.unique(folds)})
    return cases[cases["method"] == cases["unit"].map(unit_folds).map(settings)], settings
