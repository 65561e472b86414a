"""Mask different links in each lane of a solve, on one shared matrix.

Each endpoint of a removed link gets a proxy node with the endpoint's other outgoing edges. In that lane, the inflow
of the endpoint is redirected to its proxy. Nothing is subtracted, so there is no cancellation error: a score of 1e-12
or 0 is the same as on a network without the link.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kg.core.network import Layer, Network, Pairs, compute_pair_keys
from loaders import Edges


class ProxyNodes(NamedTuple):
    network: Network
    original_indices: NDArray[np.intp]  # the index of each original node in `network`
    cases: NDArray[np.intp]  # by proxy: the index of its case in `removed`
    nodes: NDArray[np.intp]  # by proxy: its original node
    proxy_indices: NDArray[np.intp]  # by proxy: its index in `network`


def add_proxy_nodes(network: Network, removed: Sequence[Pairs]) -> ProxyNodes:
    node_count, pairs = len(network), np.concatenate(removed)
    pair_cases = np.repeat(np.arange(len(removed)), [len(case_pairs) for case_pairs in removed])
    nodes, cases = np.divmod(np.unique(pairs.astype(np.int64) * len(removed) + pair_cases[:, None]), len(removed))
    types = network.type_codes[nodes]
    proxy_counts = np.bincount(types, minlength=len(network.ids))
    type_offsets = np.cumsum(proxy_counts) - proxy_counts
    stops = np.array([span.stop for span in network.spans.values()])
    ids = {
        node_type: pd.RangeIndex(len(type_ids) + count)
        for (node_type, type_ids), count in zip(network.ids.items(), proxy_counts, strict=True)
    }
    proxy_indices = stops[types] + np.arange(len(nodes))
    removed_keys = compute_pair_keys(pairs, node_count) * len(removed) + pair_cases

    layers = []
    for layer in network.layers:
        directions = [(layer.between, layer.matrix)]
        if layer.is_bipartite and not layer.directed:
            directions.append((layer.between[::-1], layer.matrix.T.tocsr()))
        for (source_type, target_type), matrix in directions:
            start, code = network.spans[source_type].start, list(network.ids).index(source_type)
            type_proxies = np.flatnonzero(types == code)
            copied, original = matrix[nodes[type_proxies] - start].tocoo(), matrix.tocoo()
            sources, targets = nodes[type_proxies][copied.row], copied.col + network.spans[target_type].start
            pair_keys = compute_pair_keys(np.column_stack([sources, targets]), node_count)
            keep_mask = ~np.isin(pair_keys * len(removed) + cases[type_proxies][copied.row], removed_keys)
            proxy_edges = Edges(copied.row + matrix.shape[0], copied.col, copied.data).select_edges(keep_mask)
            edges = Edges.concatenate_all([Edges(original.row, original.col, original.data), proxy_edges])
            shape = len(ids[source_type]), len(ids[target_type])
            layers.append(Layer(layer.name, (source_type, target_type), True, edges, shape))
    enlarged, original_indices = Network(ids, tuple(layers)), np.arange(node_count) + type_offsets[network.type_codes]
    order = np.append(original_indices[network.structural_order], proxy_indices)
    enlarged.__dict__["structural_order"] = order[np.argsort(enlarged.type_codes[order], kind="stable")]
    return ProxyNodes(enlarged, original_indices, cases, nodes, proxy_indices)
