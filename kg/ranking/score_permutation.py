"""The score test: a permutation test of a walk's scores, with p-values small enough for a false discovery rate.

The seeds are split into B groups, and each group is replaced by R matched random draws. A node's statistic is the sum
over the groups of the square root of its score from the group, weighted by the group's restart fraction. The null
distribution has all (R + 1) ** B combinations of real and drawn groups, and is a convolution of B histograms.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kg.core.seeds import MIN_RELATIVE_WEIGHT, Seeds, get_seed_coordinates
from kg.methods.base import Scorer
from loaders import map_blocks

from .convolution import BIN_COUNT, Binning, add_to_histograms, compute_tail_probabilities
from .null_sampling import MIN_STRATUM_SIZE, Strata, deduplicate_draws
from .precision import select_root_approximation
from .rank_permutation import ObservedRanks, PValues
from .request import Significance

MAX_GROUPS_PER_TYPE, MAX_GROUPS = 10, 20
MIN_DRAWS_PER_GROUP = 20
MAX_HISTOGRAM_CELLS = 1 << 27  # per pass over the draws
NODES_PER_TASK = 4096


class SeedGroup(NamedTuple):
    seeds: Seeds  # of one node type, with a largest weight of 1
    restart_fraction: float


class GroupedQuery(NamedTuple):
    observed: ObservedRanks
    groups: list[SeedGroup]


def split_seeds(strata: Strata, scorer: Scorer, seeds: Seeds, settings: Significance) -> list[SeedGroup]:
    """Groups of about equal restart fraction. Fewer than two mean that the score test does not apply.

    The assignment depends only on types, strata, weights and `rng`, so real and drawn groups are exchangeable.
    """
    network, fractions = strata.network, scorer.compute_restart_shares(seeds)
    order = np.random.default_rng(settings.rng).permutation(np.argsort(strata.structural_index[seeds.nodes]))
    order = order[np.lexsort((strata.get_node_strata()[seeds.nodes[order]], -fractions[order]))]
    order = order[fractions[order] > MIN_RELATIVE_WEIGHT * fractions.max()]
    types = network.type_codes[seeds.nodes[order]]
    max_groups = min(MAX_GROUPS, settings.permutations // MIN_DRAWS_PER_GROUP) // max(1, len(set(types)))
    groups = []
    for indices in (order[types == node_type] for node_type in np.unique(types)):
        totals = np.zeros(np.clip(max_groups, 1, min(MAX_GROUPS_PER_TYPE, len(indices))))
        members: list[list[int]] = [[] for _ in totals]
        for index in indices.tolist():
            lightest = totals.argmin()
            totals[lightest] += fractions[index]
            members[lightest].append(index)
        groups += [
            SeedGroup(Seeds(seeds.nodes[group], fractions[group] / fractions[group].max()), total)
            for group, total in zip(members, totals.tolist(), strict=True)
        ]
    return groups


def run_score_tests(
    strata: Strata, scorer: Scorer, queries: Sequence[GroupedQuery], settings: Significance
) -> list[PValues]:
    """Each query gets the draws that it would get alone."""
    return [result for batch in _split_by_memory(queries) for result in _test_batch(strata, scorer, batch, settings)]


def _split_by_memory(queries: Sequence[GroupedQuery]) -> Iterator[list[GroupedQuery]]:
    batch, group_count, width = list[GroupedQuery](), 0, 0
    for query in queries:
        group_count, width = group_count + len(query.groups), max(width, len(query.observed.nodes))
        if batch and group_count * width * BIN_COUNT > MAX_HISTOGRAM_CELLS:
            yield batch
            batch, group_count, width = [], len(query.groups), len(query.observed.nodes)
        batch.append(query)
    if batch:
        yield batch


def _test_batch(
    strata: Strata, scorer: Scorer, queries: Sequence[GroupedQuery], settings: Significance
) -> list[PValues]:
    """Every array has one row per group. `row_bounds` delimits each query's rows."""
    groups = [group for query in queries for group in query.groups]
    row_bounds = np.cumsum([0, *(len(query.groups) for query in queries)])
    drawn = []
    for query in queries:
        strata.check_draw_count(query.observed.seeds, settings.permutations)
        draw_count = max(1, settings.permutations // len(query.groups))
        drawn += [
            strata.draw_seed_sets(group.seeds, draw_count, [settings.rng, index], min_size=MIN_STRATUM_SIZE)
            for index, group in enumerate(query.groups)
        ]
    draws = deduplicate_draws(drawn, [group.seeds.weights for group in groups])
    approximation, first_roots = select_root_approximation(strata.network, scorer, draws.seed_sets)

    nodes = np.zeros((len(groups), max(len(query.observed.nodes) for query in queries)), np.uint32)
    for query, start, stop in zip(queries, row_bounds, row_bounds[1:], strict=False):
        nodes[start:stop, : len(query.observed.nodes)] = query.observed.nodes

    def solve_groups(rows: Sequence[int]) -> NDArray[np.float32]:
        # Real and drawn groups share one approximation, which keeps the test valid at any precision.
        return np.take_along_axis(
            approximation.compute_scores([groups[row].seeds for row in rows]), nodes[rows], axis=1
        )

    real_roots = np.concatenate([*map_blocks(solve_groups, range(len(groups)), scorer.block_size, "Seed groups")])
    binning = Binning.from_real_groups(real_roots, np.array([group.restart_fraction for group in groups]), row_bounds)
    histograms = np.zeros((*nodes.shape, BIN_COUNT), np.min_scalar_type(1 + max(map(len, drawn))))

    def solve_draws(indices: Sequence[int]) -> tuple[Sequence[int], NDArray[np.float32]]:
        seed_sets = draws.seed_sets[indices[0] : indices[-1] + 1]
        is_cached = indices[0] == 0 and first_roots is not None and len(first_roots) == len(seed_sets)
        roots = first_roots if is_cached and first_roots is not None else approximation.compute_scores(seed_sets)
        roots[get_seed_coordinates(seed_sets)] = -1  # a draw does not count for its own nodes
        return indices, roots

    for indices, roots in map_blocks(solve_draws, range(len(draws.seed_sets)), scorer.block_size, "Random seed sets"):
        add_to_histograms(histograms, binning, nodes, roots, *draws.get_uses(indices))

    def convolve_histograms(task: Sequence[tuple[int, int]]) -> NDArray[np.float64]:
        ((index, column),) = task
        rows, columns = slice(*row_bounds[index : index + 2]), slice(column, column + NODES_PER_TASK)
        cells = (np.ascontiguousarray(array[rows, columns]) for array in (histograms, binning.real_bins))
        return compute_tail_probabilities(*cells)

    tasks = [(index, column) for index in range(len(queries)) for column in range(0, nodes.shape[1], NODES_PER_TASK)]
    values = np.concatenate([*map_blocks(convolve_histograms, tasks, 1, "P-values")]).reshape(len(queries), -1)
    return [
        PValues(
            np.where(observed.is_reached, row[: len(observed.nodes)], 1.0),
            sum(map(len, drawn[start:stop])),
            approximation.precision,
            "score",
            min_p_value=float(np.prod([1 / (1 + len(group_draws)) for group_draws in drawn[start:stop]])),
        )
        for (observed, _), row, start, stop in zip(queries, values, row_bounds, row_bounds[1:], strict=False)
    ]
