"""The upper tail of a sum of independent terms, from one histogram per term and node."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kg.core.jit import compile_kernel

BIN_COUNT = 64  # a node's real sum spans 63 bins; a larger term is clipped, since it reaches that sum by itself
TILE_SIZE = 256  # nodes whose histograms stay in the first-level cache


class Binning(NamedTuple):
    """By group and node: a value's bin is `int(value * scales + shifts)`. The real value is centred in its bin."""

    scales: NDArray[np.float32]
    shifts: NDArray[np.float32]
    real_bins: NDArray[np.uint8]

    @classmethod
    def from_real_groups(
        cls, values: NDArray[np.float32], weights: NDArray[np.float64], row_bounds: NDArray[np.intp]
    ) -> Self:
        """A query's statistic is the sum of `weights * values` over its rows, which `row_bounds` delimits."""
        sums = np.repeat(np.add.reduceat(weights[:, None] * values, row_bounds[:-1]), np.diff(row_bounds), axis=0)
        # Below this sum the scale would overflow float32. All bins are then 0, which gives p = 1.
        scales = (BIN_COUNT - 1) * weights[:, None] / np.where(sums > 1e-35, sums, np.inf)
        fractions, real_bins = np.modf(values * scales)
        return cls(scales.astype(np.float32), (0.5 - fractions).astype(np.float32), real_bins.astype(np.uint8))


@compile_kernel
def add_to_histograms(
    histograms: NDArray[Any],
    binning: Binning,
    nodes: NDArray[np.uint32],
    values: NDArray[np.float32],
    draw_indices: NDArray[np.intp],
    rows: NDArray[np.intp],
) -> None:
    """Count draw `draw_indices[i]` in row `rows[i]` of `histograms`. Negative values are skipped."""
    width, last_bin = nodes.shape[1], np.float32(BIN_COUNT - 1)
    for tile_start in range(0, width, TILE_SIZE):
        for pair_index in range(len(rows)):
            row, draw_values = rows[pair_index], values[draw_indices[pair_index]]
            counts, row_nodes, scales, shifts = histograms[row], nodes[row], binning.scales[row], binning.shifts[row]
            for column in range(np.uint64(tile_start), np.uint64(min(tile_start + TILE_SIZE, width))):
                value = draw_values[row_nodes[column]]
                position = min(max(value * scales[column] + shifts[column], np.float32(0)), last_bin)
                counts[column, np.uint32(position)] += value >= 0


@compile_kernel
def compute_tail_probabilities(histograms: NDArray[Any], real_bins: NDArray[np.uint8]) -> NDArray[np.float64]:
    """By node: the fraction of combinations, of one drawn or real value per group, whose bins reach the real sum."""
    group_count, node_count = real_bins.shape
    probabilities = np.empty(node_count)
    # tails[BIN_COUNT + t] is P(sum of the groups so far >= t); it is 1 for t <= 0.
    tails, sums = np.ones(2 * BIN_COUNT), np.empty(BIN_COUNT)
    for node in range(node_count):
        tails[BIN_COUNT + 1 :] = 0
        real_sum = np.int64(0)
        for group in range(group_count):
            real_bin, total = np.int64(real_bins[group, node]), 0.0
            real_sum += real_bin
            sums[:] = 0
            for bin_index in range(BIN_COUNT):
                count = histograms[group, node, bin_index] + (1.0 if bin_index == real_bin else 0.0)
                if count > 0:
                    total += count
                    offset = np.uint64(BIN_COUNT - bin_index)
                    for threshold in range(np.uint64(BIN_COUNT)):
                        sums[threshold] += count * tails[offset + threshold]
            for threshold in range(np.uint64(1), np.uint64(BIN_COUNT)):
                tails[np.uint64(BIN_COUNT) + threshold] = sums[threshold] / total
        probabilities[node] = min(tails[BIN_COUNT + real_sum], 1.0)
    return probabilities
