"""The cases of `shared/cases/studies`, against the results that its index expects."""

import pytest

import kg
from kg.core.resolver import Resolver
from loaders import SeedTable, StudyFile, read_candidates, read_cases, read_queries, read_seeds, read_source
from tests.support.graphs import make_edge_table

MARFAN = {"HP:0001166", "HP:0001083"}


@pytest.fixture(scope="module")
def node_resolver(shared, tmp_path_factory):
    with kg.open(tmp_path_factory.mktemp("studies") / "graph.db") as graph:
        graph.load(shared / "data/csvd/hgnc_ids.tsv.gz", shared / "data/human/hp.obo.gz")
        graph.load(make_edge_table("TP53 MDM2"), layer="ppi")
        yield Resolver(graph.export(), graph.store).resolve_nodes


@pytest.fixture
def case_directory(shared):
    return shared / "cases/studies"


def test_study_files_yield_expected_loci(case_directory, node_resolver, shared):
    expected = {
        "p_unknown.tsv": {"rs13": "APOE"},
        "covariates.glm.linear": {"rs22": "APOE"},
        "underflow.tsv": {"rs42": "APOE"},
        "narrow.tsv": {"rs61": "SORT1", "rs62": "CDKN2A"},
        "genes_as_intervals.tsv": {"1:109792641": "SORT1"},
        "position_in_id.tbl": {"19:45411941:T:C": "APOE"},
        "no_column_option.dat": {"1:109852189": "CELSR2"},
        "layout.clumped": {"rs81": "APOE", "rs85": "PCSK9"},
        "bed_exponent.bed": {"one": "APOE", "two": "PCSK9"},
        "typeset.tsv": {"rs121": "APOE", "rs122": "PCSK9"},
        "gwas_vcf.vcf": {"rs172": "APOE"},
        "par.tsv": {"rs101": "MECP2", "rs102": "SHOX"},
    }
    for name, loci in expected.items():
        positions = case_directory / "x_genes.tsv" if name == "par.tsv" else shared / "data/csvd/NCBI37.3.gene.loc.gz"
        genes = (
            StudyFile(case_directory / f"loci_{name}", positions, "GRCh37", "GRCh37")
            .read(node_resolver)
            .query("locus != ''")
        )
        assert genes["locus"].nunique() == len(loci), name
        assert set(loci.values()) <= set(genes["symbol"]), name
        assert {locus for locus in loci if locus[0].isalpha()} <= set(genes["locus"]), name
    genes = StudyFile(
        case_directory / "one_variant.tsv", case_directory / "positions_gene_last.txt", "GRCh37", "GRCh37"
    ).read(node_resolver)
    assert set(genes["id"][genes["locus"] != ""]) == {"APOE", "TOMM40"}


def test_seed_and_candidate_tables_yield_expected_genes(case_directory, node_resolver):
    def assert_nodes(entries, symbols):
        assert node_resolver([entry.text for entry in entries]) == node_resolver(symbols.split())

    for name in ("taken_as_chosen.csv", "inverted.tsv", "spaced_na.txt"):
        assert_nodes(read_seeds(case_directory / f"seeds_{name}", node_resolver), "TP53 MDM2")
    assert_nodes(read_seeds(SeedTable(case_directory / "sheet.xlsx", sheet="DEGs"), node_resolver), "TP53 MDM2")
    assert_nodes(read_seeds(case_directory / "seeds_score_hides_fdr.txt", node_resolver), "KRAS MYC")
    assert_nodes(
        read_seeds(SeedTable(case_directory / "seeds_best_worst.txt", statistic="neg|score", best=2), node_resolver),
        "KRAS MYC",
    )
    assert_nodes(read_seeds(case_directory / "seeds_probe_id.tsv", node_resolver), "TP53 ATM")
    assert_nodes(read_candidates(case_directory / "candidates_allele.txt", node_resolver), "FBN1 NF1 ELN")
    assert_nodes(read_candidates(case_directory / "candidates_id_wins.tsv", node_resolver), "COL4A1 HTRA1 TP53")
    with pytest.raises(kg.InputError, match="where='cluster=T'"):
        read_seeds(case_directory / "seeds_clusters_pooled.csv", node_resolver)
    markers = {
        (entry.query, entry.text) for entry in read_queries(case_directory / "seeds_clusters_pooled.csv", node_resolver)
    }
    assert markers == {("T", "CD3E"), ("B", "CD79A"), ("B", "LYN")}
    candidates = read_candidates(case_directory / "candidates_per_patient.tsv", node_resolver, ["P1", "P2"])
    assert [entry.text for entry in candidates if entry.query == "P1"] == ["TTN", "ADAMTS10"]


def test_patient_files_yield_expected_features_and_diagnoses(case_directory, node_resolver):
    def read_patient(name):
        return read_cases(case_directory / name, node_resolver)[0].patient

    for name, excluded_count in (("absent_column", 4), ("cell_words", 3), ("code_label", 0)):
        patient = read_patient(f"patients_{name}.tsv")
        assert (set(patient.observed), len(patient.excluded)) == (MARFAN, excluded_count)
    assert [
        len(case.patient.observed) for case in read_cases(case_directory / "patients_blank_name.tsv", node_resolver)
    ] == [3, 3]
    assert set(read_patient("exomiser_yaml.yml").observed) == MARFAN
    assert read_patient("phenopacket_evidence_pmid.json").papers == ["PMID:33436942"]
    assert read_patient("phenopacket_rejected.json").genes == ["TGFBR2"]
    assert read_patient("phenopacket_v1_gene.json").genes == ["FBN1"]


def test_attribute_tables_yield_expected_values(case_directory):
    def read_attributes(name):
        return read_source(case_directory / f"attributes_{name}", format="attributes")[0]

    assert read_attributes("infinity.csv").statistics.skipped == {"infinite value": 1}
    assert list(read_attributes("column_lost.csv").values) == ["s_het", "cds_length"]
    assert read_attributes("depmap.csv").values.loc["KRAS"].tolist() == [-0.3, -0.2, -1.9]
    assert read_attributes("long.tsv").values.loc["ALB"].to_dict() == {"liver": 90_000, "cerebral cortex": 0}
