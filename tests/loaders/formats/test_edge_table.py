"""Generic edge tables: delimiters, headers, containers and invalid rows."""

import bz2
import gzip
import lzma
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg import InputError
from loaders.sources import read_source
from loaders.tables.text import read_text_blocks
from tests.support.graphs import get_edge_weights

CLEAN = "from\tto\tweight\nNAT1\t007\t0.5\nHP1BP3\tNAT1\t0.25\nTP53\tNf1\t1\n"
EDGES = {("007", "NAT1"): 0.5, ("HP1BP3", "NAT1"): 0.25, ("Nf1", "TP53"): 1.0}
BODY = CLEAN.split("\n", 1)[1]


def read_layer(path, **options):
    return read_source(path, **options)[0]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        BODY,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        "\ufeff" + BODY,
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", ", "),
        CLEAN.replace("\t", "|"),
        CLEAN.replace("\t", "   "),
        CLEAN.replace("\t", " \t\u00a0"),
        CLEAN.replace("\t", ";").replace(".", ","),
        BODY.replace("\t", " ").replace(".", ","),
        "sep=;\n" + CLEAN.replace("\t", ";"),
        CLEAN.replace("\n", "\t\t\n"),
        CLEAN.replace("\n", "\n\n\t\t\n"),
        "FROM\tTo\t Weight\n" + BODY,
        "Gene A\tGene B\tScore\n" + BODY,
        "left\tright\tstrength\n" + BODY,
        "# from\tto\tweight\n" + BODY,
        "# made by hand\n" + BODY + "# the end\n",
        "Table S1: protein interactions, filtered\n\n" + CLEAN,
        "Table S1\t\t\nExported\tyesterday\t\n" + CLEAN,
        "Gene to gene links of the lab\n" + CLEAN.replace("\t", " "),
        CLEAN + CLEAN,
        "gene1,gene2,score,sources\nNAT1,007,0.5,a;b\nHP1BP3,NAT1,0.25,a;b;c\nTP53,Nf1,1,a;b\n",
        '"","V1","V2","weight"\n"1","NAT1","007",0.5\n"2","HP1BP3","NAT1",0.25\n"3","TP53","Nf1",1\n',
        "weight,target,source\n0.5,007,NAT1\n0.25,NAT1,HP1BP3\n1,Nf1,TP53\n",
        ",source,target,weight\n0,NAT1,007,0.5\n1,HP1BP3,NAT1,0.25\n2,TP53,Nf1,1\n",
        '"from" "to" "weight"\n"1" "NAT1" "007" 0.5\n"2" "HP1BP3" "NAT1" 0.25\n"3" "TP53" "Nf1" 1\n',
        'from,to,weight,note\n"NAT1",007,"0,5","a, b"\nHP1BP3,NAT1,"0,25","two\nlines"\nTP53,Nf1,1,\n',
        "gene1\tgene2\tsource\tscore\nNAT1\t007\tx\t0.5\nHP1BP3\tNAT1\ty\t0.25\nTP53\tNf1\tz\t1\n",
    ],
)
def test_delimiter_header_and_quoting_variants_give_the_same_edges(write, text):
    assert get_edge_weights(read_layer(write("layer.txt", text))) == EDGES


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)])
def test_compressed_file_is_read_and_named_without_extensions(write, suffix, compress):
    table = read_layer(write(f"links.v1.2.tsv.{suffix}", compress(CLEAN.encode())))
    assert (table.name, get_edge_weights(table)) == ("links.v1.2", EDGES)


def test_zip_excel_parquet_and_dataframe_give_the_same_edges(tmp_path):
    rows = pd.DataFrame([(*pair, weight) for pair, weight in EDGES.items()], columns=["from", "to", "weight"])
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.tsv", CLEAN)
    rows.to_excel("a.xlsx", index=False, startrow=2, startcol=1)
    rows.to_parquet("a.parquet")
    for source in ("a.zip", "a.xlsx", "a.parquet", rows, rows.set_axis(range(3), axis=1)):
        assert get_edge_weights(read_layer(source, layer="a")) == EDGES


def test_workbook_with_two_sheets_requires_sheet_option():
    with pd.ExcelWriter("a.xlsx") as workbook:
        for name in ("One", "Two"):
            pd.DataFrame({"from": [4854], "to": [name]}).to_excel(workbook, sheet_name=name, index=False)
    with pytest.raises(InputError, match=r"sheet.*One, Two"):
        read_layer("a.xlsx")
    assert get_edge_weights(read_layer("a.xlsx", sheet="two")) == {("4854", "Two"): 1}


@pytest.mark.parametrize(
    "text",
    [
        "gene1\tgene2\ngene3\tgene4\n",
        "A\tB\nC\tD\n",
        "Notch3\tHtra1\nCol4a1\tTrex1\n",
        "1\t2\n3\t4\n",
        "TP53\tMDM2\nID1\tID2\n",
        "SRC\tTF\nA\tB\n",
        "A\tB\nfrom\tto\n",
    ],
)
def test_first_data_row_is_not_detected_as_header(write, text):
    assert len(get_edge_weights(read_layer(write("a.tsv", text)))) == 2


def test_statistics_count_every_merged_and_skipped_row(write):
    table = read_layer(
        write("a.tsv", "A\tB\t0.2\nB\tA\t0.7\nC\tC\t1\nA\t\t1\nA\t#N/A\t1\nA\tD\t0\n2-Sep\tA\t1\nB\tE\t1\n")
    )
    assert get_edge_weights(table) == {("A", "B"): 0.7, ("B", "E"): 1}
    assert table.statistics.merged == 1
    assert table.statistics.skipped == {"loop": 1, "missing ID": 2, "zero weight": 1, "symbol turned into a date": 1}
    assert table.ids["gene"].tolist() == ["A", "B", "E"]


def test_directed_layer_keeps_reciprocal_edges(write):
    assert get_edge_weights(read_layer(write("a.tsv", "B\tA\t0.2\nA\tB\t0.7\n"), directed=True)) == {
        ("A", "B"): 0.7,
        ("B", "A"): 0.2,
    }


def test_weights_above_one_are_scaled_unless_scale_is_false(write):
    path = write("a.tsv", "A\tB\t200\nB\tC\t800\n")
    assert get_edge_weights(read_layer(path)) == {("A", "B"): 0.25, ("B", "C"): 1}
    assert get_edge_weights(read_layer(path, scale=False, min_score=500)) == {("B", "C"): 800}


def test_node_types_in_header_orient_the_columns(write):
    assert get_edge_weights(read_layer(write("a.csv", "disease,gene\nD1,A\n"), between=("gene", "phenotype"))) == {
        ("A", "D1"): 1
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\tB\t1\n\nB\tC\t-0.5\n", r"a.txt:3: .*weight.*-0\.5"),
        ("from\tto\tweight\nA\tB\thigh\n", "a.txt:2: .*weight.*'high'"),
        ("A\tB\thigh\nB\tC\t1\n", "a.txt:1: .*weight.*'high'"),
        ("A\tB\t1\nB\tC\tnan\n", "a.txt:2: .*weight.*'nan'"),
        ("A\tB\t1\nB\tC\t1e999\n", "a.txt:2: .*1e999"),
        ("A\tB\t1\nB\tC\n", "a.txt:2: .*weight.*missing"),
        ("A\tB\t1,234\n", "decimal.*thousands"),
        ("from,to,weight\nA,B,0,5\n", "a.txt:2: .*more than"),
        ("from\tto\tpvalue\nA\tB\t0.01\n", r"weight column is ambiguous \(candidates: pvalue\)"),
        ("gene1,gene2,cor\nA,B,0.9\nB,C,0.1\nA,C,NA\n", "weight column is ambiguous"),
        ("ID1\tID2\nA\tB\n", "header.* or .*header"),
        ("A\tB\t1\t2\n", r"weight column is ambiguous \(candidates: 3, 4\)"),
        ('A\tB\n"C\tD\nE\tF\n', "a.txt:2: .*quote"),
        ("A\nB\n", "needs two columns"),
        ("", "would be empty"),
        ("from\tto\n", "would be empty"),
        ("A\tA\n", "1 loop"),
        ("A\tB\n".encode("utf-16"), "UTF-8"),
        (gzip.compress(b"A\tB\n" * 1000, mtime=0)[:-12], "cut off|truncated"),
    ],
)
def test_invalid_file_error_has_line_and_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_layer(write("a.txt", text))


def test_gzip_decompression_bomb_is_rejected(write):
    bomb = gzip.compress(b"\n" * 2**24) * 64
    with pytest.raises(InputError, match=r"limit.*200"):
        list(read_text_blocks(write("a.tsv.gz", bomb)))


@pytest.mark.slow
def test_workbook_and_parquet_decompression_bombs_are_rejected(tmp_path):
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2**27 + 1))
    nulls = pa.nulls(2**22, pa.int8())
    pq.write_table(pa.table({f"c{n}": nulls for n in range(33)}), "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        with pytest.raises(InputError, match=r"limit.*200"):
            read_layer(tmp_path / name)


@given(
    st.lists(
        st.sampled_from(["7", "70", "150", "699", "700", "701", "999", "1000", "0699", "150 ", "15.0"]), min_size=1
    ),
    st.integers(1, 1000),
)
@pytest.mark.slow
def test_min_score_prefilter_matches_filtering_after_parsing(tmp_path_factory, scores, min_score):
    path, scores = tmp_path_factory.getbasetemp() / "links.txt", [*scores, "1000"]
    path.write_text("protein1 protein2 combined_score\n" + "".join(f"A{n} B {x}\n" for n, x in enumerate(scores)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("loaders.tables.text.BLOCK_CHARACTERS", 80)
        layer = read_layer(path, min_score=min_score / 1000)
    expected = {(f"A{n}", "B"): float(x) / 1000 for n, x in enumerate(scores) if float(x) >= min_score}
    assert get_edge_weights(layer) == expected
    assert layer.statistics.skipped.total() == len(scores) - len(expected)


def test_line_numbers_are_correct_across_blocks(write, monkeypatch):
    monkeypatch.setattr("loaders.tables.text.BLOCK_CHARACTERS", 50)
    with pytest.raises(InputError, match=r"a\.tsv:201: "):
        read_layer(write("a.tsv", "".join(f"G{n}\tH{n}\t1\n\n" for n in range(100)) + "A\tB\tx\n"))


@given(st.text('AB1 \t,;"#.-\n\r|', max_size=40))
def test_arbitrary_text_gives_simple_graph_or_input_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzz.txt"
    path.write_text(text)
    try:
        edges = get_edge_weights(read_layer(path))
    except InputError as error:
        assert "fuzz.txt" in str(error)
    else:
        assert all(source < target and 0 < weight <= 1 for (source, target), weight in edges.items())


def test_mixed_case_symbols_and_float_formatted_ids_are_read(write):
    assert len(get_edge_weights(read_layer(write("a.tsv", "C1orf112\tC9orf72\nA\tB\nC\tD\nE\tF\n")))) == 4
    assert get_edge_weights(read_layer(write("a.csv", ",0,1\n0,7157.0,4193\n1,,5\n"))) == {("4193", "7157"): 1}


def test_missing_ids_are_counted_unless_kept_or_fly_genes(write):
    path = write("a.tsv", "TP53\tMDM2\nTP53\tnan\nNA\tATM\n__no_feature\tATM\n")
    assert read_source(path)[0].statistics.skipped == {"missing ID": 2, "total row": 1}
    assert set(read_source(path, keep="nan,NA")[0].ids["gene"]) == {"TP53", "MDM2", "ATM", "nan", "NA"}
    assert {"na", "nan"} < set(read_source(write("fly.tsv", "na\tunc80\nnan\tiav\ndpp\ttkv\n"))[0].ids["gene"])
