"""Convert seeds to targets: by gene, how well its known links match the query."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .blocks import EPSILON, QUERIES_PER_BLOCK, Block, Floats, multiply_block, normalise_columns, scale_columns_to_max
from .diseases import Diseases

# Training has no positives that are linked to a seed, so such genes get this fixed increase in log odds.
SEEDED_LOG_ODDS = 5
NO_DISEASES = np.empty(0, np.intp)


class Query(NamedTuple):
    nodes: NDArray[np.intp]
    weights: NDArray[np.float64]
    masked_diseases: NDArray[np.intp] = NO_DISEASES  # in training, the diseases whose links are masked


class Targets(NamedTuple):
    """Blocks by gene, apart from `terms`."""

    seeded: Block  # the gene seeds, and the genes of the disease seeds
    similar: Block  # the maximum cosine of a gene's diseases with the query's terms, relative to the top gene
    nearby: list[Block]  # the genes of diseases at one step in the disease layers, and at two to four steps
    by_layer: list[Block]  # the first of these, for each layer
    terms: Block  # by `Diseases.terms`: each term's weight in the query
    query_features: Floats  # by feature and query


def build_targets(
    queries: Sequence[Query], genes: NDArray[np.intp], diseases: Diseases, links: sparse.csr_array
) -> Targets:
    """For at most one block of queries. `links` is genes by diseases."""
    node_count = diseases.ancestors.shape[0]
    weights = [query.weights / query.weights.max(initial=EPSILON) for query in queries]
    seeds = _build_query_matrix([query.nodes for query in queries], weights, node_count)
    masked_nodes = [query.masked_diseases for query in queries]
    masked = _build_query_matrix(masked_nodes, [np.ones(len(nodes)) for nodes in masked_nodes], node_count)
    is_unmasked = masked[:, diseases.nodes].T.toarray() == 0
    gene_seeds, disease_seeds = (seeds[:, nodes].T.toarray() for nodes in (genes, diseases.nodes))
    term_seeds = np.minimum((seeds @ diseases.ancestors).T.toarray(), 1) + seeds[:, diseases.terms].T.toarray()
    seeded = np.maximum(gene_seeds, multiply_block(links, disease_seeds))

    # The diseases of the gene seeds serve as disease seeds. Squaring favours those that several seeds share.
    gene_seed_diseases = np.square(links.T @ gene_seeds) * is_unmasked
    gene_seed_diseases /= np.maximum(gene_seed_diseases.sum(axis=0), EPSILON)
    has_disease_or_term = disease_seeds.any(axis=0) | term_seeds.any(axis=0)
    disease_weights = disease_seeds + gene_seed_diseases * np.where(has_disease_or_term, np.float32(0.1), np.float32(1))

    terms = np.minimum(term_seeds + multiply_block(diseases.annotations, disease_weights), 2)
    profile = normalise_columns(terms * diseases.information[:, None])
    cosines = multiply_block(diseases.profiles, profile) * is_unmasked
    # A disease with many genes is less specific to each.
    size_penalties = np.maximum(np.bincount(links.indices, minlength=links.shape[1]), 1).astype(np.float32) ** 0.2
    similar = _compute_max_by_gene(cosines * (disease_seeds == 0) / size_penalties[:, None], links)
    max_similarity = np.where(seeded > 0, 0, similar).max(axis=0)
    similar = np.minimum(similar / np.maximum(max_similarity, EPSILON), 1)

    nearby, by_layer = [], []
    if diseases.adjacencies:
        disease_weights = disease_weights + scale_columns_to_max(cosines) ** 8 * term_seeds.any(axis=0)
        steps = [multiply_block(diseases.adjacencies[-1], disease_weights)]
        for _ in range(3):
            steps.append(multiply_block(diseases.adjacencies[-1], steps[-1]))
        first_step = steps[0] + 0.1 * gene_seed_diseases * (disease_seeds == 0)
        nearby = [multiply_block(links, block * is_unmasked) for block in (first_step, sum(steps[1:]))]
        layer_steps = (multiply_block(adjacency, disease_weights) for adjacency in diseases.adjacencies[:-1])
        by_layer = [multiply_block(links, block * is_unmasked) for block in layer_steps]

    counts = [np.count_nonzero(block, axis=0) for block in (gene_seeds, disease_seeds, term_seeds, seeded, *nearby)]
    masses = [(similar**3).sum(axis=0), *(1000 * block.sum(axis=0) for block in nearby)]
    query_features = np.vstack([np.log1p(counts), np.log1p(masses), max_similarity, diseases.components.T @ profile])
    return Targets(seeded, similar, nearby, by_layer, np.minimum(terms, 1), query_features.astype(np.float32))


def _build_query_matrix(
    nodes: list[NDArray[np.intp]], values: list[NDArray[np.float64]], width: int
) -> sparse.csr_array:
    rows = np.repeat(np.arange(len(nodes)), [len(row_nodes) for row_nodes in nodes])
    cells = np.concatenate(values).astype(np.float32), (rows, np.concatenate(nodes))
    return sparse.csr_array(cells, shape=(QUERIES_PER_BLOCK, width))


def _compute_max_by_gene(values: Block, links: sparse.csr_array) -> Block:
    maxima, linked = np.zeros((links.shape[0], QUERIES_PER_BLOCK), np.float32), np.flatnonzero(np.diff(links.indptr))
    maxima[linked] = np.maximum.reduceat(values[links.indices], links.indptr[linked])
    return maxima
