import json
import operator
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import kg
import kg.ranking.batch
from kg.core.cluster import connect_workers
from kg.ranking.engine import Engine
from kg.ranking.sinks import FileSink
from loaders.sources import read_source
from scripts.neo4j_server import find_free_port
from tests.support.graphs import (
    BETWEEN,
    make_edge_table,
    make_mixed_layers,
    make_mixed_network,
    make_network,
    make_power_law_edges,
)

QUERIES = {"one": ["G3"], "two": ["G9", "P1"], "three": ["G5"], "four": ["G12", "P2"], "five": ["P4"]}


def load_layers(graph, size=40):
    for name, rows in make_mixed_layers(size).items():
        graph.load(rows, layer=name, between=BETWEEN.get(name))
    return graph


@pytest.fixture
def gmt(write, monkeypatch):
    monkeypatch.setattr(kg.ranking.batch, "MAX_CHUNK_QUERIES", 2)
    return write("q.gmt", "".join("\t".join([name, "na", *seeds]) + "\n" for name, seeds in QUERIES.items()))


def assert_same_rows(actual, expected):
    """A batch has no q-values and no sensitivity columns."""
    expected = expected.drop(columns=["rank_without_seed", "rests_on"], errors="ignore").assign(q_value=float("nan"))
    pd.testing.assert_frame_equal(
        actual.reset_index(drop=True), expected.reset_index(drop=True), rtol=1e-11, check_frame_type=False
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"candidates": ["G1", "G2", "G4", "G7", "P3"], "rng": 3},
        {"method": "diamond"},
        {"method": "genepanda", "permutations": 20},
    ],
)
def test_batch_rows_equal_single_rankings(options):
    graph = load_layers(kg.open())
    graph.load(make_edge_table("X Y", "G1 Z"), layer="island")
    queries = dict(list(QUERIES.items())[:4])
    queries |= {} if options else {"far": ["X"], "weighted": {"G9": 2, "G3": 1}}
    rows = graph.rank_many(queries, top=3, save=False, **options)
    for name, seeds in queries.items():
        assert_same_rows(
            rows[rows["query"] == name].drop(columns="query"), graph.rank(seeds, save=False, **options).top(3)
        )


def test_queries_from_all_phenotypes_and_a_phenopacket_directory(kgrank, write):
    graph = load_layers(kg.open())
    assert kgrank("rank", "--queries", "all", "--top", 2, "--out", "all.parquet").code == 0
    rows = pd.read_parquet("all.parquet")
    assert list(rows) == ["query", "type", "id", "name", "rank", "score", "p_value", "q_value", "known"]
    assert rows.groupby("query").size().to_dict() == dict.fromkeys(graph.export().ids["phenotype"], 4)
    assert_same_rows(rows[rows["query"] == "P1"].drop(columns="query"), graph.rank(["P1"], save=False).top(2))
    Path("cases/ward").mkdir(parents=True)
    for name, term in (("a", "P1"), ("ward/b", "nope")):
        write(f"cases/{name}.json", json.dumps({"phenotypicFeatures": [{"type": {"id": term}}]}))
    assert "b.json: 'nope' is not in the graph" in kgrank("rank", "--queries", "cases").err
    assert kgrank("rank", "--queries", "cases", "--skip-unknown").table["run"].tolist() == ["batch/a"]


@pytest.mark.parametrize("out", ["r.parquet", "r.json", None])
@pytest.mark.alternate_stores
def test_an_interrupted_batch_resumes(graph, gmt, monkeypatch, out):
    load_layers(graph)
    all_rows, ranked, rank = graph.rank_many(gmt, top=3, save=False), [], Engine.rank_queries

    def interrupt_third_chunk(self, queries, top):
        ranked.append(queries)
        if len(ranked) == 3:
            raise KeyboardInterrupt
        return rank(self, queries, top)

    monkeypatch.setattr(Engine, "rank_queries", interrupt_third_chunk)
    with pytest.raises(KeyboardInterrupt):
        graph.rank_many(gmt, top=3, out=out)
    assert not Path(out).exists() if out else len(graph.runs()) == 4
    graph.rank_many(gmt, top=3, out=out)
    assert list(map(len, ranked)) == [2, 2, 1, 1]
    if out:
        assert_same_rows(
            pd.read_parquet(out) if "parquet" in out else pd.read_json(out, precise_float=True).astype(all_rows.dtypes),
            all_rows,
        )
        assert not list(Path().glob("*.parts"))
    else:
        for name in QUERIES:
            assert_same_rows(graph.ranking(f"batch/{name}"), all_rows[all_rows["query"] == name].drop(columns="query"))
        assert len(graph.query("MATCH (g:Gene) WHERE g.rank IS NOT NULL RETURN g.id")) == 3
        assert len(graph.explain(top=1, run="batch/two"))
        graph.rank_many(gmt, top=2, name="batch")
        assert set(graph.runs()["ranked"]) == {4}


@pytest.fixture
def cluster():
    """A real scheduler and three worker processes, on loopback and without dashboards."""
    address = f"tcp://127.0.0.1:{find_free_port()}"
    no_output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    dask, local = [sys.executable, "-m", "dask"], ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = [subprocess.Popen([*dask, "scheduler", "--host", address, *local], **no_output)]
    processes += [
        subprocess.Popen(
            [*dask, "worker", address, "--host", "127.0.0.1", "--no-nanny", "--nthreads", "1", *local], **no_output
        )
        for _ in range(3)
    ]
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(3)
            yield address, client
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_cluster_gives_local_results_after_a_worker_is_killed(cluster, monkeypatch):
    (address, client), graph, network = cluster, load_layers(kg.open(), 400), make_mixed_network()
    for protocol, options in [
        ("links", {"method": ["rwr-mh", "rwr"], "sweep": {"restart": [0.3, 0.7]}}),
        ("links", {"folds": 3, "holdout": "gene"}),
        ("seeds", {"seeds": ["G3", "G9", "G12"], "method": "rwrh", "compare_layers": True}),
        ("bias", {"permutations": 20}),
    ]:
        local_result, cluster_result = (
            kg.evaluate(network, protocol, scheduler=scheduler, **options) for scheduler in (None, address)
        )
        assert local_result.equals(cluster_result)
        assert local_result.summary.equals(cluster_result.summary)

    def kill_last_replica_holder():
        while len(replica_workers := [worker for worker, keys in client.has_what().items() if keys]) != 1:
            client.amm.run_once()  # drops the replicas that no task needs
            time.sleep(0.05)
        os.kill(client.run(os.getpid)[replica_workers[0]], signal.SIGKILL)
        while len(client.nthreads()) == 3:
            time.sleep(0.05)
        yield 1

    while any(client.has_what().values()):
        time.sleep(0.05)
    with connect_workers(address) as workers:
        assert list(workers.map(operator.add, 2, kill_last_replica_holder())) == [3]

    monkeypatch.setattr(kg.ranking.batch, "MAX_CHUNK_QUERIES", 4)
    local, killed = graph.rank_many("all", save=False), []

    def kill_worker_during_batch():
        while len(list(Path().glob("*.parts/*.parquet"))) < 3:
            time.sleep(0.005)
        os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)
        killed.append(not Path("r.parquet").exists())

    threading.Thread(target=kill_worker_during_batch, daemon=True).start()
    graph.rank_many("all", out="r.parquet", scheduler=address)
    assert killed == [True]
    assert len(client.nthreads()) == 1
    assert pd.read_parquet("r.parquet").equals(local)


def test_unrankable_queries_are_skipped_and_drop_removes_the_batch(caplog):
    graph = load_layers(kg.open())
    with pytest.raises(kg.InputError, match="No query can be ranked"):
        graph.rank_many("all", method="rwr")
    graph.rank(["G1"], name="other")
    batch = graph.rank_many({"a": ["P1"], "b": ["G3"], "c": ["G5"]}, method="rwr", candidates=["G5"], name="w")
    assert batch["run"].tolist() == ["w/b"]
    assert "Left out a, c" in caplog.text.replace(" and", ",")
    graph.drop("w")
    assert graph.runs()["name"].tolist() == ["other"]


def test_unused_seed_is_reported(caplog):
    graph = kg.open()
    load_layers(graph)
    assert len(graph.rank_many({"both": ["G9", "P1"]}, method="rwr", top=3, permutations=0, save=False)) == 3
    assert "ignores the seeds P1" in caplog.text


def test_float32_batch_has_the_top_ranks_of_single_rankings(shared):
    network = kg.Network.from_tables(read_source(shared / "reference/human/input_file.txt"))
    rng, ranker = np.random.default_rng(0), kg.ranker(network, permutations=0)
    queries = {name: [name] for name in [*rng.choice(network.nodes["id"], 90), "OMIM:148860"]}
    queries |= {f"set {n}": rng.choice(network.nodes["id"], 5) for n in range(10)}
    rows, rounded, tied = ranker.rank_many(queries), 0, 0
    for name, seeds in queries.items():
        actual, expected = rows[rows["query"] == name], ranker.rank(seeds).top(20)
        assert actual[["id", "rank"]].to_numpy().tolist() == expected[["id", "rank"]].to_numpy().tolist()
        assert actual["score"].tolist() == pytest.approx(expected["score"].tolist(), rel=5e-6, abs=0)
        rounded, tied = (
            rounded + (actual["score"].tolist() != expected["score"].tolist()),
            tied + any(actual["rank"] % 1),
        )
    assert rounded > 50
    assert tied > 5


def test_float32_ties_are_solved_in_float64():
    leaves = [f"G{n} {leaf}{n} {weight}" for n in range(40) for leaf, weight in (("A", 1), ("B", 1 - 1e-8))]
    network = make_network(
        a=pd.concat([make_power_law_edges(6000, 30_000).assign(weight=0.1), make_edge_table(*leaves)])
    )
    rows = kg.rank_many(network, {str(n): [f"G{n}"] for n in range(40)}, top=2, permutations=0)
    assert set(zip(rows["id"].str[0], rows["rank"])) == {("A", 1), ("B", 2)}


@pytest.mark.parametrize("change", ["layers", "parameters", "chunks"])
def test_a_batch_does_not_resume_from_other_settings(gmt, monkeypatch, change):
    graph, options = load_layers(kg.open()), {"top": 3, "permutations": 0}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(FileSink, "finish_batch", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        graph.rank_many(gmt, out="r.parquet", **options)
    if change == "layers":
        graph.query("MATCH (:Gene)-[r {layer: 'ppi'}]->(:Gene) SET r.weight = 1.0", write=True)
    elif change == "chunks":
        monkeypatch.setattr(kg.ranking.batch, "MAX_CHUNK_QUERIES", 3)
    else:
        options["param"] = {"restart": 0.3}
    graph.rank_many(gmt, out="r.parquet", **options)
    assert_same_rows(pd.read_parquet("r.parquet"), graph.rank_many(gmt, save=False, **options))


def test_unconverged_float32_walks_are_solved_in_float64(monkeypatch):
    monkeypatch.setattr("kg.methods.walk.top_k.MAX_EXTRA_SWEEPS", 1)
    ranker = kg.ranker(make_network(a=make_power_law_edges(6000, 30_000)), restart=0.3, permutations=0)
    rows = ranker.rank_many({str(n): [f"G{n}"] for n in range(40)}, top=5)
    expected = pd.concat(ranker.rank([f"G{n}"]).top(5) for n in range(40))
    assert rows["score"].tolist() == pytest.approx(expected["score"].tolist(), rel=5e-6, abs=0)


def test_a_batch_of_too_many_rows_is_refused_unless_it_goes_to_a_file(toy, monkeypatch):
    monkeypatch.setattr("kg.ranking.batch.MAX_ROWS", 20)
    monkeypatch.setattr("kg.ranking.batch.MAX_CHUNK_ROWS", 15)
    queries = {"one": ["A"], "two": ["B"]}
    with pytest.raises(kg.InputError, match=r"24 rows.*`out`"):
        toy.rank_many(queries, top=20_000)
    assert toy.runs().empty
    toy.rank_many(queries, top=20_000, out="all.tsv")
    assert pd.read_csv("all.tsv", sep="\t")["query"].value_counts().to_dict() == {"one": 11, "two": 11}


def test_second_unnamed_batch_keeps_the_first_batch():
    graph = load_layers(kg.open())
    first, second, repeated = (graph.rank_many({"case": [seed]}, permutations=0) for seed in ("G3", "G9", "G3"))
    assert [batch["run"].item() for batch in (first, second, repeated)] == ["batch/case", "batch-2/case", "batch/case"]
    assert dict(graph.runs()[["name", "seeds"]].to_numpy()) == {"batch/case": ["G3"], "batch-2/case": ["G9"]}


def test_unnamed_batch_is_renamed_after_a_concurrent_batch(monkeypatch):
    graph, rank_queries = load_layers(kg.open()), Engine.rank_queries

    def run_other_batch_first(*arguments, **keywords):
        monkeypatch.setattr(Engine, "rank_queries", rank_queries)
        graph.rank_many({"case": ["G9"]}, permutations=0)
        return rank_queries(*arguments, **keywords)

    monkeypatch.setattr(Engine, "rank_queries", run_other_batch_first)
    assert graph.rank_many({"case": ["G3"]}, permutations=0)["run"].item() == "batch-2/case"
    assert graph.ranking("batch/case").run.seeds.id == ["G9"]


def test_concurrent_batches_with_one_output_file_write_every_row(gmt):
    network = make_mixed_network()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: kg.rank_many(network, gmt, permutations=0, out="rows.parquet"), range(8)))
    assert pd.read_parquet("rows.parquet").equals(kg.rank_many(network, gmt, permutations=0))
    assert {path.name for path in Path().iterdir()} == {"q.gmt", "rows.parquet"}
