"""Summary statistics with -log10 p-values."""

import pytest

from loaders import infer_study_roles, read_variants


@pytest.mark.parametrize("header", ["chromosome base_pair_location neg_log_10_p_value", "CHROM GENPOS LOG10P"])
def test_log_p_values_and_chromosome_25_are_converted(write, header):
    snps = read_variants(infer_study_roles(write("gwas.tsv", f"{header}\n1 1000 2\n25 300 8\n")))
    assert snps["p_value"].tolist() == pytest.approx([1e-2, 1e-8])
    assert snps["chromosome"].tolist() == ["1", "MT"]
