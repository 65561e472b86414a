"""A node that the seeds do not reach has p = 1, and is excluded from the top candidates."""

from pathlib import Path

import pytest

import kg
from tests.support.graphs import make_edge_table, make_power_law_edges

REACHED_GENES = {"NEAR", "NEXT"}


@pytest.fixture
def disconnected_graph(graph):
    graph.load(make_power_law_edges(300, 1200), layer="ppi")
    graph.load(make_edge_table("SEED NEAR", "NEAR NEXT", "G1 G2"), layer="more")
    return graph


def test_outputs_and_queries_exclude_unreached_nodes(disconnected_graph, kgrank):
    outcome = kgrank("rank", "SEED", "--offset", 0, "--name", "run", "--out", "all.tsv")
    assert outcome.err.startswith("The seeds reach only 2 of")
    assert set(outcome.table["id"]) == REACHED_GENES
    unreached = disconnected_graph.ranking().query("id not in @REACHED_GENES")
    assert len(unreached) > 250
    assert set(unreached["p_value"]) == {1}
    assert unreached["rank"].nunique() == 1
    for name, parameters in {
        "top_genes": {},
        "novel_genes": {},
        "significant_genes": {"alpha": 1},
        "compare_runs": {"run_a": "run", "top": 1000},
    }.items():
        assert set(disconnected_graph.query(name, parameters)["id"]) == REACHED_GENES
    assert set(disconnected_graph.rank_many({"one": ["SEED"]}, save=False)["id"]) == REACHED_GENES
    assert set(disconnected_graph.explain(top=20)["id"]) == REACHED_GENES
    page = Path(disconnected_graph.report()).read_text()
    assert "The seeds reach only 2 of" in page
    assert '"G100"' not in page


@pytest.mark.parametrize(("method", "options"), [("genepanda", {}), ("n2v", {"walks": 1, "dimensions": 8})])
def test_top_excludes_unreached_nodes_with_negative_scores(graph, method, options):
    graph.load(make_power_law_edges(40, 150), layer="ppi")
    graph.load(make_edge_table("OUTSIDE P1", "G1 P1"), layer="links", between=("gene", "phenotype"))
    ranking = graph.rank(["G3"], method=method, permutations=20, **options)
    assert ranking.set_index("id")["p_value"]["OUTSIDE"] == 1
    expected = ranking["id"][ranking["id"] != "OUTSIDE"].tolist()
    assert ranking.top(100)["id"].tolist() == graph.query("top_genes", {"top": 100})["id"].tolist() == expected


def test_unreached_nodes_have_p_value_one_on_the_human_network(shared):
    with kg.open() as graph:
        graph.load(shared / "reference/human/input_file.txt")
        ranking = graph.rank(["OMIM:148860"], save=False)
    assert (ranking["score"] == 0).sum() > 10_000
    assert set(ranking["p_value"][ranking["score"] == 0]) == {1}
