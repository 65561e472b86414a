"""The degree baseline."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kg.core.network import Network
from kg.core.seeds import Seeds

from .base import Method, Scorer


class Degree(Method):
    """A node's number of neighbours of the same type, independent of the seeds."""

    name = "degree"
    description = "ranks by degree and ignores the seeds, as a baseline"
    uses_links = False
    is_baseline = True

    def prepare(self, network: Network) -> Scorer:
        return ConstantScorer(network.neighbour_counts)


class ConstantScorer(Scorer):
    block_size = 32

    def __init__(self, scores: NDArray[np.float64]):
        self.scores = scores

    def compute_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[Any]:
        return np.tile(self.scores, (len(seed_sets), 1))
