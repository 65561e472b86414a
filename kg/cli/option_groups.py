"""Option groups: dataclasses that a command takes as one parameter, and that Typer sees as separate options."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any, dataclass_transform

from loaders import drop_none_values


@dataclass_transform(kw_only_default=True)
class OptionGroup:
    """Each field of a subclass is a Typer parameter or a nested group."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, kw_only=True, eq=False, repr=False)

    def to_keywords(self) -> dict[str, Any]:
        """The library keywords for the options that were given."""
        return drop_none_values(**vars(self))


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command` in a function whose signature has the fields of each group in place of the group."""

    @wraps(command)
    def call_command(**values: Any) -> None:
        _call_with_groups(command, values)

    parameters = list(_flatten_parameters(command))
    call_command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    call_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call_command


def _flatten_parameters(function: Any) -> Iterator[Parameter]:
    for parameter in signature(function).parameters.values():
        if is_dataclass(parameter.annotation):
            yield from _flatten_parameters(parameter.annotation)
        else:
            yield parameter.replace(kind=Parameter.KEYWORD_ONLY)


def _call_with_groups(function: Any, values: dict[str, Any]) -> Any:
    arguments = {
        name: _call_with_groups(parameter.annotation, values) if is_dataclass(parameter.annotation) else values[name]
        for name, parameter in signature(function).parameters.items()
    }
    return function(**arguments)
