"""All iterations of IDLP against one dense matrix inversion, which the published code runs in each iteration."""

import numpy as np
from scipy import linalg

from kg.methods.union import Union

from .harness import KGRANK, create_temp_directory, measure_command, measure_seconds, print_timing, run_command
from .workload import HUMAN_MANIFEST, SEED_ARGUMENTS, load_human_network


def main() -> None:
    with create_temp_directory() as directory:
        run_command([KGRANK, "load", HUMAN_MANIFEST, "--store", directory / "a.db"])
        command = [KGRANK, "rank", *SEED_ARGUMENTS, "--method", "idlp", "--store", directory / "a.db"]
        elapsed, memory = measure_command(command)
    union = Union(load_human_network(), heterogeneous=False)
    scale = union.graph.degrees**-0.5
    system = (-0.5 * union.adjacency * scale * scale[:, None]).toarray(order="F")
    np.fill_diagonal(system, 1)
    peer_seconds = measure_seconds(lambda: linalg.inv(system, overwrite_a=True, assume_a="general"), 1, warmups=0)
    print_timing(f"IDLP, 20 rounds, whole process ({memory} MiB)", elapsed, "one dense n × n inverse", peer_seconds)
