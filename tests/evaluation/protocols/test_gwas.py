import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, ttest_1samp

import kg
from tests.support.graphs import make_edge_table, make_mixed_network, make_network


@pytest.fixture
def gwas_files(write):
    """Gene n spans 10,000 n to 10,000 n + 2,000. The SNPs in even-numbered genes have small p-values."""
    rng = np.random.default_rng(0)
    snps = pd.DataFrame({"CHR": "chr1", "BP": rng.choice(400_000, 2000, replace=False)})
    snps["P"] = np.where(snps["BP"] // 10_000 % 2, 1, 1e-4) * rng.random(2000)
    snps.to_csv("snps.txt", sep=" ", index=False)
    write("genes.loc", "".join(f"{n}\t1\t{10_000 * n}\t{10_000 * n + 2000}\t+\tG{n}\n" for n in range(40)))
    return snps, {"snps": "snps.txt", "positions": "genes.loc"}


def test_gwas_support_matches_scipy(gwas_files):
    (snps, files), network = gwas_files, make_mixed_network()
    result = kg.evaluate(
        network, "gwas", ["G3"], top=10, snp_build="hg19", gene_build="37", confirmed=["G1", "G3", "G30"], **files
    )
    ranks = kg.rank(network, ["G3"], permutations=0).query("type == 'gene'").set_index("id")["rank"]
    snps = snps.assign(gene="G" + ((snps["BP"] + 1000) // 10_000).astype(str))[(snps["BP"] + 1000) % 10_000 <= 4000]
    snps = snps[snps["gene"].isin(ranks.index[:10])]
    significant = pd.Series(false_discovery_control(snps["P"]) < 0.05, snps["gene"]).astype(float)
    supported = sum(
        flags.all() or (flags.any() and ttest_1samp(flags, 0.05, alternative="greater").pvalue < 0.05)
        for _, flags in significant.groupby("gene")
    )
    method_summary = result.summary.set_index("method").loc["rwr-mh"]
    assert method_summary[["snps", "significant_snps", "supported_genes"]].tolist() == [
        len(snps),
        significant.sum(),
        supported,
    ]
    assert supported
    assert method_summary["median_rank"] == ranks[["G1", "G30"]].median()
    assert result.summary["method"].tolist() == ["rwr-mh", "degree", "chance"]


def test_missing_or_mismatched_genome_builds_are_rejected(gwas_files, shared):
    formats = shared / "data/formats"
    gtf, harmonised = formats / "genes/gencode.v43.gtf.gz", formats / "gwas/GCST006090.h.tsv"
    for options, message in [
        ({"gene_build": "37"}, "genome build.*snp.build"),
        ({"snp_build": "37"}, "genome build.*gene.build"),
        ({"snp_build": "38", "gene_build": "37"}, "GRCh38.*GRCh37"),
        ({"snps": formats / "gwas/0000123.tsv", "positions": gtf}, "GRCh37.*GRCh38"),
        ({"snps": harmonised, "gene_build": "37"}, "GRCh38.*GRCh37"),
        ({"snps": shared / "data/csvd/gwas_catalog_stroke.tsv.gz", "snp_build": "37"}, "gwas_catalog_stroke.*GRCh38"),
    ]:
        with pytest.raises(kg.InputError, match=message):
            kg.evaluate(make_mixed_network(), "gwas", ["G3"], **gwas_files[1] | options)
    evaluation = kg.evaluate(
        make_network(a=make_edge_table("A PAK5", "PAK5 B")), "gwas", ["A"], snps=harmonised, positions=gtf
    )
    assert evaluation.summary["top_genes"].tolist() == [2, 2, 2]
