"""Every input of `rank` is used, rejected or reported."""

import json
import re
from pathlib import Path

import pytest

import kg

pytestmark = pytest.mark.usefixtures("loaded_store")


def test_candidate_files_are_combined(kgrank, write):
    ranked = kgrank("rank", "A", "--candidates", write("1.txt", "B\n"), "--candidates", write("2.txt", "C\nD\n"))
    assert set(ranked.table["id"]) == {"B", "C", "D"}


def test_candidate_weight_multiplies_its_score(kgrank, write):
    plain = kgrank("rank", "A", "--candidates", write("1.tsv", "id\tscore\nB\t1\nD\t900\n"))
    weighted = kgrank("rank", "A", "--candidates", write("2.tsv", "id\tweight\nB\t1\nD\t900\n"), "--name", "weighted")
    assert plain.table["id"].tolist() == ["B", "D"]
    assert "not used: score" in plain.err
    assert weighted.table["score"].tolist() == pytest.approx((plain.table["score"] * [1, 900]).tolist()[::-1])
    assert kgrank("rank", "--repeat", "weighted").out == weighted.out


def test_query_column_assigns_candidates_to_each_query(kgrank, write):
    queries, candidates = (
        write("q.gmt", "one\t-\tA\ntwo\t-\tB\n"),
        write("c.tsv", "query\tid\none\tC\ntwo\tD\ntwo\tE\n"),
    )
    rows = kgrank("rank", "--queries", queries, "--candidates", candidates, "--no-save").table
    assert rows.groupby("query")["id"].agg(set).to_dict() == {"one": {"C"}, "two": {"D", "E"}}
    assert "--queries" in kgrank("rank", "A", "--candidates", candidates).err
    assert "two" in kgrank("rank", "--queries", queries, "--candidates", write("d.tsv", "query\tid\none\tC\n")).err


def test_batch_reports_skipped_queries_and_unused_seeds(kgrank, write):
    queries = write("q.gmt", "full\t-\tA\tP1\nbare\tno seeds\nalone\nstrange\t-\tNOPE\n")
    outcome = kgrank("rank", "--queries", queries, "--method", "rwr", "--skip-unknown", "--no-save")
    assert set(outcome.table["query"]) == {"full"}
    assert "bare, alone" in outcome.err
    assert "strange" in outcome.err
    assert re.search(r"full: .*rwr.*P1", outcome.err)


def test_phenopacket_without_features_is_skipped_in_a_cohort(kgrank, write):
    Path("cohort").mkdir()
    write("cohort/well.json", json.dumps({"id": "well"}))
    write("cohort/ill.json", json.dumps({"phenotypicFeatures": [{"type": {"id": "P1"}}]}))
    outcome = kgrank("rank", "--queries", "cohort", "--no-save")
    assert set(outcome.table["query"]) == {"ill"}
    assert "well" in outcome.err


def test_seed_weights_that_a_method_ignores_are_reported(caplog):
    kg.open().rank({"A": 5, "B": 1}, method="diamond", save=False)
    assert re.search(r"diamond.*weight", caplog.text)


@pytest.mark.parametrize("options", [[], ["--skip-unknown"]])
def test_seed_argument_that_names_a_file_gets_a_hint(kgrank, write, options):
    write("seeds.txt", "A\n")
    outcome = kgrank("rank", "seeds.txt", "NOPE", *options)
    assert outcome.code == 1
    assert "'seeds.txt' is a file. Put --seeds before it." in outcome.err
    assert outcome.err.count("is a file") == 1
