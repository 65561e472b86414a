"""The revision of a Neo4j store changes with every commit, except those of the runs that the same object saves."""

import base64
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import neo4j
import pytest

import kg
import kg.store.neo4j.session
from kg.store.neo4j.revision import parse_bookmark
from tests.support.foreign_graphs import create_graph
from tests.support.graphs import make_edge_table

UUID = bytes(range(16))
EDGES = make_edge_table(*(f"N{n // 3} N{n}" for n in range(1, 30)))
CHANGE_WEIGHT = "MATCH ()-[r:INTERACTS_WITH]->() WITH r LIMIT 1 SET r.weight = r.weight / 2"
MAPPING = """
[types.gene]
label = "Gene"
key = "id"

[[layer]]
name = "ppi"
between = ["gene", "gene"]
relationship = "INTERACTS_WITH"
weight = "combined_score"
"""


@pytest.fixture(scope="module", params=["lts", "current"])
def line_server(request, new_server, running_server):
    if request.param == "lts":
        yield running_server
    else:
        with new_server(request.param) as server:
            yield server


@pytest.fixture
def run_as_other_client(line_server):
    """Runs Cypher on its own connection. The database starts empty."""
    with neo4j.GraphDatabase.driver(line_server.uri, auth=("neo4j", line_server.password)) as driver:
        driver.execute_query("MATCH (n) DETACH DELETE n")
        yield driver.execute_query


@pytest.fixture
def open_graph(line_server, run_as_other_client):
    return partial(kg.open, line_server.uri, auth=("neo4j", line_server.password))


@pytest.fixture
def loaded_graph(open_graph):
    """It has a run already, because the first use of a label or property key is a separate, uncounted commit."""
    with open_graph() as graph:
        graph.load(EDGES, layer="ppi")
        save_run(graph)
        yield graph


@pytest.fixture
def open_attached_graph(line_server, open_graph):
    nodes = {name: (["Gene"], {"id": name}) for name in ("N0", "N1", "N2")}
    edges = [("N0", "INTERACTS_WITH", name, {"combined_score": 0.5}) for name in ("N1", "N2")]
    create_graph(line_server, nodes, edges)

    def open_with_mapping(text):
        Path("mapping.toml").write_text(text)
        return open_graph(mapping="mapping.toml")

    return open_with_mapping


def save_run(graph, name="run"):
    assert graph.rank(["N0"], name=name, permutations=0, save=True).saved


def get_known_revision(graph):
    revision = graph.store.get_revision()
    assert revision is not None
    return revision


def encode_bookmark(data):
    return "FB:" + base64.b64encode(data).decode()


@pytest.mark.parametrize(
    ("encoded_id", "expected"),
    [
        (b"\x0a", 10),
        (b"\xc9\x00\x80", 128),
        (b"\xca\x00\x01\x00\x00", 2**16),
        (b"\xcb\x00\x00\x00\x01" + bytes(4), 2**32),
    ],
)
def test_parse_bookmark_reads_every_integer_width(encoded_id, expected):
    assert parse_bookmark(encode_bookmark(b"\x91\xcc\x10" + UUID + encoded_id + b"\x90")) == {UUID: expected}


@pytest.mark.parametrize(
    "bookmark",
    [
        "neo4j:bookmark:v1:tx5",
        encode_bookmark(b"\x90\x90"),
        encode_bookmark(b"\x92\xcc\x10" + UUID + b"\x05\x90"),
        encode_bookmark(b"\x91\xcc\x10" + UUID + b"\x05\x91\x01"),
    ],
)
def test_parse_bookmark_returns_none_for_unknown_encoding(bookmark):
    assert parse_bookmark(bookmark) is None


def test_reads_preserve_revision(loaded_graph):
    revision = get_known_revision(loaded_graph)
    loaded_graph.export()
    loaded_graph.query("top_genes")
    assert loaded_graph.store.get_revision() == revision


def test_get_revision_sends_one_query(loaded_graph, monkeypatch):
    queries, run_query = [], neo4j.Session.run
    monkeypatch.setattr(neo4j.Session, "run", lambda *arguments: (queries.append(arguments), run_query(*arguments))[1])
    get_known_revision(loaded_graph)
    assert len(queries) == 1


def test_every_other_write_changes_revision(loaded_graph, open_graph, run_as_other_client):
    with open_graph() as other_graph:
        revisions = [get_known_revision(loaded_graph)]
        for commit_change in (
            partial(run_as_other_client, CHANGE_WEIGHT),
            partial(loaded_graph.query, CHANGE_WEIGHT, write=True),
            partial(loaded_graph.load, make_edge_table("A B"), layer="other"),
            partial(loaded_graph.drop, "other"),
            partial(save_run, other_graph),
        ):
            commit_change()
            revisions.append(get_known_revision(loaded_graph))
    assert len(set(revisions)) == len(revisions)


@pytest.mark.parametrize("batch_rows", [8000, 4], ids=["single-transaction", "staged"])
def test_save_preserves_revision_unless_another_client_commits(
    loaded_graph, run_as_other_client, monkeypatch, batch_rows
):
    monkeypatch.setattr(kg.store.neo4j.session, "MAX_BATCH_ROWS", batch_rows)
    save_run(loaded_graph)
    revision = get_known_revision(loaded_graph)
    for name in ("run", "new"):
        save_run(loaded_graph, name)
        assert loaded_graph.store.get_revision() == revision

    # One commit more than the save's own must be detected, so no save may count a commit that consumed no ID.
    ranking = loaded_graph.rank(["N0"], name="run", permutations=0, save=False)
    run_as_other_client(CHANGE_WEIGHT)
    loaded_graph.store.save_runs([ranking])
    assert get_known_revision(loaded_graph) != revision


def test_empty_commit_does_not_mask_commit_by_another_client(loaded_graph, run_as_other_client):
    revision, database = get_known_revision(loaded_graph), loaded_graph.store.database
    with database.preserve_revision(), database.bolt.begin_transaction() as transaction:
        transaction.run("MATCH (n:Absent) DELETE n")
        run_as_other_client(CHANGE_WEIGHT)
    assert get_known_revision(loaded_graph) != revision


def test_load_on_another_thread_changes_revision_during_save(loaded_graph):
    revision = get_known_revision(loaded_graph)
    with ThreadPoolExecutor(1) as pool, loaded_graph.store.database.preserve_revision():
        pool.submit(loaded_graph.load, EDGES[1:], layer="ppi", replace=True).result()
    assert get_known_revision(loaded_graph) != revision


def test_concurrent_saves_preserve_revision(loaded_graph):
    revisions = {get_known_revision(loaded_graph)}
    with ThreadPoolExecutor(3) as pool:
        saves = [pool.submit(save_run, loaded_graph, f"run{index}") for index in range(6)]
        while not all(save.done() for save in saves):
            revisions.add(loaded_graph.store.get_revision())
    assert [save.exception() for save in saves] == [None] * 6
    assert revisions == {loaded_graph.store.get_revision()}


def test_attached_revision_survives_save_but_not_change_of_graph_or_mapping(open_attached_graph, run_as_other_client):
    with open_attached_graph(MAPPING) as graph:
        save_run(graph)
        revision = get_known_revision(graph)
        save_run(graph)
        assert graph.store.get_revision() == revision
        run_as_other_client("MATCH ()-[r]->() SET r.combined_score = 0.25")
        assert (new_revision := get_known_revision(graph)) != revision
        graph.store.mapping = graph.store.mapping.model_copy(update={"prefix": "other_"})
        assert get_known_revision(graph) != new_revision


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('key = "id"', 'key = "id"\nexclude.kgrank_rank = 1'),
        ('key = "id"', 'key = "id"\nname = "earlier_prefix_score_run-1"'),
        ('label = "Gene"', 'label = "KgrankRun"'),
        ('relationship = "INTERACTS_WITH"\nweight = "combined_score"', 'query = "RETURN 1 AS source, 2 AS target"'),
    ],
    ids=["filter", "name", "label", "query"],
)
def test_attached_revision_is_none_if_mapping_may_read_saved_scores(open_attached_graph, old, new):
    with open_attached_graph(MAPPING.replace(old, new)) as graph:
        assert graph.store.get_revision() is None
