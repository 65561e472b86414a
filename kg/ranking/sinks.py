"""The destinations of a batch: memory, a file, or runs in the store."""

import shutil
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from kg.core.results import COLUMNS, Batch, Ranking
from kg.errors import BatchNameInUseError, StoreError, log
from kg.output.files import write_atomically, write_tables
from kg.store.base import Store
from kg.store.runs import RunSummary
from loaders import validate_name

from .assembly import build_rows, build_run_record
from .engine import Engine, Query, QueryResult


class Chunk(NamedTuple):
    number: int
    queries: dict[str, Query]


class BatchPlan(NamedTuple):
    engine: Engine
    chunks: Sequence[Chunk]
    top: int
    key: str  # identifies the results, so that only the same batch resumes


class Sink(ABC):
    is_unbounded = False  # it holds only one chunk in memory

    def start_batch(self, plan: BatchPlan) -> Sequence[Chunk]:
        """Return the chunks that are not done yet."""
        self.plan = plan
        return plan.chunks

    @abstractmethod
    def write_chunk(self, chunk: Chunk, results: Mapping[str, QueryResult]) -> None: ...

    @abstractmethod
    def finish_batch(self, query_names: Sequence[str]) -> Batch: ...

    def _build_table(self, results: Mapping[str, QueryResult]) -> pd.DataFrame:
        rows = build_rows(self.plan.engine.network, list(results.values()))
        return rows.assign(query=pd.Index(results, dtype="str")[rows.index])[["query", *COLUMNS]]


class MemorySink(Sink):
    def __init__(self) -> None:
        self.tables: list[pd.DataFrame] = []

    def write_chunk(self, chunk: Chunk, results: Mapping[str, QueryResult]) -> None:
        self.tables.append(self._build_table(results))

    def finish_batch(self, query_names: Sequence[str]) -> Batch:
        return Batch(pd.concat(self.tables, ignore_index=True))


class FileSink(Sink):
    """Writes each chunk into a directory next to the output file, and concatenates them at the end."""

    is_unbounded = True

    def __init__(self, path: Path):
        self.path = path

    def start_batch(self, plan: BatchPlan) -> Sequence[Chunk]:
        self.directory = self.path.with_name(f"{self.path.name}.{plan.key}.parts")
        return [chunk for chunk in super().start_batch(plan) if not self._get_chunk_path(chunk).exists()]

    def write_chunk(self, chunk: Chunk, results: Mapping[str, QueryResult]) -> None:
        self.directory.mkdir(exist_ok=True)
        with write_atomically(self._get_chunk_path(chunk)) as temporary_path:
            self._build_table(results).to_parquet(temporary_path, index=False)

    def finish_batch(self, query_names: Sequence[str]) -> Batch:
        chunk_paths = filter(Path.exists, map(self._get_chunk_path, self.plan.chunks))
        write_tables(map(pd.read_parquet, chunk_paths), self.path)
        shutil.rmtree(self.directory)
        log.info("file_written", f"Wrote {self.path}.", path=str(self.path))
        return Batch({"query": query_names, "file": str(self.path)})

    def _get_chunk_path(self, chunk: Chunk) -> Path:
        return self.directory / f"{chunk.number}.parquet"


class RunSink(MemorySink):
    """Saves each query as the run `NAME/QUERY`. After a failed save, it keeps the remaining rows in memory."""

    def __init__(self, store: Store, name: str | None):
        super().__init__()
        self.store, self.name, self.has_default_name = store, name, name is None

    def start_batch(self, plan: BatchPlan) -> Sequence[Chunk]:
        chunks, runs = super().start_batch(plan), self.store.list_runs()
        self.name = self.name or _find_default_name(runs, plan.key)
        saved_names = {run.name for run in runs if run.batch == plan.key}
        pending = [chunk for chunk in chunks if saved_names.isdisjoint([*map(self._make_run_name, chunk.queries)])]
        return pending or chunks  # a finished batch is replaced, as a single run is

    def write_chunk(self, chunk: Chunk, results: Mapping[str, QueryResult]) -> None:
        if not self.tables:
            try:
                return self._save_runs(chunk, results)
            except StoreError as error:
                message = f"The rest of the batch is not saved, and its rows are returned instead. {error}"
                log.warning("not_saved", message, error_code=error.code)
        return super().write_chunk(chunk, results)

    def finish_batch(self, query_names: Sequence[str]) -> Batch:
        if self.tables:
            return super().finish_batch(query_names)
        saved_names = {run.name for run in self.store.list_runs()}
        rows = ((name, self._make_run_name(name)) for name in query_names)
        batch = Batch([row for row in rows if row[1] in saved_names], columns=["query", "run"])
        batch.saved = True
        return batch

    def _save_runs(self, chunk: Chunk, results: Mapping[str, QueryResult]) -> None:
        try:
            self.store.save_runs(self._build_rankings(chunk, results))
        except BatchNameInUseError:
            runs = self.store.list_runs()
            if any(run.batch == self.plan.key for run in runs):
                raise  # its earlier chunks have that name
            self.name = _find_default_name(runs, self.plan.key)
            self._save_runs(chunk, results)

    def _build_rankings(self, chunk: Chunk, results: Mapping[str, QueryResult]) -> list[Ranking]:
        rankings, rows = [], build_rows(self.plan.engine.network, list(results.values()))
        bounds = pairwise(rows.index.searchsorted(np.arange(len(results) + 1)))
        for (name, result), (start, stop) in zip(results.items(), bounds, strict=True):
            run = build_run_record(self.plan.engine, chunk.queries[name], result)
            run.name, run.batch, run.top = self._make_run_name(name), self.plan.key, self.plan.top
            run.has_default_batch_name = self.has_default_name
            rankings.append(Ranking.from_rows(rows.iloc[start:stop], run))
        return rankings

    def _make_run_name(self, query_name: str) -> str:
        return validate_name(f"{self.name}/{query_name}", "run")


def _find_default_name(runs: Sequence[RunSummary], key: str) -> str:
    """The first of `batch`, `batch-2`, ... that this batch already has, or else that no run uses."""
    keys_by_name = defaultdict(set)
    for run in runs:
        keys_by_name[run.name.partition("/")[0]].add(run.batch)
    names = ["batch", *(f"batch-{number}" for number in range(2, len(keys_by_name) + 2))]
    return min(names, key=lambda name: (keys_by_name[name] != {key}, bool(keys_by_name[name])))
