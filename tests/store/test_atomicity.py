"""Atomicity and isolation: killed and concurrent commands expose only the old state or the new state."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import kg
import kg.store.neo4j.session
from loaders.dispatch import read_sources
from tests.support.child_commands import kill_before_statement, run_concurrently
from tests.support.graphs import make_edge_table, read_stored_edges
from tests.support.stores import assert_published

NEW_EDGES = {(f"N{n:03}", f"N{n + 1:03}"): 1 for n in range(100)}


def count_genes_and_edges(graph):
    return [
        graph.query(f"MATCH {pattern} RETURN count(*) AS n")["n"][0]
        for pattern in ("(:Gene)", "()-[:INTERACTS_WITH]->()")
    ]


@pytest.fixture
def new_file(write):
    return write("new.tsv", "".join(f"{source}\t{target}\n" for source, target in NEW_EDGES))


@pytest.mark.parametrize("layer", ["ppi", "fresh"])
def test_killed_load_leaves_old_graph(toy, store, new_file, layer):
    before = toy.export().checksum, count_genes_and_edges(toy)
    edge_statement = ("CREATE (a)-[", 4) if "://" in store else ("COPY INTERACTS_WITH", 1)
    for kill_point in (edge_statement, ("CREATE (:Layer", 1)):
        kill_before_statement(*kill_point, "load", new_file, "--layer", layer, "--replace")
        assert (toy.export().checksum, count_genes_and_edges(toy)) == before
    toy.load(new_file, layer=layer, replace=True)
    assert read_stored_edges(toy, layer) == NEW_EDGES


def test_killed_attribute_load_leaves_old_values(toy, write):
    def read_values():
        return toy.export().checksum, toy.query("MATCH (g:Gene) RETURN g ORDER BY g.id")["g"].tolist()

    toy.load(write("old.tsv", "gene\tloeuf\nA\t0.5\nZ\t1\n"), layer="constraint", format="attributes")
    new = write("new.tsv", "gene\tloeuf\tsize\nA\t2\t3\n" + "".join(f"N{n}\t0.1\t{n}\n" for n in range(50)))
    before = read_values()
    for kill_point in ("SET n.`loeuf`", "CREATE (:KgrankAttributes"):
        kill_before_statement(
            kill_point, 1, "load", new, "--layer", "constraint", "--format", "attributes", "--replace"
        )
        assert read_values() == before
    toy.load(new, layer="constraint", format="attributes", replace=True)
    assert toy.export().attributes[0].values.loc["A"].tolist() == [2, 3]


def test_killed_staged_write_back_leaves_old_run(server, new_file):
    with kg.open() as graph:
        graph.load(new_file)
        old = graph.rank(["N000"], name="run", permutations=0)
        for kill_point in (("SET r = result", 3), ("SET n.rank = r.rank", 1)):
            kill_before_statement(*kill_point, "rank", "N001", "--name", "run", "--permutations", "0")
            assert graph.ranking("run").equals(old)
            assert graph.query("MATCH ()-[r:RANKED]->() RETURN count(r) AS n")["n"][0] == 100


def test_killed_first_load_can_be_retried(graph, new_file):
    kill_before_statement("CREATE (:Layer", 1, "load", new_file)
    assert graph.layers().empty
    graph.load(new_file)
    assert count_genes_and_edges(graph) == [101, 100]


def test_replace_killed_during_cleanup_exposes_only_new_layer(server, toy_files, new_file):
    with kg.open() as graph:
        graph.load(toy_files)
        kill_before_statement("DELETE x", 1, "load", new_file, "--layer", "ppi", "--replace")
        assert read_stored_edges(graph, "ppi") == NEW_EDGES
        assert count_genes_and_edges(graph) == [109, 104]


def test_killed_write_back_leaves_old_run(toy):
    old = toy.rank(["A"], name="run")
    statement = "SET r = result, n" if "://" in toy.store.location else "COPY RANKED"
    kill_before_statement(statement, 2, "rank", "B", "--name", "run", "--permutations", "0")
    assert_published(toy, old)
    assert toy.ranking("run").equals(old)


@pytest.mark.slow
def test_concurrent_write_backs_publish_scores_of_one_run(toy):
    options = [["A"], ["B", "--layer", "ppi"], ["P1", "--permutations", "0"]]
    assert run_concurrently(["rank", *arguments] for arguments in options) == [0, 0, 0]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: toy.rank([seed], permutations=0), "ABCDEFAB"))
    assert len(toy.runs()) == 11
    assert_published(toy, toy.ranking())


@pytest.mark.slow
def test_export_during_replace_sees_one_complete_version(graph, monkeypatch):
    monkeypatch.setattr(kg.store.neo4j.session, "MAX_BATCH_ROWS", 50)
    versions = [make_edge_table(*(f"N{n} N{n + step}" for n in range(200 + step))) for step in (1, 2)]
    complete_versions = {kg.Network.from_edges({"a": rows}).checksum for rows in versions}
    graph.load(versions[0], layer="a")
    with ThreadPoolExecutor(2) as pool:
        loads = [pool.submit(graph.load, versions[n % 2], layer="a", replace=True) for n in range(8)]
        while not all(load.done() for load in loads):
            assert graph.export().checksum in complete_versions
            assert count_genes_and_edges(graph)[1] in (201, 202)
    assert {"replaced"} <= {load.result()["status"][0] for load in loads} <= {"replaced", "unchanged"}


@pytest.mark.parametrize("arguments", [["drop", "run"], ["rank", "N001", "--name", "run", "--permutations", "0"]])
def test_large_run_stays_deleted_if_its_cleanup_is_killed(server, new_file, arguments):
    with kg.open() as graph:
        graph.load(new_file)
        graph.rank(["N000"], name="run", permutations=0)
        kill_before_statement("DELETE x", 2, *arguments)
        assert graph.runs()["seeds"].tolist() == [["N001"]] * (arguments[0] == "rank")
        assert graph.query("MATCH ()-[r:RANKED]->() RETURN count(r) AS n")["n"][0] == 100 * len(graph.runs())
        assert graph.query("MATCH (n:KgrankRetired) RETURN n").empty


def test_concurrent_loads_all_commit(graph, write):
    files = [write(f"{n}.tsv", "".join(f"N{index}\tN{index + n}\n" for index in range(300))) for n in (1, 2, 3)]
    assert run_concurrently(["load", file] for file in files) == [0, 0, 0]
    assert graph.export().checksum == kg.Network.from_tables(read_sources(files)).checksum
    assert count_genes_and_edges(graph) == [303, 900]


@pytest.mark.slow
def test_ranking_during_replace_uses_one_complete_version(graph):
    versions = [make_edge_table(*(f"N{n} N{(n + step) % 50}" for n in range(50))) for step in (1, 3)]
    complete_versions = [kg.rank(kg.Network.from_edges({"a": rows}), ["N0"], permutations=0) for rows in versions]
    graph.load(versions[0], layer="a")
    with ThreadPoolExecutor(1) as pool:
        loads = [pool.submit(graph.load, versions[n % 2], layer="a", replace=True) for n in range(1, 5)]
        while not loads[-1].done():
            ranking = graph.rank(["N0"], permutations=0)
            assert any(map(ranking.equals, complete_versions))
    assert_published(graph, ranking)
    assert [load.result()["status"][0] for load in loads] == ["replaced"] * 4
