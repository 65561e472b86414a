"""Stores written by released versions of kgrank are fully readable, and are migrated atomically."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import kg
from kg.store.schema import FORMAT
from scripts.releases import install_release
from tests.support.environment import KGRANK, ROOT, require_tool
from tests.support.graphs import BETWEEN, make_edge_table, make_mixed_layers, read_stored_edges
from tests.support.stores import assert_published, run_until_killed

pytestmark = pytest.mark.packaging

WRITE_STORE = """
import json, os, pickle, kg, pandas as pd
layers, between = pickle.load(open("layers.pickle", "rb"))
with kg.open() as graph:
    for name, rows in layers.items():
        graph.load(rows, layer=name, between=between.get(name))
    graph.load("hgnc.txt")  # rebuilds the embedded store's table of edges, which reorders them
    graph.load(pd.DataFrame({"source": ["G1", "G1", "X"], "target": ["G2", "G7", "Y"]}), layer="late")
    details = json.dumps({"url": "https://example.org/ppi.tsv?token=sesame", "licence": "CC0"})
    if FORMAT == 1:  # which stored tokens
        graph.query("MATCH (n:Layer {name: 'ppi'}) SET n.details = $text + ''", {"text": " " + details}, write=True)
    for layer in ("island", "late"):
        edge = "CREATE (a)-[:INTERACTS_WITH {layer: $layer, weight: 0.5}]->(b)"
        graph.query("MATCH (a:Gene {id: 'G1'}), (b:Gene {id: 'G5'}) " + edge, {"layer": layer}, write=True)
    graph.query("MATCH (:Gene {id: 'G1'})-[r:INTERACTS_WITH {layer: 'late'}]->(:Gene {id: 'G7'}) DELETE r", write=True)
    graph.rank(queries={"one": ["G3"], "two": ["G9"]}, top=3, permutations=0)
    graph.rank(["G3"], method="genepanda", name="panda", permutations=0)
    graph.rank({"G3": 2, "P1": 1}, candidates=["G1", "G2", "X", "P2"], restart=0.5, permutations=0, name="walk")
    runs = {name: pd.DataFrame(graph.ranking(name)) for name in graph.runs()["name"]}
    if FORMAT == 1:  # a user's properties, under names that format 2 began to use
        for column in ("known STRING", "module INT64") if "://" not in os.environ["KGRANK_STORE"] else ():
            graph.query("ALTER TABLE RANKED ADD " + column, write=True)
        graph.query("MATCH (:Run)-[r:RANKED]->(:Gene {id: 'G2'}) SET r.known = 'maybe', r.module = 7", write=True)
    pickle.dump((graph.layers(), graph.runs(), graph.export().checksum, runs), open("written.pickle", "wb"))
"""


def run_release(store_format, script):
    require_tool(shutil.which("uv") and (ROOT / ".git").exists(), "needs uv and the project's git history")
    command = [install_release(store_format), "-P", "-c", f"FORMAT = {store_format}\n{script}"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": ""})  # which could shadow the release


def read_store_format(graph, store):
    if "://" in store:
        return graph.query("MATCH (n:KgrankStore) RETURN n.format AS format")["format"][0]
    script = f"import ladybug; print(ladybug.Connection(ladybug.Database({store!r}, read_only=True)).execute('MATCH (n:KgrankStore) RETURN n.format').get_next()[0])"
    return int(subprocess.check_output([sys.executable, "-c", script]))


@pytest.mark.parametrize("store_format", [1, 2])
def test_released_store_is_fully_readable_and_migrates_atomically(store_format, store, graph, write):
    write("layers.pickle", pickle.dumps((make_mixed_layers() | {"island": make_edge_table("X Y", "G1 G2")}, BETWEEN)))
    write("hgnc.txt", "hgnc_id\tsymbol\nHGNC:3\tG3\n")
    run_release(store_format, WRITE_STORE)
    layers, runs, checksum, rankings = pickle.loads(Path("written.pickle").read_bytes())

    def assert_contents_unchanged():
        assert graph.layers()[layers.columns].to_csv() == layers.to_csv()
        assert graph.runs()[runs.columns].equals(runs)
        assert graph.export().checksum == checksum
        for name, rows in rankings.items():
            assert graph.ranking(name)[rows.columns].equals(rows)
        assert_published(graph, rankings["walk"])
        assert graph.repeat("walk", save=False)[rankings["walk"].columns].equals(rankings["walk"])
        assert set(graph.query("top_genes")["id"]) == {"G1", "G2"}
        assert len(graph.explain(top=1))
        assert graph.report().exists()
        assert "sesame" not in repr(graph.ranking().run)
        assert "X" not in graph.ranking("panda").top(99)["id"].tolist()

    before = None if "://" in store else Path(store).read_bytes()
    assert_contents_unchanged()
    run_until_killed("SET store.format", 1, "rank", "G1", "--permutations", "0")
    if before:  # a file size limit simulates a full disk during the migration
        command = f"trap '' XFSZ; ulimit -f {len(before) // 1024 + 1}; exec {KGRANK} rank G1 --permutations 0"
        assert b"not saved" in subprocess.run(["bash", "-c", command], capture_output=True).stderr
    assert read_store_format(graph, store) == store_format
    assert before is None or Path(store).read_bytes() == before
    if before is None:  # the embedded store's bytes are unchanged
        assert_contents_unchanged()

    revision = graph.store.get_revision()
    new = graph.rank(["G1", "P1"], name="new", permutations=0, modules=True)
    if before:  # the migration may change the provenance of layers
        assert graph.store.get_revision() != revision
    pd.testing.assert_frame_equal(pd.DataFrame(graph.ranking("new")), pd.DataFrame(new))
    assert set(graph.query("modules")["module"]) == set(new["module"].dropna())
    assert set(graph.query("novel_genes", {"top": 99})["id"]).isdisjoint(new["id"][new["known"]])
    graph.drop("new")
    assert read_store_format(graph, store) == FORMAT
    assert_contents_unchanged()
    assert graph.query("top_genes", {"run": "panda", "top": 99})["id"].equals(graph.ranking("panda").top(99)["id"])
    assert "sesame" not in graph.query("MATCH (n) RETURN n").to_csv()
    if store_format == 1:
        user_values = graph.query("MATCH (:Run {name: 'walk'})-[r:RANKED]->(:Gene {id: 'G2'}) RETURN r.known, r.module")
        assert user_values.to_numpy().tolist() == [["maybe", 7]]
    for layer in ("island", "late"):
        graph.load(make_edge_table("X Z"), layer=layer, replace=True)
        assert read_stored_edges(graph, layer) == {("X", "Z"): 1, ("G1", "G5"): 0.5}
    graph.load(write("more.txt", "hgnc_id\tsymbol\nHGNC:9\tG9\n"))
    assert {"HGNC:3", "HGNC:9"} <= set(graph.export().ids["gene"])


EDIT_LAYERS = """
import kg, pandas as pd
graph = kg.open("old.db")
edges = pd.DataFrame({"source": [*"ABCD"], "target": [*"BCDE"]})
add = "MATCH (a:Gene {id: 'A'}), (b:Gene {id: 'E'}) CREATE (a)-[:INTERACTS_WITH {layer: $layer}]->(b)"
for layer in ("rebuilt", "unedited", "dropped"):
    graph.load(edges, layer=layer)
graph.query(add, {"layer": "rebuilt"}, write=True)
graph.drop("dropped")
graph.load(edges, layer="shifted")
graph.query("MATCH (:Gene {id: 'A'})-[r:INTERACTS_WITH {layer: 'shifted'}]->() DELETE r", write=True)
graph.query(add, {"layer": "shifted"}, write=True)
"""


def test_replace_is_rejected_if_migration_cannot_identify_user_edges():
    run_release(2, EDIT_LAYERS)
    graph = kg.open("old.db")
    graph.load(make_edge_table("X Y"), layer="unedited", replace=True)
    assert read_stored_edges(graph, "unedited") == {("X", "Y"): 1}
    for layer in ("rebuilt", "shifted"):
        with pytest.raises(kg.InputError, match="which edges were added"):
            graph.load(make_edge_table("X Y"), layer=layer, replace=True)
        assert ("A", "E") in read_stored_edges(graph, layer)
