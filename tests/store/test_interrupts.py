"""SIGINT (Ctrl-C) ends any lock wait, and rolls back a write that has not committed."""

import signal
import subprocess
import sys
import threading
import time

import neo4j
import pytest
from neo4j._async_compat.network._bolt_socket import BoltSocketBase

import kg
from tests.support.child_commands import signal_before_statement
from tests.support.environment import KGRANK
from tests.support.graphs import make_edge_table, read_stored_edges
from tests.support.stores import assert_published

INTERRUPT_EXIT_CODE = 130
LOCK_STATEMENTS = {
    "another load": "CREATE (lock:KgrankStore {name: 'load'}) DELETE lock",
    "another write": "MATCH (store:KgrankStore) SET store.revision = store.revision",
}


def interrupt_after_message(message, arguments):
    process = subprocess.Popen(
        [KGRANK, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    (watchdog := threading.Timer(60, process.kill)).start()
    try:
        assert any(message in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == INTERRUPT_EXIT_CODE
        assert "Traceback" not in process.stderr.read()
    finally:
        watchdog.cancel()
        process.kill()


@pytest.mark.parametrize("layer", ["ppi", "new"])
def test_interrupt_before_commit_rolls_back_load(toy, write, layer):
    """The signal arrives after all edges are written, and before the layer's record is."""

    def read_state():
        counts = [toy.query(f"MATCH {pattern} RETURN count(*)").iloc[0, 0] for pattern in ("(:Gene)", "()-[]->()")]
        return counts, toy.export().checksum

    old_state, path = read_state(), write("new.tsv", "".join(f"N{n}\tN{n + 1}\n" for n in range(50)))
    arguments = ["load", path, "--layer", layer, "--replace"]
    assert signal_before_statement(signal.SIGINT, "CREATE (:Layer", 1, arguments) == INTERRUPT_EXIT_CODE
    assert read_state() == old_state
    toy.load(path, layer=layer, replace=True)
    assert len(read_stored_edges(toy, layer)) == 50


def test_interrupt_before_commit_rolls_back_write_back(toy, store):
    """The signal arrives after the genes' scores are written, and before the phenotypes' are."""
    old_ranking = toy.rank(["A"], name="run", permutations=0)
    statement = "SET r = result, n" if "://" in store else "COPY RANKED"
    arguments = ["rank", "B", "--name", "run", "--permutations", "0"]
    assert signal_before_statement(signal.SIGINT, statement, 2, arguments) == INTERRUPT_EXIT_CODE
    assert toy.ranking("run").equals(old_ranking)
    assert_published(toy, old_ranking)


@pytest.mark.parametrize(
    ("lock_owner", "command"),
    [("another load", "load ppi.tsv --layer b"), ("another write", "rank A"), ("another write", "query top_genes")],
)
def test_interrupt_ends_wait_for_neo4j_lock(server, toy_files, lock_owner, command):
    with kg.open() as graph, neo4j.GraphDatabase.driver(server.uri, auth=("neo4j", server.password)) as driver:
        graph.load(toy_files)
        graph.rank(["B"], permutations=0)
        with driver.session() as session, session.begin_transaction() as transaction:
            transaction.run(LOCK_STATEMENTS[lock_owner]).consume()
            interrupt_after_message(f"Waiting for {lock_owner}", command.split())
        assert (len(graph.layers()), len(graph.runs())) == (4, 1)
        graph.load("ppi.tsv", layer="b")


@pytest.mark.slow
def test_interrupt_ends_wait_for_embedded_store_lock(toy_files):
    with kg.open() as graph:
        graph.load(toy_files)
        with graph.store.database.open_load_session():
            interrupt_after_message("another process", ["drop", "ppi"])
        assert len(graph.layers()) == 4


def test_interrupt_during_socket_read_does_not_hang_and_rolls_back(server, monkeypatch):
    """A driver that is interrupted in a read waits forever for the part of the response that it has consumed."""
    receive, run_statement = BoltSocketBase.recv_into, neo4j.Transaction.run
    remaining_reads, has_sent_final_statement, rollback_count = 0, False, 0

    def receive_and_interrupt(*arguments):
        nonlocal remaining_reads
        byte_count, remaining_reads = receive(*arguments), remaining_reads - 1
        if remaining_reads == 0:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.02)
        return byte_count

    def record_statement(transaction, cypher, *arguments):
        nonlocal has_sent_final_statement
        has_sent_final_statement |= "SET store.hidden = $hidden" in cypher
        return run_statement(transaction, cypher, *arguments)

    monkeypatch.setattr(BoltSocketBase, "recv_into", receive_and_interrupt)
    monkeypatch.setattr(neo4j.Transaction, "run", record_statement)
    interrupt_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    alarm_handler = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("The load did not return within 30 s."))
    try:
        with kg.open() as graph:
            graph.load(make_edge_table("A B"), layer="a")
            assert has_sent_final_statement
            for read_count in range(10, 230, 18):
                old_edges, remaining_reads, has_sent_final_statement = read_stored_edges(graph, "a"), read_count, False
                signal.alarm(30)
                with pytest.raises(KeyboardInterrupt):
                    graph.load(make_edge_table(f"A B{read_count}"), layer="a", replace=True)
                if has_sent_final_statement:
                    assert read_stored_edges(graph, "a") in (old_edges, {("A", f"B{read_count}"): 1})
                else:
                    assert read_stored_edges(graph, "a") == old_edges
                    rollback_count += 1
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGINT, interrupt_handler)
        signal.signal(signal.SIGALRM, alarm_handler)
    assert rollback_count >= 6


@pytest.mark.slow
@pytest.mark.parametrize("call", ["execute", "query_as_arrow"])
def test_interrupt_at_return_from_ladybug_call_does_not_hang(toy_files, call):
    """The signal arrives just before the connection marks the call as finished."""
    kg.open("a.db").load(toy_files)
    program = f"""
import os, signal, sys, threading, time, kg
signal.signal(signal.SIGINT, signal.default_int_handler)
def watch_return(frame, event, _):
    if event == "return" and frame.f_code.co_name == {call!r} and "ladybug" in frame.f_code.co_filename:
        sys.setprofile(send_interrupt)
def send_interrupt(frame, event, _):
    sys.setprofile(None)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.1)
sys.setprofile(watch_return), threading.setprofile(watch_return)
kg.open("a.db").export()
"""
    outcome = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=30)
    assert outcome.stderr.splitlines()[-1] == b"KeyboardInterrupt"
