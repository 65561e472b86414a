"""Parse the keys of method parameters: `restart` or `r`, `tau.ppi`, `idlp.alpha`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from kg.errors import InputError

lazy from .base import Method

ALIASES = {"r": "restart", "lambda": "lambda_", "tau": "layer_weight", "phi": "layer_weight"}

type Settings = Sequence[tuple[str, Any]]  # in input order; a key may be repeated
type Parameters = Mapping[str, Any] | Settings


def collect_settings(param: Parameters | None, **keywords: Any) -> Settings:
    """The entries of `param`, and the keywords that are not `None`."""
    entries = param.items() if isinstance(param, Mapping) else param or ()
    return [*entries, *((key, value) for key, value in keywords.items() if value is not None)]


def find_parameter_field(key: str, method: type[Method]) -> tuple[str, ...]:
    """The field that `key` sets, followed by the mapping key if it has one. Empty if `method` has no such field."""
    field, *subkey = key.removeprefix(f"{method.name}.").split(".", 1)
    field = field.lower().replace("-", "_")
    field = ALIASES.get(field, field)
    return (field, *subkey) if field in method.model_fields else ()


def convert_to_fields(method: type[Method], settings: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Key the settings by field name. An unknown key is kept, so that the method's validation rejects it."""
    fields: dict[str, Any] = {}
    for key, value in settings:
        field, *subkey = find_parameter_field(key, method) or (key,)
        if subkey:
            value = {subkey[0]: value}
        if field in fields:
            previous = fields[field]
            if not (isinstance(previous, dict) and isinstance(value, dict) and previous.keys().isdisjoint(value)):
                name = key.rstrip("_")
                raise InputError(f"Parameter {name} is set twice. Remove one value.", code="invalid_option", name=name)
            value = previous | value
        fields[field] = value
    return fields
