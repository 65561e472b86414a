"""Select the solver precision for random draws, so that 99% of p-values are within 0.005 of the exact ones."""

from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kg.core.network import Network
from kg.core.ranks import compute_ranks_by_type
from kg.core.seeds import Seeds
from kg.methods.base import Approximation, Scorer
from loaders import Task

from .rank_thresholds import Comparisons, RankThresholds, count_hits

MAX_EXACT_NODE_COUNT = 2000  # up to this size exact solves are cheap, and a trial is too small to be reliable
MIN_COARSE_NODE_COUNT = 10_000  # below this size, coarse solves save too little time
MAX_MISMATCH_FRACTION = 3e-5  # of the comparisons, however the mismatches are distributed
# With this many draws, mismatches spread over the nodes and partly cancel, so more are tolerated.
MIN_COARSE_DRAW_COUNT, MAX_COARSE_MISMATCH_FRACTION = 950, 2.5e-4
MAX_ROOT_ERROR = 1e-3  # relative, for 99% of the nodes


def select_rank_approximation(
    network: Network, scorer: Scorer, draws: Sequence[Seeds], offsets: Mapping[str, int], *, min_draw_count: int
) -> tuple[Approximation, NDArray[Any] | None]:
    """Test increasingly precise approximations against exact solves of the first few draws.

    If none is accurate enough, as with large cliques and long chains, every draw is solved exactly. `min_draw_count`
    is the smallest number of draws behind any p-value. Also returns the first block's scores, if they were computed.
    """
    if not _should_approximate(network, scorer, draws):
        return Approximation(scorer.compute_scores), None
    is_coarse = len(network) >= MIN_COARSE_NODE_COUNT and min_draw_count >= MIN_COARSE_DRAW_COUNT
    approximations = scorer.generate_approximations(draws[: scorer.block_size], coarse=is_coarse)
    sample = draws[: scorer.exact_block_size]
    coarsest = Task(lambda: list(islice(approximations, 2)))
    exact = scorer.compute_scores(sample)

    # The real seeds are exchangeable with the draws, so the first draw substitutes for them.
    real_ranks = compute_ranks_by_type(network, exact[:1], sample[:1])
    thresholds = RankThresholds.from_ranks(network, np.arange(len(network))[None], real_ranks, offsets)
    draw_indices = np.arange(1, len(sample))
    comparisons = Comparisons(draw_indices, np.zeros_like(draw_indices), draw_indices - 1)
    expected_counts = count_hits(thresholds, exact, sample, comparisons).hit_counts
    for approximation, scores in chain(coarsest.get_result(), approximations):
        counts = count_hits(thresholds, scores[: len(sample)], sample, comparisons).hit_counts
        if np.mean(counts != expected_counts) <= (MAX_COARSE_MISMATCH_FRACTION if is_coarse else MAX_MISMATCH_FRACTION):
            return approximation, scores
    return Approximation(scorer.compute_scores), None


def select_root_approximation(
    network: Network, scorer: Scorer, draws: Sequence[Seeds]
) -> tuple[Approximation, NDArray[np.float32] | None]:
    """The same for `Scorer.compute_root_scores`. An error that all of a node's draws share changes no p-value."""
    if not _should_approximate(network, scorer, draws):
        return Approximation(scorer.compute_root_scores), None
    is_coarse = len(network) >= MIN_COARSE_NODE_COUNT
    approximations = scorer.generate_approximations(draws[: scorer.block_size], coarse=is_coarse, roots=True)
    coarsest = Task(lambda: list(islice(approximations, 2)))
    exact = _normalise_columns(scorer.compute_root_scores(draws[: scorer.exact_block_size]))
    for approximation, roots in chain(coarsest.get_result(), approximations):
        errors = np.abs(_normalise_columns(roots[: len(exact)]) - exact).sum(axis=0)
        if np.quantile(errors, 0.99) <= MAX_ROOT_ERROR:
            return approximation, roots
    return Approximation(scorer.compute_root_scores), None


def _normalise_columns(values: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(values / np.maximum(values.sum(axis=0), np.finfo(np.float32).tiny))


def _should_approximate(network: Network, scorer: Scorer, draws: Sequence[Seeds]) -> bool:
    return scorer.can_approximate and len(network) > MAX_EXACT_NODE_COUNT and len(draws) > scorer.block_size
