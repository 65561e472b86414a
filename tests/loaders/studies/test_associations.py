"""Association tables that match no known layout."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from kg import InputError
from loaders import StudyFile, read_gene_positions
from loaders.studies.associations import infer_study_roles, read_associations
from loaders.tables.p_values import parse_p_value
from tests.support.layout_examples import GENES, POSITIONS, resolve_genes
from tests.support.table_examples import write_table


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1e-400", 400), ("5E-900", 899.30103), ("2.5x10-12", 11.60206), ("2.5 × 10⁻¹²", 11.60206), ("1,0E−08*", 8), ("P=1e-20a", 20), ("2·1×10⁻⁴", 3.67778), ("0.1%", 3), (">0.05", 0)],
)  # fmt: skip
def test_parse_p_value_returns_minus_log10_without_underflow(text, expected):
    assert parse_p_value(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SNP CHR BP P / rs1 1 100 3e-340 / rs2 1 200 5e-900 / rs3 1 300 0.5", ["rs2", "rs1"]),
        ("SNP CHR BP BETA SE P / rs1 1 100 4 0.1 0 / rs2 1 200 -5 0.1 0 / rs3 1 300 1 0.1 1e-23", ["rs2", "rs1", "rs3"]),
        ("SNP CHR BP P_discovery P_combined / rs1 1 1,000 1e-9 0.01 / rs2 1 2,000 1e-5 <1e-300", ["rs2"]),
        ("SNP Chr.ref BPstr Pstr / rs1 1 43,843,241 0.2 / rs2 7 180,956,936 4e-16", ["rs2"]),
        ("SNP CHR BP TEST P / rs1 1 100 ADD 0.9 / rs1 1 100 AGE 1e-99 / rs2 1 200 ADD 1e-9", ["rs2"]),
        ("chr1 1000 rs1 0.3 0.05 / chr1 2000 rs2 2e-9 0.06 / chr2 3000 rs3 1e-12 0.07", ["rs3", "rs2"]),
        ("SNP CHR BP P / rs1 1 100 1e-9 / SNP CHR BP P / rs2 2 200 1e-10", ["rs2", "rs1"]),
        ("variant chrom pos pip credible_set / rs1 1 100 0.1 1 / rs2 1 200 0.9 1 / rs3 1 300 0.01 -1", ["rs2", "rs1"]),
        ("index cred1 prob1 cred2 prob2 / 1 1:100:A_G 0.6 2:500:C_T 1 / 2 1:200:A_G 0.4 NA NA", ["2:500:C_T", "1:100:A_G", "1:200:A_G"]),
    ],
)  # fmt: skip
def test_variants_are_ordered_by_strength(text, expected):
    rows = read_associations(infer_study_roles(write_table(text)), 5e-8)
    assert rows.sort_values("log_p" if "log_p" in rows else "pip", ascending=False)["variant"].tolist() == expected


def test_gene_z_scores_match_the_normal_quantile():
    study = POSITIONS.assign(p=["1e-12", "0.3", "0.9", "1e-30", "0.5", "1e-400"])
    z_scores = StudyFile(study).read(resolve_genes).set_index("id")["z"]
    assert z_scores[GENES[:5]].tolist() == pytest.approx(norm.isf([1e-12, 0.3, 0.9, 1e-30, 0.5]), abs=1e-6)
    assert norm.logsf(z_scores["GEN6"]) / np.log(10) == pytest.approx(-400)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SNP CHR BP BETA SE / rs1 1 100 0.1 0.01", "no column is recognised as the p-value"),
        ("SNP CHR BP P / rs1 1 100 tiny / rs2 1 200 large", "no column is recognised as the p-value"),
        ("SNP CHR BP Chisq / rs1 1 100 120 / rs2 1 200 0", "no column is recognised as the p-value"),
        ("SNP CHR BP P / rs1 1 100 0.000 / rs2 1 200 0.512", "'0.000' may or may not be below"),
        ("SNP CHR BP P / Stroke / rs1 1 100 1e-9 / Asthma / rs2 2 200 1e-9", "headings divide the rows"),
        ("SNP CHR BP P Build / rs1 1 100 1e-9 hg19 / rs2 1 200 1e-9 hg38", "several genome builds"),
        ("SNP CHR BP P / rs1 1 4.54E+07 1e-9", "rounded by a spreadsheet"),
        ("SNP CHR BP P / rs1 1 100 <0.001", "'<0.001' may or may not be below"),
        ("SNP CHR BP logP / rs1 1 100 -9.5", "no column is recognised as the p-value"),
        ("SNP CHR pos_hg19 pos_hg38 P / rs1 1 100 200 1e-9", "several columns hold a position"),
        ("SNP CHR BP P / rs1 1 100 0.5 / rs1 1 100 1e-99", "several rows with different p-values"),
        ("MarkerName P / 1:100 1e-9 / 1:200 0.5 / rs3 1e-12", "'rs3' has no position"),
    ],
)
def test_ambiguous_variant_table_is_rejected(text, message):
    with pytest.raises(InputError, match=message):
        read_associations(infer_study_roles(write_table(text)), 5e-8)


def test_numeric_chromosome_is_translated_only_if_absent_from_gene_positions():
    study = write_table("SNP CHR BP P / rs1 25 600000 1e-9")
    for names, expected in ((["X", "25"], "GEN2"), (["X", "1"], "GEN1")):
        positions = pd.DataFrame({"gene": GENES[:2], "chr": names, "start": 590_000, "end": 610_000})
        genes = StudyFile(study, positions, "GRCh38", "GRCh38").read(resolve_genes)
        assert genes["id"][genes["locus"] == "rs1"].tolist() == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "1 1000 5000 GEN1",
        "chr1 1000 5000 + GEN1",
        "GEN1 1000 5000 1",
        "gene location / GEN1 chr1:1,000-5,000",
        "7103 1 1000 5000 + GEN1",
        "GEN1 NM_1 chr1 + 1000 4000 / GEN1 NM_2 chr1 + 2000 5000 / GEN1 NM_1 chr1_alt + 300 900",
        "Gene~stable~ID Gene~start~(bp) Gene~end~(bp) Chromosome/scaffold~name Gene~name / ENSG00000000001 1000 5000 1 GEN1",
    ],
)
def test_gene_positions_are_read_from_each_layout(text):
    gene = read_gene_positions(write_table(text), resolve_genes).genes.iloc[0]
    assert (gene["chromosome"], gene["start"], gene["stop"]) == ("1", 1000, 5000)
    assert "GEN1" in (gene["id"], gene["symbol"])


@pytest.mark.parametrize("delimiter", ["\t", ",", " ", "   "])
def test_prefilter_keeps_every_significant_row(write, delimiter):
    rng = np.random.default_rng(0)
    styles = rng.choice(["{:.3g}", "{:.2E}", "{:.25f}", "{!r}", "{:.9e}"], 50_000)
    cells = [style.format(value) for style, value in zip(styles, (10 ** -rng.exponential(3, len(styles))).tolist())]
    cells[1000::100] = rng.choice(["0.5E-10", "NA", "5e-8", "4.9999e-8", "1e-400", "1", "0", ".1e-8"], 490)
    lines = [delimiter.join([f"rs{index}", "1", str(index + 1), cell, "0.25"]) for index, cell in enumerate(cells)]
    path = write("study.txt", "\n".join([delimiter.join(["SNP", "CHR", "BP", "P", "MAF"]), *lines]))
    expected = [f"rs{index}" for index, cell in enumerate(cells) if cell != "NA" and float(cell) < 5e-8]
    assert read_associations(infer_study_roles(path), 5e-8)["variant"].tolist() == expected
