"""Array lookups that are faster than their pandas equivalents."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def arrow_isin(texts: Any, others: Any) -> NDArray[np.bool_]:
    """`texts.isin(others)`, without pandas' conversion of `others` to Python objects."""
    left, right = (pa.array(strings, pa.large_string()) for strings in (texts, others))
    return np.asarray(pc.is_in(left, right.combine_chunks() if isinstance(right, pa.ChunkedArray) else right))


def find_sorted(keys: NDArray[Any], values: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Binary search: for each of `values`, a valid index into the sorted `keys`, and whether it is found there."""
    indices = np.minimum(keys.searchsorted(values), len(keys) - 1)
    return indices, keys[indices] == values
