"""Sparsify a pairwise similarity matrix into a layer, one block of rows at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from loaders.layer import Edges, LoadStatistics
from loaders.utils.concurrency import map_blocks
from loaders.utils.errors import InputError
from loaders.utils.messages import format_option, format_usage

BLOCK_SIZE = 256
MAX_EDGE_COUNT = 20_000_000
MAX_TIE_COUNT = 200
MIN_WEIGHT = 0.001
TIE_TOLERANCE = 1e-6  # relative, because similarities may be float32


@dataclass
class Similarity:
    """`compute_rows(rows)` is those rows against all columns. Between two types, `compute_columns` is the transpose."""

    rows: pd.Index
    compute_rows: Callable[[slice], NDArray[Any]]
    columns: pd.Index | None = None
    compute_columns: Callable[[slice], NDArray[Any]] | None = None


def sparsify_similarity(
    similarity: Similarity, neighbours: int | None, threshold: float | None, label: str, statistics: LoadStatistics
) -> pd.DataFrame:
    """The pairs at or above `threshold` that are among the nearest neighbours of either endpoint.

    Ties at the cutoff are all kept or, if there are too many, all dropped, so that row order and IDs have no effect.
    """
    is_within_type = similarity.columns is None
    tied_node_counts: list[int] = []

    def select_edges(compute_block: Callable[[slice], NDArray[Any]], indices: Sequence[int]) -> Edges:
        start = indices[0]
        values = compute_block(slice(start, indices[-1] + 1))
        if is_within_type:
            np.fill_diagonal(values[:, start:], 0)
        cutoffs = np.full((len(values), 1), max(threshold or 0, TIE_TOLERANCE), values.dtype)
        if neighbours and neighbours < values.shape[1]:
            cutoffs = np.maximum(cutoffs, np.partition(values, -neighbours, axis=1)[:, [-neighbours]])
        keep_mask = values >= cutoffs * (1 - TIE_TOLERANCE)
        if neighbours and (has_excess_ties := keep_mask.sum(axis=1) > max(MAX_TIE_COUNT, 10 * neighbours)).any():
            keep_mask[has_excess_ties] = values[has_excess_ties] > cutoffs[has_excess_ties] * (1 + TIE_TOLERANCE)
            tied_node_counts.append(int(has_excess_ties.sum()))
        rows, columns = np.nonzero(keep_mask)
        return Edges(
            (rows + start).astype(np.int32), columns.astype(np.int32), values[rows, columns].astype(np.float64)
        )

    edge_blocks: Iterable[Edges] = map_blocks(
        partial(select_edges, similarity.compute_rows), range(len(similarity.rows)), BLOCK_SIZE, label
    )
    if neighbours and similarity.compute_columns and similarity.columns is not None:
        transposed_blocks = map_blocks(
            partial(select_edges, similarity.compute_columns), range(len(similarity.columns)), BLOCK_SIZE, label
        )
        edge_blocks = chain(edge_blocks, map(Edges.swap_endpoints, transposed_blocks))
    parts, edge_count = [], 0
    for part in edge_blocks:
        parts.append(part)
        if (edge_count := edge_count + len(part.weights)) > MAX_EDGE_COUNT:
            raise InputError(
                f"{label} would exceed {MAX_EDGE_COUNT:,} edges. "
                f"Raise {format_option('threshold')} or lower {format_option('neighbours')}.",
                code="limit_exceeded",
            )
    if not edge_count and tied_node_counts:
        raise InputError(
            "Every node has too many tied neighbours. "
            f"Select edges with {format_option('threshold')} instead of {format_option('neighbours')}.",
            code="insufficient_data",
        )
    if not edge_count and threshold:
        raise InputError(
            f"No pair of nodes has a similarity of at least {threshold:g}. "
            f"Lower {format_option('threshold')}; most similarities are in [0, 1].",
            code="insufficient_data",
        )
    if tied_node_counts:
        statistics.notes.append(
            f"{sum(tied_node_counts):,} nodes have too many neighbours tied at the cutoff, which were dropped; "
            f"{format_usage('`kgrank build --threshold`', '`threshold`')} keeps such ties"
        )
    sources, targets, weights = Edges.concatenate_all(parts).to_simple_graph(within_type=is_within_type, directed=False)
    if len(weights) and np.ptp(weights) > TIE_TOLERANCE * weights.max():
        weights = np.minimum(1, MIN_WEIGHT + (1 - MIN_WEIGHT) * (weights - weights.min()) / np.ptp(weights))
    else:
        weights = np.ones(len(weights))
    columns = similarity.rows if similarity.columns is None else similarity.columns
    return pd.DataFrame({"source": similarity.rows[sources], "target": columns[targets], "weight": weights})
