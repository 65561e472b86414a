import pandas as pd
import pytest

from kg.methods import DEFAULT_METHOD, METHODS

pytestmark = pytest.mark.usefixtures("small_bootstrap")


@pytest.mark.parametrize(
    "method",
    [
        pytest.param(name, marks=() if name == DEFAULT_METHOD else pytest.mark.slow)
        for name in METHODS
        if name != "match"
    ],
)
@pytest.mark.alternate_stores
def test_method_ranks_saves_and_runs_in_each_protocol(mixed_graph, kgrank, write, method):
    ranked = kgrank("rank", "G3", "G9", "--method", method, "--permutations", 20)
    best = ranked.table.iloc[0]
    assert kgrank("query", "top_genes").table["id"][0] == best["id"]
    assert (
        ("no p-values" in ranked.err.lower()) == pd.isna(best["p_value"]) == (not METHODS[method]().supports_p_values)
    )
    assert kgrank("rank", "--repeat", "run-1").out == ranked.out
    confirmed = write("confirmed.txt", "G1\nG2\n")
    for arguments in (
        ["seeds", "G3", "G9"],
        ["links", "--sample", 3, "--out", "cases.tsv"],
        ["bias", "--permutations", 3],
        ["gwas", "G3", "--confirmed", confirmed],
    ):
        assert kgrank("evaluate", *arguments, "--method", method).table["method"].tolist() == [
            *dict.fromkeys([method, "degree"]),
            "chance",
        ]
    assert list(pd.read_csv("cases.tsv", sep="\t")) == ["method", "query", "id", "rank", "candidates"]
