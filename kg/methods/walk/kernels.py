"""The compiled inner loops of the walk. Indices are unsigned, which avoids numba's wraparound checks."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kg.core.jit import compile_kernel

from .lanes import (
    load_row,
    load_unpacked,
    make_zero_row,
    prefetch_row,
    select_if_positive,
    sqrt_lanes,
    store_row,
    store_unpacked,
)

type Array = NDArray[Any]
ONE = np.uint64(1)
PREFETCH_DISTANCE = np.uint64(24)  # matrix entries between the prefetch of a row and its use
TILE_SIZE = 64  # nodes per cache-resident tile of a transpose


class CsrMatrix(NamedTuple):
    """A matrix in compressed sparse row format."""

    starts: Array
    columns: Array
    values: Array


class TransitionArrays(NamedTuple):
    """The arrays of `Transitions`, which describes them."""

    heads: Array
    matrix: CsrMatrix
    pool_weights: Array
    retention: Array
    exit_fractions: Array


class Inflows(NamedTuple):
    """Adjustments to the inflow of a few nodes. Each such node has one row per copy."""

    first_row: Array  # by node, or -1
    added: Array  # the restarts
    gates: Array  # multiplies the inflow of the redirected nodes, whose rows come first
    arrivals: Array  # that inflow before the multiplication


class SweepParameters(NamedTuple):
    """The parameters of one sweep."""

    first_node: int
    active_lanes: Array  # a row that is positive in the lanes that may change
    over_relaxation: float
    relative_tolerance: float  # a copy is unconverged if its relative change exceeds this
    absolute_tolerance: float  # and its absolute change exceeds this, which is near underflow
    is_counting: bool  # whether to count the unconverged copies
    is_merging: bool  # whether to fill `merged`, and to count the reached copies and those near underflow
    headroom: float  # see `_merge_copy`


class SweepOutput(NamedTuple):
    """Each array has one column per lane."""

    counts: Array  # three rows: the copies that are unconverged, reached, and near underflow
    merged: Array  # a row for each node
    scratch: Array  # a row for each copy of one node, and one more


@njit(inline="always")
def _gather_row(starts: Array, columns: Array, values: Array, state: Array, row: Any) -> Any:
    total, last = make_zero_row(state), np.uint64(len(columns) - 1)
    for entry in range(np.uint64(starts[row]), np.uint64(starts[row + ONE])):
        prefetch_row(state, columns[min(entry + PREFETCH_DISTANCE, last)])
        total += load_row(state, columns[entry]) * values[entry]
    return total


@njit(inline="always")
def _merge_copy(merged: Any, copy: Any, copy_count: Any, headroom: float) -> Any:
    """Add `copy`. If `headroom` is non-zero, multiply by it, after enough square roots to avoid underflow."""
    power = ONE + ONE
    while headroom and power < copy_count:
        copy, power = sqrt_lanes(copy), power + power
    return merged * copy if headroom else merged + copy


@compile_kernel
def run_sweep(
    transitions: TransitionArrays, inflows: Inflows, state: Array, parameters: SweepParameters, output: SweepOutput
) -> None:
    """One Gauss-Seidel pass over the nodes, for one walk per lane of `state`."""
    heads, (starts, columns, probabilities), pool_weights, retention, exit_fractions = transitions
    first_row, added, gates, arrivals = inflows
    counts, merged, scratch = output
    zero = unconverged = reached = underflowing = make_zero_row(state)
    absolute_tolerance, active_lanes = parameters.absolute_tolerance, load_row(parameters.active_lanes, 0)
    for node in range(np.uint64(parameters.first_node), np.uint64(len(heads) - 1)):
        head, stop = np.uint64(heads[node]), np.uint64(heads[node + ONE])
        from_other_types = _gather_row(starts, columns, probabilities, state, head)
        pool = zero
        for row in range(head + ONE, stop):
            inflow = _gather_row(starts, columns, probabilities, state, row) + from_other_types
            if first_row[node] >= 0:
                inflow_row = np.uint64(first_row[node]) + row - head - ONE
                if inflow_row < len(gates):
                    store_row(arrivals, inflow_row, inflow)
                    inflow = inflow * load_row(gates, inflow_row)
                inflow += load_row(added, inflow_row)
            store_unpacked(scratch, row - head, inflow)
            pool += inflow * pool_weights[row]

        to_other_types, merged_value = zero, zero + parameters.headroom
        for row in range(head + ONE, stop):
            old = load_row(state, row)
            new = (load_unpacked(scratch, row - head, pool) + pool) * retention[row]
            new += (new - old) * parameters.over_relaxation
            new = select_if_positive(active_lanes, select_if_positive(new, new, zero), old)
            if parameters.is_counting:
                change = select_if_positive(new - old, new - old, old - new)
                excess = change - new * parameters.relative_tolerance - absolute_tolerance
                unconverged = select_if_positive(excess, unconverged + 1, unconverged)
            store_row(state, row, new)
            to_other_types += new * exit_fractions[row]
            if parameters.is_merging:  # done in this pass, because a packed state stores rounded copies
                reached = select_if_positive(new, reached + 1, reached)
                tiny_values = select_if_positive(new - 1e6 * absolute_tolerance, zero, new)
                underflowing = select_if_positive(tiny_values, underflowing + 1, underflowing)
                merged_value = _merge_copy(merged_value, new, stop - head - ONE, parameters.headroom)
        store_row(state, head, to_other_types)
        if parameters.is_merging:
            store_unpacked(merged, node, merged_value)
    store_unpacked(counts, 0, unconverged)
    store_unpacked(counts, 1, reached)
    store_unpacked(counts, 2, underflowing)


@compile_kernel
def build_csr_matrix(rows: Array, columns: Array, values: Array, size: int) -> CsrMatrix:
    """Build a square matrix by two counting sorts. Importing scipy for this would take twice as long."""
    starts, column_starts = np.zeros(size + 1, np.uint32), np.zeros(size + 1, np.uint32)
    for entry in range(len(rows)):
        starts[rows[entry] + ONE] += 1
        column_starts[columns[entry] + ONE] += 1
    for index in range(size):
        starts[index + 1] += starts[index]
        column_starts[index + 1] += column_starts[index]
    by_column = np.empty(len(rows), np.uint32)
    for entry in range(len(rows)):
        by_column[column_starts[columns[entry]]] = entry
        column_starts[columns[entry]] += 1
    matrix, next_entries = CsrMatrix(starts, np.empty_like(columns), np.empty_like(values)), starts.copy()
    for source in by_column:
        target = next_entries[rows[source]]
        matrix.columns[target], matrix.values[target] = columns[source], values[source]
        next_entries[rows[source]] += 1
    return matrix


@compile_kernel
def merge_copies(heads: Array, state: Array, headroom: float, merged: Array) -> None:
    for node in range(np.uint64(len(heads) - 1)):
        head, stop = np.uint64(heads[node]), np.uint64(heads[node + ONE])
        merged_value = make_zero_row(state) + headroom
        for row in range(head + ONE, stop):
            merged_value = _merge_copy(merged_value, load_row(state, row), stop - head - ONE, headroom)
        store_unpacked(merged, node, merged_value)


@compile_kernel
def multiply_sparse(matrix: CsrMatrix, state: Array, out: Array) -> None:
    """`out = matrix @ state`."""
    starts, columns, values = matrix
    for row in range(np.uint64(len(starts) - 1)):
        store_row(out, row, _gather_row(starts, columns, values, state, row))


@compile_kernel
def transpose_rows(rows: Array, indices: Array, out: Array) -> None:
    """`out[:] = rows[indices].T`, several times as fast."""
    tile = np.empty((TILE_SIZE, len(out)), out.dtype)
    for start in range(0, len(indices), TILE_SIZE):
        count = np.uint64(min(TILE_SIZE, len(indices) - start))
        for offset in range(count):
            row = rows[indices[np.uint64(start) + offset]]
            for lane in range(np.uint64(len(out))):
                tile[offset, lane] = row[lane]
        for lane in range(len(out)):
            column, row = tile[:, lane], out[lane, start:]
            for offset in range(count):
                row[offset] = column[offset]


@compile_kernel
def find_kth_largest(rows: Array, count: int) -> Array:
    """The `count`-th largest value of each column."""
    top_values = np.zeros((rows.shape[1], count), rows.dtype)  # in descending order
    thresholds = np.zeros(rows.shape[1], rows.dtype)
    for row in rows:
        for lane in range(np.uint64(len(thresholds))):
            if row[lane] > thresholds[lane]:
                index = count - 1
                while index > 0 and top_values[lane, index - 1] < row[lane]:
                    top_values[lane, index] = top_values[lane, index - 1]
                    index -= 1
                top_values[lane, index] = row[lane]
                thresholds[lane] = top_values[lane, count - 1]
    return thresholds
