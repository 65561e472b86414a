"""Data that kgrank did not create, in the same Neo4j database as a store."""

import re

import pytest

import kg
from tests.support.graphs import make_edge_table


def dump_graph(graph, condition="true"):
    nodes = graph.query(f"MATCH (n) WHERE {condition} RETURN labels(n), n ORDER BY elementId(n)")
    links = graph.query(f"MATCH (n)-[r]->() WHERE {condition} RETURN type(r), r ORDER BY elementId(r)")
    return nodes.to_numpy().tolist(), links.to_numpy().tolist()


@pytest.mark.parametrize("label", ["Gene", "Run"])
def test_load_rejects_graph_with_conflicting_labels_without_modifying_it(server, toy_files, label):
    with kg.open() as graph:
        graph.query(
            f"CREATE (:{label} {{id: 'A', rank: 5}})-[:INTERACTS_WITH {{layer: 'ppi'}}]->(:Protein)", write=True
        )
        before = dump_graph(graph)
        with pytest.raises(kg.StoreError, match=f"{label} nodes"):
            graph.load(toy_files)
        assert dump_graph(graph) == before


def test_load_rank_and_drop_preserve_foreign_data(server, toy_files, caplog):
    condition = "n.is_foreign"
    with kg.open() as graph:
        graph.query(
            "CREATE (:Protein {id: 'A', rank: 5, is_foreign: true})-[:INTERACTS_WITH {layer: 'ppi'}]->(:Protein {is_foreign: true})",
            write=True,
        )
        graph.load(toy_files)
        graph.query("CREATE (:Gene {id: 'USER1', score: 3, is_foreign: true})", write=True)
        graph.query("MATCH (g:Gene {id: 'A'}) SET g.note = 'keep me'", write=True)
        before = dump_graph(graph, condition)
        graph.rank(["B"], name="run")
        graph.load(make_edge_table("A USER1"), layer="ppi", replace=True)
        assert not graph.rank(["B"]).saved
        assert re.search(r"USER1.* rank, score or p_value", caplog.text)
        graph.drop("run", *graph.layers()["name"])
        assert dump_graph(graph, condition) == before
        assert sorted(graph.query("MATCH (g:Gene) RETURN g.id AS id")["id"]) == ["A", "USER1"]
