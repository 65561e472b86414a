"""Node attributes in the store.

Each table is serialised on one node, with its original IDs, so that a later identifier table can remap its rows.
Scalar attributes are also node properties, which are what a ranking reads.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from kg.errors import InputError, format_list
from loaders import AttributeTable, Identifiers, average_by_node, rename_ids

from .database import LoadSession, Session
from .schema import NODE_PROPERTIES, Catalog, StoredAttributes, format_node
from .vocabularies import deserialise_table, serialise_table


class ResolvedAttributeTable(NamedTuple):
    """A table with the node of each row and the property name of each column."""

    table: AttributeTable
    nodes: pd.Series  # see `AttributeTable.map_ids_to_nodes`
    columns: list[str]  # the property names, unless it is a matrix
    previous_nodes: pd.Series | None = None  # only for a stored table
    edited_values: pd.DataFrame | None = None  # only for a stored table: its values with the user's edits


def resolve_tables(
    session: Session,
    catalog: Catalog,
    tables: Iterable[AttributeTable],
    identifiers: Mapping[str, Identifiers],
    replaced_names: Collection[str],
) -> list[ResolvedAttributeTable]:
    """Resolve new tables. No property gets a name that kgrank, another table or the user already uses."""
    replaced_tables = (stored for stored in catalog.attributes.values() if stored.name in replaced_names)
    freed_names = {name.lower() for stored in replaced_tables for name in stored.properties}
    used_names: dict[str, set[str]] = {}
    resolved_tables = []
    for table in tables:
        if table.node_type not in used_names and not table.is_matrix:
            existing = session.list_property_names(table.node_type) if table.node_type in catalog.types else []
            used_names[table.node_type] = {*NODE_PROPERTIES, *map(str.lower, existing)} - freed_names
        columns = list(table.values) if table.is_matrix else _assign_property_names(table, used_names[table.node_type])
        nodes = table.map_ids_to_nodes(identifiers.get(table.node_type))
        if len(ignored_ids := nodes.index[nodes.isna()]):
            table.statistics.add_note(
                f"{len(ignored_ids):,} rows are ignored, because another row has a higher-priority ID of the same "
                f"node: {format_list(ignored_ids, 3)}"
            )
        resolved_tables.append(ResolvedAttributeTable(table, nodes, columns))
    return resolved_tables


def _assign_property_names(table: AttributeTable, used_names: set[str]) -> list[str]:
    """Identifiers that need no quoting in Cypher. They are added to `used_names`."""
    names = []
    for column in table.values:
        candidates = (
            re.sub(r"[\W_]+", "_", text, flags=re.ASCII).strip("_") for text in (column, f"{table.name}_{column}")
        )
        name = next((text for text in candidates if text[:1].isalpha() and text.lower() not in used_names), None)
        if name is None:
            raise InputError(
                f"the column {column!r} is not a valid property name, or the name is in use. Rename the column.",
                table.origin or None,
                column=column,
            )
        used_names.add(name.lower())
        names.append(name)
    if renames := [f"{old!r} to {new}" for old, new in zip(table.values, names, strict=True) if old != new]:
        table.statistics.add_note(f"columns were renamed to valid, unused property names: {format_list(renames, 30)}")
    return names


def remap_table(session: Session, stored: StoredAttributes, identifiers: Identifiers) -> ResolvedAttributeTable | None:
    """Resolve a stored table again, keeping the user's edits. None if `identifiers` change no row's node."""
    rows = _read_rows(session, stored)
    values, previous_nodes = rows.drop(columns=["code", "node"]).astype(float), rows["node"]
    table = AttributeTable(stored.name, stored.node_type, values, stored.is_matrix, codes=rows["code"].dropna())
    if (nodes := table.map_ids_to_nodes(identifiers)).fillna("").equals(previous_nodes.fillna("")):
        return None
    edited_values = values.copy()
    if not stored.is_matrix:
        is_unique = previous_nodes.notna() & ~previous_nodes.duplicated(keep=False)
        edited_values.loc[is_unique] = read_values(session, stored).reindex(previous_nodes[is_unique]).to_numpy()
    return ResolvedAttributeTable(table, nodes, stored.columns, previous_nodes, edited_values)


def write_properties(session: LoadSession, resolved: ResolvedAttributeTable, moves: pd.Series | None) -> str:
    """Set the node properties, after `moves` have been applied. Returns the serialised table."""
    table, node_type = resolved.table, resolved.table.node_type
    if not table.is_matrix:
        values = average_by_node(
            table.values if resolved.edited_values is None else resolved.edited_values, resolved.nodes
        )
        session.add_nodes(node_type, values.index)
        existing = session.list_property_names(node_type) if resolved.previous_nodes is None else []
        if resolved.previous_nodes is None:
            session.add_properties(node_type, resolved.columns)
        else:
            previous = resolved.previous_nodes.dropna()
            values = values.reindex(values.index.union(pd.concat([previous, rename_ids(previous, moves)]).unique()))
        rows = values.set_axis([f"value_{index}" for index in range(len(resolved.columns))], axis="columns")
        # A value that predates a new table is the user's. `coalesce` takes ten times as long in LadybugDB.
        assignments = ", ".join(
            f"n.`{name}` = coalesce(n.`{name}`, {value})" if name in existing else f"n.`{name}` = {value}"
            for name, value in zip(resolved.columns, rows, strict=True)
        )
        session.run_write_per_row(
            rows.reset_index(names="node_id"), f"MATCH {format_node('n', node_type, '{id: node_id}')} SET {assignments}"
        )
    entries = table.values.astype(np.float32 if table.is_matrix else float)
    entries.columns = [str(index) for index in range(len(resolved.columns))]
    return serialise_table(
        entries.assign(code=table.codes.reindex(entries.index), node=resolved.nodes).reset_index(names="id")
    )


def remove_table(session: LoadSession, stored: StoredAttributes) -> None:
    """Values that the user has set or changed are kept."""
    if stored.properties:
        current, loaded = _read_current_and_loaded(session, stored)
        is_loaded = current == loaded
        has_user_values = (current.notna() & ~is_loaded).any()
        session.remove_properties(stored.node_type, current.columns[~has_user_values].tolist())
        for name in current.columns[has_user_values]:
            session.run_write_per_row(
                pd.DataFrame({"node_id": current.index[is_loaded[name]]}),
                f"MATCH {format_node('n', stored.node_type, '{id: node_id}')} SET n.`{name}` = NULL",
            )
    session.run_write("MATCH (n:KgrankAttributes {name: $name}) DELETE n", name=stored.name)


def is_intact(session: Session, stored: StoredAttributes, nodes: pd.Series) -> bool:
    """Whether the stored rows map to `nodes`, and none of their values has been deleted."""
    if _read_rows(session, stored)["node"].fillna("").tolist() != nodes.fillna("").tolist():
        return False
    if stored.is_matrix:
        return True
    current, loaded = _read_current_and_loaded(session, stored)
    return not (current.isna() & loaded.notna()).any(axis=None)


def _read_current_and_loaded(session: Session, stored: StoredAttributes) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The current property values and those that the load wrote, with the same index."""
    loaded, current = _read_loaded(session, stored), _read_properties(session, stored)
    ids = current.index.dropna().union(loaded.index)
    return current[current.index.notna()].reindex(ids), loaded.reindex(ids)


def _read_loaded(session: Session, stored: StoredAttributes) -> pd.DataFrame:
    rows = _read_rows(session, stored)
    return average_by_node(rows.drop(columns=["code", "node"]), rows["node"]).set_axis(stored.columns, axis="columns")


def _read_properties(session: Session, stored: StoredAttributes) -> pd.DataFrame:
    declared = session.filter_declared_properties(stored.node_type, stored.properties)
    properties = {name: f"n.`{name}`" for name in declared}
    condition = " OR ".join(f"{expression} IS NOT NULL" for expression in properties.values()) or "false"
    rows = session.read_table(
        f"MATCH {format_node('n', stored.node_type)} WHERE {condition}", {"id": "n.id"} | properties
    )
    return rows.astype({"id": "str"}).set_index("id").reindex(columns=stored.properties)


def read_values(session: Session, stored: StoredAttributes) -> pd.DataFrame:
    """The current values, indexed by node ID."""
    if stored.is_matrix:
        return _read_loaded(session, stored)
    try:
        values = _read_properties(session, stored).astype(float)
    except TypeError, ValueError:
        raise InputError(
            f"A property of {stored.name!r} ({format_list(stored.properties)}) is not a number. Correct or remove it.",
            layer=stored.name,
        ) from None
    return values.where(np.isfinite(values))


def _read_rows(session: Session, stored: StoredAttributes) -> pd.DataFrame:
    (row,) = session.run("MATCH (n:KgrankAttributes {name: $name}) RETURN n.entries AS entries", name=stored.name)
    return deserialise_table(row["entries"]).astype({"code": "str", "node": "str"}).set_index("id")
