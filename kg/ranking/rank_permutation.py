"""The rank test, PhenoGeneRanker's permutation test: how often random seeds rank a node as high as the real ones."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kg.core.network import Network
from kg.core.records import PValueTest
from kg.core.seeds import Seeds
from kg.methods.base import Scorer
from loaders import map_blocks

from .null_sampling import Strata, deduplicate_draws
from .precision import select_rank_approximation
from .rank_thresholds import Comparisons, HitCounts, RankThresholds, count_hits
from .request import Significance


class ObservedRanks(NamedTuple):
    """The ranks of some nodes under the real seeds, among all non-seed nodes of their type."""

    seeds: Seeds
    nodes: NDArray[np.intp]
    ranks: NDArray[np.float64]
    is_reached: NDArray[np.bool_]


class PValues(NamedTuple):
    values: NDArray[np.float64]
    draw_count: int
    precision: str  # of the draws
    test: PValueTest
    min_p_value: float  # the smallest that these draws can give


def run_rank_tests(
    strata: Strata, scorer: Scorer, queries: Sequence[ObservedRanks], settings: Significance
) -> list[PValues]:
    """Each query gets the draws that it would get alone. A draw that several queries share is solved once."""
    if not queries:
        return []
    drawn = [strata.draw_seed_sets(query.seeds, settings.permutations, settings.rng) for query in queries]
    counts, precision = _count_all_hits(
        strata.network, scorer, queries, drawn, settings.compute_offsets(strata.network)
    )
    results = []
    for query, draws, hit_counts, seed_counts in zip(queries, drawn, *counts, strict=True):
        values = np.where(
            query.is_reached, ((1 + hit_counts) / (1 + len(draws) - seed_counts))[: len(query.nodes)], 1.0
        )
        results.append(PValues(values, len(draws), precision, "rank", min_p_value=1 / (1 + len(draws))))
    return results


def _count_all_hits(
    network: Network,
    scorer: Scorer,
    queries: Sequence[ObservedRanks],
    drawn: Sequence[NDArray[np.intp]],
    offsets: Mapping[str, int],
) -> tuple[NDArray[np.int32], str]:
    """The two arrays of `HitCounts`, with one row per query, and the precision of the draws."""
    width = max(len(query.nodes) for query in queries)
    nodes, ranks = np.zeros((len(queries), width), np.intp), np.ones((len(queries), width))
    for row, query in enumerate(queries):
        nodes[row, : len(query.nodes)], ranks[row, : len(query.nodes)] = query.nodes, query.ranks
    thresholds = RankThresholds.from_ranks(network, nodes, ranks, offsets)

    distinct_draws = deduplicate_draws(drawn, [query.seeds.weights for query in queries])
    draws = distinct_draws.seed_sets
    approximation, first_scores = select_rank_approximation(
        network, scorer, draws, offsets, min_draw_count=min(map(len, drawn))
    )

    def count_block(indices: Sequence[int]) -> tuple[NDArray[np.intp], HitCounts]:
        block = draws[indices[0] : indices[-1] + 1]
        if indices[0] == 0 and first_scores is not None and len(first_scores) == len(block):
            scores = first_scores
        else:
            scores = approximation.compute_scores(block)
        draw_indices, query_indices = distinct_draws.get_uses(indices)
        block_queries, rows = np.unique(query_indices, return_inverse=True)
        return block_queries, count_hits(thresholds, scores, block, Comparisons(draw_indices, query_indices, rows))

    total = np.zeros((2, *nodes.shape), np.int32)
    for block_queries, counts in map_blocks(count_block, range(len(draws)), scorer.block_size, "Random seed sets"):
        total[:, block_queries] += counts
    return total, approximation.precision
