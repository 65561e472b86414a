"""Held-out links, DIAMOnD and GenePanda, on the standard network in memory."""

import igraph
import multixrank
import numpy as np
from scipy.stats import hypergeom

import kg
from kg.methods.union import Union

from .harness import KGRANK, create_temp_directory, measure_peak_mib, measure_seconds, print_timing, run_command
from .process import write_multixrank_input
from .workload import HUMAN_MANIFEST, SEED_GENES_FILE, load_human_network

SEEDS = SEED_GENES_FILE.read_text().split()


def run_reference_diamond(union: Union, seeds: np.ndarray, steps: int) -> None:
    """Vectorised over the frontier, and over each distinct pair of degree and links only once."""
    adjacency, degrees = union.adjacency, union.graph.degrees.astype(int)
    module = np.isin(np.arange(len(degrees)), seeds)
    links = (adjacency @ module).astype(int)
    for _ in range(steps):
        frontier = np.flatnonzero(~module & (links > 0))
        distinct = frontier[np.unique(degrees[frontier] * len(degrees) + links[frontier], return_index=True)[1]]
        best = distinct[hypergeom.sf(links[distinct] - 1, len(degrees), module.sum(), degrees[distinct]).argmin()]
        module[best] = True
        links[adjacency.indices[adjacency.indptr[best] : adjacency.indptr[best + 1]]] += 1


def main() -> None:
    network = load_human_network()
    with create_temp_directory() as directory:
        write_multixrank_input(directory)
        peer = multixrank.Multixrank(config=str(directory / "config.yml"), wdir=str(directory))
        peer_seconds = measure_seconds(peer.random_walk_rank, 3)
        run_command([KGRANK, "load", HUMAN_MANIFEST, "--store", directory / "a.db"])
        command = [KGRANK, "evaluate", "links", "--store", directory / "a.db"]
        memory, process_seconds = measure_peak_mib(command), measure_seconds(lambda: run_command(command), 3, warmups=0)
    label = f"One held-out link, of 4,583 in a {process_seconds:.3g} s process ({memory} MiB)"
    print_timing(label, process_seconds / len(network.links), "one more MultiXrank ranking", peer_seconds)

    def measure_method(method: str) -> float:
        return measure_seconds(lambda: kg.rank(network, SEEDS, method=method, permutations=0))

    union = Union(network, heterogeneous=False)
    seeds = union.local_indices[network.ids["gene"].get_indexer(SEEDS)]
    peer_seconds = measure_seconds(lambda: run_reference_diamond(union, seeds, 5000), 1, warmups=0)
    print_timing("DIAMOnD, 5,000 steps", measure_method("diamond"), "a loop over `hypergeom.sf`", peer_seconds)

    graph = igraph.Graph(len(union.nodes), np.column_stack(union.graph.layers[0].edges[:2]))
    blocks = np.array_split(np.arange(graph.vcount()), 40)
    peer_seconds = measure_seconds(lambda: [len(graph.distances(block.tolist())) for block in blocks], 1, warmups=0)
    print_timing("GenePanda from cold", measure_method("genepanda"), "igraph's all-pairs distances", peer_seconds)
