"""Connection and authentication errors, retries, and the server's heap limit."""

import pytest

import kg
from kg.store.database import DeadlockError
from kg.store.retry import MAX_ATTEMPTS, retry_on_deadlock
from scripts.neo4j_server import find_free_port
from tests.support.graphs import make_edge_table


def test_unreachable_server_is_reported(kgrank):
    assert "Cannot reach Neo4j" in kgrank("layers", "--store", f"bolt://127.0.0.1:{find_free_port()}").err


def test_credential_and_database_errors_never_print_password(kgrank, server, monkeypatch):
    assert kgrank("layers", "--store", server.uri.replace("bolt", "neo4j")).code == 0
    address_error = kgrank("layers", "--store", server.uri.replace("//", "//neo4j:sesame@")).err
    assert "NEO4J_PASSWORD" in address_error
    assert "sesame" not in address_error
    monkeypatch.setenv("NEO4J_DATABASE", "absent")
    assert "has no database 'absent'" in kgrank("layers").err
    monkeypatch.setenv("NEO4J_PASSWORD", "open sesame")
    password_error = kgrank("layers").err
    assert "rejected the password" in password_error
    assert "sesame" not in password_error
    monkeypatch.delenv("NEO4J_PASSWORD")
    assert "requires a password" in kgrank("layers").err


def test_locked_account_is_distinguished_from_wrong_password(new_server, kgrank, monkeypatch):
    with new_server(settings={"dbms.security.auth_lock_time": "60s"}) as server:
        monkeypatch.setenv("NEO4J_PASSWORD", "open sesame")
        assert all("rejected the password" in kgrank("layers", "--store", server.uri).err for _ in range(3))
        monkeypatch.setenv("NEO4J_PASSWORD", server.password)
        assert "has locked the user" in kgrank("layers", "--store", server.uri).err


def test_deadlock_retries_are_bounded():
    attempts = []

    def raise_deadlock():
        attempts.append(1)
        raise DeadlockError("Deadlock detected.")

    with pytest.raises(DeadlockError):
        retry_on_deadlock(raise_deadlock)
    assert len(attempts) == MAX_ATTEMPTS


def test_large_ranking_is_saved_with_512_mb_heap(server):
    """The heap in the Compose file is four times this server's."""
    node_count = 110_000
    with kg.open() as graph:
        graph.load(make_edge_table(*(f"N{n // 20} N{n}" for n in range(1, node_count))), layer="tree")
        assert graph.rank(["N1"], permutations=0).saved
        count_query = "MATCH (:Run)-[r:RANKED]->(g:Gene) WHERE g.score = r.score RETURN count(*) AS n"
        assert graph.query(count_query)["n"][0] == node_count - 1
        graph.drop("run-1", "tree")
