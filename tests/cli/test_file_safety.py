"""Commands neither overwrite their inputs nor lose a result that cannot be stored."""

import stat
from pathlib import Path

import pandas as pd
import pytest

from tests.support.graphs import make_edge_table


@pytest.fixture
def input_files(kgrank, loaded_store, write):
    assert kgrank("rank", "A", "--permutations", "0").code == 0
    write("mine.tsv", "A\nB\nC\n")
    write("sets.txt", "one\t-\tA\tB\tC\n")
    Path("link.tsv").symlink_to("mine.tsv")
    Path("store.tsv").symlink_to("kgrank.db")


@pytest.mark.parametrize(
    "arguments",
    [
        "rank --seeds mine.tsv --out mine.tsv",
        "rank --seeds mine.tsv --out link.tsv",
        "rank D --candidates ./mine.tsv --out mine.tsv",
        "rank --queries sets.txt --out sets.txt",
        "rank A --out store.tsv",
        "layers --store store.tsv --out store.tsv",
        "evaluate seeds --seeds mine.tsv --out mine.tsv",
        "evaluate links --test-links links.tsv --out links.tsv",
        "enrich sets.txt --out sets.txt",
    ],
)
def test_out_refuses_to_overwrite_an_input(kgrank, input_files, arguments):
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    outcome = kgrank(*arguments.split())
    assert outcome.code == 1
    assert "would overwrite it" in outcome.err
    assert before == {path: path.read_bytes() for path in before}


def test_out_preserves_the_file_mode_and_a_symlink(kgrank, input_files):
    Path("mine.tsv").chmod(0o640)
    assert kgrank("rank", "A", "--out", "link.tsv").code == 0
    assert Path("link.tsv").is_symlink()
    assert Path("mine.tsv").read_text().startswith("type\tid")
    assert stat.S_IMODE(Path("mine.tsv").stat().st_mode) == 0o640


@pytest.mark.parametrize(
    "cypher",
    [
        "COPY (MATCH (g:Gene) RETURN g.id) TO 'mine.csv'",
        "/* ' */ copy (RETURN 1) TO 'mine.csv' // '",
        "RETURN 1 AS `'`; PROFILE COPY (RETURN 1) TO 'mine.csv'",
        "RETURN 1 // a comment\r; COPY (RETURN 1) TO 'mine.csv'",
        "EXPORT DATABASE 'exported'",
        "ATTACH 'other.db' AS other (dbtype lbug)",
        "LOAD FROM 'mine.csv' RETURN *",
        "WITH 1 AS x LOAD FROM 'mine.csv' RETURN *",
    ],
)
def test_read_only_query_rejects_file_access(kgrank, input_files, write, cypher):
    user_file, before = write("mine.csv", "mine\n"), set(Path().iterdir())
    outcome = kgrank("query", cypher)
    assert outcome.code == 1
    assert "touches no file" in outcome.err
    assert user_file.read_text() == "mine\n"
    assert set(Path().iterdir()) == before
    assert kgrank("query", "RETURN '; COPY' AS copy // ; EXPORT").table["copy"][0] == "; COPY"


def test_ranking_is_printed_and_written_when_saving_fails(kgrank, toy):
    toy.query("CREATE (:Gene {id: 'mine', score: 3.0})", write=True)
    toy.load(make_edge_table("A mine"), layer="more")
    outcome = kgrank("rank", "A", "--out", "all.tsv")
    assert outcome.code == 1
    assert "not saved" in outcome.err
    assert "Saved as" not in outcome.err
    assert "mine" in outcome.out
    assert len(pd.read_csv("all.tsv", sep="\t")) == 12
    assert not toy.rank(["A"]).saved
    assert toy.runs().empty
    assert "mine" in toy.rank_many({"one": ["A"]})["id"].tolist()


def test_store_path_may_contain_an_at_sign(kgrank, toy_files):
    Path("me@lab").mkdir()
    assert kgrank("load", toy_files, "--store", "me@lab/a@b.db").code == 0
