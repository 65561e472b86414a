"""The `Scorer` interface of the likelihood model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kg.core.explanations import Reason
from kg.core.seeds import Seeds
from kg.methods.base import Scorer

from .model import LikelihoodModel
from .reasons import PatientComparison


class MatchScorer(Scorer):
    block_size = exact_block_size = 64
    threads = 1  # the arrays are too small to benefit from threads

    def __init__(self, model: LikelihoodModel):
        self.model = model

    def find_usable_seeds(self, seeds: Seeds) -> NDArray[np.bool_]:
        return self.model.is_feature[seeds.nodes]

    def compute_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[Any]:
        return self.model.compute_scores(seed_sets)

    def list_reasons(self, seeds: Seeds, nodes: Sequence[int]) -> list[list[Reason]]:
        return [*map(PatientComparison(self.model, seeds).list_reasons, nodes)]
