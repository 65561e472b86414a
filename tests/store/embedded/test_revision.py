"""The revision of the embedded store changes after every write, except the runs that the same object saves."""

import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ladybug
import pytest

import kg
from kg.store.embedded.revision import SECOND_NS
from tests.support.graphs import make_edge_table

STORE_PATH = Path("graph.db")
SET_WEIGHTS = "MATCH ()-[r:INTERACTS_WITH]->() SET r.weight = 0.5"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A store's path, and an unsaved ranking of its nodes."""
    path = tmp_path_factory.mktemp("revision") / STORE_PATH
    with kg.open(path) as graph:
        graph.load(make_edge_table("A B", "B C"), layer="ppi")
        return path, graph.rank(["A"], permutations=0, save=False)


@pytest.fixture
def graph(template) -> kg.Graph:
    return kg.open(shutil.copyfile(template[0], STORE_PATH))


@pytest.fixture
def ranking(template):
    return template[1]


def get_revision(graph: kg.Graph):
    revision = graph.store.get_revision()
    assert revision is not None
    return revision


def write_in_place():
    with ladybug.Database(STORE_PATH, buffer_pool_size=1 << 27) as database, ladybug.Connection(database) as connection:
        connection.execute(SET_WEIGHTS).close()


def test_reads_and_saved_runs_preserve_revision(graph, ranking):
    revision = get_revision(graph)
    graph.export()
    graph.query("MATCH (g:Gene) RETURN g.id")
    assert get_revision(graph) == revision
    for name in ("first", "second"):
        graph.save(ranking, name=name)
        assert get_revision(graph) == revision
    assert graph.runs()["name"].tolist() == ["first", "second"]


def test_load_query_and_drop_each_change_revision(graph, ranking):
    graph.save(ranking)
    revisions = [get_revision(graph)]
    graph.load(make_edge_table("A C"), layer="more")
    revisions.append(get_revision(graph))
    graph.query(SET_WEIGHTS, write=True)
    revisions.append(get_revision(graph))
    graph.drop("more")
    revisions.append(get_revision(graph))
    assert len(set(revisions)) == 4


def test_saved_run_does_not_hide_write_by_another_object(graph, ranking):
    revision = get_revision(graph)
    kg.open(STORE_PATH).query(SET_WEIGHTS, write=True)
    graph.save(ranking)
    assert get_revision(graph) != revision


def test_in_place_write_changes_revision_before_and_after_saved_run(graph, ranking):
    original = get_revision(graph)
    write_in_place()
    graph.save(ranking)
    assert (modified := get_revision(graph)) != original
    write_in_place()
    assert get_revision(graph) not in (original, modified)


@pytest.mark.slow
def test_write_only_in_log_of_another_process_changes_revision(graph, ranking):
    revision, contents = get_revision(graph), STORE_PATH.read_bytes()
    script = (
        f"import ladybug, os; connection = ladybug.Connection(ladybug.Database('{STORE_PATH}'))\n"
        f"connection.execute({SET_WEIGHTS!r}); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert STORE_PATH.read_bytes() == contents
    assert get_revision(graph) != revision
    graph.save(ranking)  # replays the log
    assert get_revision(graph) != revision


def test_overwrite_with_same_size_and_mtime_changes_revision(graph):
    time.sleep(0.02)  # longer than one tick of the file system's clock
    revision, status = get_revision(graph), STORE_PATH.stat()
    STORE_PATH.write_bytes(STORE_PATH.read_bytes())
    os.utime(STORE_PATH, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert get_revision(graph) != revision or sys.platform == "win32"  # where ctime is the creation time


def test_in_place_write_immediately_after_rename_changes_revision(graph, ranking, monkeypatch):
    revision, rename = get_revision(graph), Path.replace

    def rename_and_write(source, target):
        rename(source, target)
        write_in_place()

    monkeypatch.setattr(Path, "replace", rename_and_write)
    graph.save(ranking)
    assert get_revision(graph) != revision


def test_preserve_revision_does_not_apply_to_other_threads(graph: kg.Graph):
    revision = get_revision(graph)
    with graph.store.database.preserve_revision(), ThreadPoolExecutor(1) as executor:
        executor.submit(graph.query, SET_WEIGHTS, write=True).result()
    assert get_revision(graph) != revision


@pytest.mark.slow
def test_revision_is_constant_for_other_threads_during_saves(graph, ranking):
    revisions, is_finished = {get_revision(graph)}, threading.Event()

    def poll_revision():
        while not is_finished.wait(1e-4):
            revisions.add(get_revision(graph))

    with ThreadPoolExecutor(3) as executor:
        poller = executor.submit(poll_revision)
        try:
            list(executor.map(graph.save, [ranking] * 4))
        finally:
            is_finished.set()
        poller.result()
    assert len(revisions) == 1


def test_revision_is_unknown_within_resolution_of_coarse_timestamps(graph):
    mtime_ns = time.time_ns() // SECOND_NS * SECOND_NS + SECOND_NS
    os.utime(STORE_PATH, ns=(mtime_ns, mtime_ns))
    assert graph.store.get_revision() is None
    os.utime(STORE_PATH, ns=(mtime_ns, mtime_ns - 10 * SECOND_NS))
    assert graph.store.get_revision() is not None


def test_get_revision_takes_microseconds(graph):
    start = time.thread_time()
    for _ in range(1000):
        get_revision(graph)
    assert (time.thread_time() - start) / 1000 < 500e-6
