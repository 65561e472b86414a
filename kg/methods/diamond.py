"""DIAMOnD: expand the disease module one gene at a time (Ghiassian et al. 2015)."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from kg.core.network import Network
from kg.core.seeds import Seeds

from .base import Method
from .union import Union, UnionScorer
lazy from .kernels.diamond import grow_module


class Diamond(Method):
    """Each step adds the neighbour with the smallest hypergeometric p-value. Earlier steps score higher."""

    name = "diamond"
    description = "expands a module from the seeds, one gene at a time"
    citation = "Ghiassian et al., PLoS Comput Biol 11:e1004120 (2015)"
    ranked_types = ("gene",)
    uses_links = False
    supports_p_values = False
    uses_seed_weights = False

    alpha: Annotated[int, Field(ge=1, le=1000)] = 1  # the multiplicity of an original seed
    steps: PositiveInt = 5000

    def prepare(self, network: Network) -> DiamondScorer:
        return DiamondScorer(Union(network, heterogeneous=False), self.alpha, self.steps)


class DiamondScorer(UnionScorer):
    def __init__(self, union: Union, alpha: int, steps: int):
        super().__init__(union)
        self.alpha, self.steps = alpha, min(steps, len(union.nodes))

    def expand_module(self, seeds: Seeds) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The nodes in the order in which they are added, and the log of each one's tail probability."""
        return tuple(grow_module(*self.union.csr_arrays, seeds.nodes, self.alpha, self.steps))

    def local_scores(self, seeds: Seeds) -> NDArray[np.float64]:
        added_nodes, scores = self.expand_module(seeds)[0], np.zeros(len(self.union.nodes))
        scores[added_nodes] = 1 - np.arange(len(added_nodes)) / self.steps
        return scores
