"""The interfaces of a ranking method: validated parameters, and scores for seed sets on a network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from kg.core.explanations import NodeExplanation, Reason
from kg.core.network import Network, Pairs
from kg.core.seeds import Seeds
from kg.errors import format_list
from loaders import Options, Preset

Probability = Annotated[float, Field(ge=0, le=1)]
Restart = Annotated[float, Field(gt=0, le=1)]
Rng = Annotated[int, Field(ge=0, lt=2**63)]
FULL_PRECISION = "full"
BENCHMARK_CITATION = (
    "Zhang et al., Benchmarking network-based gene prioritization methods for cerebral small vessel disease (2021)"
)


class Approximation(NamedTuple):
    """A faster substitute for `Scorer.compute_scores` that gives nearly the same ranks within each node type."""

    compute_scores: Callable[[Sequence[Seeds]], NDArray[Any]]
    precision: str = FULL_PRECISION  # stored in the run record


class NodeScores(NamedTuple):
    """A subset of the nodes, in network order, with their scores."""

    nodes: NDArray[np.intp]
    scores: NDArray[np.float64]
    precision: str = FULL_PRECISION


class Scorer(ABC):
    """A method prepared for one network. It must be thread-safe."""

    block_size = 1  # the preferred number of seed sets per call
    exact_block_size = 1  # the number of seed sets that `compute_scores` handles at the cost of one
    top_block_size: int | None = None  # the same for `compute_top_scores`, if it differs from `block_size`
    threads: int | None = None  # the maximum of concurrent calls; 1 if one call uses all cores
    unreached_score = 0.0  # of a node that the seeds do not reach; no score is lower
    can_approximate = False
    can_hide_links = False
    components: Mapping[str, Scorer] = {}  # the scorers that it combines, by method name

    @abstractmethod
    def compute_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[Any]:
        """A row per seed set and a column per node, in network order; higher is a better candidate."""

    def find_usable_seeds(self, seeds: Seeds) -> NDArray[np.bool_]:
        """A mask of the seeds that affect the scores."""
        return np.ones(len(seeds.nodes), bool)

    def compute_top_scores(self, seed_sets: Sequence[Seeds], count: int | None) -> list[NodeScores]:
        """For each seed set, at least the `count` best non-seed nodes of each type, including ties."""
        scores = self.compute_scores(seed_sets)
        nodes = np.arange(scores.shape[1])
        return [NodeScores(nodes, row) for row in scores]

    def generate_approximations(
        self, seed_sets: Sequence[Seeds], *, coarse: bool, roots: bool = False
    ) -> Iterator[tuple[Approximation, NDArray[Any]]]:
        """If `can_approximate`: approximations by increasing precision, each with its scores for the first block.

        Only `coarse` ones may have errors of over 0.1%. With `roots`, they approximate `compute_root_scores`, and
        a seed set's result does not depend on the other sets.
        """
        return iter(())

    def compute_restart_shares(self, seeds: Seeds) -> NDArray[np.float64]:
        """If `Method.is_walk`: each seed's share of the restart probability."""
        raise NotImplementedError

    def compute_root_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[np.float32]:
        """If `Method.is_walk`: the square roots of the scores, without renormalising for dead ends."""
        raise NotImplementedError

    def compute_component_scores(self, seeds: Seeds) -> dict[str, NDArray[np.float64]]:
        """The scores of each of `components`."""
        return {}

    def find_dominant_layers(self, seeds: Seeds, nodes: NDArray[np.intp]) -> list[tuple[str, float]]:
        """For each node, the layer with the largest share of its score, and that share; `("", 0)` if undefined."""
        return [("", 0)] * len(nodes)

    def explain_nodes(self, seeds: Seeds, nodes: Sequence[int], path_count: int) -> list[NodeExplanation]:
        """If `Method.can_explain`: the explanations of reached non-seed nodes. Random walks override it."""
        reason_lists = self.list_reasons(seeds, nodes)
        return [NodeExplanation(node, reasons=reasons) for node, reasons in zip(nodes, reason_lists, strict=True)]

    def list_reasons(self, seeds: Seeds, nodes: Sequence[int]) -> list[list[Reason]]:
        """If `Method.gives_reasons`: the contributions to each node's score."""
        raise NotImplementedError

    def compute_scores_without_links(self, seed_sets: Sequence[Seeds], removed: Sequence[Pairs]) -> NDArray[Any]:
        """If `can_hide_links`: each seed set's scores on the network without its `removed` links."""
        raise NotImplementedError


class Method(Options, ABC):
    """A method's fields are its parameters."""

    name: ClassVar[str]
    ranked_types: ClassVar[tuple[str, ...] | None] = None  # `None` for every type
    uses_links: ClassVar[bool] = True  # reads edges between node types
    uses_evidence: ClassVar[bool] = False  # reads annotation layers and attributes by default
    uses_seed_weights: ClassVar[bool] = True
    requires_training: ClassVar[bool] = False  # too slow to prepare again for each held-out link
    uses_virtual_disease_node: ClassVar[bool] = False  # as in the benchmark paper's leave-one-out
    is_walk: ClassVar[bool] = False  # its scores decompose exactly by seed, layer and path
    is_baseline: ClassVar[bool] = False
    predicts_links: ClassVar[bool] = True  # False if it ranks only genes that have a known disease
    gives_reasons: ClassVar[bool] = False
    supports_p_values: ClassVar[bool] = True
    no_p_values_reason: ClassVar[str] = "is too slow for a permutation test"
    uses_excluded: ClassVar[bool] = False  # the features that a patient is known not to have
    keeps_all_candidates: ClassVar[bool] = False  # including those that are unreached or in no layer
    expected_seeds: ClassVar[str] = "genes in the selected gene layers"

    # For explanations and reports.
    description: ClassVar[str] = ""  # completes the sentence "The method NAME ..."
    citation: ClassVar[str] = ""
    disclaimer: ClassVar[str] = ""  # replaces the seed diagnostics in a report's summary
    explained_type_count: ClassVar[int] = 1  # the number of node types that `explain(top=N)` covers
    explanation_columns: ClassVar[tuple[str, ...]] = ("type", "id", "name", "part", "through", "share")
    hidden_report_columns: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def prepare(self, network: Network) -> Scorer:
        """Do the work that does not depend on the seeds."""

    @property
    def components(self) -> list[Method]:
        """The methods that it combines; by default, only itself."""
        return [self]

    @property
    def is_composite(self) -> bool:
        return len(self.components) > 1

    @property
    def can_explain(self) -> bool:
        return self.is_walk or self.gives_reasons

    def warm_up(self) -> None:
        """Load the modules and kernels that `prepare` needs. This may run while the network is being read."""

    def with_preset(self, preset: Preset | None, *, uses_preset_seeds: bool) -> Method:
        """A copy whose unset parameters come from `preset`, or `self` if the preset does not apply."""
        return self

    def adapt_to_layers(self, network: Network) -> Method:
        """The method for a variant of its network that has fewer layers."""
        return self

    def get_ranked_mask(self, network: Network) -> NDArray[np.bool_]:
        """The nodes of `ranked_types` that have an unambiguous ID."""
        is_ranked = np.array([self.ranked_types is None or name in self.ranked_types for name in network.ids])
        return is_ranked[network.type_codes] & ~network.is_ambiguous

    def get_unfiltered_mask(self, network: Network) -> NDArray[np.bool_]:
        """The nodes that are ranked even if the list of candidates contains only genes."""
        return np.zeros(len(network), bool)

    def score(self, network: Network, seeds: Seeds) -> NDArray[np.float64]:
        """One score per node, in network order."""
        return np.asarray(self.prepare(network).compute_scores([seeds])[0])

    def diagnose_unreached_nodes(self, network: Network, seeds: Seeds, nodes: Sequence[int]) -> list[str]:
        """For each of these unreached nodes, a clause that gives the cause."""
        cause = "no path leads to it from the seeds" if self.is_walk else f"{self.name} does not reach it"
        return [cause] * len(nodes)

    def describe_query(self, seed_names: Sequence[str], subject: str) -> tuple[str, str]:
        """A report's title and first sentence. `subject` names the ranked nodes, as in "genes"."""
        return (
            f"Candidates near {format_list(seed_names, 3)}",
            f"This run ranks {subject} by their association with the seeds (the query nodes): "
            f"{format_list(seed_names, 8)}.",
        )

    def describe_defaults(self, network: Network, seed_types: Sequence[str]) -> dict[str, str]:
        """The effective values of the parameters whose default, `None`, depends on the input."""
        return {}
