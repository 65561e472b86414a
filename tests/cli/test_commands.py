import json
import logging
import os
import pty
import re
import subprocess

import pandas as pd
import pytest

import kg
from tests.support.environment import KGRANK


def test_rank_passes_every_option_to_the_library(kgrank, loaded_store, write):
    arguments = "--restart 0.4 --delta 0.2 --zeta 0.9 --lambda 0.8 --eta 0.3 --layer-weight ppi=2 --mean arithmetic --permutations 30 --rng 4 --offset gene=1"
    seeds, candidates = write("seeds.tsv", "A\t2\n"), write("candidates.txt", "B\nD\nP2\nnope\n")
    outcome = kgrank(
        "rank", "C", "P1", "--seeds", seeds, "--candidates", candidates, *arguments.split(), "--out", "r.parquet"
    )
    assert "1 of 4 candidates are left out" in outcome.err
    options = {
        "restart": 0.4,
        "delta": 0.2,
        "zeta": 0.9,
        "lambda_": 0.8,
        "eta": 0.3,
        "layer_weight": {"ppi": 2},
        "mean": "arithmetic",
    }
    expected = kg.open().rank(
        {"A": 2, "C": 1, "P1": 1}, candidates=candidates, permutations=30, rng=4, offset={"gene": 1}, **options
    )
    assert pd.read_parquet("r.parquet").equals(pd.DataFrame(expected))
    assert kgrank("rank", "--repeat", "run-1").out == outcome.out


@pytest.mark.parametrize("extension", ["tsv", "csv", "json"])
def test_out_contains_every_node_at_full_precision(kgrank, loaded_store, extension):
    assert len(kgrank("rank", "A", "--top", "1", "--permutations", "0", "--out", f"r.{extension}").table) == 2
    with open(f"r.{extension}") as file:
        table = (
            pd.DataFrame(json.load(file))
            if extension == "json"
            else pd.read_csv(file, sep="," if extension == "csv" else "\t", dtype={"score": str})
        )
    assert list(table) == ["type", "id", "name", "rank", "score", "p_value", "q_value", "known"]
    assert list(map(float, table["score"])) == kg.open().ranking()["score"].tolist()
    assert table["p_value"].isna().all()


def test_spreadsheet_formulas_are_escaped(kgrank, write):
    kgrank("load", write("a.tsv", "A\t=1+1\nA\t@x\nA\t-5\n"))
    assert set(kgrank("rank", "A").table["id"]) == {"'=1+1", "'@x", "-5"}


def test_query_parameters_are_parsed_as_json_or_text(kgrank, loaded_store):
    query = "RETURN $a + 1 AS a, $b + '!' AS b, $c + '!' AS c"
    outcome = kgrank("query", query, "--param", "a=1", "--param", "b=007", "--param", 'c="12"')
    assert outcome.out == "a\tb\tc\n2\t007!\t12!\n"
    assert "top_genes" in kgrank("query").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rank", "no seeds"),
        ("rank A --out r.xlsx", r"r\.xlsx: .*\.tsv"),
        ("rank A --out missing/r.tsv", "missing/r.tsv: .*writ"),
        ("rank A --seeds nope.txt", "no such file"),
        ("rank A --layer-weight ppi", "NAME=VALUE"),
        ("rank A --delta much", "must be a number"),
        ("rank A --param save=false", "no method has such a parameter"),
        ("rank A --restart 0.9 --param restart=0.2", "set twice"),
        ("rank A --restart 0.9 --param r=0.2", "set twice"),
        ("evaluate seeds A B --table nope", "Choose from summary"),
        ("report --ontology hp.obo", "--gene-sets"),
        ("load nope.tsv", "no such file"),
        ("load .", "directory|folder"),
        ("load ppi.tsv links.tsv --layer x", "exactly one"),
        ("rank A --scheduler none", "--scheduler requires --queries"),
        ("rank A --queries all", "cannot be combined"),
        ("rank A --best 3", "require a --seeds or --queries file"),
        ("drop", "layer.* run"),
    ],
)
def test_bad_input_exits_with_a_message_and_changes_nothing(kgrank, loaded_store, arguments, message):
    outcome = kgrank(*arguments.split())
    assert (outcome.code, outcome.out) == (1, "")
    assert re.search(message, outcome.err)
    assert kgrank("runs").table.empty
    assert len(kgrank("layers").table) == 4


def test_terminal_output_is_a_table_with_literal_markup(kgrank, write):
    kgrank("load", write("a.tsv", "A\t[red]B\n"))
    controller, terminal = pty.openpty()
    subprocess.run([KGRANK, "rank", "A"], stdout=terminal, stderr=terminal, check=True)
    output = os.read(controller, 1 << 16).decode()
    assert "[red]B" in output
    assert "\t" not in output


@pytest.mark.slow
def test_demo_and_its_suggested_commands_succeed(kgrank, toy_files, monkeypatch):
    monkeypatch.setenv("KGRANK_STORE", "mine.db")
    kgrank("load", toy_files)
    demo = kgrank("demo")
    assert {"SMAD3", "TGFBR1"} <= set(demo.table["id"])  # the other genes of Loeys-Dietz syndrome
    assert "derived from phenotypes" in demo.err
    assert len(kgrank("layers").table) == 4
    suggestions = [
        line.split("kgrank ", 1)[1].split("#")[0].split() for line in demo.err.split("Try next:\n")[1].splitlines()
    ]
    assert len(suggestions) > 2
    for arguments in suggestions:
        outcome = kgrank(*arguments)
        assert outcome.code == 0, arguments
        assert outcome.out.count("\n") > 3, arguments


def test_param_accepts_the_parameter_aliases_of_sweep(kgrank, loaded_store):
    short = kgrank("rank", "A", "--param", "r=0.4", "--param", "tau.ppi=3", "--layer-weight", "pathways=2")
    full = kgrank("rank", "A", "--restart", "0.4", "--layer-weight", "ppi=3", "--layer-weight", "pathways=2")
    assert short.table.equals(full.table)
    assert not short.table.equals(kgrank("rank", "A").table)


def test_ranking_with_escaped_formulas_is_readable_as_seeds(kgrank, write):
    kgrank("load", write("a.tsv", "A\t=1+1\nA\tB\n"))
    kgrank("rank", "A", "--out", "o.tsv")
    assert kgrank("rank", "--seeds", "o.tsv").table["id"].tolist() == ["A"]
    assert kgrank("query", "RETURN 1 AS `=1+1`").out == "'=1+1\n1\n"


def test_sweep_preserves_special_characters_in_layer_names(kgrank, toy_files):
    for name, file in (("=my ppi)", "ppi.tsv"), ("b", "pathways.tsv")):
        kgrank("load", file, "--layer", name)
    arguments = "evaluate", "seeds", *"ABCD", "--sweep", "tau.=my ppi)=1,3", "--compare-layers", "--report", "r.html"
    assert {"rwr-mh tuned", "rwr-mh tau.=my ppi)=3 (only b)"} <= set(kgrank(*arguments).table["method"])
    with open("r.html") as page:
        assert ">tau.=my ppi)</text>" in page.read()


def test_piped_output_is_utf_8_regardless_of_the_code_page(write):
    kg.open().load(write("ppi.tsv", "IFNγ\tB\nB\tSjögren\n"))
    windows_environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.check_output(
        [KGRANK, "query", "MATCH (g:Gene) RETURN g.id ORDER BY g.id"], env=windows_environment
    )
    assert output.decode().split() == ["g.id", "B", "IFNγ", "Sjögren"]


def test_run_restores_the_logger_level(kgrank, caplog):
    caplog.set_level(logging.ERROR, "kgrank")
    assert kgrank("--version").out.startswith("kgrank ")
    assert logging.getLogger("kgrank").level == logging.ERROR


def test_closed_pipe_prints_no_error():
    read_end, write_end = os.pipe()
    os.close(read_end)
    process = subprocess.run([KGRANK, "--version"], stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert process.stderr == b""


def test_store_option_before_the_command_applies_to_that_invocation_only(kgrank, toy_files):
    assert kgrank("--store", "other.db", "load", toy_files).code == 0
    assert len(kgrank("layers", "--store", "other.db").table) == 4
    assert kgrank("layers").table.empty
