"""Attached graphs in their native schemas, created on a Neo4j server with expected_network Cypher."""

import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import kg
from tests.support.foreign_graphs import create_graph, read_hetionet
from tests.support.graphs import get_scores, make_edge_table, read_stored_edges


def dump_database():
    with kg.open() as graph:
        queries = [
            "MATCH (n) RETURN id(n) AS id, labels(n), n ORDER BY id",
            "MATCH (a)-[r]->(b) RETURN id(r) AS id, id(a), id(b), type(r), r ORDER BY id",
            "SHOW INDEXES YIELD name",
            "SHOW CONSTRAINTS YIELD name",
        ]
        return [graph.query(query).to_numpy().tolist() for query in queries]


def read_monarch(directory, to_label=lambda name: name):
    files = [directory / "monarch_kg_nodes.tsv.gz", directory / "monarch_kg_edges.tsv.gz"]
    nodes, edges = (pd.read_csv(file, sep="\t", dtype=str) for file in files)
    nodes_by_id = {
        row["id"]: ([*map(to_label, row["category"].split("|"))], dict(row[["id", "name", "in_taxon"]].dropna()))
        for _, row in nodes.iterrows()
    }
    return (
        files,
        nodes_by_id,
        [(row.subject, to_label(row.predicate), row.object, {"negated": False}) for row in edges.itertuples()],
        "FBN1",
    )


def read_biocypher(directory):
    return read_monarch(directory, lambda name: name.removeprefix("biolink:"))


def read_primekg(directory):
    rows, nodes = pd.read_csv(file := directory / "primekg_kg.csv.gz", dtype={"x_id": str, "y_id": str}), {}
    for side in "xy":
        for index, node_type, name in rows[[f"{side}_index", f"{side}_type", f"{side}_name"]].to_numpy():
            nodes[index] = [node_type.replace("/", "__")], {"node_index": index, "node_name": name}
    return [file], nodes, [(row.x_index, row.relation, row.y_index, {}) for row in rows.itertuples()], "APOE"


@pytest.mark.parametrize("read_sample", [read_hetionet, read_monarch, read_biocypher, read_primekg])
def test_attached_ranking_equals_loaded_ranking_and_detach_restores_graph(server, shared, kgrank, read_sample):
    files, nodes, edges, seed = read_sample(shared / "data/formats/kg")
    create_graph(server, nodes, edges)
    before = dump_database()
    counts = kgrank("attach").table
    assert counts["count"][counts["kind"] == "relationship"].sum() == len(edges)
    with kg.open(mapping="mapping.toml") as graph, kg.open("files.db") as loaded:
        loaded.load(files)
        attached_ranking, loaded_ranking = (
            source.rank([seed], permutations=20).sort_values(["type", "name", "rank"]) for source in (graph, loaded)
        )
        assert attached_ranking["name"].tolist() == loaded_ranking["name"].tolist()
        assert attached_ranking["score"].tolist() == pytest.approx(loaded_ranking["score"].tolist(), abs=1e-12)
        assert len(graph.evaluate("links", sample=5)) == 10
        assert dump_database() == before
        saved = graph.rank([seed], permutations=20, save=True, name="first")
        assert graph.ranking().equals(saved)
        assert graph.runs()["name"].tolist() == ["first"]
        assert graph.query("MATCH (n) RETURN count(n.kgrank_score) AS n")["n"][0] == len(saved)
        assert graph.query("top_genes", {"top": 3})["id"].tolist() == saved["id"][:3].tolist()
    assert kgrank("detach").code == 0
    assert dump_database() == before


def test_neo4j_4_supports_attach_but_rejects_load(new_server, shared, kgrank, monkeypatch, toy_files):
    files, nodes, edges, seed = read_hetionet(shared / "data/formats/kg")
    with new_server("4.4") as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        create_graph(server, nodes, edges)
        before = dump_database()
        assert kgrank("attach").code == kgrank("load", *files, "--store", "files.db").code == 0
        query = "MATCH (a:Gene)-[:INTERACTS_GiG]->(b:Gene) RETURN a.identifier AS source, b.identifier AS target"
        Path("more.toml").write_text(
            Path("mapping.toml").read_text()
            + f'[[layer]]\nname = "queried"\nbetween = ["gene", "gene"]\nquery = "{query}"'
        )
        assert "queried" in kgrank("layers", "--mapping", "more.toml").out
        attached_ranking, loaded_ranking = (
            kgrank("rank", seed, *arguments).table
            for arguments in (["--mapping", "mapping.toml", "--save"], ["--store", "files.db"])
        )
        assert attached_ranking["score"].tolist() == pytest.approx(loaded_ranking["score"].tolist(), abs=1e-12)
        assert kgrank("explain", "--top", 1, "--mapping", "mapping.toml").code == kgrank("detach").code == 0
        assert dump_database() == before
        with kg.open(mapping="mapping.toml") as graph:
            revision = graph.store.get_revision()
            assert kgrank("query", "MATCH (n) DETACH DELETE n", "--write").code == 0
            assert revision is None or graph.store.get_revision() != revision
        assert "loading requires Neo4j 5" in kgrank("load", toy_files).err


SPECIAL_LABEL = "my: `odd` gene \\u0060"
MAPPING = f"""
[types.gene]
label = '{SPECIAL_LABEL}'
key = "the key"
where = {{ taxon = 9606 }}

[[layer]]
name = "direct"
relationship = "binds `to`"
between = ["gene", "gene"]
weight = "s:core"
where.sources = ["lab", "paper"]
exclude.negated = true

[[layer]]
name = "proteins"
between = ["gene", "gene"]
query = "MATCH (a)-[:MAKES]->()-[r:PPI]-()<-[:MAKES]-(b) RETURN a.`the key` AS source, b.`the key` AS target, r.s AS weight;"
"""


def create_special_graph(server):
    labels = ["Thing", SPECIAL_LABEL.replace("\\", "\\u005C")]
    nodes = {n: (labels, {"the key": n, "taxon": 10090 if n == 5 else 9606}) for n in range(1, 7)} | {
        f"p{n}": (["Protein"], {}) for n in (1, 6)
    }
    edges = [
        (1, 2, 200, ["lab"]),
        (2, 1, 400, ["x", "paper"]),
        (1, 2, 100, "lab"),
        (2, 3, 800, "lab"),
        (3, 4, 800, "rumour"),
        (3, 5, 100, "lab"),
        (3, 3, 1, "lab"),
    ]
    links = [(a, "binds `to`", b, {"s:core": score, "sources": sources}) for a, b, score, sources in edges]
    links += [
        (1, "binds `to`", 4, {"s:core": 1, "sources": "lab", "negated": True}),
        (1, "MAKES", "p1", {}),
        (6, "MAKES", "p6", {}),
        ("p1", "PPI", "p6", {"s": 0.3}),
    ]
    create_graph(server, nodes, links)
    Path("special.toml").write_text(MAPPING)


def test_export_handles_special_characters_filters_parallel_edges_and_queries(server, kgrank):
    create_special_graph(server)
    assert kgrank("attach").code == 0
    assert "--replace" in kgrank("attach").err
    assert SPECIAL_LABEL in [
        entry["label"] for entry in tomllib.loads(Path("mapping.toml").read_text())["types"].values()
    ]
    with kg.open(mapping="special.toml") as graph:
        assert read_stored_edges(graph, "direct") == {("1", "2"): 0.5, ("2", "3"): 1}
        assert read_stored_edges(graph, "proteins") == {("1", "6"): 0.3}
        expected_network = kg.Network.from_edges(
            {"direct": make_edge_table("1 2 0.5", "2 3 1"), "proteins": make_edge_table("1 6 0.3")}
        )
        assert get_scores(graph.rank([1])) == get_scores(kg.rank(expected_network, [1]))


def test_save_and_drop_never_modify_user_properties(server, kgrank):
    create_special_graph(server)
    with kg.open(mapping="special.toml") as graph:
        graph.query("MATCH (n {`the key`: 6}) SET n.kgrank_rank = 'mine'", write=True)
        before = dump_database()
        assert "did not write" in kgrank("rank", 1, "--mapping", "special.toml", "--save").err
        assert dump_database() == before
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda seed: graph.rank([seed], layer="direct", permutations=0, save=True), [1, 2, 3]))
        latest_scores = graph.query(
            "MATCH (n) WHERE n.kgrank_run IS NOT NULL RETURN toString(n.`the key`), n.kgrank_score"
        )
        assert dict(latest_scores.to_numpy()) == dict(graph.ranking()[["id", "score"]].to_numpy())
        named_scores = graph.query(
            "MATCH (n) WHERE n.`kgrank_rank_run-2` > 0 RETURN toString(n.`the key`), n.`kgrank_score_run-2`"
        )
        assert dict(named_scores.to_numpy()) == dict(graph.ranking("run-2")[["id", "score"]].to_numpy())
        graph.drop(*graph.runs()["name"])
        assert dump_database() == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("MATCH (a)-[:MAKES]", "CREATE (:Oops) WITH 1 AS one MATCH (a)-[:MAKES]", "failed in read-only mode"),
        ("AS source", "AS start", "columns source and target"),
        ('key = "the key"', 'key = "other"', "No node has the label"),
        ('relationship = "binds', 'relationship = "no binds', "There is no relationship"),
        ("exclude.", "exlude.", "layer 1 exlude: Extra inputs"),
        ('["gene", "gene"]', '["gene", "drug"]', re.escape("requires a [types.drug]")),
    ],
)
def test_invalid_mapping_is_reported_and_changes_nothing(server, old, new, message):
    create_special_graph(server)
    before = dump_database()
    Path("special.toml").write_text(MAPPING.replace(old, new))
    with pytest.raises(kg.KgrankError, match=message):
        kg.open(mapping="special.toml").rank([1])
    assert dump_database() == before


def test_read_only_database_allows_ranking_but_not_saving(new_server, kgrank, monkeypatch):
    with new_server() as server:
        create_special_graph(server)
    server.settings["server.databases.default_to_read_only"] = "true"
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    with server:
        assert kgrank("attach").code == 0
        assert len(kgrank("rank", 1, "--mapping", "special.toml").table) == 3
        with kg.open() as graph:
            assert (revision := graph.store.get_revision()) is not None
            assert graph.store.get_revision() == revision
        assert "denies write access to user 'neo4j'" in kgrank("rank", 1, "--mapping", "special.toml", "--save").err


def test_evaluation_excludes_query_layer_derived_from_links(server, kgrank):
    nodes = {n: (["Gene"], {"id": n}) for n in range(20)} | {f"D{n}": (["Disease"], {"id": f"D{n}"}) for n in range(4)}
    create_graph(
        server,
        nodes,
        [
            *((n, "INTERACTS", (n + 1) % 20, {}) for n in range(20)),
            *((n, "CAUSES", f"D{n % 4}", {}) for n in range(12)),
        ],
    )
    kgrank("attach")
    expected_output = kgrank("evaluate", "links", "--mapping", "mapping.toml").out
    with open("mapping.toml", "a") as mapping:
        mapping.write(
            '[[layer]]\nname = "shared"\nbetween = ["gene", "gene"]\nquery = "MATCH (a)-[:CAUSES]->()<-[:CAUSES]-(b) RETURN a.id AS source, b.id AS target"\n'
        )
    outcome = kgrank("evaluate", "links", "--mapping", "mapping.toml")
    assert outcome.out == expected_output
    assert "shared" in outcome.err


def test_compare_runs_includes_nodes_whose_edges_were_deleted(server):
    create_special_graph(server)
    with kg.open(mapping="special.toml") as graph:
        graph.rank(["1"], name="before", save=True, permutations=0)
        graph.query("MATCH ()-[r]->({`the key`: 3}) DELETE r", write=True)
        graph.rank(["1"], name="after", save=True, permutations=0)
        ranks = graph.query("compare_runs", {"run_a": "before"}).set_index("id")
        assert ranks["rank_a"].notna().all()
        assert ranks.index[ranks["rank_b"].isna()].tolist() == ["3"]
        assert set(graph.query("novel_genes", {"run": "before"})["id"]) == set(ranks.index)
