"""File handles, read locks and the write-ahead log of the embedded store."""

import subprocess
import sys
from pathlib import Path

import pytest

import kg
from tests.support.graphs import make_edge_table


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, to list the open files")
def test_retained_exception_does_not_keep_store_file_open(toy_files):
    """A notebook retains its last exception, and Windows cannot replace an open file."""
    graph = kg.open("graph.db")
    graph.load(toy_files)
    with pytest.raises(kg.InputError) as error:
        graph.query("MATCH (g:Gene {id: $id}) SET g.name = 'alpha'", {"id": "A"})
    assert error.value
    assert Path("graph.db").resolve() not in {path.resolve() for path in Path("/proc/self/fd").iterdir()}


def test_finished_read_does_not_release_lock_of_another_reader(toy_files):
    (graph := kg.open("graph.db")).load(toy_files)
    lock_script = "import fcntl; fcntl.lockf(open('graph.db', 'rb+'), fcntl.LOCK_EX | fcntl.LOCK_NB)"

    def is_locked():
        return b"BlockingIOError" in subprocess.run([sys.executable, "-c", lock_script], capture_output=True).stderr

    def run_nested_read(*_):
        kg.open("graph.db").layers()
        return is_locked()

    assert graph.store.database.run_read(run_nested_read)
    assert not is_locked()


def test_corrupt_write_ahead_log_is_rejected(toy_files):
    (graph := kg.open("graph.db")).load(toy_files)
    crash_script = (
        "import ladybug, os; connection = ladybug.Connection(ladybug.Database('graph.db'))\n"
        "connection.execute(\"CREATE (:Gene {id: 'NEW'})\"); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", crash_script], check=True)
    log_path = Path("graph.db.wal")
    log_path.write_bytes(damaged := log_path.read_bytes()[:-20] + b"\xff" * 20)
    with pytest.raises(kg.StoreError):
        graph.load(make_edge_table("A Z"), layer="more")
    assert log_path.read_bytes() == damaged
