"""Bulk transfer to and from LadybugDB, through Arrow."""

import traceback
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, product
from typing import Any, Literal, NamedTuple

import ladybug
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kg.store import schema
from kg.store.database import USER_PROPERTY_PREFIX, LoadSession, RunSession, StoredEdges, StoredNodes, TaggedEdge
from kg.store.retry import run_in_background
from kg.store.schema import (
    RELATION_PROPERTY,
    StoredLayer,
    format_edge,
    format_label,
    format_node,
    get_relationship_type,
)
from loaders import FREQUENCY_COLUMN, arrow_isin

COPIES_PER_DELETE = 6  # LadybugDB copies this many edges in the time that it takes to delete one
MANAGED_EDGE_COLUMNS = {"layer", "weight", FREQUENCY_COLUMN, RELATION_PROPERTY, "kgrank_layer"}
IS_LOADED = "r.kgrank_layer = r.layer"
RESULT_PREFIX = "kgrank_"  # for a result whose name collides with a user-defined column of RANKED


class Column(NamedTuple):
    name: str
    type: str
    default: str
    is_key: bool

    def __str__(self) -> str:
        return f"{_quote_name(self.name)} {self.type}"


class EmbeddedSession(LoadSession, RunSession):
    def __init__(self, connection: ladybug.Connection, location: str):
        self.connection, self.location = connection, location

    def execute_query(self, cypher: str, parameters: Mapping[str, Any]) -> ladybug.QueryResult:
        results = _run_in_worker_thread(partial(self.connection.execute, cypher, dict(parameters)))
        return results[-1] if isinstance(results, list) else results

    def run(self, cypher: str, /, **parameters: Any) -> list[dict[str, Any]]:
        with self.execute_query(cypher, parameters) as result:
            return [dict(zip(result.get_column_names(), row, strict=True)) for row in result]

    def read_arrow(self, cypher: str, **parameters: Any) -> pa.Table:
        with self.execute_query(cypher, parameters) as result:
            return result.get_as_arrow(1 << 16).combine_chunks()

    def read_table(self, match: str, columns: Mapping[str, str], **parameters: Any) -> pd.DataFrame:
        result = self.read_arrow(f"{match} RETURN {', '.join(columns.values())}", **parameters)
        return result.rename_columns(list(columns)).to_pandas()

    def list_tables(self, table_type: Literal["NODE", "REL"] | None = None) -> list[str]:
        """In order of creation. Filtered in Python, because LadybugDB on Windows ignores a WHERE on a CALL."""
        rows = self.run("CALL show_tables() RETURN id, name, type ORDER BY id")
        return [row["name"] for row in rows if table_type in (None, row["type"])]

    def has_label(self, label: str) -> bool:
        return label.lower() in map(str.lower, self.list_tables())

    def read_nodes(self, node_type: str) -> StoredNodes:
        keys, *texts = self.read_arrow(
            f"MATCH {format_node('n', node_type)} RETURN offset(id(n)), n.id, n.name"
        ).columns
        return StoredNodes(keys.to_numpy(), *(pd.Index(text.to_pandas(), dtype="str") for text in texts))

    def read_edges(
        self,
        between: tuple[str, str],
        layers: Sequence[str],
        hidden_loads: Sequence[int],
        *,
        frequencies: bool,
        loaded_only: bool,
    ) -> dict[str, StoredEdges]:
        if (format_label(between[0]), format_label(between[1])) not in self.read_connections(
            get_relationship_type(between)
        ):
            return dict.fromkeys(layers, StoredEdges.concatenate_parts([]))
        # This collector is three times as fast as the default, but does not preserve nulls.
        returned = "coalesce(r.layer, ''), offset(id(a)), offset(id(b)), coalesce(r.weight, 1.0)"
        returned += f", coalesce(r.{FREQUENCY_COLUMN}, -1.0)" if frequencies else ""
        condition = f"WHERE {self._get_loaded_condition()}" if loaded_only else ""
        query = f"MATCH {format_edge(between)} {condition} RETURN {returned}"
        with _run_in_worker_thread(partial(self.connection.query_as_arrow, query, 1 << 16)) as result:
            names, *columns = result.get_as_arrow().columns
        sources, targets, weights, *optional = (column.to_numpy() for column in columns)
        edges = StoredEdges(sources, targets, weights, optional[0] if optional else np.full(len(weights), -1.0))
        layer_indices = np.asarray(pc.index_in(names, pa.array(layers)).fill_null(-1))
        return {name: edges.select_edges(layer_indices == index) for index, name in enumerate(layers)}

    def find_unregistered_edges(
        self, types: Sequence[str], known_tags: Mapping[tuple[str, str], list[str]], hidden_loads: Sequence[int]
    ) -> list[TaggedEdge]:
        connections = (
            {table: self.read_connections(table) for table in schema.LAYER_RELATIONSHIPS.split("|")} if types else {}
        )
        return [
            TaggedEdge(tag, (source_type, source), (target_type, target))
            for source_type, target_type in product(types, repeat=2)
            if (format_label(source_type), format_label(target_type))
            in connections[get_relationship_type((source_type, target_type))]
            and self.run(f"MATCH {format_edge((source_type, target_type))} RETURN count(*) AS n")[0]["n"]
            for tag, source, target in self.read_table(
                f"MATCH {format_edge((source_type, target_type))} "
                "WHERE NOT r.layer IN $tags AND coalesce(r.weight, 1.0) <> 0 AND id(a) <> id(b)",
                {"tag": "r.layer", "source": "offset(id(a))", "target": "offset(id(b))"},
                tags=["", *known_tags.get((source_type, target_type), ())],
            ).itertuples(index=False)
        ]

    def _get_loaded_condition(self) -> str:
        """An unmigrated store has no `kgrank_layer`. A load that is planned on it is replanned after the migration."""
        return IS_LOADED if "kgrank_layer" in self._list_columns("INTERACTS_WITH") else "true"

    def filter_declared_properties(self, node_type: str, names: Sequence[str]) -> list[str]:
        declared = self.list_property_names(node_type)
        return [name for name in names if name in declared]

    def get_renamed_results(self) -> dict[str, str]:
        columns = {column.name for column in self.read_columns("RANKED")}
        return {name: RESULT_PREFIX + name for name in schema.RESULT_DTYPES if RESULT_PREFIX + name in columns}

    def list_property_names(self, node_type: str) -> list[str]:
        return self._list_columns(format_label(node_type), schema.NODE_PROPERTIES)

    def read_user_properties(self, node_type: str) -> pd.DataFrame:
        names = self.list_property_names(node_type)
        returned = ", ".join(f"n.{_quote_name(name)}" for name in ["id", *names])
        rows = self.run(f"MATCH {format_node('n', node_type)} RETURN {returned}") if names else []
        return pd.DataFrame([[*row.values()] for row in rows], columns=["id", *names], dtype=object).set_index("id")

    def _read_annotated_edges(self, between: tuple[str, str], layer: str, hidden_loads: Sequence[int]) -> pd.DataFrame:
        names = self._list_columns(get_relationship_type(between), MANAGED_EDGE_COLUMNS)
        properties = {USER_PROPERTY_PREFIX + name: f"r.{_quote_name(name)}" for name in names}
        is_annotated = " OR ".join(["r.weight = 0", *(f"{value} IS NOT NULL" for value in properties.values())])
        returned = ", ".join(["a.id", "b.id", "coalesce(r.weight, 1.0)", *properties.values()])
        condition = f"r.layer = $layer AND {self._get_loaded_condition()} AND ({is_annotated})"
        result = self.read_arrow(f"MATCH {format_edge(between)} WHERE {condition} RETURN {returned}", layer=layer)
        return result.rename_columns(["source", "target", "weight", *properties]).to_pandas(types_mapper=pd.ArrowDtype)

    def _list_columns(self, table: str, excluded: Collection[str] = ()) -> list[str]:
        return [column.name for column in self.read_columns(table) if column.name not in excluded]

    def read_columns(self, table: str) -> list[Column]:
        rows = self.run(f"CALL table_info({_quote_string(table)}) RETURN *")
        return [
            Column(row["name"], row["type"], row["default expression"], row.get("primary key", False)) for row in rows
        ]

    def create_relationship_table(
        self, table: str, pairs: Sequence[tuple[str, str]], columns: Sequence[Column]
    ) -> None:
        parts = [*(f"FROM `{source}` TO `{target}`" for source, target in pairs), *map(str, columns)]
        self.run(f"CREATE REL TABLE {table}({', '.join(parts)})")

    def read_connections(self, table: str) -> list[tuple[str, str]]:
        """The pairs of node tables that a relationship table connects."""
        rows = self.run(f"CALL show_connection({_quote_string(table)}) RETURN *")
        return [(source, target) for source, target, *_ in map(dict.values, rows)]

    def prepare_schema(self, node_types: Sequence[str], pairs: Sequence[tuple[str, str]]) -> None:
        connections = [(get_relationship_type(pair), format_label(pair[0]), format_label(pair[1])) for pair in pairs]
        for node_label in map(format_label, node_types):
            self.run(schema.read_schema("embedded")[1].replace("Gene", node_label))
            connections += [("RANKED", "Run", node_label), ("SEEDED", "Run", node_label)]
        for table, source, target in connections:
            self.run(f"ALTER TABLE {table} ADD IF NOT EXISTS FROM `{source}` TO `{target}`")

    def run_write_per_row(self, rows: pd.DataFrame, cypher: str, **parameters: Any) -> None:
        self.run(f"LOAD FROM $rows {cypher}", rows=_convert_to_arrow(rows), **parameters)

    def remove_edges(self, layer: StoredLayer, *, loaded_only: bool) -> None:
        label_pairs = {(format_label(first), format_label(second)) for first, second in layer.type_pairs}
        condition = "r.layer = $tag" + f" AND {IS_LOADED}" * loaded_only
        self._delete_relationships(get_relationship_type(layer.between), label_pairs, condition, tag=layer.tag)

    def delete_runs(self, names: Sequence[str]) -> None:
        label_pairs = {("Run", format_label(node_type)) for node_type in self.read_catalog().types}
        self._delete_relationships("RANKED", label_pairs, "a.name IN $names", names=list(names))
        super().delete_runs(names)

    def _delete_relationships(
        self, table: str, label_pairs: Collection[tuple[str, str]], condition: str, **parameters: Any
    ) -> None:
        """Delete the relationships `(a)-[r]->()` between `label_pairs` that satisfy `condition`."""
        pairs = [pair for pair in self.read_connections(table) if pair in label_pairs]
        matches = [f"{_format_match(table, pair)} WHERE {condition}" for pair in pairs]
        deleted_count = sum(self.run(f"{match} RETURN count(*) AS n", **parameters)[0]["n"] for match in matches)
        retained_count = self.run(f"MATCH ()-[r:{table}]->() RETURN count(*) AS n")[0]["n"] - deleted_count
        if deleted_count * COPIES_PER_DELETE > retained_count and not self._has_user_extensions(table):
            self._rebuild_table(table, label_pairs, condition, parameters)
        else:
            for match in matches:
                self.run(f"{match} DELETE r", **parameters)

    def _has_user_extensions(self, table: str) -> bool:
        managed_labels = {"Run", "Gene", "Phenotype", *map(format_label, self.read_catalog().types)}
        has_comment = any(row["name"] == table and row["comment"] for row in self.run("CALL show_tables() RETURN *"))
        user_columns = self._list_columns(table, schema.RESULT_DTYPES if table == "RANKED" else MANAGED_EDGE_COLUMNS)
        return has_comment or bool(user_columns) or not managed_labels.issuperset(chain(*self.read_connections(table)))

    def _rebuild_table(
        self, table: str, label_pairs: Collection[tuple[str, str]], condition: str, parameters: Mapping[str, Any]
    ) -> None:
        """Replace `table` by a copy without the relationships between `label_pairs` that satisfy `condition`."""
        pairs, columns = self.read_connections(table), [_quote_name(column.name) for column in self.read_columns(table)]
        # LadybugDB crashes if this shares a transaction. The write stays atomic, because it modifies a copy.
        self.run("COMMIT; CHECKPOINT")
        self.create_relationship_table("KgrankCopy", pairs, self.read_columns(table))
        for pair in pairs:
            keys = ["a.name" if pair[0] == "Run" else "a.id", "b.name" if pair[1] == "Run" else "b.id"]
            where_clause = f"WHERE NOT coalesce({condition}, false)" if pair in label_pairs else ""
            returned = ", ".join([*keys, *(f"r.{name}" for name in columns)])
            rows = f"({_format_match(table, pair)} {where_clause} RETURN {returned})"
            self._copy_rows("KgrankCopy", columns, pair, rows, **(parameters if where_clause else {}))
        self.run(f"DROP TABLE {table}")
        self.run(f"ALTER TABLE KgrankCopy RENAME TO {table}")
        self.run("CHECKPOINT; BEGIN TRANSACTION")

    def add_nodes(self, node_type: str, ids: pd.Index) -> None:
        if len(new := ids[~arrow_isin(ids, self.read_nodes(node_type).ids)]):
            rows = pd.DataFrame({"id": new, "kgrank": True})
            self.run(f"COPY `{format_label(node_type)}`(id, kgrank) FROM $rows", rows=_convert_to_arrow(rows))

    def add_properties(self, node_type: str, names: Sequence[str]) -> None:
        self._alter_schema(
            f"ALTER TABLE `{format_label(node_type)}` ADD IF NOT EXISTS {_quote_name(name)} DOUBLE" for name in names
        )

    def remove_properties(self, node_type: str, names: Sequence[str]) -> None:
        self._alter_schema(
            f"ALTER TABLE `{format_label(node_type)}` DROP IF EXISTS {_quote_name(name)}" for name in names
        )

    def _alter_schema(self, statements: Iterable[str]) -> None:
        """Run `statements` outside the transaction, as in `_rebuild_table`."""
        self.run("; ".join(["COMMIT", "CHECKPOINT", *statements, "CHECKPOINT", "BEGIN TRANSACTION"]))

    def add_edges(self, layer: str, between: tuple[str, str], parts: Sequence[pd.DataFrame]) -> int:
        table, label_pair = get_relationship_type(between), (format_label(between[0]), format_label(between[1]))
        for part in parts:
            extra_columns = [
                name
                for name in part
                if name.startswith(USER_PROPERTY_PREFIX) or name in (FREQUENCY_COLUMN, RELATION_PROPERTY)
            ]
            for name, column_type in (
                (FREQUENCY_COLUMN, "DOUBLE"),
                (RELATION_PROPERTY, "STRING"),
            ):  # most graphs need neither column
                if name in part and name not in self._list_columns(table):
                    self._alter_schema([f"ALTER TABLE {table} ADD {name} {column_type}"])
            rows = part[["source", "target", "weight", *extra_columns]].assign(layer=layer, kgrank_layer=layer)
            columns = [_quote_name(name.removeprefix(USER_PROPERTY_PREFIX)) for name in rows.columns[2:]]
            self._copy_rows(table, columns, label_pair, "$rows", rows=_convert_to_arrow(rows))
        return 0

    def move_nodes(self, node_type: str, rounds: Sequence[pd.DataFrame], layers: Sequence[str]) -> None:
        old, new = format_node("old", node_type, "{id: old_id}"), format_node("new", node_type, "{id: new_id}")
        statements = []
        for name in map(_quote_name, self.list_property_names(node_type)):
            statements.append(f"MATCH {old}, {new} WHERE old.{name} IS NOT NULL SET new.{name} = old.{name}")
            statements.append(f"MATCH {old} WHERE old.kgrank SET old.{name} = NULL")
        for table in self.list_tables("REL"):
            columns = [_quote_name(name) for name in self._list_columns(table)]
            properties = ", ".join(f"{name}: r.{name}" for name in columns)
            condition = (
                f"NOT coalesce({IS_LOADED} AND list_contains($layers, r.layer), false)"
                if table in schema.LAYER_RELATIONSHIPS.split("|")
                else "true"
            )
            prefix = f"MATCH {new} WITH old_id, new"
            if table in schema.RUN_RELATIONSHIPS:
                # A subquery on both endpoints would be planned as a cross product of the old and new nodes.
                prefix = f"MATCH {new} OPTIONAL MATCH (new)<-[:{table}]-(run:Run) WITH old_id, new, "
                prefix += "collect(run.name) AS linked"
                condition = "NOT coalesce(list_contains(linked, other.name), false)"
            for source, target in self.read_connections(table):
                for near, far, tail, head in ((source, target, "-", "->"), (target, source, "<-", "-")):
                    if near == format_label(node_type):
                        statements.append(
                            f"{prefix} MATCH {old}{tail}[r:{_quote_name(table)}]{head}(other:{_quote_name(far)}) "
                            f"WHERE {condition} "
                            f"CREATE (new){tail}[:{_quote_name(table)} {{{properties}}}]{head}(other) DELETE r"
                        )
        for rows in rounds:
            for statement in statements:
                self.run_write_per_row(rows, statement, **{"layers": list(layers)} if "$layers" in statement else {})

    def create_run_relationships(
        self, relationship_type: str, node_type: str, rows: pd.DataFrame, *, latest_run_name: str | None = None
    ) -> int:
        """Uses one COPY, because appending to a node's relationships is far slower than a bulk write."""
        if not (exists := arrow_isin(pd.Index(rows["id"].unique()), self.read_nodes(node_type).ids)).all():
            return int(exists.sum())
        if latest_run_name and len(latest_rows := rows[rows["run"] == latest_run_name]):
            assignments = ", ".join(f"n.{name} = {name}" for name in schema.SCORE_PROPERTIES)
            self.run_write_per_row(
                latest_rows[["id", *schema.SCORE_PROPERTIES]],
                f"MATCH {format_node('n', node_type, '{id: id}')} SET {assignments}",
            )
        renamed = self.get_renamed_results()
        columns = [renamed.get(name, name) for name in rows.columns[2:]]
        self._copy_rows(
            relationship_type, columns, ("Run", format_label(node_type)), "$rows", rows=_convert_to_arrow(rows)
        )
        return len(rows)

    def _copy_rows(
        self, table: str, columns: Iterable[str], pair: tuple[str, str], source: str, **parameters: Any
    ) -> None:
        self.run(f"COPY {table}({', '.join(columns)}) FROM {source} (from='{pair[0]}', to='{pair[1]}')", **parameters)

    def remove_orphans(self) -> None:
        """Delete the managed nodes that have no relationship, attribute or user-defined property."""
        for node_type in self.read_catalog().types:
            conditions = [
                "n.kgrank",
                *(f"n.{_quote_name(name)} IS NULL" for name in self.list_property_names(node_type)),
            ]
            match = f"MATCH {format_node('n', node_type)} WHERE {' AND '.join(conditions)}"
            self.run(f"{match} AND NOT EXISTS {{ MATCH (n)-[]-() }} DELETE n")


def _run_in_worker_thread[Result](call: Callable[[], Result]) -> Result:
    """A Ctrl-C inside LadybugDB's Python code can leave its count of running calls permanently above zero.

    After a Ctrl-C, closing the connection interrupts the call and waits for it.
    """
    try:
        return run_in_background(call).result()
    except RuntimeError as error:
        traceback.clear_frames(error.__traceback__)  # otherwise the file stays open while the error is referenced
        raise


def _format_match(table: str, pair: tuple[str, str]) -> str:
    return f"MATCH (a:`{pair[0]}`)-[r:{table}]->(b:`{pair[1]}`)"


def _quote_name(name: str) -> str:
    """Unlike Neo4j, LadybugDB does not unescape the text between the outer backticks."""
    return f"`{name}`"


def _quote_string(value: str) -> str:
    """A string literal, for the table functions that do not accept query parameters."""
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _convert_to_arrow(rows: pd.DataFrame) -> pa.Table:
    """Split into equal batches, which LadybugDB distributes over its threads."""
    table = pa.Table.from_pandas(rows, preserve_index=False).combine_chunks()
    return pa.Table.from_batches(table.to_batches(2048), table.schema)
