"""DIAMOnD's greedy growth of a disease module."""

import heapq
import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

type Array = NDArray[Any]


@njit(nogil=True, cache=True)
def grow_module(starts: Array, neighbours: Array, seeds: Array, alpha: int, step_count: int) -> tuple[Array, Array]:
    node_count = len(starts) - 1
    degrees, link_counts = np.diff(starts).astype(np.int64), np.zeros(node_count, np.int64)
    for seed in seeds:
        for neighbour in neighbours[starts[seed] : starts[seed + 1]]:
            link_counts[neighbour] += alpha
            degrees[neighbour] += alpha - 1
    is_outside = np.ones(node_count, np.bool_)
    is_outside[seeds] = False
    population, module_size = node_count + (alpha - 1) * len(seeds), alpha * len(seeds)
    log_factorials = np.array([math.lgamma(number + 1) for number in range(population + 1)])

    # Among nodes with equal link counts, the lowest degree has the lowest p-value, so each count has a min-heap.
    heaps = [[(0, 0)][:0] for _ in range(degrees.max() + 1)]
    max_link_count = 0
    node: Any
    for node in np.flatnonzero(is_outside & (link_counts > 0)):
        heapq.heappush(heaps[link_counts[node]], (degrees[node], node))
        max_link_count = max(max_link_count, link_counts[node])

    added_nodes, log_tails = np.empty(step_count, np.int64), np.empty(step_count)
    for step in range(step_count):
        best_node, best_tail, min_degree = -1, np.inf, population + 1
        for count in range(max_link_count, 0, -1):
            heap = heaps[count]
            while heap and (link_counts[heap[0][1]] != count or not is_outside[heap[0][1]]):
                heapq.heappop(heap)
            if heap and heap[0][0] < min_degree:  # fewer links without a lower degree cannot be better
                min_degree, node = heap[0]
                tail = _compute_log_tail(count, min_degree, module_size + step, population, log_factorials)
                if tail < best_tail:
                    best_node, best_tail = node, tail
        if best_node < 0:
            return added_nodes[:step], log_tails[:step]
        added_nodes[step], log_tails[step], is_outside[best_node] = best_node, best_tail, False
        for neighbour in neighbours[starts[best_node] : starts[best_node + 1]]:
            if is_outside[neighbour]:
                link_counts[neighbour] += 1
                heapq.heappush(heaps[link_counts[neighbour]], (degrees[neighbour], np.int64(neighbour)))
                max_link_count = max(max_link_count, link_counts[neighbour])
    return added_nodes, log_tails


@njit(inline="always")
def _compute_log_tail(hits: int, draws: int, marked: int, population: int, log_factorials: Array) -> float:
    """log P(X >= hits) for the hypergeometric X, as the first term times the sum of the terms' ratios to it."""
    unmarked = population - marked
    log_first_term = (
        log_factorials[marked] - log_factorials[hits] - log_factorials[marked - hits]
        + log_factorials[unmarked] - log_factorials[draws - hits] - log_factorials[unmarked - draws + hits]
        - log_factorials[population] + log_factorials[draws] + log_factorials[population - draws]
    )  # fmt: skip
    term = total = 1.0
    for hit_count in range(hits, min(draws, marked)):
        term *= (marked - hit_count) * (draws - hit_count) / ((hit_count + 1.0) * (unmarked - draws + hit_count + 1))
        total += term
        if term < 1e-17 * total or total > 1e300:
            break
    return 0.0 if total > 1e300 else min(0.0, log_first_term + math.log(total))
