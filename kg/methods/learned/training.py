"""Self-supervised training: hold out the links of some genes, and learn to rank those genes above the others."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kg.core.network import Network
from kg.core.terms import build_adjacency, build_ancestor_matrix, list_disease_annotation_layers
from loaders import check_cancelled, map_blocks

from .blocks import QUERIES_PER_BLOCK, Floats, to_float32_csr
from .diseases import Diseases
from .evidence import Evidence
from .features import Features
from .link_statistics import Kernel, LinkStatistics
from .perceptron import Perceptron, fit_perceptron
from .targets import Query, build_targets

FOLD_COUNT = 8
MAX_EXAMPLE_COUNT = 16_000
# Links per gene that become examples, so that genes with many diseases do not dominate.
MAX_LINKS_PER_GENE = 3
NEGATIVE_COUNT = 63  # sampled per positive gene


class Example(NamedTuple):
    query: Query
    gene: int
    positives: NDArray[np.intp]  # all genes of the disease, which are not sampled as negatives


class TrainingLists(NamedTuple):
    """See `fit_perceptron`."""

    features: Floats
    log_counts: Floats


def train_model(network: Network, member_count: int, seed: int) -> tuple[Features, Perceptron]:
    ancestors = build_ancestor_matrix(network)
    evidence = Evidence.from_network(network, ancestors)
    check_cancelled()
    diseases = Diseases.from_network(network, ancestors, evidence)
    link_layers = (layer for layer in network.layers if set(layer.between) == {"gene", network.disease_type})
    links = to_float32_csr(build_adjacency(network, link_layers)[evidence.genes][:, diseases.nodes].minimum(1))
    check_cancelled()
    kernel = Kernel.from_evidence(evidence, diseases.compute_source_weights(evidence), links)
    terms = build_adjacency(network, list_disease_annotation_layers(network))[diseases.nodes].sorted_indices()
    held_out = list(_generate_folds(links, np.random.default_rng(seed)))

    def build_fold(indices: Sequence[int]) -> list[TrainingLists]:
        (fold_index,) = indices
        rng = np.random.default_rng([seed, fold_index])
        training_links = to_float32_csr(links - held_out[fold_index])
        features = Features(evidence, diseases, LinkStatistics.from_links(evidence, training_links, kernel))
        examples = list(_generate_examples(features, held_out[fold_index], terms, rng))
        examples = [examples[index] for index in rng.permutation(len(examples))[: MAX_EXAMPLE_COUNT // FOLD_COUNT]]
        # A block without gene seeds is faster.
        examples.sort(key=lambda example: example.query.nodes[0] in evidence.genes)
        return [
            _build_lists(features, examples[start : start + QUERIES_PER_BLOCK], rng)
            for start in range(0, len(examples), QUERIES_PER_BLOCK)
        ]

    batches = list(chain.from_iterable(map_blocks(build_fold, range(len(held_out)), 1, "Training examples")))
    lists, log_counts = map(np.concatenate, zip(*batches, strict=True))
    del batches
    sample = lists[:: 1 + len(lists) // 2000].reshape(-1, lists.shape[2])
    means = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
    deviations = sample.std(axis=0, dtype=np.float64).astype(np.float32)
    deviations[deviations < 1e-4] = np.inf  # constant features get a weight of 0
    lists -= means
    lists /= deviations

    def fit_member(indices: Sequence[int]) -> Perceptron:
        return fit_perceptron(lists, log_counts, np.random.default_rng([seed, FOLD_COUNT, *indices]))

    perceptron = Perceptron.from_ensemble(list(map_blocks(fit_member, range(member_count), 1, "Training")))
    features = Features(evidence, diseases, LinkStatistics.from_links(evidence, links, kernel))
    return features, perceptron.undo_standardisation(means, deviations)


def _generate_folds(links: sparse.csr_array, rng: np.random.Generator) -> Iterator[sparse.csr_array]:
    """By fold, the held-out links: all links of some genes (a new gene), and one link of others (a new disease)."""
    counts = np.diff(links.indptr)
    fold_of_gene = np.zeros(len(counts), np.intp)
    fold_of_gene[counts > 0] = rng.permutation(np.count_nonzero(counts))
    folds, link_counts = np.repeat(fold_of_gene % FOLD_COUNT, counts), np.repeat(counts, counts)
    link_indices = np.arange(links.nnz) - np.repeat(links.indptr[:-1], counts)
    for fold in np.unique(folds):
        selected_indices = np.repeat(rng.integers(np.maximum(counts, 1)), counts)
        is_selected = (link_counts > 1) & (link_indices == selected_indices) & ((folds - fold) % FOLD_COUNT <= 2)
        held_out = links.copy()
        held_out.data *= (folds == fold) | is_selected
        if np.count_nonzero(held_out.data) < links.nnz:
            yield to_float32_csr(held_out)


def _generate_examples(
    features: Features, held_out: sparse.csr_array, terms: sparse.csr_array, rng: np.random.Generator
) -> Iterator[Example]:
    """For each held-out link, queries of terms, of the disease, and of its other genes."""
    links, genes, nodes = features.link_statistics.links, features.evidence.genes, features.diseases.nodes
    genes_by_disease, held_out_by_disease = links.T.tocsr(), held_out.T.tocsr()
    for gene in np.flatnonzero(np.diff(held_out.indptr)).tolist():
        for disease in rng.permutation(_get_row_indices(held_out, gene))[:MAX_LINKS_PER_GENE].tolist():
            known_genes, disease_terms = _get_row_indices(genes_by_disease, disease), _get_row_indices(terms, disease)
            node = nodes[[disease]]
            positives = np.append(known_genes, _get_row_indices(held_out_by_disease, disease))
            queries = []
            if len(disease_terms):  # simulates a new disease
                queries.append(_build_query(disease_terms, masked_diseases=node))
            if not len(disease_terms) or rng.random() < 0.3:
                queries.append(_build_query(np.append(genes[known_genes], node) if rng.random() < 0.7 else node))
            if len(known_genes):
                seeds = rng.permutation(known_genes)[: rng.choice([3, 10, 50])] if len(known_genes) > 3 else known_genes
                # Seeds from an experiment may have no diseases.
                masked_diseases = nodes[np.unique(links[known_genes].indices)] if rng.random() < 0.2 else node[:0]
                queries.append(_build_query(genes[seeds], masked_diseases=masked_diseases))
            yield from (Example(query, gene, positives) for query in queries)


def _build_query(nodes: NDArray[np.intp], masked_diseases: NDArray[np.intp] | None = None) -> Query:
    return Query(nodes, np.ones(len(nodes)), nodes[:0] if masked_diseases is None else masked_diseases)


def _get_row_indices(matrix: sparse.csr_array, row: int) -> NDArray[np.intp]:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].astype(np.intp)


def _build_lists(features: Features, examples: Sequence[Example], rng: np.random.Generator) -> TrainingLists:
    """For each example, the features of its positive gene and of sampled negatives."""
    check_cancelled()
    link_statistics, queries = features.link_statistics, [example.query for example in examples]
    targets = build_targets(queries, features.evidence.genes, features.diseases, link_statistics.links)
    signals = features.compute_signals(targets).values
    # Hard negatives are oversampled, and `log_counts` corrects for it.
    sample = signals[:, ::16]
    hardness = np.einsum("sgq,sq->qg", signals, 1 / np.maximum(sample.std(axis=1), 1e-3))
    hardness = (hardness - hardness.mean(axis=1, keepdims=True)) / np.maximum(hardness.std(axis=1, keepdims=True), 1e-6)
    lists, log_counts = [], []
    for lane, example in enumerate(examples):
        sampling_weights = np.exp(np.clip(hardness[lane], -1, 4), dtype=np.float64)
        sampling_weights[example.positives] = 1e-30
        cumulative_weights = np.cumsum(sampling_weights)
        quantiles = (np.arange(NEGATIVE_COUNT) + rng.random()) / NEGATIVE_COUNT
        negatives = np.searchsorted(cumulative_weights, quantiles * cumulative_weights[-1])
        genes = np.append(example.gene, negatives)
        query_features = np.broadcast_to(targets.query_features[:, lane], (len(genes), len(targets.query_features)))
        lists.append(np.hstack([signals[:, genes, lane].T, link_statistics.traits[genes], query_features]))
        log_counts.append(np.append(0, np.log(cumulative_weights[-1] / sampling_weights[negatives] / NEGATIVE_COUNT)))
    return TrainingLists(np.array(lists), np.array(log_counts, np.float32))
