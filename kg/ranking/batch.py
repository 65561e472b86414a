"""Rank many queries in chunks, which bounds memory. Each chunk is written atomically, so a batch can resume."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from kg.core.cluster import connect_workers
from kg.core.results import Batch
from kg.errors import InputError, format_count, format_list, format_option, log
from loaders import show_progress

from .engine import Engine, Query
from .notices import report_unused_seeds
from .ranker import PreparedRanker
from .sinks import BatchPlan, Chunk, Sink

MAX_CHUNK_QUERIES, MAX_CHUNK_ROWS = 512, 10_000_000
MAX_ROWS = 50_000_000  # unless they are written to a file


def rank_batch(
    ranker: PreparedRanker, queries: Mapping[str, Query], top: int, sink: Sink, scheduler: str | None = None
) -> Batch:
    if top < 1:
        raise InputError(f"{format_option('top')} must be at least 1, got {top}.", code="invalid_option")
    engine = ranker.engine
    row_counts = _estimate_row_counts(engine, queries, top)
    if sum(row_counts) > MAX_ROWS and not sink.is_unbounded:
        raise InputError(
            f"With {format_option('top', top)}, these queries would give {sum(row_counts):,} rows, which is past the "
            f"limit of {MAX_ROWS:,}. Lower it, or write the rows to a file with {format_option('out')}.",
            code="limit_exceeded",
        )
    chunk_size = int(np.clip(MAX_CHUNK_ROWS // max([1, *row_counts]), 1, MAX_CHUNK_QUERIES))
    chunks = _split_queries(engine, queries, chunk_size)
    names = [name for chunk in chunks for name in chunk.queries]
    pending = sink.start_batch(BatchPlan(engine, chunks, top, _compute_batch_key(engine, chunks, top)))
    if done_count := len(names) - sum(len(chunk.queries) for chunk in pending):
        log.info("batch_resumed", f"Resuming: {done_count:,} of {len(names):,} queries are done.", count=done_count)
    if pending and scheduler is None:
        ranker.prepare_scorer()

    empty: set[str] = set()
    with connect_workers(scheduler) as workers, show_progress("Queries", len(names) - done_count) as advance:
        jobs = (list(chunk.queries.values()) for chunk in pending)
        for chunk, results in zip(
            pending, workers.map(partial(Engine.rank_queries, top=top), engine, jobs), strict=True
        ):
            by_name = dict(zip(chunk.queries, results, strict=True))
            for name, result in by_name.items():
                report_unused_seeds(engine.network, result, name)
            empty |= {name for name, result in by_name.items() if not len(result.nodes)}
            if ranked := {name: result for name, result in by_name.items() if name not in empty}:
                sink.write_chunk(chunk, ranked)
            advance(len(by_name))
    if empty:
        cause = f"{engine.request.method.name} can use none of their seeds, or they reach no candidate."
        if len(empty) == len(names):
            raise InputError(f"No query can be ranked: {cause}", code="insufficient_data")
        message = f"Left out {format_list(sorted(empty), len(empty))}: {cause}"
        log.warning("queries_skipped", message, queries=sorted(empty))
    ranked_names = [name for name in names if name not in empty]
    message = f"Ranked {format_count(len(ranked_names), 'seed set')}, keeping the top {top} of each type."
    log.info("batch_ranked", message, count=len(ranked_names))
    return sink.finish_batch(ranked_names)


def _estimate_row_counts(engine: Engine, queries: Mapping[str, Query], top: int) -> list[int]:
    max_count = int(np.minimum(np.bincount(engine.network.type_codes[engine.ranked_mask]), min(top, 2**62)).sum())
    return [
        max_count if query.candidates is None else min(max_count, len(query.candidates.nodes))
        for query in queries.values()
    ]


def _split_queries(engine: Engine, queries: Mapping[str, Query], chunk_size: int) -> list[Chunk]:
    """Queries of similar degree go in one chunk, where they share permutations. Each chunk keeps the input order."""
    items = list(queries.items())
    order = np.arange(len(items))
    if engine.request.has_p_values:
        degrees = np.array([engine.network.degrees[query.seeds.nodes].max() for _, query in items])
        order = np.argsort(degrees.round(6), kind="stable")
    groups = (np.sort(order[start : start + chunk_size]).tolist() for start in range(0, len(order), chunk_size))
    return [Chunk(number, dict(items[index] for index in group)) for number, group in enumerate(groups)]


def _compute_batch_key(engine: Engine, chunks: Sequence[Chunk], top: int) -> str:
    """Equal for two batches only if they give the same results in the same chunks."""
    request = engine.request
    settings = [request.method.name, request.method.model_dump(), request.significance.model_dump(), top]
    settings += [request.without_known, [len(chunk.queries) for chunk in chunks]]
    digest = hashlib.sha256(json.dumps([engine.network.checksum, settings]).encode())
    for chunk in chunks:
        for name, query in chunk.queries.items():
            arrays = map(np.ndarray.tobytes, (*query.seeds, *(query.candidates or ())))
            digest.update(b"|".join([repr((name, query.absent_genes)).encode(), *arrays, b""]))
    return digest.hexdigest()[:16]
