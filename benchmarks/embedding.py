"""node2vec against PecanPy's fastest mode, at the default settings: time, and ranks of held-out links."""

import subprocess
import time

import numpy as np

from kg.core.ranks import compute_ranks_among
from kg.evaluation.splits import build_link_cases
from kg.methods.node2vec import CosineScorer, Node2vec
from kg.methods.union import Union

from .harness import create_temp_directory, print_timing
from .workload import load_human_network

PECANPY = """
import os, time, numpy
from pecanpy.pecanpy import FirstOrderUnweighted
peer = FirstOrderUnweighted(workers=os.cpu_count(), random_state=0)
peer.read_edg("edges", weighted=False, directed=False)
peer.simulate_walks(1, 2)
start = time.perf_counter()
vectors = peer.embed(dim=128, num_walks=10, walk_length=80, window_size=10, epochs=1)
print(time.perf_counter() - start)
numpy.save("vectors.npy", vectors[numpy.argsort(numpy.array(peer.nodes, int))])
"""


def main() -> None:
    network = load_human_network()
    union = Union(network, heterogeneous=False)
    # The embedding uses no links, so every link whose disease has another gene is free of data leakage.
    cases = [case for case in build_link_cases(network, network.links, "link") if len(case.seeds.nodes) > 1]

    def format_quality(vectors: np.ndarray) -> str:
        scorer, ranks = CosineScorer(union, vectors), []
        for case in cases:
            candidates = network.get_type_mask("gene")
            candidates[case.seeds.nodes] = False
            ranks += compute_ranks_among(scorer.compute_scores([case.seeds])[0], candidates, case.targets)
        return (
            f"median rank {np.median(ranks):.0f}, "
            f"geometric mean {np.exp(np.log(ranks).mean()):.0f} of {len(ranks)} links"
        )

    Node2vec(walks=1, walk_length=2).train_embedding(union)  # JIT warm-up
    start = time.perf_counter()
    kgrank_vectors = Node2vec().train_embedding(union)["vectors"]
    kgrank_seconds = time.perf_counter() - start

    with create_temp_directory() as directory:
        np.savetxt(directory / "edges", np.column_stack(union.graph.layers[0].edges[:2]), "%d", "\t")
        # PecanPy needs NumPy 1, so it runs in an isolated environment.
        environment = ["uv", "run", "--quiet", "--isolated", "--no-project"]
        environment += ["--with", "pecanpy==2.0.9", "--with", "numpy<2"]
        output = subprocess.check_output([*environment, "python", "-c", PECANPY], cwd=directory)
        peer_seconds, peer_vectors = float(output.split()[-1]), np.load(directory / "vectors.npy")
    label, peer = f"node2vec ({format_quality(kgrank_vectors)})", f"PecanPy ({format_quality(peer_vectors)})"
    print_timing(label, kgrank_seconds, peer, peer_seconds)
