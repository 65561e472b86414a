"""The settings of a ranking, validated before any network is read. A run stores them, and `repeat` replays them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt

from kg.core.network import Network
from kg.core.records import RequestRecord
from kg.errors import InputError, format_list, format_option, log
from kg.methods import DEFAULT_METHOD, make_method
from kg.methods.base import Method, Rng
from kg.methods.parameters import Settings, convert_to_fields
from loaders import Options, drop_none_values, normalise_node_type
lazy from kg.methods.consensus import Consensus

from .selection import NetworkSelection

type Names = str | Iterable[str] | None
type Methods = str | Method | Sequence[str | Method] | None
type Offset = int | Mapping[str, int] | None
MAX_PERMUTATIONS = 1_000_000
DEFAULT_GENE_OFFSET, DEFAULT_OTHER_OFFSET = 100, 5  # PhenoGeneRanker's


def to_names(value: Names) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else () if value is None else tuple(value)


class Significance(Options):
    """The settings of the permutation test."""

    permutations: Annotated[int, Field(ge=0, le=MAX_PERMUTATIONS)] = 1000
    rng: Rng = 0
    offset: NonNegativeInt | dict[str, NonNegativeInt] = Field(default_factory=dict)  # any value selects the rank test

    @property
    def has_offset(self) -> bool:
        return self.offset != {}

    def compute_offsets(self, network: Network) -> dict[str, int]:
        """By node type. A default is limited to 1% of the type's nodes."""
        offsets = self.offset if isinstance(self.offset, dict) else dict.fromkeys(network.ids, self.offset)
        if unknown := set(offsets) - set(network.ids):
            raise InputError(
                f"{format_option('offset')}: {format_list(unknown)} is not a node type. "
                f"Choose from {format_list(network.ids)}.",
                code="invalid_option",
            )
        defaults = {
            node_type: min(DEFAULT_GENE_OFFSET if node_type == "gene" else DEFAULT_OTHER_OFFSET, len(ids) // 100)
            for node_type, ids in network.ids.items()
        }
        return defaults | offsets


@dataclass(frozen=True)
class Request:
    method: Method
    significance: Significance
    selection: NetworkSelection
    is_default_method: bool = False  # then seeds that are all terms are ranked by `match`
    seed_type: str | None = None
    without_known: bool = False
    skip_unknown: bool = False
    allow_disjoint: bool = False

    @classmethod
    def from_options(
        cls,
        method: Methods,
        parameters: Settings,
        *,
        layer: Names = None,
        permutations: int | None = None,
        rng: int | None = None,
        offset: Offset = None,
        seed_type: str | None = None,
        without_known: bool = False,
        skip_unknown: bool = False,
        allow_disjoint: bool = False,
    ) -> Self:
        significance = Significance(**drop_none_values(permutations=permutations, rng=rng, offset=offset))
        selected_method = build_method(method, parameters, significance.rng)
        for component in selected_method.components:
            if significance.permutations and not component.supports_p_values:
                message = f"No p-values: {component.name} {component.no_p_values_reason}."
                log.warning("no_p_values", message, method=component.name)
        # A run records one `rng`, so the permutation test uses that of a method object.
        significance = significance.model_copy(update={"rng": getattr(selected_method, "rng", significance.rng)})
        layers = to_names(layer)
        return cls(
            selected_method,
            significance,
            NetworkSelection.from_names(layers, has_evidence=selected_method.uses_evidence),
            is_default_method=not (method or parameters),
            seed_type=seed_type and normalise_node_type(seed_type),
            without_known=without_known,
            skip_unknown=skip_unknown,
            allow_disjoint=allow_disjoint,
        )

    @classmethod
    def from_record(cls, record: RequestRecord, method: Methods = None, changes: Settings = (), **options: Any) -> Self:
        """The stored request, with the `options` of `from_options` that are not None.

        Another `method` starts from its own defaults, and `changes` sets further parameters.
        """
        recorded_method = build_recorded_method(record)
        if method in (None, record.method, [record.method]):
            changes = [*(_get_method_parameters(record) | convert_to_fields(type(recorded_method), changes)).items()]
        options = {name: value for name, value in options.items() if value is not None}
        recorded = {name: record.parameters[name] for name in Significance.model_fields}
        recorded |= {"without_known": record.without_known, "allow_disjoint": record.allow_disjoint}
        request = cls.from_options(method or record.method, changes, **recorded | options)

        selection = NetworkSelection.from_record(record, has_evidence=request.method.uses_evidence)
        # The default layers depend on whether the method uses evidence.
        has_same_layers = selection.is_explicit or request.method.uses_evidence == recorded_method.uses_evidence
        if has_same_layers and not request.selection.layers:
            return replace(request, selection=selection)
        return request if "offset" in options else request.with_gene_offset_only()

    def with_gene_offset_only(self) -> Self:
        """For another network, which may lack the other node types."""
        offsets = self.significance.offset
        if isinstance(offsets, dict):
            offsets = {node_type: offset for node_type, offset in offsets.items() if node_type == "gene"}
        return replace(self, significance=self.significance.model_copy(update={"offset": offsets}))

    def with_preset(self, network: Network, *, uses_preset_seeds: bool) -> Self:
        """With the parameters of the network's preset, apart from those that the user set."""
        if (preset := network.preset) is None:
            return self
        method = self.method.with_preset(preset, uses_preset_seeds=uses_preset_seeds)
        return self if method is self.method else replace(self, method=method, is_default_method=False)

    @property
    def has_p_values(self) -> bool:
        return self.significance.permutations > 0 and self.method.supports_p_values

    @property
    def cache_key(self) -> tuple[object, ...]:
        values = {name: value for name, value in vars(self).items() if not isinstance(value, Options)}
        parameters = json.dumps([self.method.model_dump(), self.significance.model_dump()], default=repr)
        return type(self.method), parameters, *values.values()


def build_method(method: Methods, parameters: Settings = (), rng: int = 0) -> Method:
    """Several methods give their consensus."""
    methods: Sequence[str | Method] = (
        method.split(",") if isinstance(method, str) else [method] if isinstance(method, Method) else method or []
    )
    if len(methods) > 1:
        return Consensus.from_methods(methods, parameters, rng)
    return make_method(next(iter(methods), None) or DEFAULT_METHOD, parameters, rng)


def build_recorded_method(record: RequestRecord) -> Method:
    return make_method(record.method, list(_get_method_parameters(record).items()), record.parameters["rng"])


def _get_method_parameters(record: RequestRecord) -> dict[str, Any]:
    return {name: value for name, value in record.parameters.items() if name not in Significance.model_fields}
