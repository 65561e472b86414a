"""Attribute a gene's score to data sources, shared annotations and known genes."""

from collections import Counter

import numpy as np

from kg.core.explanations import Reason
from kg.core.network import Network

from .blocks import Floats
from .features import RIDGE_SOURCE, Features
from .link_statistics import LINKS_SOURCE
from .perceptron import Perceptron
from .targets import SEEDED_LOG_ODDS, Targets

MAX_REASON_COUNT = 5  # of annotations, and of known genes


class ReasonBuilder:
    """A gene's score difference from the median gene is attributed to its features, and summed by data source.

    Each source's fraction is then divided among the known genes and annotations that cause the similarity there.
    """

    def __init__(self, features: Features, perceptron: Perceptron, targets: Targets, network: Network):
        self.features, self.perceptron, self.targets, self.network = features, perceptron, targets, network
        self.genes, self.sources = features.evidence.genes, features.evidence.sources
        signals, traits = features.compute_signals(targets), features.link_statistics.traits
        query_features = np.broadcast_to(targets.query_features[:, 0], (len(traits), len(targets.query_features)))
        self.gene_features = np.hstack([signals.values[:, :, 0].T, traits, query_features])
        self.median = np.median(self.gene_features, axis=0)
        self.feature_sources = [*signals.sources, *features.link_statistics.trait_sources]
        # A known gene is relevant if it is a seed, is linked to one, or has a disease similar to the query.
        columns = (block[:, 0] for block in (targets.seeded, targets.similar**6, *targets.nearby[:1]))
        self.relevance = sum((column / column.sum() for column in columns if column.any()), np.zeros(len(traits)))

    def list_reasons(self, node: int) -> list[Reason]:
        gene = int(np.flatnonzero(self.genes == node)[0])
        by_source = _to_fractions(self._sum_by_source(gene))
        by_gene, annotations = np.zeros(len(self.relevance)), Counter[int]()
        for source_index, source in enumerate(self.sources):
            if fraction := by_source.get(source.name):
                by_gene += fraction * compute_positive_fractions(source.compute_similarity_to(gene) * self.relevance)
                if len(source.terms):
                    by_term = fraction * compute_positive_fractions(self._score_annotations(source_index, gene))
                    mask = by_term > 0
                    annotations.update(dict(zip(source.terms[mask].tolist(), by_term[mask], strict=True)))
        top_indices = np.argsort(-by_gene)[:MAX_REASON_COUNT]
        top_genes = [(int(self.genes[index]), by_gene[index]) for index in top_indices if by_gene[index] > 0]
        labels, top_terms = self.network.labels, annotations.most_common(MAX_REASON_COUNT)
        return [
            *(Reason("source", name, fraction) for name, fraction in by_source.items()),
            *(Reason("annotation", labels[term], float(fraction), term) for term, fraction in top_terms),
            *(Reason("known gene", labels[other], float(fraction), other) for other, fraction in top_genes),
        ]

    def _sum_by_source(self, gene: int) -> Counter[str]:
        contributions = self.perceptron.compute_contributions(self.gene_features[gene], self.median).astype(float)
        total_index = self.feature_sources.index(RIDGE_SOURCE)  # the sum of the preceding signals, one per source
        ridge_terms = slice(total_index - len(self.sources), total_index)
        differences = (self.gene_features[gene] - self.median)[ridge_terms] * np.sign(contributions[total_index])
        contributions[ridge_terms] += contributions[total_index] * compute_positive_fractions(differences)
        contributions[total_index] = 0
        by_source = Counter({LINKS_SOURCE: SEEDED_LOG_ODDS * self.targets.seeded[gene, 0]})
        for name, contribution in zip(self.feature_sources, contributions, strict=False):
            by_source[name] += contribution
        return by_source

    def _score_annotations(self, source_index: int, gene: int) -> Floats:
        """Scores of the annotations that `gene` shares with the relevant genes, or that match the query's terms."""
        profiles = self.sources[source_index].profiles
        profile = profiles[[gene]].toarray()[0]
        relevance = np.where(np.arange(len(self.relevance)) == gene, 0, self.relevance)
        is_linked = np.diff(self.features.link_statistics.links.indptr) > 0
        centred_relevance = relevance - relevance.sum() * is_linked / is_linked.sum()
        shared = compute_positive_fractions(profile * (profiles.T @ centred_relevance))
        for mapping in (mapping for mapping in self.features.diseases.term_mappings if mapping.source == source_index):
            query_matches = np.minimum(mapping.matches @ self.targets.terms[:, 0], 1)
            shared += compute_positive_fractions(profile * mapping.idf**2 * query_matches)
        return shared


def compute_positive_fractions(values: Floats) -> Floats:
    """Clip negative values to 0, and scale the result to sum to 1."""
    positive = np.maximum(values, 0)
    return positive / (positive.sum() or 1)


def _to_fractions(contributions: Counter[str]) -> dict[str, float]:
    total = sum((+contributions).values())
    return {name: float(contribution / total) for name, contribution in (+contributions).most_common()}
