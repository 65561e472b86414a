"""Reading a STRING-sized file, and deriving layers for 20,000 genes."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from xopen import xopen

from loaders.formats.ontology import Ontology
from loaders.sources import read_source

from .harness import KGRANK, create_temp_directory, measure_peak_mib, measure_seconds, print_timing, run_command
from .workload import SHARED

GENE_COUNT = 20_000
HPO = SHARED / "data" / "human" / "hp.obo.gz"


def write_string_links(path: Path, rng: np.random.Generator) -> None:
    proteins = pa.array([f"9606.ENSP{number:011}" for number in range(GENE_COUNT)])
    first, second = rng.integers(GENE_COUNT, size=(2, 13_000_000))
    scores = np.minimum(150 + rng.exponential(160, len(first)), 999).astype(int)
    table = pa.table({"a": proteins.take(np.sort(first)), "b": proteins.take(second), "score": scores})
    with path.open("wb") as file:
        file.write(b"protein1 protein2 combined_score\n")
        pyarrow.csv.write_csv(
            table, file, pyarrow.csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none")
        )


def main() -> None:
    rng, genes = np.random.default_rng(0), np.array([f"G{number}" for number in range(GENE_COUNT)])
    with create_temp_directory() as directory:
        store = directory / "kgrank.db"

        def measure_build(*arguments: object) -> tuple[float, int]:
            command = [KGRANK, *arguments, "--store", store]
            store.unlink(missing_ok=True)
            memory = measure_peak_mib(command)
            return measure_seconds(lambda: run_command(command), 3, store.unlink, warmups=0), memory

        write_string_links(links := directory / "links.txt", rng)
        with links.open("rb") as plain, xopen(compressed := directory / "links.txt.gz", "wb") as out:
            shutil.copyfileobj(plain, out)
        for path, compression in ((links, "plain"), (compressed, "gzip")):
            memory = measure_peak_mib([KGRANK, "load", path, "--min-score", 700, "--replace", "--store", store])
            kgrank_seconds = measure_seconds(partial(read_source, path, min_score=700))
            label = f"Read and filter 13M STRING rows, {compression} (whole load: {memory} MiB)"
            peer_seconds = measure_seconds(partial(pd.read_csv, path, sep=" "))
            print_timing(label, kgrank_seconds, "`pandas.read_csv`", peer_seconds)

        matrix = directory / "matrix.csv"
        pd.DataFrame(rng.normal(size=(GENE_COUNT, 200)).round(4), genes).add_prefix("s").to_csv(matrix)
        terms = Ontology.read(HPO).terms
        term_weights = rng.permutation(1 / np.arange(20, len(terms) + 20))
        gene_terms = rng.choice(terms, 30 * GENE_COUNT, p=term_weights / term_weights.sum())
        columns = {"gene": np.repeat(genes, 30), "term": gene_terms}
        pd.DataFrame(columns).to_csv(annotations := directory / "annotations.csv", index=False)
        for recipe, *arguments in (
            ("coexpression", matrix),
            ("measurements", matrix),
            ("comembership", annotations),
            ("semantic", annotations, "--ontology", HPO),
            ("context", annotations, "--ontology", HPO, "--terms", ",".join(terms[1000:1020])),
        ):
            kgrank_seconds, memory = measure_build("build", recipe, *arguments)
            print(f"| Build `{recipe}`, 20,000 genes ({memory} MiB) | {kgrank_seconds:.3g} s | | | |", flush=True)
