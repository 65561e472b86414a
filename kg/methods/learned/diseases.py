"""Disease features that do not depend on genes: annotation terms, and the layers among diseases."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kg.core.network import Network
from kg.core.terms import build_adjacency, is_ontology, list_disease_annotation_layers

from .blocks import EPSILON, Floats, compute_row_norms, normalise_adjacency, to_float32_csr
from .evidence import Evidence

COMPONENT_COUNT = 16  # principal axes that describe the query's disease class to the model
INFORMATION_EXPONENT = 0.85  # applied to a term's information content to give its weight


class TermMapping(NamedTuple):
    """Maps disease terms to the terms of a source, such as human phenotypes to mouse phenotypes."""

    source: int
    matches: sparse.csr_array  # the source's columns by `Diseases.terms`
    ancestor_matches: sparse.csr_array  # the same, including the ancestors of the matches
    idf: Floats  # the inverse document frequency of the source's columns


class Diseases(NamedTuple):
    nodes: NDArray[np.intp]
    terms: NDArray[np.intp]  # the nodes that annotate a disease
    ancestors: sparse.csr_array  # all nodes by `terms`
    annotations: sparse.csr_array  # `terms` by diseases: 1 for an inherited term, 2 for a direct one
    information: Floats  # of each term
    profiles: sparse.csr_array  # diseases by `terms`, as unit vectors
    components: Floats  # `terms` by the principal axes of the profiles
    term_mappings: list[TermMapping]
    adjacencies: list[sparse.csr_array]  # the normalised adjacency of each disease layer, then of their sum

    @classmethod
    def from_network(cls, network: Network, ancestors: sparse.csr_array, evidence: Evidence) -> Diseases:
        order = network.structural_order
        nodes = order[network.get_type_mask(network.disease_type)[order]]
        direct = build_adjacency(network, list_disease_annotation_layers(network))[nodes].minimum(1)
        inherited = (direct @ ancestors).minimum(1) + direct
        counts = (inherited > 0).sum(axis=0)
        terms = order[counts[order] > 0]
        inherited = inherited[:, terms]
        information = np.log((np.count_nonzero(inherited.sum(axis=1)) + 1) / counts[terms]) ** INFORMATION_EXPONENT
        profiles = inherited @ sparse.diags_array(information) if len(terms) else inherited
        profiles = to_float32_csr(sparse.diags_array(1 / np.maximum(compute_row_norms(profiles), EPSILON)) @ profiles)
        layers = [layer for layer in network.get_layers_within(network.disease_type) if not layer.provenance.from_links]
        matrices = [build_adjacency(network, [layer])[nodes][:, nodes] for layer in layers]
        return cls(
            nodes,
            terms,
            to_float32_csr(ancestors[:, terms]),
            to_float32_csr(inherited.T),
            information.astype(np.float32),
            profiles,
            _compute_principal_axes(profiles),
            _build_term_mappings(network, ancestors, evidence, terms),
            [normalise_adjacency(matrix) for matrix in ([*matrices, sum(matrices)] if len(matrices) > 1 else matrices)],
        )

    def compute_source_weights(self, evidence: Evidence) -> list[float]:
        """For the ridge regression. Phenotypes and scalar attributes are less redundant, so they weigh more."""
        weights = [2.0 if source.is_scalar else 1.0 for source in evidence.sources]
        for bridge in self.term_mappings:
            weights[bridge.source] = 2.5
        return [weight / len(weights) for weight in weights]


def _compute_principal_axes(profiles: sparse.csr_array) -> Floats:
    """By subspace iteration."""
    shape = profiles.shape[1], min(COMPONENT_COUNT, *profiles.shape)
    axes = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(8 if axes.size else 0):
        axes = np.linalg.qr(profiles.T @ (profiles @ axes))[0]
    return axes


def _build_term_mappings(
    network: Network, ancestors: sparse.csr_array, evidence: Evidence, terms: NDArray[np.intp]
) -> list[TermMapping]:
    excluded_types = {"gene", network.disease_type}
    layers = [layer for layer in network.layers if excluded_types.isdisjoint(layer.between) and not is_ontology(layer)]
    matches = build_adjacency(network, layers)[terms]
    ancestor_matches, term_mappings = matches @ ancestors, []
    for source_index, source in enumerate(evidence.sources):
        if (source_matches := matches[:, source.terms]).nnz:
            idf = np.log1p(len(evidence.genes) / (source.profiles > 0).sum(axis=0)).astype(np.float32)
            source_ancestors = to_float32_csr(ancestor_matches[:, source.terms].T)
            term_mappings.append(TermMapping(source_index, to_float32_csr(source_matches.T), source_ancestors, idf))
    return term_mappings
