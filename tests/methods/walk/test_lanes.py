"""The SIMD rows, against numpy."""

import numpy as np
import pytest
from numba import njit

from kg.methods.walk import lanes
from kg.methods.walk.lanes import (
    load_row,
    make_zero_row,
    prefetch_row,
    select_if_positive,
    sqrt_lanes,
    store_row,
    store_unpacked,
    sum_lanes,
)

ROW_TYPES = [(np.float64, 1), (np.float64, 16), (np.float32, 32), (lanes.PACKED, 64)]


@njit
def apply_operations(rows, out):
    prefetch_row(rows, 1)
    first, second = load_row(rows, 0), load_row(rows, 1)
    store_unpacked(out, 0, first)
    store_unpacked(out, 1, first * second + 3 - second * 0.5)
    store_unpacked(out, 2, select_if_positive(first - second, sqrt_lanes(first), make_zero_row(rows)))
    store_row(rows, 2, first * second)
    store_unpacked(out, 3, load_row(rows, 2))
    return sum_lanes(second)


@pytest.mark.parametrize(("storage_type", "width"), ROW_TYPES)
def test_lane_arithmetic_matches_numpy(storage_type, width):
    # A wide range, since a packed number must keep its relative precision for all probabilities of a walk.
    first, second = values = np.random.default_rng(0).uniform(0.01, 1, (2, width)) * np.logspace(0, -12, width)
    rows, out = lanes.allocate_rows(3, storage_type, width), np.empty((4, width), lanes.get_compute_dtype(storage_type))
    lanes.set_cells(rows, *np.indices(values.shape).reshape(2, -1), values.ravel())
    summed = apply_operations(lanes.to_kernel_array(rows), out)
    expected = [first, first * second + 3 - second * 0.5, np.where(first > second, np.sqrt(first), 0), first * second]
    tolerance = {np.float64: 1e-15, np.float32: 3e-7, lanes.PACKED: 1e-3}[storage_type]
    np.testing.assert_allclose(out[0], first, rtol=tolerance)
    np.testing.assert_allclose(out, expected, rtol=3 * tolerance)
    assert summed == pytest.approx(second.sum(), rel=3 * tolerance)


def test_allocated_rows_are_zeroed_and_aligned_to_cache_lines():
    rows = lanes.allocate_rows(5, np.float32)
    assert rows.ctypes.data % lanes.ROW_BYTES == 0
    assert rows.shape == (5, lanes.get_lane_count(np.float32))
    assert not rows.any()
