"""The current kgrank against the release of store format 1, which is installed from the git history."""

import os
import subprocess
import sys
from functools import partial
from itertools import count
from pathlib import Path

import kg
from scripts.releases import RELEASE_COMMITS, install_release

from .harness import create_temp_directory, measure_interleaved, measure_seconds, print_timing, start_neo4j
from .workload import HUMAN_MANIFEST, SEED_DISEASES, SEED_GENES_FILE

PYTHON, RELEASE = Path(sys.executable), RELEASE_COMMITS[1]
SEEDS = SEED_GENES_FILE.read_text().split() + SEED_DISEASES
RANK_IN_PYTHON = f"""
import sys, timeit, kg
graph = kg.open(sys.argv[1])
print(sorted(timeit.repeat(lambda: graph.rank({SEEDS}, permutations=0, save=False), number=1, repeat=11))[5])
"""


class Version:
    """One version of kgrank, identified by its Python interpreter, with its own store."""

    def __init__(
        self, interpreter: Path, store: object, environment: dict[str, str], manifest: Path | None = HUMAN_MANIFEST
    ):
        self.interpreter, self.store, self.environment, self.names = interpreter, store, environment, count()
        if manifest:
            self.run_kgrank("load", manifest)

    def run_python(self, script: str, *arguments: object) -> str:
        command = [self.interpreter, "-P", "-c", script, *map(str, arguments)]
        environment = os.environ | self.environment
        return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout

    def run_kgrank(self, *arguments: object) -> None:
        self.run_python("from kg.cli import main; main()", *arguments, "--store", self.store)

    def run_rank(self, out: Path, name: str | None) -> None:
        self.run_kgrank("rank", *SEEDS, "--out", out, "--name", name or next(self.names))


def compare_rank_commands(versions: list[Version], label: str, out: Path) -> None:
    for name, scenario in (("again", "replacing a run"), (None, "a new run")):
        current, released = measure_interleaved(9, *(partial(version.run_rank, out, name) for version in versions))
        print_timing(f"`kgrank rank`, {label}, {scenario}", current, RELEASE, released)


def measure_repeated_saves(store: Path) -> None:
    graph = kg.open(store)
    graph.load(HUMAN_MANIFEST)
    ranking, empty_bytes = graph.rank(SEEDS, save=False), store.stat().st_size
    times = [measure_seconds(partial(graph.save, ranking, name=f"run {number}"), 1, warmups=0) for number in range(100)]
    print_timing("The 100th save", min(times[-3:]), "the first", min(times[:3]))
    full_bytes = store.stat().st_size
    graph.drop(run=graph.runs()["name"])
    sizes = ", ".join(str(size >> 20) for size in (empty_bytes, full_bytes, store.stat().st_size))
    print(f"| MiB: no run, 100 runs, all dropped | {sizes} | | | |")


def main() -> None:
    with create_temp_directory() as directory:
        release_python = install_release(1)
        current = Version(PYTHON, directory / "new.db", {})
        released = Version(release_python, directory / "old.db", {})

        ranker = kg.open(current.store).ranker(permutations=0)
        label, peer = "A query on a prepared ranker, without p-values", f"`graph.rank` of {RELEASE}"
        kgrank_seconds = measure_seconds(lambda: ranker.rank(SEEDS), 11)
        print_timing(label, kgrank_seconds, peer, float(released.run_python(RANK_IN_PYTHON, released.store)))
        batch = ["rank", "--queries", "all", "--permutations", 0, "--out", directory / "all.parquet"]
        times = measure_interleaved(3, partial(current.run_kgrank, *batch), partial(released.run_kgrank, *batch))
        print_timing("All diseases, top 20", times[0], RELEASE, times[1])
        compare_rank_commands([current, released], "embedded", directory / "out.tsv")
        with start_neo4j() as first, start_neo4j() as second:
            pairs = (PYTHON, first), (release_python, second)
            versions = [Version(python, server.uri, server.environment) for python, server in pairs]
            compare_rank_commands(versions, "Neo4j", directory / "out.tsv")
        measure_repeated_saves(directory / "many.db")
