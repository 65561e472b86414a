"""The ontology hierarchy of a network, and its annotation layers."""

from collections.abc import Iterable

import numpy as np
lazy from scipy import sparse
lazy from scipy.sparse.csgraph import connected_components, dijkstra

from loaders import Edges
lazy from loaders import compute_transitive_closure  # imports scipy

from .network import Layer, Network

FEATURE_TYPES = {"term", "phenotype", "symptom"}


def is_ontology(layer: Layer) -> bool:
    """A layer from an OBO file is an ontology even if its provenance has no `hierarchy` flag."""
    return bool(layer.provenance.hierarchy) or layer.provenance.format == "obo"


def is_undirected_ontology(layer: Layer) -> bool:
    """Whether the layer is an ontology whose edges do not record which endpoint is the parent."""
    return is_ontology(layer) and not (layer.provenance.hierarchy or layer.directed)


def build_ancestor_matrix(network: Network) -> sparse.csr_array:
    """A node-by-node matrix whose rows mark the node itself and all its ancestor terms."""
    parent_edges = (_get_parent_edges(network, layer) for layer in network.layers if is_ontology(layer))
    children, parents, _ = Edges.concatenate_all(parent_edges)
    return compute_transitive_closure(children, parents, len(network)).astype(np.float32)


def _get_parent_edges(network: Network, layer: Layer) -> Edges:
    """Edges from child to parent. In an undirected ontology, the direction is inferred from the depth."""
    edges = network.get_edges(layer)
    if not is_undirected_ontology(layer):
        return edges
    # The root usually has the lowest ID, and a parent is usually nearer to it than its child is.
    matrix = build_adjacency(network, [layer])
    roots = np.unique(connected_components(matrix)[1], return_index=True)[1]
    depth = dijkstra(matrix, indices=roots, unweighted=True, min_only=True)
    depth_delta = depth[edges.sources] - depth[edges.targets]
    return Edges.concatenate_all(
        [edges.select_edges(depth_delta > 0), edges.select_edges(depth_delta < 0).swap_endpoints()]
    )


def build_adjacency(network: Network, layers: Iterable[Layer]) -> sparse.csr_array:
    """The symmetric adjacency matrix over all nodes, with the weights of `layers` summed."""
    sources, targets, weights = Edges.concatenate_all(map(network.get_edges, layers))
    matrix = sparse.csr_array((weights.astype(np.float32), (sources, targets)), shape=(len(network),) * 2)
    return matrix + matrix.T


def list_disease_annotation_layers(network: Network) -> list[Layer]:
    """The layers that annotate diseases with terms."""
    disease = network.disease_type
    return [
        layer
        for layer in network.layers
        if layer.is_bipartite and disease in layer.between and "gene" not in layer.between
    ]


def list_feature_layers(network: Network) -> list[Layer]:
    """The layers that annotate diseases with their features."""
    disease = network.disease_type
    return [
        layer
        for layer in network.layers
        if disease in layer.between and (set(layer.between) - {disease}) & FEATURE_TYPES
    ]
