"""The output of `--help`, and startup with missing or unneeded libraries."""

import re
import shlex
import subprocess
import sys

import pytest
import typer.main

from kg.cli import app
from kg.cli.help import COMMAND_HELP
from tests.support.environment import KGRANK


@pytest.mark.parametrize("name", COMMAND_HELP)
def test_help_has_an_example_that_parses_and_no_python_types(kgrank, name):
    arguments, command = shlex.split(COMMAND_HELP[name].example), typer.main.get_command(app)
    path = arguments[: arguments.index(name) + 1]
    help_text = kgrank(*path, "--help").out
    assert "Example: kgrank" in help_text
    assert not re.search(r"<\w+[>[]", help_text + kgrank(*path[:-1], "--help").out)
    for command_name in path:
        command = command.commands[command_name]
    assert command.make_context(name, arguments[len(path) :]).args == []


def test_missing_openssl_is_reported_and_affects_only_the_embedded_store():
    program = """
import sys
sys.modules["ladybug._lbug"] = None
import kg, pandas
print(len(kg.rank(kg.Network.from_edges({"ppi": pandas.DataFrame({"source": ["A"], "target": ["B"]})}), ["A"])))
import kg.store.neo4j.database, kg.store.attached.store
kg.open()
"""
    outcome = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert outcome.stdout == "1\n"
    assert "StoreError: The embedded store needs OpenSSL 3" in outcome.stderr


def test_help_imports_no_numeric_or_database_library():
    for arguments in (["--help"], ["rank", "--help"]):
        trace = subprocess.run([sys.executable, "-X", "importtime", KGRANK, *arguments], capture_output=True, text=True)
        imported = {line.split("|")[-1].strip().split(".")[0] for line in trace.stderr.splitlines()}
        assert "typer" in imported
        assert trace.returncode == 0
        assert not imported & {"numpy", "scipy", "pandas", "numba", "pyarrow", "neo4j", "ladybug", "igraph"}
