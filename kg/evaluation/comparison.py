"""The methods and parameter settings that an evaluation compares."""

from abc import ABC
from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from kg.core.labels import BASELINE_LABEL, Label
from kg.errors import InputError, format_option
from kg.methods import DEFAULT_METHOD, get_method_class, make_method
from kg.methods.base import Method, Rng
from kg.methods.parameters import Settings, find_parameter_field
from loaders import OneOrMany

from .protocols.base import Protocol

MAX_SWEEP_COMBINATIONS = 200


class MethodConfiguration(NamedTuple):
    label: Label
    method: Method


class MethodComparison(Protocol, ABC):
    method: OneOrMany[Any] = Field(default_factory=lambda: [DEFAULT_METHOD])  # names or instances
    param: Settings = ()  # a key applies to every method that has it, unless it is qualified as in `idlp.alpha`
    sweep: dict[str, Annotated[OneOrMany[Any], Field(min_length=1)]] = Field(default_factory=dict)
    rng: Rng = 0
    scheduler: str | None = None  # the address of a Dask scheduler

    @property
    def uses_evidence(self) -> bool:
        return any(make_method(method).uses_evidence for method in self.method)

    def list_configurations(self) -> list[MethodConfiguration]:
        """One for each method and combination of swept values, and one for the baseline."""
        methods = {_format_method_name(method): method for method in (*self.method, BASELINE_LABEL)}
        for key in (*dict(self.param), *self.sweep):
            if not any(find_parameter_field(key, get_method_class(method)) for method in methods.values()):
                message = f"None of the methods ({', '.join(methods)}) has a parameter {key.rstrip('_')!r}."
                raise InputError(message, code="invalid_option", parameter=key)
        return [entry for name, method in methods.items() for entry in self._expand_sweep(name, method)]

    def _expand_sweep(self, name: str, method: str | Method) -> Iterator[MethodConfiguration]:
        method_class = get_method_class(method)
        fixed = [(key, value) for key, value in self.param if find_parameter_field(key, method_class)]
        grid = {key: values for key, values in self.sweep.items() if find_parameter_field(key, method_class)}
        if (count := prod(map(len, grid.values()))) > MAX_SWEEP_COMBINATIONS:
            message = f"{format_option('sweep')} must have at most {MAX_SWEEP_COMBINATIONS} combinations, got {count}."
            raise InputError(message, code="limit_exceeded", count=count, limit=MAX_SWEEP_COMBINATIONS)
        for values in product(*grid.values()):
            setting = list(zip(grid, values, strict=True))
            label = Label(name, tuple((key, str(value)) for key, value in setting))
            yield MethodConfiguration(label, make_method(method, [*fixed, *setting], self.rng))


def _format_method_name(method: str | Method) -> str:
    """An instance's name includes its non-default parameters, to distinguish instances of one class."""
    parameters = {} if isinstance(method, str | type) else method.model_dump(exclude_defaults=True)
    suffix = ", ".join(f"{key}: {value}" for key, value in parameters.items())
    return get_method_class(method).name + (f"[{suffix}]" if parameters else "")
