"""Column roles in attribute, edge and gene set tables that match no known layout."""

import pytest

import kg
from kg import InputError
from loaders import read_source
from tests.support.graphs import get_edge_weights
from tests.support.table_examples import load_gene_path, write_table


def test_numeric_group_column_is_pivoted():
    (attributes,) = read_source(
        write_table("gene day TPM / GEN1 0 1 / GEN1 7 50 / GEN2 0 20 / GEN2 7 3"), format="attributes"
    )
    assert attributes.values.to_dict("list") == {"day 0": [1, 20], "day 7": [50, 3]}


@pytest.mark.parametrize(
    "text",
    [
        "gene zork value / GEN1 a 1.5 / GEN1 b 2000 / GEN2 a 3 / GEN2 b Inf",
        "a b gene / 1.5 2~000 GEN1 / 3 NA GEN2",
        " GEN1~(7103) GEN2~(7101) / a 1.5 3 / b 2000 ",
        "ModelID IsDefaultEntryForModel GEN1~(7103) GEN2~(7101) GEN3~(7108) / a Yes 1.5 3  / a No 9 9  / b Yes 2000  ",
    ],
)
def test_attributes_are_pivoted_or_transposed(text):
    (attributes,) = read_source(write_table(text), format="attributes")
    assert attributes.values.stack().dropna().to_dict() == {("GEN1", "a"): 1.5, ("GEN1", "b"): 2000, ("GEN2", "a"): 3}


def test_single_headerless_attribute_is_named_after_the_file():
    (attributes,) = read_source(write_table("GEN1 0.5 / GEN2 1e-9", "burden.tsv"), format="attributes")
    assert attributes.values.to_dict() == {"burden": {"GEN1": 0.5, "GEN2": 1e-9}}
    with pytest.raises(InputError, match=r"\bheader\b"):
        read_source(write_table("GEN1 0.5 0.1 / GEN2 1e-9 0.2"), format="attributes")


@pytest.mark.parametrize("name", ["edges.tsv", "edges.sif"])
def test_header_row_is_not_read_as_an_edge(name):
    path = write_table(
        "PARTICIPANT_A INTERACTION_TYPE PARTICIPANT_B / GEN1 in-complex-with GEN2 / GEN2 controls GEN3", name
    )
    assert set(get_edge_weights(read_source(path)[0])) == {("GEN1", "GEN2"), ("GEN2", "GEN3")}


def test_gene_set_column_may_precede_gene_column():
    graph = load_gene_path(kg.open())
    graph.rank(["GEN1"], permutations=0)
    sets = write_table("pathway gene / Notch GEN2 / Notch GEN3 / Repair GEN5 / Repair GEN6")
    assert graph.enrich(sets, top=2, min_size=2).set_index("set")["found"].to_dict() == {"Notch": 2, "Repair": 0}
