"""Seed coherence test and leave-one-out sensitivity."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import gammaincc

from kg.core.network import Network
from kg.core.ranks import TIE_TOLERANCE, compute_ranks_among
from kg.core.records import Coherence
from kg.core.score_dependency import ScoreDependency
from kg.core.seeds import MIN_RELATIVE_WEIGHT, Seeds
from kg.core.statistics import SIGNIFICANCE_LEVEL
from kg.methods.base import Scorer

MAX_LEFT_OUT_COUNT = 30  # with more seeds, a sample of this size is left out
TOP_NODE_COUNT = 20  # of each type
MIN_RETAINED_FRACTION = 1 / 3  # a node depends on a seed if it retains less of its score without that seed
DOMINANT_LAYER_FRACTION = 0.8  # and on a layer that contributes more than this


class RankingDiagnostics(NamedTuple):
    """The arrays are aligned with the result's nodes. The last two are filled only for the top nodes."""

    coherence: Coherence | None
    q_values: NDArray[np.float64] | None
    rank_without_seed: NDArray[np.float64]
    rests_on: NDArray[np.object_]


def sample_across_degrees(network: Network, nodes: NDArray[np.intp], max_count: int) -> NDArray[np.intp]:
    """At most `max_count` nodes, evenly spaced in structural order so that they span the range of degrees."""
    nodes = network.structural_order[np.isin(network.structural_order, nodes)]
    return nodes[np.linspace(0, len(nodes) - 1, min(len(nodes), max_count)).astype(int)]


class LeaveOneOutScores:
    """The scores with one seed left out at a time."""

    def __init__(
        self, network: Network, scorer: Scorer, seeds: Seeds, is_ranked: NDArray[np.bool_], top_nodes: NDArray[np.intp]
    ):
        self.network, self.scorer, self.seeds, self.top_nodes = network, scorer, seeds, top_nodes
        usable_seeds = seeds.nodes[scorer.find_usable_seeds(seeds)]
        self.left_out_seeds = usable_seeds if len(usable_seeds) > 1 else usable_seeds[:0]
        self.weights = _compute_relative_weights(network, seeds)
        weighted_seeds = self.left_out_seeds[self.weights[self.left_out_seeds] > MIN_RELATIVE_WEIGHT]
        testable_seeds = weighted_seeds[is_ranked[weighted_seeds] & (len(weighted_seeds) > 1)]
        self.tested_seeds = sample_across_degrees(network, testable_seeds, MAX_LEFT_OUT_COUNT)
        if len(usable_seeds) > MAX_LEFT_OUT_COUNT:
            self.left_out_seeds = np.union1d(self.tested_seeds, self._find_nearest_seeds(usable_seeds))
        reduced_seed_sets = [seeds.select_seeds(seeds.nodes != seed) for seed in self.left_out_seeds]
        self.scores = scorer.compute_scores(reduced_seed_sets) if reduced_seed_sets else np.empty((0, len(network)))

    def compute_coherence(self, node_strata: NDArray[np.intp]) -> Coherence | None:
        """Compare each left-out seed with the nodes of its stratum. `None` if they are too few for significance."""
        ranks, median_ranks, p_values, min_p_values = [], [], [], []
        rows = self.left_out_seeds.searchsorted(self.tested_seeds)
        for seed, scores in zip(self.tested_seeds, self.scores[rows], strict=True):
            candidate_mask = self.network.type_codes == self.network.type_codes[seed]
            candidate_mask[self.seeds.nodes[self.seeds.nodes != seed]] = False
            stratum_nodes = np.flatnonzero(candidate_mask & (node_strata == node_strata[seed]))
            median_node = stratum_nodes[np.argsort(scores[stratum_nodes])[(len(stratum_nodes) - 1) // 2]]
            rank, median_rank = compute_ranks_among(scores, candidate_mask, np.array([seed, median_node]))
            ranks.append(rank)
            median_ranks.append(median_rank)
            p_values.append(np.mean(scores[stratum_nodes] >= scores[seed] - TIE_TOLERANCE * abs(scores[seed])))
            min_p_values.append(1 / len(stratum_nodes))
        if not ranks or _combine_p_values(min_p_values, self.weights[self.tested_seeds]) > SIGNIFICANCE_LEVEL:
            return None
        return Coherence(
            seeds=self.network.nodes["id"].array[self.tested_seeds].tolist(),
            ranks=ranks,
            usual_rank=float(np.median(median_ranks)),
            p_value=_combine_p_values(p_values, self.weights[self.tested_seeds]),
        )

    def compute_score_dependencies(
        self, scores: NDArray[np.float64], is_eligible: NDArray[np.bool_], weights: NDArray[np.float64]
    ) -> list[tuple[float, ScoreDependency]]:
        """For each top node: its rank without the seed whose removal lowers its score most, and its dependencies."""
        dependencies, layers = [], self.scorer.find_dominant_layers(self.seeds, self.top_nodes)
        for node, (layer, fraction) in zip(self.top_nodes.tolist(), layers, strict=True):
            rank, seed = np.nan, None
            if len(self.left_out_seeds):
                seed_index = int(self.scores[:, node].argmin())
                candidate_mask = is_eligible & (self.network.type_codes == self.network.type_codes[node])
                (rank,) = compute_ranks_among(self.scores[seed_index] * weights, candidate_mask, np.array([node]))
                if 0 <= self.scores[seed_index, node] < MIN_RETAINED_FRACTION * scores[node]:
                    seed = self.network.labels[self.left_out_seeds[seed_index]]
            dependencies.append((rank, ScoreDependency(seed, layer if fraction > DOMINANT_LAYER_FRACTION else None)))
        return dependencies

    def _find_nearest_seeds(self, usable_seeds: NDArray[np.intp]) -> NDArray[np.intp]:
        """For each top node, the seed with the highest score from that node, scaled by seed weight over degree."""
        if not len(self.top_nodes):
            return usable_seeds[:0]
        scores = self.scorer.compute_scores([Seeds.from_nodes([node]) for node in self.top_nodes])[:, usable_seeds]
        weights = self.seeds.weights[self.seeds.nodes.searchsorted(usable_seeds)]
        factors = weights / np.maximum(self.network.degrees[usable_seeds], 1e-9)
        return usable_seeds[(scores * factors).argmax(axis=1)]


def _compute_relative_weights(network: Network, seeds: Seeds) -> NDArray[np.float64]:
    """By node: its seed weight, relative to the largest of its type."""
    types, max_weights, weights = network.type_codes[seeds.nodes], np.zeros(len(network.ids)), np.zeros(len(network))
    np.maximum.at(max_weights, types, seeds.weights)
    weights[seeds.nodes] = seeds.weights / max_weights[types]
    return weights


def _combine_p_values(p_values: list[float], weights: NDArray[np.float64]) -> float:
    """Fisher's method with weights, on the effective number of tests.

    Adjacent seeds have correlated p-values, so each counts as half a test, as in Brown's method.
    """
    mean_log = np.average(np.log(p_values), weights=weights)
    if (test_count := round(weights.sum() ** 2 / np.square(weights).sum())) == 1:
        return float(np.exp(mean_log))
    return float(gammaincc(test_count / 2, abs(mean_log) * test_count / 2))
