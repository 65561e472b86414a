"""Detect layers that share almost no nodes, which indicates different ID spaces or species."""

import numpy as np

from kg.errors import InputError, format_list, format_option, log

from .network import Layer, Network

MIN_OVERLAP_FRACTION = 0.05  # of the smaller layer's nodes
MIN_GROUP_NODES = 20  # a smaller group of layers can be disjoint from the others by chance


def check_overlap(network: Network, *, allow_disjoint: bool) -> None:
    graphs = {layer.provenance.graph for layer in network.layers}
    if len(graphs) == 1 and None not in graphs:
        return  # the layers of one knowledge graph use one ID space, whatever their overlap
    for node_type, ids in network.ids.items():
        layers = [layer for layer in network.layers if node_type in layer.between]
        incidence = np.zeros((len(layers), len(ids)), np.float32)
        for row, layer in zip(incidence, layers, strict=True):
            for endpoint_type, endpoints in zip(layer.between, layer.edges, strict=False):
                if endpoint_type == node_type:
                    row[endpoints] = 1
        sizes = incidence.sum(axis=1)
        is_connected = incidence @ incidence.T >= MIN_OVERLAP_FRACTION * np.minimum.outer(sizes, sizes)
        while (closure := is_connected @ is_connected).sum() > is_connected.sum():  # transitive closure
            is_connected = closure
        group_masks = np.unique(is_connected, axis=0)
        groups = [[layers[index] for index in np.flatnonzero(mask)] for mask in group_masks]
        # Disjoint disease catalogues are valid if each is linked to the genes.
        are_linked = all(any(layer.is_bipartite for layer in group) for group in groups)
        if len(groups) == 1 or (node_type != "gene" and are_linked):
            continue
        group_nodes = [np.flatnonzero(incidence[mask].any(axis=0)) for mask in group_masks]
        description = " and ".join(
            _format_group(group, format_list(ids[nodes[:: max(1, len(nodes) // 3)][:3]]))
            for group, nodes in zip(groups, group_nodes, strict=True)
        )
        message = f"These layers share almost no {node_type} nodes: {description}."
        group_names = [[layer.name for layer in group] for group in groups]
        if not allow_disjoint and sum(len(nodes) >= MIN_GROUP_NODES for nodes in group_nodes) >= 2:
            raise InputError(
                f"{message} If they use different ID spaces, load an identifier table (HGNC, gene_info, STRING's "
                f"protein.info). Otherwise select layers with {format_option('layer')}, or pass "
                f"{format_option('allow_disjoint', True)}.",
                groups=group_names,
            )
        log.warning("layers_disjoint", message, node_type=node_type, groups=group_names)


def _format_group(layers: list[Layer], example_ids: str) -> str:
    return f"{format_list(layer.name for layer in layers)} (with IDs such as {example_ids})"
