"""Decompose a node's score by seed, incoming edge and path. The walk is linear, so the shares are exact.

A share of a geometric mean is the mean of the shares of the node's copies. This equals the elasticity of the
score with respect to that source. A share of an arithmetic mean is the share of the copies' sum.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from loaders import map_blocks

from .block import Restarts
from .solver import Solver

MAX_SEARCH_STEPS = 20_000  # of the path search for one node
BIPARTITE_COPY = -1  # the copy index of an edge between node types

type Mean = Literal["geometric", "arithmetic"]


class IncomingEdges(NamedTuple):
    """The edges into a node, each with the index of the copy that it enters and its share of the score."""

    sources: NDArray[np.intp]
    copies: NDArray[np.intp]
    shares: NDArray[np.float64]


class WalkPath(NamedTuple):
    share: float
    nodes: tuple[int, ...]
    copies: tuple[int, ...]


class Attribution:
    def __init__(self, solver: Solver, restarts: Restarts, mean: Mean, nodes: Sequence[int] | None = None):
        """`compute_seed_shares` is available only for `nodes`, which are not seeds. They cost one walk per seed."""
        self.transitions, self.mean = solver.transitions, mean
        self.restart_vectors = dict(zip(restarts.nodes.tolist(), solver.restart * restarts.fractions, strict=True))
        self.node_of_row = np.repeat(self.transitions.order, np.diff(self.transitions.heads))
        if nodes is None:
            self.state = solver.solve(restarts).state[:, 0]
            return
        rows = np.concatenate([np.empty(0, np.intp), *map(self._get_rows, nodes)])

        def solve_batch(batch: Sequence[int]) -> tuple[NDArray[Any], NDArray[Any]]:
            state = solver.solve(
                Restarts(np.arange(len(batch)), restarts.nodes[batch], restarts.fractions[batch])
            ).state
            return state.sum(axis=1), state[rows, : len(batch)]

        results = map_blocks(solve_batch, list(range(len(restarts.nodes))), solver.width, "Explaining")
        totals, seed_states = zip(*results, strict=True)
        self.state = np.sum(totals, axis=0)
        self._seed_states = dict(zip(rows.tolist(), np.hstack(seed_states), strict=True))

    def compute_seed_shares(self, node: int) -> dict[int, float]:
        shares = self._compute_gradient(node) @ [self._seed_states[row] for row in self._get_rows(node).tolist()]
        return dict(zip(self.restart_vectors, shares.tolist(), strict=True))

    def find_incoming_edges(self, node: int) -> IncomingEdges:
        """Shares by the last edge of the walk. Later jumps between the node's copies do not affect them."""
        inflow_gradient = self._compute_inflow_gradient(node, self._compute_gradient(node))
        rows, _, copies, shares = self._list_edges(node, inflow_gradient)
        return IncomingEdges(self.node_of_row[rows], copies, shares)

    def generate_paths(self, node: int) -> Iterator[WalkPath]:
        """The simple paths from a seed, by decreasing share. A path includes all jumps between its nodes' copies.

        This is a backward best-first search. The total share of a suffix is an upper bound for any path with that
        suffix, so the first complete path to leave the heap is the best remaining one.
        """
        heap: list[Any] = []
        serial = count()

        def expand_suffix(nodes: tuple[int, ...], copies: tuple[int, ...], gradient: NDArray[np.float64]) -> None:
            inflow_gradient = self._compute_inflow_gradient(nodes[0], gradient)
            restart = self.restart_vectors.get(nodes[0])
            if restart is not None and (share := float(inflow_gradient @ restart[: len(gradient)])):
                heapq.heappush(heap, (-share, next(serial), nodes, copies, None))
            *columns, shares = self._list_edges(nodes[0], inflow_gradient)
            order = np.argsort(-shares)[: np.count_nonzero(shares)]
            push_next_edge(nodes, copies, zip(*(column[order] for column in (shares, *columns)), strict=True))

        def push_next_edge(nodes: tuple[int, ...], copies: tuple[int, ...], edges: Iterator[Any]) -> None:
            if edge := next((edge for edge in edges if self.node_of_row[edge[1]] not in nodes), None):
                heapq.heappush(heap, (-edge[0], next(serial), nodes, copies, (edge, edges)))

        expand_suffix((node,), (), self._compute_gradient(node))
        for _ in range(MAX_SEARCH_STEPS):
            if not heap:
                return
            negative_share, _, nodes, copies, extension = heapq.heappop(heap)
            if extension is None:
                yield WalkPath(-negative_share, nodes, copies)
                continue
            (_, row, gradient, copy), remaining_edges = extension
            push_next_edge(nodes, copies, remaining_edges)
            source_rows = self._get_rows(source := int(self.node_of_row[row]))
            outflow = self.transitions.exit_fractions[source_rows] if copy == BIPARTITE_COPY else source_rows == row
            expand_suffix((source, *nodes), (int(copy), *copies), gradient * outflow)

    def _get_rows(self, node: int) -> NDArray[np.intp]:
        return np.asarray(self.transitions.head_rows[node] + 1 + np.arange(self.transitions.node_copy_counts[node]))

    def _compute_gradient(self, node: int) -> NDArray[np.float64]:
        """The gradient of the node's log score with respect to the probability of each copy."""
        state = self.state[self._get_rows(node)]
        return 1 / (len(state) * state) if self.mean == "geometric" else np.full(len(state), 1 / state.sum())

    def _compute_inflow_gradient(self, node: int, gradient: NDArray[np.float64]) -> NDArray[np.float64]:
        """The gradient with respect to each copy's inflow, before jumps between the copies."""
        rows = self._get_rows(node)
        retained = self.transitions.retention[rows] * gradient
        return np.asarray(retained + self.transitions.pool_weights[rows] * retained.sum())

    def _list_edges(self, node: int, inflow_gradient: NDArray[np.float64]) -> tuple[NDArray[Any], ...]:
        """For each edge into `node`: its source row, the gradient at that row, its copy index and its share."""
        matrix, head = self.transitions.rows, self.transitions.head_rows[node]
        starts = matrix.starts[head : head + len(inflow_gradient) + 2].astype(np.intp)
        copies = np.repeat(np.arange(BIPARTITE_COPY, len(inflow_gradient)), np.diff(starts))
        entries = slice(starts[0], starts[-1])
        gradient = matrix.values[entries] * np.append(inflow_gradient, inflow_gradient.sum())[copies]
        return matrix.columns[entries], gradient, copies, gradient * self.state[matrix.columns[entries]]
