"""The three paths of an atomic write-back to Neo4j: single transaction, in-place replacement, and staged batches."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kg.store.database import RunSession
from kg.store.runs import select_result_columns
from kg.store.schema import SCORE_PROPERTIES, format_label, format_node
from loaders import map_blocks

from .bolt import BoltClient, Rows, Transaction
from .session import Neo4jSession, convert_to_list, get_max_transaction_rows, split_batches, write_batch

STAGED_LABEL = "KgrankStaged"
# The properties of a result that are copied to its node.
PUBLISHED_PROPERTIES = "result {" + ", ".join(f".{name}" for name in SCORE_PROPERTIES) + "}"


class Neo4jRunSession(Neo4jSession, RunSession):
    """Creates runs and their relationships in a single transaction."""

    def __init__(self, bolt: BoltClient, transaction: Transaction):
        super().__init__(bolt)
        self.transaction = transaction

    def run(self, cypher: str, /, **parameters: Any) -> Rows:
        return self.transaction.run(cypher, parameters)

    def create_run_relationships(
        self, relationship_type: str, node_type: str, rows: pd.DataFrame, *, latest_run_name: str | None = None
    ) -> int:
        groups = rows.groupby(rows["run"] == latest_run_name)
        return sum(
            self._write_relationships(relationship_type, node_type, group, bool(is_published))
            for is_published, group in groups
        )

    def _write_relationships(self, link_type: str, node_type: str, rows: pd.DataFrame, is_published: bool) -> int:
        statement = _build_create_statement("Run", link_type, node_type, rows, is_published=is_published)
        return int(self.transaction.run(*statement)[0]["node_count"])


class InPlaceRunSession(Neo4jRunSession):
    """Replaces one run by updating its relationships in place, because deleting them makes the commit slow."""

    def __init__(self, bolt: BoltClient, transaction: Transaction, ranking: pd.DataFrame):
        super().__init__(bolt, transaction)
        self.labels, self.is_replacing = [format_label(node_type) for node_type in ranking["type"].unique()], False

    def delete_runs(self, names: Sequence[str]) -> None:
        (name,) = names
        (old_run,) = self.run("MATCH (run:Run {name: $name}) RETURN run.ranked AS size", name=name)
        self.is_replacing = old_run["size"] <= get_max_transaction_rows()
        if not self.is_replacing:
            return super().delete_runs(names)
        return self.run_write(
            "MATCH (:Run {name: $name})-[r]->(n) "
            "WHERE r:SEEDED OR none(label IN labels(n) WHERE label IN $labels) DELETE r",
            name=name,
            labels=self.labels,
        )

    def create_run(self, properties: Mapping[str, Any]) -> None:
        self.run_write("MERGE (run:Run {name: $run.name}) SET run = $run", run=dict(properties))

    def _write_relationships(self, link_type: str, node_type: str, rows: pd.DataFrame, is_published: bool) -> int:
        if link_type != "RANKED" or not self.is_replacing:
            return super()._write_relationships(link_type, node_type, rows, is_published)
        result_map, columns = _build_result_map(rows)
        (updated,) = self.run(
            f"MATCH (:Run {{name: $name}})-[r:RANKED]->{format_node('n', node_type)} "
            "WITH r, n, $index_by_id[toString(n.id)] AS i FOREACH (_ IN CASE WHEN i IS NULL THEN [1] END | DELETE r) "
            f"WITH r, n, i, {result_map} AS result WHERE i IS NOT NULL SET r = result, n += {PUBLISHED_PROPERTIES} "
            "RETURN collect(i) AS indices",
            name=rows["run"].iloc[0],
            index_by_id={node_id: index for index, node_id in enumerate(rows["id"].tolist())},
            **columns,
        )
        new_rows = rows[~np.isin(np.arange(len(rows)), updated["indices"])]
        if new_rows.empty:
            return len(rows)
        return len(rows) - len(new_rows) + super()._write_relationships(link_type, node_type, new_rows, is_published)


class StagedRunSession(Neo4jRunSession):
    """The final transaction of a large write-back, which relabels the nodes of `stage_rankings` as runs."""

    def create_run(self, properties: Mapping[str, Any]) -> None:
        self.run(
            f"MATCH (run:{STAGED_LABEL}) WITH run ORDER BY run.name LIMIT 1 "
            f"REMOVE run:{STAGED_LABEL} SET run = $run, run:Run",
            run=dict(properties),
        )

    def _write_relationships(self, link_type: str, node_type: str, rows: pd.DataFrame, is_published: bool) -> int:
        if link_type != "RANKED":
            return super()._write_relationships(link_type, node_type, rows, is_published)
        set_clause = "SET " + ", ".join(f"n.{name} = r.{name}" for name in SCORE_PROPERTIES) if is_published else ""
        (record,) = self.run(
            f"MATCH (run:Run)-[r:RANKED]->{format_node('n', node_type)} WHERE run.name IN $runs "
            f"{set_clause} RETURN count(*) AS node_count",
            runs=rows["run"].unique().tolist(),
        )
        return int(record["node_count"])


def stage_rankings(bolt: BoltClient, lock_token: int, rankings: Sequence[pd.DataFrame]) -> None:
    """Write each ranking's relationships in batches, from a staging node whose name is the ranking's index."""
    create_nodes = (
        f"UNWIND range(0, $last) AS name CREATE (:{STAGED_LABEL} {{name: name}}) RETURN count(*) AS node_count"
    )
    write_batch(bolt, lock_token, create_nodes, {"last": len(rankings) - 1})
    rows = pd.concat(ranking.assign(run=index) for index, ranking in enumerate(rankings))
    batches = [
        (name, batch) for name, group in rows.groupby("type") for batch in split_batches(select_result_columns(group))
    ]

    def write_block(block: Sequence[tuple[str, pd.DataFrame]]) -> None:
        ((node_type, batch),) = block
        statement = _build_create_statement(STAGED_LABEL, "RANKED", node_type, batch, is_published=False)
        write_batch(bolt, lock_token, *statement)

    list(map_blocks(write_block, batches, 1, "Saving", threads=2))


def _build_create_statement(
    run_label: str, link_type: str, node_type: str, rows: pd.DataFrame, *, is_published: bool
) -> tuple[str, dict[str, Any]]:
    """The Cypher and the parameters that create a relationship from each row's `run` to its `id`."""
    result_map, columns = _build_result_map(rows)
    starts = np.flatnonzero(np.diff(rows["run"].factorize()[0], prepend=-1))
    cypher = (
        f"UNWIND range(0, size($runs) - 1) AS j MATCH (run:{run_label} {{name: $runs[j]}}) "
        "UNWIND range($starts[j], $starts[j + 1] - 1) AS i "
        f"MATCH {format_node('n', node_type, '{id: $ids[i]}')} "
        f"WITH run, n, {result_map} AS result CREATE (run)-[r:{link_type}]->(n) "
        f"SET r = result{f', n += {PUBLISHED_PROPERTIES}' if is_published else ''} RETURN count(*) AS node_count"
    )
    return cypher, {
        "runs": rows["run"].iloc[starts].tolist(),
        "starts": [*starts.tolist(), len(rows)],
        "ids": rows["id"].tolist(),
        **columns,
    }


def _build_result_map(rows: pd.DataFrame) -> tuple[str, dict[str, list[Any]]]:
    """A Cypher map of the properties of row `i`, and the list parameters that it reads."""
    columns = {name: convert_to_list(column) for name, column in rows.iloc[:, 2:].items() if column.notna().any()}
    entries = ", ".join(f"{name}: {f'${name}[i]' if name in columns else 'null'}" for name in rows.columns[2:])
    return f"{{{entries}}}", columns
