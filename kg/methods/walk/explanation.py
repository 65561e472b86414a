"""Convert a walk's `Attribution` into explanations that use the network's node indices and layer names."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

from kg.core.explanations import NodeExplanation, Step
from kg.core.network import Layer, Network
from kg.methods.union import Union

from .attribution import BIPARTITE_COPY, Attribution, WalkPath


class WalkExplainer:
    def __init__(self, network: Network, attribution: Attribution, union: Union | None = None):
        """With a `union`, the walk ran on its graph, and `attribution` uses its local indices."""
        self.network, self.attribution, self.union = network, attribution, union
        self.network_indices = union.nodes if union else np.arange(len(network))
        self._matrices: dict[Layer, sparse.csr_array] = {}

    def explain_node(self, local_node: int, path_count: int) -> NodeExplanation:
        seed_shares = self.attribution.compute_seed_shares(local_node)
        paths = islice(self.attribution.generate_paths(local_node), path_count)
        return NodeExplanation(
            int(self.network_indices[local_node]),
            seeds=_sort_shares({int(self.network_indices[seed]): share for seed, share in seed_shares.items()}),
            layers=_sort_shares(self._compute_layer_shares(local_node)),
            paths=[(path.share, self._list_steps(path)) for path in paths],
        )

    def _list_steps(self, path: WalkPath) -> list[Step]:
        nodes, steps = self.network_indices[list(path.nodes)].tolist(), []
        for (source, target), copy in zip(pairwise(nodes), path.copies, strict=True):
            weights = self._find_edge_weights(np.array([source]), target, copy)
            steps.append(Step(source, target, {name: float(weight) for name, (weight,) in weights.items() if weight}))
        return steps

    def _compute_layer_shares(self, local_node: int) -> Mapping[str, float]:
        edges, shares = self.attribution.find_incoming_edges(local_node), Counter[str]()
        for copy in np.unique(edges.copies):
            mask = edges.copies == copy
            sources = self.network_indices[edges.sources[mask]]
            weights = self._find_edge_weights(sources, self.network_indices[local_node], copy)
            # Bipartite layers split an edge's share by weight. The union is unweighted, so its layers split it equally.
            matrix = np.array([row > 0 if self.union else row for row in weights.values()], float)
            shares.update(dict(zip(weights, matrix / matrix.sum(axis=0) @ edges.shares[mask], strict=True)))
        return shares

    def _find_edge_weights(self, sources: NDArray[np.intp], target: int, copy: int) -> dict[str, NDArray[np.float64]]:
        """For each layer that feeds this copy of `target`, the weight of the edge from each source, or 0."""
        network, node_type = self.network, self.network.nodes["type"][target]
        if self.union:
            layers = self.union.layers
        elif copy == BIPARTITE_COPY:
            layers = [layer for layer in network.layers if layer.is_bipartite]
        else:
            layers = [network.get_layers_within(node_type)[copy]]
        weights = {}
        for layer in (layer for layer in layers if node_type in layer.between):
            matrix = self._get_incoming_matrix(layer)
            entries, row = slice(*matrix.indptr[target : target + 2]), np.zeros(len(network))
            row[matrix.indices[entries]] = matrix.data[entries]
            weights[layer.name] = row[sources]
        return weights

    def _get_incoming_matrix(self, layer: Layer) -> sparse.csr_array:
        if layer not in self._matrices:
            sources, targets, weights = self.network.get_edges(layer)
            matrix = sparse.csr_array((weights, (targets, sources)), shape=(len(self.network),) * 2)
            self._matrices[layer] = matrix if layer.directed and not self.union else matrix.maximum(matrix.T)
        return self._matrices[layer]


def _sort_shares[Key](shares: Mapping[Key, float]) -> dict[Key, float]:
    """The positive shares, in decreasing order."""
    return {key: float(share) for key, share in sorted(shares.items(), key=lambda item: -item[1]) if share > 0}
