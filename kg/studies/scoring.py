"""Combine a gene's association signal with predictions from other chromosomes, annotation coverage and seeds."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveFloat

from kg.core.explanations import Reason
from kg.core.network import Network
from kg.core.seeds import Seeds
from kg.core.terms import build_adjacency, build_ancestor_matrix, list_disease_annotation_layers
from kg.errors import InputError
from kg.methods.base import Method, Scorer
from kg.methods.learned.blocks import QUERIES_PER_BLOCK, limit_blas_threads
from kg.methods.learned.evidence import Evidence
from kg.methods.learned.reasons import MAX_REASON_COUNT, compute_positive_fractions

from .regression import apply_kernels, fit_kernel_ridge

# The terms of the log odds, as explanations name them.
SIGNAL_TERM, COVERAGE_TERM, SEED_TERM = "association signal", "annotation coverage", "seed similarity"
STUDY_TERM = "other chromosomes"
SEED_COLUMN = QUERIES_PER_BLOCK - 1  # the other columns of a block belong to chromosomes
HALF_ODDS_DISTANCE_BASES = 25_000  # from the lead variant
SEED_BONUS = 4  # in standard deviations, for a gene that is a seed or is linked to one


class Loci(Method):
    """The weights are log odds. All but `own` are per standard deviation over all genes."""

    name = "loci"
    description = (
        "combines a gene's association signal, its annotation coverage, "
        "and its similarity to associated genes on other chromosomes"
    )
    citation = "the last after PoPS, Weeks et al., Nat Genet 55:1267 (2023)"
    ranked_types = ("gene",)
    uses_evidence = True
    gives_reasons = True
    supports_p_values = False

    own: NonNegativeFloat = 1.0
    study: NonNegativeFloat = 1.0
    described: NonNegativeFloat = 0.7
    seeded: NonNegativeFloat = 0.5
    penalty: PositiveFloat = 10

    @property
    def term_weights(self) -> list[float]:
        return [self.own, self.study, self.described, self.seeded]

    def prepare(self, network: Network) -> Scorer:
        raise InputError("A run of `kgrank loci` cannot be repeated. Run that command again.", code="invalid_option")


class LocusScorer(Scorer):
    """`genes` is the table from `StudyFile`, with a column `node`: the gene's index in the network, or -1."""

    def __init__(self, network: Network, method: Loci, genes: pd.DataFrame, seeds: Seeds):
        self.network, self.method, self.genes = network, method, genes
        ancestors = build_ancestor_matrix(network)
        with limit_blas_threads():
            self.evidence = Evidence.from_network(network, ancestors)
            if not self.evidence.sources:
                message = "`loci` needs a gene layer or gene annotations, and the selected layers have none."
                raise InputError(message, code="insufficient_data")
            row_of_node = np.full(len(network) + 1, -1)
            row_of_node[self.evidence.genes] = np.arange(len(self.evidence.genes))
            self.rows = row_of_node[genes["node"].to_numpy()]  # of the blocks
            self.columns = genes["chromosome"].factorize(sort=True)[0] % SEED_COLUMN
            self.seed_weights = _compute_seed_gene_weights(network, seeds, ancestors)[self.evidence.genes]
            self.targets = self._build_targets()
            training_mask = self._build_training_mask()
            self.coefficients = fit_kernel_ridge(self.evidence, self.targets, training_mask, method.penalty)
            self.predictions = np.array(apply_kernels(self.evidence, self.coefficients))  # by source, gene and column
        self.terms = self._compute_terms()

    def compute_probabilities(self, method: Loci | None = None) -> pd.Series:
        """The softmax of the log odds within each locus. `method` overrides the weights."""
        loci, log_odds = self.genes["locus"], self.terms @ (method or self.method).term_weights
        odds = np.exp(log_odds - log_odds.groupby(loci).transform("max"))
        return (odds / odds.groupby(loci).transform("sum")).where(loci != "")

    def compute_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[Any]:
        scores = np.zeros(len(self.network) + 1)
        scores[self.genes["node"]] = self.compute_probabilities().fillna(0)
        return np.tile(scores[:-1], (len(seed_sets), 1))

    def list_reasons(self, seeds: Seeds, nodes: Sequence[int]) -> list[list[Reason]]:
        return [self._list_gene_reasons(int(np.flatnonzero(self.genes["node"] == node)[0])) for node in nodes]

    def _compute_signal_log_odds(self) -> pd.Series:
        """From a gene's z-score, or else from its distance to the lead variant."""
        z_scores = self.genes["z"].clip(lower=1)
        log_odds = 1.5 * np.log(z_scores / z_scores.groupby(self.genes["locus"]).transform("max"))
        return log_odds.fillna(-np.log1p(self.genes["distance"] / HALF_ODDS_DISTANCE_BASES)).fillna(0)

    def _build_targets(self) -> NDArray[np.float32]:
        """The study's signal, with equal weight for each locus; in `SEED_COLUMN`, the seed weights."""
        genes, odds = self.genes, np.exp(4 * self._compute_signal_log_odds())
        shares = (odds / odds.groupby(genes["locus"]).transform("sum")).where(genes["locus"] != "", 0)
        signal = _compute_z_scores(np.sqrt(shares)) + _compute_z_scores(genes["z"].clip(-3, 6).fillna(0))
        targets = np.zeros((len(self.evidence.genes), QUERIES_PER_BLOCK), np.float32)
        targets[self.rows[self.rows >= 0]] = signal[self.rows >= 0, None]
        targets[:, SEED_COLUMN] = self.seed_weights
        return targets

    def _build_training_mask(self) -> NDArray[np.bool_]:
        mask, is_in_graph = np.zeros((len(self.evidence.genes), QUERIES_PER_BLOCK), bool), self.rows >= 0
        mask[self.rows[is_in_graph]] = self.columns[is_in_graph, None] != np.arange(QUERIES_PER_BLOCK)
        mask[:, SEED_COLUMN] = True
        return mask

    def _compute_terms(self) -> pd.DataFrame:
        """The values that `Loci.term_weights` multiply. A gene that is not in the graph has the minimum coverage."""
        total, is_in_graph = self.predictions.sum(axis=0), self.rows >= 0
        counts = [np.diff(source.profiles.indptr) for source in self.evidence.sources if not source.dense.size]
        coverage = sum((_compute_z_scores(np.log1p(count)) for count in counts), np.zeros(len(self.seed_weights)))
        similarity = _compute_z_scores(total[:, SEED_COLUMN]).clip(max=SEED_BONUS) + SEED_BONUS * self.seed_weights
        predicted = total[self.rows, self.columns]
        terms = {
            SIGNAL_TERM: self._compute_signal_log_odds(),
            STUDY_TERM: _compute_z_scores(np.where(is_in_graph, predicted, predicted.mean())),
            COVERAGE_TERM: _compute_z_scores(np.where(is_in_graph, coverage[self.rows], coverage.min())),
            SEED_TERM: np.where(is_in_graph, similarity[self.rows], 0),
        }
        return pd.DataFrame(terms, self.genes.index)

    def _list_gene_reasons(self, index: int) -> list[Reason]:
        """The terms in which a gene exceeds the mean of its locus, and the evidence that links it to other loci."""
        row, column, terms = self.rows[index], self.columns[index], self.terms * self.method.term_weights
        locus_means = terms[self.genes["locus"] == self.genes["locus"].iloc[index]].mean()
        shares = pd.Series(compute_positive_fractions((terms.iloc[index] - locus_means).to_numpy()), terms.columns)
        reasons = [
            Reason("reason", name, share) for name, share in shares.sort_values(ascending=False).items() if share
        ]
        if not shares[STUDY_TERM]:
            return reasons
        coefficients, predictions = self.coefficients[:, column], self.predictions[:, :, column]
        signal = np.maximum(coefficients, 0) ** 3
        source_shares = shares[STUDY_TERM] * compute_positive_fractions(
            predictions[:, row] - np.median(predictions, axis=1)
        )
        sources, annotations, gene_shares = Counter[str](), Counter[int](), np.zeros(len(signal))
        for source, share in zip(self.evidence.sources, source_shares.tolist(), strict=True):
            sources[source.name] = share
            gene_shares += share * compute_positive_fractions(source.compute_similarity_to(row) * signal)
            if len(source.terms):
                term_shares = compute_positive_fractions(
                    source.profiles[[row]].toarray()[0] * (source.profiles.T @ coefficients)
                )
                mask = term_shares > 0
                annotations.update(
                    dict(zip(source.terms[mask].tolist(), (share * term_shares[mask]).tolist(), strict=True))
                )
        genes = Counter(dict(zip(self.evidence.genes.tolist(), gene_shares.tolist(), strict=True)))
        reasons += [Reason("source", name, share) for name, share in (+sources).most_common(MAX_REASON_COUNT)]
        for part, nodes in (("annotation", annotations), ("similar gene", genes)):
            reasons += [
                Reason(part, self.network.labels[node], share, node)
                for node, share in (+nodes).most_common(MAX_REASON_COUNT)
            ]
        return reasons


def _compute_seed_gene_weights(network: Network, seeds: Seeds, ancestors: Any) -> NDArray[np.float32]:
    """By node: the weights of gene seeds, and of genes linked to other seeds. A term also covers its diseases."""
    weights = np.zeros(len(network), np.float32)
    if not len(seeds.nodes):
        return weights
    weights[seeds.nodes] = seeds.weights / seeds.weights.max()
    non_gene_weights = ancestors @ (weights * ~network.get_type_mask("gene"))
    annotations = build_adjacency(network, list_disease_annotation_layers(network))
    non_gene_weights += annotations @ (non_gene_weights * ~network.get_type_mask(network.disease_type))
    links = build_adjacency(
        network, (layer for layer in network.layers if layer.is_bipartite and "gene" in layer.between)
    )
    gene_weights = np.minimum(weights + links @ non_gene_weights, 1) * network.get_type_mask("gene")
    if not gene_weights.any():
        message = "No gene is linked to these seeds. Use known genes, or a disease that has known genes."
        raise InputError(message, code="insufficient_data")
    return gene_weights


def _compute_z_scores(values: Any) -> NDArray[np.float64]:
    values = np.asarray(values, np.float64)
    return (values - values.mean()) / (values.std() or 1)
