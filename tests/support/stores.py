"""Assertions on a store, and commands that are killed while they write to it."""

import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd


def read_published_scores(graph):
    """The scores in the node properties, indexed by ID."""
    query = "MATCH (n:{}) WHERE n.rank IS NOT NULL OR n.score IS NOT NULL OR n.p_value IS NOT NULL RETURN n.id AS id, n.rank AS rank, n.score AS score, n.p_value AS p_value"
    rows = pd.concat([graph.query(query.format(label)) for label in ("Gene", "Phenotype")])
    return rows.set_index("id").sort_index().astype(float)


def get_expected_properties(ranking):
    return ranking.set_index("id").sort_index()[["rank", "score", "p_value"]]


def assert_published(graph, ranking):
    pd.testing.assert_frame_equal(
        read_published_scores(graph), get_expected_properties(ranking), check_index_type=False, check_exact=True
    )


def run_until_killed(text, occurrence, *arguments):
    """Run a command, and kill it before the given `occurrence` of a statement that contains `text`."""
    command = [sys.executable, Path(__file__).with_name("kill_at_statement.py"), text, str(occurrence), *arguments]
    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
