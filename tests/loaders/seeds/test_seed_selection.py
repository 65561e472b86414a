"""Row selection and queries in seed tables that match no known layout."""

import re

import pandas as pd
import pytest

import kg
from kg import InputError, TableSource
from loaders import read_queries, read_seeds
from tests.support.layout_examples import GENES, resolve_genes
from tests.support.table_examples import load_gene_path, write_table


@pytest.fixture
def gene_graph():
    with kg.open() as graph:
        yield load_gene_path(graph)


@pytest.mark.parametrize(
    "text",
    [
        "gene Pvalue Padjust / GEN1 1e-9 1e-7 / GEN2 1e-5 0.001 / GEN3 0.7 0.8",
        "gene KO.pvalue KO.padj / GEN1 1e-9 <0.05 / GEN2 1e-5 0,001 / GEN3 0.7 NS",
        "rank id log2FC FDR / 1 GEN1 2.5 0.001 / 2 GEN2 −1.5 0.01 / 3 GEN3 0.1 0.5",
        "gene log2FC regulation / GEN1 2.5 Up / GEN2 -1.5 Down / GEN3 0.1 Not~Sig",
        "gene significant / GEN1 yes / GEN2 yes / GEN3 no",
        "FDR direction Acc / 0.01 T sp|GEN1|A_HUMAN / 0.02 T sp|GEN2|B_HUMAN / 0.5 T sp|GEN3|C_HUMAN / 0.9 F sp|GEN4|D_HUMAN",
        "Ref Alt zork / C T GEN1 / G T GEN2",
        "Ref Alt gene / C T GEN1:7103 / G T GEN2:7101",
        "Our~list~of~risk~genes / GEN1 / GEN2",
    ],
)
def test_seed_rows_are_selected_by_rule(text):
    assert sorted(entry.text for entry in read_seeds(write_table(text), resolve_genes)) == GENES[:2]


def test_where_replaces_default_threshold_only_for_p_value_conditions():
    path = write_table("gene log2FC padj / GEN1 2.5 0.001 / GEN2 -1.5 0.01 / GEN3 3.1 0.08")
    for where, expected in (
        ("log2FC>0", ["GEN1"]),
        ("padj<0.1", GENES[:3]),
        (["padj<0.1", "log2FC>0"], ["GEN1", "GEN3"]),
    ):
        assert [entry.text for entry in read_seeds(TableSource(path, where=where))] == expected


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("gene tissue significant / GEN1 brain TRUE / GEN2 brain FALSE / GEN3 liver TRUE", {"where": "tissue=brain"}),
        ("cell~type gene padj / T GEN2 0.5 /  GEN1 0.01 / B GEN3 0.01 /  GEN4 0.01", {"where": "cell type=T"}),
        ("gene padj  gene padj / GEN2 0.01  GEN3 0.9 / GEN4 0.9  GEN1 0.01", {"column": {"id": 4}}),
    ],
)
def test_table_option_does_not_disable_other_rules(text, options):
    assert [entry.text for entry in read_seeds(TableSource(write_table(text), **options), resolve_genes)] == ["GEN1"]


def test_error_for_exclusion_flag_recommends_negated_condition():
    with pytest.raises(InputError, match=re.escape("where='contaminant!=+'")):
        read_seeds(write_table("gene padj contaminant / GEN1 0.01  / GEN2 0.01 +"))


def test_series_of_p_values_is_not_read_as_weights():
    assert read_seeds(pd.Series({"GEN1": 1e-9, "GEN2": 0.9}, name="padj"))[0][:2] == ("GEN1", 1)


def test_statistic_with_unknown_direction_is_rejected():
    path = write_table("gene enrichment / GEN1 3e-8 / GEN2 7e-7 / GEN3 0.8")
    with pytest.raises(InputError, match=re.escape("column={'lower_better': 'enrichment'}")):
        read_seeds(kg.SeedTable(path, statistic="enrichment", best=2))
    assert [entry.text for entry in read_seeds(kg.SeedTable(path, column={"lower_better": 2}, best=2))] == GENES[:2]


def test_best_selects_top_rows_of_a_ranking_file(gene_graph):
    best = gene_graph.rank(["GEN1"], permutations=0, out="ranking.tsv")["id"][:2].tolist()
    assert [entry.text for entry in read_seeds(kg.SeedTable("ranking.tsv", best=2))] == best


@pytest.mark.parametrize(
    "text", ["Astro Micro / GEN1 GEN2 / GEN3 GEN4 / GEN5 ", " Astro  Micro  / gene logFC FDR logFC FDR / GEN1 2.1 0.01 0.1 0.9 / GEN2 0.1 0.9 2.2 0.01"]
)  # fmt: skip
def test_list_and_contrast_columns_are_read_as_queries(text):
    first_seeds = {entry.query: entry.text for entry in reversed(read_queries(write_table(text), resolve_genes))}
    assert first_seeds == {"Astro": "GEN1", "Micro": "GEN2"}


def test_pathway_column_names_the_queries():
    entries = read_queries(
        write_table("Pathway Gene role / Hippo GEN1 a / Hippo GEN2 b / MYC GEN3 a / MYC GEN4 a"), resolve_genes
    )
    assert [entry.query for entry in entries] == ["Hippo", "Hippo", "MYC", "MYC"]


def test_fdr_columns_are_ranked_as_separate_queries(gene_graph):
    path = write_table("id neg|fdr pos|fdr / GEN1 0.01 1 / GEN2 0.02 1 / GEN6 1 0.001")
    rows = gene_graph.rank_many(path, top=1, permutations=0, save=False)
    assert rows["query"].tolist() == ["neg|fdr", "pos|fdr"]
    assert rows["id"][0] == "GEN3"


def test_candidates_are_matched_to_queries_by_group_value(gene_graph):
    candidates = write_table("lab gene / A7 GEN3 / B9 GEN5")
    rows = gene_graph.rank_many({"A7": ["GEN1"], "B9": ["GEN1"]}, candidates=candidates, permutations=0, save=False)
    assert rows[["query", "id"]].to_numpy().tolist() == [["A7", "GEN3"], ["B9", "GEN5"]]
