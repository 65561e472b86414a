"""Compare a loaded item with the stored item of the same name."""

import json
from copy import replace

from kg.errors import InputError
from loaders import AttributeTable, Identifiers, LayerTable, LoadItem, Provenance

from . import attributes
from .database import Session
from .export import read_network
from .schema import Catalog, StoredSource
from .vocabularies import read_codes, read_original_ids

# The provenance that a load can change without rewriting any data.
METADATA_FIELDS = ("from_links", "annotation", "preset", "release", "licence", "url")


def get_stored_source(catalog: Catalog, item: LoadItem) -> StoredSource | None:
    if isinstance(item, LayerTable):
        return catalog.layers.get(item.name)
    return (catalog.attributes if isinstance(item, AttributeTable) else catalog.vocabularies).get(item.name)


def merge_metadata(stored: Provenance, new: Provenance, *, clear_missing: bool) -> Provenance | None:
    """The stored provenance with the new metadata; None if that changes nothing."""
    values = {name: getattr(new, name) for name in METADATA_FIELDS if clear_missing or getattr(new, name) is not None}
    merged = replace(stored, **values)
    return None if _serialise_provenance(merged) == _serialise_provenance(stored) else merged


def is_stored_intact(session: Session, catalog: Catalog, item: LoadItem, identifiers: dict[str, Identifiers]) -> bool:
    """Whether replacing would write the same data again. A layer must already be translated."""
    stored = get_stored_source(catalog, item)
    if stored is None or stored.checksum != item.checksum:
        return False
    ignored = dict.fromkeys([*METADATA_FIELDS, "file", "checksum", "merged", "skipped", "has_unmarked_edits"])
    if _serialise_provenance(replace(stored.provenance, **ignored)) != _serialise_provenance(
        replace(item.provenance, **ignored)
    ):
        return False
    if isinstance(item, AttributeTable):
        return attributes.is_intact(
            session, catalog.attributes[item.name], item.map_ids_to_nodes(identifiers.get(item.node_type))
        )
    return not isinstance(item, LayerTable) or _has_same_edges(session, catalog, item)


def _has_same_edges(session: Session, catalog: Catalog, table: LayerTable) -> bool:
    """Ignores edges that the user added, because replacing keeps them."""
    if not table.original_ids.has_same_nodes(read_original_ids(session, table.name)):
        return False
    if read_codes(session, table.name).to_dict() != table.codes.to_dict():
        return False
    try:
        (stored,) = read_network(session, catalog, [catalog.layers[table.name]], loaded_only=True).to_layer_tables()
    except InputError:  # an invalid weight, or no edge left
        return False
    return bool(stored.to_pairs().equals(table.to_pairs()))


def _serialise_provenance(provenance: Provenance) -> str:
    return json.dumps(provenance.to_dict(), sort_keys=True)
