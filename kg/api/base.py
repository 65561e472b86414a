"""The state that all methods of a graph share, and the destinations of their results."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from kg.core.network import Network
from kg.core.results import Ranking
from kg.errors import InputError, StoreError, format_option, log
from kg.output.files import TABLE_EXTENSIONS, File, check_destination, write_table
from kg.ranking.selection import NetworkSource
from kg.store.base import Store
from loaders import Task, validate_name

type TextList = str | Sequence[str] | None  # a single text may list several items, separated by commas


class Destinations(NamedTuple):
    store: Store | None
    path: Path | None

    def write_ranking(self, ranking: Ranking, columns: list[str] | None = None) -> None:
        """If the save fails, the file is still written and the caller still returns the ranking."""
        file_task = Task(write_table, ranking[columns] if columns else ranking, self.path) if self.path else None
        try:
            if self.store:
                self.store.save_runs([ranking])
        except StoreError as error:
            log.warning("not_saved", f"The ranking was not saved. {error}", error_code=error.code)
        finally:
            if file_task:
                file_task.get_result()


class GraphBase:
    def __init__(self, source: Store | Network, mapping: File | None = None):
        self._source, self._mapping = NetworkSource(source), mapping

    @property
    def store(self) -> Store:
        if self._source.store is None:
            raise InputError("A network in memory has no store. Use a graph from `kg.open`.", code="invalid_option")
        return self._source.store

    def _read_ranking(self, run: str | Ranking | None) -> Ranking:
        if isinstance(run, Ranking):
            return run
        ranking = self.store.read_ranking(run).restore_from_record()
        ranking.saved = True
        return ranking

    def _check_out(self, out: File, *inputs: object, extensions: Sequence[str] = TABLE_EXTENSIONS) -> Path:
        """An output file must not be the store, its mapping, or one of the call's inputs."""
        store_files = [self.store.location, self._mapping] if self._source.store else []
        check_destination(Path(out), extensions, inputs=[*store_files, *inputs])
        return Path(out)

    def _check_destinations(
        self, name: str | None, save: bool | None, out: File | None, *inputs: object
    ) -> Destinations:
        """Called before the computation, so that an invalid destination wastes none."""
        if name is not None:
            validate_name(name, "run")
        store = self._source.store
        is_saved = bool(store and store.saves_by_default) if save is None else save
        if name and store and not is_saved:
            reason = f"{format_option('save', False)} was given"
            if save is None:
                reason = f"an attached graph is written to only with {format_option('save', True)}"
            log.warning("not_saved", f"Run {name!r} will not be saved: {reason}.", run=name)
        return Destinations(self.store if is_saved else None, self._check_out(out, *inputs) if out else None)
