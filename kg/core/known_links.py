"""Find the nodes that the graph already links to the seeds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

from .network import Network
from .terms import FEATURE_TYPES, build_ancestor_matrix


@dataclass
class KnownLinks:
    network: Network

    def find_known_nodes(self, seeds: NDArray[np.intp]) -> NDArray[np.bool_]:
        """A mask of the nodes of another type that have an edge to a seed.

        A seed that is a phenotypic feature includes its descendant terms, and the genes of its diseases are known too.
        """
        network, known = self.network, self.network.find_linked_nodes(seeds)
        if len(features := seeds[self._is_feature[seeds]]):
            annotated = network.find_linked_nodes(np.unique(self._descendants[features].indices))
            diseases = np.flatnonzero(annotated & network.get_type_mask(network.disease_type))
            known |= annotated | (network.find_linked_nodes(diseases) & network.get_type_mask("gene"))
        return known

    @cached_property
    def _is_feature(self) -> NDArray[np.bool_]:
        feature_types = FEATURE_TYPES - {self.network.disease_type}
        return np.array([node_type in feature_types for node_type in self.network.ids])[self.network.type_codes]

    @cached_property
    def _descendants(self) -> sparse.csr_array:
        return build_ancestor_matrix(self.network).T.tocsr()
