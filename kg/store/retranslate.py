"""Compute how new identifier tables remap the stored layers, the nodes and the user's data on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from kg.errors import InputError, format_list
from loaders import (
    Identifiers,
    LayerTable,
    OriginalIdentifiers,
    arrow_isin,
    find_collapsed_edges,
    rename_endpoints,
    rename_ids,
    restore_original_pairs,
    translate_layer,
)

from .database import Session
from .export import read_network
from .schema import LAYER_RELATIONSHIPS, Catalog, StoredLayer, format_node
from .vocabularies import read_codes, read_original_ids


@dataclass
class Retranslation:
    layers: list[LayerTable] = field(default_factory=list)  # those whose IDs change
    annotated_edges: dict[str, pd.DataFrame] = field(default_factory=dict)  # see `Session.read_annotated_edges`
    moves: dict[str, pd.Series] = field(default_factory=dict)  # by type, the new ID of each node that changes


def plan_retranslation(
    session: Session,
    catalog: Catalog,
    layers: Sequence[StoredLayer],
    identifiers: Mapping[str, Identifiers],
    node_types: set[str],
) -> Retranslation:
    """Translate the retained `layers` again, because `node_types` have new identifier tables."""
    result, node_types = Retranslation(), node_types & set(catalog.types)
    layers = [layer for layer in layers if node_types & set(layer.between)]
    origins = [_read_managed_nodes(session, node_type) for node_type in node_types]
    for stored in read_network(session, catalog, layers, loaded_only=True).to_layer_tables() if layers else ():
        between, original_ids = stored.between, read_original_ids(session, stored.name)
        original = restore_original_ids(stored, original_ids)
        original.codes = read_codes(session, stored.name)
        table = translate_layer(original, identifiers)
        origins += [
            _build_origins(node_type, ids, original_ids, table.original_ids) for node_type, ids in original.ids.items()
        ]
        if not table.original_ids.has_same_nodes(original_ids) or any(
            not ids.equals(stored.ids[node_type]) for node_type, ids in table.ids.items()
        ):
            result.layers.append(table)
            annotated = session.read_annotated_edges(catalog.layers[stored.name], catalog.hidden_loads)
            annotated = restore_original_pairs(annotated, between, stored.directed, original_ids)
            result.annotated_edges[stored.name] = _translate_endpoints(annotated, table, identifiers)
    for node_type, type_origins in pd.concat(origins).groupby("type") if origins else ():
        if node_type in identifiers and len(moves := _compute_moves(type_origins, identifiers[node_type])):
            _check_property_conflicts(session, catalog, node_type, moves)
            result.moves[node_type] = moves
    return result


def restore_original_ids(stored: LayerTable, original_ids: OriginalIdentifiers) -> LayerTable:
    """A stored layer with the original IDs of its file."""
    between, directed = stored.between, stored.directed
    pairs = restore_original_pairs(stored.to_pairs(), between, directed, original_ids)
    pairs = pd.concat([pairs, find_collapsed_edges(between, original_ids)])
    return LayerTable.from_pairs(stored.name, pairs, between=between, directed=directed, provenance=stored.provenance)


def _read_managed_nodes(session: Session, node_type: str) -> pd.DataFrame:
    """The nodes that kgrank created, in a layer or not, and the user's nodes that have an edge with a `layer`."""
    has_tagged_edge = f"EXISTS {{ MATCH (n)-[r:{LAYER_RELATIONSHIPS}]-() WHERE r.layer IS NOT NULL }}"
    conditions = "n.kgrank", f"n.kgrank IS NULL AND n.id IS NOT NULL AND {has_tagged_edge}"
    match = f"MATCH {format_node('n', node_type)}"
    tables = (session.read_table(f"{match} WHERE {condition}", {"node": "n.id"}) for condition in conditions)
    ids = pd.concat(table.astype("str") for table in tables).reset_index(drop=True)
    return ids.assign(type=node_type, original=ids["node"], new=ids["node"], in_layer=False)


def _build_origins(
    node_type: str, originals: pd.Index, before: OriginalIdentifiers, after: OriginalIdentifiers
) -> pd.DataFrame:
    old, new = (rename_ids(originals.to_series(), ids.nodes.get(node_type)).array for ids in (before, after))
    return pd.DataFrame({"type": node_type, "original": originals, "node": old, "new": new, "in_layer": True})


def _compute_moves(origins: pd.DataFrame, identifiers: Identifiers) -> pd.Series:
    """Map each node to the translation of its original IDs. If those diverge, the translation of its own ID is used.

    Of several nodes with the same target, the one with the highest-priority role comes first.
    """
    origins = origins[origins["in_layer"] | ~arrow_isin(origins["node"], origins["node"][origins["in_layer"]])]
    translations = identifiers.translate_ids(pd.Index(origins["original"]))
    new = origins["new"].where(origins["in_layer"], translations["id"].array).array
    is_divergent = new != identifiers.translate_ids(pd.Index(origins["node"]))["id"].array
    candidates = origins.assign(new=new, is_divergent=is_divergent, role=translations["role"].array)
    best = candidates.sort_values(["is_divergent", "role", "original"]).drop_duplicates("node")
    return best[best["new"] != best["node"]].set_index("node")["new"]


def _translate_endpoints(
    pairs: pd.DataFrame, table: LayerTable, identifiers: Mapping[str, Identifiers]
) -> pd.DataFrame:
    """Translate `pairs` consistently with `table`, which lacks the IDs that have only edges of weight 0."""
    ids, nodes = pd.Index(pd.concat([pairs["source"], pairs["target"]]).unique()), {}
    for node_type in set(table.between) & set(identifiers):
        nodes[node_type] = identifiers[node_type].translate_ids(ids, table.codes)["id"]
        nodes[node_type].update(table.original_ids.nodes.get(node_type, nodes[node_type]))
    return rename_endpoints(pairs, table.between, nodes)


def _check_property_conflicts(session: Session, catalog: Catalog, node_type: str, moves: pd.Series) -> None:
    """Reject a merge of nodes that have different values of a user-defined property."""
    tables = (table for table in catalog.attributes.values() if table.node_type == node_type)
    attribute_names = [name for table in tables for name in table.properties]
    for name, values in session.read_user_properties(node_type).drop(columns=attribute_names, errors="ignore").items():
        values = values.dropna().map(repr)
        destinations = rename_ids(values.index.to_series().astype("str"), moves)
        if len(conflicts := values[values.groupby(destinations).transform("nunique") > 1]):
            raise InputError(
                f"The identifier table would merge {node_type} nodes whose property {name!r} differs: "
                f"{format_list(conflicts.index)}. Nothing was changed. Set one value, and load the table again.",
                property=name,
            )


def schedule_moves(moves: pd.Series) -> list[pd.DataFrame]:
    """Rounds of `old_id` and `new_id`. Within a round the targets are unique, and none is still to be moved itself."""
    pending, rounds = pd.DataFrame({"old_id": moves.index, "new_id": moves.array}), []
    while len(pending):
        ready = pending[~arrow_isin(pending["new_id"], pending["old_id"])].drop_duplicates("new_id")
        if ready.empty:
            raise InputError(
                f"The identifier tables would swap the nodes {format_list(pending['old_id'])}. Drop one table."
            )
        rounds.append(ready)
        pending = pending.drop(ready.index)
    return rounds
