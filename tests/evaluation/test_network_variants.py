import pytest
from scipy.stats import gmean, ks_2samp

import kg
from kg.evaluation.network_variants import aggregate_layers
from tests.support.graphs import make_edge_table, make_mixed_network, make_network

pytestmark = pytest.mark.usefixtures("small_bootstrap")


def test_compare_layers_evaluates_and_tests_each_variant():
    merged = aggregate_layers(make_network(a=make_edge_table("A B 0.2", "B C 0.5"), b=make_edge_table("B A 0.8")))
    assert merged.layers[0].edges.weights.tolist() == pytest.approx([gmean([0.2, 0.8]), 0.5])
    result = kg.evaluate(make_mixed_network(), "links", compare_layers=True)
    ranks, tests = result.groupby("method")["rank"], result.tables["layers"].set_index(["first", "second"])
    variants = [
        "aggregated",
        "only pathways",
        "only ppi",
        *(f"without {name}" for name in ("links", "pathways", "ppi", "similar")),
    ]
    assert set(ranks.groups) == {"rwr-mh", "degree", *(f"rwr-mh ({name})" for name in variants)}
    pair = "rwr-mh", "rwr-mh (only ppi)"
    assert tests["p_value"][pair] == ks_2samp(*map(ranks.get_group, pair)).pvalue
    assert result.tables["cdf"].set_index("method")["top_10"]["rwr-mh"] == (ranks.get_group("rwr-mh") <= 10).mean()
