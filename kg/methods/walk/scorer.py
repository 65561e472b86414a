"""Convert seed sets to restart vectors, and the walk's state to one score per node."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kg.core.explanations import NodeExplanation
from kg.core.network import Network, Pairs
from kg.core.ranks import compute_average_ranks
from kg.core.seeds import Seeds, get_seed_coordinates
from kg.errors import format_option, log
from kg.methods.base import Approximation, NodeScores, Scorer
from kg.methods.union import build_single_layer_network
from loaders import Edges

from .attribution import BIPARTITE_COPY, Attribution, Mean
from .block import NO_REDIRECTIONS, Block, Redirections, Restarts
from .edge_masking import add_proxy_nodes
from .relaxation import COARSE_ERROR, SMALL_RESTART
from .solver import EXACT_MULTI_LANE, EXACT_SINGLE_LANE, FLOAT32, PACKED, Precision, Solver
from .top_k import StructuralEquivalence, compute_top_k
from .transitions import TransitionParameters, Transitions
lazy from .explanation import WalkExplainer

MAX_APPROXIMATIONS_PER_PRECISION = 4
MIN_NODES_FOR_TOP_K, MAX_TOP_K = 5000, 200


class WalkScorer(Scorer):
    block_size = PACKED.width
    exact_block_size = EXACT_MULTI_LANE.width
    top_block_size = FLOAT32.width

    def __init__(
        self,
        network: Network,
        parameters: TransitionParameters,
        get_type_shares: Callable[[tuple[str, ...]], Mapping[str, float]],
        layer_shares: Mapping[str, Sequence[float]],
        mean: Mean,
    ):
        """`get_type_shares` splits the restart among the types that have seeds, and `layer_shares` among copies."""
        self.network, self.get_type_shares, self.mean = network, get_type_shares, mean
        self._create_scorer = partial(
            WalkScorer, parameters=parameters, get_type_shares=get_type_shares, layer_shares=layer_shares, mean=mean
        )
        # A smaller restart changes no score, but its square would underflow.
        self.restart = max(parameters.restart, 1e-100)
        self.transitions = Transitions(network, replace(parameters, restart=self.restart))
        self.can_hide_links = self.restart >= 0.05  # a smaller one needs balancing, which excludes redirections
        self.can_approximate = self.restart >= 1e-3  # a smaller one is lost to float32 rounding
        self.get_solver: Callable[[Precision], Solver] = cache(partial(Solver, self.transitions, mean == "geometric"))
        self.layer_shares = np.zeros((len(network.ids), max(self.transitions.copy_counts.values())))
        for row, node_type in zip(self.layer_shares, network.ids, strict=True):
            row[: len(layer_shares[node_type])] = layer_shares[node_type]
        self.has_dead_ends = bool((self.transitions.leak > self.restart).any())
        self.can_miss_copies = mean == "geometric" and (0 in parameters.jump.values() or 1 in parameters.cross.values())

    def compute_scores(self, seed_sets: Sequence[Seeds], redirections: Redirections = NO_REDIRECTIONS) -> NDArray[Any]:
        solver = self.get_solver(EXACT_SINGLE_LANE if len(seed_sets) <= 2 else EXACT_MULTI_LANE)
        return self._solve_scores(solver, 0, seed_sets, redirections)

    def compute_top_scores(self, seed_sets: Sequence[Seeds], count: int | None) -> list[NodeScores]:
        """Solve many walks on a large network in float32, and repeat in float64 only those with an uncertain top."""
        is_regular = self.restart >= SMALL_RESTART and not (self.has_dead_ends or self.can_miss_copies)
        is_large = len(self.network) >= MIN_NODES_FOR_TOP_K and len(seed_sets) > EXACT_MULTI_LANE.width
        if count is None or count > MAX_TOP_K or not (is_regular and is_large):
            return super().compute_top_scores(seed_sets, count)
        solver, results = self.get_solver(replace(FLOAT32, error=COARSE_ERROR)), []
        for start in range(0, len(seed_sets), solver.width):
            batch = seed_sets[start : start + solver.width]
            results += compute_top_k(solver, self._structural_equivalence, self.build_restarts(batch), batch, count)
        uncertain_sets = [seeds for seeds, result in zip(seed_sets, results, strict=True) if result is None]
        exact_results = iter(super().compute_top_scores(uncertain_sets, count))
        return [next(exact_results) if result is None else result for result in results]

    def compute_restart_shares(self, seeds: Seeds) -> NDArray[np.float64]:
        # Rounding to float32 keeps equal weights equal, regardless of the order of summation.
        return np.asarray(self.build_restarts([seeds]).fractions.sum(axis=1).astype(np.float32), np.float64)

    def compute_root_scores(self, seed_sets: Sequence[Seeds]) -> NDArray[np.float32]:
        return self._solve_roots(self.get_solver(EXACT_MULTI_LANE), 0, seed_sets)

    def generate_approximations(
        self, seed_sets: Sequence[Seeds], *, coarse: bool, roots: bool = False
    ) -> Iterator[tuple[Approximation, NDArray[Any]]]:
        """By increasing sweep count: first with packed numbers, then in float32."""
        # Balancing reads the state with numpy, which cannot unpack it.
        uses_packing = coarse and not self.get_solver(FLOAT32).relaxation.needs_balancing
        fill, solve = (self._fill_roots, self._solve_roots) if roots else (self._fill_scores, self._solve_scores)
        for solver in map(self.get_solver, [PACKED, FLOAT32] if uses_packing else [FLOAT32]):
            batch, min_sweeps, yield_count = seed_sets[: solver.width], 0.0, 0
            for sweeps, block in solver.iterate_converged(self.build_restarts(batch)):
                if sweeps >= min_sweeps:
                    fill(scores := self._allocate_scores(solver, 1), solver, block, batch)
                    precision = f"{solver.precision.name}, {'' if roots else 'at least '}{sweeps + 1} sweeps"
                    yield Approximation(partial(solve, solver, sweeps), precision), scores
                    min_sweeps, yield_count = sweeps * 1.15, yield_count + 1
                if yield_count == MAX_APPROXIMATIONS_PER_PRECISION:
                    break

    def compute_scores_without_links(self, seed_sets: Sequence[Seeds], removed: Sequence[Pairs]) -> NDArray[Any]:
        proxies = add_proxy_nodes(self.network, removed)
        indices = np.tile(proxies.original_indices, (len(seed_sets), 1))
        indices[proxies.cases, proxies.nodes] = proxies.proxy_indices
        mapped_sets = [Seeds(row[seeds.nodes], seeds.weights) for row, seeds in zip(indices, seed_sets, strict=True)]
        redirections = Redirections(proxies.cases, proxies.original_indices[proxies.nodes], proxies.proxy_indices)
        scores = self._create_scorer(proxies.network).compute_scores(mapped_sets, redirections)
        return np.take_along_axis(scores, indices, axis=1)

    def find_dominant_layers(self, seeds: Seeds, nodes: NDArray[np.intp]) -> list[tuple[str, float]]:
        network, results = self.network, []
        attribution = Attribution(self.get_solver(EXACT_SINGLE_LANE), self.build_restarts([seeds]), self.mean)
        for node in nodes.tolist():
            node_type = list(network.ids)[network.type_codes[node]]
            bipartite = [layer.name for layer in network.layers if layer.is_bipartite and node_type in layer.between]
            within_type = [layer.name for layer in network.get_layers_within(node_type)]
            _, copies, shares = attribution.find_incoming_edges(node)
            best = int((layer_shares := np.bincount(copies - BIPARTITE_COPY, shares)).argmax())
            # The walk merges bipartite layers, so it cannot distinguish several of them.
            if len(bipartite) + len(within_type) > 1 and (best > 0 or len(bipartite) == 1):
                results.append((within_type[best - 1] if best else bipartite[0], layer_shares[best]))
            else:
                results.append(("", 0.0))
        return results

    def explain_nodes(self, seeds: Seeds, nodes: Sequence[int], path_count: int) -> list[NodeExplanation]:
        explainer = WalkExplainer(self.network, self.attribute_scores(seeds, nodes))
        return [explainer.explain_node(node, path_count) for node in nodes]

    def attribute_scores(self, seeds: Seeds, nodes: Sequence[int]) -> Attribution:
        return Attribution(self.get_solver(EXACT_MULTI_LANE), self.build_restarts([seeds]), self.mean, nodes)

    def build_restarts(self, seed_sets: Sequence[Seeds]) -> Restarts:
        node_types, (lanes, nodes) = list(self.network.ids), get_seed_coordinates(seed_sets)
        type_codes, weights = self.network.type_codes[nodes], np.concatenate([seeds.weights for seeds in seed_sets])
        totals = np.zeros((len(seed_sets), len(node_types)))
        np.add.at(totals, (lanes, type_codes), weights)
        shares = np.zeros_like(totals)
        for lane, has_seeds in enumerate((totals > 0).tolist()):
            type_shares = self.get_type_shares(tuple(compress(node_types, has_seeds)))
            shares[lane] = [type_shares.get(node_type, 0) for node_type in node_types]
        seed_shares = shares[lanes, type_codes] * weights / totals[lanes, type_codes]
        return Restarts(lanes, nodes, seed_shares[:, None] * self.layer_shares[type_codes])

    @cached_property
    def _structural_equivalence(self) -> StructuralEquivalence:
        return StructuralEquivalence(self.network)

    def _solve_scores(
        self, solver: Solver, min_sweeps: int, seed_sets: Sequence[Seeds], redirections: Redirections = NO_REDIRECTIONS
    ) -> NDArray[Any]:
        scores, (lanes, nodes, proxy_nodes) = self._allocate_scores(solver, len(seed_sets)), redirections
        for start in range(0, len(seed_sets), solver.width):
            batch, mask = slice(start, start + solver.width), (start <= lanes) & (lanes < start + solver.width)
            batch_redirections = Redirections(lanes[mask] - start, nodes[mask], proxy_nodes[mask])
            block = solver.solve(self.build_restarts(seed_sets[batch]), batch_redirections, min_sweeps)
            self._fill_scores(scores[batch], solver, block, seed_sets[batch])
        return scores[: len(seed_sets)]

    def _solve_roots(self, solver: Solver, sweeps: int, seed_sets: Sequence[Seeds]) -> NDArray[np.float32]:
        roots = self._allocate_scores(solver, len(seed_sets))
        for start in range(0, len(seed_sets), solver.width):
            batch = slice(start, start + solver.width)
            restart_vectors = self.build_restarts(seed_sets[batch])
            _, block = next(
                solver.iterate_converged(
                    restart_vectors, min_sweeps=sweeps, has_fixed_sweeps=solver.relaxation.is_approximate
                )
            )
            self._fill_roots(roots[batch], solver, block, seed_sets[batch])
        return roots[: len(seed_sets)].astype(np.float32, copy=False)

    def _fill_roots(self, roots: NDArray[Any], solver: Solver, block: Block, seed_sets: Sequence[Seeds]) -> None:
        solver.merge_copies(block, roots)
        for node_type, span in self.network.spans.items():
            solver.convert_to_roots(roots[: len(seed_sets), span], node_type)
        if solver.relaxation.is_approximate and len(lanes := np.flatnonzero(block.is_underflowing)):
            roots[lanes] = self.compute_root_scores([seed_sets[lane] for lane in lanes.tolist()])

    def _allocate_scores(self, solver: Solver, row_count: int) -> NDArray[Any]:
        """An uninitialised array, with `row_count` rounded up to a multiple of the solver's width."""
        block_count = (row_count + solver.width - 1) // solver.width
        return np.empty((block_count * solver.width, len(self.network)), solver.dtype)

    def _fill_scores(self, scores: NDArray[Any], solver: Solver, block: Block, seed_sets: Sequence[Seeds]) -> None:
        """An approximate solver writes values that preserve only the order of the scores."""
        solver.merge_copies(block, scores)
        if solver.relaxation.is_approximate:
            if len(lanes := np.flatnonzero(block.is_underflowing)):
                exact_scores = self.compute_scores([seed_sets[lane] for lane in lanes.tolist()])
                scores[lanes] = -compute_average_ranks(exact_scores)
            return
        means = scores[: len(seed_sets)]
        for node_type, span in self.network.spans.items():
            means[:, span] = solver.compute_means(means[:, span], node_type)
        if self.has_dead_ends or self.can_miss_copies:
            sums = solver.merge_copies(block, self._allocate_scores(solver, 1), is_sum=True)[: len(means)]
            if self.can_miss_copies:
                self._warn_of_zero_scores((means == 0) & (sums > 0))
            if self.has_dead_ends:  # the walk restarts at a dead end, which only scales the solution
                means /= np.maximum(sums.sum(axis=1, keepdims=True), np.finfo(float).tiny)

    def _warn_of_zero_scores(self, is_zero: NDArray[np.bool_]) -> None:
        for node_type, span in self.network.spans.items():
            if count := int(is_zero[:, span].sum(axis=1).max(initial=0)):
                log.warn_once(
                    f"zero_{node_type}_scores",
                    f"{count:,} of {span.stop - span.start:,} {node_type} nodes score zero although the walk reaches "
                    "them: these parameters prevent jumps between layers, and the geometric mean is zero if any layer "
                    f"is unreached. Use {format_option('mean', 'arithmetic')}, {format_option('delta')} and "
                    f"{format_option('zeta')} above 0, or {format_option('lambda_')} below 1.",
                    node_type=node_type,
                    count=count,
                )


@cache
def load_kernels() -> None:
    """Run a walk on two nodes, which imports numba and loads the kernels before the real network is ready."""
    graph = build_single_layer_network(Edges(np.zeros(1, np.int32), np.ones(1, np.int32), np.ones(1)), 2)
    compute_average_ranks(create_single_layer_walk(graph, 1.0).compute_scores([Seeds.from_nodes([0])])[0])


def create_single_layer_walk(graph: Network, restart: float) -> WalkScorer:
    """The walk on a network from `build_single_layer_network`."""
    return WalkScorer(
        graph, TransitionParameters(restart, {"node": 0.5}, {}), lambda _: {"node": 1}, {"node": [1]}, "arithmetic"
    )
