"""The arrays of one solve: one walk per SIMD lane, with its restarts and redirections."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from . import lanes
from .kernels import Inflows, SweepOutput
from .relaxation import MAX_UNCONVERGED_FRACTION
from .transitions import Transitions


class Restarts(NamedTuple):
    """The non-zero entries of a block's restart vectors. The entries of each lane sum to one."""

    lanes: NDArray[np.intp]
    nodes: NDArray[np.intp]
    fractions: NDArray[np.float64]  # by entry and copy


class Redirections(NamedTuple):
    """In each of `lanes`, the inflow of the node goes to its proxy node; see `edge_masking`."""

    lanes: NDArray[np.intp]
    nodes: NDArray[np.intp]
    proxies: NDArray[np.intp]


NO_REDIRECTIONS = Redirections(*np.empty((3, 0), np.intp))


class Block:
    """Only exact solves support redirections."""

    def __init__(
        self, transitions: Transitions, dtype: DTypeLike, width: int, restarts: Restarts, redirections: Redirections
    ):
        copy_count, gated_nodes = restarts.fractions.shape[1], np.union1d(redirections.nodes, redirections.proxies)
        adjusted_nodes = pd.unique(np.concatenate([gated_nodes, restarts.nodes]))
        first_row = np.full(len(transitions.sweep_index), -1, np.int32)
        first_row[transitions.sweep_index[adjusted_nodes]] = np.arange(len(adjusted_nodes)) * copy_count
        self.state = lanes.allocate_rows(len(transitions.leak), dtype, width)
        self._added = lanes.allocate_rows(copy_count * len(adjusted_nodes), dtype, width)
        gates, self._arrivals = (lanes.allocate_rows(copy_count * len(gated_nodes), dtype, width) for _ in range(2))
        self.inflows = Inflows(first_row, *map(lanes.to_kernel_array, (self._added, gates, self._arrivals)))
        row_counts = 3, len(first_row), copy_count + 1
        self.output = SweepOutput(*(np.empty((count, width), lanes.get_compute_dtype(dtype)) for count in row_counts))

        entry, copy = np.nonzero(restarts.fractions)
        lane, node = restarts.lanes[entry], restarts.nodes[entry]
        values = transitions.parameters.restart * restarts.fractions[entry, copy]
        self.restarts = transitions.head_rows[node] + 1 + copy, lane, values  # state rows, lanes and values
        lanes.set_cells(self.state, *self.restarts)
        lanes.set_cells(self._added, first_row[transitions.sweep_index[node]] + copy, lane, values)

        def find_cells(nodes: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
            return first_row[transitions.sweep_index[nodes], None] + np.arange(copy_count), redirections.lanes[:, None]

        self._gated_cells, self._proxy_cells = find_cells(redirections.nodes), find_cells(redirections.proxies)
        gates[:] = 1
        gates[self._gated_cells] = 0
        self._proxy_restarts = self._added[self._proxy_cells]
        self.is_used = np.bincount(lane, minlength=width) > 0
        self.is_redirected = np.bincount(redirections.lanes, minlength=width) > 0

    @property
    def is_underflowing(self) -> NDArray[np.bool_]:
        """By lane: whether too many scores are near underflow, as on a long chain."""
        _, reached_counts, underflow_counts = self.output.counts
        return np.asarray(underflow_counts > MAX_UNCONVERGED_FRACTION * reached_counts)

    def apply_redirections(self) -> None:
        self._added[self._proxy_cells] = self._proxy_restarts + self._arrivals[self._gated_cells]
