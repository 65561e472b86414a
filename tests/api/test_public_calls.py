"""The library's public calls: signatures, notices and errors."""

import gc
import inspect
import logging
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import neo4j
import numpy as np
import pytest

import kg
from scripts.references import list_parameters, list_public_calls, parse_docstring, read_source_annotations
from tests.support.graphs import make_edge_table, make_mixed_network


@pytest.mark.parametrize("name", list_public_calls())
def test_a_public_call_lists_its_keywords(name):
    call = list_public_calls()[name]
    keywords, doc = list_parameters(call), parse_docstring(call)
    assert list(doc.keywords) == [parameter.name for parameter in keywords]
    assert set(doc.keywords) < set(read_source_annotations(call))
    assert inspect.Parameter.VAR_KEYWORD not in {parameter.kind for parameter in keywords}
    assert doc.example or "For example" in doc.text


def test_dir_shows_the_api():
    assert {"open", "rank", "rank_many", "ranker", "Ranking", "Batch", "Evaluation", "RunRecord"} <= set(dir(kg))
    assert all(getattr(kg, name) for name in dir(kg))


def test_a_misspelt_keyword_is_named():
    with pytest.raises(TypeError, match=r"rank\(\) has no keyword 'permutaions'. Did you mean 'permutations'"):
        kg.rank(make_mixed_network(), ["G1"], permutaions=0)


def test_a_method_object_equals_its_name():
    network = make_mixed_network()
    from_name = kg.rank(network, ["G1"], method="rwr", restart=0.4)
    from_object = kg.rank(network, ["G1"], method=kg.methods.Rwr(restart=0.4))
    assert from_object.equals(from_name)
    assert from_object.run.parameters == from_name.run.parameters
    assert not from_object.equals(kg.rank(network, ["G1"], method="rwr"))


def test_notices_are_on_the_result_and_in_the_log(caplog):
    ranking = kg.rank(make_mixed_network(), ["G1", "NOPE"], skip_unknown=True, permutations=0)
    assert any("NOPE" in notice for notice in ranking.notices)
    assert "NOPE" in caplog.text
    assert not any("NOPE" in notice for notice in kg.rank(make_mixed_network(), ["G1"], permutations=0).notices)


def test_credentials_or_a_driver_replace_the_environment(server, monkeypatch):
    auth = ("neo4j", server.password)
    monkeypatch.delenv("NEO4J_PASSWORD")
    with kg.open(server.uri, auth=auth, database="neo4j") as graph:
        graph.load(make_edge_table("A B", "B C"), layer="ppi")
    with neo4j.GraphDatabase.driver(server.uri, auth=auth) as driver:
        with kg.open(driver) as graph:
            assert graph.rank(["A"])["id"].tolist() == ["B", "C"]
        assert driver.execute_query("MATCH (run:Run) RETURN count(*)").records[0][0] == 1  # and it is still open


def test_a_ranking_does_not_load_the_compiler_or_scipy(toy_files):
    kg.open("toy.db").load(toy_files)
    kg.open("toy.db").rank(["A"])  # compiles the kernels, if need be
    script = "import kg, sys; kg.open('toy.db').rank(['A']); print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split())
    assert "numba" in loaded
    assert not loaded & {"numba.np.linalg", "matplotlib", "scipy.sparse", "neo4j"}


def test_notices_have_a_level_a_code_and_fields():
    ranking = kg.rank(make_mixed_network(), ["G1", "P1"], method="rwr", permutations=0)
    (notice,) = (notice for notice in ranking.notices if notice.code == "seeds_unused")
    assert (notice.level, notice.fields) == ("warning", {"method": "rwr", "seeds": ["P1"]})
    assert pickle.loads(pickle.dumps(notice)).fields == notice.fields


def test_errors_name_keywords_in_the_library_and_options_in_the_command(toy_files, kgrank):
    (graph := kg.open()).load(toy_files)
    with pytest.raises(kg.InputError, match="skip_unknown=True") as raised:
        graph.rank(["A", "NOPE"])
    assert raised.value.code == "unknown_node"
    assert "--" not in str(raised.value)
    assert "--skip-unknown" in kgrank("rank", "A", "NOPE").err


def test_file_errors_have_their_path_and_line(write):
    with pytest.raises(kg.InputError) as raised:
        kg.rank(make_mixed_network(), write("seeds.tsv", "id\tweight\nG1\t1\nG2\t-1\n"))
    assert (Path(raised.value.fields["path"]).name, raised.value.fields["line"]) == ("seeds.tsv", 3)


def test_calls_leave_process_state_unchanged(toy_files):
    def get_process_state():
        logging_state = logging.getLogger("kgrank").level, logging.getLogger("kgrank").handlers[:]
        interpreter_state = gc.get_threshold(), sys.getswitchinterval(), signal.getsignal(signal.SIGINT)
        return dict(os.environ), logging_state, interpreter_state, np.geterr(), np.random.get_state()[1].tolist()

    expected = get_process_state()
    with kg.open() as graph:
        graph.load(toy_files)
        graph.rank(["A"], out="ranking.tsv")
        graph.explain("B")
        graph.evaluate("seeds", ["A", "B", "C"])
    assert get_process_state() == expected
