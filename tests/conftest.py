import gc
import io
import os
from dataclasses import dataclass

import neo4j
import pandas as pd
import pytest
from hypothesis import settings

import kg
from kg.cli import run
from scripts.neo4j_server import RELEASE_LINES, Neo4jServer, find_missing_tool
from tests.support.environment import ROOT, require_tool
from tests.support.recommended_options import assert_recommended_options_exist

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


# A server or store named in the environment belongs to the user, so no test may connect to it.
for name in [
    name
    for name in os.environ
    if name.startswith("NEO4J_") or name in ("KGRANK_STORE", "KGRANK_MAPPING", "KGRANK_MIRROR")
]:
    del os.environ[name]
# The workers inherit this. They already fill the cores, so BLAS's idle threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(100_000)  # a worker soon holds millions of objects, which each full collection visits


def select_alternating_stores(items):
    """The cases of a test with the marker `alternate_stores` each run on one store, in turn."""
    case_indices = {}
    for item in items:
        if not item.get_closest_marker("alternate_stores"):
            yield item
            continue
        parameters = dict(item.callspec.params)
        is_neo4j = parameters.pop("store") == "neo4j"
        if case_indices.setdefault((item.originalname, repr(parameters)), len(case_indices)) % 2 == is_neo4j:
            yield item


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Set the markers that follow from fixtures. The manual's long tests go first, so that no worker idles at the end."""
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if "new_server" in item.fixturenames or parameters.get("store") == "neo4j":
            item.add_marker("neo4j")
            item.add_marker(pytest.mark.xdist_group("neo4j"))  # under --dist loadgroup, one worker and so one server
        if "shared" in item.fixturenames:
            item.add_marker("slow")
    items[:] = list(select_alternating_stores(items))
    items.sort(key=lambda item: item.path.name != "test_docs.py")


@pytest.fixture(scope="session")
def shared():
    require_tool((ROOT.parent / "shared" / "reference").is_dir(), "needs the data in ../shared")
    return ROOT.parent / "shared"


@pytest.fixture(scope="session")
def new_server(tmp_path_factory):
    """Creates servers that are not started yet. Their heap is 512 MB."""

    def create_server(line="lts", **options):
        missing = find_missing_tool(RELEASE_LINES[line])
        require_tool(not missing, missing)
        return Neo4jServer(tmp_path_factory.mktemp("neo4j"), RELEASE_LINES[line], is_short_lived=True, **options)

    return create_server


@pytest.fixture(scope="session")
def running_server(new_server):
    with new_server() as server:
        yield server


@pytest.fixture
def server(running_server, monkeypatch):
    """The shared server, emptied."""
    with (
        neo4j.GraphDatabase.driver(running_server.uri, auth=("neo4j", running_server.password)) as driver,
        driver.session() as session,
    ):
        session.run("MATCH ()-[r]->() CALL (r) { DELETE r } IN TRANSACTIONS").consume()
        session.run("MATCH (n) DELETE n").consume()
    for name, value in running_server.environment.items():
        monkeypatch.setenv(name, value)
    return running_server


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KGRANK_CACHE", str(tmp_path / "cache"))


@pytest.fixture(autouse=True)
def low_link_limit(request, monkeypatch):
    """Tests that run over every method share graphs with a few dozen links."""
    if hasattr(request.node, "callspec") and request.node.callspec.params.get("method") == "learned":
        monkeypatch.setattr("kg.methods.learned.model.MIN_LINK_COUNT", 5)


@pytest.fixture(params=["embedded", "neo4j"])
def store(request, tmp_path, monkeypatch):
    """An empty store of each kind, named in KGRANK_STORE."""
    address = request.getfixturevalue("server").uri if request.param == "neo4j" else str(tmp_path / "graph.db")
    monkeypatch.setenv("KGRANK_STORE", address)
    return address


@pytest.fixture
def graph(store):
    with kg.open(store) as opened:
        yield opened


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_file


@pytest.fixture
def toy_files(write):
    write("ppi.tsv", "A\tB\t0.9\nB\tC\t0.4\nC\tD\t1\nD\tE\t0.3\nA\tF\t0.5\n")
    write("pathways.tsv", "A\tC\nB\tE\nE\tF\nF\tG\n")
    write("similar.tsv", "P1\tP2\nP2\tP3\nP3\tP4\n")
    write("links.tsv", "A\tP1\nB\tP1\nD\tP2\nH\tP4\n")
    layers = "gene\tppi.tsv\ngene\tpathways.tsv\nphenotype\tsimilar.tsv\nbipartite\tlinks.tsv\n"
    return write("input_file.txt", "type\tfile_name\n" + layers)


@pytest.fixture
def toy(graph, toy_files):
    """Genes A to H and phenotypes P1 to P4, in four layers."""
    graph.load(toy_files)
    return graph


@dataclass
class CommandResult:
    code: int
    out: str
    err: str

    @property
    def table(self):
        assert self.code == 0, self.err
        return pd.read_csv(io.StringIO(self.out), sep="\t", keep_default_na=False, na_values=[""])


@pytest.fixture
def kgrank(capsys):
    """The command, run in this process."""

    def run_command(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        result = CommandResult(code, *capsys.readouterr())
        assert_recommended_options_exist([str(argument) for argument in arguments], result.err)
        return result

    return run_command
