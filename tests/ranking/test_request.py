"""A run stores its request, and `repeat` replays it."""

import pytest

import kg
from kg.core.records import RequestRecord
from tests.support.graphs import make_edge_table


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"restart": 0.4, "rng": 3, "permutations": 50, "offset": 1},
        {"method": ["rwr", "rwr-mh"], "param": {"rwr.restart": 0.2}},
        {"layer": ["ppi", "links"], "candidates": {"C": 2, "D": 1}, "without_known": True},
        {"within": [*"ABCEF"], "modules": True},
    ],
)
def test_repeat_replays_the_stored_request_after_another_layer_is_loaded(toy_files, options):
    (graph := kg.open()).load(toy_files)
    original = graph.rank({"A": 2, "B": 1}, name="original", **options)
    graph.load(make_edge_table("A E", "C F"), layer="later")
    repeated = graph.repeat("original")
    assert repeated.equals(original)
    fields = set(RequestRecord.model_fields)
    assert repeated.run.model_dump(include=fields) == original.run.model_dump(include=fields)


def test_repeat_resolves_the_recorded_genes_after_an_identifier_table_is_loaded(write):
    (graph := kg.open()).load(make_edge_table("A B", "B C", "C D", "D E"), layer="ppi")
    original = graph.rank(["A"], within=[*"ABCD"], name="original", permutations=0)
    rows = "".join(f"HGNC:{number}\t{symbol}\tApproved\t\t\t\t\n" for number, symbol in enumerate("ABCDE", 1))
    graph.load(
        write("hgnc.txt", "hgnc_id\tsymbol\tstatus\talias_symbol\tprev_symbol\tentrez_id\tensembl_gene_id\n" + rows)
    )
    repeated = graph.repeat("original")
    assert repeated["id"].tolist() == ["HGNC:2", "HGNC:3", "HGNC:4"]
    assert repeated["score"].tolist() == pytest.approx(original["score"].tolist())
