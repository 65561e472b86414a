"""Arithmetic on blocks: arrays with one row per node and one column per query."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from threadpoolctl import ThreadpoolController

from kg.core.jit import compile_kernel
from kg.methods.walk import kernels, lanes
from kg.methods.walk.lanes import load_row, store_row

type Floats = NDArray[Any]  # float32
type Block = Floats
QUERIES_PER_BLOCK = lanes.FLOAT32_LANES
EPSILON = np.float32(1e-12)


def to_float32_csr(matrix: Any) -> sparse.csr_array:
    """The CSR form that `multiply_block` requires: float32 values and sorted int32 indices."""
    matrix = sparse.csr_array(matrix, dtype=np.float32)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    parts = matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return sparse.csr_array(parts, shape=matrix.shape)


def multiply_block(matrix: sparse.csr_array, block: Block, out: Block | None = None) -> Block:
    out = lanes.allocate_rows(matrix.shape[0], np.float32) if out is None else out
    kernels.multiply_sparse(_get_csr_arrays(matrix), np.ascontiguousarray(block, np.float32), out)
    return out


def multiply_transposed(matrix: sparse.csr_array, block: Block, nonzero_rows: NDArray[np.intp]) -> Block:
    """`matrix.T @ block`, for a block that is zero outside `nonzero_rows`."""
    out = lanes.allocate_rows(matrix.shape[1], np.float32)
    _scatter_rows(_get_csr_arrays(matrix), np.ascontiguousarray(block, np.float32), nonzero_rows.astype(np.uint64), out)
    return out


def _get_csr_arrays(matrix: sparse.csr_array) -> kernels.CsrMatrix:
    return kernels.CsrMatrix(matrix.indptr.view(np.uint32), matrix.indices.view(np.uint32), matrix.data)


@compile_kernel
def _scatter_rows(matrix: kernels.CsrMatrix, block: Block, nonzero_rows: NDArray[np.uint64], out: Block) -> None:
    starts, columns, values = matrix
    for row in nonzero_rows:
        row_values = load_row(block, row)
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + kernels.ONE])):
            store_row(out, columns[entry], load_row(out, columns[entry]) + row_values * values[entry])


@compile_kernel
def subtract_rows(out: Block, block: Block, factors: Floats, rows: NDArray[np.intp]) -> None:
    for row in rows:
        store_row(out, row, load_row(out, row) - load_row(block, row) * factors[row])


@compile_kernel
def compress_range(block: Block, floor: float, baselines: Floats) -> None:
    """Replace each value by the eighth root of its ratio to the row's baseline: a fast substitute for a logarithm."""
    for row in range(len(block)):
        row_values, scale = block[row], np.float32(1) / (baselines[row] + floor)
        for query in range(len(row_values)):
            row_values[query] = np.sqrt(np.sqrt(np.sqrt((max(row_values[query], np.float32(0)) + floor) * scale)))


def normalise_adjacency(matrix: sparse.csr_array) -> sparse.csr_array:
    """Divide each edge by the square roots of both endpoints' degrees, so that hubs do not dominate propagation."""
    scale = sparse.diags_array(np.maximum(matrix.sum(axis=1), EPSILON) ** -0.5)
    return to_float32_csr(scale @ matrix @ scale)


def compute_row_norms(matrix: sparse.csr_array) -> NDArray[np.float32]:
    return np.sqrt(matrix.multiply(matrix).sum(axis=1))


def normalise_columns(block: Block) -> Block:
    return block / np.maximum(np.linalg.norm(block, axis=0), EPSILON)


def scale_columns_to_max(block: Block) -> Block:
    """Divide each column by its maximum."""
    return block / np.maximum(block.max(axis=0, initial=0), EPSILON)


class _BlasThreadLimit:
    """The BLAS thread count is process-wide, so the first caller sets it and the last one restores it."""

    def __init__(self) -> None:
        self.lock, self.caller_count = threading.Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.caller_count:
                self.limit = _get_controller().limit(limits=1, user_api="blas")
            self.caller_count += 1
        try:
            yield
        finally:
            with self.lock:
                self.caller_count -= 1
                if not self.caller_count:
                    self.limit.restore_original_limits()


@cache
def _get_controller() -> ThreadpoolController:
    """A controller sees only the libraries that are already loaded, and scipy has a BLAS of its own."""
    import_module("scipy.linalg")
    return ThreadpoolController()


limit_blas_threads = _BlasThreadLimit()  # so that results do not depend on the number of cores
