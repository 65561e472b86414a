"""Parse JSON, TOML and YAML, within limits on nesting and on the expansion of YAML aliases."""

import json
import tomllib
from pathlib import Path
from typing import Any

lazy import yaml

from loaders.utils.errors import InputError

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000  # values that alias expansion may add to a document


def parse_json(text: str, path: Path | None) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"this is not valid JSON: {error.msg}.", path, error.lineno) from None
    except ValueError as error:  # an integer with too many digits
        raise InputError(f"this is not valid JSON: {error}.", path) from None
    except RecursionError:
        raise _make_depth_error(path) from None


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"this is not valid TOML: {error}.", path) from None
    except RecursionError:
        raise _make_depth_error(path) from None
    # Dotted keys nest tables without recursion in the parser.
    level: list[Any] = [document]
    for _ in range(MAX_DEPTH):
        containers = (value for value in level if isinstance(value, dict | list))
        level = [child for value in containers for child in (value.values() if isinstance(value, dict) else value)]
    if level:
        raise _make_depth_error(path)
    return document


def parse_yaml(text: str, path: Path | None, *, scalars_as_text: bool = False) -> Any:
    try:
        _check_yaml_expansion(text, path)
        return yaml.load(text, yaml.BaseLoader if scalars_as_text else yaml.SafeLoader)
    except InputError:
        raise
    except (yaml.YAMLError, ValueError) as error:  # ValueError: an invalid date or number
        line = mark.line + 1 if (mark := getattr(error, "problem_mark", None)) else None
        raise InputError(f"this is not valid YAML: {getattr(error, 'problem', error)}.", path, line) from None
    except RecursionError:  # through a chain of aliases
        raise _make_depth_error(path) from None


def _check_yaml_expansion(text: str, path: Path | None) -> None:
    """Count values and characters from the parser's events, before any alias or merge key is expanded."""
    anchor_sizes: dict[str | None, float] = {}
    open_collections: list[tuple[str | None, float]] = []  # (anchor, total_size at the start of the collection)
    total_size = aliased_size = 0.0
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        if isinstance(event, yaml.AliasEvent):
            size = anchor_sizes.get(event.anchor, 0)
            total_size, aliased_size = total_size + size, aliased_size + size
            if aliased_size > MAX_ALIASED_VALUES:
                message = f"YAML aliases expand past the limit of {MAX_ALIASED_VALUES:,} values. Remove the aliases."
                raise InputError(message, path, code="limit_exceeded")
        elif isinstance(event, yaml.ScalarEvent):
            anchor_sizes[event.anchor] = size = 1 + len(event.value) // 100
            total_size += size
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, total_size))
            anchor_sizes[event.anchor], total_size = float("inf"), total_size + 1  # an alias inside it is a cycle
            if len(open_collections) > MAX_DEPTH:
                raise _make_depth_error(path)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start_size = open_collections.pop()
            anchor_sizes[anchor] = total_size - start_size


def _make_depth_error(path: Path | None) -> InputError:
    return InputError(f"values are nested past the limit of {MAX_DEPTH} levels.", path, code="limit_exceeded")
