"""Write and remove layers, vocabularies and attribute tables. The changes of one command are atomic."""

import copy
import json
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from loaders import FREQUENCY_COLUMN, AttributeTable, LayerTable, LoadItem, Vocabulary, make_pair_keys

from . import attributes, runs
from .database import Database, LoadSession
from .plan import Plan, make_plan
from .retranslate import schedule_moves
from .schema import (
    RELATION_PROPERTY,
    STORE_PATTERN,
    Catalog,
    StoredAttributes,
    StoredLayer,
    StoredVocabulary,
    format_node,
)
from .vocabularies import serialise_table

SOURCE_LABELS = {LayerTable: "Layer", Vocabulary: "KgrankNames", AttributeTable: "KgrankAttributes"}


def load_items(database: Database, items: Sequence[LoadItem], *, replace: bool, preview: bool) -> Plan:
    """Returns the plan, which is not applied if `preview`."""
    planner = partial(make_plan, items=items, replace=replace)
    # Plan in a read session first, so that a rejected or unchanged load does not create or lock the store.
    plan = database.run_read(planner)
    if (plan.new or plan.updates) and not preview:
        with database.open_load_session() as session:
            # Another writer may have changed the affected edges and nodes while this load waited for the lock.
            catalog = session.read_catalog()
            if (
                plan.annotated_edges
                or plan.attributes
                or plan.retranslation.moves
                or (catalog.sources, catalog.types, catalog.format)
                != (plan.catalog.sources, plan.catalog.types, plan.catalog.format)
            ):
                plan = planner(session, catalog)
            _apply_plan(session, plan)
    return plan


def remove_source(session: LoadSession, catalog: Catalog, name: str, *, keep_user_edges: bool = False) -> None:
    """Remove the layer, vocabulary and attribute table that have this `name`."""
    if name in catalog.attributes:
        attributes.remove_table(session, catalog.attributes[name])
    if name in catalog.layers:
        _remove_layer(session, catalog.layers[name], keep_user_edges=keep_user_edges)
    if name in catalog.vocabularies:
        session.run_write("MATCH (n:KgrankNames {name: $name}) DELETE n", name=name)


def _remove_layer(session: LoadSession, layer: StoredLayer, *, keep_user_edges: bool) -> None:
    session.remove_edges(layer, loaded_only=keep_user_edges)
    session.run_write("MATCH (n:Layer {name: $name}) DELETE n", name=layer.name)
    session.run_write("MATCH (n:KgrankAsRead {name: $name}) DELETE n", name=layer.name)


def _apply_plan(session: LoadSession, plan: Plan) -> None:
    catalog = plan.catalog
    session.prepare_schema(
        plan.new_types, sorted({pair for table in plan.tables for pair in (table.between, table.between[::-1])})
    )
    session.run_write(f"MATCH {STORE_PATTERN} SET store.types = $types", types=catalog.types + plan.new_types)
    for name in {item.name for item in plan.new}:
        remove_source(session, catalog, name, keep_user_edges=True)
    for table in plan.retranslation.layers:
        _remove_layer(session, catalog.layers[table.name], keep_user_edges=True)
        session.create_node(
            "Layer", asdict(copy.replace(catalog.layers[table.name], **_add_edges(session, table, plan)))
        )
    for table in plan.tables:
        fields = _add_edges(session, table, plan) | _get_source_fields(table)
        layer = StoredLayer(
            source_type=table.between[0], target_type=table.between[1], directed=table.directed, **fields
        )
        session.create_node("Layer", asdict(layer))
    for node_type, moves in plan.retranslation.moves.items():
        session.add_nodes(node_type, pd.Index(moves.unique()))
        session.move_nodes(node_type, schedule_moves(moves), [*catalog.layers, *(table.name for table in plan.tables)])
        runs.republish_moved_scores(session, node_type, moves.index)
    for resolved in plan.attributes:
        _add_attributes(session, resolved, plan)
    for vocabulary in plan.vocabularies:
        node_count, fields = vocabulary.entries["id"].nunique(), _get_source_fields(vocabulary)
        record = StoredVocabulary(
            node_type=vocabulary.node_type, authority=vocabulary.authority, nodes=node_count, **fields
        )
        session.create_node("KgrankNames", asdict(record) | {"entries": serialise_table(vocabulary.entries)})
    for item, provenance in plan.updates:  # after a retranslation, which writes the stored records again
        session.run_write(
            f"MATCH (n:{SOURCE_LABELS[type(item)]} {{name: $name}}) SET n.details = $details",
            name=item.name,
            details=json.dumps(copy.replace(provenance, file=None, checksum=None).to_dict()),
        )
    for node_type in set(plan.identifiers) & {*catalog.types, *plan.new_types}:
        nodes = session.read_nodes(node_type)
        current_names = pd.Series(nodes.names, nodes.ids)
        if not any(vocabulary.node_type == node_type for vocabulary in plan.vocabularies):
            current_names = current_names[current_names.isna()]
        expected_names = plan.identifiers[node_type].names.reindex(current_names.index)
        if len(changed_names := expected_names[expected_names.notna() & (expected_names != current_names)]):
            rows = pd.DataFrame({"node_id": changed_names.index, "new_name": changed_names.array})
            session.run_write_per_row(
                rows, f"MATCH {format_node('n', node_type, '{id: node_id}')} SET n.name = new_name"
            )


def _add_edges(session: LoadSession, table: LayerTable, plan: Plan) -> dict[str, Any]:
    if len(table.original_ids.ids) or len(table.codes):
        codes = pd.DataFrame({"symbol": table.codes.index, "code": table.codes.array})
        tables = {"ids": table.original_ids.ids, "edges": table.original_ids.edges, "codes": codes}
        session.create_node(
            "KgrankAsRead", {"name": table.name} | {key: serialise_table(rows) for key, rows in tables.items()}
        )
    pairs, annotated = table.to_pairs(), plan.annotated_edges.get(table.name, pd.DataFrame())
    if len(annotated):  # an annotated edge replaces the plain edge of its pair, unless that has a higher weight
        if FREQUENCY_COLUMN in pairs:
            frequencies = pairs[FREQUENCY_COLUMN].set_axis(make_pair_keys(pairs, table.between, table.directed))
            annotated = annotated.assign(
                **{FREQUENCY_COLUMN: make_pair_keys(annotated, table.between, table.directed).map(frequencies)}
            )
        max_weights = annotated["weight"].groupby(make_pair_keys(annotated, table.between, table.directed).array).max()
        pairs = pairs[~(pairs["weight"] <= make_pair_keys(pairs, table.between, table.directed).map(max_weights))]
    for endpoint, node_type in zip(("source", "target"), table.between, strict=True):
        ids = table.ids[node_type]
        session.add_nodes(node_type, ids.union(annotated[endpoint].unique()) if len(annotated) else ids)
    parts = [part for part in (pairs, annotated) if len(part)]
    if table.provenance.relation:
        parts = [part.assign(**{RELATION_PROPERTY: table.provenance.relation}) for part in parts]
    return {
        "nodes": sum(map(len, table.ids.values())),
        "edges": len(table.edges.weights),
        "load": session.add_edges(table.name, table.between, parts),
    }


def _add_attributes(session: LoadSession, resolved: attributes.ResolvedAttributeTable, plan: Plan) -> None:
    table, node_count = resolved.table, resolved.nodes.nunique()
    entries = attributes.write_properties(session, resolved, plan.retranslation.moves.get(table.node_type))
    if resolved.previous_nodes is None:
        fields: dict[str, Any] = {"columns": resolved.columns, "is_matrix": table.is_matrix}
        record = StoredAttributes(node_type=table.node_type, nodes=node_count, **fields, **_get_source_fields(table))
    else:
        record = copy.replace(plan.catalog.attributes[table.name], nodes=node_count)
        session.run_write("MATCH (n:KgrankAttributes {name: $name}) DELETE n", name=table.name)
    session.create_node("KgrankAttributes", asdict(record) | {"entries": entries})


def _get_source_fields(item: LoadItem) -> dict[str, Any]:
    """The fields of a `StoredSource`."""
    provenance = copy.replace(item.provenance, merged=item.statistics.merged, skipped=dict(item.statistics.skipped))
    return {
        "name": item.name,
        "file": Path(item.origin).name,
        "checksum": item.checksum,
        "loaded": datetime.now(UTC).isoformat(timespec="seconds"),
        "details": json.dumps(provenance.to_dict()),
    }
