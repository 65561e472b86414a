"""The standard workload: the human network and its seeds."""

from collections.abc import Iterable
from pathlib import Path

import kg
from loaders.sources import read_source

SHARED = Path(__file__).parents[2] / "shared"
HUMAN_MANIFEST = SHARED / "reference" / "human" / "input_file.txt"
SEED_GENES_FILE = SHARED / "reference" / "csvd_genes.txt"
SEED_DISEASES = ["OMIM:125310", "OMIM:175780"]
SEED_ARGUMENTS = ["--seeds", SEED_GENES_FILE, *SEED_DISEASES]


def load_human_network() -> kg.Network:
    return kg.Network.from_tables(read_source(HUMAN_MANIFEST))


def write_queries(path: Path, seed_sets: Iterable[Iterable[str]]) -> Path:
    """Write the seed sets as a GMT file."""
    path.write_text("".join("\t".join([f"set{index}", "-", *seeds]) + "\n" for index, seeds in enumerate(seed_sets)))
    return path
