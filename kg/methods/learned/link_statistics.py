"""The features that depend on the gene-disease links. Training recomputes them without each fold's held-out links."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
lazy from scipy.linalg import inv

from .blocks import EPSILON, QUERIES_PER_BLOCK, Block, Floats, multiply_block
from .evidence import Evidence, Weights

RIDGE_PENALTY = 2.5  # relative to the mean self-similarity of a gene
MAX_RIDGE_GENE_COUNT = 6000  # memory is quadratic in this
LINKS_SOURCE = "its own diseases"  # the name of the links as a data source


class Kernel(NamedTuple):
    """The weighted similarity over all sources, among the linked genes."""

    genes: NDArray[np.intp]
    matrix: Floats

    @classmethod
    def from_evidence(cls, evidence: Evidence, weights: list[float], links: sparse.csr_array) -> Kernel:
        genes = np.flatnonzero(np.diff(links.indptr))
        genes = genes[np.linspace(0, len(genes) - 1, min(len(genes), MAX_RIDGE_GENE_COUNT)).astype(int)]
        total = np.zeros((len(genes), len(genes)), np.float32)
        for source, weight in zip(evidence.sources, weights, strict=True):
            total += weight * source.compute_similarities(genes, genes)
        return cls(genes, total)


class LinkStatistics(NamedTuple):
    links: sparse.csr_array  # genes by diseases
    fitted_genes: NDArray[np.intp]  # the genes that the ridge regression is fitted to
    inverse: Floats  # of their regularised kernel matrix
    baselines: Floats  # by source and gene: the weight propagated from all linked genes
    floors: Floats  # by source: the propagated weight below which differences are noise
    traits: Floats  # genes by the features that do not depend on the seeds
    trait_sources: list[str]

    @classmethod
    def from_links(cls, evidence: Evidence, links: sparse.csr_array, kernel: Kernel) -> LinkStatistics:
        counts = np.diff(links.indptr)
        weights = np.zeros((len(counts), QUERIES_PER_BLOCK), np.float32)
        weights[:, 0], weights[:, 1] = counts > 0, np.mean(counts > 0)
        propagated = np.maximum(
            [source.propagate_weights(Weights.from_block(weights))[:, :2] for source in evidence.sources], 0
        )
        baselines = np.ascontiguousarray(propagated[:, :, 0])
        floor_values = [0.1 * np.median(row[row > 1e-4]) if row.max() > 1e-4 else 1 for row in baselines]
        floors = np.array(floor_values, np.float32)
        # Log ratios of a gene's similarity to the linked genes and to all genes.
        log_ratios = [*np.log((baselines + floors[:, None]) / (propagated[:, :, 1] + floors[:, None]))]
        for adjacency in evidence.adjacencies:
            first = multiply_block(adjacency.matrix, weights)
            backtracking = adjacency.matrix.multiply(adjacency.matrix).sum(axis=1)[:, None] * weights
            for reached in (first, np.maximum(multiply_block(adjacency.matrix, first) - backtracking, 0)):
                log_ratios.append(np.log((reached[:, 0] + 0.02) / (reached[:, 1] + 0.02)))
        traits = np.column_stack([evidence.traits, *log_ratios, counts > 0, np.log1p(counts)]).astype(np.float32)
        names = [*evidence.trait_sources, *(source.name for source in evidence.sources)]
        names += [adjacency.name for adjacency in evidence.adjacencies for _ in range(2)] + [LINKS_SOURCE] * 2
        return cls(links, *_invert_kernel(kernel, counts > 0), baselines, floors, traits, names)

    def compute_coefficients(self, target: Block) -> Block:
        """The kernel ridge coefficients for the standardised `target`, which has one row per fitted gene."""
        coefficients = np.zeros((self.links.shape[0], QUERIES_PER_BLOCK), np.float32)
        standardised = (target - target.mean(axis=0)) / np.maximum(target.std(axis=0), 1e-6)
        coefficients[self.fitted_genes] = self.inverse @ standardised
        return coefficients

    def normalise_target(self, target: Block) -> Block:
        """Scale each column to sum to the number of linked genes."""
        linked_count = np.count_nonzero(np.diff(self.links.indptr))
        return target * (linked_count / np.maximum(target.sum(axis=0), EPSILON)).astype(np.float32)


def _invert_kernel(kernel: Kernel, is_linked: NDArray[np.bool_]) -> tuple[NDArray[np.intp], Floats]:
    indices = np.flatnonzero(is_linked[kernel.genes])
    matrix = kernel.matrix[np.ix_(indices, indices)]
    matrix[np.diag_indices(len(indices))] += RIDGE_PENALTY
    return kernel.genes[indices], inv(matrix, overwrite_a=True, check_finite=False, assume_a="pos")
