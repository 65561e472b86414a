"""The error rates of the q-value and the coherence test on random seeds, and their power on half of a pathway."""

import logging
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

import kg
from kg.core.gene_sets import read_gene_sets

from .harness import create_temp_directory
from .workload import SHARED

RUN_COUNT, SIGNIFICANCE_LEVEL, HUB_COUNT = 100, 0.05, 500


def format_rate(outcomes: list[bool]) -> str:
    low, high = binomtest(sum(outcomes), len(outcomes)).proportion_ci()
    return f"{np.mean(outcomes):.0%} ({low:.0%}–{high:.0%})"


def print_row(label: str, rankings: list[kg.Ranking], recovery: str = "") -> None:
    discoveries = format_rate([bool((ranking["q_value"] <= SIGNIFICANCE_LEVEL).any()) for ranking in rankings])
    coherent = format_rate([bool(ranking.run.coherence and not ranking.run.coherence.is_weak) for ranking in rankings])
    print(f"| {label} | {discoveries} | {coherent} | {recovery} |", flush=True)


def main() -> None:
    logging.disable()
    with create_temp_directory() as directory, kg.open(directory / "discovery.db") as graph:
        graph.load(Path(__file__).with_name("discovery.toml"))
        ranker, rng = graph.ranker(skip_unknown=True), np.random.default_rng(2028)
        network, genes = ranker.network, ranker.network.ids["gene"]
        print("\n| Seeds | Any q ≤ 0.05 | Coherent | Most of the other half has q ≤ 0.05 |\n|---|---|---|---|")
        pools = {
            "genes": genes,
            "disease genes": genes[np.unique(network.links[:, 0])],
            "hubs": genes[np.argsort(-network.degrees[: len(genes)])[:HUB_COUNT]],
        }
        for label, pool in pools.items():
            for size in (10, 50):
                seed_sets = (rng.choice(pool, size, replace=False).tolist() for _ in range(RUN_COUNT))
                print_row(f"{size} random {label}", [*map(ranker.rank, seed_sets)])

        members = read_gene_sets(
            SHARED / "data/evidence/ReactomePathways_2022-06.gmt.gz", ranker.prepared.resolver
        ).members
        sizes = members.sum(axis=1)
        selected = rng.choice(np.flatnonzero((sizes >= 20) & (sizes <= 50)), RUN_COUNT, replace=False)
        pathways = [genes[rng.permutation(members[[index]].indices)] for index in selected]
        rankings = [ranker.rank(pathway[::2].tolist()) for pathway in pathways]
        recovered = [
            bool((ranking.set_index("id")["q_value"][pathway[1::2]] <= SIGNIFICANCE_LEVEL).mean() > 0.5)
            for ranking, pathway in zip(rankings, pathways, strict=True)
        ]
        print_row("Half of a Reactome pathway", rankings, format_rate(recovered))
