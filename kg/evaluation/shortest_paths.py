"""Betweenness and closeness from one breadth-first search per source, by Brandes's algorithm.

igraph searches twice for the two, on one core, and takes five times as long on a large network.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kg.core.jit import compile_kernel
from loaders import map_blocks

SOURCES_PER_BLOCK = 16


class PathCentralities(NamedTuple):
    dependencies: NDArray[np.float64]  # by node: the sum of Brandes's dependencies over the sources
    closeness: NDArray[np.float64]  # by source, over the nodes that it reaches


def compute_path_centralities(adjacency: sparse.csr_array, sources: Sequence[int]) -> PathCentralities:
    offsets, neighbours = adjacency.indptr.astype(np.uint64), adjacency.indices.astype(np.uint32)

    def search_block(block: Sequence[int]) -> PathCentralities:
        result = PathCentralities(np.zeros(adjacency.shape[0]), np.empty(len(block)))
        _run_brandes(offsets, neighbours, np.array(block, np.uint32), *result)
        return result

    dependencies, closeness = zip(*map_blocks(search_block, sources, SOURCES_PER_BLOCK, "Shortest paths"), strict=True)
    return PathCentralities(np.sum(dependencies, axis=0), np.concatenate(closeness))


@compile_kernel
def _run_brandes(
    offsets: NDArray[Any],
    neighbours: NDArray[Any],
    sources: NDArray[Any],
    dependencies: NDArray[Any],
    closeness: NDArray[Any],
) -> None:
    node_count = len(offsets) - 1
    queue, parent_offsets = np.empty(node_count + 1, np.uint32), np.zeros(node_count + 1, np.uint64)
    parents, one = np.empty(len(neighbours) + 1, np.uint32), np.uint64(1)
    for source_index in range(len(sources)):
        distance = np.full(node_count, -1, np.int32)
        path_counts, successor_sums = np.zeros(node_count), np.zeros(node_count)
        source = sources[source_index]
        queue[0], distance[source], path_counts[source] = source, 0, 1
        tail, distance_sum, head, parent_count = 1, 0, 0, np.uint64(0)
        while head < tail:
            node = queue[head]
            depth = distance[node]
            for edge in range(offsets[node], offsets[node + one]):
                neighbour = neighbours[edge]
                neighbour_depth = distance[neighbour]
                if neighbour_depth < 0:
                    queue[tail], distance[neighbour] = neighbour, depth + 1
                    tail, distance_sum = tail + 1, distance_sum + depth + 1
                parents[parent_count] = neighbour
                # Branchless, because the branch would often be mispredicted.
                parent_count += np.uint64((neighbour_depth == depth - 1) & (neighbour_depth >= 0))
            for parent_index in range(parent_offsets[head], parent_count):
                path_counts[node] += path_counts[parents[parent_index]]
            head += 1
            parent_offsets[head] = parent_count
        closeness[source_index] = (tail - 1) / distance_sum if distance_sum else np.nan
        for queue_index in range(tail - 1, 0, -1):
            node = queue[queue_index]
            dependencies[node] += successor_sums[node] * path_counts[node]
            for parent_index in range(parent_offsets[queue_index], parent_offsets[queue_index + 1]):
                successor_sums[parents[parent_index]] += 1 / path_counts[node] + successor_sums[node]
