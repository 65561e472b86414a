"""The commands whose time grows fastest with input size, against the release of store format 1."""

from functools import partial
from pathlib import Path

import numpy as np

from scripts.releases import install_release

from .harness import create_temp_directory, measure_seconds, print_timing, start_neo4j
from .release import PYTHON, RELEASE, Version
from .sizes import Inputs, write_inputs
from .workload import HUMAN_MANIFEST, load_human_network, write_queries


def compare_command(label: str, versions: list[Version], *arguments: object, repeats: int = 1) -> None:
    kgrank_seconds, peer_seconds = (
        measure_seconds(partial(version.run_kgrank, *arguments), repeats, warmups=repeats > 1) for version in versions
    )
    print_timing(label, kgrank_seconds, RELEASE, peer_seconds)


def compare_on_neo4j(interpreters: list[Path], tenfold: Inputs) -> None:
    """Each load runs on a new server."""
    load_seconds, drop_seconds = [], []
    for python in interpreters:
        with start_neo4j() as server:
            version = Version(python, server.uri, server.environment, None)
            load_seconds.append(measure_seconds(partial(version.run_kgrank, "load", HUMAN_MANIFEST), 1, warmups=0))
        with start_neo4j("6g") as server:
            version = Version(python, server.uri, server.environment, tenfold.manifest)
            drop_seconds.append(measure_seconds(partial(version.run_kgrank, "drop", tenfold.layer), 1, warmups=0))
    print_timing("The first load into a new Neo4j", load_seconds[0], RELEASE, load_seconds[1])
    print_timing("Dropping the largest tenfold layer there", drop_seconds[0], RELEASE, drop_seconds[1])


def main() -> None:
    with create_temp_directory() as directory:
        interpreters = {"new": PYTHON, "old": install_release(1)}

        def load_stores(size: str, manifest: Path) -> list[Version]:
            return [Version(path, directory / f"{name}-{size}.db", {}, manifest) for name, path in interpreters.items()]

        inputs, batch = write_inputs("tenfold", directory), ["rank", "--permutations", 0, "--queries"]
        versions = load_stores("tenfold", inputs.manifest)
        arguments = [*batch, inputs.gene_sets, "--out", directory / "a.parquet"]
        compare_command("64 queries, tenfold", versions, *arguments, repeats=3)
        compare_command("`evaluate network`, tenfold", versions, "evaluate", "network", *inputs.seeds)

        ids, rng, versions = load_human_network().ids, np.random.default_rng(0), load_stores("human", HUMAN_MANIFEST)
        gene_sets = write_queries(directory / "genes.gmt", rng.choice(ids["gene"], (400, 5)))
        diseases = write_queries(directory / "diseases.gmt", rng.choice(ids["phenotype"], (400, 1), replace=False))
        top, out = ["--top", 20_000], ["--out", directory / "a.tsv"]
        compare_command("400 diseases with `--top 20000`, to TSV", versions, "rank", "--queries", diseases, *top, *out)
        compare_command("400 sets of five genes, the same, without p-values", versions, *batch, gene_sets, *top, *out)
        compare_command("The same, into runs", versions, *batch, gene_sets, *top)
        compare_on_neo4j(list(interpreters.values()), inputs)
