"""The relation names of a knowledge graph's edges."""


def test_knowledge_graph_edges_keep_their_source_relation(graph, shared):
    directory = shared / "data/formats/kg"
    graph.load(directory / "hetionet-v1.0-nodes.tsv.gz", directory / "hetionet-v1.0-edges.sif", type="drug,disease")
    rows = graph.query("MATCH (:Drug)-[r]-(:Disease) RETURN r.source_relation AS relation, count(*) AS edges")
    assert dict(rows.to_numpy().tolist()) == {"CtD": 200, "CpD": 200}
