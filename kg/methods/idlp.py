"""IDLP: alternating label propagation on the gene and disease networks (Zhang et al. 2018)."""

from collections.abc import Sequence
from functools import reduce
from operator import matmul
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationInfo, field_validator
lazy from scipy import linalg, sparse
lazy from scipy.sparse.linalg import aslinearoperator, svds

from kg.core.network import Network
from kg.core.seeds import Seeds
from kg.errors import InputError
from loaders import Edges, map_blocks

from .base import BENCHMARK_CITATION, Method, Scorer
from .union import build_single_layer_network
lazy from .walk.scorer import create_single_layer_walk

type Matrix = NDArray[np.float64]
CONVERGENCE_TOLERANCE = 1e-11  # on the relative change of the query's column in one round
MAX_LINKED_GENES = 8000  # memory is quadratic in their number


class Idlp(Method):
    """Repeat `Y = b (I - a (S1 + g Y Y'))^-1 Y0` and `Y = b Y0 (I - a (S2 + g Y' Y))^-1`, from `Y = Y0`.

    `Y Y'` and `Y' Y` are scaled to spectral norm 1. The score is the query's column after a gene step.
    """

    name = "idlp"
    description = "propagates known links through the gene and disease layers alternately"
    citation = BENCHMARK_CITATION
    ranked_types = ("gene",)
    supports_p_values = False

    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.5
    gamma: Annotated[float, Field(ge=0, validate_default=True)] = 0.5
    rounds: Annotated[int, Field(ge=1, le=1000)] = 20

    @field_validator("gamma")
    @classmethod
    def _check_positive_definite(cls, gamma: float, info: ValidationInfo) -> float:
        if (product := info.data.get("alpha", 0) * (1 + gamma)) >= 1:
            raise ValueError(f"alpha * (1 + gamma) must be below 1 for a positive definite system, got {product:g}.")
        return gamma

    def prepare(self, network: Network) -> Scorer:
        if "gene" not in network.ids:
            raise InputError("idlp ranks genes, and the selected layers have none.", code="insufficient_data")
        return IdlpScorer(network, self)


class Factorisation(NamedTuple):
    """For the columns `X = (I - a S)^-1 V`: `V' X = basis basis'` and `X' X = basis diag(lengths)^2 basis'`."""

    basis: Matrix
    lengths: Matrix

    @classmethod
    def from_products(cls, cross_product: Matrix, gram: Matrix) -> Factorisation:
        """From `V' X` and `X' X`."""
        # Genes with the same diseases make `cross_product` singular, so keep a linearly independent subset.
        _, pivots, rank, _ = linalg.lapack.dpstrf(cross_product, tol=1e-9 * cross_product.diagonal().max())
        subset = pivots[:rank] - 1
        eigenvalues, vectors = linalg.eigh(gram[np.ix_(subset, subset)], cross_product[np.ix_(subset, subset)])
        return cls(cross_product[:, subset] @ vectors, np.sqrt(eigenvalues))


class IdlpScorer(Scorer):
    """Y has non-zero rows only for linked genes, so Woodbury's identity reduces each step to that dimension."""

    threads = 1

    def __init__(self, network: Network, method: Idlp):
        self.node_count, self.method, self.links = len(network), method, network.links
        self.is_gene, self.is_disease = network.get_type_mask("gene"), network.get_type_mask(network.disease_type)
        self.gene_edges, self.disease_edges = (
            network.merge_edges(network.get_layers_within(node_type)) for node_type in ("gene", network.disease_type)
        )

    def find_usable_seeds(self, seeds: Seeds) -> NDArray[np.bool_]:
        return self.is_gene[seeds.nodes] | (self.is_disease[seeds.nodes] & self.is_gene[seeds.nodes].any())

    def compute_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[Any]:
        return np.array([self._score_query(seeds) for seeds in seed_sets])

    def _score_query(self, seeds: Seeds) -> Matrix:
        is_gene, query = self.is_gene[seeds.nodes], self.node_count  # the query is an additional disease node
        if not is_gene.any():
            return np.zeros(self.node_count)
        linked_genes, rows = np.unique(np.append(self.links[:, 0], seeds.nodes[is_gene]), return_inverse=True)
        if len(linked_genes) > MAX_LINKED_GENES:
            raise InputError(
                f"idlp supports up to {MAX_LINKED_GENES:,} linked genes, got {len(linked_genes):,}. Use fewer links.",
                code="limit_exceeded",
            )
        values = np.append(np.ones(len(self.links)), seeds.weights[is_gene] / seeds.weights[is_gene].max())
        columns = np.append(self.links[:, 1], np.full(is_gene.sum(), query))
        known_links = sparse.csr_array((values, (rows, columns)), shape=(len(linked_genes), query + 1))
        diseases = seeds.nodes[self.is_disease[seeds.nodes]]
        query_edges = Edges(diseases, np.full(len(diseases), query), np.ones(len(diseases)))
        unit_vectors = sparse.eye_array(query + 1, format="csr")[linked_genes]
        column = self._iterate_rounds(
            self._factorise_diffusion(self.gene_edges, unit_vectors),
            self._factorise_diffusion(Edges.concatenate_all([self.disease_edges, query_edges]), known_links),
            known_links,
        )
        column[column < 1e-13 * column.max()] = 0  # rounding error at unreached genes
        diffused, nodes = self._diffuse_rows(self.gene_edges, sparse.csr_array(column[None]) @ unit_vectors)
        return np.bincount(nodes, (1 - self.method.alpha) * diffused[0], query + 1)[:query].astype(np.float64)

    def _factorise_diffusion(self, edges: Edges, vectors: sparse.csr_array) -> Factorisation:
        diffused, nodes = self._diffuse_rows(edges, vectors)
        return Factorisation.from_products(vectors[:, nodes] @ diffused.T, diffused @ diffused.T)

    def _diffuse_rows(self, edges: Edges, vectors: sparse.csr_array) -> tuple[Matrix, NDArray[np.intp]]:
        """`(I - a S)^-1` times each row, on the returned nodes: a walk between two scalings by sqrt(degree)."""
        nodes, endpoints = np.unique(np.concatenate([*edges[:2], vectors.indices]), return_inverse=True)
        sources, targets = endpoints[: 2 * len(edges.weights)].reshape(2, -1)
        graph = build_single_layer_network(Edges(sources, targets, edges.weights), len(nodes))
        roots, restart, vectors = np.sqrt(graph.degrees), 1 - self.method.alpha, vectors[:, nodes]
        starts, walk = vectors @ sparse.diags_array(roots), create_single_layer_walk(graph, restart)
        starts.eliminate_zeros()
        diffused = (vectors @ sparse.diags_array((roots == 0).astype(float))).toarray()
        inverse_roots = np.divide(1, roots * restart, out=np.zeros_like(roots), where=roots > 0)

        def diffuse_block(rows: Sequence[int]) -> None:
            spans = [slice(starts.indptr[row], starts.indptr[row + 1]) for row in rows]
            seed_sets = [Seeds(starts.indices[span].astype(np.intp), starts.data[span]) for span in spans]
            totals = [[seeds.weights.sum()] for seeds in seed_sets]
            diffused[rows] += walk.compute_scores(seed_sets) * inverse_roots * totals

        list(map_blocks(diffuse_block, range(len(diffused)), walk.block_size, "Propagating"))
        return diffused, nodes

    def _iterate_rounds(self, genes: Factorisation, diseases: Factorisation, known_links: sparse.csr_array) -> Matrix:
        """The query's column on the linked genes, before the last diffusion."""
        coupling, basis_product = self.method.alpha * self.method.gamma, genes.basis.T @ diseases.basis

        def invert_system(factor: Matrix, norm: float) -> Matrix:
            """The inverse of `I - coupling factor' factor / norm^2`."""
            system = factor.T @ factor
            system *= -coupling / norm**2
            system.flat[:: len(system) + 1] += 1
            return np.asarray(linalg.inv(system, overwrite_a=True, check_finite=False, assume_a="pos"))

        nonzero_columns = known_links[:, np.unique(known_links.indices)]
        factor, norm = nonzero_columns.T @ genes.basis, _compute_spectral_norm(nonzero_columns)
        query, column = genes.basis.T @ known_links[:, [-1]].toarray()[:, 0], np.zeros(len(basis_product))
        for remaining_rounds in reversed(range(self.method.rounds)):
            inverse = invert_system(factor, norm)
            column, previous = inverse @ query, column
            if not remaining_rounds or np.abs(column - previous).max() < CONVERGENCE_TOLERANCE * np.abs(column).max():
                break
            inverse *= genes.lengths[:, None]
            norm = _compute_spectral_norm(inverse, genes.basis.T, nonzero_columns)
            inverse = invert_system(inverse @ basis_product, norm) * diseases.lengths[:, None]
            factor, norm = inverse @ basis_product.T, _compute_spectral_norm(inverse, diseases.basis.T)
        return np.asarray(linalg.solve(genes.basis.T, column))


def _compute_spectral_norm(*factors: Any) -> float:
    """Of the product of `factors`, which is materialised only if it is small."""
    product = reduce(matmul, map(aslinearoperator, factors))
    row_count, column_count = product.shape
    if column_count < 100:
        return float(np.linalg.norm(product @ np.eye(column_count), 2))
    if row_count < 100:
        return float(np.linalg.norm(product.T @ np.eye(row_count), 2))
    return float(svds(product, k=1, return_singular_vectors=False, rng=0)[0])
