"""The random walk with restart on the union of the gene layers, or of all layers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from kg.core.explanations import NodeExplanation
from kg.core.network import Network, Pairs
from kg.core.seeds import Seeds

from .base import BENCHMARK_CITATION, Approximation, Method, Restart, Scorer
from .union import Union
lazy from .walk.explanation import WalkExplainer
lazy from .walk.scorer import create_single_layer_walk, load_kernels


class Rwr(Method):
    """`p = (1 - r) A D^-1 p + r p0` on the gene layers."""

    name = "rwr"
    description = "is a random walk with restart on the union of the gene layers"
    citation = "Köhler et al., Am J Hum Genet 82:949 (2008)"
    is_walk = True
    ranked_types: ClassVar[tuple[str, ...] | None] = ("gene",)
    uses_links = False

    restart: Restart = 0.7

    def prepare(self, network: Network) -> Scorer:
        return UnionWalkScorer(network, Union(network, heterogeneous=self.uses_links), self.restart)

    def warm_up(self) -> None:
        load_kernels()


class Rwrh(Rwr):
    """The same walk on the union of all layers."""

    name = "rwrh"
    description = "is a random walk with restart on the union of the gene and disease layers"
    citation = BENCHMARK_CITATION
    ranked_types = None
    uses_links = True
    uses_virtual_disease_node = True


class UnionWalkScorer(Scorer):
    def __init__(self, network: Network, union: Union, restart: float):
        self.network, self.union, self.walk = network, union, create_single_layer_walk(union.graph, restart)
        self.block_size = self.walk.block_size
        self.exact_block_size = self.top_block_size = self.walk.exact_block_size
        self.can_approximate, self.can_hide_links = self.walk.can_approximate, self.walk.can_hide_links

    def find_usable_seeds(self, seeds: Seeds) -> NDArray[np.bool_]:
        return self.union.local_indices[seeds.nodes] >= 0

    def compute_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[Any]:
        return self._score_on_union(self.walk.compute_scores, seed_sets)

    def compute_restart_shares(self, seeds: Seeds) -> NDArray[np.float64]:
        weights = seeds.weights * self.find_usable_seeds(seeds)
        return np.asarray(weights / weights.sum())

    def compute_root_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[np.float32]:
        return self._score_on_union(self.walk.compute_root_scores, seed_sets)

    def generate_approximations(
        self, seed_sets: Sequence[Seeds], *, coarse: bool, roots: bool = False
    ) -> Iterator[tuple[Approximation, NDArray[Any]]]:
        local_seed_sets = [*map(self.union.localise_seeds, seed_sets)]
        for (function, precision), scores in self.walk.generate_approximations(
            local_seed_sets, coarse=coarse, roots=roots
        ):
            yield Approximation(partial(self._score_on_union, function), precision), self._expand_scores(scores)

    def compute_scores_without_links(self, seed_sets: Sequence[Seeds], removed: Sequence[Pairs]) -> NDArray[Any]:
        local_pairs = [
            pairs[(pairs >= 0).all(axis=1)] for pairs in (self.union.local_indices[links] for links in removed)
        ]
        return self._score_on_union(partial(self.walk.compute_scores_without_links, removed=local_pairs), seed_sets)

    def explain_nodes(self, seeds: Seeds, nodes: Sequence[int], path_count: int) -> list[NodeExplanation]:
        local_nodes = self.union.local_indices[nodes].tolist()
        attribution = self.walk.attribute_scores(self.union.localise_seeds(seeds), local_nodes)
        explainer = WalkExplainer(self.network, attribution, self.union)
        return [explainer.explain_node(node, path_count) for node in local_nodes]

    def _score_on_union(
        self, function: Callable[[Sequence[Seeds]], NDArray[Any]], seed_sets: Sequence[Seeds]
    ) -> NDArray[Any]:
        return self._expand_scores(function([*map(self.union.localise_seeds, seed_sets)]))

    def _expand_scores(self, local_scores: NDArray[Any]) -> NDArray[Any]:
        scores = local_scores.take(self.union.local_indices, axis=1)
        scores[:, self.union.local_indices < 0] = 0
        return scores
