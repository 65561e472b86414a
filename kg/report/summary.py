"""The summary at the top of a report: the query, the top candidates and the reliability diagnostics."""

from typing import NamedTuple

import pandas as pd

from kg.core.network import Network
from kg.core.records import RunRecord
from kg.core.results import Ranking
from kg.core.statistics import SIGNIFICANCE_LEVEL
from kg.errors import format_count
from kg.methods.base import Method
from kg.ranking.sensitivity import TOP_NODE_COUNT

MAX_SUMMARY_NODES = 5


class Summary(NamedTuple):
    title: str
    query: str
    top_nodes: dict[int, str]  # labels by node index
    diagnostics: list[str]
    is_weak: bool


def build_summary(
    network: Network, ranking: Ranking, method: Method, rows: pd.DataFrame, seed_names: list[str]
) -> Summary:
    """`rows` has the reached nodes of the first type, by node index."""
    run, low_reach, top_rows = ranking.run, ranking.describe_low_reach(), rows.head(TOP_NODE_COUNT)
    noun = network.get_type_noun(rows["type"].iloc[0] if len(rows) else "gene")
    scope = f" (among {format_count(len(run.candidates.id), 'candidate')})" if run.candidates else ""
    title, query = method.describe_query(seed_names, f"{noun}s{scope}")
    if method.description:
        query += f" The method, {method.name}, {method.description}."
    diagnostics = [
        low_reach,
        method.disclaimer or _format_coherence(run),
        _format_significance(run, rows),
        _format_sensitivity(top_rows),
        _format_agreement(top_rows, method),
        _format_known_links(top_rows),
    ]
    return Summary(
        title,
        query,
        {node: network.labels[node] for node in rows.index[:MAX_SUMMARY_NODES].tolist()},
        [sentence for sentence in diagnostics if sentence],
        is_weak=bool(low_reach or (run.coherence and run.coherence.is_weak)),
    )


def _format_coherence(run: RunRecord) -> str | None:
    if run.coherence:
        return run.coherence.format_summary()
    return "The ranking depends on one seed, so seed coherence cannot be tested." if len(run.seeds.id) == 1 else None


def _format_significance(run: RunRecord, rows: pd.DataFrame) -> str:
    if rows["p_value"].isna().all():
        return "No permutation test was run, so there are no p-values."
    q_values = rows["q_value"].head(TOP_NODE_COUNT)
    if not run.is_q_value_conclusive(q_values.min()):
        return (
            "The p-values are not corrected for multiple testing, and the top ranks of random seeds also have small "
            "p-values. They identify only the candidates that rank high from any seeds."
        )
    count = int((q_values <= SIGNIFICANCE_LEVEL).sum())
    return (
        f"Of the top {len(q_values)}, {count or 'none'} {'is' if count < 2 else 'are'} significantly closer to the "
        f"seeds than to random seeds, after correction for multiple testing (q ≤ {SIGNIFICANCE_LEVEL})."
    )


def _format_sensitivity(rows: pd.DataFrame) -> str:
    sentences = []
    if "rank_without_seed" in rows and rows["rank_without_seed"].notna().any():
        count = (rows["rank_without_seed"] <= len(rows)).sum()
        sentences.append(f"Without each node's most influential seed, {count or 'none'} of the top {len(rows)} remain.")
    if "rests_on" in rows and (count := rows["rests_on"].notna().sum()):
        sentences.append(f"The table marks {count} of the top {len(rows)} as dependent on one seed or one layer.")
    return " ".join(sentences)


def _format_agreement(rows: pd.DataFrame, method: Method) -> str | None:
    ranks = rows.filter([f"rank_{component.name}" for component in method.components])
    if ranks.empty:
        return None
    count = (ranks <= len(rows)).all(axis="columns").sum()
    return f"Of the top {len(rows)}, {count} are in the top {len(rows)} of every method."


def _format_known_links(rows: pd.DataFrame) -> str | None:
    count = rows["known"].sum() if "known" in rows else 0
    return (
        f"The graph already links {count} of the top {len(rows)} to a seed, so they are not novel." if count else None
    )
