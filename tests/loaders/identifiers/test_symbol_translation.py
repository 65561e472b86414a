"""Former symbols, aliases and non-gene IDs are translated to the correct gene, or to none."""

import pandas as pd
import pytest

import kg
from loaders import Identifiers, translate_layer
from loaders.sources import read_source
from tests.support.graphs import get_edge_weights, make_edge_table

HGNC = """hgnc_id\tsymbol\tprev_symbol\talias_symbol
HGNC:1\tQARS1\tQARS\t
HGNC:2\tEPRS1\tQARS|EPRS\t
HGNC:3\tMT-ND1\t\tND1
HGNC:4\tIVNS1ABP\t\tND1
HGNC:5\tMT-ND2\t\tND2
HGNC:6\tKARS1\t\t
"""


@pytest.fixture(scope="module")
def human_genes(shared):
    return {"gene": Identifiers(read_source(shared / "data/csvd/hgnc_ids.tsv.gz"))}


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["QARS", "EPRS"], "HGNC:1"),
        (["QARS", "EPRS1"], "HGNC:1"),
        (["QARS", "KARS1"], "QARS"),
        (["QARS", "QARS1"], "QARS"),
        (["ND1", "ND2"], "HGNC:3"),
        (["ND1", "MT-ND1"], "ND1"),
    ],
)
def test_ambiguous_symbol_is_resolved_by_the_other_ids_of_its_file(write, ids, expected):
    genes = Identifiers(read_source(write("hgnc.tsv", HGNC)))
    assert genes.translate_ids(pd.Index(ids), whole_file=True)["id"].iloc[0] == expected


def test_real_layer_resolves_renamed_and_mitochondrial_genes(shared, human_genes):
    layer = translate_layer(read_source(shared / "data/human/m01reactome.tsv.gz")[0], human_genes)
    resolved = layer.original_ids.nodes["gene"][["QARS", "COX1", "COX2", "ND1"]].map(human_genes["gene"].names)
    assert resolved.tolist() == ["QARS1", "MT-CO1", "MT-CO2", "MT-ND1"]


@pytest.mark.parametrize("table_first", [True, False])
@pytest.mark.alternate_stores
def test_symbol_that_stays_ambiguous_is_never_a_candidate(graph, write, table_first):
    files = [write("hgnc.tsv", HGNC), write("ppi.tsv", "KARS1\tQARS\nQARS\tEPRS\nKARS1\tND1\nND1\tOTHER\n")]
    for file in files if table_first else files[::-1]:
        graph.load(file)
    expected = {"HGNC:1", "HGNC:2", "OTHER"}
    assert set(graph.rank(["KARS1"])["id"]) == expected
    assert set(kg.rank_many(graph.export(), {"query": ["HGNC:6"]})["id"]) == expected


def test_reactome_pathways_exclude_pathogen_genes_and_keep_renamed_ones(shared, human_genes):
    layer = translate_layer(read_source(shared / "data/evidence/ReactomePathways_2022-06.gmt.gz")[0], human_genes)
    assert layer.ids["gene"].str.startswith("HGNC:").all()
    members = layer.to_pairs().assign(symbol=lambda rows: rows["source"].map(human_genes["gene"].names))
    viral = members["symbol"][members["target"].str.contains("Influenza|HCMV|vRNP")]
    assert set(viral).isdisjoint({"PBRM1", "PNP", "BLOC1S6", "PCSK1", "KMT2A"})
    assert {"PBRM1", "PNP", "GBA1", "PRKN", "PALS1", "TWNK", "BUD23", "BMAL1"} <= set(members["symbol"])


def test_gaf_skips_rnacentral_and_complex_rows(shared):
    (layer,) = read_source(shared / "cases/studies/human_uniprot.gaf")
    assert layer.ids["gene"].tolist() == ["A0A024RBG1", "A1BG", "HTRA1", "NOTCH3"]
    assert layer.statistics.skipped == {"not a gene": 3}


def test_normal_mouse_phenotype_is_not_an_annotation():
    (layer,) = read_source(
        make_edge_table("A MP:0002169", "A MP:0001293", "B MP:0003012"), "mouse", between=("gene", "term")
    )
    assert get_edge_weights(layer) == {("A", "MP:0001293"): 1}
