"""Parse numbers that have a decimal point or a decimal comma."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from .table import Table

DIGIT_SEPARATOR = "[ \u00a0\u2009\u202f']"
GROUPED_DIGITS = rf"\d{{1,3}}({DIGIT_SEPARATOR}\d{{3}})+"
NUMBER_PATTERN = rf"[-+−–]?((\d+|{GROUPED_DIGITS})[.,]?\d*|[.,]\d+)([eE][-+−–]?\d+)?"
INFINITY_PATTERN = r"(?i)[-+−]?(inf(inity)?|∞)"


def is_number(text: str) -> bool:
    return text in ("Inf", "-Inf", "inf", "-inf", "Infinity") or bool(re.fullmatch(NUMBER_PATTERN, text, re.ASCII))


def parse_numbers(
    cells: pd.Series, table: Table, description: str, remedy: str = "Correct it.", *, allow_infinite: bool = False
) -> NDArray[np.float64]:
    """Parse floats, or raise an InputError at the first invalid cell."""

    def reject_cells(is_invalid: NDArray[np.bool_] | pd.Series, problem: str, advice: str = remedy) -> None:
        if is_invalid.any():
            index = int(np.argmax(is_invalid))
            detail = f"{cells.iloc[index]!r} {problem}" if cells.iloc[index] else "is missing"
            raise table.make_error(f"the {description} {detail}. {advice}", cells.index[index])

    try:
        values = np.asarray(pa.array(cells).cast(pa.float64()))
    except pa.ArrowInvalid:
        reject_cells(~(cells.str.fullmatch(NUMBER_PATTERN) | cells.str.fullmatch(INFINITY_PATTERN)), "is not a number")
        has_comma = cells.str.contains(",", regex=False)
        is_ambiguous = cells.str.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
        if cells.str.contains(".", regex=False).any() or not (has_comma & ~is_ambiguous).any():
            reject_cells(is_ambiguous & has_comma, "may have a decimal or a thousands comma", "Write 1.234 or 1234.")
            if (has_comma & ~is_ambiguous).any():
                reject_cells(is_ambiguous, "may have a decimal or a thousands point", "Write 1,234 or 1234.")
        normalised = cells.str.replace(DIGIT_SEPARATOR, "", regex=True).str.replace("[−–]", "-", regex=True)
        normalised = normalised.str.replace(",", ".").str.replace("∞", "inf").str.lstrip("+")
        values = np.asarray(pa.array(normalised).cast(pa.float64()))
    reject_cells(np.isnan(values) if allow_infinite else ~np.isfinite(values), "is not a number")
    return values


def parse_weights(cells: pd.Series, table: Table, remedy: str = "Correct it.") -> NDArray[np.float64]:
    values = parse_numbers(cells, table, "weight", remedy)
    if (is_negative := values < 0).any():
        index = int(np.argmax(is_negative))
        advice = "Weights must be at least 0: take absolute values, or remove such rows."
        raise table.make_error(f"the weight {cells.iloc[index]} is negative. {advice}", cells.index[index])
    return values


def strip_float_suffix(ids: pd.Series) -> pd.Series:
    """Remove the `.0` that pandas appends to an integer column with missing values."""
    return ids.str.removesuffix(".0") if ids[:1000].str.fullmatch(r"\d+\.0").all() else ids
