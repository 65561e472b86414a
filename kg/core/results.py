"""The library's results: DataFrame subclasses with provenance. A slice of one is a plain DataFrame."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from kg.errors import format_count

from .labels import Label
from .network import Network
from .records import EvaluationRecord, RunRecord
from .seeds import Seeds

COLUMNS = ["type", "id", "name", "rank", "score", "p_value", "q_value", "known"]
LOCUS_COLUMNS = ["locus", "id", "name", "rank", "score"]
OPTIONAL_COLUMNS = {"rank_without_seed": "float64", "rests_on": "str", "module": "str", "locus": "str"}


class Table(pd.DataFrame):
    """A DataFrame with the `notices` that were emitted while it was computed."""

    _metadata: ClassVar[list[str]] = ["notices"]
    notices: Sequence[str] = ()


class Ranking(Table):
    """The columns `type id name rank score p_value q_value known`, best first within each type.

    `run` records how it was made, and `saved` whether it was written back.
    """

    _metadata: ClassVar[list[str]] = ["notices", "run", "saved"]
    group_column: ClassVar[str] = "type"  # ranks are computed within each of its values
    run: RunRecord
    saved = False

    @staticmethod
    def select_class(run: RunRecord) -> type[Ranking]:
        return LociRanking if run.study else Ranking

    @classmethod
    def from_rows(cls, rows: pd.DataFrame, run: RunRecord) -> Ranking:
        extra_columns = [name for name in rows if name not in (*COLUMNS, "query") and rows[name].notna().any()]
        rows = rows.reindex(columns=COLUMNS + extra_columns).astype({"known": "boolean"})
        ranking = cls.select_class(run)(rows.reset_index(drop=True))
        ranking.run = run
        return ranking

    def top(self, count: int = 20) -> pd.DataFrame:
        """The first rows of each type or locus, among the nodes that the seeds reach."""
        return self.select_reached().groupby(self.group_column, sort=False).head(count)

    def select_reached(self) -> pd.DataFrame:
        """Without the nodes that tie last because the seeds do not reach them."""
        return self[self["score"] > self.run.unreached_score]

    def select_best(self, count: int, type_count: int) -> pd.DataFrame:
        """The first `count` reached rows of each of the first `type_count` node types."""
        rows = self.drop_absent_genes()
        reached_rows, node_types = rows.select_reached(), rows["type"].unique()[:type_count]
        return reached_rows[reached_rows["type"].isin(node_types)].groupby("type").head(count)

    def describe_low_reach(self) -> str | None:
        """A warning text if the seeds reach under a quarter of the nodes of some type."""
        return format_low_reach(self["score"] > self.run.unreached_score, self["type"])

    def index_by_node(self, network: Network) -> tuple[pd.DataFrame, Seeds]:
        """The rows indexed by node index in the ranked network, and the seeds."""
        seed_rows, rows = self.run.seeds.to_frame(), self.drop_absent_genes()
        excluded = np.flatnonzero(network.nodes["id"].isin(self.run.excluded))
        seeds = Seeds(network.find_indices(seed_rows), seed_rows["weight"].to_numpy(float), excluded)
        return rows.set_axis(network.find_indices(rows)), seeds

    def drop_absent_genes(self) -> Ranking:
        """Without the candidates that are in no layer, and so have no node in the store."""
        if not self.run.outside:
            return self
        is_absent = self["id"].isin([gene for gene, *_ in self.run.outside]) & (self["type"] == "gene")
        return Ranking.from_rows(self[~is_absent], self.run)

    def restore_from_record(self) -> Ranking:
        """Add to a stored ranking the rows and columns that only its run record contains."""
        run = self.run
        rows = self.merge(pd.DataFrame(run.method_ranks), "left", ["type", "id"]) if run.method_ranks else self
        p_value = 1.0 if self["p_value"].notna().any() else np.nan
        absent_genes = [(0, *gene, run.unreached_score, p_value) for gene in run.outside]
        return Ranking.from_rows(insert_absent_genes(rows.set_axis([0] * len(rows)), absent_genes), run)


class LociRanking(Ranking):
    """The genes at a study's loci, ranked within each locus. The locus with the strongest signal comes first."""

    group_column = "locus"

    @classmethod
    def from_run(cls, run: RunRecord) -> Ranking:
        rows = run.get_study_table().query("locus != ''")
        rows = rows.iloc[np.lexsort((rows["rank"], rows["locus"].factorize()[0]))]
        return cls.from_rows(rows[LOCUS_COLUMNS].assign(type="gene"), run)

    def select_best(self, count: int, type_count: int) -> pd.DataFrame:
        """The best gene of each of the first `count` loci."""
        return self.drop_absent_genes().select_reached().query("rank < 2").head(count)

    def restore_from_record(self) -> Ranking:
        return self.from_run(self.run)


def format_low_reach(is_reached: pd.Series, types: pd.Series) -> str | None:
    by_type = is_reached.groupby(types, sort=False)
    reached_counts, ranked_counts = by_type.sum(), by_type.size()
    if not (4 * reached_counts < ranked_counts).any():
        return None
    counts = " and ".join(
        f"{reached_counts[node_type]:,} of {format_count(count, node_type.replace('_', ' '))}"
        for node_type, count in ranked_counts.items()
    )
    return f"The seeds reach only {counts}. Unreached nodes tie last, and are excluded from the top candidates."


def insert_absent_genes(rows: pd.DataFrame, absent_genes: Sequence[Sequence[Any]]) -> pd.DataFrame:
    """Insert each absent gene after the genes of its query.

    An element of `absent_genes` has the query's value in `rows.index`, then the columns from `id` to `p_value`.
    """
    if not absent_genes:
        return rows
    new_rows = pd.DataFrame(absent_genes, columns=["query", *COLUMNS[1:6]]).set_index("query").assign(type="gene")
    new_rows["known"] = pd.array([False if rows["known"].notna().any() else None] * len(new_rows), "boolean")
    new_rows["q_value"] = new_rows["p_value"] if rows["q_value"].notna().any() else np.nan
    rows = pd.concat([rows, new_rows.astype({"name": "str"})])
    return rows.iloc[np.lexsort((rows["type"] != "gene", rows.index))]


class Batch(Table):
    """The rows of many rankings, with a column `query`; or, if they went to a file or into runs, each destination.

    `saved` says whether every query became a run.
    """

    _metadata: ClassVar[list[str]] = ["notices", "saved"]
    saved = False


class Evaluation(Table):
    """The rows of an evaluation, such as one for each held-out case.

    `tables` holds the statistics computed from them, `verdict` a text summary, and `run` the provenance.
    `labels` has the method, settings and network variant of each name in the column `method`.
    """

    _metadata: ClassVar[list[str]] = ["notices", "tables", "verdict", "run", "labels"]
    tables: dict[str, pd.DataFrame]
    verdict: str
    run: EvaluationRecord | None = None
    labels: Mapping[str, Label]

    @classmethod
    def from_rows(
        cls, rows: pd.DataFrame, tables: dict[str, pd.DataFrame], verdict: str, labels: Sequence[Label] = ()
    ) -> Evaluation:
        evaluation = cls(rows.reset_index(drop=True))
        evaluation.tables, evaluation.verdict = tables, verdict
        evaluation.labels = {str(label): label for label in labels}
        return evaluation

    @property
    def summary(self) -> pd.DataFrame:
        return self.tables["summary"]


class Explanation(Table):
    """A row for each share of a score: `part` is seed, layer or path. `verdicts` has a text summary of each node."""

    _metadata: ClassVar[list[str]] = ["notices", "verdicts"]
    verdicts: dict[str, str]
