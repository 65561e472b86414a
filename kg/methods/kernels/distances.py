"""Bit-parallel breadth-first search: each source is one bit of a node's 64-bit words."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

type Array = NDArray[Any]


@njit(nogil=True, cache=True)
def sum_weighted_distances(starts: Array, neighbours: Array, sources: Array, weights: Array) -> Array:
    """By node: the sum of weight times distance, over the sources that reach it."""
    node_count, word_count = len(starts) - 1, -(-len(sources) // 64)
    frontier = np.zeros((node_count, word_count), np.uint64)
    next_frontier = np.zeros_like(frontier)
    source_mask, byte_weights = np.zeros(word_count, np.uint64), np.zeros((word_count, 8, 256))
    for bit in range(len(sources)):
        frontier[sources[bit], bit // 64] = np.uint64(1) << np.uint64(bit % 64)
        source_mask[bit // 64] |= np.uint64(1) << np.uint64(bit % 64)
        for byte in range(256):
            byte_weights[bit // 64, bit % 64 // 8, byte] += weights[bit] * (byte >> bit % 8 & 1)
    unvisited, sums, distance, has_frontier = source_mask & ~frontier, np.zeros(node_count), 0, True
    while has_frontier:
        distance, has_frontier = distance + 1, False
        for node in range(node_count):
            start, stop = np.uint64(starts[node]), np.uint64(starts[node + 1])
            for word in range(np.uint64(word_count)):
                pending, visited = unvisited[node, word], np.uint64(0)
                if pending:
                    for edge in range(start, stop):
                        visited |= frontier[neighbours[edge], word]
                    visited &= pending
                next_frontier[node, word] = visited
                if visited:
                    has_frontier, total = True, 0.0
                    unvisited[node, word] = pending ^ visited
                    for byte in range(8):
                        total += byte_weights[word, byte, visited >> np.uint64(8 * byte) & np.uint64(255)]
                    sums[node] += distance * total
        frontier, next_frontier = next_frontier, frontier
    return sums
