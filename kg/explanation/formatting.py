"""Format a node's rank statistics, reasons and paths as text."""

from collections.abc import Iterator, Sequence
from math import isnan, nan
from typing import NamedTuple

import pandas as pd

from kg.core.explanations import Reason, Step
from kg.core.score_dependency import ScoreDependency
from kg.core.statistics import SIGNIFICANCE_LEVEL
from kg.errors import format_count, format_list

MIN_HUB_DEGREE_QUANTILE = 0.9
MIN_HUB_DEGREE = 20
# By `Reason.part`: its heading, and the maximum number of reasons listed.
REASON_HEADINGS = {
    "method": ("Ranks by method, without the candidate filter", None),
    "disease": ("Best-matching diseases", 3),
    "match": ("Best-matching features", 3),
    "unexplained": ("Unexplained features", 3),
    "check next": ("Features to check next", 3),
    "reason": ("Main score components", 3),
    "source": ("Main data sources", 3),
    "annotation": ("Most informative annotations", 3),
    "known gene": ("Most similar known genes", 3),
    "similar gene": ("Most similar genes on other chromosomes", 3),
}


class RankStatistics(NamedTuple):
    """The statistics of one node's rank. Unknown values are NaN."""

    name: str
    type_noun: str
    rank: float
    ranked_count: int
    is_among_candidates: bool = False
    overall_rank: float = nan  # among all nodes of its type, if `is_among_candidates`
    degree: int = 0
    degree_quantile: float = 0  # the fraction of its type with a lower degree
    null_median_rank: float = nan  # among all nodes of its type, over random seed sets
    p_value: float = nan
    q_value: float = nan
    rank_without_seed: float = nan
    dependency: ScoreDependency = ScoreDependency()

    def format_rank(self) -> str:
        noun = f"candidate {self.type_noun}" if self.is_among_candidates else self.type_noun
        return f"{self.name} ranks {self.rank:,.10g} of {format_count(self.ranked_count, noun)}"

    def format_verdict(self) -> str:
        overall = "" if isnan(self.overall_rank) else f", and {self.overall_rank:,.10g} among all {self.type_noun}s"
        return " ".join([f"{self.format_rank()}{overall}.", *self._format_significance(), *self._format_sensitivity()])

    def _format_significance(self) -> Iterator[str]:
        """Only the q-value decides significance: selecting a node by its rank biases its p-value downwards."""
        if isnan(self.p_value):
            return
        if not isnan(self.null_median_rank):
            scope = f" among all {self.type_noun}s" if self.is_among_candidates else ""
            yield f"Its median rank from degree-matched random seeds is {self.null_median_rank:,.0f}{scope}."
        test = f"after correction for multiple testing (p = {self.p_value:.2g}, q = {self.q_value:.2g})"
        if self.q_value <= SIGNIFICANCE_LEVEL:
            yield f"It is significantly closer to the seeds than to random seeds, {test}."
            return
        if isnan(self.q_value):
            yield (
                f"Its p-value (p = {self.p_value:.2g}) is not corrected for multiple testing; "
                "the top ranks of random seeds also have small p-values."
            )
        else:
            yield f"Chance could explain its rank: it is not significant {test}."
        if self.degree_quantile >= MIN_HUB_DEGREE_QUANTILE and self.degree >= MIN_HUB_DEGREE:
            yield f"It is a hub (degree {self.degree:,}), and hubs rank high from any seeds."

    def _format_sensitivity(self) -> Iterator[str]:
        if phrases := self.dependency.phrases:
            yield f"Its score depends on {' and on '.join(phrases)}."
        if not isnan(self.rank_without_seed):
            yield f"Without its most influential seed, it ranks {self.rank_without_seed:,.10g}."


def summarise_reasons(reasons: Sequence[Reason]) -> Iterator[str]:
    """One sentence per category."""
    for part, (heading, max_count) in REASON_HEADINGS.items():
        if names := [reason.through for reason in reasons if reason.part == part]:
            yield f"{heading}: {format_list(names[:max_count], 12)}."


def format_path(steps: Sequence[Step], labels: pd.Index) -> str:
    """As in `A -[ppi 0.9]-> B`."""
    tokens = [labels[steps[0].source]]
    for _, target, layers in steps:
        tokens += [f"-[{' + '.join(f'{name} {weight:.3g}' for name, weight in layers.items())}]->", labels[target]]
    return " ".join(tokens)
