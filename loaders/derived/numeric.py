"""Similarity from numeric matrices: co-expression and measurement distance."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from loaders.formats.base import Content, drop
from loaders.formats.matrix import read_number_table
from loaders.tables.table import Table

from .base import Recipe
from .sparsify import Similarity

MIN_SAMPLE_COUNT = 3


class Coexpression(Recipe):
    """Absolute correlation across samples, using pairwise complete observations."""

    name = "coexpression"

    correlation: Literal["pearson", "spearman"] = "pearson"

    def build_similarity(self, table: Table, content: Content) -> Similarity:
        matrix = read_number_table(table, content.between[0], content.statistics, has_samples=True)
        matrix = drop(matrix, matrix.count(axis=1) < MIN_SAMPLE_COUNT, "too few values", content.statistics)
        matrix = drop(matrix, matrix.min(axis=1) == matrix.max(axis=1), "constant", content.statistics)
        if self.correlation == "spearman":
            matrix = matrix.rank(axis=1)
        values, present = _standardise_values(matrix.to_numpy(), axis=1)
        is_complete, squares = present.all(), values**2

        def compute_block(rows: slice) -> NDArray[np.float64]:
            products = values[rows] @ values.T
            if is_complete:
                return np.asarray(np.abs(products) / values.shape[1])
            count = np.maximum(present[rows] @ present.T, 1)
            row_sums, column_sums = values[rows] @ present.T, present[rows] @ values.T
            variance_product = (squares[rows] @ present.T - row_sums**2 / count) * (
                present[rows] @ squares.T - column_sums**2 / count
            )
            # A correlation over few shared samples is unreliable.
            is_valid = (variance_product > 1e-12) & (count >= max(MIN_SAMPLE_COUNT, values.shape[1] / 4))
            return np.asarray(
                is_valid
                * np.abs(products - row_sums * column_sums / count)
                / np.sqrt(np.where(is_valid, variance_product, 1))
            )

        return Similarity(matrix.index, compute_block)


class Measurements(Recipe):
    """`1 / (1 + d)` for the Euclidean distance of z-scores, scaled up for the measurements that a pair lacks."""

    name = "measurements"

    def build_similarity(self, table: Table, content: Content) -> Similarity:
        matrix = read_number_table(table, content.between[0], content.statistics)
        matrix = matrix.loc[:, matrix.min() < matrix.max()]
        matrix = drop(matrix, matrix.count(axis=1) == 0, "too few values", content.statistics)
        values, present = _standardise_values(matrix.to_numpy(), axis=0)
        left, right = np.hstack([values**2, present, -2 * values]), np.hstack([present, values**2, values])

        def compute_block(rows: slice) -> NDArray[np.float64]:
            shared_counts = present[rows] @ present.T
            squared = np.maximum(left[rows] @ right.T, 0) * (values.shape[1] / np.maximum(shared_counts, 1))
            return np.asarray((shared_counts > 0) / (1 + np.sqrt(squared)))

        return Similarity(matrix.index, compute_block)


def _standardise_values(values: NDArray[np.float64], axis: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The z-scores, with 0 for a missing value, and a mask that is 1 where a value is present."""
    if not values.size:
        return values, values
    scores = (values - np.nanmean(values, axis, keepdims=True)) / np.nanstd(values, axis, keepdims=True)
    return np.nan_to_num(scores), np.isfinite(values).astype(np.float64)
