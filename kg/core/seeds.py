"""Seeds as node indices in a network."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

MIN_RELATIVE_WEIGHT = 1e-4  # of the largest weight; the score test and the coherence test ignore seeds below it


class Seeds(NamedTuple):
    """Distinct nodes, in network order, with positive weights."""

    nodes: NDArray[np.intp]
    weights: NDArray[np.float64]
    excluded: NDArray[np.intp] = np.empty(0, np.intp)  # features that a patient is known not to have

    @classmethod
    def from_nodes(cls, nodes: ArrayLike) -> Seeds:
        unique_nodes = np.unique(np.asarray(nodes, np.intp))
        return cls(unique_nodes, np.ones(len(unique_nodes)))

    def select_seeds(self, mask: NDArray[np.bool_]) -> Seeds:
        return Seeds(self.nodes[mask], self.weights[mask], self.excluded)


def get_seed_coordinates(seed_sets: Sequence[Seeds]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and column index of each seed, in a matrix of `seed_sets` by nodes."""
    rows = np.repeat(np.arange(len(seed_sets)), [len(seeds.nodes) for seeds in seed_sets])
    return rows, np.concatenate([seeds.nodes for seeds in seed_sets])
