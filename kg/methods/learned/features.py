"""The features of a gene for a query: its similarity to the genes that are known to match the query."""

from typing import NamedTuple

import numpy as np

from .blocks import (
    QUERIES_PER_BLOCK,
    Block,
    Floats,
    compress_range,
    multiply_block,
    multiply_transposed,
    normalise_columns,
    scale_columns_to_max,
)
from .diseases import Diseases
from .evidence import Evidence, Weights
from .link_statistics import LINKS_SOURCE, LinkStatistics
from .targets import Targets

RIDGE_SOURCE = "all sources"
# Exponents of the regression targets. Propagation along disease layers is too peaked, so it is flattened.
SIMILAR_EXPONENT, NEARBY_EXPONENT = 1.25, 0.4


class Signals:
    """Feature blocks by gene, each with the name of its data source."""

    def __init__(self, max_count: int, gene_count: int):
        self._buffer = np.empty((max_count, gene_count, QUERIES_PER_BLOCK), np.float32)
        self.sources: list[str] = []

    def allocate_block(self, source: str) -> Block:
        """Append an uninitialised block and return it."""
        self.sources.append(source)
        return self._buffer[len(self.sources) - 1]

    def add_block(self, source: str, block: Block) -> None:
        self.allocate_block(source)[:] = block

    @property
    def values(self) -> Floats:
        """By signal, gene and query."""
        return self._buffer[: len(self.sources)]


class Features(NamedTuple):
    evidence: Evidence
    diseases: Diseases
    link_statistics: LinkStatistics

    def compute_signals(self, targets: Targets) -> Signals:
        evidence, link_statistics = self.evidence, self.link_statistics
        signals_per_target = len(evidence.sources) + len(evidence.adjacencies) + 3
        max_count = (3 + len(targets.nearby)) * signals_per_target + len(targets.by_layer)
        signals = Signals(max_count + 2 * len(self.diseases.term_mappings), len(evidence.genes))
        for target in (targets.seeded, *targets.nearby):
            self._add_source_signals(weights := Weights.from_block(link_statistics.normalise_target(target)), signals)
            self._add_layer_signals(weights, signals)
        if len(self.diseases.terms):
            cubed_similarity = link_statistics.normalise_target(targets.similar * np.square(targets.similar))
            self._add_source_signals(Weights.from_block(cubed_similarity), signals)
        for target in targets.by_layer:
            signals.add_block(LINKS_SOURCE, np.log1p(1000 * target))
        self._add_ridge_signals(targets, signals)
        for mapping in self.diseases.term_mappings:
            source = evidence.sources[mapping.source]
            for matches in (mapping.matches, mapping.ancestor_matches):
                terms = np.minimum(multiply_block(matches, targets.terms), 1) * mapping.idf[:, None]
                multiply_block(source.profiles, normalise_columns(terms), signals.allocate_block(source.name))
        return signals

    def _add_source_signals(self, weights: Weights, signals: Signals) -> None:
        """Add each gene's weight, and each source's propagated weights relative to those of all linked genes."""
        signals.add_block(LINKS_SOURCE, weights.block)
        compress_range(signals.values[-1], np.float32(0.01), np.zeros(len(weights.block), np.float32))
        baselines, floors = self.link_statistics.baselines, self.link_statistics.floors
        for source, baseline, floor in zip(self.evidence.sources, baselines, floors, strict=True):
            block = signals.allocate_block(source.name)
            if len(weights.nonzero_rows):
                source.propagate_weights(weights, block)
            else:
                block[:] = 0
            compress_range(block, floor, baseline)

    def _add_layer_signals(self, weights: Weights, signals: Signals) -> None:
        """Add one propagation step along each gene layer, and up to four along their sum."""
        zero_baselines = np.zeros(len(weights.block), np.float32)
        for adjacency in self.evidence.adjacencies:
            first = multiply_transposed(adjacency.matrix, *weights)
            signals.add_block(adjacency.name, first)
            compress_range(signals.values[-1], np.float32(0.01), zero_baselines)
        for adjacency in self.evidence.adjacencies[-1:]:
            second = multiply_block(adjacency.matrix, first, signals.allocate_block(adjacency.name))
            third = multiply_block(adjacency.matrix, second)
            signals.add_block(adjacency.name, third + multiply_block(adjacency.matrix, third))
            for block in signals.values[-2:]:
                compress_range(block, np.float32(0.001), zero_baselines)

    def _add_ridge_signals(self, targets: Targets, signals: Signals) -> None:
        """Add each source's term of a kernel ridge regression on the linked genes, and the sum of the terms."""
        coefficients = self.link_statistics.compute_coefficients(self._build_ridge_target(targets))
        source_weights = self.diseases.compute_source_weights(self.evidence)
        for source, weight in zip(self.evidence.sources, source_weights, strict=True):
            weights = Weights(weight * coefficients, self.link_statistics.fitted_genes)
            source.propagate_weights(weights, signals.allocate_block(source.name))
        signals.values[-len(self.evidence.sources) :].sum(axis=0, out=signals.allocate_block(RIDGE_SOURCE))

    def _build_ridge_target(self, targets: Targets) -> Block:
        """By fitted gene."""
        seeded, similar, *nearby = (
            block[self.link_statistics.fitted_genes] for block in (targets.seeded, targets.similar, *targets.nearby)
        )
        if len(self.diseases.terms) or not nearby:
            return np.maximum(similar**SIMILAR_EXPONENT, seeded)
        return np.maximum(scale_columns_to_max(np.sum(nearby, axis=0)) ** NEARBY_EXPONENT, seeded)
