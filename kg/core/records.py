"""Records of how a result was made. Their fields are stored as JSON, so renaming one needs a migration."""

from functools import cache
from importlib.metadata import version
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
lazy import numba
lazy import scipy

from loaders import Provenance, Record

from .network import Network
from .seeds import Seeds
from .statistics import SIGNIFICANCE_LEVEL

RUN_VERSION = 3
type PValueTest = Literal["score", "rank"]


class WeightedNodes(Record):
    """Seeds or candidates, as three lists of one length."""

    type: list[str]
    id: list[str]
    weight: list[float]

    @classmethod
    def from_seeds(cls, network: Network, seeds: Seeds) -> Self:
        node_types, ids = (network.nodes[column].array[seeds.nodes].tolist() for column in ("type", "id"))
        return cls(type=node_types, id=ids, weight=seeds.weights.tolist())

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.to_dict())


class Coherence(Record):
    """The leave-one-out test of whether each seed ranks high from the other seeds."""

    seeds: list[str]
    ranks: list[float]
    usual_rank: float  # the median rank of degree-matched nodes
    p_value: float

    @property
    def is_weak(self) -> bool:
        return self.p_value > SIGNIFICANCE_LEVEL

    def format_summary(self) -> str:
        median_rank = np.median(self.ranks)
        summary = (
            f"Seed coherence: p = {self.p_value:.2g} "
            f"(leave-one-out median rank {median_rank:,.0f}; degree-matched nodes {self.usual_rank:,.0f})."
        )
        if self.is_weak:
            return f"This ranking is weak: its seeds are not significantly close to each other. {summary}"
        return summary if median_rank < self.usual_rank / 2 else f"{summary} Only some of the seeds are coherent."


class RequestRecord(Record):
    """A request with its resolved inputs: all that `repeat` needs."""

    method: str
    parameters: dict[str, Any]  # the method's, and `permutations`, `rng` and `offset`
    seeds: WeightedNodes
    candidates: WeightedNodes | None = None
    outside: list[list[Any]] = []  # the ID, name and rank of each candidate that is in no layer
    excluded: list[str] = []  # the terms that a patient is known not to have
    layers: list[str]
    attributes: list[str] = []
    layers_were_named: bool = False
    within: list[str] | None = None  # the genes that the network was restricted to
    without_known: bool = False
    allow_disjoint: bool
    modules: bool | None = None  # None if not recorded
    gene_sets: str | None = None  # the file that named the modules; empty for a DataFrame or a table with options


class RunRecord(RequestRecord):
    """The request of a ranking, with its provenance and diagnostics. `to_dict()` gives it as plain values."""

    created: str  # in UTC
    seed_names: list[str]
    seeds_as_typed: dict[str, str | None]  # the ID that each resolved to, if any
    network: str  # its checksum
    versions: dict[str, str]  # of the software
    unreached_score: float  # of a node that the seeds do not reach
    precision: str | None = None  # of the scores
    draws: int | None = None  # the permutations behind the p-values; fewer than requested if no more exist
    draw_precision: str | None = None
    p_value_test: PValueTest | None = None  # None without p-values, or if not recorded
    rank_offsets: dict[str, int] | None = None  # by node type, if the rank test was used
    name: str | None = None
    batch: str | None = None  # the key that the runs of one batch share
    has_default_batch_name: bool = False  # then it never replaces or joins another batch's runs
    top: int | None = None  # how many nodes of each type were kept, if not all
    study: dict[str, list[Any]] | None = None  # for `loci`: each gene's coordinates, signal, locus and rank
    coherence: Coherence | None = None
    method_ranks: dict[str, list[Any]] | None = None  # for a consensus: its top nodes, with each method's rank
    sources: dict[str, Provenance] = {}  # of its layers, attributes and identifier tables
    version: int = RUN_VERSION

    def is_q_value_conclusive(self, q_value: float) -> bool:
        """The rank test is too coarse for a large q-value to be evidence. An unrecorded test was miscalibrated."""
        return self.p_value_test == "score" or (self.p_value_test == "rank" and q_value <= SIGNIFICANCE_LEVEL)

    def get_study_table(self) -> pd.DataFrame:
        texts, numbers = ["id", "name", "locus", "chromosome"], ["start", "stop", "z", "distance", "rank", "score"]
        return pd.DataFrame(self.study).astype(dict.fromkeys(texts, "str") | dict.fromkeys(numbers, float))


class EvaluationRecord(Record):
    """The network and the settings of an evaluation."""

    protocol: str
    settings: dict[str, Any]
    layers: list[str]
    network: str  # its checksum


@cache
def get_software_versions() -> dict[str, str]:
    return {
        "kgrank": version("kgrank"),
        "numpy": np.__version__,
        "scipy": scipy.__version__,
        "numba": numba.__version__,
    }
