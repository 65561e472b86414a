"""Rank aggregation: a node's score is the reciprocal of the geometric mean of its ranks under several methods."""

from collections.abc import Sequence
from math import nan
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from kg.core.explanations import Reason
from kg.core.network import Network
from kg.core.ranks import compute_ranks_by_type
from kg.core.seeds import Seeds
from kg.errors import InputError, format_option
from loaders import OneOrMany

from . import get_method_class, make_method
from .base import Method, Rng, Scorer
from .parameters import Settings, find_parameter_field
from .subnetwork_scorer import prepare_scorer


class Consensus(Method):
    name = "consensus"
    description = "takes the geometric mean of several methods' ranks"
    gives_reasons = True

    methods: Annotated[OneOrMany[str], Field(min_length=2)] = Field(default_factory=lambda: ["rwr-mh", "rwr"])
    settings: dict[str, Any] = Field(default_factory=dict)  # of the components, with keys such as `rwr.restart`
    rng: Rng = 0

    @classmethod
    def from_methods(cls, methods: Sequence[str | Method], settings: Settings, rng: int) -> Consensus:
        names = [get_method_class(method).name for method in methods]
        if len(set(names)) < len(names) or cls.name in names:
            raise InputError(
                f"A consensus takes each method once, and cannot be nested; got {', '.join(names)}. "
                f"Remove the repeated {format_option('method')}.",
                code="invalid_option",
            )
        for key, _ in settings:
            if not any(find_parameter_field(key, get_method_class(name)) for name in names):
                message = f"None of the methods ({', '.join(names)}) has a parameter {key.rstrip('_')!r}."
                raise InputError(message, code="invalid_option")
        component_settings = {
            f"{component.name}.{key}": value
            for component in (_make_component(method, settings, rng) for method in methods)
            for key, value in component.model_dump(exclude_defaults=True).items()
        }
        return cls(methods=names, settings=component_settings, rng=rng)

    @property
    def components(self) -> list[Method]:
        return [_make_component(name, list(self.settings.items()), self.rng) for name in self.methods]

    @property
    def uses_evidence(self) -> bool:  # type: ignore[override]
        return any(method.uses_evidence for method in self.components)

    @property
    def supports_p_values(self) -> bool:  # type: ignore[override]
        return all(method.supports_p_values for method in self.components)

    @property
    def requires_training(self) -> bool:  # type: ignore[override]
        return any(method.requires_training for method in self.components)

    @property
    def uses_excluded(self) -> bool:  # type: ignore[override]
        return any(method.uses_excluded for method in self.components)

    def get_ranked_mask(self, network: Network) -> NDArray[np.bool_]:
        """The nodes that every component ranks."""
        return np.all([method.get_ranked_mask(network) for method in self.components], axis=0)

    def prepare(self, network: Network) -> Scorer:
        return ConsensusScorer(network, {method.name: prepare_scorer(method, network) for method in self.components})


def _make_component(method: str | Method, settings: Settings, rng: int) -> Method:
    applicable = [(key, value) for key, value in settings if find_parameter_field(key, get_method_class(method))]
    return make_method(method, applicable, rng)


class ConsensusScorer(Scorer):
    def __init__(self, network: Network, scorers: dict[str, Scorer]):
        self.network, self.components = network, scorers
        self.block_size = self.exact_block_size = max(scorer.exact_block_size for scorer in scorers.values())

    def find_usable_seeds(self, seeds: Seeds) -> NDArray[np.bool_]:
        return np.any([scorer.find_usable_seeds(seeds) for scorer in self.components.values()], axis=0)

    def compute_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[Any]:
        log_rank_sums = np.zeros((len(seed_sets), len(self.network)))
        is_reached = np.zeros(log_rank_sums.shape, bool)
        for scorer in self.components.values():
            scores = scorer.compute_scores(seed_sets)
            log_rank_sums += np.log(compute_ranks_by_type(self.network, scores, seed_sets))
            is_reached |= scores > scorer.unreached_score
        return np.nan_to_num(np.exp(-log_rank_sums / len(self.components))) * is_reached

    def compute_component_scores(self, seeds: Seeds) -> dict[str, NDArray[np.float64]]:
        for name, scorer in self.components.items():
            if not scorer.find_usable_seeds(seeds).any():
                message = f"{name} can use none of these seeds. Remove it from {format_option('method')}."
                raise InputError(message, code="insufficient_data", method=name)
        return {name: scorer.compute_scores([seeds])[0] for name, scorer in self.components.items()}

    def list_reasons(self, seeds: Seeds, nodes: Sequence[int]) -> list[list[Reason]]:
        ranks = {
            name: compute_ranks_by_type(self.network, scores[None], [seeds])[0]
            for name, scores in self.compute_component_scores(seeds).items()
        }
        return [[Reason("method", f"{name}: {ranks[name][node]:,.10g}", nan) for name in ranks] for node in nodes]
