"""The transition probabilities of the walk, in the layout of the sweep kernel."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

from kg.core.network import Layer, Network
from loaders import Edges

from .kernels import Array, TransitionArrays, build_csr_matrix


@dataclass(frozen=True)
class TransitionParameters:
    """The probabilities that define a walk, for every node type."""

    restart: float
    jump: Mapping[str, float]  # between a node's copies, by type
    cross: Mapping[tuple[str, str], float]  # from one type to another


class Transitions:
    """`(1 - r) W`, without storing the jumps between copies or a bipartite edge per pair of copies.

    Each node has consecutive rows from `heads`: a head row, then one row per copy. In `rows`, a copy's row gathers
    from its neighbours in that layer, and the head row gathers, once for all copies, from the head rows of other
    types. In the state, a head row holds the node's outflow to other types: the sum of its copies times
    `exit_fractions`.

    Jumps among one node's copies, `x_l = b_l + sum(j_m x_m for m != l)`, are solved in closed form:
    `x_l = (b_l + sum(pool_weights_m b_m)) * retention_l`.
    """

    def __init__(self, network: Network, parameters: TransitionParameters):
        self.network, self.parameters = network, parameters
        self.copy_counts = {node_type: max(1, len(network.get_layers_within(node_type))) for node_type in network.ids}
        self.node_copy_counts = np.array(list(self.copy_counts.values()))[network.type_codes]
        self.order = _compute_sweep_order(network)
        self.sweep_index = np.argsort(self.order)
        self.heads = np.append(0, np.cumsum(self.node_copy_counts[self.order] + 1)).astype(np.uint32)
        self.head_rows = self.heads[self.sweep_index].astype(np.int32)

        row_count = int(self.heads[-1])
        # By copy, the fractions that go to other types, to restarts, to each sibling copy, and to no sibling.
        self.exit_fractions, self.leak, self.jumps, self.non_jump_fractions = np.zeros((4, row_count))
        entries, crossing, can_cross = self._build_head_entries()
        for node_type in network.ids:
            entries += self._build_copy_entries(node_type, crossing, can_cross)
        columns, rows, probabilities = Edges.concatenate_all(entries)
        self.rows = build_csr_matrix(rows.view(np.uint32), columns.view(np.uint32), probabilities, row_count)

        self.retention = 1 / (1 + self.jumps)
        # Equal to 1 - sum(jumps * retention), but without cancellation error when that is near 0.
        unpooled = (
            np.add.reduceat(self.non_jump_fractions * self.retention, self.heads[:-1])
            / self.node_copy_counts[self.order]
        )
        self.pool_weights = self.jumps * self.retention / np.repeat(unpooled, np.diff(self.heads))

    @cached_property
    def matrix(self) -> sparse.csr_array:
        starts, columns, probabilities = self.rows
        matrix = sparse.csr_array((probabilities, columns, starts), shape=(len(self.leak),) * 2, copy=True)
        matrix.sum_duplicates()
        return matrix

    def _generate_arcs(self, layer: Layer) -> Iterator[tuple[tuple[str, str], Edges]]:
        edges = self.network.get_edges(layer)
        yield layer.between, edges
        if not layer.directed:
            yield layer.between[::-1], edges.swap_endpoints()

    def _build_head_entries(self) -> tuple[list[Edges], NDArray[np.float64], NDArray[np.bool_]]:
        """The entries of the head rows; and by node, the crossing probability and whether it has a bipartite edge."""
        node_count = len(self.network)
        arcs = [arc for layer in self.network.layers if layer.is_bipartite for arc in self._generate_arcs(layer)]
        strength = {pair: np.zeros(node_count) for pair, _ in arcs}
        for pair, edges in arcs:
            strength[pair] += np.bincount(edges.sources, edges.weights, node_count)
        crossing, target_type_counts = np.zeros(node_count), np.zeros(node_count)
        for pair, totals in strength.items():
            crossing += self.parameters.cross[pair] * (totals > 0)
            target_type_counts += totals > 0
        entries = []
        for pair, (sources, targets, weights) in arcs:
            # A node with only bipartite edges crosses even if lambda is 0, uniformly to each type.
            fraction = 1 / target_type_counts[sources]
            np.divide(self.parameters.cross[pair], crossing[sources], out=fraction, where=crossing[sources] > 0)
            probabilities = (1 - self.parameters.restart) * fraction * weights / strength[pair][sources]
            entries.append(
                Edges(self.head_rows[sources], self.head_rows[targets], probabilities / self.copy_counts[pair[1]])
            )
        return entries, np.minimum(crossing, 1), target_type_counts > 0

    def _build_copy_entries(self, node_type: str, crossing: Array, can_cross: NDArray[np.bool_]) -> list[Edges]:
        """Return the entries of one type's copy rows, and fill in their fractions."""
        node_count, span = len(self.network), self.network.spans[node_type]
        layers = self.network.get_layers_within(node_type)
        jump = self.parameters.jump[node_type] if len(layers) > 1 else 0.0
        entries = []
        for copy in range(self.copy_counts[node_type]):
            arcs = [edges for _, edges in self._generate_arcs(layers[copy])] if layers else []
            edge_strength = (1 - jump) * sum(
                (np.bincount(edges.sources, edges.weights, node_count) for edges in arcs), np.zeros(node_count)
            )
            strength = edge_strength + jump
            can_stay = strength > 0
            per_weight = (1 - self.parameters.restart) * (1 - crossing) / np.where(can_stay, strength, 1)
            factors = per_weight * (1 - jump)
            rows = self.head_rows + np.int32(1 + copy)
            entries += [
                Edges(rows[sources], rows[targets], weights * factors[sources]) for sources, targets, weights in arcs
            ]
            non_jump_fraction = (
                self.parameters.restart + (1 - self.parameters.restart) * crossing + per_weight * edge_strength
            )
            self.non_jump_fractions[rows[span]] = non_jump_fraction[span] if jump else 1
            self.jumps[rows[span]] = per_weight[span] * jump / max(1, len(layers) - 1)
            self.exit_fractions[rows[span]] = np.where(can_stay, crossing, 1)[span]
            self.leak[rows[span]] = np.where(can_stay | can_cross, self.parameters.restart, 1)[span]
        return entries

    def to_kernel_arrays(self, dtype: np.dtype[Any]) -> TransitionArrays:
        arrays = self.rows.values, self.pool_weights, self.retention, self.exit_fractions
        values, *row_factors = (array.astype(dtype, copy=False) for array in arrays)
        return TransitionArrays(self.heads, self.rows._replace(values=values), *row_factors)


def _compute_sweep_order(network: Network) -> NDArray[np.intp]:
    """Hubs come first, since they converge early. Sorting next by degree in each layer helps branch prediction and
    cache locality: rows of equal length are adjacent, and so are the members of a clique.
    """
    structural_order = network.structural_order
    layers = sorted(network.layers, key=lambda layer: len(layer.edges.weights))
    degrees = [np.bincount(np.concatenate(network.get_edges(layer)[:2]), minlength=len(network)) for layer in layers]
    degree_bins = np.floor(4 * np.log2(1 + np.sum(degrees, axis=0)))
    keys = [*(-row for row in degrees), -degree_bins, network.type_codes]  # the last key is the primary one
    return np.asarray(structural_order[np.lexsort([key[structural_order] for key in keys])])
