"""How often the Mendelian gene for a trait ranks first at a GWAS locus, on a graph without human diseases."""

import logging
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import kg
from kg.core.resolver import Resolver
from kg.core.seeds import Seeds
from kg.studies.runs import resolve_study_genes
from kg.studies.scoring import STUDY_TERM, Loci, LocusScorer
from loaders import StudyFile

from .harness import KGRANK, create_temp_directory, measure_command
from .workload import SHARED

DATA = SHARED / "data/gwas"
TRAITS = ["height", "platelets", "bmi"]
GRID = [Loci(own=weight, study=1, described=described) for weight, described in product([0.5, 1, 2, 4], [0, 0.5, 1, 2])]


class TraitBenchmark:
    def __init__(self, trait: str, resolver: Resolver):
        genes = StudyFile(DATA / f"{trait}.genes.out.gz").read(resolver.resolve_nodes)
        causal_genes = pd.read_csv(DATA / "mendelian_genes.tsv", sep="\t", dtype=str).query("trait == @trait")["gene"]
        papers = pd.read_csv(SHARED / "data/evidence/papers_per_gene_2020.tsv.gz", sep="\t", dtype={"gene": str})
        genes["is_causal"] = genes["id"].isin(causal_genes)
        genes["papers"] = genes["id"].map(papers.set_index("gene")["papers"])
        self.genes = genes = resolve_study_genes(genes, resolver)
        loci = genes.groupby("locus")["is_causal"]
        self.is_tested = (genes["locus"] != "") & (loci.transform("size") >= 3) & (loci.transform("sum") == 1)
        self.scorer = LocusScorer(resolver.network, Loci(), genes, Seeds.from_nodes([]))

    def compute_hits(self, scores: pd.Series) -> np.ndarray:
        """By locus: 1 if the causal gene ranks first, divided by the number of genes that tie with it."""
        rows = self.genes.assign(value=scores.fillna(-np.inf))[self.is_tested]
        is_best = rows["value"] == rows.groupby("locus")["value"].transform("max")
        return rows[is_best].groupby("locus")["is_causal"].mean().to_numpy()

    def score_with_signal_of(self, other: TraitBenchmark) -> pd.Series:
        """A negative control: the signal from the other chromosomes is replaced by that of `other`."""
        original_terms = self.scorer.terms
        signal = self.genes["id"].map(other.scorer.terms[STUDY_TERM].set_axis(other.genes["id"])).fillna(0)
        self.scorer.terms = original_terms.assign(**{STUDY_TERM: signal})
        probabilities, self.scorer.terms = self.scorer.compute_probabilities(), original_terms
        return probabilities


def print_row(name: str, hits: list[np.ndarray]) -> None:
    all_hits = np.concatenate(hits)
    resamples = np.random.default_rng(0).choice(all_hits, (2000, len(all_hits)))
    low, high = np.quantile(resamples.mean(axis=1), [0.025, 0.975])
    print(f"| {name} | {all_hits.mean():.1%} ({low:.1%}–{high:.1%}) |", flush=True)


def print_accuracies(graph: kg.Graph) -> None:
    resolver = Resolver(graph.export(), graph.store)
    traits = [TraitBenchmark(trait, resolver) for trait in TRAITS]
    grid = [[trait.compute_hits(trait.scorer.compute_probabilities(weights)) for trait in traits] for weights in GRID]
    print(f"\n| Ranker | Right at {sum(map(len, grid[0]))} loci |\n|---|---|")
    tuned = [max(grid, key=lambda hits: sum(map(sum, hits)) - hits[index].sum())[index] for index in range(len(TRAITS))]
    print_row("`loci`, each trait with the weights that did best on the other two", tuned)
    print_row(
        "`loci`, with its defaults", [trait.compute_hits(trait.scorer.compute_probabilities()) for trait in traits]
    )
    swapped = [
        np.mean([trait.compute_hits(trait.score_with_signal_of(other)) for other in traits if other is not trait], 0)
        for trait in traits
    ]
    print_row("The same, with another trait's signal on the other chromosomes", swapped)
    undescribed = [trait.compute_hits(trait.scorer.compute_probabilities(Loci(described=0))) for trait in traits]
    print_row("The same, without how much is known of a gene", undescribed)
    print_row("The most studied gene", [trait.compute_hits(trait.genes["papers"]) for trait in traits])
    print_row("The strongest gene", [trait.compute_hits(trait.genes["z"]) for trait in traits])
    print_row("Chance", [trait.compute_hits(trait.genes["z"] * 0) for trait in traits])


def main() -> None:
    logging.disable()
    with create_temp_directory() as directory, kg.open(directory / "evidence.db") as graph:
        graph.load(Path(__file__).with_name("evidence.toml"))
        command = [KGRANK, "loci", DATA / "height.genes.out.gz", "--store", graph.store.location]
        print("| The whole study of height | {:.1f} s | {:,} MiB |".format(*measure_command(command, warmups=1)))
        print_accuracies(graph)
