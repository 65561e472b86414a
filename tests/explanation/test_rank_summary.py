"""The sentences that summarise a node's rank."""

from itertools import product
from math import nan

import numpy as np
import pytest

from kg.explanation.formatting import RankStatistics


@pytest.mark.parametrize("has_candidates", [False, True])
def test_rank_summary_is_consistent_with_its_statistics(has_candidates):
    tests = [(nan, nan), (0.001, nan), (0.001, 0.9), (1e-7, 0.01), (0.3, 1)]
    for rank, median_rank, (p_value, q_value), neighbours in product([1, 900], [nan, 2, 552], tests, [0, 700]):
        overall, has_p_value = 40 if has_candidates else nan, not np.isnan(p_value)
        text = RankStatistics(
            "A", "gene", rank, 1000, has_candidates, overall, neighbours, 0.95, median_rank, p_value, q_value
        ).format_verdict()
        assert ("p = " in text) == has_p_value
        assert ("significantly" in text) == (q_value <= 0.05)
        assert ("Chance could" in text) == (q_value > 0.05)
        assert ("hub" in text) == (has_p_value and not q_value <= 0.05 and neighbours > 0)
        assert ("552 among all genes" in text) == (has_candidates and median_rank == 552 and has_p_value)
        assert "nan" not in text
