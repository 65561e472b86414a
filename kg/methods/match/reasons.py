"""Compare a patient with a disease: matched, unexplained and excluded features, and those to check next."""

from collections.abc import Iterator
from math import nan

import numpy as np

from kg.core.explanations import Reason
from kg.core.seeds import Seeds

from .model import LikelihoodModel

MAX_ANCESTOR_BACKGROUND = 0.1  # an ancestor term that is more frequent over all diseases is not a match
MIN_SUGGESTED_FREQUENCY = 0.3
MAX_SUGGESTED_FEATURES = 5
MAX_DISEASES_PER_GENE = 3


class PatientComparison:
    def __init__(self, model: LikelihoodModel, seeds: Seeds):
        self.model, self.seeds, self.terms = model, seeds, model.weight_terms(seeds)
        self.labels, self.scores = model.network.labels, model.compute_scores([seeds])[0]

    def list_reasons(self, node: int) -> list[Reason]:
        """A gene's reasons are its diseases, followed by the reasons of the best one."""
        start = self.model.disease_span.start
        if start <= node < self.model.disease_span.stop:
            row = node - start
            return [*self._match_features(row), *self._find_excluded_features(row), *self._suggest_features(row)]
        diseases = sorted((start + self.model.links[[node]].indices).tolist(), key=lambda index: -self.scores[index])
        reasons = [
            Reason("disease", self.labels[disease], float(self.scores[disease] / self.scores[node]), disease)
            for disease in diseases[:MAX_DISEASES_PER_GENE]
            if self.scores[disease] > 0
        ]
        return reasons + self.list_reasons(diseases[0])

    def _match_features(self, disease: int) -> list[Reason]:
        model, terms, reasons = self.model, self.terms.nodes.tolist(), []
        contributions = self.terms.weights * [model.get_log_ratios(term)[disease] for term in terms]
        for index in np.argsort(-contributions, kind="stable"):
            term, share = terms[index], float(contributions[index] / contributions.sum())
            ancestor = max(model.get_lineage(term).tolist(), key=lambda node: self._compute_ratio(term, node, disease))
            if not contributions[index] or (ancestor != term and model.background[ancestor] > MAX_ANCESTOR_BACKGROUND):
                reasons.append(Reason("unexplained", self.labels[term], share, term))
                continue
            annotated_term, frequency = self._find_annotation(disease, ancestor)
            qualifier = "" if ancestor in (term, annotated_term) else f", through {self.labels[ancestor]}"
            if annotated_term != term:
                qualifier += f" (the disease has {self.labels[annotated_term]})"
            reasons.append(Reason("match", self.labels[term], share, term, frequency, qualifier))
        return sorted(reasons, key=lambda reason: reason.part)

    def _compute_ratio(self, term: int, ancestor: int, disease: int) -> float:
        diseases, ratios = self.model.compute_ratios(term, ancestor)
        return float(ratios[diseases == disease].sum())

    def _find_annotation(self, disease: int, term: int) -> tuple[int, float]:
        """The disease's annotation of `term`, or else of its most frequent descendant. `(-1, nan)` if it has none."""
        matches = [pair for pair in self._list_annotations(disease) if term in self.model.get_lineage(pair[0])]
        return max(matches, key=lambda pair: (pair[0] == term, np.nan_to_num(pair[1])), default=(-1, nan))

    def _list_annotations(self, disease: int) -> Iterator[tuple[int, float]]:
        """Pairs of term and frequency."""
        matrix = self.model.frequencies
        row = slice(*matrix.indptr[disease : disease + 2])
        return zip(matrix.indices[row].tolist(), matrix.data[row].tolist(), strict=True)

    def _find_excluded_features(self, disease: int) -> Iterator[Reason]:
        for term in self.seeds.excluded.tolist():
            annotated_term, frequency = self._find_annotation(disease, term)
            if annotated_term >= 0:
                yield Reason("excluded", self.labels[term], nan, term, frequency)

    def _suggest_features(self, disease: int) -> list[Reason]:
        """Features that are frequent in this disease, rare in others, and neither observed nor excluded."""
        model = self.model
        observed = {ancestor for term in self.terms.nodes.tolist() for ancestor in model.get_lineage(term).tolist()}
        assessed = {*self.terms.nodes.tolist(), *self.seeds.excluded.tolist()}
        reasons = [
            Reason("check next", self.labels[term], nan, term, frequency)
            for term, frequency in self._list_annotations(disease)
            if term not in observed
            and assessed.isdisjoint(model.get_lineage(term).tolist())
            and not frequency < MIN_SUGGESTED_FREQUENCY
        ]
        reasons.sort(key=lambda item: -(np.nan_to_num(item.frequency, nan=0.5) ** 2) * model.information[item.node])
        return reasons[:MAX_SUGGESTED_FEATURES]
