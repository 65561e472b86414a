"""Convert a table of attributes to gene profiles and a few summary traits per gene."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy.special import ndtri

from .blocks import Floats, normalise_columns

type Table = Floats  # a row for each gene


def compute_value_profiles(values: Table) -> tuple[Table, Table]:
    """Genes are similar if their values are close. Values are rank-transformed, so their scale is irrelevant."""
    columns = pd.DataFrame(values)
    has_values = columns.notna().any(axis=1).to_numpy()
    normal_scores = np.nan_to_num(ndtri(((columns.rank() - 0.5) / columns.count()).to_numpy(np.float32)))
    coordinates = _compute_principal_components(normal_scores, has_values, count=6, whitening=0.3)
    bandwidth = max(float(np.square(coordinates[has_values]).sum(axis=1).mean()), 1e-6)

    def compute_gaussian_kernel(first: Table, second: Table) -> Table:
        squared_norms = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1)
        return np.exp((2 * first @ second.T - squared_norms) / bandwidth)

    traits = np.column_stack([_compute_principal_components(normal_scores, has_values, 8, 1), has_values])
    return _approximate_kernel(coordinates, has_values, compute_gaussian_kernel, 48), traits


def compute_expression_profiles(values: Table) -> tuple[Table, Table]:
    """Genes are similar if they are expressed in the same samples."""
    has_values = np.asarray(~np.isnan(values).all(axis=1))
    if np.nanmin(values) >= 0 and np.nanmax(values) > 50:  # not log-transformed yet
        values = np.log1p(values)
    gene_means = np.nansum(values, axis=1) / np.maximum((~np.isnan(values)).sum(axis=1), 1)
    values = np.where(np.isnan(values), gene_means[:, None], values).astype(np.float32)
    coordinates = _compute_principal_components(values, has_values, count=20, whitening=0.5)
    directions = normalise_columns(coordinates.T).T
    profiles = _approximate_kernel(directions, has_values, lambda first, second: ((1 + first @ second.T) / 2) ** 6, 96)
    summary = [values.mean(axis=1), values.max(axis=1), values.min(axis=1), values.std(axis=1), has_values]
    return profiles, np.column_stack([coordinates, *summary])


def _compute_principal_components(values: Table, has_values: NDArray[np.bool_], count: int, whitening: float) -> Table:
    """The first principal components, each divided by its standard deviation to the power of `whitening`."""
    centred = (values - values[has_values].mean(axis=0)) * has_values[:, None]
    _, singular_values, axes = np.linalg.svd(centred[has_values][:: 1 + has_values.sum() // 5000], full_matrices=False)
    retained_axes = np.flatnonzero(singular_values > 1e-4 * singular_values[0])[:count]
    if not len(retained_axes):
        return np.zeros((len(values), 1), np.float32)
    return centred @ axes[retained_axes].T / (singular_values[retained_axes] / singular_values[0]) ** whitening


def _approximate_kernel(points: Table, has_values: NDArray[np.bool_], kernel: Callable[..., Table], rank: int) -> Table:
    """Nyström features: profiles whose dot products approximate `kernel`, with a sample of genes as landmarks."""
    gene_count = int(has_values.sum())
    landmarks = points[has_values][np.linspace(0, gene_count - 1, min(8 * rank, gene_count)).astype(int)]
    eigenvalues, axes = np.linalg.eigh(kernel(landmarks, landmarks).astype(np.float64))
    indices = np.flatnonzero(eigenvalues > 1e-5 * eigenvalues[-1])[-rank:]
    profiles = kernel(points, landmarks) @ (axes[:, indices] / np.sqrt(eigenvalues[indices])).astype(np.float32)
    return np.ascontiguousarray(profiles * has_values[:, None], np.float32)
