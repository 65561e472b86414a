"""The likelihood ratio of each disease, given a patient's terms."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kg.core.network import Network
from kg.core.seeds import Seeds
from kg.core.terms import build_ancestor_matrix, is_undirected_ontology, list_feature_layers
from kg.errors import InputError, format_list, format_option, log

DEFAULT_FREQUENCY = 0.6  # for an annotation without one
FREQUENCY_EXPONENT = 0.7  # below 1, because a feature that a clinician has recorded is rarely incidental
OVERLAP_EXPONENT = 0.8  # at 1, two equivalent terms would count as one
SIZE_PSEUDOCOUNT = 2


class ModelParameters(NamedTuple):
    """The fields of `Match`."""

    broader: float
    trust: float
    size_power: float
    exclusion: float


class LikelihoodModel:
    def __init__(self, network: Network, parameters: ModelParameters):
        self.network, self.parameters = network, parameters
        self.frequencies = _build_frequency_matrix(network)  # diseases by nodes; NaN if the annotation has none
        self.disease_span, self.ancestors = network.spans[network.disease_type], build_ancestor_matrix(network)
        adjusted = self.frequencies.copy()
        adjusted.data = np.minimum(np.nan_to_num(adjusted.data, nan=DEFAULT_FREQUENCY), 0.99) ** FREQUENCY_EXPONENT
        sizes = adjusted.sum(axis=1)
        self.prior_odds = parameters.trust / (SIZE_PSEUDOCOUNT + sizes) ** parameters.size_power
        # Noisy-OR: a term is present if any of its descendants is.
        adjusted.data = np.log1p(-adjusted.data)
        self.probabilities = (adjusted @ self.ancestors).T.tocsr()  # nodes by diseases
        self.probabilities.data = -np.expm1(self.probabilities.data)
        self.background = self.probabilities.sum(axis=1) / np.count_nonzero(sizes > 0)  # the mean over diseases
        self.information = -np.log(np.clip(self.background, 1e-5, 1))
        self.is_feature = (self.ancestors @ (self.background > 0)) > 0
        genes, diseases = network.links.T
        entries = np.ones(len(genes)), (genes, diseases - self.disease_span.start)
        self.links = sparse.csr_array(entries, shape=(len(network), len(sizes)))
        self.get_log_ratios = lru_cache(2000)(self._compute_log_ratios)

    def __reduce__(self) -> tuple[Any, ...]:  # for Dask workers; the cache cannot be pickled
        return type(self), (self.network, self.parameters)

    def compute_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[Any]:
        """A disease's share of the total likelihood. A gene has the sum of its diseases' shares."""
        shares = np.array([self._compute_disease_shares(seeds) for seeds in seed_sets])
        scores = np.ascontiguousarray((self.links @ shares.T).T)
        scores[:, self.disease_span] = shares
        return scores

    def weight_terms(self, seeds: Seeds) -> Seeds:
        """The usable terms. Overlapping ones, such as two types of seizure, are down-weighted."""
        terms = seeds.select_seeds(self.is_feature[seeds.nodes])
        lineages = [self.get_lineage(term) for term in terms.nodes.tolist()]
        all_terms = np.unique(np.concatenate([terms.nodes, *lineages]))
        profiles = np.zeros((len(lineages), len(all_terms)))
        for profile, lineage in zip(profiles, lineages, strict=True):
            profile[all_terms.searchsorted(lineage)] = self.information[lineage] + 1e-9
        profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
        overlaps = np.square(profiles @ profiles.T).sum(axis=1)
        return terms._replace(weights=terms.weights / terms.weights.max(initial=0) / overlaps**OVERLAP_EXPONENT)

    def get_lineage(self, term: int) -> NDArray[np.intp]:
        """The term and its ancestors."""
        return self.ancestors.indices[self.ancestors.indptr[term] : self.ancestors.indptr[term + 1]]

    def compute_ratios(self, term: int, ancestor: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The diseases that have `ancestor`, and its probability in each over the background probability."""
        row = slice(*self.probabilities.indptr[ancestor : ancestor + 2])
        scale = (1 if ancestor == term else self.parameters.broader) / (self.background[ancestor] or 1)
        return self.probabilities.indices[row], self.probabilities.data[row] * scale

    def _compute_log_ratios(self, term: int) -> NDArray[np.float64]:
        """By disease, the log likelihood ratio of one term, maximised over its lineage."""
        max_ratios = np.zeros(len(self.prior_odds))
        for ancestor in self.get_lineage(term).tolist():
            np.maximum.at(max_ratios, *self.compute_ratios(term, ancestor))
        return np.log1p(max_ratios * self.prior_odds)

    def _compute_disease_shares(self, seeds: Seeds) -> NDArray[np.float64]:
        terms, log_odds = self.weight_terms(seeds), np.zeros(len(self.prior_odds))
        if not len(terms.nodes):
            return log_odds
        for term, weight in zip(terms.nodes.tolist(), terms.weights, strict=True):
            log_odds += weight * self.get_log_ratios(term)
        likelihoods = np.exp(np.maximum(log_odds - log_odds.max(), -600)) * (log_odds > 0)
        shares = likelihoods / (likelihoods.sum() or 1)
        # Applied after normalisation, so that an excluded feature raises no other disease's score.
        for term in seeds.excluded.tolist():
            row = slice(*self.probabilities.indptr[term : term + 2])
            shares[self.probabilities.indices[row]] *= 1 - self.parameters.exclusion * self.probabilities.data[row]
        return shares


def _build_frequency_matrix(network: Network) -> sparse.csr_array:
    if not (layers := list_feature_layers(network)):
        raise InputError(
            "match needs diseases that are annotated with terms, and the selected layers have none. "
            "Load phenotype.hpoa and hp.obo, or run `kgrank fetch human`.",
            code="insufficient_data",
        )
    outdated = [layer.name for layer in layers if layer.provenance.format == "hpoa" and layer.frequencies is None]
    if outdated := outdated + [layer.name for layer in network.layers if is_undirected_ontology(layer)]:
        log.warning(
            "layers_outdated",
            f"An older kgrank loaded {format_list(outdated)}, without feature frequencies or the ontology's "
            f"direction, which makes `match` less accurate. Load them again with {format_option('replace', True)}.",
            layers=outdated,
        )
    span, entries = network.spans[network.disease_type], []
    for layer in layers:
        edges = network.get_edges(layer)
        diseases, terms, weights = edges if layer.between[0] == network.disease_type else edges.swap_endpoints()
        # A user's table can give frequencies as edge weights.
        frequencies = np.where(weights < 1, weights, np.nan) if layer.frequencies is None else layer.frequencies
        entries.append(((diseases - span.start).astype(np.int64) * len(network) + terms, frequencies))
    keys, values = map(np.concatenate, zip(*entries, strict=True))
    keys, first_indices = np.unique(keys, return_index=True)
    shape = span.stop - span.start, len(network)
    return sparse.csr_array((values[first_indices], np.divmod(keys, len(network))), shape=shape)
