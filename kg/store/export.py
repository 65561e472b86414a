"""Export stored layers as a `Network`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kg.core.network import Attributes, Layer, Network
from kg.errors import InputError, StoreError, format_list, format_option
from loaders import Edges, arrow_isin, find_annotation_layers, get_type_sort_key

from . import attributes
from .database import Database, Session, StoredEdges
from .schema import Catalog, StoredAttributes, StoredLayer, format_mapping_hint
from .user_layers import add_user_layers


def export_network(database: Database, names: Iterable[str] = (), *, evidence: bool = True) -> Network:
    """The named layers and attributes, or by default all. Annotations and attributes are then the `evidence`."""
    names = sorted(set(names))

    def read_selection(session: Session, catalog: Catalog) -> Network:
        if not names or not set(names) <= set(catalog.sources):
            catalog = add_user_layers(session, catalog)
        _check_names(catalog, names, session.location)
        evidence_names = set() if names else {*find_annotation_layers(catalog.layers.values()), *catalog.attributes}
        selected = names or sorted(name for name in catalog.sources if evidence or name not in evidence_names)
        layers = [catalog.layers[name] for name in selected if name in catalog.layers]
        tables = [catalog.attributes[name] for name in selected if name in catalog.attributes]
        network = read_network(session, catalog, layers, tables)
        return replace(network, evidence=frozenset(evidence_names & set(selected)))

    return database.run_read(read_selection)


def _check_names(catalog: Catalog, names: Sequence[str], location: str) -> None:
    if not catalog.layers:
        raise InputError(
            f"There are no layers in {location}. Add some with `kgrank load`, or try `kgrank demo`."
            + format_mapping_hint(location),
            code="insufficient_data",
        )
    known = [*catalog.layers, *catalog.attributes]
    if unknown := [name for name in names if name not in known]:
        message = f"There is no layer {unknown[0]!r}. The layers are: {format_list(known, 30)}."
        raise InputError(message, code="unknown_name", name=unknown[0])
    if names and not set(names) & set(catalog.layers):
        raise InputError(f"{format_list(names)} has attributes but no edges. Add a layer.", code="invalid_option")


def read_network(
    session: Session,
    catalog: Catalog,
    layers: Sequence[StoredLayer],
    tables: Sequence[StoredAttributes] = (),
    *,
    loaded_only: bool = False,
) -> Network:
    """Includes the nodes with an edge or a scalar attribute. `loaded_only` excludes edges that the user added."""
    layer_edges = _read_layer_edges(session, catalog, layers, loaded_only)
    values = {table.name: attributes.read_values(session, table) for table in tables}
    ids, names, indices_by_key = {}, {}, {}
    for node_type in sorted({node_type for layer in layers for node_type in layer.between}, key=get_type_sort_key):
        nodes = session.read_nodes(node_type)
        endpoint_keys = [
            layer_edges[layer.name][side] for layer in layers for side in (0, 1) if layer.between[side] == node_type
        ]
        is_used = np.zeros(max(keys.max(initial=0) for keys in (nodes.keys, *endpoint_keys)) + 1, bool)
        for keys in endpoint_keys:
            is_used[keys] = True
        for table in (table for table in tables if table.node_type == node_type and not table.is_matrix):
            is_used[nodes.keys[arrow_isin(nodes.ids, values[table.name].index)]] = True
        indices = np.flatnonzero(is_used[nodes.keys])
        if len(indices) < is_used.sum():
            raise StoreError(f"A {node_type} node in {session.location} has edges but no `id`. Set that property.")
        indices = indices[nodes.ids[indices].argsort()]
        ids[node_type], names[node_type] = nodes.ids[indices], nodes.names[indices]
        indices_by_key[node_type] = np.empty(len(is_used), np.int32)
        indices_by_key[node_type][nodes.keys[indices]] = np.arange(len(indices))
    matrices = []
    for layer in layers:
        source_type, target_type = layer.between
        sources, targets, weights, raw_frequencies = layer_edges[layer.name]
        edges = Edges(indices_by_key[source_type][sources], indices_by_key[target_type][targets], weights)
        graph = edges.to_simple_graph(
            within_type=source_type == target_type, directed=layer.directed or bool(layer.provenance.hierarchy)
        )
        shape = len(ids[source_type]), len(ids[target_type])
        frequencies = (
            edges.compute_max_values(np.where(raw_frequencies > 0, raw_frequencies, np.nan), graph)
            if layer.provenance.frequencies
            else None
        )
        matrices.append(Layer(layer.name, layer.between, layer.directed, graph, shape, layer.provenance, frequencies))
    attribute_tables = (
        Attributes(table.name, table.node_type, values[table.name].reindex(index), table.is_matrix, table.provenance)
        for table in tables
        if (index := ids.get(table.node_type)) is not None
    )
    return Network(ids, tuple(matrices), names, tuple(attribute_tables))


def _read_layer_edges(
    session: Session, catalog: Catalog, layers: Sequence[StoredLayer], loaded_only: bool
) -> dict[str, StoredEdges]:
    """The current edges of each layer, including the user's changes."""
    tags_by_pair = defaultdict(list)
    for layer in layers:
        for pair in layer.type_pairs:
            tags_by_pair[pair].append(layer.tag)
    with_frequencies = {layer.between for layer in layers if layer.provenance.frequencies}
    edges_by_pair = {
        pair: session.read_edges(
            pair, tags, catalog.hidden_loads, frequencies=pair in with_frequencies, loaded_only=loaded_only
        )
        for pair, tags in tags_by_pair.items()
    }
    layer_edges, replace_option = {}, format_option("replace", True)
    for layer in layers:
        forward, *backward = (edges_by_pair[pair][layer.tag] for pair in layer.type_pairs)
        edges = StoredEdges.concatenate_parts(
            [forward, *(part._replace(sources=part.targets, targets=part.sources) for part in backward)]
        )
        if not (np.isfinite(edges.weights) & (edges.weights >= 0)).all():
            raise InputError(
                f"Layer {layer.name!r} has a weight that is negative or not a number. "
                f"Correct it, or load the layer again with {replace_option}.",
                layer=layer.name,
            )
        keep_mask = (edges.weights > 0) & ((edges.sources != edges.targets) | (layer.source_type != layer.target_type))
        if not keep_mask.any():
            message = f"Layer {layer.name!r} has no edges left. Drop it, or load it again with {replace_option}."
            raise InputError(message, code="insufficient_data", layer=layer.name)
        layer_edges[layer.name] = edges if keep_mask.all() else edges.select_edges(keep_mask)
    return layer_edges
