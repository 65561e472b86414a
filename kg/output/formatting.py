"""Format values and tables for display in a terminal or a report."""

import json
from typing import Any

import pandas as pd

METRIC_HEADERS = {"median_rank": "median rank", "mrr": "MRR", "auroc": "AUROC"}


def format_value(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False, sort_keys=True)
    return "" if pd.isna(value) is True else str(value)


def format_for_display(value: Any) -> str:
    """Round numbers, and replace control characters by spaces."""
    if isinstance(value, float) and not pd.isna(value):
        return f"{value:,.1f}".removesuffix(".0") if 100 <= abs(value) < 1e15 else f"{value:.3g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "".join(
        character if character.isprintable() or character == "\n" else " " for character in format_value(value)
    )


def format_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """Merge each metric with its `_low` and `_high` columns into one text column with a short header."""
    table, names = table.copy(), [name for name in table if f"{name}_low" in table]
    for name in names:
        intervals = zip(table[name], table.pop(f"{name}_low"), table.pop(f"{name}_high"), strict=True)
        table[name] = [_format_interval(name, *interval) for interval in intervals]
    headers = {name: METRIC_HEADERS.get(name, name.replace("recall_", "top ")) for name in names}
    table.attrs["metric_headers"] = list(headers.values())
    return table.rename(columns=headers)


def _format_interval(name: str, value: float, low: float, high: float) -> str:
    if pd.isna(low):
        return _format_metric(name, value)
    return f"{_format_metric(name, value)}\n{_format_metric(name, low).removesuffix('%')}–{_format_metric(name, high)}"


def _format_metric(name: str, value: float) -> str:
    if name == "median_rank":
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:.0%}" if name.startswith("recall") else f"{value:.{3 if name == 'mrr' else 2}f}".removeprefix("0")


def is_numeric(column: pd.Series) -> bool:
    """Also true for metrics that have been formatted with their intervals. A column inherits its table's `attrs`."""
    return column.dtype.kind in "fiu" or column.name in column.attrs.get("metric_headers", ())
