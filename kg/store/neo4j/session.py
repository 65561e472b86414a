"""Paginated reads that return columns as parallel lists, and the store lock that serialises writes."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kg.errors import StoreError
from kg.store.database import USER_PROPERTY_PREFIX, Session, StoredEdges, StoredNodes, TaggedEdge
from kg.store.retry import retry_on_deadlock
from kg.store.schema import (
    EDGE_PROPERTIES,
    NODE_PROPERTIES,
    STORE_PATTERN,
    format_edge,
    format_label,
    format_node,
    get_relationship_type,
)
from loaders import FREQUENCY_COLUMN, map_blocks

from .bolt import BoltClient, Rows, Transaction, fetch_rows

MAX_BATCH_ROWS = 8_000  # per write transaction; larger batches commit more slowly, well below the heap limit
MAX_PAGE_ROWS = 200_000  # collected into one record
RETIRED_LABEL = "KgrankRetired"


class StoreState(NamedTuple):
    revision: int
    hidden_loads: list[int]


def lock_store(transaction: Transaction, *, increment: int, lock_token: int | None = None) -> StoreState:
    """Take the write lock on the store node, which serialises kgrank's commits.

    `increment` is added to the revision counter. If `lock_token` is given, it must still hold the load lock.
    """
    (state,) = transaction.run(
        f"MATCH {STORE_PATTERN} SET store.revision = store.revision + $increment "
        "RETURN store.revision AS revision, store.hidden AS hidden, store.holder AS lock_token",
        {"increment": increment},
        waiting_for="another write to finish",
    )
    if lock_token not in (None, state["lock_token"]):
        message = f"This load lost its lock on {transaction.address} and was rolled back. Run it again."
        raise StoreError(message, code="store_busy")
    transaction.has_changes |= increment != 0
    return StoreState(state["revision"], state["hidden"] or [])


class Neo4jSession(Session):
    def __init__(self, bolt: BoltClient):
        self.bolt, self.location = bolt, bolt.address

    def run(self, cypher: str, /, **parameters: Any) -> Rows:
        return self.bolt.run_in_session(lambda session: fetch_rows(session.run(cypher, parameters)), write=False)

    def read_table(self, match: str, columns: Mapping[str, str], **parameters: Any) -> pd.DataFrame:
        (record,) = self.run(f"{match} RETURN collect([{', '.join(columns.values())}]) AS rows", **parameters)
        return pd.DataFrame(record["rows"], columns=list(columns))

    def has_label(self, label: str) -> bool:
        return bool(self.run(f"MATCH (n:`{label}`) RETURN 1 LIMIT 1"))

    def find_unregistered_edges(
        self, types: Sequence[str], known_tags: Mapping[tuple[str, str], list[str]], hidden_loads: Sequence[int]
    ) -> list[TaggedEdge]:
        def scan_edges(batch: Sequence[tuple[str, list[str]]]) -> list[TaggedEdge]:
            ((source_type, target_types),) = batch
            tags = [known_tags.get((source_type, target_type), []) for target_type in target_types]
            target_index = " ".join(
                f"WHEN b:`{format_label(name)}` THEN {index}" for index, name in enumerate(target_types)
            )
            link_type = get_relationship_type((source_type, target_types[0]))
            rows = self.run(
                f"MATCH {format_node('a', source_type)}-[r:{link_type}]->(b) "
                f"WITH a, r, b, CASE {target_index} END AS index "
                "WHERE NOT r.layer IN $tags[index] AND index IS NOT NULL AND r.layer <> '' AND a <> b "
                "AND coalesce(r.weight, 1) <> 0 AND NOT coalesce(r.load, -1) IN $hidden "
                "RETURN r.layer AS tag, index, id(a) AS source, id(b) AS target",
                tags=tags,
                hidden=list(hidden_loads),
            )
            return [
                TaggedEdge(row["tag"], (source_type, row["source"]), (target_types[row["index"]], row["target"]))
                for row in rows
                if isinstance(row["tag"], str)
            ]

        # One scan for the edges within each type, and one for its edges to all other types.
        scans = [(name, [name]) for name in types]
        scans += [(name, others) for name in types if (others := [other for other in types if other != name])]
        return [edge for edges in map_blocks(scan_edges, scans, 1, "Listing layers", threads=2) for edge in edges]

    def get_load_numbers(self) -> dict[str, int]:
        """The `load` property of each layer's loaded edges, by layer name."""
        return {name: layer.load for name, layer in self.read_catalog().layers.items()}

    def list_property_names(self, node_type: str) -> list[str]:
        rows = self.run(f"MATCH {format_node('n', node_type)} UNWIND keys(n) AS name RETURN DISTINCT name")
        return [row["name"] for row in rows if row["name"] not in NODE_PROPERTIES]

    def read_user_properties(self, node_type: str) -> pd.DataFrame:
        rows = self.run(
            f"MATCH {format_node('n', node_type)} "
            "WHERE any(key IN keys(n) WHERE NOT key IN $managed_keys) RETURN properties(n) AS properties",
            managed_keys=list(NODE_PROPERTIES),
        )
        records = [row["properties"] for row in rows]
        table = pd.DataFrame(records, [record.get("id") for record in records], dtype=object)
        return table.drop(columns=list(NODE_PROPERTIES), errors="ignore")

    def _read_annotated_edges(self, between: tuple[str, str], layer: str, hidden_loads: Sequence[int]) -> pd.DataFrame:
        rows = self.run(
            f"MATCH {format_edge(between)} WHERE r.layer = $layer AND r.load = $load "
            "AND (r.weight = 0 OR any(key IN keys(r) WHERE NOT key IN $managed_keys)) "
            "RETURN toString(a.id) AS source, toString(b.id) AS target, coalesce(r.weight, 1.0) AS weight, "
            "properties(r) AS properties",
            layer=layer,
            load=self.get_load_numbers().get(layer),
            managed_keys=list(EDGE_PROPERTIES),
        )
        user_columns = pd.DataFrame([row["properties"] for row in rows], dtype=object)
        user_columns = user_columns.drop(columns=list(EDGE_PROPERTIES), errors="ignore")
        return pd.DataFrame(rows, columns=["source", "target", "weight"]).join(
            user_columns.add_prefix(USER_PROPERTY_PREFIX)
        )

    def delete_runs(self, names: Sequence[str]) -> None:
        """Commit time is quadratic in one node's deleted relationships, so a large run is only marked as retired."""
        self.run_write(
            f"MATCH (run:Run) WHERE run.name IN $names AND run.ranked > {get_max_transaction_rows()} "
            f"REMOVE run:Run SET run = {{}}, run:{RETIRED_LABEL}",
            names=list(names),
        )
        super().delete_runs(names)

    def _split_key_ranges(self, node_type: str, link_type: str) -> list[tuple[int, int]]:
        """Ranges of node keys, each with up to about `MAX_PAGE_ROWS` outgoing edges."""
        match = f"MATCH {format_node('n', node_type)}"
        edge_count = self.run(f"MATCH {format_node('', node_type)}-[r:{link_type}]->() RETURN count(r) AS n")[0]["n"]
        if edge_count < MAX_PAGE_ROWS // 4:
            return [(0, 2**62)] if edge_count else []
        (histogram,) = self.run(
            f"{match} WITH id(n) / 64 AS bucket, sum(COUNT {{ (n)-[:{link_type}]->() }}) AS edges "
            "ORDER BY bucket RETURN collect(bucket) AS buckets, collect(edges) AS edges"
        )
        counts = np.array(histogram["edges"])
        page_count = 2 * math.ceil(edge_count / (2 * MAX_PAGE_ROWS))  # even, for two threads
        page_indices = (np.cumsum(counts) - counts) * page_count // max(1, counts.sum())
        starts = np.array(histogram["buckets"])[np.unique(page_indices, return_index=True)[1]] * 64
        return list(pairwise([*starts.tolist(), 2**62]))

    def read_nodes(self, node_type: str) -> StoredNodes:
        columns: list[list[Any]] = [[], [], []]
        while not len(columns[0]) % MAX_PAGE_ROWS:
            (page,) = self.run(
                f"MATCH {format_node('n', node_type)} WHERE n.id IS NOT NULL WITH n SKIP $skip LIMIT {MAX_PAGE_ROWS} "
                "RETURN collect(id(n)), collect(toString(n.id)), collect(toString(coalesce(n.name, '')))",
                skip=len(columns[0]),
            )
            if not any(page.values()):
                break
            for column, values in zip(columns, page.values(), strict=True):
                column += values
        names = pd.Index(columns[2], dtype="str")
        return StoredNodes(np.array(columns[0], np.int64), pd.Index(columns[1], dtype="str"), names.where(names != ""))

    def read_edges(
        self,
        between: tuple[str, str],
        layers: Sequence[str],
        hidden_loads: Sequence[int],
        *,
        frequencies: bool,
        loaded_only: bool,
    ) -> dict[str, StoredEdges]:
        filters = " AND NOT coalesce(r.load, -1) IN $hidden" if hidden_loads else ""
        filters += " AND r.load = $loads[layer]" * loaded_only
        loads = self.get_load_numbers() if loaded_only else {}
        query = (
            f"MATCH {format_node('a', between[0])} WHERE $first <= id(a) < $stop WITH a SKIP 0 "
            f"MATCH (a)-[r:{get_relationship_type(between)}]->{format_node('b', between[1])} "
            f"WITH a, r, b, r.layer AS layer WHERE layer IN $layers{filters} "
            "RETURN layer, collect(id(a)) AS sources, collect(id(b)) AS targets, "
            "collect(coalesce(r.weight, 1.0)) AS weights, "
            + (f"collect(coalesce(r.{FREQUENCY_COLUMN}, -1.0))" if frequencies else "[]")
            + " AS frequencies"
        )

        def fetch_page(ranges: Sequence[tuple[int, int]]) -> dict[str, StoredEdges]:
            ((first, stop),) = ranges
            rows = self.run(query, first=first, stop=stop, layers=list(layers), hidden=list(hidden_loads), loads=loads)
            return {
                row["layer"]: StoredEdges(
                    np.fromiter(row["sources"], np.int64),
                    np.fromiter(row["targets"], np.int64),
                    _convert_to_floats(row["weights"]),
                    _convert_to_floats(row["frequencies"]) if frequencies else np.full(len(row["weights"]), -1.0),
                )
                for row in rows
            }

        key_ranges = self._split_key_ranges(between[0], get_relationship_type(between))
        pages = list(map_blocks(fetch_page, key_ranges, 1, "Exporting", threads=2))
        return {name: StoredEdges.concatenate_parts(page[name] for page in pages if name in page) for name in layers}


def write_batch(bolt: BoltClient, lock_token: int, cypher: str, parameters: dict[str, Any]) -> Rows:
    """Commit one statement under the load lock. The store lock is taken last, so that batches run concurrently.

    A statement that returns a non-zero `node_count` must have changed data.
    """

    def commit_batch() -> Rows:
        with bolt.begin_transaction() as transaction:
            rows = transaction.run(cypher, parameters)
            transaction.has_changes = any(row.get("node_count") for row in rows)
            lock_store(transaction, increment=0, lock_token=lock_token)
            return rows

    return retry_on_deadlock(commit_batch)


def get_max_transaction_rows() -> int:
    """A run with more rows is written and deleted in several transactions."""
    return 4 * MAX_BATCH_ROWS


def split_batches(rows: pd.DataFrame | pd.Index | list[int]) -> list[Any]:
    return [rows[start : start + MAX_BATCH_ROWS] for start in range(0, len(rows), MAX_BATCH_ROWS)]


def convert_to_list(column: pd.Series) -> list[Any]:
    """Missing values become None, which is null in Cypher."""
    return column.astype(object).where(column.notna(), None).tolist()


def _convert_to_floats(values: list[Any]) -> np.ndarray:
    """All NaN if a user has set a non-numeric value, which the export then reports."""
    try:
        return np.fromiter(values, np.float64)
    except TypeError, ValueError:
        return np.full(len(values), np.nan)
