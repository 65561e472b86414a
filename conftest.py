"""The small graph that the examples in docstrings use."""

import pandas as pd
import pytest

import kg


@pytest.fixture(autouse=True)
def example_graph(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        directory, patch = request.getfixturevalue("tmp_path"), request.getfixturevalue("monkeypatch")
        patch.chdir(directory)
        graph = kg.open(directory / "example.db")
        graph.load(pd.DataFrame({"source": [*"ABCD"], "target": [*"BCDE"], "weight": [0.9, 0.4, 1, 0.3]}), layer="ppi")
        graph.load(
            pd.DataFrame({"gene": ["A", "D"], "disease": ["P1", "P2"]}), layer="links", between=("gene", "phenotype")
        )
        graph.rank(["A"], name="first")
        doctest_namespace.update(kg=kg, pd=pd, graph=graph)
