"""The result tables."""

import kg
from tests.support.graphs import make_mixed_network


def test_ranking_renders_as_an_html_table_in_a_notebook():
    assert "<th>p_value</th>" in kg.rank(make_mixed_network(), ["G3"], permutations=10)._repr_html_()
