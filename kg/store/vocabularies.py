"""Vocabularies in the store. Each is a compressed table on one node, because it is always read whole."""

import base64
import io
from collections.abc import Iterable, Sequence

import pandas as pd

from kg.core.network import Network
from kg.core.resolver import IdentifierSource, Resolver
from kg.errors import InputError
from loaders import (
    Entry,
    Identifiers,
    IdentifierSnapshot,
    OriginalIdentifiers,
    Vocabulary,
    get_disease_type,
    make_empty_codes,
)

from .database import Database, Session
from .schema import LAYER_RELATIONSHIPS, Catalog, StoredVocabulary, format_node


def serialise_table(table: pd.DataFrame) -> str:
    return base64.b64encode(pd.DataFrame(table).to_parquet(compression="zstd", index=False)).decode()


def deserialise_table(text: str) -> pd.DataFrame:
    return pd.read_parquet(io.BytesIO(base64.b64decode(text)))


def read_vocabulary(session: Session, stored: StoredVocabulary) -> Vocabulary:
    (row,) = session.run("MATCH (n:KgrankNames {name: $name}) RETURN n.entries AS entries", name=stored.name)
    return Vocabulary(stored.name, stored.node_type, deserialise_table(row["entries"]), stored.authority)


def read_original_ids(session: Session, layer: str) -> OriginalIdentifiers:
    rows = session.run("MATCH (n:KgrankAsRead {name: $name}) RETURN n.ids AS ids, n.edges AS edges", name=layer)
    return (
        OriginalIdentifiers(deserialise_table(rows[0]["ids"]), deserialise_table(rows[0]["edges"]))
        if rows
        else OriginalIdentifiers()
    )


def read_codes(session: Session, layer: str) -> pd.Series:
    """See `LayerTable.codes`."""
    rows = session.run("MATCH (n:KgrankAsRead {name: $name}) RETURN n.codes AS codes", name=layer)
    return deserialise_table(rows[0]["codes"]).set_index("symbol")["code"] if rows else make_empty_codes()


def build_identifiers(
    session: Session, stored: Iterable[StoredVocabulary], new: Iterable[Vocabulary] = ()
) -> dict[str, Identifiers]:
    """The merged `stored` and `new` vocabularies of each node type."""
    vocabularies = [*(read_vocabulary(session, source) for source in stored), *new]
    node_types = sorted({table.node_type for table in vocabularies})
    return {
        node_type: Identifiers(table for table in vocabularies if table.node_type == node_type)
        for node_type in node_types
    }


type IdentifierCache = tuple[dict[str, StoredVocabulary], dict[str, Identifiers]]


class StoredIdentifiers(IdentifierSource):
    def __init__(self, database: Database):
        self.database = database
        self._cache: IdentifierCache = {}, {}  # keyed by the catalog entries, which include the checksums

    def read_identifiers(self) -> dict[str, Identifiers]:
        def refresh_cache(session: Session, catalog: Catalog) -> IdentifierCache:
            if (cache := self._cache)[0] == catalog.vocabularies:
                return cache
            return catalog.vocabularies, build_identifiers(session, catalog.vocabularies.values())

        self._cache = cache = self.database.run_read(refresh_cache)
        return cache[1]

    def read_known_nodes(self) -> IdentifierSnapshot:
        def read_nodes_and_vocabularies(session: Session, catalog: Catalog) -> IdentifierSnapshot:
            ids = {node_type: session.read_nodes(node_type).ids for node_type in catalog.types}
            return IdentifierSnapshot(
                ids, [read_vocabulary(session, stored) for stored in catalog.vocabularies.values()]
            )

        return self.database.run_read(read_nodes_and_vocabularies)

    def find_stored_ids(self, ids: Sequence[str]) -> set[str]:
        def find_ids(session: Session, catalog: Catalog) -> set[str]:
            has_edge = f"EXISTS {{ MATCH (n)-[:{LAYER_RELATIONSHIPS}]-() }}"
            queries = (
                f"MATCH {format_node('n', node_type)} WHERE n.id IN $ids AND {has_edge} RETURN n.id AS id"
                for node_type in catalog.types
            )
            return {row["id"] for query in queries for row in session.run(query, ids=list(ids))}

        return self.database.run_read(find_ids) if ids else set()

    def resolve_node_id(self, node_type: str, text: str) -> str:
        """The ID of the stored node that `text` identifies."""

        def read_edgeless_network(session: Session, catalog: Catalog) -> Network:
            nonlocal node_type
            if node_type == "phenotype":
                node_type = get_disease_type(catalog.types, (layer.between for layer in catalog.layers.values()))
            if node_type not in catalog.types:
                message = f"There are no {node_type} nodes in {session.location}. Add some with `kgrank load`."
                raise InputError(message, code="unknown_node")
            nodes = session.read_nodes(node_type)
            return Network({node_type: nodes.ids}, (), {node_type: nodes.names})

        network = self.database.run_read(read_edgeless_network)
        (resolved,) = (resolver := Resolver(network, self)).resolve_entries([Entry(text.strip())])
        if resolved.node < 0:
            raise InputError(resolver.diagnose_entries([resolved])[0].message, code="unknown_node")
        return resolved.matches[0].id
