"""Score with the trained model, which is cached as plain arrays under the network's checksum."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kg.core.explanations import Reason
from kg.core.network import Network
from kg.core.seeds import Seeds
from kg.core.terms import build_adjacency, build_ancestor_matrix
from kg.errors import InputError, format_list, log
from kg.methods.base import Scorer
from kg.methods.cache import load_or_compute_record
from kg.methods.union import Union, compute_group_means

from .blocks import QUERIES_PER_BLOCK, limit_blas_threads
from .evidence import select_usable_sources
from .features import Features
from .perceptron import Perceptron
from .reasons import ReasonBuilder
from .targets import SEEDED_LOG_ODDS, Query, Targets, build_targets
from .training import train_model

MIN_LINK_COUNT = 100
MODEL_VERSION = "learned 3"  # part of the cache key; change it with the features or the training


class TrainedModel(NamedTuple):
    features: Features
    perceptron: Perceptron
    equivalence_classes: NDArray[np.intp]  # by gene; structurally equivalent genes have the same class


class LearnedScorer(Scorer):
    block_size = exact_block_size = QUERIES_PER_BLOCK

    def __init__(self, network: Network, member_count: int, seed: int, parameters_json: str):
        layers, tables = select_usable_sources(network)
        if len(network.links) < MIN_LINK_COUNT or not (layers or tables):
            missing = f"{len(network.links)} links" if layers or tables else "no usable gene layer or attributes"
            raise InputError(
                f"learned requires a gene layer and at least {MIN_LINK_COUNT} gene-phenotype links for training; the "
                f"selected layers have {missing}. Load more, or use another method.",
                code="insufficient_data",
                link_count=len(network.links),
            )
        self.network = network
        roles = [(layer.name, layer.provenance.format, layer.provenance.hierarchy) for layer in network.layers]
        key = MODEL_VERSION, parameters_json, network.checksum, repr([roles, [layer.name for layer in layers]])
        self.features, self.perceptron, self.equivalence_classes = load_or_compute_record(
            TrainedModel, lambda: _build_trained_model(network, member_count, seed), *key
        )
        self.genes = self.features.evidence.genes

    def find_usable_seeds(self, seeds: Seeds) -> NDArray[np.bool_]:
        is_usable = self._is_direct(seeds.nodes)
        if not is_usable.all():
            is_usable[~is_usable] = np.diff(self._annotated_genes[seeds.nodes[~is_usable]].indptr) > 0
        return is_usable

    def compute_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[Any]:
        """By gene: the probability of being the target, given that the target is a non-seed gene of the graph."""
        scores = np.zeros((len(seed_sets), len(self.network)))
        for start in range(0, len(seed_sets), QUERIES_PER_BLOCK):
            batch = seed_sets[start : start + QUERIES_PER_BLOCK]
            with limit_blas_threads():
                targets = self._build_targets(batch)
                signals, traits = self.features.compute_signals(targets).values, self.features.link_statistics.traits
                block = self.perceptron.compute_scores(signals, traits, targets.query_features)
                block += SEEDED_LOG_ODDS * targets.seeded
            for row, seeds, log_odds in zip(scores[start:], batch, block.T.astype(np.float64), strict=False):
                # Structurally equivalent genes must tie despite rounding errors.
                is_seed = np.isin(self.genes, seeds.nodes)
                log_odds = compute_group_means(log_odds, np.where(is_seed, len(self.genes), self.equivalence_classes))
                log_odds[is_seed] = log_odds.min()
                probabilities = np.exp(np.maximum(log_odds - log_odds.max(), -600))
                row[self.genes] = probabilities / probabilities.sum()
        return scores

    def list_reasons(self, seeds: Seeds, nodes: Sequence[int]) -> list[list[Reason]]:
        builder = ReasonBuilder(self.features, self.perceptron, self._build_targets([seeds]), self.network)
        return [*map(builder.list_reasons, nodes)]

    def _build_targets(self, seed_sets: Sequence[Seeds]) -> Targets:
        queries = [*map(self._build_query, seed_sets)]
        return build_targets(queries, self.genes, self.features.diseases, self.features.link_statistics.links)

    def _build_query(self, seeds: Seeds) -> Query:
        """A seed such as a GO term, a pathway or a drug is expanded to its genes, which divide its weight equally."""
        if (is_direct := self._is_direct(seeds.nodes)).all():
            return Query(seeds.nodes, seeds.weights)
        annotated_genes = self._annotated_genes[seeds.nodes[~is_direct]]
        weights = annotated_genes.T @ (seeds.weights[~is_direct] / np.maximum(annotated_genes.sum(axis=1), 1))
        weights[seeds.nodes[is_direct]] += seeds.weights[is_direct]
        return Query(np.flatnonzero(weights), weights[weights > 0])

    def _is_direct(self, nodes: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether each node is a gene, a disease, or a term that annotates diseases."""
        return self._is_gene_or_disease[nodes] | (np.diff(self.features.diseases.ancestors.indptr)[nodes] > 0)

    @cached_property
    def _is_gene_or_disease(self) -> NDArray[np.bool_]:
        return self.network.get_type_mask("gene") | self.network.get_type_mask(self.network.disease_type)

    @cached_property
    def _annotated_genes(self) -> sparse.csr_array:
        """By node: the genes that are annotated with it or with a descendant."""
        network = self.network
        layers = (layer for layer in network.layers if layer.is_bipartite and "gene" in layer.between)
        gene_selector = sparse.diags_array(network.get_type_mask("gene").astype(np.float32))
        return (gene_selector @ build_adjacency(network, layers) @ build_ancestor_matrix(network)).minimum(1).T.tocsr()


def _build_trained_model(network: Network, member_count: int, seed: int) -> TrainedModel:
    layers, tables = select_usable_sources(network)
    used = [layer.name for layer in layers] + [table.name for table in tables]
    gene_layers = [
        layer.name for layer in network.layers if "gene" in layer.between and network.disease_type not in layer.between
    ]
    if unused := [name for name in (*gene_layers, *(table.name for table in network.attributes)) if name not in used]:
        log.info(
            "training_sources_excluded",
            f"learned excludes {format_list(unused)}: derived from the training links, or not gene data.",
            sources=unused,
        )
    with limit_blas_threads():
        features, perceptron = train_model(network, member_count, seed)
    return TrainedModel(features, perceptron, _find_equivalence_classes(network, features))


def _find_equivalence_classes(network: Network, features: Features) -> NDArray[np.intp]:
    union, genes = Union(network, heterogeneous=True), features.evidence.genes
    between_types = build_adjacency(network, (layer for layer in network.layers if layer.is_bipartite))[genes]
    weight_hashes = between_types @ np.random.default_rng(0).random(len(network))  # the union is unweighted
    neighbours = np.where(union.local_indices[genes] < 0, -1, union.equivalence_classes[union.local_indices[genes]])
    signatures = np.column_stack([neighbours, weight_hashes.round(9), features.link_statistics.traits.round(3)])
    return np.unique(signatures, axis=0, return_inverse=True)[1]
