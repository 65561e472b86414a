"""GenePanda: a gene's mean distance to all genes, minus its mean distance to the seeds (Yin et al. 2017)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse.csgraph import connected_components

from kg.core.network import Network
from kg.core.seeds import Seeds
from loaders import map_blocks

from .base import Method, Scorer
from .union import Union, UnionScorer
lazy from .kernels.distances import sum_weighted_distances

SOURCES_PER_SEARCH = 512  # the breadth-first search uses one bit per source


class GenePanda(Method):
    """`mean_j d'(i, j) - mean_seeds d'(i, j)` on the largest component, with `d'(i, j) = d(i, j) / sqrt(mu_i mu_j)`.

    `d` is the hop distance and `mu_i` its mean from i, as in the published code.
    """

    name = "genepanda"
    description = "compares a gene's distance to the seeds with its distance to all genes"
    citation = "Yin et al., Sci Rep 7:43258 (2017)"
    ranked_types = ("gene",)
    uses_links = False

    def prepare(self, network: Network) -> Scorer:
        return DistanceScorer(Union(network, heterogeneous=False))


class DistanceScorer(UnionScorer):
    block_size = 8

    def __init__(self, union: Union):
        super().__init__(union)
        components = connected_components(union.adjacency, directed=False)[1]
        self.component_mask = components == np.bincount(components).argmax()
        nodes = np.flatnonzero(self.component_mask)
        self.scale = np.zeros(len(components))
        self.scale[nodes] = (self._sum_distances(nodes, np.ones(len(components)))[nodes] / len(nodes)) ** -0.5
        self.mean_distances = self._sum_distances(nodes, self.scale) / len(nodes)
        # A lower bound on the scores: no distance exceeds the sum of its endpoints' mean distances.
        self.unreached_score = -float(np.ceil(2 * self.scale.max() / self.scale[nodes].min()))

    def _sum_distances(self, sources: NDArray[np.intp], weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each node, the weighted sum of its distances to `sources`."""

        def search_batch(batch: Sequence[int]) -> NDArray[np.float64]:
            return np.asarray(sum_weighted_distances(*self.union.csr_arrays, np.array(batch), weights[batch]))

        return np.asarray(sum(map_blocks(search_batch, sources.tolist(), SOURCES_PER_SEARCH, "Distances")))

    def find_usable_seeds(self, seeds: Seeds) -> NDArray[np.bool_]:
        return super().find_usable_seeds(seeds) & self.component_mask[self.union.local_indices[seeds.nodes]]

    def local_scores(self, seeds: Seeds) -> NDArray[np.float64]:
        weights = np.bincount(seeds.nodes, seeds.weights, len(self.scale)) * self.component_mask
        if not weights.any():
            return np.full(len(weights), self.unreached_score)
        seed_distances = self._sum_distances(np.flatnonzero(weights), weights * self.scale / weights.sum())
        return np.where(self.component_mask, self.scale * (self.mean_distances - seed_distances), self.unreached_score)
