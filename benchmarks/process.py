"""The whole `kgrank rank` process, with p-values and write-back, against MultiXrank's without either."""

import sys
from itertools import count
from pathlib import Path

import yaml

from loaders.sources import read_source

from .harness import (
    KGRANK,
    create_temp_directory,
    measure_peak_mib,
    measure_seconds,
    print_timing,
    run_command,
    start_neo4j,
)
from .workload import HUMAN_MANIFEST, SEED_ARGUMENTS, SEED_DISEASES, SEED_GENES_FILE

MULTIXRANK = """
import sys, multixrank
walk = multixrank.Multixrank(config=sys.argv[1] + "/config.yml", wdir=sys.argv[1])
walk.write_ranking(walk.random_walk_rank(), path=sys.argv[1] + "/ranking")
"""


def write_multixrank_input(directory: Path) -> None:
    config: dict = {"seed": "seeds.txt", "r": 0.7, "eta": [0.5, 0.5], "multiplex": {}, "bipartite": {}}
    for table in read_source(HUMAN_MANIFEST):
        name, (source, target) = f"{table.name}.tsv", table.between
        table.to_pairs()[["source", "target"]].to_csv(directory / name, sep="\t", header=False, index=False)
        if source == target:
            config["multiplex"].setdefault(source, {"layers": []})["layers"].append(name)
        else:
            config["bipartite"][name] = {"source": source, "target": target}
    (directory / "seeds.txt").write_text("\n".join(SEED_GENES_FILE.read_text().split() + SEED_DISEASES))
    (directory / "config.yml").write_text(yaml.safe_dump(config))


def main() -> None:
    with create_temp_directory() as directory:
        write_multixrank_input(directory)
        peer_seconds = measure_seconds(lambda: run_command([sys.executable, "-c", MULTIXRANK, directory]))

        def compare_on_store(store: object, label: str) -> None:
            run_command([KGRANK, "load", HUMAN_MANIFEST, "--store", store])
            rank = [KGRANK, "rank", *SEED_ARGUMENTS, "--out", directory / "csvd.tsv", "--store", store]
            memory, names = measure_peak_mib(rank), count()
            new_run_seconds = measure_seconds(lambda: run_command([*rank, "--name", next(names)]), warmups=2)
            print_timing(f"`kgrank rank`, {label} ({memory} MiB)", new_run_seconds, "MultiXrank 0.3", peer_seconds)
            replace_seconds = measure_seconds(lambda: run_command([*rank, "--name", "again"]), warmups=2)
            print_timing("the same, replacing a run", replace_seconds, "MultiXrank 0.3", peer_seconds)

        compare_on_store(directory / "kgrank.db", "embedded")
        with start_neo4j() as server:
            compare_on_store(server.uri, "Neo4j")
