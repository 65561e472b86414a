"""The typed explanation of a node's score, which scorers return and reports display."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Step(NamedTuple):
    """One edge of a path."""

    source: int
    target: int
    layers: dict[str, float]  # the edge weight by layer; several if the method merges layers


class Reason(NamedTuple):
    """One row of the explanation of a method that is not a random walk."""

    part: str  # the category, such as "source" or "known gene"
    through: str  # the name of the data source, node or method
    share: float  # NaN if it does not contribute to the score
    node: int = -1  # the index of the node that `through` names, if any
    frequency: float = math.nan  # of the feature in the disease, if known
    qualifier: str = ""  # follows `through` in tables; omitted from verdicts

    @property
    def text(self) -> str:
        return self.through + self.qualifier


class NodeExplanation(NamedTuple):
    """A walk fills `seeds` and `layers`, whose shares each sum to 1, and `paths`. Other methods fill `reasons`."""

    node: int
    seeds: Mapping[int, float] = {}
    layers: Mapping[str, float] = {}
    paths: Sequence[tuple[float, list[Step]]] = ()  # each with its share of the score
    reasons: Sequence[Reason] = ()
    verdict: str = ""  # added by the `Explainer`
