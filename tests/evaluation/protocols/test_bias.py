import kg
from tests.support.graphs import make_network, make_power_law_edges


def test_walk_rank_correlates_with_degree_on_random_seeds():
    result = kg.evaluate(make_network(a=make_power_law_edges(300, 1200)), "bias", method="rwr", permutations=100)
    spearman = result.summary.set_index("method")["spearman"]
    assert spearman["degree"] > 0.99
    assert spearman["rwr"] > 0.8
    assert spearman["chance"] == 0
    assert result.query("method == 'degree' and id == 'G0'")["median_rank"].item() == 1
