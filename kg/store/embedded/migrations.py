"""Migrate the schema of an embedded store from each format to the next."""

import json
from functools import partial

import pandas as pd

from kg.errors import InputError
from kg.store import schema
from kg.store.export import read_network
from kg.store.migrations import migrate_store
from kg.store.retranslate import restore_original_ids
from kg.store.schema import Catalog, StoredLayer, format_edge
from kg.store.vocabularies import read_original_ids
from loaders import UNIPROT_PATTERN

from .session import RESULT_PREFIX, EmbeddedSession

OPTIONAL_RESULT_TYPES = {
    name: {"float64": "DOUBLE", "boolean": "BOOL", "str": "STRING"}[dtype]
    for name, dtype in schema.RESULT_DTYPES.items()
    if name not in schema.SCORE_PROPERTIES
}


def migrate_embedded_store(session: EmbeddedSession, *, target: int = schema.FORMAT, silent: bool = False) -> None:
    migrate_store(session, partial(_extend_schema, session), target=target, silent=silent)
    session.run("CHECKPOINT")


def get_migration_target_for_read(session: EmbeddedSession) -> int | None:
    """The format that a copy of the store must be migrated to before a read. None if the store is readable as it is."""
    match session.read_format():
        case 1:
            return 2  # the step to format 3 is slow, and a read does not need the edges marked
        case 2 if _find_conflicting_results(session):
            return 3
    return None


def _extend_schema(session: EmbeddedSession, source_format: int) -> None:
    for statement in schema.read_script(f"embedded_from_{source_format}"):
        session.run(statement)
    if source_format == 1:
        existing = {column.name.lower() for column in session.read_columns("RANKED")}
        for name, column_type in OPTIONAL_RESULT_TYPES.items():
            session.run(f"ALTER TABLE RANKED ADD {RESULT_PREFIX * (name in existing)}{name} {column_type}")
    else:
        for name in _find_conflicting_results(session):
            session.run(f"ALTER TABLE RANKED ADD {RESULT_PREFIX}{name} {OPTIONAL_RESULT_TYPES[name]}")
        catalog = session.read_catalog()
        for layer in catalog.layers.values():
            _mark_loaded_edges(session, catalog, layer)


def _find_conflicting_results(session: EmbeddedSession) -> list[str]:
    """The results whose column of RANKED is user-defined. The original migration to format 2 did not detect these."""
    columns = {column.name.lower(): (column.type, column.default) for column in session.read_columns("RANKED")}
    return [
        name
        for name, column_type in OPTIONAL_RESULT_TYPES.items()
        if RESULT_PREFIX + name not in columns and columns.get(name) != (column_type, "NULL")
    ]


def _mark_loaded_edges(session: EmbeddedSession, catalog: Catalog, layer: StoredLayer) -> None:
    """Format 2 does not mark the edges that a load wrote, so they are inferred from their offsets.

    If that cannot be confirmed, all are marked and the layer is flagged, so that replacing it is rejected.
    """
    match = f"MATCH {format_edge(layer.between)}"
    columns = {"offset": "offset(id(r))", "source": "a.id", "source_offset": "offset(id(a))"}
    edges = session.read_table(match, columns | {"in_layer": "coalesce(r.layer = $name, false)"}, name=layer.name)
    if not edges["in_layer"].any():
        return
    edges = edges.sort_values("offset", ignore_index=True)
    mark_query = f"{match} WHERE r.layer = $name AND offset(id(r)) {{}} $stop SET r.kgrank_layer = $name"
    stop, is_appended = _find_end_of_load(edges, layer.edges)
    session.run(mark_query.format("<"), name=layer.name, stop=stop)
    if is_appended:
        return
    is_confirmed = _verify_checksum(session, catalog, layer)
    if is_confirmed or (is_confirmed is None and edges["in_layer"].sum() == layer.edges):
        return
    session.run(mark_query.format(">="), name=layer.name, stop=stop)
    details = json.dumps(json.loads(layer.details) | {"has_unmarked_edits": True})
    session.run("MATCH (n:Layer {name: $name}) SET n.details = $details", name=layer.name, details=details)


def _find_end_of_load(edges: pd.DataFrame, edge_count: int) -> tuple[int, bool]:
    """The offset after a layer's last loaded edge, and whether the next edge was provably appended later.

    A load writes one range of offsets in the order of the source IDs, and deleted edges leave gaps. A rebuild of the
    table interleaves the layers in the order of the source nodes. An edge that violates both orders was appended.
    """
    loaded = edges[edges["in_layer"]].head(edge_count)
    first = loaded["offset"].iloc[0]
    if edges["offset"][~edges["in_layer"]].between(first, first + edge_count - 1).any():
        return int(loaded["offset"].iloc[-1] + 1), False
    added = edges[edges["in_layer"] & (edges["offset"] >= first + edge_count)]
    last = loaded[loaded["offset"] < first + edge_count].iloc[-1]
    is_out_of_order = (added["source"] < last["source"]) & (added["source_offset"] < last["source_offset"])
    previous_stop = edges["offset"][edges["offset"] < first].max() + 1 if edges["offset"].iloc[0] < first else 0
    return int(first + edge_count), bool(first == previous_stop and is_out_of_order.head(1).any())


def _verify_checksum(session: EmbeddedSession, catalog: Catalog, layer: StoredLayer) -> bool | None:
    """Whether the marked edges are exactly those of the layer's file; None if its IDs cannot be restored."""
    try:
        (stored,) = read_network(session, catalog, [layer], loaded_only=True).to_layer_tables()
    except InputError:  # an invalid weight, or no edge left
        return False
    original_ids = read_original_ids(session, layer.name)
    if restore_original_ids(stored, original_ids).checksum == layer.checksum:
        return True
    # Format 1 did not keep the original IDs, and an accession may have been skipped or given to several genes.
    has_accessions = layer.provenance.has_pathogens or original_ids.ids["original"].str.match(UNIPROT_PATTERN).any()
    return None if catalog.vocabularies and (original_ids.ids.empty or has_accessions) else False
