"""A synthetic table in each known layout. Only the genes GEN1 and GEN2, or their variants, are significant."""

from typing import NamedTuple

import pandas as pd

from loaders.tables.table import Node

GENES = [f"GEN{number}" for number in range(1, 7)]
ENSEMBL_IDS = [f"ENSG0000000000{number}" for number in range(1, 7)]
POSITIONS = pd.DataFrame({"gene": GENES, "chr": range(1, 7), "start": 2_000_000, "end": 2_020_000})
VALUES = {
    "gene": GENES,
    "ensembl": ENSEMBL_IDS,
    "entrez": [f"710{number}" for number in (3, 1, 8, 2, 9, 5)],
    "probe": [f"20{number}_at" for number in range(6)],
    "text": [f"protein number {number}" for number in range(6)],
    "chr": [*"123456"],
    "pos": [f"201000{number}" for number in range(6)],
    "start": [f"200000{number}" for number in range(6)],
    "end": [f"202000{number}" for number in range(6)],
    "rs": [f"rs10{number}" for number in range(6)],
    "variant": [f"{number + 1}:201000{number}:A:G" for number in range(6)],
    "mask": [f"{gene}.M1.0.01" for gene in GENES],
    "allele": [*"ACGTTA"],
    "p": ["1e-400", "3e-12", "0.4", "0.9", "0.2", "0.61"],
    "q": ["1e-300", "9e-12", "0.6", "0.9", "0.4", "0.73"],
    "log": ["400", "11.5", "0.4", "0.05", "0.7", "0.21"],
    "neglog": ["-400", "-26.5", "-0.9", "-0.1", "-1.6", "-0.49"],
    "decoy": ["0.95", "0.97", "1e-30", "1e-20", "0.99", "1e-15"],  # p-values of an unrelated test
    "null": ["0.95", "0.97", "0.91", "0.99", "0.92", "0.93"],
    "pip": ["0.99", "0.8", "0.001", "0.02", "0.003", "0.01"],
    "cs": ["1", "2", "-1", "-1", "-1", "-1"],
    "cs0": ["1", "2", "0", "0", "0", "0"],
    "mantissa": ["1.5", "3.2", "4.1", "9.2", "2.2", "6.1"],
    "exponent": ["-400", "-12", "-1", "-1", "-1", "-1"],
    "up": ["2.5", "1.7", "0.1", "-0.2", "0.3", "-0.1"],
    "real": ["0.31", "-1.2", "2.4", "0.7", "-0.05", "1.9"],
    "fraction": ["0.31", "0.12", "0.44", "0.07", "0.25", "0.19"],
    "count": ["410", "233", "951", "302", "777", "615"],
    "direction": ["++-", "+-+", "---", "+?+", "-+-", "+++"],
    "flag": ["true", "false", "false", "true", "false", "true"],
}


def resolve_genes(texts, *, exactly=False):
    by_name = dict(zip([*GENES, *ENSEMBL_IDS, *VALUES["entrez"], "T"], [*GENES * 3, "TBXT"]))
    texts = [text.removeprefix("NCBIGene:") for text in texts]
    return [Node("gene", by_name[text]) if text in by_name else None for text in texts]


class Example(NamedTuple):
    reader: str
    columns: str  # comma-separated NAME=VALUES; VALUES is a key of `VALUES` or a constant
    extra_rows: str = ""  # overrides for a second copy of the rows, which must be filtered out or grouped separately

    def build_frame(self):
        rows = pd.DataFrame(_parse_columns(self.columns))
        return pd.concat([rows, rows.assign(**_parse_columns(self.extra_rows))]) if self.extra_rows else rows


def _parse_columns(text):
    pairs = (item.strip().split("=") for item in text.split(","))
    return {name: VALUES.get(value, [value] * 6) for name, value in pairs}


CLUMPS = "TOTAL=count, NSIG=0, S05=0, S01=0, S001=0, S0001=count, SP2=NONE"
EXAMPLES = {
    "PLINK clumps": Example("study", f"CHR=chr, F=1, SNP=rs, BP=pos, P=p, {CLUMPS}"),
    "PLINK 2 clumps": Example("study", "#CHROM=chr, POS=pos, ID=rs, P=p, TOTAL=count, NONSIG=0, S0.05=0, SP2=."),
    "PLINK": Example("study", "CHR=chr, SNP=rs, BP=pos, A1=allele, TEST=ADD, NMISS=count, BETA=real, STAT=real, P=p", "TEST=SEX, P=decoy"),
    "PLINK 2": Example("study", "#CHROM=chr, POS=pos, ID=rs, REF=allele, ALT=allele, FIRTH?=N, TEST=DOM, OBS_CT=count, OR=fraction, Z_STAT=real, NEG_LOG10_P=log, ERRCODE=.", "TEST=PC1, NEG_LOG10_P=count"),
    "REGENIE": Example("study", "CHROM=chr, GENPOS=pos, ID=rs, ALLELE0=allele, ALLELE1=allele, A1FREQ=fraction, N=count, TEST=ADD, BETA=real, SE=fraction, CHISQ=fraction, LOG10P=log, EXTRA=NA", "TEST=ADD-INT_BMI, LOG10P=count"),
    "REGENIE gene tests": Example("genes", "CHROM=chr, GENPOS=pos, ID=mask, ALLELE0=ref, ALLELE1=M1.0.01, N=count, TEST=ADD, BETA=real, CHISQ=fraction, LOG10P=log"),
    "SAIGE": Example("study", "CHR=chr, POS=pos, MarkerID=rs, Allele1=allele, AC_Allele2=count, AF_Allele2=fraction, BETA=real, Tstat=real, p.value=p, p.value.NA=decoy, Is.SPA=flag"),
    "SAIGE-GENE": Example("genes", "Region=gene, Group=Cauchy, max_MAF=NA, Pvalue=p, Pvalue_Burden=decoy, Pvalue_SKAT=decoy, MAC=count", "Group=lof, max_MAF=0.01, Pvalue=decoy"),
    "BOLT-LMM": Example("study", "SNP=rs, CHR=chr, BP=pos, GENPOS=fraction, ALLELE1=allele, A1FREQ=fraction, P_LINREG=decoy, BETA=real, SE=fraction, P_BOLT_LMM_INF=p, P_BOLT_LMM=p"),
    "METAL": Example("study", "MarkerName=variant, Allele1=allele, Allele2=allele, Effect=real, StdErr=fraction, log(P)=neglog, Direction=direction, HetISq=count, HetPVal=decoy"),
    "GWAS-SSF": Example("study", "chromosome=chr, base_pair_location=pos, effect_allele=allele, beta=real, standard_error=fraction, p_value=p, rsid=rs"),
    "harmonised GWAS Catalog": Example("study", "hm_rsid=rs, hm_chrom=chr, hm_pos=pos, hm_beta=real, hm_code=10, chromosome=chr, base_pair_location=pos, p_value=p"),
    "GWAS Catalog": Example("study", "PUBMEDID=count, DISEASE/TRAIT=Stroke, CHR_ID=chr, CHR_POS=pos, MAPPED_GENE=gene, SNPS=rs, P-VALUE=p, PVALUE_MLOG=log, OR or BETA=real"),
    "FinnGen": Example("study", "#chrom=chr, pos=pos, ref=allele, alt=allele, rsids=rs, nearest_genes=gene, pval=p, mlogp=log, beta=real, sebeta=fraction, af_alt=fraction"),
    "FinnGen credible sets": Example("study", "trait=T2D, v=variant, cs=cs, cs_specific_prob=pip, beta=real, p=p, most_severe=missense_variant"),
    "Pan-UKB": Example("study", "chr=chr, pos=pos, ref=allele, af_meta=fraction, beta_meta=real, pval_meta=neglog, pval_heterogeneity=decoy, pval_AFR=decoy, low_confidence_AFR=flag"),
    "Pan-UKB single-ancestry": Example("study", "chr=chr, pos=pos, ref=allele, beta_EUR=real, neglog10_pval_EUR=log, low_confidence_EUR=false", "low_confidence_EUR=true, neglog10_pval_EUR=count"),
    "Open Targets credible sets": Example("study", "studyId=GCST1, variantId=variant, chromosome=chr, position=pos, beta=real, pValueMantissa=mantissa, pValueExponent=exponent"),
    "Open Targets web export": Example("study", "leadVariant=variant, pValue=p, beta=real, fineMappingMethod=SuSie, topL2G=gene, l2GScore=fraction, credibleSetSize=count"),
    "FUMA loci": Example("study", "GenomicLocus=chr, uniqID=variant, rsID=rs, chr=chr, pos=pos, p=p, start=start, end=end, nSNPs=count"),
    "FUMA genes": Example("genes", "ensg=ensembl, symbol=gene, chr=chr, start=start, end=end, pLI=decoy, eqtlMapminP=decoy, minGwasP=p, IndSigSNPs=rs, GenomicLocus=chr"),
    "FINEMAP": Example("study", "rsid=rs, chromosome=chr, position=pos, maf=fraction, beta=real, z=real, prob=pip, log10bf=real"),
    "PolyFun": Example("study", "CHR=chr, SNP=rs, BP=pos, Z=real, PIP=pip, BETA_MEAN=real, CREDIBLE_SET=cs0"),
    "GEMMA": Example("study", "chr=chr, rs=rs, ps=pos, n_miss=0, allele1=allele, af=fraction, beta=real, p_wald=p, p_lrt=p"),
    "MAGMA": Example("genes", "GENE=gene, CHR=chr, START=start, STOP=end, NSNPS=count, NPARAM=count, ZSTAT=up, P=p"),
    "FUSION": Example("genes", "PANEL=GTEx, ID=gene, CHR=chr, P0=start, P1=end, HSQ=fraction, BEST.GWAS.ID=rs, MODEL=lasso, MODELCV.PV=decoy, TWAS.Z=real, TWAS.P=p"),
    "S-PrediXcan": Example("genes", "gene=ensembl, gene_name=gene, zscore=real, pvalue=p, var_g=fraction, pred_perf_pval=decoy, pred_perf_qval=decoy, n_snps_used=count"),
    "DESeq2": Example("seeds", "=ensembl, baseMean=count, log2FoldChange=real, lfcSE=fraction, stat=real, pvalue=p, padj=q"),
    "edgeR": Example("seeds", "genes=gene, logFC=real, logCPM=real, LR=fraction, PValue=p, FDR=q"),
    "limma": Example("seeds", "=gene, logFC=real, AveExpr=real, t=real, P.Value=p, adj.P.Val=q, B=real"),
    "GEO2R": Example("seeds", "ID=probe, adj.P.Val=q, P.Value=p, t=real, B=real, logFC=real, Gene.symbol=gene, Gene.title=text"),
    "MAGeCK": Example("seeds", "id=gene, num=4, neg|score=p, neg|p-value=p, neg|fdr=q, neg|rank=chr, neg|lfc=real, pos|score=null, pos|fdr=null"),
    "MAGeCK MLE": Example("seeds", "Gene=gene, sgRNA=4, drug|beta=real, drug|z=real, drug|p-value=p, drug|fdr=q, drug|wald-fdr=decoy"),
    "Cuffdiff": Example("seeds", "test_id=ensembl, gene=gene, sample_1=wt, sample_2=ko, status=OK, log2(fold_change)=real, p_value=p, q_value=q"),
    "Seurat": Example("queries", "p_val=p, avg_log2FC=up, pct.1=fraction, pct.2=fraction, p_val_adj=q, cluster=0, gene=gene", "cluster=1, avg_log2FC=neglog"),
    "scanpy": Example("queries", "group=0, names=gene, scores=up, logfoldchanges=up, pvals=p, pvals_adj=q", "group=1, logfoldchanges=neglog"),
    "SAINT": Example("queries", "Bait=0, Prey=entrez, PreyGene=gene, AvgP=pip, SaintScore=pip, FoldChange=count, BFDR=q", "Bait=1, BFDR=null"),
    "Cytoscape node table": Example("candidates", "BetweennessCentrality=fraction, name=gene, selected=flag, shared name=gene"),
    "ANNOVAR": Example("candidates", "Chr=chr, Start=pos, End=pos, Ref=allele, Alt=T, Func.refGene=exonic, Gene.refGene=gene, ExonicFunc.refGene=stopgain"),
    "VEP": Example("candidates", "#Uploaded_variation=rs, Location=variant, Allele=T, Gene=ensembl, Consequence=missense_variant, SYMBOL=gene"),
    "Exomiser": Example("candidates", "#RANK=chr, ID=mask, GENE_SYMBOL=gene, ENTREZ_GENE_ID=entrez, MOI=AD, P-VALUE=p, EXOMISER_GENE_COMBINED_SCORE=pip"),
    "Human Protein Atlas": Example("attributes", "Gene=ensembl, Gene name=gene, Tissue=liver, nTPM=count", "Tissue=lung, nTPM=fraction"),
    "UCSC": Example("positions", "#bin=count, name=mask, chrom=chr, strand=+, txStart=start, txEnd=end, cdsStart=pos, name2=gene"),
}  # fmt: skip
