"""Statistical tests that several packages use."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.stats import hypergeom

SIGNIFICANCE_LEVEL = 0.05  # at or below which a p-value or q-value counts as significant


def compute_q_values(p_values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Benjamini-Hochberg q-values, as scipy's `false_discovery_control`."""
    # Importing scipy.stats instead adds 26% to the CPU time of `kgrank rank` (2.94 s against 2.33 s).
    order, q_values = np.argsort(-p_values), np.empty(len(p_values))
    q_values[order] = np.minimum.accumulate(p_values[order] * len(p_values) / np.arange(len(p_values), 0, -1))
    return q_values


def compute_enrichment_p_values(
    overlap_counts: NDArray[np.intp], set_sizes: NDArray[np.intp], *, selected_count: int, universe: int
) -> NDArray[np.float64]:
    """By gene set: the hypergeometric probability of at least that overlap with the selected genes."""
    p_values, has_overlap = np.ones(len(overlap_counts)), overlap_counts > 0
    p_values[has_overlap] = hypergeom.sf(
        overlap_counts[has_overlap] - 1, universe, set_sizes[has_overlap], selected_count
    )
    return np.minimum(p_values, 1)
