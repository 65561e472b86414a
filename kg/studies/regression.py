"""Predict each gene's association signal from similar genes on the other chromosomes.

This follows PoPS (Weeks et al. 2023). Leaving out the chromosome prevents data leakage through linkage.
"""

import numpy as np
from numpy.typing import NDArray

from kg.methods.learned.blocks import EPSILON, Block
from kg.methods.learned.evidence import Evidence, Weights

ITERATION_COUNT = 25


def apply_kernels(evidence: Evidence, block: Block) -> list[Block]:
    """By data source: for each gene, the similarity-weighted sum of the other genes' values."""
    weights = Weights.from_block(block / np.float32(len(evidence.sources)))
    return [source.propagate_weights(weights) for source in evidence.sources]


def fit_kernel_ridge(evidence: Evidence, targets: Block, training_mask: NDArray[np.bool_], penalty: float) -> Block:
    """The coefficients of one kernel ridge regression per column, by conjugate gradients."""
    diagonal = (np.mean([source.self_similarity for source in evidence.sources], axis=0) + penalty).astype(np.float32)[
        :, None
    ]
    means = (targets * training_mask).sum(axis=0) / np.maximum(training_mask.sum(axis=0), 1)
    residual = ((targets - means) * training_mask).astype(np.float32)
    coefficients, direction, squared_norm = np.zeros_like(residual), residual.copy(), np.square(residual).sum(axis=0)
    for _ in range(ITERATION_COUNT):
        product = (sum(apply_kernels(evidence, direction)) + diagonal * direction) * training_mask
        step = squared_norm / np.maximum((direction * product).sum(axis=0), EPSILON)
        coefficients += step * direction
        residual -= step * product
        squared_norm, previous = np.square(residual).sum(axis=0), squared_norm
        direction = residual + squared_norm / np.maximum(previous, EPSILON) * direction
    return coefficients
