"""An atomic load into Neo4j: batches are staged as hidden, and one final transaction publishes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from kg.store import schema
from kg.store.database import USER_PROPERTY_PREFIX, LoadSession
from kg.store.schema import (
    RELATION_PROPERTY,
    RUN_RELATIONSHIPS,
    STORE_PATTERN,
    StoredLayer,
    format_edge,
    format_label,
    format_node,
    get_relationship_type,
    quote_name,
)
from loaders import FREQUENCY_COLUMN, arrow_isin, map_blocks

from .bolt import BoltClient, Rows
from .session import Neo4jSession, convert_to_list, lock_store, split_batches, write_batch


class Neo4jLoadSession(Neo4jSession, LoadSession):
    """Edges are committed under a hidden load number. Other changes are deferred until `publish_staged_load`."""

    def __init__(self, bolt: BoltClient, lock_token: int):
        super().__init__(bolt)
        self.lock_token = lock_token
        self.deferred_statements: list[tuple[str, dict[str, Any]]] = []
        self.retired_loads: list[int] = []
        self.new_loads: list[tuple[str, int]] = []  # layer name and load number
        self.node_keys: dict[str, pd.Series] = {}  # by node type, indexed by ID
        self._commit(
            f"MATCH {STORE_PATTERN} SET store.hidden = [$token], store.revision = store.revision + 1", token=lock_token
        )

    def _commit(self, cypher: str, **parameters: Any) -> Rows:
        return write_batch(self.bolt, self.lock_token, cypher, parameters)

    def publish_staged_load(self) -> None:
        """In one transaction: run the deferred statements, unhide the new edges and hide the replaced ones."""
        with self.bolt.begin_transaction() as transaction:
            lock_store(transaction, increment=1, lock_token=self.lock_token)
            for cypher, parameters in self.deferred_statements:
                transaction.run(cypher, parameters)
            hidden_loads = [*self.retired_loads, self.lock_token]
            transaction.run(f"MATCH {STORE_PATTERN} SET store.hidden = $hidden", {"hidden": hidden_loads})

    def prepare_schema(self, node_types: Sequence[str], pairs: Sequence[tuple[str, str]]) -> None:
        for type_name in node_types:
            with self.bolt.begin_transaction() as transaction:
                transaction.run(schema.read_schema("neo4j")[1].replace("Gene", format_label(type_name)))
        # Committed now, because the cleanup after a killed load scans only the recorded types.
        self._commit(
            f"MATCH {STORE_PATTERN} SET store.types = coalesce(store.types, []) + $types", types=list(node_types)
        )

    def run_write(self, cypher: str, /, **parameters: Any) -> None:
        self.deferred_statements.append((cypher, parameters))

    def run_write_per_row(self, rows: pd.DataFrame, cypher: str, **parameters: Any) -> None:
        variables = ", ".join(f"${name}[i] AS {name}" for name in rows)
        for batch in split_batches(rows):
            self.run_write(
                f"UNWIND range(0, $last) AS i WITH {variables} {cypher}",
                last=len(batch) - 1,
                **batch.astype(object).where(batch.notna(), None).to_dict("list"),
                **parameters,
            )

    def remove_edges(self, layer: StoredLayer, *, loaded_only: bool) -> None:
        # Edges that a user has moved to another layer must not be deleted with the retired load number.
        match = f"MATCH {format_edge(layer.between)} WHERE r.load = $load"
        self.run_write(f"{match} AND coalesce(r.layer <> $tag, true) REMOVE r.load", load=layer.load, tag=layer.tag)
        for type_pair in () if loaded_only else layer.type_pairs:
            self.run_write(
                f"MATCH {format_edge(type_pair)} WHERE r.layer = $tag AND coalesce(r.load <> $load, true) DELETE r",
                tag=layer.tag,
                load=layer.load,
            )
        self.retired_loads.append(layer.load)

    def add_nodes(self, node_type: str, ids: pd.Index) -> None:
        if node_type not in self.node_keys:
            stored_nodes = self.read_nodes(node_type)
            self.node_keys[node_type] = pd.Series(stored_nodes.keys, stored_nodes.ids)
        pattern = format_node("n", node_type, "{id: id, kgrank: true}")
        cypher = f"UNWIND $ids AS id CREATE {pattern} RETURN collect(id(n)) AS keys"
        for batch in split_batches(ids[~arrow_isin(ids, self.node_keys[node_type].index)]):
            keys = pd.Series(self._commit(cypher, ids=batch.tolist())[0]["keys"], batch)
            self.node_keys[node_type] = pd.concat([self.node_keys[node_type], keys])

    def remove_properties(self, node_type: str, names: Sequence[str]) -> None:
        if properties := ", ".join(f"n.{quote_name(name)}" for name in names):
            self.run_write(f"MATCH {format_node('n', node_type)} REMOVE {properties}")

    def add_edges(self, layer: str, between: tuple[str, str], parts: Sequence[pd.DataFrame]) -> int:
        (state,) = self._commit(
            f"MATCH {STORE_PATTERN} SET store.revision = store.revision + 1 "
            "SET store.hidden = store.hidden + store.revision RETURN store.revision AS load"
        )
        source_keys, target_keys = (self.node_keys[node_type] for node_type in between)
        keyed_tables = (
            part.assign(source=source_keys.loc[part["source"]].array, target=target_keys.loc[part["target"]].array)
            for part in parts
        )

        def write_block(block: Sequence[pd.DataFrame]) -> None:
            (rows,) = block
            starts = np.flatnonzero(np.diff(rows["source"], prepend=-1))
            extra = {
                name.removeprefix(USER_PROPERTY_PREFIX): rows[name]
                for name in rows
                if name.startswith(USER_PROPERTY_PREFIX) or name == FREQUENCY_COLUMN
            }
            properties = "".join(f", {quote_name(name)}: $extra[{index}][i]" for index, name in enumerate(extra))
            properties += f", {RELATION_PROPERTY}: $relation" if RELATION_PROPERTY in rows else ""
            self._commit(
                "UNWIND range(0, size($sources) - 1) AS s MATCH (a) WHERE id(a) = $sources[s] "
                "UNWIND range($starts[s], $starts[s + 1] - 1) AS i MATCH (b) WHERE id(b) = $targets[i] "
                f"CREATE (a)-[:{get_relationship_type(between)} "
                f"{{layer: $layer, weight: $weights[i], load: $load{properties}}}]->(b)",
                sources=rows["source"].iloc[starts].tolist(),
                starts=[*starts.tolist(), len(rows)],
                targets=rows["target"].tolist(),
                weights=rows["weight"].tolist(),
                extra=[convert_to_list(column) for column in extra.values()],
                layer=layer,
                relation=rows[RELATION_PROPERTY].iloc[0] if RELATION_PROPERTY in rows else None,
                load=state["load"],
            )

        batches = [batch for table in keyed_tables for batch in split_batches(table)]
        list(map_blocks(write_block, batches, 1, f"Loading {layer}", threads=2))
        self.new_loads.append((layer, state["load"]))
        return int(state["load"])

    def move_nodes(self, node_type: str, rounds: Sequence[pd.DataFrame], layers: Sequence[str]) -> None:
        match = " ".join(f"MATCH {format_node(name, node_type, f'{{id: {name}_id}}')}" for name in ("old", "new"))
        is_movable = "NOT coalesce([r.layer, r.load] IN $loads, false)"
        loads = [[name, load] for name, load in (*self.get_load_numbers().items(), *self.new_loads) if name in layers]
        pattern = format_node("n", node_type)
        type_rows = self.run(f"MATCH {pattern}-[r]-() WHERE {is_movable} RETURN DISTINCT type(r) AS type", loads=loads)
        label_rows = self.run(f"MATCH {pattern} UNWIND labels(n) AS label RETURN DISTINCT label")
        statements = [
            f"{match} WITH old, new, old.{name} AS value WHERE value IS NOT NULL "
            f"SET old.{name} = CASE WHEN old.kgrank THEN null ELSE value END SET new.{name} = value"
            for name in map(quote_name, self.list_property_names(node_type))
        ]
        for name in (quote_name(row["label"]) for row in label_rows if row["label"] != format_label(node_type)):
            statements.append(f"{match} WHERE old:{name} SET new:{name} WITH old WHERE old.kgrank REMOVE old:{name}")
        for link_type in (row["type"] for row in type_rows):
            is_unique = f" AND NOT EXISTS {{ (other)-[:{link_type}]->(new) }}" if link_type in RUN_RELATIONSHIPS else ""
            for tail, head in (("-", "->"), ("<-", "-")):
                statements.append(
                    f"{match} MATCH (old){tail}[r:{quote_name(link_type)}]{head}(other) "
                    f"WHERE {is_movable}{is_unique} WITH new, other, r, properties(r) AS values DELETE r "
                    f"CREATE (new){tail}[copy:{quote_name(link_type)}]{head}(other) SET copy = values"
                )
        for rows in rounds:
            for statement in statements:
                self.run_write_per_row(rows, statement, loads=loads)
