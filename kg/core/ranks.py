"""Convert scores to ranks, with the tie handling that all methods share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import compile_kernel
from .network import Network
from .seeds import Seeds, get_seed_coordinates

TIE_TOLERANCE = 1e-10  # relative; a thousand times the walk's tolerance


def compute_average_ranks(scores: NDArray[Any]) -> NDArray[Any]:
    """Ranks from 1 along the last axis, highest score first. Near-equal scores share their average rank.

    >>> compute_average_ranks(np.array([0.1, 0.3, 0.1 + 1e-17, 0.0]))
    array([2.5, 1. , 2.5, 4. ])
    """
    ranks = np.empty(scores.shape, scores.dtype)
    for row, out in zip(np.atleast_2d(scores), np.atleast_2d(ranks), strict=True):
        _assign_average_ranks(row, np.argsort(row), out)
    return ranks


def compute_ranks_by_type(network: Network, scores: NDArray[Any], seed_sets: Sequence[Seeds]) -> NDArray[Any]:
    """Each row's ranks within each type, among the nodes that are not its seeds. Seeds get NaN."""
    scores, ranks, seeds = scores.copy(), np.empty_like(scores), get_seed_coordinates(seed_sets)
    scores[seeds] = np.finfo(scores.dtype).min
    for span in network.spans.values():
        ranks[:, span] = compute_average_ranks(scores[:, span])
    ranks[seeds] = np.nan
    return ranks


def compute_ranks_among(
    scores: NDArray[np.float64], candidates: NDArray[np.bool_], nodes: NDArray[np.intp]
) -> list[float]:
    """The same ranks for a few of the candidates, without a sort."""
    candidate_scores, ranks = scores[candidates], []
    for score in scores[nodes]:
        higher_count = np.count_nonzero(candidate_scores > score + TIE_TOLERANCE * abs(score))
        higher_or_equal_count = np.count_nonzero(candidate_scores >= score - TIE_TOLERANCE * abs(score))
        ranks.append(float(higher_count + 1 + higher_or_equal_count) / 2)
    return ranks


def select_top(scores: NDArray[np.float64], count: int | None) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The indices and ranks of the `count` highest scores, or of all. Tied scores keep their order."""
    candidates = np.arange(len(scores))
    if count is not None and count < len(scores):
        threshold = np.partition(scores, -count)[-count]
        candidates = np.flatnonzero(scores >= threshold - 2 * TIE_TOLERANCE * abs(threshold))
    ranks = compute_average_ranks(scores[candidates])
    order = np.argsort((2 * ranks).astype(np.int64) * len(ranks) + np.arange(len(ranks)))[:count]
    return candidates[order], ranks[order]


@compile_kernel
def _assign_average_ranks(scores: NDArray[Any], ascending_order: NDArray[np.intp], ranks: NDArray[Any]) -> None:
    start, count = 0, len(ascending_order)
    while start < count:
        lowest = np.float64(scores[ascending_order[start]])
        highest = lowest + TIE_TOLERANCE * abs(lowest)
        stop = start + 1
        while stop < count and scores[ascending_order[stop]] <= highest:
            stop += 1
        for position in range(start, stop):
            ranks[ascending_order[position]] = count - (start + stop - 1) / 2
        start = stop
