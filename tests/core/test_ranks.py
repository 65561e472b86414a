"""Ranks with ties."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from kg.core.ranks import compute_average_ranks


@given(st.lists(st.integers(0, 6), min_size=1, max_size=30), st.sampled_from([np.float32, np.float64]))
def test_average_ranks_match_scipy(values, dtype):
    values = np.array(values, dtype) * dtype(1e-20)
    assert compute_average_ranks(values).tolist() == rankdata(-values).tolist()
