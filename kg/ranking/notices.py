"""The notices that accompany a ranking. A consensus has those of each of its methods."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kg.core.network import Network
from kg.core.results import Ranking, format_low_reach
from kg.errors import format_count, format_list, format_option, log
from loaders import Notice

from .engine import Engine, Query, QueryResult

MAX_UNREPORTED_MIN_P_VALUE = 0.01


def list_reliability_notices(ranking: Ranking) -> Iterator[Notice]:
    """About the ranking as a whole."""
    if message := ranking.describe_low_reach():
        yield Notice.from_message("warning", "low_reach", message)
    if coherence := ranking.run.coherence:
        message = coherence.format_summary()
        yield Notice.from_message(
            "warning" if coherence.is_weak else "info", "seed_coherence", message, p_value=coherence.p_value
        )


def report_result(
    engine: Engine, query: Query, result: QueryResult, component_scores: Mapping[str, NDArray[np.float64]]
) -> None:
    report_unused_seeds(engine.network, result)
    node_types = engine.network.nodes["type"].take(result.nodes)
    for method, scorer in engine.scorer.components.items():
        is_reached = pd.Series(component_scores[method][result.nodes] > scorer.unreached_score, node_types.index)
        if message := format_low_reach(is_reached, node_types):
            log.warning("low_reach", f"{method}: {message}", method=method)
    _report_omitted_candidates(engine.network, query, result)
    if not (p_values := result.p_values):
        return
    if (
        p_values.draw_count < engine.request.significance.permutations
        and p_values.min_p_value > MAX_UNREPORTED_MIN_P_VALUE
    ):
        log.warning(
            "few_permutations",
            f"Only {format_count(p_values.draw_count, 'other seed set')} can match these seeds' degrees, "
            f"so no p-value can be below {p_values.min_p_value:.2g}.",
            min_p_value=p_values.min_p_value,
        )
    if not engine.request.method.is_walk:
        log.info(
            "no_q_values",
            f"No q-values: {engine.request.method.name} has only the rank test, whose smallest p-value "
            f"({p_values.min_p_value:.2g}) is too coarse for a false discovery rate. "
            "The p-values are not corrected for multiple testing.",
            min_p_value=p_values.min_p_value,
        )


def report_unused_seeds(network: Network, result: QueryResult, query_name: str = "") -> None:
    for method, seeds in result.unused_seeds.items():
        if names := network.labels[seeds].tolist():
            message = f"{method} ignores the seeds {format_list(names)}: they are outside the graph that it runs on."
            message = f"{query_name}: {message}" if query_name else message
            log.warning("seeds_unused", message, method=method, seeds=names)


def _report_omitted_candidates(network: Network, query: Query, result: QueryResult) -> None:
    """Account for each listed candidate that `Ranking.top` omits."""
    if query.candidates is None:
        return
    candidates = query.candidates.nodes
    absent = [name or gene for gene, name in (query.absent_genes or {}).items()]
    total = format_count(len(candidates) + len(absent), "listed candidate")
    if unranked := network.labels[np.setdiff1d(candidates, result.nodes)].tolist():
        log.warning(
            "candidates_unranked",
            f"No rank for {len(unranked):,} of {total} (seeds, known links or a type that the method skips): "
            f"{format_list(unranked)}.",
            candidates=unranked,
        )
    unreached_nodes = np.intersect1d(candidates, result.nodes[result.scores <= result.unreached_score])
    if unreached := [*network.labels[unreached_nodes], *absent]:
        log.warning(
            "candidates_unreached",
            f"No score for {len(unreached):,} of {total}: {format_list(unreached)}. They tie last in the full ranking "
            f"({format_option('out')}), and are omitted from the top rows.",
            candidates=unreached,
        )
