"""Helpers for forwarding keyword arguments."""

from typing import Any


def drop_none_values(**options: Any) -> dict[str, Any]:
    """`None` means that an option was omitted."""
    return {name: value for name, value in options.items() if value is not None}
