"""The embedded store's file: foreign files, locks, permissions and memory limits."""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ladybug
import pytest

import kg
import kg.store.embedded.file
from tests.support.environment import KGRANK
from tests.support.graphs import make_power_law_edges


def test_load_rejects_foreign_file_without_modifying_it(write, toy_files):
    with ladybug.Database("foreign.db") as database, ladybug.Connection(database) as connection:
        connection.execute("CREATE NODE TABLE Person(name STRING PRIMARY KEY)")
    for path in (Path("foreign.db"), write("notes.txt", "not a database\n" * 1000), write("short.tsv", "A\tB\n")):
        before = path.read_bytes()
        with pytest.raises(kg.StoreError, match=path.name):
            kg.open(path).load(toy_files)
        assert path.read_bytes() == before


def test_read_commands_create_no_store_file(kgrank):
    assert kgrank("layers").table.empty
    assert "no layers" in kgrank("rank", "A").err
    assert "no store" in kgrank("query", "RETURN 1").err
    assert not list(Path().iterdir())


def test_store_locked_by_another_process_times_out(kgrank, toy_files, monkeypatch):
    monkeypatch.setattr(kg.store.embedded.file, "LOCK_TIMEOUT_SECONDS", 0.2)
    kgrank("load", toy_files)
    program = "import ladybug; database = ladybug.Database('kgrank.db'); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert "in use by another process" in kgrank("rank", "A").err
        process.communicate(b"\n")
    assert kgrank("rank", "A").code == 0


@pytest.mark.slow
def test_write_preserves_user_tmp_file_under_address_space_limit(toy_files, write):
    user_file, command = write("a.db.tmp", "user data"), f"ulimit -v {256 << 20}; exec {KGRANK} rank A --store a.db"
    kg.open("a.db").load(toy_files)
    assert subprocess.run(["bash", "-c", command], capture_output=True).returncode == 0
    assert user_file.read_text() == "user data"
    assert len(kg.open("a.db").runs()) == 1


def test_write_blocks_neither_readers_nor_other_stores(toy_files):
    with kg.open("a.db") as locked_graph, kg.open("b.db") as other_graph, ThreadPoolExecutor(1) as pool:
        locked_graph.load(toy_files)
        with locked_graph.store.database.open_load_session():
            assert len(pool.submit(other_graph.load, toy_files).result(30)) == 4
            assert [len(pool.submit(graph.layers).result(30)) for graph in (locked_graph, other_graph)] == [4, 4]


@pytest.mark.slow
def test_commands_run_under_8_gb_address_space_limit():
    make_power_law_edges(200, 560).to_csv("a.csv", index=False)
    commands = " && ".join(
        f"{KGRANK} {arguments}" for arguments in ("load a.csv", "rank G1", "query top_genes", "drop a")
    )
    outcome = subprocess.run(["bash", "-c", f"ulimit -v 8000000; {commands}"], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stderr


@pytest.mark.slow
def test_another_user_can_write_to_world_writable_store(toy_files):
    """Only root can switch to another user; other_graph users check only the file modes."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o777)
        shutil.copy("ppi.tsv", directory)
        with kg.open(store := Path(directory, "shared.db")) as graph:
            graph.load(toy_files)
        store.chmod(0o666)
        assert {path.stat().st_mode & 0o666 for path in Path(directory).glob("*shared.db*")} == {0o666}
        if os.geteuid() == 0:
            code = (
                "import os, kg; kg.open('warm_up.db').load('ppi.tsv'); os.setuid(65534); "
                "kg.open('shared.db').load('ppi.tsv', layer='added')"
            )
            subprocess.run([sys.executable, "-c", code], cwd=directory, check=True)
            assert "added" in kg.open(store).layers()["name"].tolist()
