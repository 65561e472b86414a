"""Bulk deletion and compaction preserve the user's data and schema extensions."""

import pytest

import kg
from tests.support.graphs import make_power_law_edges


@pytest.mark.slow
def test_bulk_delete_preserves_user_schema_extensions(toy_files):
    for number, change in enumerate(
        [
            "ALTER TABLE INTERACTS_WITH ADD note STRING DEFAULT 'mine'",
            "CREATE NODE TABLE Cell(key INT64 PRIMARY KEY); ALTER TABLE INTERACTS_WITH ADD FROM Cell TO Gene",
            "COMMENT ON TABLE INTERACTS_WITH IS 'mine'",
            "RETURN 1",
        ]
    ):
        graph = kg.open(f"{number}.db")
        graph.load(toy_files)
        graph.query(change, write=True)
        graph.query("MATCH (a:Gene {id: 'A'}), (b:Gene {id: 'G'}) CREATE (a)-[:INTERACTS_WITH]->(b)", write=True)
        before = graph.query(edges := "MATCH (a)-[r:INTERACTS_WITH]->(b) RETURN a.id, b.id, r.* ORDER BY a.id, b.id")
        graph.drop("ppi")
        assert ("mine" in graph.query("CALL show_tables() RETURN comment").to_csv()) == ("COMMENT" in change)
        assert graph.query(edges).to_csv(index=False) == before[before["r.layer"] != "ppi"].to_csv(index=False)


@pytest.mark.slow
def test_dropping_runs_compacts_the_file(tmp_path):
    path = tmp_path / "graph.db"
    graph = kg.open(path)
    graph.load(make_power_law_edges(20_000, 60_000), layer="ppi")
    graph.query("ALTER TABLE Gene ADD note STRING", write=True)
    graph.query("MATCH (g:Gene {id: 'G1'}) SET g.note = 'mine'", write=True)
    ranking, network = graph.rank(["G1"], permutations=0, name="saved"), graph.export()
    before = path.stat().st_size
    graph.rank_many({f"q{seed}": [f"G{seed}"] for seed in range(20)}, top=20_000, permutations=0, name="many")
    assert path.stat().st_size > 1.5 * before
    graph.drop("many")
    assert path.stat().st_size < 1.1 * before
    assert graph.export().checksum == network.checksum
    assert graph.ranking().equals(ranking)
    assert graph.query("MATCH (g:Gene) WHERE g.note = 'mine' RETURN g.id AS id")["id"].tolist() == ["G1"]

    graph.query("CREATE MACRO twice(x) AS 2 * x", write=True)  # compaction would lose it
    graph.drop(layer="ppi", run="saved")
    assert graph.query("RETURN twice(2) AS four")["four"].item() == 4
