"""The layer representation that every loader returns."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .provenance import Provenance
from .utils.arrays import find_sorted
from .utils.errors import InputError

MAX_NAME_LENGTH = 200
RESERVED_TYPES = {"layer", "run", "ranked", "seeded", "bipartite"}
FREQUENCY_COLUMN = "term_frequency"  # the frequency of a feature in a disease: a column of pairs and an edge property


class Edges(NamedTuple):
    """Edges as indices into two arrays of node IDs."""

    sources: NDArray[Any]
    targets: NDArray[Any]
    weights: NDArray[Any]

    @classmethod
    def concatenate_all(cls, parts: Iterable[Edges]) -> Edges:
        empty = cls(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))

    def swap_endpoints(self) -> Edges:
        return Edges(self.targets, self.sources, self.weights)

    def select_edges(self, selector: NDArray[Any]) -> Edges:
        return Edges(self.sources[selector], self.targets[selector], self.weights[selector])

    def compute_max_values(self, values: NDArray[Any], simple_edges: Edges) -> NDArray[np.float64]:
        """For each of `simple_edges`, the maximum of `values` over its duplicates in `self`, or NaN."""
        keys, simple_keys = (edges.sources.astype(np.int64) << 32 | edges.targets for edges in (self, simple_edges))
        (indices, is_found), maxima = find_sorted(simple_keys, keys), np.full(len(simple_keys), np.nan)
        np.fmax.at(maxima, indices, np.where(is_found, values, np.nan))
        return maxima

    def to_simple_graph(self, *, within_type: bool, directed: bool) -> Edges:
        """Sort, remove self-loops, and merge duplicate pairs at their maximum weight."""
        sources, targets, weights = self.select_edges(self.sources != self.targets) if within_type else self
        if not len(weights):
            return Edges(sources, targets, weights)
        if within_type and not directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        pairs = sources.astype(np.int64) << 32 | targets
        order = np.argsort(pairs)
        group_starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        unique_indices = order[group_starts]
        return Edges(
            sources[unique_indices], targets[unique_indices], np.maximum.reduceat(weights[order], group_starts)
        )


@dataclass
class LoadStatistics:
    """Counts of a source's merged and skipped rows, and notes on how it was read."""

    merged: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    column_description: str = ""  # the role assigned to each column
    has_example: bool = False  # `reading` quotes a row

    def add_note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def count_skipped(self, reason: str, count: int | np.integer) -> None:
        if count:
            self.skipped[reason] += int(count)


def make_empty_codes() -> pd.Series:
    """Codes are the stable IDs that a file lists next to gene symbols, indexed by symbol."""
    return pd.Series([], pd.Index([], dtype="str"), dtype="str")


@dataclass(frozen=True)
class OriginalIdentifiers:
    """The data needed to invert the translation of a layer's IDs."""

    # The `type`, `original` and `node` of each ID that changed, or that shares its node with another.
    ids: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["type", "original", "node"], dtype="str"))
    # The original edges at those shared nodes.
    edges: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["source", "target"], dtype="str").assign(weight=1.0)
    )

    @cached_property
    def nodes(self) -> dict[str, pd.Series]:
        """By type, the node of each original ID."""
        return {node_type: type_rows.set_index("original")["node"] for node_type, type_rows in self.ids.groupby("type")}

    @cached_property
    def originals(self) -> dict[str, pd.Series]:
        """By type, the original ID of each node that has exactly one."""
        unshared = self.ids.drop_duplicates(["type", "node"], keep=False)
        return {node_type: type_rows.set_index("node")["original"] for node_type, type_rows in unshared.groupby("type")}

    def has_same_nodes(self, other: OriginalIdentifiers) -> bool:
        return self.ids.to_numpy().tolist() == other.ids.to_numpy().tolist()


@dataclass
class LayerTable:
    """A simple graph within one node type, or between two. IDs are sorted, and no node is isolated."""

    name: str
    between: tuple[str, str]
    directed: bool
    ids: dict[str, pd.Index]
    edges: Edges
    statistics: LoadStatistics
    origin: str = ""
    provenance: Provenance = field(default_factory=Provenance)
    original_ids: OriginalIdentifiers = field(default_factory=OriginalIdentifiers)
    codes: pd.Series = field(default_factory=make_empty_codes)
    frequencies: NDArray[np.float64] | None = None  # by edge, for a disease's features; NaN where none is given

    @classmethod
    def from_pairs(
        cls,
        name: str,
        pairs: pd.DataFrame,
        *,
        between: Sequence[str] = ("gene", "gene"),
        directed: bool = False,
        statistics: LoadStatistics | None = None,
        origin: str = "",
        provenance: Provenance | None = None,
    ) -> LayerTable:
        """`pairs` has the string columns `source` and `target`, and optionally the positive column `weight`."""
        statistics, provenance = statistics or LoadStatistics(), provenance or Provenance()
        source_type, target_type = map(normalise_node_type, between)
        endpoints = [pairs["source"], pairs["target"]]
        if not directed and get_type_sort_key(target_type) < get_type_sort_key(source_type):
            source_type, target_type = target_type, source_type
            endpoints.reverse()
        weights = pairs["weight"].to_numpy(np.float64) if "weight" in pairs else np.ones(len(pairs))
        (sources, source_ids), (targets, target_ids) = (endpoint.factorize(sort=True) for endpoint in endpoints)
        ids = {source_type: source_ids, target_type: target_ids}
        if source_type == target_type:
            all_ids = source_ids.union(target_ids).sort_values()
            sources, targets = all_ids.get_indexer(source_ids)[sources], all_ids.get_indexer(target_ids)[targets]
            is_not_loop, has_edge = sources != targets, np.zeros(len(all_ids), bool)
            statistics.count_skipped("loop", (~is_not_loop).sum())
            sources, targets, weights = sources[is_not_loop], targets[is_not_loop], weights[is_not_loop]
            has_edge[sources] = has_edge[targets] = True
            new_indices = np.cumsum(has_edge, dtype=np.int32) - 1
            ids, sources, targets = {source_type: all_ids[has_edge]}, new_indices[sources], new_indices[targets]
        keeps_direction = directed or bool(provenance.hierarchy)
        edges = Edges(sources, targets, weights).to_simple_graph(
            within_type=source_type == target_type, directed=keeps_direction
        )
        if not len(edges.weights):
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in statistics.skipped.items())
            cause = f"every row was skipped ({reasons})" if reasons else "there are no rows"
            raise InputError(f"layer {name!r} would be empty: {cause}. At least one edge is required.", origin or None)
        statistics.merged += len(weights) - len(edges.weights)
        table = cls(
            validate_name(name, "layer"),
            (source_type, target_type),
            directed,
            ids,
            edges,
            statistics,
            origin,
            provenance,
        )
        if FREQUENCY_COLUMN in pairs and source_type != target_type:
            table.frequencies = Edges(sources, targets, weights).compute_max_values(
                pairs[FREQUENCY_COLUMN].to_numpy(float), edges
            )
        return table

    def to_pairs(self) -> pd.DataFrame:
        source_type, target_type = self.between
        sources, targets, weights = self.edges
        pairs = pd.DataFrame(
            {"source": self.ids[source_type][sources], "target": self.ids[target_type][targets], "weight": weights}
        )
        return pairs if self.frequencies is None else pairs.assign(**{FREQUENCY_COLUMN: self.frequencies})

    def replace_ids(self, ids: Mapping[str, pd.Index]) -> LayerTable:
        """`ids` are aligned with the current IDs. Pairs that become duplicates are merged."""
        return self.replace_pairs(replace(self, ids={**self.ids, **ids}).to_pairs(), deepcopy(self.statistics))

    def replace_pairs(self, pairs: pd.DataFrame, statistics: LoadStatistics) -> LayerTable:
        """The result keeps this table's checksum."""
        table = LayerTable.from_pairs(
            self.name,
            pairs,
            between=self.between,
            directed=self.directed,
            statistics=statistics,
            origin=self.origin,
            provenance=self.provenance,
        )
        table.checksum, table.codes = self.checksum, self.codes
        return table

    @cached_property
    def checksum(self) -> str:
        """Of the parsed content, so that row order, delimiter and compression do not affect it."""
        digest = hashlib.sha256(repr((self.between, self.directed)).encode())
        for ids in self.ids.values():
            digest.update("\0".join(ids.tolist()).encode())
        # Ignore a hierarchy's direction, so that checksums in existing stores remain valid.
        edges = (
            self.edges.to_simple_graph(within_type=True, directed=self.directed)
            if self.provenance.hierarchy
            else self.edges
        )
        for column in edges:
            digest.update(column.astype("<f8").tobytes())
        return digest.hexdigest()


def normalise_node_type(text: str) -> str:
    """The canonical spelling. Types become database labels, which restricts their characters."""
    name = re.sub(r"[ -]", "_", text.strip().lower())
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z][a-z0-9]*)*", name):
        raise InputError(f"{text!r} cannot be a node type. Use a word such as gene or drug.", code="invalid_option")
    if name in RESERVED_TYPES or name.startswith("kgrank"):
        raise InputError(f"{text!r} is a reserved name. Choose another node type.", code="invalid_option")
    return name


def get_type_sort_key(name: str) -> tuple[bool, bool, str]:
    """Genes first, then phenotypes, then the rest."""
    return name != "gene", name != "phenotype", name


def get_disease_type(node_types: Collection[str], pairs: Iterable[Collection[str]] = ()) -> str:
    """`phenotype`, unless the graph has a type for diseases. `pairs` are the endpoint types of its layers."""
    has_disease_links = any(set(pair) == {"gene", "disease"} for pair in pairs)
    return (
        "disease" if has_disease_links or ("disease" in node_types and "phenotype" not in node_types) else "phenotype"
    )


def validate_name(name: str, noun: str) -> str:
    if not name.strip() or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(
            f"{name!r} is not a valid {noun} name. Use 1 to {MAX_NAME_LENGTH} printable characters.",
            code="invalid_option",
        )
    return name
