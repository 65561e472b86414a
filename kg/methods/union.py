"""The union of layers as one simple graph, on which the benchmark paper's methods run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy import sparse

from kg.core.network import Layer, Network, hash_uint64
from kg.core.seeds import Seeds
from kg.errors import InputError
from loaders import Edges

from .base import Scorer


def build_single_layer_network(edges: Edges, node_count: int) -> Network:
    layer = Layer("union", ("node", "node"), False, edges, (node_count, node_count))
    return Network({"node": pd.RangeIndex(node_count)}, (layer,))


def compute_group_means(values: NDArray[np.float64], groups: NDArray[np.intp]) -> NDArray[np.float64]:
    """Each value replaced by the mean of its group."""
    return np.asarray(np.bincount(groups, values)[groups] / np.bincount(groups)[groups], np.float64)


class Union:
    """Contains only the nodes that have an edge, in structural order so that results do not depend on IDs."""

    def __init__(self, network: Network, *, heterogeneous: bool):
        self.layers = network.layers if heterogeneous else network.get_layers_within("gene")
        if not self.layers:
            raise InputError("This method needs a gene-gene layer, and none is selected.", code="insufficient_data")
        edges = network.merge_edges(self.layers)
        full_graph = build_single_layer_network(edges, len(network))
        self.nodes = full_graph.structural_order[: np.count_nonzero(full_graph.degrees)]
        self.local_indices = np.full(len(network), -1, np.intp)
        self.local_indices[self.nodes] = np.arange(len(self.nodes))
        local_edges = Edges(self.local_indices[edges.sources], self.local_indices[edges.targets], edges.weights)
        simple_edges = local_edges.to_simple_graph(within_type=True, directed=False)
        self.graph = build_single_layer_network(simple_edges, len(self.nodes))

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        return self.graph.layers[0].matrix

    @cached_property
    def csr_arrays(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """The `indptr` and sorted `indices` of the adjacency matrix."""
        self.adjacency.sort_indices()
        return self.adjacency.indptr.astype(np.uint32), self.adjacency.indices.astype(np.uint32)

    @cached_property
    def equivalence_classes(self) -> NDArray[np.intp]:
        """By node, its structural equivalence class: members have the same neighbours, apart from each other."""
        node_hashes = hash_uint64(hash_uint64(np.arange(1, len(self.nodes) + 1, dtype=np.uint64)))
        neighbour_hashes = self.adjacency.astype(np.uint64) @ node_hashes
        _, inverse, counts = np.unique(neighbour_hashes, return_inverse=True, return_counts=True)
        keys = np.where(counts[inverse] > 1, neighbour_hashes, neighbour_hashes + node_hashes)
        return np.unique(keys, return_inverse=True)[1]

    def localise_seeds(self, seeds: Seeds) -> Seeds:
        indices = self.local_indices[seeds.nodes]
        order = np.argsort(indices)[np.count_nonzero(indices < 0) :]
        return Seeds(indices[order].astype(np.intp), seeds.weights[order])


class UnionScorer(Scorer, ABC):
    """Nodes outside the union tie last, as all nodes do if it contains no seed."""

    def __init__(self, union: Union):
        self.union = union

    @abstractmethod
    def local_scores(self, seeds: Seeds) -> NDArray[np.float64]: ...

    def find_usable_seeds(self, seeds: Seeds) -> NDArray[np.bool_]:
        return self.union.local_indices[seeds.nodes] >= 0

    def compute_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[Any]:
        scores = np.full((len(seed_sets), len(self.union.local_indices)), self.unreached_score)
        for row, seeds in zip(scores, map(self.union.localise_seeds, seed_sets), strict=True):
            if len(seeds.nodes):
                # Structurally equivalent nodes must tie, regardless of random sampling and iteration order.
                groups = self.union.equivalence_classes.copy()
                groups[seeds.nodes] = len(groups) + np.arange(len(seeds.nodes))
                row[self.union.nodes] = compute_group_means(self.local_scores(seeds), groups)
        return scores
