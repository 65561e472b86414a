"""node2vec's walks, and skip-gram training on them."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kg.methods.walk import lanes
from kg.methods.walk.lanes import FLOAT32_LANES, load_row, make_zero_row, store_row, sum_lanes

type Array = NDArray[Any]
NEGATIVE_SAMPLE_COUNT = 5


def allocate_embeddings(matrix_count: int, node_count: int, dimensions: int) -> Array:
    """Zero matrices whose rows are padded to a multiple of the SIMD width."""
    row_count = matrix_count * node_count * -(-dimensions // FLOAT32_LANES)
    return lanes.allocate_rows(row_count, np.float32).reshape(matrix_count, node_count, -1)


@njit(nogil=True, cache=True)
def sample_walks(
    starts: Array, neighbours: Array, start_nodes: Array, length: int, p: float, q: float, rng: Any
) -> Array:
    """Second-order walks by rejection sampling, which needs no table per edge. A return step is sampled separately."""
    walks, max_weight = np.empty((len(start_nodes), length), np.uint32), max(1, 1 / q)
    walks[:, 0] = start_nodes
    for path in walks:
        for step in range(1, length):
            first_edge = np.int64(starts[path[step - 1]])
            degree = np.int64(starts[path[step - 1] + 1]) - first_edge
            if step == 1 or (p == 1 and q == 1) or degree == 1:
                path[step] = neighbours[first_edge + int(rng.random() * degree)]
                continue
            previous = path[step - 2]
            adjacent = neighbours[starts[previous] : starts[previous + 1]]
            while True:
                sample = rng.random() * (degree * max_weight + 1 / p) / max_weight
                if sample >= degree:
                    path[step] = previous
                    break
                path[step] = candidate = neighbours[first_edge + int(sample)]
                is_adjacent = adjacent[min(np.searchsorted(adjacent, candidate), len(adjacent) - 1)] == candidate
                if candidate != previous and rng.random() * max_weight < (1 if is_adjacent else 1 / q):
                    break
    return walks


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def train_skip_gram(
    walks: Array, rates: Array, window: int, noise: Array, vectors: Array, contexts: Array, rng: Any
) -> None:
    """As word2vec, except that a window shares its negative samples, which then stay in the L1 cache."""
    rows_per_vector = vectors.shape[1] // FLOAT32_LANES
    inputs, outputs = vectors.reshape(-1, FLOAT32_LANES), contexts.reshape(-1, FLOAT32_LANES)
    sigmoid = (1 / (1 + np.exp(-np.linspace(-6, 6, 1201)))).astype(np.float32)
    sigmoid[0], sigmoid[-1] = 0, 1
    targets, gradients = np.empty(NEGATIVE_SAMPLE_COUNT + 1, np.int64), np.empty(NEGATIVE_SAMPLE_COUNT + 1, np.float32)
    for walk_index in range(len(walks)):
        path = walks[walk_index]
        for centre in range(len(path)):
            targets[0] = path[centre] * rows_per_vector
            for negative in range(1, NEGATIVE_SAMPLE_COUNT + 1):
                targets[negative] = noise[int(rng.random() * len(noise))] * rows_per_vector
            radius = 1 + int(rng.random() * window)
            for position in range(max(0, centre - radius), min(len(path), centre + radius + 1)):
                if position == centre:
                    continue
                input_row = path[position] * rows_per_vector
                for index in range(NEGATIVE_SAMPLE_COUNT + 1):
                    products = make_zero_row(inputs)
                    for row in range(rows_per_vector):
                        products += load_row(inputs, input_row + row) * load_row(outputs, targets[index] + row)
                    table_index = min(max(sum_lanes(products) * np.float32(100) + np.float32(600.5), 0), 1200)
                    prediction = sigmoid[np.uint64(table_index)]
                    is_counted = index == 0 or targets[index] != targets[0]
                    gradients[index] = (np.float32(index == 0) - prediction) * rates[walk_index] * is_counted
                for row in range(rows_per_vector):
                    old = new = load_row(inputs, input_row + row)
                    for index in range(NEGATIVE_SAMPLE_COUNT + 1):
                        target = load_row(outputs, targets[index] + row)
                        new += target * gradients[index]
                        store_row(outputs, targets[index] + row, target + old * gradients[index])
                    store_row(inputs, input_row + row, new)


@njit(nogil=True, cache=True, fastmath=True)
def compute_max_cosines(unit_vectors: Array, seeds: Array) -> Array:
    """Avoids BLAS, whose rounding depends on the thread count."""
    max_cosines = np.full(len(unit_vectors), -1.0)
    for node in range(len(unit_vectors)):
        for seed in seeds:
            cosine = np.float32(0)
            for dimension in range(unit_vectors.shape[1]):
                cosine += unit_vectors[node, dimension] * unit_vectors[seed, dimension]
            max_cosines[node] = max(max_cosines[node], cosine)
    return max_cosines
