"""PhenoGeneRanker's method: a random walk with restart on the multiplex heterogeneous network."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import permutations
from typing import Literal

from pydantic import Field, NonNegativeFloat

from kg.core.network import Network
from kg.core.seeds import Seeds
from kg.errors import InputError, format_list, format_option, log
from loaders import Preset, normalise_node_type

from .base import Method, Probability, Restart, Scorer
lazy from .walk.scorer import WalkScorer, load_kernels  # lazy, so that numba is imported during the export
lazy from .walk.transitions import TransitionParameters

DEFAULT_JUMP = 0.5


class RwrMh(Method):
    """Score each node by its stationary probability under a random walk with restart at the seeds.

    Every node has a copy in each layer of its type. The walk follows an edge, jumps between a node's copies,
    or crosses a bipartite edge to another type (Dursun et al., PhenoGeneRanker).

    >>> import kg, pandas as pd
    >>> path = kg.Network.from_edges({"ppi": pd.DataFrame({"source": ["A", "B"], "target": ["B", "C"]})})
    >>> kg.rank(path, ["A"], restart=0.5, permutations=0)["score"].round(4).tolist()  # 1/3 and 1/12
    [0.3333, 0.0833]
    """

    name = "rwr-mh"
    description = "is a random walk with restart on the multiplex heterogeneous network"
    citation = "Dursun et al., PhenoGeneRanker (2022), after Valdeolivas et al., Bioinformatics 35:497 (2019)"
    is_walk = True

    restart: Restart = 0.7
    delta: Probability | dict[str, Probability] = DEFAULT_JUMP  # of a jump between gene layers, or by type
    zeta: Probability = DEFAULT_JUMP  # of a jump between phenotype layers
    lambda_: Probability | dict[str, Probability] | None = None  # of crossing between two types, or by "from:to"
    eta: Probability | dict[str, Probability] | None = None  # the phenotypes' share of the restart, or by type
    layer_weight: dict[str, NonNegativeFloat] = Field(default_factory=dict)  # tau and phi; 1 by default
    mean: Literal["geometric", "arithmetic"] = "geometric"

    def prepare(self, network: Network) -> Scorer:
        jump = dict.fromkeys(network.ids, DEFAULT_JUMP) | {"phenotype": self.zeta, "disease": self.zeta}
        jump |= _resolve_by_type(self.delta, "gene", "delta", network)
        eta = _resolve_by_type(self.eta, network.disease_type, "eta", network)
        parameters = TransitionParameters(self.restart, jump, self._resolve_lambda(network))
        get_type_shares = cache(lambda seed_types: _compute_type_shares(eta, seed_types))
        return WalkScorer(network, parameters, get_type_shares, self._compute_layer_shares(network), self.mean)

    def warm_up(self) -> None:
        load_kernels()

    def adapt_to_layers(self, network: Network) -> Method:
        """Drop the weights of absent layers. A zero becomes 1e-9, because its layer may be the only one."""
        weights = {name: weight or 1e-9 for name, weight in self.layer_weight.items() if name in network}
        return self.model_copy(update={"layer_weight": weights}) if self.layer_weight else self

    def with_preset(self, preset: Preset | None, *, uses_preset_seeds: bool) -> Method:
        if preset is None:
            return self
        log.info("preset_applied", "Using the MultiXrank configuration's values for the parameters that are not set.")
        explicit_fields = self.model_dump(exclude_unset=True)
        defaults = {"eta": preset.eta, **preset.parameters} if uses_preset_seeds else dict(preset.parameters)
        if "zeta" in explicit_fields:
            jumps = defaults["delta"].items()
            defaults["delta"] = {name: jump for name, jump in jumps if name not in ("phenotype", "disease")}
        return type(self)(**defaults | explicit_fields)

    def diagnose_unreached_nodes(self, network: Network, seeds: Seeds, nodes: Sequence[int]) -> list[str]:
        causes = super().diagnose_unreached_nodes(network, seeds, nodes)
        if self.mean != "geometric":
            return causes
        arithmetic_scores = self.model_copy(update={"mean": "arithmetic"}).score(network, seeds)
        zero_mean = "the walk reaches it in only some layers, so its geometric mean is zero"
        return [zero_mean if arithmetic_scores[node] > 0 else cause for node, cause in zip(nodes, causes, strict=True)]

    def describe_defaults(self, network: Network, seed_types: Sequence[str]) -> dict[str, str]:
        share = 1 / max(1, len(set(seed_types)))
        return {"lambda_": f"{1 / len(network.ids):.3g}", "eta": f"{share:.3g} for each type that has seeds"}

    def _resolve_lambda(self, network: Network) -> dict[tuple[str, str], float]:
        """The crossing probability of each ordered pair of node types."""
        default = self.lambda_ if isinstance(self.lambda_, float) else 1 / len(network.ids)
        probabilities = dict.fromkeys(permutations(network.ids, 2), default)
        for key, probability in self.lambda_.items() if isinstance(self.lambda_, dict) else ():
            source, _, target = key.lower().partition(":")
            _check_names([f"{source}:{target}"], [":".join(pair) for pair in probabilities], "lambda_", "pair of types")
            probabilities[source, target] = probability
        for node_type in network.ids:
            if (total := sum(value for (source, _), value in probabilities.items() if source == node_type)) > 1 + 1e-9:
                raise InputError(
                    f"{format_option('lambda_')}: the crossing probabilities from type {node_type} sum to {total:g}. "
                    f"Lower them to a sum of at most 1; the default for a pair is {default:.3g}.",
                    code="invalid_option",
                )
        return probabilities

    def _compute_layer_shares(self, network: Network) -> dict[str, list[float]]:
        layer_names = [layer.name for layer in network.layers if not layer.is_bipartite]
        _check_names(self.layer_weight, layer_names, "layer_weight", "selected layer within one type")
        shares = {}
        for node_type in network.ids:
            layers = network.get_layers_within(node_type)
            weights = [self.layer_weight.get(layer.name, 1.0) for layer in layers] or [1.0]
            if not any(weights):
                raise InputError(
                    f"{format_option('layer_weight')} is 0 for every {node_type} layer. At least one must be positive.",
                    code="invalid_option",
                )
            shares[node_type] = [weight / sum(weights) for weight in weights]
        return shares


def _resolve_by_type(
    value: float | dict[str, float] | None, default_type: str, keyword: str, network: Network
) -> dict[str, float]:
    if not isinstance(value, dict):
        return {} if value is None else {default_type: value}
    by_type = {normalise_node_type(node_type): probability for node_type, probability in value.items()}
    _check_names(by_type, list(network.ids), keyword, "node type")
    return by_type


def _compute_type_shares(eta: dict[str, float], seed_types: tuple[str, ...]) -> dict[str, float]:
    """The remainder of the restart probability is split equally among the types that are not in `eta`."""
    shares = {node_type: eta[node_type] for node_type in seed_types if node_type in eta}
    remainder, other_types = max(0, 1 - sum(shares.values())), [name for name in seed_types if name not in eta]
    shares |= {node_type: remainder / len(other_types) for node_type in other_types}
    total = sum(shares.values())
    return {node_type: share / total if total else 1 / len(seed_types) for node_type, share in shares.items()}


def _check_names(names: Iterable[str], valid_names: list[str], keyword: str, noun: str) -> None:
    for name in names:
        if name not in valid_names:
            message = f"{format_option(keyword)}: {name!r} is not a {noun}. Choose from {format_list(valid_names, 20)}."
            raise InputError(message, code="unknown_name", name=name, choices=valid_names)
