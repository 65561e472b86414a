"""Convert the text of command-line options to the values of library keywords."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from kg.core.cypher_text import is_cypher
from kg.errors import InputError
from loaders import drop_none_values


def parse_sources(values: Sequence[str] | None) -> list[str | Path]:
    """Each value is a path, unless it is a Cypher query."""
    return [value if is_cypher(value) else Path(value) for value in values or ()]


def join_repeated_options(**options: Any) -> dict[str, Any]:
    """The options that were given, with each list as comma-separated text: `--x a --x b` equals `--x a,b`."""
    return {
        name: ",".join(value) if isinstance(value, list) else value
        for name, value in drop_none_values(**options).items()
    }


def parse_pairs(
    entries: Sequence[str] | None, flag: str, convert: Callable[[str], Any] = str, *, split_at_last: bool = False
) -> dict[str, Any]:
    """Parse repeated `KEY=VALUE` options. A key may contain `=` with `split_at_last`, or if the value is a number."""
    split = str.rpartition if split_at_last or convert in (int, float) else str.partition
    pairs = {}
    for entry in entries or ():
        key, separator, value = split(entry, "=")
        if not separator or not key:
            raise InputError(f"{flag} must have the form NAME=VALUE, got {entry!r}.", code="invalid_option")
        if key in pairs:
            raise InputError(f"{flag} {key} is set twice. Remove one of the values.", code="invalid_option")
        pairs[key] = _convert_value(value, flag, convert)
    return pairs


def parse_number_or_pairs(entries: Sequence[str] | None, flag: str, convert: Callable[[str], Any] = float) -> Any:
    if entries and len(entries) == 1 and "=" not in entries[0]:
        return _convert_value(entries[0], flag, convert)
    return parse_pairs(entries, flag, convert) or None


def _convert_value(text: str, flag: str, convert: Callable[[str], Any]) -> Any:
    try:
        return convert(text)
    except ValueError:
        expected = "an integer" if convert is int else "a number"
        raise InputError(f"{flag} must be {expected}, got {text!r}.", code="invalid_option") from None
