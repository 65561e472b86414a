"""A batch of all diseases against single walks, and an explanation and a report against one ranking."""

from functools import partial

import kg

from .harness import create_temp_directory, make_uncached, measure_seconds, print_timing
from .workload import HUMAN_MANIFEST, SEED_DISEASES, SEED_GENES_FILE

SEEDS = SEED_GENES_FILE.read_text().split() + SEED_DISEASES


def main() -> None:
    with create_temp_directory() as directory, kg.open(directory / "a.db") as graph:
        graph.load(HUMAN_MANIFEST)
        network = graph.export()
        count, walk_seconds = len(network.ids["phenotype"]), measure_seconds(lambda: kg.rank(network, SEEDS), 9) / 1000
        for permutations, label in ((0, "no p-values"), (1000, "with p-values")):
            rank_all = partial(graph.rank_many, "all", permutations=permutations, out=directory / "a.parquet")
            elapsed = measure_seconds(make_uncached(graph, rank_all), 1, warmups=0 if permutations else 1)
            title = f"One of {count:,} diseases in a {elapsed:.3g} s batch, {label}"
            print_timing(title, elapsed / count, "one of our random-seed walks", walk_seconds)
        rank_seconds = measure_seconds(make_uncached(graph, partial(graph.rank, SEEDS)))
        print_timing(
            "Explain the top 20",
            measure_seconds(make_uncached(graph, partial(graph.explain, top=20))),
            "our ranking",
            rank_seconds,
        )
        report_seconds = measure_seconds(make_uncached(graph, partial(graph.report, out=directory / "a.html")), 3)
        print_timing("Write a run's report", report_seconds, "our ranking", rank_seconds)
