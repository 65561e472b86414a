"""Sample the null distribution: seed sets that match the real one in type, degree, links to other types and weight.

A p-value is valid only if the real set is exchangeable with the draws. So the seeds stay in the pool, and the strata
do not depend on which nodes are seeds.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kg.core.network import Network
from kg.core.seeds import Seeds
from kg.errors import InputError, format_option
from loaders import extract_prefixes

DEFAULT_DEGREE_RATIO, MAX_DEGREE_RATIO = 1.2, 2.0  # ratios of a stratum's highest degree to its lowest
MIN_STRATUM_SIZE = 40
MIN_SPLIT_SIZE = 20  # nodes with one main layer that are split off into a separate stratum
STRATUM_SIZE_FOR_ONE_SEED = 1001  # one seed has only as many different draws as its stratum has nodes
MAX_SAMPLED_NODE_COUNT = 50_000_000  # over all draws
MAX_ENUMERATED_SET_COUNT = 10**9  # with more possible seed sets than this, independent draws rarely repeat


def compute_degree_strata(degrees: NDArray[np.float64], min_size: int) -> NDArray[np.intp]:
    """Each node's degree stratum, numbered from the highest degree. Equal degrees are never split.

    A stratum spans DEFAULT_DEGREE_RATIO, and widens up to MAX_DEGREE_RATIO while it has fewer than `min_size` nodes.
    """
    levels, node_levels = np.unique(-degrees.astype(np.float32), return_inverse=True)
    nodes_above = np.append(0, np.cumsum(np.bincount(node_levels)))
    starts = [0]
    while (start := starts[-1]) < len(levels):
        limits = [levels[start] / DEFAULT_DEGREE_RATIO, levels[start] / MAX_DEGREE_RATIO]
        default_stop, max_stop = np.searchsorted(levels, limits, side="right")
        min_size_stop = np.searchsorted(nodes_above, nodes_above[start] + min_size)
        starts.append(int(max(default_stop, min(max_stop, min_size_stop))))
    return np.searchsorted(starts, node_levels, side="right") - 1


class Strata:
    """A network's nodes, partitioned into the strata from which seed sets are drawn."""

    def __init__(self, network: Network):
        self.network = network
        self._strata_cache: dict[int, tuple[NDArray[np.intp], list[NDArray[np.intp]]]] = {}

    def check_draw_count(self, seeds: Seeds, count: int) -> None:
        if count * len(seeds.nodes) > MAX_SAMPLED_NODE_COUNT:
            raise InputError(
                f"{count:,} permutations of {len(seeds.nodes):,} seeds exceed the limit of {MAX_SAMPLED_NODE_COUNT:,} "
                f"sampled nodes. Reduce {format_option('permutations')}.",
                code="limit_exceeded",
                limit=MAX_SAMPLED_NODE_COUNT,
            )

    def draw_seed_sets(
        self, seeds: Seeds, count: int, rng: int | Sequence[int], *, min_size: int | None = None
    ) -> NDArray[np.intp]:
        """One row per draw, in which each seed is replaced by a node of its stratum. No row repeats a node.

        If at most `count` other seed sets exist, all are returned. `min_size` is the size to which strata are
        widened; by default it depends on the number of seeds.
        """
        self.check_draw_count(seeds, count)
        default_size = STRATUM_SIZE_FOR_ONE_SEED if len(seeds.nodes) == 1 else MIN_STRATUM_SIZE
        node_strata, members = self._get_strata(min_size or default_size)
        columns = defaultdict(list)  # by stratum, the positions of its seeds among all seeds
        for column in np.argsort(self.structural_index[seeds.nodes]).tolist():
            columns[node_strata[seeds.nodes[column]]].append(column)
        seed_strata, generator = sorted(columns), np.random.default_rng(rng)
        sizes = [(len(members[stratum]), len(columns[stratum])) for stratum in seed_strata]
        set_count = math.prod(math.perm(pool_size, size) for pool_size, size in sizes)
        if set_count <= MAX_ENUMERATED_SET_COUNT:
            samples = _decode_samples(sizes, generator.choice(set_count, min(set_count, count + 1), replace=False))
        else:
            samples = [_draw_samples(pool_size, size, count, generator) for pool_size, size in sizes]
        draws = np.empty((len(samples[0]), len(seeds.nodes)), np.intp)
        for stratum, sample in zip(seed_strata, samples, strict=True):
            draws[:, columns[stratum]] = members[stratum][sample]
        # Exclude the real seed set, which the p-value's formula already counts once.
        return draws[(draws != seeds.nodes).any(axis=1)][:count]

    def get_node_strata(self) -> NDArray[np.intp]:
        """Each node's stratum, for several seeds."""
        return self._get_strata(MIN_STRATUM_SIZE)[0]

    @cached_property
    def structural_index(self) -> NDArray[np.intp]:
        """Each node's index in `Network.structural_order`."""
        return np.argsort(self.network.structural_order)

    def _get_strata(self, min_size: int) -> tuple[NDArray[np.intp], list[NDArray[np.intp]]]:
        """Each node's stratum, and each stratum's nodes."""
        if min_size not in self._strata_cache:
            members = [
                part
                for pool in self._generate_pools()
                for stratum in _group_nodes(pool, compute_degree_strata(self.network.degrees[pool], min_size))
                for part in self._split_by_main_layer(stratum, min_size)
            ]
            node_strata = np.empty(len(self.network), np.intp)
            node_strata[np.concatenate(members)] = np.repeat(np.arange(len(members)), [*map(len, members)])
            self._strata_cache[min_size] = node_strata, members
        return self._strata_cache[min_size]

    def _generate_pools(self) -> Iterator[NDArray[np.intp]]:
        """The groups of nodes that are exchangeable apart from degree, in structural order.

        They have the same type, the same vocabulary if they are terms, and the same classes of edge: within the
        type, to another type, and between a gene and a disease.
        """
        network, keys = self.network, np.zeros(len(self.network), np.intp)
        for layer in (layer for layer in network.layers if layer.name not in network.evidence):
            flags = (2 if layer.is_bipartite else 1) | (
                4 if set(layer.between) == {"gene", network.disease_type} else 0
            )
            for endpoints in network.get_edges(layer)[:2]:
                keys[endpoints] |= flags
        if "term" in network.ids:
            keys[network.spans["term"]] += 8 * extract_prefixes(network.ids["term"]).factorize()[0]
        for span in network.spans.values():
            yield from _group_nodes(nodes := network.structural_order[span], keys[nodes])

    def _split_by_main_layer(self, nodes: NDArray[np.intp], min_size: int) -> list[NDArray[np.intp]]:
        """An interaction hub and a member of a large complex can have equal degrees but different neighbourhoods."""
        layers = self._main_layers[nodes]
        is_small = np.bincount(layers)[layers] < (MIN_SPLIT_SIZE if min_size == MIN_STRATUM_SIZE else min_size)
        return _group_nodes(nodes, np.where(is_small, np.bincount(layers).argmax(), layers))

    @cached_property
    def _main_layers(self) -> NDArray[np.intp]:
        """For each node, the index of the layer within its type in which its degree is highest."""
        main_layers, max_degrees = np.zeros(len(self.network), np.intp), np.zeros(len(self.network), np.float32)
        for index, layer in enumerate(layer for layer in self.network.layers if not layer.is_bipartite):
            sources, targets, weights = self.network.get_edges(layer)
            degrees = np.bincount(np.append(sources, targets), np.tile(weights, 2), len(self.network))
            main_layers[degrees.astype(np.float32) > max_degrees] = index
            max_degrees = np.maximum(max_degrees, degrees.astype(np.float32))
        return main_layers


def _group_nodes(nodes: NDArray[np.intp], keys: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """In ascending order of key, preserving the order of the nodes."""
    order = np.argsort(keys, kind="stable")
    return np.split(nodes[order], np.flatnonzero(np.diff(keys[order])) + 1)


def _decode_samples(sizes: list[tuple[int, int]], codes: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    """Decode each Lehmer code into one ordered sample per pair of pool size and sample size."""
    samples = []
    for pool_size, size in sizes:
        sample = np.empty((len(codes), size), np.int64)
        for column in range(size):
            codes, sample[:, column] = np.divmod(codes, pool_size - column)
        # Each digit is an index into the nodes that the earlier columns did not select.
        for column in reversed(range(size - 1)):
            sample[:, column + 1 :] += sample[:, column + 1 :] >= sample[:, [column]]
        samples.append(sample)
    return samples


def _draw_samples(pool_size: int, size: int, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """`count` ordered samples without replacement."""
    if pool_size < 4 * size:
        return rng.permuted(np.tile(np.arange(pool_size), (count, 1)), axis=1)[:, :size]
    samples = np.sort(rng.integers(pool_size, size=(count, size)), axis=1)
    while (repeats := samples[:, 1:] == samples[:, :-1]).any():
        samples[:, 1:][repeats] = rng.integers(pool_size, size=repeats.sum())
        samples.sort(axis=1)
    return rng.permuted(samples, axis=1)


class DistinctDraws(NamedTuple):
    """The deduplicated seed sets drawn for several owners, such as queries. A use is a pair of set and owner."""

    seed_sets: list[Seeds]
    set_indices: NDArray[np.intp]  # ascending
    owner_indices: NDArray[np.intp]

    def get_uses(self, indices: Sequence[int]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """For a range of seed sets: each use's offset in that range, and its owner."""
        uses = slice(*np.searchsorted(self.set_indices, [indices[0], indices[-1] + 1]))
        return self.set_indices[uses] - indices[0], self.owner_indices[uses]


def deduplicate_draws(drawn: Sequence[NDArray[np.intp]], weights: Sequence[NDArray[np.float64]]) -> DistinctDraws:
    """By owner, `drawn` has a row of nodes per draw, and `weights` the weight of each column."""
    owners_by_weights = defaultdict(list)
    for owner, owner_weights in enumerate(weights):
        owners_by_weights[owner_weights.tobytes()].append(owner)
    seed_sets, set_indices, owner_indices = list[Seeds](), [], []
    for owners in owners_by_weights.values():
        rows = np.concatenate([drawn[owner] for owner in owners])
        keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel() if rows.shape[1] > 1 else rows[:, 0]
        _, first_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
        order = np.argsort(first_rows)  # the order of drawing, so that the first sets are a random sample
        set_indices.append(len(seed_sets) + np.argsort(order)[inverse])
        owner_indices.append(np.repeat(owners, [len(drawn[owner]) for owner in owners]))
        seed_sets += [Seeds(row, weights[owners[0]]) for row in rows[first_rows[order]]]
    order = np.argsort(set_of_use := np.concatenate(set_indices))
    return DistinctDraws(seed_sets, set_of_use[order], np.concatenate(owner_indices)[order])
