"""One round of Weisfeiler-Lehman hashing, which distinguishes nodes by their neighbourhoods."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import compile_kernel

type Hashes = NDArray[np.uint64]


@compile_kernel
def sum_neighbour_hashes(sources: NDArray[Any], targets: NDArray[Any], edge_hashes: Hashes, colours: Hashes) -> Hashes:
    """By node: the sum over its edges of the edge's hash times the other endpoint's colour."""
    sums = np.zeros_like(colours)
    for edge in range(len(edge_hashes)):
        sums[sources[edge]] += edge_hashes[edge] * colours[targets[edge]]
        sums[targets[edge]] += edge_hashes[edge] * colours[sources[edge]]
    return sums
