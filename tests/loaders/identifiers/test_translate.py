"""Translation of a layer's IDs by the store's identifier table."""

import pytest

from tests.support.graphs import read_stored_edges
from tests.support.hgnc_genes import HGNC, parse_pairs, read_symbol_pairs


@pytest.mark.parametrize("table_first", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_entrez_id_takes_precedence_over_reassigned_symbol(graph, write, table_first):
    rows = "geneid\tgene_symbol\tdisease_name\tdiseaseUMLSCUI\tscore\n4571\tTRNP\tMELAS\tC0162671\t0.5\n"
    files = [write("hgnc.txt", HGNC), write("disgenet.tsv", rows), write("ppi.tsv", "P04637\tQ16637\nTRNP\tATM\n")]
    for file in files if table_first else files[::-1]:
        graph.load(file)
    assert read_stored_edges(graph, "disgenet") == {("HGNC:7494", "UMLS:C0162671"): 0.5}
    assert read_symbol_pairs(graph, "ppi") == parse_pairs("TP53-SMN1 TP53-SMN2 TRNP1-ATM")


@pytest.mark.slow
def test_reactome_excludes_pathogen_proteins(genes, write):
    header = "# Interactor 1 uniprot id\tInteractor 1 Ensembl gene id\tInteractor 2 uniprot id\tInteractor 2 Ensembl gene id\tInteraction type\n"
    partners = [("Q00987", "-"), ("Q16637", "ENSEMBL:ENSG2"), ("P03126", "-"), ("P23804", "ENSEMBL:ENSMUSG3")]
    rows = "".join(f"uniprotkb:P04637\tENSEMBL:ENSG1\tuniprotkb:{code}\t{gene}\tbinding\n" for code, gene in partners)
    assert genes.load(write("reactome.txt", header + rows))["skipped"].item() == 2
    assert read_symbol_pairs(genes, "reactome") == parse_pairs("TP53-MDM2 TP53-SMN1 TP53-SMN2")
