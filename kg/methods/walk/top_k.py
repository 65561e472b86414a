"""The top k nodes of many walks, from a float32 solve whose order is verified.

The scores are accurate to about six digits. The order is certain if adjacent scores differ by more than that, or belong
to structurally equivalent nodes. A walk that fails this check gets no result here.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from kg.core.network import Network, hash_uint64
from kg.core.seeds import Seeds, get_seed_coordinates
from kg.methods.base import NodeScores
from loaders import find_sorted

from . import kernels
from .block import Restarts
from .solver import Solver

MAX_RELATIVE_ERROR = 4e-6  # relative, of the merged copies
MIN_RELATIVE_GAP = 5 * MAX_RELATIVE_ERROR
CANDIDATE_MARGIN = 1e-3  # relative; a node this close to the k-th score may still overtake it
MAX_EXTRA_SWEEPS = 12
PRECISION = "float32, with the ranks of float64"


class StructuralEquivalence:
    """Two nodes are equivalent if they have the same edges in every layer, apart from those between the two."""

    def __init__(self, network: Network):
        self.node_hashes = hash_uint64(hash_uint64(np.arange(1, len(network) + 1, dtype=np.uint64)))
        self.neighbourhood_hashes = np.zeros(len(network), np.uint64)
        self.layers = []  # by layer: the sorted pair keys, and the edge hashes in both directions
        for layer_index, layer in enumerate(network.layers):
            sources, targets, weights = network.get_edges(layer)
            forward_hashes = hash_uint64(weights.view(np.uint64) + np.uint64(2 * layer_index + 1))
            backward_hashes = hash_uint64(forward_hashes) if layer.directed else forward_hashes
            np.add.at(self.neighbourhood_hashes, sources, forward_hashes * self.node_hashes[targets])
            np.add.at(self.neighbourhood_hashes, targets, backward_hashes * self.node_hashes[sources])
            if len(weights):
                self.layers.append((sources.astype(np.int64) << 32 | targets, forward_hashes, backward_hashes))

    def are_equivalent(self, first: NDArray[np.intp], second: NDArray[np.intp]) -> NDArray[np.bool_]:
        # The terms that edges between the two nodes add to each node's hash.
        first_terms, second_terms = np.zeros((2, len(first)), np.uint64)
        for keys, forward_hashes, backward_hashes in self.layers:
            directions = (first, second, first_terms, second_terms), (second, first, second_terms, first_terms)
            for sources, targets, source_terms, target_terms in directions:
                indices, is_found = find_sorted(keys, sources << 32 | targets)
                source_terms += forward_hashes[indices] * is_found
                target_terms += backward_hashes[indices] * is_found
        first_remainder = self.neighbourhood_hashes[first] - first_terms * self.node_hashes[second]
        second_remainder = self.neighbourhood_hashes[second] - second_terms * self.node_hashes[first]
        return np.asarray((first_terms == second_terms) & (first_remainder == second_remainder))


def compute_top_k(
    solver: Solver, equivalence: StructuralEquivalence, restarts: Restarts, seed_sets: Sequence[Seeds], count: int
) -> list[NodeScores | None]:
    """For at most one block of seed sets; see `Scorer.compute_top_scores`."""
    transitions, network = solver.transitions, solver.transitions.network
    sweeps = solver.iterate_converged(restarts, min_sweeps=5)
    _, block = next(sweeps)
    merged, (seed_lanes, seed_nodes) = block.output.merged, get_seed_coordinates(seed_sets)
    merged[transitions.sweep_index[seed_nodes], seed_lanes] = 0

    # The sweep order groups nodes by type, so each type has the same span as in the network.
    is_uncertain, candidate_cells = block.is_underflowing, []
    for span in network.spans.values():
        thresholds = kernels.find_kth_largest(merged[span], count)
        is_uncertain |= thresholds == 0  # later sweeps may reach more nodes
        cutoffs = np.where(thresholds > 0, thresholds * (1 - CANDIDATE_MARGIN), np.inf)
        rows, lanes = np.divmod(np.flatnonzero(merged[span] >= cutoffs), solver.width)
        candidate_cells.append((rows + span.start, lanes))
    rows, lanes = map(np.concatenate, zip(*candidate_cells, strict=True))

    values, tolerance = merged[rows, lanes], solver.relaxation.estimate_final_change(MAX_RELATIVE_ERROR)
    for _ in islice(sweeps, MAX_EXTRA_SWEEPS):
        values, previous_values = merged[rows, lanes], values
        is_unconverged = np.abs(values - previous_values) > tolerance * values
        if not is_unconverged[~is_uncertain[lanes]].any():
            break
    is_uncertain[lanes[is_unconverged]] = True

    nodes = transitions.order[rows]
    order = np.lexsort((-values, network.type_codes[nodes], lanes))
    nodes, lanes, values = nodes[order], lanes[order], values[order].astype(np.float64)
    types = network.type_codes[nodes]
    is_close = values[1:] > values[:-1] * (1 - MIN_RELATIVE_GAP)
    near_ties = np.flatnonzero((np.diff(lanes) == 0) & (np.diff(types) == 0) & is_close)
    is_uncertain[lanes[near_ties[~equivalence.are_equivalent(nodes[near_ties], nodes[near_ties + 1])]]] = True
    tie_groups = np.cumsum(~np.isin(np.arange(len(nodes)), near_ties + 1)) - 1
    values = (np.bincount(tie_groups, values) / np.bincount(tie_groups))[tie_groups]
    for code, node_type in enumerate(network.ids):
        values[types == code] = solver.compute_means(values[types == code], node_type)

    order = np.lexsort((nodes, lanes))
    indices_by_lane = np.split(order, np.searchsorted(lanes, np.arange(1, len(seed_sets))))
    return [
        None if is_uncertain[lane] else NodeScores(nodes[indices], values[indices], PRECISION)
        for lane, indices in enumerate(indices_by_lane)
    ]
