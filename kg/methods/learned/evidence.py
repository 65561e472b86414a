"""Gene features that do not depend on diseases. Each data source gives each gene a profile.

The similarity of two genes in a source is the dot product of their profiles.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kg.core.network import Attributes, Layer, Network
from kg.core.terms import build_adjacency
from loaders import find_disease_spaces

from .blocks import (
    EPSILON,
    Block,
    Floats,
    compute_row_norms,
    multiply_block,
    multiply_transposed,
    normalise_adjacency,
    subtract_rows,
    to_float32_csr,
)
from .embeddings import compute_expression_profiles, compute_value_profiles

MAX_GENE_FRACTION = 0.25  # a term or neighbour of a larger fraction of the genes is uninformative
SELF_LOOP_WEIGHT = 2  # of a gene in its own neighbourhood, so that neighbours are similar
ALL_LAYERS = "gene layers together"


class Weights(NamedTuple):
    """A block by gene, and the indices of its few non-zero rows."""

    block: Block
    nonzero_rows: NDArray[np.intp]

    @classmethod
    def from_block(cls, block: Block) -> Weights:
        return cls(block, np.flatnonzero(block.any(axis=1)))


class Source(NamedTuple):
    name: str
    profiles: sparse.csr_array  # genes by terms or by neighbours
    dense: Floats  # replaces `profiles` for a table of attributes
    self_similarity: Floats  # each gene's similarity to itself
    terms: NDArray[np.intp]  # the node of each column, if those are annotations
    is_scalar: bool = False  # from a table of scalar attributes, not an expression matrix

    @classmethod
    def from_profiles(cls, name: str, profiles: Any, terms: NDArray[np.intp] | None = None) -> Source:
        empty = np.empty((profiles.shape[0], 0), np.float32)
        sparse_profiles, dense = (profiles, empty) if sparse.issparse(profiles) else (empty, profiles)
        sparse_profiles = to_float32_csr(sparse_profiles)
        self_similarity = compute_row_norms(sparse_profiles) ** 2 + np.square(dense).sum(axis=1)
        return cls(name, sparse_profiles, dense, self_similarity, np.empty(0, np.intp) if terms is None else terms)

    def propagate_weights(self, weights: Weights, out: Block | None = None) -> Block:
        """By gene: the sum of weight times similarity, over the other genes."""
        block, nonzero_rows = weights
        if self.dense.size:
            out = np.matmul(self.dense, self.dense[nonzero_rows].T @ block[nonzero_rows], out=out)
        else:
            out = multiply_block(self.profiles, multiply_transposed(self.profiles, block, nonzero_rows), out)
        subtract_rows(out, block, self.self_similarity, nonzero_rows)
        return out

    def compute_similarity_to(self, gene: int) -> Floats:
        """The similarity of every other gene to `gene`."""
        similarity = self.profiles @ self.profiles[[gene]].toarray()[0] + self.dense @ self.dense[gene]
        similarity[gene] = 0
        return similarity

    def compute_similarities(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        first, second = self.profiles[rows], self.profiles[columns]
        # The few frequent terms would make a sparse product dense, so they are multiplied as dense arrays.
        is_frequent = np.bincount(first.indices, minlength=first.shape[1]) > 60
        products = (first[:, ~is_frequent] @ second[:, ~is_frequent].T).toarray()
        products += first[:, is_frequent].toarray() @ second[:, is_frequent].toarray().T
        return products + self.dense[rows] @ self.dense[columns].T


class LayerAdjacency(NamedTuple):
    name: str
    matrix: sparse.csr_array


class Evidence(NamedTuple):
    genes: NDArray[np.intp]  # in structural order, so results do not depend on IDs; all other arrays follow it
    sources: list[Source]
    adjacencies: list[LayerAdjacency]  # the normalised adjacency of each gene layer, then of their sum
    traits: Floats  # genes by the features that depend on neither seeds nor links
    trait_sources: list[str]

    @classmethod
    def from_network(cls, network: Network, ancestors: sparse.csr_array) -> Evidence:
        order = network.structural_order
        genes, non_genes = order[network.get_type_mask("gene")[order]], order[~network.get_type_mask("gene")[order]]
        layers, tables = select_usable_sources(network)
        matrices = {
            layer.name: build_adjacency(network, [layer])[genes][:, genes] for layer in layers if not layer.is_bipartite
        }
        summed: dict[str, sparse.csr_array] = {ALL_LAYERS: sum(matrices.values())} if len(matrices) > 1 else {}
        # Degrees mostly reflect study bias, so they and the summed layers are used only without other evidence.
        has_only_layers = not tables and not any(layer.is_bipartite for layer in layers)
        all_matrices, sources = matrices | summed, []
        traits = {name: _compute_topology_traits(matrix) for name, matrix in all_matrices.items() if has_only_layers}
        for name, matrix in (all_matrices if has_only_layers else matrices).items():
            neighbourhoods = matrix + sparse.diags_array(np.float32(SELF_LOOP_WEIGHT) * (matrix.sum(axis=1) > 0))
            profiles, _ = _compute_tf_idf(neighbourhoods, idf_exponent=1, norm_exponent=1)
            sources.append(Source.from_profiles(name, profiles))
        for layer in (layer for layer in layers if layer.is_bipartite):
            inherited = (build_adjacency(network, [layer])[genes] @ ancestors)[:, non_genes].minimum(1)
            profiles, columns = _compute_tf_idf(inherited, idf_exponent=0.5, norm_exponent=0.75)
            sources.append(Source.from_profiles(layer.name, profiles, non_genes[columns]))
        for table in tables:
            values = table.values.to_numpy(np.float32)[genes - network.spans["gene"].start]
            compute_profiles = compute_expression_profiles if table.is_matrix else compute_value_profiles
            dense, traits[table.name] = compute_profiles(values)
            sources.append(Source.from_profiles(table.name, dense)._replace(is_scalar=not table.is_matrix))
        return cls(
            genes,
            sources,
            [LayerAdjacency(name, normalise_adjacency(matrix)) for name, matrix in all_matrices.items()],
            np.column_stack([np.empty((len(genes), 0)), *traits.values()]).astype(np.float32),
            [name for name, source_traits in traits.items() for _ in source_traits.T],
        )


def select_usable_sources(network: Network) -> tuple[list[Layer], list[Attributes]]:
    """A layer derived from the links would leak held-out links in training, so it is used only if no other exists."""
    layers = [
        layer for layer in network.layers if "gene" in layer.between and network.disease_type not in layer.between
    ]
    tables = [
        table for table in network.attributes if table.node_type == "gene" and table.values.notna().any(axis=None)
    ]
    disease_spaces = find_disease_spaces(network.layers)
    independent = [
        layer
        for layer in layers
        if not layer.provenance.from_links and disease_spaces.isdisjoint(layer.provenance.term_spaces or ())
    ]
    return independent if independent or tables else layers, tables


def _compute_topology_traits(matrix: sparse.csr_array) -> Floats:
    """By gene: log degree, whether it has an edge, mean log degree of its neighbours, and clustering coefficient."""
    degrees, unweighted = matrix.sum(axis=1), matrix.astype(bool).astype(np.float32)
    neighbour_counts = unweighted.sum(axis=1)
    batches = (unweighted[start : start + 2000] for start in range(0, len(degrees), 2000))
    triangles = np.concatenate([(batch @ unweighted).multiply(batch).sum(axis=1) for batch in batches])
    neighbour_degrees = matrix @ np.log1p(degrees) / np.maximum(degrees, EPSILON)
    clustering = triangles / np.maximum(neighbour_counts * (neighbour_counts - 1), 1)
    return np.column_stack([np.log1p(degrees), degrees > 0, neighbour_degrees, clustering])


def _compute_tf_idf(
    matrix: sparse.csr_array, idf_exponent: float, norm_exponent: float
) -> tuple[sparse.csr_array, NDArray[np.intp]]:
    """TF-IDF weights, and the indices of the retained columns."""
    counts, document_count = (matrix > 0).sum(axis=0), np.count_nonzero(matrix.sum(axis=1))
    columns = np.flatnonzero((counts > 1) & (counts <= max(MAX_GENE_FRACTION * document_count, 100)))
    matrix = matrix[:, columns] @ sparse.diags_array(np.log((document_count + 1) / counts[columns]) ** idf_exponent)
    norms = compute_row_norms(matrix)
    median_norm = np.median(norms[norms > 0]) if norms.any() else 1
    scales = np.maximum(norms, EPSILON) ** -norm_exponent * median_norm ** (norm_exponent - 1)
    return sparse.diags_array(scales) @ matrix, columns
