"""Tabular manifests."""

import pytest

import kg
from kg import InputError
from loaders.sources import read_source


def test_layer_list_error_has_line_number(write):
    write("ppi.tsv", "A\tB\n")
    with pytest.raises(InputError, match=r"m\.txt:3: there is no file"):
        read_source(write("m.txt", "Type\tFile_Name\ngene\tppi.tsv\ngene\tgone.tsv\n"))
    with pytest.raises(InputError, match=r"m\.txt:2: 'protein' is not a layer type"):
        read_source(write("m.txt", "type\tfile_name\nprotein\tppi.tsv\n"))


def test_rwrtoolkit_layer_list_and_gene_sets_are_read(write):
    write("ppi.tsv", "A\tB\t0.5\tppi\nB\tC\t1\tppi\nC\tD\t1\tppi\n")
    graph = kg.open()
    assert graph.load(write("flist.tsv", "ppi.tsv\tphysical\t1\n"))[["layer", "kept"]].to_numpy().tolist() == [
        ["physical", 3]
    ]
    rows = graph.rank_many(write("sets.tsv", "one\tA\none\tB\ntwo\tD\n"), top=1, save=False, permutations=0)
    assert rows[["query", "id"]].to_numpy().tolist() == [["one", "C"], ["two", "C"]]
