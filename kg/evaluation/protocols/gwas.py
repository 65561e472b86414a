"""External validation of a ranking: GWAS signal in its top genes, or the ranks of confirmed genes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveInt
lazy from scipy import stats

from kg.core.cluster import connect_workers
from kg.core.labels import CHANCE_LABEL
from kg.core.network import Network
from kg.core.ranks import compute_average_ranks
from kg.core.resolver import Resolver, to_seeds
from kg.core.results import Evaluation
from kg.core.seeds import Seeds
from kg.core.statistics import SIGNIFICANCE_LEVEL, compute_q_values
from kg.errors import InputError, format_option, log
from kg.evaluation.comparison import MethodComparison, MethodConfiguration
from kg.evaluation.network_variants import add_virtual_disease_node
from kg.methods.subnetwork_scorer import prepare_scorer
from loaders import (
    Entry,
    RoleTable,
    check_same_build,
    infer_study_roles,
    read_gene_positions,
    read_seeds,
    read_variants,
)

from .base import SeedOptions


class Validation(NamedTuple):
    rows: pd.DataFrame
    summary: pd.DataFrame
    verdict: str


class GwasEvaluation(SeedOptions, MethodComparison):
    name = "gwas"

    confirmed: Any = None
    snps: Any = None
    positions: Any = None
    snp_build: str | None = None
    gene_build: str | None = None
    top: PositiveInt = 200
    flank: NonNegativeInt = 1000

    def evaluate(self, network: Network, resolver: Resolver) -> Evaluation:
        if (self.snps is None) != (self.positions is None) or (self.snps is None and self.confirmed is None):
            confirmed, snps, positions = map(format_option, ("confirmed", "snps", "positions"))
            raise InputError(f"Pass {confirmed} (a gene list), or both {snps} and {positions}.", code="invalid_option")
        study = None if self.snps is None else infer_study_roles(self.snps, resolver.resolve_nodes)
        intervals = None if study is None else self._read_gene_intervals(study, resolver)
        seeds = self.load_seeds(resolver)
        genes = np.setdiff1d(np.flatnonzero(network.get_type_mask("gene")), seeds.nodes)
        ranks, is_reached = pd.DataFrame(index=genes), pd.DataFrame(index=genes)
        with connect_workers(self.scheduler) as workers:
            configurations = self.list_configurations()
            results = workers.map(_score_nodes, (network, seeds), configurations)
            for (label, _), (scores, reached_mask) in zip(configurations, results, strict=True):
                ranks[str(label)], is_reached[str(label)] = compute_average_ranks(scores[genes]), reached_mask[genes]
        validations = [] if self.confirmed is None else [self._validate_confirmed_genes(network, ranks, resolver)]
        if intervals is not None and study:
            validations.append(self._validate_snp_support(network, ranks.where(is_reached), intervals, study))
        rows, summaries, verdicts = zip(*validations, strict=True)
        summary = pd.concat(summaries, axis="columns").rename_axis("method").reset_index()
        return Evaluation.from_rows(pd.concat(rows), {"summary": summary}, " ".join(verdicts))

    def _validate_confirmed_genes(self, network: Network, all_ranks: pd.DataFrame, resolver: Resolver) -> Validation:
        entries = [Entry(entry.text, type="gene") for entry in read_seeds(self.confirmed, resolver.resolve_nodes)]
        confirmed = to_seeds(resolver.resolve_list(entries, "confirmed genes")).nodes
        ranks, gene_count = all_ranks.loc[all_ranks.index.intersection(confirmed)], len(all_ranks)
        if ranks.empty:
            raise InputError("Every confirmed gene is a seed, and seeds are not ranked.", code="insufficient_data")
        if count := len(confirmed) - len(ranks):
            log.info("confirmed_seeds_skipped", f"Skipped {count} of the confirmed genes: they are seeds.", count=count)
        names, hits = network.labels, ranks <= 0.1 * gene_count
        table = pd.DataFrame({"confirmed": len(ranks), "median_rank": ranks.median(), "in_top_tenth": hits.sum() * 1.0})
        table["hits"] = [", ".join(names[ranks[name][hits[name]].sort_values().index]) for name in ranks]
        best = table["median_rank"].idxmin()
        table.loc[CHANCE_LABEL] = [len(ranks), (gene_count + 1) / 2, 0.1 * len(ranks), ""]
        rows = ranks.rename(index=network.nodes["id"]).rename_axis("id").reset_index()
        rows = rows.melt("id", var_name="method", value_name="rank").assign(query="confirmed", candidates=gene_count)
        verdict = f"Best median rank of the {len(ranks)} confirmed genes: {best} ({ranks[best].median():,.0f})."
        return Validation(rows[["method", "query", "id", "rank", "candidates"]], table, verdict)

    def _read_gene_intervals(self, study: RoleTable, resolver: Resolver) -> pd.DataFrame:
        """The genomic interval of each gene in the graph, extended by `flank`."""
        positions = read_gene_positions(self.positions, resolver.resolve_nodes)
        check_same_build(study, self.snp_build, positions, self.gene_build)
        genes = positions.genes
        by_id, by_symbol = (resolver.find_indices(genes[column], "gene") for column in ("id", "symbol"))
        nodes = np.where(by_id >= 0, by_id, by_symbol)
        if (nodes < 0).all():
            message = "none of its genes is in the graph. Load an identifier table, such as HGNC's."
            raise InputError(message, positions.path, code="unknown_node")
        return genes.assign(node=nodes, start=genes["start"] - self.flank, stop=genes["stop"] + self.flank)[nodes >= 0]

    def _validate_snp_support(
        self, network: Network, ranks: pd.DataFrame, intervals: pd.DataFrame, study: RoleTable
    ) -> Validation:
        top_genes = {name: ranks.index[ranks[name] <= self.top] for name in ranks}
        top_genes[CHANCE_LABEL] = pd.Index(np.random.default_rng(self.rng).permutation(ranks.index)[: self.top])
        top_intervals = intervals[intervals["node"].isin(np.concatenate([*top_genes.values()]))]

        def is_in_top_gene(rows: pd.DataFrame) -> NDArray[np.bool_]:
            overlaps = _find_overlaps(rows.assign(position=rows["start"]), top_intervals)
            return np.isin(np.arange(len(rows)), overlaps["snp"])

        snps = read_variants(study, set(intervals["chromosome"]), is_in_top_gene)
        all_overlaps, p_values, tables, totals = _find_overlaps(snps, top_intervals), snps["p_value"].to_numpy(), [], {}
        for name, genes in top_genes.items():
            overlaps = all_overlaps[all_overlaps["node"].isin(genes)]
            tested = np.unique(overlaps["snp"])
            significant = tested[compute_q_values(p_values[tested]) < SIGNIFICANCE_LEVEL]
            is_significant = overlaps["snp"].isin(significant)
            counts = is_significant.groupby(overlaps["node"]).agg(snps="size", significant_snps="sum")
            counts["supported"] = _is_supported(counts["significant_snps"].to_numpy(), counts["snps"].to_numpy())
            totals[name] = (len(tested), len(significant), len(genes), len(counts), int(counts["supported"].sum()))
            tables.append(counts.assign(method=name, id=network.nodes["id"], rank=ranks.get(name)))
        columns = ["snps", "significant_snps", "top_genes", "with_snps", "supported_genes"]
        summary = pd.DataFrame.from_dict(totals, "index", columns=columns)
        rows = pd.concat(tables).assign(query="snps", candidates=len(ranks)).dropna(subset="id")
        rows = rows[["method", "query", "id", "rank", "candidates", "snps", "significant_snps", "supported"]]
        text = ", ".join(f"{count} for {name}" for name, count in summary["supported_genes"].items())
        return Validation(rows, summary, f"Top genes with GWAS support: {text}.")


def _score_nodes(context: tuple[Network, Seeds], configuration: MethodConfiguration) -> tuple[NDArray, NDArray]:
    """Each node's score, and whether the seeds reach it."""
    network, seeds = add_virtual_disease_node(configuration.method, *context)
    scorer = prepare_scorer(configuration.method, network)
    scores = scorer.compute_scores([seeds])[0]
    return scores, scores > scorer.unreached_score


def _find_overlaps(snps: pd.DataFrame, intervals: pd.DataFrame) -> pd.DataFrame:
    """Pairs of a row index in `snps` and a gene node whose interval contains that SNP."""
    pairs = [np.empty((0, 2), np.intp)]
    for chromosome, genes in intervals.groupby("chromosome"):
        rows = np.flatnonzero(snps["chromosome"] == chromosome)
        rows = rows[np.argsort(snps["position"].to_numpy()[rows])]
        positions = snps["position"].to_numpy()[rows]
        starts, stops = np.searchsorted(positions, genes["start"]), np.searchsorted(positions, genes["stop"], "right")
        for node, start, stop in zip(genes["node"], starts, stops, strict=True):
            if stop > start:
                pairs.append(np.column_stack([rows[start:stop], np.full(stop - start, node)]))
    return pd.DataFrame(np.concatenate(pairs), columns=["snp", "node"]).drop_duplicates()


def _is_supported(significant_counts: NDArray[Any], snp_counts: NDArray[Any]) -> NDArray[np.bool_]:
    """A one-sided, one-sample t-test of each gene's fraction of significant SNPs against the false discovery rate."""
    fractions = significant_counts / snp_counts
    with np.errstate(divide="ignore", invalid="ignore"):
        t_values = (fractions - SIGNIFICANCE_LEVEL) / np.sqrt(fractions * (1 - fractions) / (snp_counts - 1))
        return np.asarray(stats.t.sf(t_values, snp_counts - 1) < SIGNIFICANCE_LEVEL)
