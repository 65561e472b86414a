"""Disease genes discovered after October 2020, ranked on the graph of that time. No parameter was tuned on them."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import kg
from kg.core.ranks import compute_ranks_among
from kg.core.resolver import Resolver
from kg.core.seeds import Seeds
from kg.evaluation.metrics import summarise_cases
from kg.methods import make_method
from kg.methods.subnetwork_scorer import prepare_scorer
from loaders import map_blocks

from .harness import KGRANK, create_temp_directory, measure_command
from .workload import SHARED, write_queries

DATA = SHARED / "data"
MANIFEST = Path(__file__).with_name("discovery.toml")
SOURCES = {
    "GO": ["go", "go_process", "go_function", "go_component"],
    "mouse phenotypes": ["mouse_phenotypes", "mp", "human_mouse_terms"],
    "STRING": ["string"],
    "the other gene layers": ["ppi", "reactome", "complexes"],
    "pathways": ["pathways"],
    "domains": ["domains"],
    "co-essential modules": ["coessential"],
    "expression": ["gtex"],
    "constraint": ["constraint"],
}


class DiscoveryBenchmark:
    def __init__(self, graph: kg.Graph):
        self.network = graph.export()
        self.resolver = Resolver(self.network, graph.store)
        self.cases = pd.read_csv(DATA / "discovery/found_later.tsv.gz", sep="\t")
        seed_nodes = map(self.resolver.find_indices, self.cases["seeds"].str.split())
        self.seeds = [Seeds.from_nodes(nodes[nodes >= 0]) for nodes in seed_nodes]
        self.genes = self.resolver.find_indices(self.cases["gene"], "gene")
        names = pd.read_csv(DATA / "discovery/candidates.txt.gz", header=None, keep_default_na=False)[0]
        self.candidates = self.resolver.find_indices(names, "gene")

    def rank_target(self, scores: np.ndarray, case: int) -> float:
        """Candidates that are not in the graph tie for the last rank."""
        count = len(self.candidates)
        scores = np.append(scores, scores.min())[np.append(self.candidates, self.genes[case])]
        return compute_ranks_among(scores, np.arange(count + 1) < count, np.array([count]))[0]

    def rank_with_method(self, name: str, network: kg.Network, *, ignores_seeds: bool = False) -> list[float]:
        """`ignores_seeds` gives every case the mean log score over all the cases' seeds."""
        scorer, node_indices = prepare_scorer(make_method(name), network), network.find_indices(self.network.nodes)

        def score_block(indices: Sequence[int]) -> np.ndarray:
            seed_nodes = (node_indices[self.seeds[index].nodes] for index in indices)
            scores = scorer.compute_scores([Seeds.from_nodes(nodes[nodes >= 0]) for nodes in seed_nodes])
            return np.where(node_indices >= 0, scores[:, node_indices], scorer.unreached_score)

        rows = (row for block in map_blocks(score_block, range(len(self.cases)), 32, name) for row in block)
        if ignores_seeds:
            mean = sum(np.log(row + 1e-12) for row in rows)
            return [self.rank_target(np.asarray(mean), case) for case in range(len(self.cases))]
        return [self.rank_target(row, case) for case, row in enumerate(rows)]

    def rank_by_paper_count(self) -> list[float]:
        papers = pd.read_csv(DATA / "evidence/papers_per_gene_2020.tsv.gz", sep="\t")
        counts = np.zeros(len(self.network) + 1)
        counts[self.resolver.find_indices(papers["gene"].astype("str"), "gene")] = papers["papers"]
        return [self.rank_target(counts[:-1], case) for case in range(len(self.cases))]

    def print_row(self, name: str, target_ranks: list[float]) -> None:
        rows = self.cases.assign(rank=target_ranks, candidates=len(self.candidates), unit=self.cases["gene"])
        metrics = summarise_cases(rows.assign(method=rows["seeded_by"]), 0).set_index("method")

        def format_cell(seeds: str, metric: str, number_format: str) -> str:
            values = metrics.loc[seeds, [metric, f"{metric}_low", f"{metric}_high"]]
            return "{} ({}–{})".format(*(format(value, number_format) for value in values))

        cells = [
            format_cell("terms", "median_rank", ",.0f"),
            format_cell("terms", "recall_100", ".1%"),
            format_cell("terms", "recall_10", ".1%"),
        ]
        print(f"| {name} | {' | '.join(cells)} | {format_cell('genes', 'median_rank', ',.0f')} |", flush=True)


def measure_costs(store: str, benchmark: DiscoveryBenchmark, directory: Path) -> None:
    queries = write_queries(directory / "queries.gmt", benchmark.cases["seeds"].str.split())
    rank, seeds = [KGRANK, "rank", "--method", "learned", "--store", store], ["NOTCH3", "HTRA1", "COL4A1"]
    commands = {
        "The first ranking, which trains": [*rank, *seeds, "--permutations", 0],
        "A ranking without p-values": [*rank, *seeds, "--permutations", 0],
        "A ranking with p-values": [*rank, *seeds],
        "All 489 queries": [*rank, "--queries", queries, "--permutations", 0, "--skip-unknown", "--no-save"],
    }
    for label, command in commands.items():
        print("| {} | {:.1f} s | {:,} MiB |".format(label, *measure_command(command)), flush=True)


def main() -> None:
    with create_temp_directory() as directory, kg.open(directory / "discovery.db") as graph:
        os.environ["KGRANK_CACHE"] = str(directory)
        logging.disable()
        graph.load(MANIFEST)
        benchmark = DiscoveryBenchmark(graph)
        measure_costs(graph.store.location, benchmark, directory)
        network = benchmark.network
        print(
            "\n| Ranker | From terms: median rank | top 100 | top 10 | From genes: median rank |\n|---|---|---|---|---|"
        )
        print_row, rank_targets = benchmark.print_row, benchmark.rank_with_method
        print_row("`learned`", rank_targets("learned", network))
        print_row("`learned`, blind to the seeds", rank_targets("learned", network, ignores_seeds=True))
        print_row("`rwr-mh`", rank_targets("rwr-mh", network))
        all_layers = network.select_layers(list(network))
        print_row("`rwr-mh` on all layers, annotations too", rank_targets("rwr-mh", all_layers))
        print_row("Papers per gene", benchmark.rank_by_paper_count())
        print_row("`learned` without any evidence", rank_targets("learned", network.without_evidence))
        for source, names in SOURCES.items():
            print_row(f"`learned` without {source}", rank_targets("learned", network.drop_layers(names)))
