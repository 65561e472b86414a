"""Load, rank and query on real data: on both stores, both Neo4j release lines, and from an installed package."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from scripts.neo4j_server import RELEASE_LINES
from tests.support.environment import ROOT, require_tool
from tests.support.graphs import DISEASES, read_expected_scores

TOP_GENES_QUERY = "MATCH (g:Gene) WHERE g.rank <= 10 RETURN g.id, g.score, g.p_value ORDER BY g.rank"


def list_commands(shared, size):
    reference = shared / "reference"
    rank = ["rank", "--seeds", reference / "csvd_genes.txt", *DISEASES, "--name", "csvd", "--out", "csvd.tsv"]
    return [["load", reference / size / "input_file.txt"], rank, ["query", TOP_GENES_QUERY]]


def check_results(expected_path, query_output):
    ranking = pd.read_csv("csvd.tsv", sep="\t", keep_default_na=False).set_index("id")
    expected = read_expected_scores(expected_path)
    assert np.abs(ranking["score"][expected.index] - expected).max() < 1e-9
    assert ranking["p_value"].between(0, 1, inclusive="right").all()
    assert [line.split("\t")[0] for line in query_output.splitlines()[1:]] == ranking.index[:10].tolist()


@pytest.mark.parametrize(
    ("line", "size", "expected_file"),
    [("lts", "human", "expected_both_seeds.tsv.gz"), ("current", "small", "expected_both_seeds.tsv")],
)
def test_neo4j_and_the_embedded_store_agree(
    request, shared, kgrank, new_server, monkeypatch, line, size, expected_file
):
    def run_commands():
        outcomes = [kgrank(*arguments) for arguments in list_commands(shared, size)]
        assert [outcome.code for outcome in outcomes] == [0, 0, 0], outcomes
        check_results(shared / "reference" / size / expected_file, outcomes[-1].out)
        query_outputs = [
            kgrank("query", *arguments.split()).out
            for arguments in ("novel_genes", "neighbours --param gene=HTRA1", "compare_runs --param run_a=csvd")
        ]
        assert kgrank("drop", "mimminer").code == 0
        return [outcome.out for outcome in outcomes], query_outputs, Path("csvd.tsv").read_text()

    embedded = run_commands()
    if line == "lts":
        request.getfixturevalue("server")
    else:
        server = new_server(line)
        server.start()
        request.addfinalizer(server.kill)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
    assert run_commands() == embedded


@pytest.mark.packaging
def test_installed_package_runs_outside_the_checkout(shared, tmp_path):
    require_tool(shutil.which("uv") and (ROOT / ".git").exists(), "needs uv and a git checkout")
    subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    (package,) = tmp_path.glob("*.whl")
    subprocess.run(["uv", "venv", "--quiet", "venv"], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", "venv", package], check=True)
    outputs = [
        subprocess.check_output(["venv/bin/kgrank", *arguments], text=True)
        for arguments in [*list_commands(shared, "small"), ["query", "top_genes"]]
    ]
    check_results(shared / "reference/small/expected_both_seeds.tsv", outputs[2])
    assert outputs[3].count("\n") == 21

    from_git = ["--python", "venv", "--no-deps", "--target", "from_git", f"git+{ROOT.as_uri()}"]
    subprocess.run(["uv", "pip", "install", "--quiet", *from_git], check=True)
    with zipfile.ZipFile(package) as wheel:
        assert [name for name in wheel.namelist() if not Path("from_git", name).exists()] == []


@pytest.mark.packaging
def test_compose_file_requires_a_password_and_binds_to_loopback(server):
    require_tool(shutil.which("docker-compose"), "needs docker-compose")
    command = [
        "docker-compose",
        "--env-file",
        os.devnull,
        "--file",
        ROOT / "docker-compose.yml",
        "config",
        "--format",
        "json",
    ]
    empty_password = os.environ | {"NEO4J_PASSWORD": ""}
    assert "Set NEO4J_PASSWORD" in subprocess.run(command, capture_output=True, text=True, env=empty_password).stderr
    config = json.loads(subprocess.check_output(command, env=os.environ | {"NEO4J_PASSWORD": "for the test"}))
    service = config["services"]["neo4j"]
    assert service["image"] == f"neo4j:{RELEASE_LINES['lts'].version}-community"
    assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
    assert [(volume["type"], volume["target"]) for volume in service["volumes"]] == [("volume", "/data")]
    # The health check needs no password, and fails if no server is listening.
    health_check = " ".join(map(shlex.quote, service["healthcheck"]["test"][1:]))
    with socket.socket() as refusing_socket:
        refusing_socket.bind(("127.0.0.1", 0))  # bound but not listening
        ports = server.port, refusing_socket.getsockname()[1]
        codes = [subprocess.run(health_check.replace("7687", str(port)), shell=True).returncode for port in ports]
    assert "NEO4J" not in health_check
    assert codes == [0, 1]
    assert service["environment"]["NEO4J_AUTH"] == "neo4j/for the test"


def test_lock_file_names_only_the_public_index():
    hosts = {token.split("/")[2] for token in (ROOT / "uv.lock").read_text().split('"') if token.startswith("http")}
    assert hosts == {"pypi.org", "files.pythonhosted.org"}
