"""Run a method on the subnetwork without evidence layers, and map its scores to the full network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kg.core.network import Network, Pairs
from kg.core.seeds import Seeds

from .base import Method, Scorer


def prepare_scorer(method: Method, network: Network) -> Scorer:
    """A scorer for all nodes of `network`, whether or not the method `uses_evidence`."""
    if method.uses_evidence or not network.evidence:
        return method.prepare(network)
    subnetwork = network.without_evidence
    return SubnetworkScorer(method.prepare(subnetwork), subnetwork.find_indices(network.nodes))


class SubnetworkScorer(Scorer):
    """Nodes outside the subnetwork have the local index -1, and tie last."""

    def __init__(self, scorer: Scorer, local_indices: NDArray[np.intp]):
        self.scorer, self.local_indices = scorer, local_indices
        self.block_size, self.threads = scorer.block_size, scorer.threads
        self.exact_block_size = self.top_block_size = scorer.exact_block_size
        self.unreached_score, self.can_hide_links = scorer.unreached_score, scorer.can_hide_links

    def find_usable_seeds(self, seeds: Seeds) -> NDArray[np.bool_]:
        is_usable = self.local_indices[seeds.nodes] >= 0
        is_usable[is_usable] = self.scorer.find_usable_seeds(self._localise_seeds(seeds))
        return is_usable

    def compute_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[Any]:
        return self._expand_scores(self.scorer.compute_scores([*map(self._localise_seeds, seed_sets)]))

    def compute_scores_without_links(self, seed_sets: Sequence[Seeds], removed: Sequence[Pairs]) -> NDArray[Any]:
        local_pairs = [pairs[(pairs >= 0).all(axis=1)] for pairs in (self.local_indices[links] for links in removed)]
        local_seed_sets = [*map(self._localise_seeds, seed_sets)]
        return self._expand_scores(self.scorer.compute_scores_without_links(local_seed_sets, local_pairs))

    def _localise_seeds(self, seeds: Seeds) -> Seeds:
        nodes, excluded = self.local_indices[seeds.nodes], self.local_indices[seeds.excluded]
        return Seeds(nodes, seeds.weights, excluded[excluded >= 0]).select_seeds(nodes >= 0)

    def _expand_scores(self, scores: NDArray[Any]) -> NDArray[Any]:
        return np.where(self.local_indices >= 0, scores[:, self.local_indices], self.unreached_score)
