"""Plan and validate a load. This module does not write to the store."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from kg.errors import InputError, StoreError, format_list, format_option
from loaders import (
    AttributeTable,
    Identifiers,
    LayerTable,
    LoadItem,
    Provenance,
    Vocabulary,
    check_node_types,
    make_pair_keys,
    rename_endpoints,
    translate_layer,
)

from .attributes import ResolvedAttributeTable, remap_table, resolve_tables
from .changes import get_stored_source, is_stored_intact, merge_metadata
from .database import Session
from .export import read_network
from .migrations import check_layer_replaceable
from .retranslate import Retranslation, plan_retranslation
from .schema import Catalog, format_label
from .vocabularies import build_identifiers


@dataclass
class Plan:
    catalog: Catalog
    new: list[LoadItem]
    identifiers: dict[str, Identifiers] = field(default_factory=dict)
    retranslation: Retranslation = field(default_factory=Retranslation)  # of stored data, by new vocabularies
    annotated_edges: dict[str, pd.DataFrame] = field(default_factory=dict)  # see `Session.read_annotated_edges`
    attributes: list[ResolvedAttributeTable] = field(default_factory=list)  # new tables, and remapped stored ones
    updates: list[tuple[LoadItem, Provenance]] = field(default_factory=list)  # stored data with new metadata

    @property
    def tables(self) -> list[LayerTable]:
        return [item for item in self.new if isinstance(item, LayerTable)]

    @property
    def vocabularies(self) -> list[Vocabulary]:
        return [item for item in self.new if isinstance(item, Vocabulary)]

    @property
    def new_types(self) -> list[str]:
        node_types = {node_type for table in self.tables for node_type in table.between}
        node_types |= {item.node_type for item in self.new if isinstance(item, AttributeTable)}
        return sorted(node_types - set(self.catalog.types))


def make_plan(session: Session, catalog: Catalog, items: Sequence[LoadItem], replace: bool) -> Plan:
    plan = Plan(catalog, _select_new_items(catalog, items, replace))
    if plan.new:
        _check_labels(session, plan)
        new_names = {item.name for item in plan.new}
        retained_vocabularies = [stored for name, stored in catalog.vocabularies.items() if name not in new_names]
        plan.identifiers = build_identifiers(session, retained_vocabularies, plan.vocabularies)
        plan.new = [
            translate_layer(item, plan.identifiers) if isinstance(item, LayerTable) else item for item in plan.new
        ]
        plan.new = _drop_intact_items(session, plan)
    replaced_names = {item.name for item in plan.new}
    for item in (item for item in items if item.name not in replaced_names):
        stored = get_stored_source(catalog, item)
        if stored and (provenance := merge_metadata(stored.provenance, item.provenance, clear_missing=replace)):
            plan.updates.append((item, provenance))
    if not plan.new:
        return plan

    for name in sorted(replaced_names & set(catalog.layers)):
        check_layer_replaceable(catalog.layers[name])
    retained_layers = [layer for name, layer in catalog.layers.items() if name not in replaced_names]
    remapped_types = {
        table.node_type for table in plan.vocabularies if plan.identifiers[table.node_type].has_translations
    }
    plan.retranslation = plan_retranslation(session, catalog, retained_layers, plan.identifiers, remapped_types)
    tables = (item for item in plan.new if isinstance(item, AttributeTable))
    plan.attributes = resolve_tables(session, catalog, tables, plan.identifiers, replaced_names)
    for stored in catalog.attributes.values():
        if stored.name not in replaced_names and stored.node_type in remapped_types:
            plan.attributes += filter(None, [remap_table(session, stored, plan.identifiers[stored.node_type])])
    plan.annotated_edges = plan.retranslation.annotated_edges | {
        table.name: _read_retained_edges(session, plan, table) for table in plan.tables if table.name in catalog.layers
    }

    def translate_ids(ids_by_type: dict[str, pd.Index]) -> dict[str, pd.Index]:
        return ids_by_type | {
            node_type: pd.Index(plan.identifiers[node_type].translate_ids(ids_by_type[node_type])["id"])
            for node_type in remapped_types & set(ids_by_type)
        }

    stored_ids = {node_type: session.read_nodes(node_type).ids for node_type in catalog.types if retained_layers}
    try:
        check_node_types(plan.tables, translate_ids(stored_ids))
    except InputError:
        # The cheap check also counts nodes that are only in an old run or in a replaced layer.
        stored_ids = read_network(session, catalog, retained_layers).ids if retained_layers else {}
        check_node_types(plan.tables, translate_ids(stored_ids))
    return plan


def _drop_intact_items(session: Session, plan: Plan) -> list[LoadItem]:
    """A layer and the vocabulary of its file are replaced together."""
    catalog, counts = plan.catalog, Counter(item.name for item in plan.new)
    stored_counts = Counter([*catalog.layers, *catalog.vocabularies, *catalog.attributes])
    changed = {
        item.name
        for item in plan.new
        if counts[item.name] != stored_counts[item.name]
        or not is_stored_intact(session, catalog, item, plan.identifiers)
    }
    return [item for item in plan.new if item.name in changed]


def _read_retained_edges(session: Session, plan: Plan, table: LayerTable) -> pd.DataFrame:
    """The annotated edges of a layer that are also in its replacement, with the new weights."""
    old = plan.catalog.layers[table.name]
    edges = rename_endpoints(
        session.read_annotated_edges(old, plan.catalog.hidden_loads), old.between, plan.retranslation.moves
    )
    if edges.empty or old.between != table.between:
        return edges[:0]
    new = table.to_pairs()
    weights = new["weight"].set_axis(make_pair_keys(new, table.between, table.directed))
    edges["weight"] = make_pair_keys(edges, table.between, table.directed).map(weights)
    return edges.dropna(subset="weight")


def _select_new_items(catalog: Catalog, items: Sequence[LoadItem], replace: bool) -> list[LoadItem]:
    primary_items = {(item.name, item.origin): item for item in reversed(items)}  # a layer shadows its vocabulary
    counts = Counter(name for name, _ in primary_items)
    counts |= Counter(item.name for item in items if isinstance(item, LayerTable))
    if duplicates := [name for name, count in counts.items() if count > 1]:
        message = f"Two files have the layer name {duplicates[0]!r}. Rename one with {format_option('layer')}."
        raise InputError(message, code="name_in_use", layer=duplicates[0])
    unchanged = set()
    for item in primary_items.values():
        if not replace and (stored := catalog.sources.get(item.name)):
            has_same_frequencies = stored.provenance.frequencies in (None, item.provenance.frequencies)  # None: unknown
            if stored.checksum != item.checksum or not has_same_frequencies:
                raise InputError(
                    f"a different layer {item.name!r} is already loaded. "
                    f"Pass {format_option('replace', True)}, or rename this one with {format_option('layer')}.",
                    item.origin or None,
                    code="name_in_use",
                    layer=item.name,
                )
            unchanged.add(item.name)
    return [item for item in items if item.name not in unchanged]


def _check_labels(session: Session, plan: Plan) -> None:
    labels = [*map(format_label, plan.new_types), *([] if plan.catalog.exists else ["Layer", "Run"])]
    declared_labels = filter(session.has_label, labels)
    if used_labels := [name for name in declared_labels if session.run(f"MATCH (n:`{name}`) RETURN 1 LIMIT 1")]:
        raise StoreError(
            f"{session.location} holds {format_list(used_labels)} nodes that kgrank did not create, but it needs those "
            "labels. Nothing was changed. Use an empty database, or the embedded store "
            f"({format_option('store', 'kgrank.db')}).",
            code="name_in_use",
            labels=used_labels,
        )
