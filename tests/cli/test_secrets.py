"""Passwords and tokens appear in no message and in no file."""

import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import kg


@pytest.fixture
def blocked_network(monkeypatch):
    """Fails the test on any name lookup or connection, before it leaves the process."""

    def fail_test(*_, **__):
        pytest.fail("A malformed store URI must be rejected before any network access.")

    monkeypatch.setattr(socket, "getaddrinfo", fail_test)
    monkeypatch.setattr(socket.socket, "connect", fail_test)


@pytest.mark.parametrize(
    "store",
    [
        "neo4j:sesame@localhost:1",
        "bolt:/neo4j:sesame@localhost",
        "bolt//neo4j:sesame@localhost",
        "bolt://neo4j:sesame",
        "bolt://[neo4j:sesame",
        "bolt://localhost:1/sesame",
        "bolt://localhost:1#sesame",
        "neo4j/sesame@localhost",
        "localhost:1;password=sesame",
        "http://neo4j:sesame@localhost:1",
    ],
)
def test_password_in_a_malformed_store_uri_is_not_printed_or_written(blocked_network, kgrank, toy_files, store):
    before = set(Path().iterdir())
    for arguments in (["load", toy_files], ["attach"], ["demo"]):
        outcome = kgrank(*arguments, "--store", store)
        assert outcome.code == 1
        assert "NEO4J_PASSWORD" in outcome.err
        assert "sesame" not in outcome.err
    assert set(Path().iterdir()) == before


class TokenHandler(SimpleHTTPRequestHandler):
    def do_GET(self):
        super().do_GET() if self.path.endswith("?token=sesame") else self.send_error(403)

    def log_message(self, *_):
        pass


def test_url_token_is_sent_but_not_printed_or_stored(kgrank, toy_files, write, monkeypatch):
    def load_url(port, name):
        return kgrank("load", write("graph.toml", f'[[layer]]\nfile = "http://127.0.0.1:{port}/{name}?token=sesame"'))

    monkeypatch.setattr("loaders.manifests.download.MAX_RETRIES", 0)
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), partial(TokenHandler, directory=Path.cwd())) as server,
        socket.socket() as refusing_socket,
    ):
        refusing_socket.bind(("127.0.0.1", 0))  # bound but not listening
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        outcomes = [load_url(server.server_port, "ppi.tsv"), load_url(server.server_port, "no.tsv")]
        outcomes.append(load_url(refusing_socket.getsockname()[1], "a"))
        server.shutdown()
    outcomes += [kgrank("rank", "A"), kgrank("query", "MATCH (n:Layer:Run) RETURN n"), kgrank("report")]
    assert [outcome.code for outcome in outcomes] == [0, 1, 1, 0, 0, 0]
    assert "404" in outcomes[1].err
    assert kg.open().ranking().run.sources["ppi"].url.endswith("/ppi.tsv")
    Path("graph.toml").unlink()
    assert [path for path in Path().rglob("*") if path.is_file() and b"sesame" in path.read_bytes()] == []
    assert "sesame" not in repr(outcomes)
