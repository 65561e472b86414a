"""Reading whole summary statistics, against `pandas.read_csv`."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from loaders.studies.associations import GENOME_WIDE_THRESHOLD, infer_study_roles, read_associations

from .harness import create_temp_directory, measure_interleaved, print_timing


def write_plink_results(path: Path, row_count: int) -> None:
    rng = np.random.default_rng(0)
    columns = {
        "#CHROM": np.sort(rng.integers(1, 23, row_count)),
        "POS": rng.integers(10_000, 200_000_000, row_count),
        "ID": np.char.add("rs", np.arange(row_count).astype(str)),
        "A1": rng.choice([*"ACGT"], row_count),
        "TEST": np.full(row_count, "ADD"),
        "OBS_CT": rng.integers(400_000, 410_000, row_count),
        "BETA": rng.normal(0, 0.01, row_count).round(6),
        "SE": rng.uniform(0.001, 0.01, row_count).round(6),
        "P": (rng.random(row_count) * np.where(rng.random(row_count) < 0.002, 1e-9, 1)).astype(np.float32),
    }
    with path.open("wb") as file:
        file.write("\t".join(columns).encode() + b"\n")
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
        pyarrow.csv.write_csv(pa.table(columns), file, options)


def read_with_kgrank(path: Path) -> int:
    return len(read_associations(infer_study_roles(path), GENOME_WIDE_THRESHOLD))


def read_with_pandas(path: Path) -> int:
    return len(pd.read_csv(path, sep="\t").query("TEST == 'ADD' and P < @GENOME_WIDE_THRESHOLD"))


def main() -> None:
    with create_temp_directory() as directory:
        for row_count in (1_000_000, 10_000_000):
            write_plink_results(path := directory / "study.glm.linear", row_count)
            assert read_with_kgrank(path) == read_with_pandas(path)
            readers = partial(read_with_kgrank, path), partial(read_with_pandas, path)
            kgrank_seconds, pandas_seconds = measure_interleaved(3, *readers)
            label = f"Select the significant rows of {row_count:,} from PLINK 2"
            print_timing(label, kgrank_seconds, "`pandas.read_csv`", pandas_seconds)
