"""Ranking the genes at the loci of an association study."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import kg
from kg.core.results import LociRanking
from kg.core.seeds import Seeds
from kg.studies import regression
from kg.studies.runs import restore_locus_scorer
from tests.support.graphs import make_edge_table, make_power_law_edges
from tests.support.studies import CAUSAL, make_gene_positions, make_study


@pytest.fixture
def pathway_graph(graph):
    graph.load(make_edge_table(*(f"G{n} G{(n + 77) % 300}" for n in range(300))), layer="ppi")
    sets = [
        *(f"{gene} pathway" for gene in CAUSAL),
        *(f"G{n} set{n % 23}" for n in range(300) if f"G{n}" not in CAUSAL),
    ]
    graph.load(make_edge_table(*sets), layer="sets", between=("gene", "gene_set"))
    return graph


def test_gene_similar_to_those_of_other_loci_ranks_first(pathway_graph, kgrank):
    rows = pd.concat(
        [make_study(), pd.DataFrame([["NOWHERE", 1, 3_250_000, 3_260_000, 0.5]], columns=make_study().columns)]
    )
    rows.to_csv("study.csv", index=False)
    displayed = kgrank("loci", "study.csv", "--out", "loci.tsv", "--name", "study").table
    all_rows = pd.read_csv("loci.tsv", sep="\t")
    assert set(displayed["id"]) == set(CAUSAL)
    assert list(all_rows) == ["locus", "id", "name", "rank", "score"]
    assert len(all_rows) == 12 * 5 + 1
    assert np.allclose(all_rows.groupby("locus")["score"].sum(), 1)
    assert set(pathway_graph.query("locus_genes")["id"]) == set(CAUSAL)
    assert isinstance(pathway_graph.ranking("study"), LociRanking)
    assert pathway_graph.ranking("study")["id"].tolist() == all_rows["id"].tolist()
    reasons = pathway_graph.explain("G11").groupby("part")["through"].first()
    assert reasons[["reason", "source", "annotation"]].tolist() == ["other chromosomes", "sets", "pathway"]
    assert reasons["similar gene"] in CAUSAL
    seeded = pathway_graph.loci(rows, seeds=["G12"], save=False).set_index("id")["score"]
    assert seeded["G12"] > 1.5 * all_rows.set_index("id")["score"]["G12"]
    assert "kgrank loci" in kgrank("rank", "--repeat", "study").err
    assert pathway_graph.report("study").read_text().count('class="locus"') == 12


def test_coefficients_match_a_ridge_regression_on_the_other_chromosomes():
    network = kg.Network.from_edges({"ppi": make_power_law_edges(300, 900)})
    scorer = restore_locus_scorer(kg.loci(network, make_study()).run, network, Seeds.from_nodes([]))
    (source,), chromosome = scorer.evidence.sources, 3
    kernel, training_rows = (
        (source.profiles @ source.profiles.T).toarray(),
        scorer.rows[(scorer.rows >= 0) & (scorer.columns != chromosome)],
    )
    target = scorer.targets[training_rows, chromosome]
    expected = np.zeros(len(kernel))
    expected[training_rows] = np.linalg.solve(
        kernel[np.ix_(training_rows, training_rows)] + 10 * np.eye(len(training_rows)), target - target.mean()
    )
    assert scorer.coefficients[:, chromosome] == pytest.approx(expected, abs=1e-5)
    assert len(training_rows) > regression.ITERATION_COUNT


def test_variants_and_intervals_need_gene_positions_of_their_build(write):
    network = kg.Network.from_edges({"ppi": make_power_law_edges(300, 900)})
    positions = write("genes.tsv", "# GRCh38\n" + make_gene_positions().to_csv(sep="\t", index=False))
    variants = write(
        "hits.tsv", "rsid\tchr\tpos\tp\nrs1\t1\t3010000\t1e-12\nrs2\t1\t3100000\t1e-9\nrs3\t2\t2000000\t0.01\n"
    )
    ranking = kg.loci(network, variants, positions=positions, snp_build="GRCh38", param={"study": 0, "described": 0})
    assert set(ranking["locus"]) == {"rs1"}
    assert ranking["id"][0] == "G10"
    assert len(ranking) == 5
    bed = write(
        "regions.bed", "chr1\t990000\t1300000\tfirst\nchr1\t1250000\t1410000\tsecond\nchr2\t0\t1100000\tthird\n"
    )
    ranking = kg.loci(network, bed, positions=positions, snp_build="38")
    assert ranking.groupby("locus")["id"].agg(set).to_dict() == {"first, second": {"G0", "G1", "G2"}, "third": {"G25"}}
    for options, message in (
        ({}, "positions"),
        ({"positions": positions}, "snp[-_]build"),
        ({"positions": positions, "snp_build": "hg19"}, "(?i)hg19|GRCh37"),
    ):
        with pytest.raises(kg.InputError, match=message):
            kg.loci(network, variants, **options)


def test_enrichment_of_loci_tests_the_best_gene_of_each_locus(pathway_graph, write):
    ranking = pathway_graph.loci(make_study())
    sets = write("sets.gmt", "\t".join(["causal", "na", *CAUSAL]) + "\n")
    (row,) = pathway_graph.enrich(sets).itertuples()
    hit_count = ranking.query("rank == 1")["id"].isin(CAUSAL).sum()
    assert row.found == hit_count
    assert row.p_value == pytest.approx(hypergeom.sf(hit_count - 1, len(ranking), len(CAUSAL), len(CAUSAL)))
    assert row.q_value < 0.001
    assert len(pathway_graph.query("novel_genes")) == 20


def test_top_and_select_best_return_the_best_gene_of_each_locus():
    network = kg.Network.from_edges({"ppi": make_power_law_edges(300, 900)})
    ranking = kg.loci(network, make_study())
    best = ranking.top(1)
    assert best["locus"].tolist() == ranking["locus"].unique().tolist()
    assert set(best["rank"]) == {1}
    assert (
        ranking.select_best(3, 1)["id"].tolist()
        == ranking.drop_absent_genes().query("rank == 1")["id"].head(3).tolist()
    )
