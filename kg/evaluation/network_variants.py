"""Variants of a network: single layers, layer ablations, aggregated layers, and a virtual disease node."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kg.core.labels import Variant
from kg.core.network import Layer, Network
from kg.core.seeds import Seeds
from kg.methods.base import Method
from loaders import Edges, get_type_sort_key


def build_layer_variants(network: Network) -> dict[Variant, Network]:
    """Each variant keeps all nodes, so that its ranks are comparable with those of the multiplex."""
    multiplex_types = [name for name in network.ids if len(network.without_evidence.get_layers_within(name)) > 1]
    variants = {Variant("aggregated"): aggregate_layers(network)} if multiplex_types else {}
    for layer in (layer for node_type in multiplex_types for layer in network.get_layers_within(node_type)):
        excluded = set(network.get_layers_within(layer.between[0])) - {layer}
        retained = [other for other in network.layers if other not in excluded]
        variants[Variant("only", layer.name)] = network.with_layers(retained)
    for layer in network.layers if len(network.layers) > 1 else ():
        retained = [other for other in network.layers if other is not layer]
        variants[Variant("without", layer.name)] = network.with_layers(retained)
    return variants


def aggregate_layers(network: Network) -> Network:
    """Merge each type's layers into one, in which a shared edge has the geometric mean of its weights."""
    layers = [layer for layer in network.layers if layer.is_bipartite]
    for node_type, ids in network.ids.items():
        if type_layers := network.get_layers_within(node_type):
            is_directed = any(layer.directed for layer in type_layers)
            reverse = (layer.edges.swap_endpoints() for layer in type_layers if is_directed and not layer.directed)
            sources, targets, weights = Edges.concatenate_all([*(layer.edges for layer in type_layers), *reverse])
            keys, key_indices = np.unique(sources.astype(np.int64) * len(ids) + targets, return_inverse=True)
            means = np.exp(np.bincount(key_indices, np.log(weights)) / np.bincount(key_indices))
            edges = Edges(keys // len(ids), keys % len(ids), means)
            layers.append(replace(type_layers[0], name=f"all {node_type}", directed=is_directed, edges=edges))
    return network.with_layers(layers)


def add_virtual_disease_node(method: Method, network: Network, seeds: Seeds) -> tuple[Network, Seeds]:
    """If the method uses one and no seed is a disease, add a disease seed that is linked to the gene seeds.

    This follows the benchmark paper. Genes keep their indices.
    """
    if not method.uses_virtual_disease_node or network.get_type_mask(network.disease_type)[seeds.nodes].any():
        return network, seeds
    disease_ids = network.ids.get(network.disease_type, pd.Index([], dtype="str"))
    ids = {**network.ids, network.disease_type: disease_ids.append(pd.Index(["(the disease)"]))}
    ids = {node_type: ids[node_type] for node_type in sorted(ids, key=get_type_sort_key)}
    genes = seeds.nodes[network.get_type_mask("gene")[seeds.nodes]]
    edges = Edges(genes, np.full(len(genes), len(disease_ids)), np.ones(len(genes)))
    layers = tuple(
        replace(layer, shape=(len(ids[layer.between[0]]), len(ids[layer.between[1]])))
        for layer in (*network.layers, Layer("(its genes)", ("gene", network.disease_type), False, edges, (0, 0)))
    )
    node = Network(ids, ()).spans[network.disease_type].stop - 1
    index = int(np.searchsorted(seeds.nodes, node))
    seed_nodes = np.insert(seeds.nodes + (seeds.nodes >= node), index, node)
    seeds = Seeds(seed_nodes, np.insert(seeds.weights, index, seeds.weights.mean()))
    return Network(ids, layers, evidence=network.evidence, ambiguous_genes=network.ambiguous_genes), seeds
