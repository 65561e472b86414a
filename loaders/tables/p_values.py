"""Parse p-values to -log10 p, which does not underflow: 1e-400 becomes 400."""

import math
import re

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from .cells import MISSING
from .table import Table

BOUND_OFFSET = 1e-9  # makes "<0.05" pass a threshold of 0.05
MIN_NORMAL_EXPONENT = 300
_TO_ASCII = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−–‐‑×·,≤≥", "0123456789-----x..<>", " \u00a0\u2009\u202f^")
_P_VALUE = re.compile(
    r"(?i)(?:p(?=[<>=]))?([<>])?=?(\d+\.?\d*|\.\d+)(?:(?:e|[x*]10|\.10(?=-))([-+]?\d{1,9}))?(%)?(?:[*†‡§]+|[a-d])?",
    re.ASCII,
)


def parse_p_value(text: str) -> float:
    """-log10 p, or NaN if `text` is not a p-value.

    >>> [parse_p_value(text) for text in ("1e-400", "1 × 10−8", "0,001", "NS", "2")]
    [400.0, 8.0, 3.0, 0.0, nan]
    """
    if text.lower() in ("ns", "n.s."):
        return 0.0
    if not (match := _P_VALUE.fullmatch(text.translate(_TO_ASCII))):
        return math.nan
    bound, mantissa, exponent, percent = match.groups("0")
    if float(mantissa) == 0:
        return math.inf
    score = -math.log10(float(mantissa)) - int(exponent) + 2 * (percent == "%")
    if score < -BOUND_OFFSET:
        return math.nan
    return 0.0 if bound == ">" else max(score, 0.0) + BOUND_OFFSET * (bound == "<")


def parse_p_values(cells: pd.Series, table: Table) -> NDArray[np.float64]:
    """-log10 p, with NaN for a missing value. Any other cell that is not a p-value raises an InputError."""
    is_missing = cells.isin(MISSING).to_numpy()
    try:
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = -np.log10(pa.array(cells.mask(is_missing, "1")).cast(pa.float64()).to_numpy())
    except pa.ArrowInvalid:
        scores = np.full(len(cells), np.nan)
    if (needs_parsing := ~((scores >= 0) & (scores < MIN_NORMAL_EXPONENT) | is_missing)).any():
        scores[needs_parsing] = [parse_p_value(text) for text in cells[needs_parsing].tolist()]
    if (is_invalid := np.isnan(scores) & ~is_missing).any():
        index = int(np.argmax(is_invalid))
        raise table.make_error(f"a p-value must be in [0, 1], got {cells.iloc[index]!r}.", cells.index[index])
    return np.where(is_missing, np.nan, scores)


def is_below_threshold(scores: pd.Series, threshold: float) -> pd.Series:
    """Whether p < `threshold`, from -log10 p. The margin absorbs the logarithm's rounding error."""
    return scores > -math.log10(threshold) + BOUND_OFFSET / 100
