import pandas as pd
import pytest

from kg import InputError
from loaders.seeds.node_list import read_seeds


def read_weights(source):
    return {entry.text: entry.weight for entry in read_seeds(source)}


@pytest.mark.parametrize(
    "text",
    ["NF1\n007\nC\n", "\ufeffNF1\r\n\r\n 007 \r\nC", "Gene\nNF1\n007\nC\n", "My genes\nsymbol\nNF1\n007\nC\n", "NF1, 007, C\n",
     "NF1 007 C\n", "# known\nNF1\n007\nC\n", '"x","id"\n"1","NF1"\n"2","007"\n"3","C"\n', '"x"\n"NF1"\n"007"\n"C"\n'],
)  # fmt: skip
def test_plain_list_yields_unit_weights(write, text):
    assert read_weights(write("seeds.txt", text)) == {"NF1": 1, "007": 1, "C": 1}


@pytest.mark.parametrize(
    "text", ["A\t2\nB\t0.5\n", "A 2\nB 0.5\n", "Gene;Weight\nA;2\nB;0,5\n", "weight,id\n2,A\n0.5,B\n"]
)
def test_weighted_list_yields_its_weights(write, text):
    assert read_weights(write("seeds.txt", text)) == {"A": 2, "B": 0.5}


def test_names_keep_their_spaces_and_commas(write):
    names = ["Marfan syndrome", "Ehlers-Danlos syndrome, vascular type", "FBN1"]
    assert list(read_weights(write("seeds.txt", "\n".join(names)))) == names


def test_mapping_series_frame_and_list_are_read():
    expected = {"A": 2, "B": 1}
    assert read_weights(expected) == read_weights(pd.Series(expected)) == expected
    assert read_weights(pd.DataFrame({"id": ["A", "B"], "weight": [2, 1]})) == expected
    assert read_weights([4854, "A"]) == {"4854": 1, "A": 1}


@pytest.mark.parametrize(
    ("text", "message"), [("A\t1\nB\t-1\n", ":2: .*negative"), ("\n", "no IDs"), ("A,B,C\nD,E,F\n", ":1: .*put one ID")]
)
def test_invalid_list_is_rejected(write, text, message):
    with pytest.raises(InputError, match=message):
        read_seeds(write("seeds.txt", text))


@pytest.mark.parametrize(
    "text",
    ["id,gene\n1,A\n2,B\n", "disease,gene\nMarfan,A\nMarfan,B\n", ",baseMean,padj\nA,10,0.01\nB,20,0.02\nC,5,0.5\n"],
)
def test_id_column_is_detected(write, text):
    assert read_weights(write("seeds.csv", text)) == {"A": 1, "B": 1}


def test_heading_within_list_does_not_drop_preceding_seeds(write):
    assert list(read_weights(write("seeds.txt", "A\nB\n\nPhenotypes\nOMIM:1\n"))) == ["A", "B", "Phenotypes", "OMIM:1"]
