"""Export mapped layers from an attached graph. The queries only read, need no index, and scan only mapped labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kg.core.network import Network
from kg.errors import InputError, StoreError, format_list, log
from kg.store.neo4j.session import MAX_PAGE_ROWS, Neo4jSession
from kg.store.schema import quote_name
from loaders import Edges, LayerTable, Provenance, arrow_isin, map_blocks

from .mapping import GraphMapping, MappedLayer, MappedType

MAX_SOURCE_NODES_PER_QUERY = 1000


def read_mapped_nodes(session: Neo4jSession, mapped_type: MappedType) -> pd.DataFrame:
    """The `id` and `name` of a type's nodes, indexed by internal node ID. Several nodes may have the same `id`."""
    condition, parameters = mapped_type.build_condition("n")
    name = f"toStringOrNull(head([] + n.{quote_name(mapped_type.name)}))" if mapped_type.name else "null"
    pages: list[pd.DataFrame] = []
    while not pages or len(pages[-1]) == MAX_PAGE_ROWS:
        (page,) = session.run(
            f"MATCH (n:{quote_name(mapped_type.label)}) "
            f"WITH n, toStringOrNull(n.{quote_name(mapped_type.key)}) AS key "
            f"WHERE id(n) > {pages[-1]['node'].max() if pages else -1} AND key IS NOT NULL AND {condition} "
            f"WITH n, key ORDER BY id(n) LIMIT {MAX_PAGE_ROWS} "
            f"RETURN collect(id(n)) AS node, collect(key) AS id, collect(coalesce({name}, '')) AS name",
            **parameters,
        )
        pages.append(pd.DataFrame(page).astype({"node": np.int64, "id": "str", "name": "str"}))
    nodes = pd.concat(pages).set_index("node")
    if nodes.empty:
        raise InputError(
            f"No node has the label {mapped_type.label!r} and the key {mapped_type.key!r}, and passes the filters. "
            "Check the mapping."
        )
    return nodes.assign(name=nodes["name"].where(nodes["name"] != ""))


def read_network(session: Neo4jSession, mapping: GraphMapping, layers: Sequence[MappedLayer]) -> Network:
    node_types = {node_type for layer in layers for node_type in layer.between}
    nodes = {node_type: read_mapped_nodes(session, mapping.types[node_type]) for node_type in node_types}
    _check_names_exist(session, [*layers, *(mapping.types[node_type] for node_type in nodes)])
    tables = []
    for layer in layers:
        read_edges = _read_query_edges if layer.query else _read_relationship_edges
        pairs = _normalise_weights(read_edges(session, layer, nodes), layer)
        tables.append(LayerTable.from_pairs(layer.name, pairs, between=layer.between, directed=layer.directed))
        tables[-1].provenance = Provenance(graph=session.location, from_links=mapping.is_derived_from_links(layer))
    network = Network.from_tables(tables)
    names = {name: pd.Index(nodes[name].groupby("id")["name"].min().reindex(ids)) for name, ids in network.ids.items()}
    return Network(network.ids, network.layers, names)


def _check_names_exist(session: Neo4jSession, entries: Sequence[MappedLayer | MappedType]) -> None:
    """Cypher reports no error for a misspelt property or relationship type."""
    properties = {row["propertyKey"] for row in session.run("CALL db.propertyKeys()")}
    link_types = sorted(row["relationshipType"] for row in session.run("CALL db.relationshipTypes()"))
    for entry in entries:
        if unknown_keys := sorted({*entry.where, *entry.exclude} - properties):
            message = f"The mapping filters by {format_list(map(repr, unknown_keys))}: the graph has no such property."
            log.warning("unknown_filter_property", message, properties=unknown_keys)
        if isinstance(entry, MappedLayer) and entry.relationship not in (None, *link_types):
            message = f"There is no relationship {entry.relationship!r}. The graph has {format_list(link_types, 30)}."
            raise InputError(message, code="unknown_name", layer=entry.name)


def _read_relationship_edges(session: Neo4jSession, layer: MappedLayer, nodes: dict[str, pd.DataFrame]) -> pd.DataFrame:
    source_nodes, target_nodes = (nodes[node_type] for node_type in layer.between)
    condition, parameters = layer.build_condition("r")
    # An undirected edge between two types may be stored in either direction. Within a type, "->" matches each once.
    arrow = "->" if layer.directed or source_nodes is target_nodes else "-"
    weight = f"coalesce(toFloatOrNull(r.{quote_name(layer.weight)}), $missing)" if layer.weight else "1.0"
    query = (
        "UNWIND $keys AS key MATCH (a) WHERE id(a) = key "
        f"MATCH (a)-[r:{quote_name(layer.relationship or '')}]{arrow}(b) "
        f"WHERE {condition} RETURN collect(key), collect(id(b)), collect({weight})"
    )

    def fetch_edges(keys: Sequence[int]) -> Edges:
        (row,) = session.run(query, keys=keys, missing=np.nan, **parameters)
        return Edges(*(np.fromiter(values, dtype) for values, dtype in zip(row.values(), "qqd", strict=True)))

    source_keys = source_nodes.index.tolist()
    blocks = map_blocks(fetch_edges, source_keys, MAX_SOURCE_NODES_PER_QUERY, f"Reading {layer.name}", threads=2)
    edges = Edges.concatenate_all(blocks)
    sources, targets = source_nodes.index.get_indexer(edges.sources), target_nodes.index.get_indexer(edges.targets)
    keep_mask = targets >= 0
    return pd.DataFrame(
        {
            "source": source_nodes["id"].array.take(sources[keep_mask]),
            "target": target_nodes["id"].array.take(targets[keep_mask]),
            "weight": edges.weights[keep_mask],
        }
    )


def _read_query_edges(session: Neo4jSession, layer: MappedLayer, nodes: dict[str, pd.DataFrame]) -> pd.DataFrame:
    query, subject = (layer.query or "").strip().rstrip(";"), f"The query of layer {layer.name!r}"
    try:
        columns = session.bolt.run_in_session(lambda reader: reader.run(f"EXPLAIN {query}").keys(), write=False)
        if not {"source", "target"} <= set(columns):
            raise InputError(f"{subject} must return node keys in the columns source and target.", layer=layer.name)
        weight = "coalesce(toFloatOrNull(weight), $missing)" if "weight" in columns else "1.0"
        rows = session.run(
            f"CALL {{\n{query}\n}} WITH toStringOrNull(source) AS source, toStringOrNull(target) AS target, "
            f"{weight} AS weight WHERE source IS NOT NULL AND target IS NOT NULL "
            "RETURN source, collect(target) AS target, collect(weight) AS weight",
            missing=np.nan,
        )
    except StoreError as error:
        raise StoreError(f"{subject} failed in read-only mode. {error}", code=error.code, layer=layer.name) from None
    pairs = pd.DataFrame(rows, columns=["source", "target", "weight"]).explode(["target", "weight"], ignore_index=True)
    pairs = pairs.astype({"source": "str", "target": "str", "weight": float})
    source_ids, target_ids = (nodes[node_type]["id"] for node_type in layer.between)
    keep_mask = arrow_isin(pairs["source"], source_ids) & arrow_isin(pairs["target"], target_ids)
    if len(pairs) and not keep_mask.any():
        raise InputError(
            f"{subject} returns values such as {pairs['source'][0]!r}. "
            f"It must return the keys of the mapped types, such as {source_ids.iloc[0]!r}.",
            layer=layer.name,
        )
    return pairs[keep_mask]


def _normalise_weights(pairs: pd.DataFrame, layer: MappedLayer) -> pd.DataFrame:
    """Impute missing weights, apply `min_weight`, and scale to at most 1."""
    weights = pairs["weight"]
    if len(pairs) and (weights.isna().all() or (weights < 0).any() or np.isinf(weights).any()):
        message = f"The weights of layer {layer.name!r} are negative, infinite or all missing. Check the mapping."
        raise InputError(message, layer=layer.name)
    if (missing_count := int(weights.isna().sum())) and not layer.min_weight:
        message = f"{layer.name}: {missing_count:,} edges have no weight, and get the layer's minimum weight."
        log.warning("missing_weights_imputed", message, layer=layer.name, count=missing_count)
        weights = weights.fillna(weights[weights > 0].min())
    return pairs.assign(weight=weights / max(1, weights.max()))[(weights > 0) & (weights >= layer.min_weight)]
