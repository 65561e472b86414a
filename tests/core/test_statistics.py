"""The shared statistical tests, against scipy."""

import numpy as np
import pytest
from scipy.stats import false_discovery_control

from kg.core.statistics import compute_q_values


def test_q_values_match_scipy():
    p_values = np.random.default_rng(0).uniform(size=50) ** 3
    assert compute_q_values(p_values) == pytest.approx(false_discovery_control(p_values))
