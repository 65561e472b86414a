"""Solve `p = (1 - r) W p + r p0` for a block of restart vectors at once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kg.errors import InputError, format_option

from . import kernels, lanes
from .block import NO_REDIRECTIONS, Block, Redirections, Restarts
from .relaxation import COARSE_ERROR, EXACT_ERROR, FINE_ERROR, MAX_UNCONVERGED_FRACTION, Relaxation
from .transitions import Transitions
lazy from .balance import ComponentBalancer

MAX_VISIT_COUNT = 5e10  # rows and edges visited before a solve fails: about a minute


@dataclass(frozen=True)
class Precision:
    name: str
    storage_type: type[np.number]
    width: int  # lanes
    error: float


EXACT_SINGLE_LANE = Precision("float64", np.float64, 1, EXACT_ERROR)  # three times as fast as a full row for one walk
EXACT_MULTI_LANE = Precision("float64", np.float64, lanes.get_lane_count(np.float64), EXACT_ERROR)
FLOAT32 = Precision("float32", np.float32, lanes.get_lane_count(np.float32), FINE_ERROR)
PACKED = Precision("16 bits", lanes.PACKED, lanes.get_lane_count(lanes.PACKED), COARSE_ERROR)


class Solver:
    def __init__(self, transitions: Transitions, is_geometric: bool, precision: Precision):
        self.transitions, self.restart, self.precision = transitions, transitions.parameters.restart, precision
        is_directed = any(layer.directed for layer in transitions.network.layers)
        self.relaxation = Relaxation(self.restart, is_directed, precision.error)
        self.width, self.dtype = precision.width, lanes.get_compute_dtype(precision.storage_type)
        self.headroom = 2.0 ** (np.finfo(self.dtype).maxexp - 4) if is_geometric else 0.0
        self.arrays = transitions.to_kernel_arrays(self.dtype)

    def solve(self, restarts: Restarts, redirections: Redirections = NO_REDIRECTIONS, min_sweeps: int = 0) -> Block:
        """The stationary state. Mass at dead ends is dropped, which keeps the solution linear in `restarts`."""
        _, block = next(self.iterate_converged(restarts, redirections, min_sweeps))
        return block

    def iterate_converged(
        self,
        restarts: Restarts,
        redirections: Redirections = NO_REDIRECTIONS,
        min_sweeps: int = 0,
        *,
        has_fixed_sweeps: bool = False,
    ) -> Iterator[tuple[int, Block]]:
        """Yield the iteration index and the block after each sweep that meets the tolerance.

        Exact lanes stop individually, so a lane's result does not depend on the others. Approximate lanes stop
        together. With `has_fixed_sweeps`, the solve counts as converged after `min_sweeps`.
        """
        relaxation = self.relaxation
        block = Block(self.transitions, self.precision.storage_type, self.width, restarts, redirections)
        is_active, converged_sweeps = block.is_used, np.zeros(self.width, int)
        uses_balancing = relaxation.needs_balancing and not block.is_redirected.any()
        visits_per_sweep = len(self.transitions.leak) + len(self.transitions.rows.values) + 5000
        max_sweeps = max(2000, int(MAX_VISIT_COUNT / visits_per_sweep))
        for iteration in range(max_sweeps):
            if relaxation.is_over_relaxed and iteration == relaxation.max_over_relaxed_sweeps:
                block.state[:, is_active[: block.state.shape[1]]] = 0
            is_balanced = uses_balancing and iteration % 3 == 2
            if is_balanced:
                self._balancer.rescale_components(block.state, *block.restarts, is_active)
            is_converged = self._run_sweep(block, is_active, iteration, is_counting=iteration >= max(2, min_sweeps))
            converged_sweeps = np.where(is_converged, converged_sweeps + 1, 0)
            if uses_balancing and not is_balanced:
                continue  # only the sweep directly after balancing shows that the component totals have converged
            # A redirection lags by one sweep.
            is_unconverged = is_active & (converged_sweeps < np.where(block.is_redirected, 2, 1))
            if not relaxation.is_approximate:
                is_active = is_unconverged
            if not is_unconverged.any() or (has_fixed_sweeps and iteration >= min_sweeps):
                yield iteration, block
        raise InputError(
            f"Solver did not converge after {max_sweeps:,} iterations with restart={self.restart:g}. "
            f"Increase {format_option('restart')}.",
            code="limit_exceeded",
            restart=self.restart,
        )

    def merge_copies(self, block: Block, out: NDArray[Any], *, is_sum: bool = False) -> NDArray[Any]:
        """Fill `out`, by lane and node, with a monotonic function of the mean over copies, or with their sum."""
        if not self.relaxation.is_approximate:  # an approximate solve merges the copies during the sweep
            headroom = 0.0 if is_sum else self.headroom
            kernels.merge_copies(self.arrays.heads, lanes.to_kernel_array(block.state), headroom, block.output.merged)
        kernels.transpose_rows(block.output.merged, self.transitions.sweep_index, out)
        return out

    def compute_means(self, merged: NDArray[Any], node_type: str) -> NDArray[np.float64]:
        """The mean over copies, from the merged values of one node type; see `kernels._merge_copy`."""
        copy_count, merged = self.transitions.copy_counts[node_type], merged.astype(np.float64, copy=False)
        if not self.headroom:
            return merged / copy_count
        power = _get_mean_exponent(copy_count)
        return np.asarray(merged**power / self.headroom**power)

    def convert_to_roots(self, merged: NDArray[Any], node_type: str) -> None:
        """Replace the merged values of one node type by the square roots of their means."""
        copy_count = self.transitions.copy_counts[node_type]
        exponent = _get_mean_exponent(copy_count) / 2 if self.headroom else 0.5
        np.maximum(merged, 0, out=merged)  # over-relaxation can overshoot
        with np.errstate(divide="ignore"):  # numpy vectorises log and exp on AVX2, but not power
            np.log(merged, out=merged)
        merged -= math.log(self.headroom or copy_count)
        merged *= exponent
        np.exp(merged, out=merged)

    def _run_sweep(
        self, block: Block, is_active: NDArray[np.bool_], iteration: int, *, is_counting: bool
    ) -> NDArray[np.bool_]:
        """Return, by lane, whether the sweep is known to have met the tolerance."""
        relaxation, flags = self.relaxation, lanes.allocate_rows(1, self.precision.storage_type, self.width)
        lanes.set_cells(flags, 0, np.flatnonzero(is_active), 1)
        parameters = kernels.SweepParameters(
            # The first sweep skips the first type, so that its inflow from seeds of other types does not lag.
            first_node=0 if iteration else len(next(iter(self.transitions.network.ids.values()))),
            active_lanes=lanes.to_kernel_array(flags),
            over_relaxation=relaxation.compute_over_relaxation(iteration),
            relative_tolerance=relaxation.tolerance,
            absolute_tolerance=float(np.finfo(self.dtype).tiny) * 1e3,
            is_counting=is_counting,
            is_merging=is_counting and relaxation.is_approximate,
            headroom=self.headroom,
        )
        kernels.run_sweep(self.arrays, block.inflows, lanes.to_kernel_array(block.state), parameters, block.output)
        block.apply_redirections()
        unconverged_counts, reached_counts, _ = block.output.counts
        if not is_counting:
            return np.zeros(self.width, bool)
        if not relaxation.is_approximate:
            return np.asarray(unconverged_counts == 0)
        is_at_rounding_limit = relaxation.is_over_relaxed and iteration > 3 * relaxation.max_over_relaxed_sweeps
        return np.asarray((unconverged_counts <= MAX_UNCONVERGED_FRACTION * reached_counts) | is_at_rounding_limit)

    @cached_property
    def _balancer(self) -> ComponentBalancer:
        return ComponentBalancer(self.transitions)


def _get_mean_exponent(copy_count: int) -> float:
    """The exponent that turns the product in `kernels._merge_copy` into a geometric mean."""
    return float(max(2, 2 ** (copy_count - 1).bit_length()) / 2 / copy_count)
