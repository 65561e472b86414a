"""Count how often random seeds rank some nodes as high as the real seeds do."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kg.core.jit import compile_kernel
from kg.core.network import Network
from kg.core.ranks import TIE_TOLERANCE
from kg.core.seeds import Seeds, get_seed_coordinates

type Array = NDArray[Any]


class RankThresholds(NamedTuple):
    """The rank that a node must reach in a draw to count as a hit. Each query has a row of nodes."""

    nodes: NDArray[np.uint32]
    ranks: NDArray[np.float64]
    score_indices: NDArray[np.uint32]  # the index of that rank's score, once each type's scores are sorted
    bounds: NDArray[np.intp]  # the start index of each type, then the node count

    @classmethod
    def from_ranks(
        cls, network: Network, nodes: NDArray[np.intp], real_ranks: Array, offsets: Mapping[str, int]
    ) -> RankThresholds:
        types, bounds = network.type_codes[nodes], np.array([0, *(span.stop for span in network.spans.values())])
        type_offsets = np.array([min(offsets[node_type], len(network)) for node_type in network.ids])
        ranks = np.nan_to_num(real_ranks, nan=1) + type_offsets[types]
        score_indices = np.maximum(bounds[types + 1] - np.floor(ranks), bounds[types])
        return cls(nodes.astype(np.uint32), ranks, score_indices.astype(np.uint32), bounds)


class Comparisons(NamedTuple):
    """Each entry compares a draw with a query's thresholds, and is counted in one row of `HitCounts`."""

    draws: NDArray[np.intp]
    queries: NDArray[np.intp]
    rows: NDArray[np.intp]


class HitCounts(NamedTuple):
    """By row and node of a query."""

    hit_counts: NDArray[np.int16]  # the draws in which it reached its threshold
    seed_counts: NDArray[np.int16]  # the draws in which it was itself a seed


def count_hits(
    thresholds: RankThresholds, scores: Array, draws: Sequence[Seeds], comparisons: Comparisons
) -> HitCounts:
    """For a block of draws. Their scores are overwritten."""
    scores[get_seed_coordinates(draws)] = -np.inf
    sorted_scores = scores.copy()
    for start, stop in zip(thresholds.bounds, thresholds.bounds[1:], strict=False):
        sorted_scores[:, start:stop].sort()
    counts = HitCounts(*np.zeros((2, comparisons.rows.max(initial=0) + 1, thresholds.nodes.shape[1]), np.int16))
    _accumulate_hits(thresholds, scores, sorted_scores, comparisons, counts)
    return counts


@njit(inline="always")
def _count_below(sorted_scores: Array, value: Any, or_equal: bool = False) -> int:
    """As `np.searchsorted`, for which numba would import scipy's linear algebra at every start."""
    low, high = 0, len(sorted_scores)
    while low < high:
        middle = (low + high) // 2
        if sorted_scores[middle] < value or (or_equal and sorted_scores[middle] == value):
            low = middle + 1
        else:
            high = middle
    return low


@compile_kernel
def _accumulate_hits(
    thresholds: RankThresholds, scores: Array, sorted_scores: Array, comparisons: Comparisons, counts: HitCounts
) -> None:
    """Sorting is much faster than ranking, and only a score that ties with the threshold's needs its rank."""
    tolerance, bounds = scores.dtype.type(TIE_TOLERANCE), thresholds.bounds
    for draw, query, row in zip(comparisons.draws, comparisons.queries, comparisons.rows):  # noqa: B905
        draw_scores, draw_sorted_scores = scores[draw], sorted_scores[draw]
        hit_counts, seed_counts = counts.hit_counts[row], counts.seed_counts[row]
        nodes, score_indices, ranks = thresholds.nodes[query], thresholds.score_indices[query], thresholds.ranks[query]
        # Cache the last tied rank; unreached nodes share one score.
        tied_score, start, stop, rank = np.nan, 0, 0, 0.0
        for index in range(np.uint64(len(nodes))):
            score = draw_scores[nodes[index]]
            difference, margin = score - draw_sorted_scores[score_indices[index]], tolerance * abs(score)
            if abs(difference) > margin:
                hit_counts[index] += difference > 0
            elif score == -np.inf:
                seed_counts[index] += 1
            else:
                if score != tied_score or not start <= nodes[index] < stop:
                    bound_index = _count_below(bounds, nodes[index] + 1)
                    tied_score, start, stop = score, bounds[bound_index - 1], bounds[bound_index]
                    lower_count = _count_below(draw_sorted_scores[start:stop], score - margin)
                    lower_or_equal_count = _count_below(draw_sorted_scores[start:stop], score + margin, True)
                    rank = stop - start - (lower_count + lower_or_equal_count - 1) / 2
                hit_counts[index] += rank <= ranks[index]
