"""After a signal at an arbitrary time, a full disk or a server crash, the store has the old state or the new state."""

import os
import resource
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

import kg
from kg.cli import run
from tests.support.child_commands import TIMEOUT_SECONDS, start_command, wait_for_exit
from tests.support.graphs import make_power_law_edges

COMMANDS = {
    "load": ["load", "new.csv"],
    "replace": ["load", "new.csv", "--layer", "old", "--replace"],
    "write-back": ["rank", "G2", "--name", "run", "--permutations", "0"],
}
LOAD_ATTRIBUTES = ["load", "values.csv", "--format", "attributes"]


def reset_store(address):
    """Returns the state of the store."""
    make_power_law_edges(700, 3000, 1).to_csv("new.csv", index=False)
    Path("values.csv").write_text("gene,loeuf\n" + "".join(f"G{n},{n / 7}\n" for n in range(3000)))
    with kg.open(address) as graph:
        if names := [*graph.layers()["name"], *graph.runs()["name"]]:
            graph.drop(*names)
        graph.load(make_power_law_edges(500, 2000), layer="old")
        graph.rank(["G1"], name="run", permutations=0)
    return read_state(address)


def read_state(address):
    with kg.open(address) as graph:
        counts = [graph.query(f"MATCH {pattern} RETURN count(*)").iloc[0, 0] for pattern in ("(:Gene)", "()-[]->()")]
        scores = graph.query("MATCH (g:Gene) WHERE g.score IS NOT NULL RETURN g.id, g.score ORDER BY g.id")
        return counts, graph.export().checksum, scores.to_csv(), graph.ranking().to_csv()


def start_write(arguments, address, max_file_bytes=0):
    """Returns the process once it has begun to write."""
    process, ready_event = start_command(
        [*arguments, "--store", address], max_file_bytes=max_file_bytes, batch_rows=500
    )
    assert ready_event.wait(TIMEOUT_SECONDS)
    return process


def measure_write(arguments, address, old_state):
    """Returns the new state, and the duration of the write in seconds."""
    process, start_time = start_write(arguments, address), time.monotonic()
    assert wait_for_exit(process) == 0
    seconds, new_state = time.monotonic() - start_time, read_state(address)
    assert new_state != old_state
    return new_state, seconds


@pytest.mark.slow
@pytest.mark.parametrize("arguments", COMMANDS.values(), ids=COMMANDS)
def test_signal_at_arbitrary_time_leaves_old_or_new_state(store, arguments):
    """Timed signals can arrive inside a commit, which the synchronised ones of `test_interrupts.py` cannot."""
    old_state = reset_store(store)
    new_state, seconds = measure_write(arguments, store, old_state)
    state = new_state
    for fraction, signal_number in ((1 / 6, signal.SIGKILL), (1 / 2, signal.SIGINT), (5 / 6, signal.SIGKILL)):
        if state != old_state:
            assert reset_store(store) == old_state
        process = start_write(arguments, store)
        time.sleep(seconds * fraction)
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal_number)
        process.join(TIMEOUT_SECONDS)
        assert process.exitcode is not None, "The command did not exit."
        state = read_state(store)
        assert state in (old_state, new_state)
    assert run(arguments) == 0
    assert read_state(store) == new_state


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [*COMMANDS.values(), LOAD_ATTRIBUTES], ids=[*COMMANDS, "attributes"])
def test_full_disk_leaves_embedded_store_in_old_or_new_state(arguments):
    """A limit on file size simulates the full disk."""
    old_state = reset_store("old.db")
    new_state, _ = measure_write(arguments, shutil.copy("old.db", "new.db"), old_state)
    old_size, new_size, exit_codes = Path("old.db").stat().st_size, Path("new.db").stat().st_size, set()
    for index, max_file_bytes in enumerate((4096, (old_size + new_size) // 2, new_size - 8192)):
        address = shutil.copy("old.db", f"{index}.db")
        exit_codes.add(exit_code := wait_for_exit(start_write(arguments, address, max_file_bytes)))
        assert read_state(address) in ((new_state,) if exit_code == 0 else (old_state, new_state))
        assert run([*arguments, "--store", address]) == 0
        assert read_state(address) == new_state
    assert {1} <= exit_codes <= {0, 1}


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="requires Linux, to limit a running server's file size")
def test_neo4j_recovers_from_full_disk_and_from_crash_during_load(new_server, monkeypatch, capfd):
    """The two cases share a server, because starting one is slow."""
    with new_server() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        arguments, old_state = COMMANDS["replace"], reset_store(server.uri)
        new_state, seconds = measure_write(arguments, server.uri, old_state)
        reset_store(server.uri)
        (log,) = server.home.glob("data/transactions/neo4j/neostore.transaction.db.*")
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (log.stat().st_size + 20_000,) * 2)
        assert run(COMMANDS["write-back"]) == 1
        assert "disk may be full" in capfd.readouterr().err
        server.kill()
        server.start()
        assert read_state(server.uri) == old_state

        process = start_write(arguments, server.uri)
        time.sleep(seconds * 0.6)
        server.kill()
        exit_code = wait_for_exit(process)
        server.start()
        assert exit_code in (0, 1)
        assert read_state(server.uri) in ((new_state,) if exit_code == 0 else (old_state, new_state))
        assert run(arguments) == 0
        assert read_state(server.uri) == new_state
