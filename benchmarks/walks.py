"""1,000 random-seed walks with their ranks, on a network in memory."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import igraph
import numpy as np

import kg
from kg.core.seeds import Seeds
from kg.methods.rwr_mh import RwrMh
from kg.methods.walk.lanes import ROW_BYTES
from kg.methods.walk.scorer import WalkScorer
from kg.methods.walk.solver import PACKED
from kg.ranking.engine import Query
from tests.support.oracles import build_dense_transitions

from .harness import measure_interleaved, measure_seconds, print_timing
from .workload import SEED_DISEASES, SEED_GENES_FILE, load_human_network

SEEDS = SEED_GENES_FILE.read_text().split() + SEED_DISEASES


def main() -> None:
    network = load_human_network()
    ranker = kg.ranker(network)
    seeds = Seeds.from_nodes(ranker.prepared.resolver.find_indices(SEEDS))
    draws = ranker.prepared.engine.strata.draw_seed_sets(seeds, 1000, 0)
    walk, states = build_dense_transitions(network)
    damped = 0.3 * walk

    def build_restart_vector(draw: np.ndarray) -> np.ndarray:
        vector = np.zeros(walk.shape[0])
        for node_type, span in network.spans.items():
            seed_states = states[node_type][:, draw[(draw >= span.start) & (draw < span.stop)] - span.start]
            vector[seed_states] = 0.5 / seed_states.size
        return vector

    def compute_ranks(visits: np.ndarray) -> list[np.ndarray]:
        return [np.argsort(-visits[copies].prod(axis=0).T, axis=-1) for copies in states.values()]

    def run_power_iteration(block: np.ndarray) -> None:
        visits = np.stack([build_restart_vector(draw) for draw in block], axis=1)
        restart_term, change = 0.7 * visits, 1.0
        while change > 1e-10:
            visits, previous = damped @ visits + restart_term, visits
            change = np.abs(visits - previous).sum(axis=0).max()
        compute_ranks(visits)

    def run_baseline() -> None:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(run_power_iteration, (draws[start : start + 16] for start in range(0, 1000, 16))))

    # The peers' matrix is prebuilt. `kg.rank` also builds its matrix, resolves the seeds and creates the table.
    label = "1,000 walks with ranks"
    kgrank_seconds, call_seconds, peer_seconds = measure_interleaved(
        15, lambda: ranker.prepared.engine.rank_queries([Query(seeds)]), lambda: kg.rank(network, SEEDS), run_baseline
    )
    print_timing(label, kgrank_seconds, "scipy power iteration, 2 threads", peer_seconds)
    print_timing("All of `kg.rank`, in memory", call_seconds, "the same", peer_seconds)

    arcs = walk.tocoo()
    graph = igraph.Graph(walk.shape[0], np.column_stack([arcs.col, arcs.row]), directed=True)
    graph.es["weight"] = arcs.data

    def run_pagerank() -> None:
        for draw in draws[:50]:
            reset = build_restart_vector(draw).tolist()
            compute_ranks(np.array(graph.personalized_pagerank(damping=0.3, reset=reset, weights="weight")))

    peer_seconds = 20 * measure_seconds(run_pagerank, 1)
    print_timing(label, kgrank_seconds, "igraph personalised PageRank (50 walks, scaled)", peer_seconds)
    measure_bandwidth(network, [Seeds(draw, seeds.weights) for draw in draws[:64]])


def measure_bandwidth(network: kg.Network, draws: list[Seeds]) -> None:
    """The memory bandwidth of the solver's sweeps, against a sequential read. Both use two threads."""
    scorer, sweeps = RwrMh().prepare(network), 20
    assert isinstance(scorer, WalkScorer)
    solver, restarts = scorer.get_solver(PACKED), scorer.build_restarts(draws)
    row_count, entry_count = len(solver.transitions.leak), solver.transitions.matrix.nnz
    byte_count = sweeps * ((entry_count + 2 * row_count) * ROW_BYTES + 8 * entry_count)
    with ThreadPoolExecutor(2) as pool:

        def make_reader(size: int) -> Callable[[], object]:
            arrays = [np.ones(size // 4, np.uint32) for _ in range(2)]
            return lambda: list(pool.map(lambda array: [array.max() for _ in range(byte_count // size)], arrays))

        cached_bytes = row_count * ROW_BYTES
        sizes = {"the same number of rows, which the cache holds": cached_bytes, "main memory": byte_count // 4}
        kgrank_seconds, *read_seconds = measure_interleaved(
            9,
            lambda: list(pool.map(lambda _: solver.solve(restarts, min_sweeps=sweeps), range(2))),
            *map(make_reader, sizes.values()),
        )
    for name, elapsed in zip(sizes, read_seconds, strict=True):
        peer = f"reading {name}, {2 * byte_count / elapsed / 1e9:.0f} GB/s"
        print_timing(f"Sweeps, {2 * byte_count / kgrank_seconds / 1e9:.0f} GB/s", kgrank_seconds, peer, elapsed)
