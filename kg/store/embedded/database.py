"""The embedded backend. The file is open only during an operation, so an idle process never blocks another."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import ladybug
import pandas as pd

from kg.errors import InputError, StoreError, format_option
from kg.store.database import Database, Session
from kg.store.schema import CREATE_STORE, FORMAT, Catalog, read_schema

from .compaction import copy_tables, should_compact
from .file import FileVersion, StoreFile
from .guard import check_query, make_read_only_error
from .migrations import get_migration_target_for_read, migrate_embedded_store
from .session import EmbeddedSession

MAX_SMALL_SAVE_ROWS = 200_000  # a larger save needs the default buffer pool


class MigratedCopy(NamedTuple):
    file: StoreFile
    source_version: FileVersion
    directory: TemporaryDirectory[str]  # deleted when the copy is garbage-collected


class EmbeddedDatabase(Database):
    def __init__(self, path: Path):
        self.file, self.location = StoreFile(path), str(path)
        self._migrated_copy: MigratedCopy | None = None

    def run_read[Result](self, callback: Callable[[Session, Catalog], Result]) -> Result:
        with self._open_read_session() as session:
            return callback(session, session.read_catalog())

    @contextmanager
    def open_load_session(self) -> Iterator[EmbeddedSession]:
        with self._open_read_session() as session:
            if session.list_tables() and not session.read_catalog().exists:
                raise StoreError(
                    f"{self.location} holds a graph that kgrank did not create. Use another {format_option('store')}."
                )
        with self._open_transaction(create=True) as session:
            if not session.read_catalog().exists:
                for statement in [*read_schema("embedded")[0], CREATE_STORE]:
                    session.run(statement)
            yield session
            session.remove_orphans()

    def open_run_session(self, rankings: Sequence[pd.DataFrame]) -> AbstractContextManager[EmbeddedSession]:
        return self._open_transaction(use_default_buffer_pool=sum(map(len, rankings)) > MAX_SMALL_SAVE_ROWS)

    def run_query(self, cypher: str, parameters: Mapping[str, Any], *, write: bool) -> pd.DataFrame:
        check_query(cypher, write=write)
        with self._open_transaction() if write else self._open_read_session(is_user_query=True) as session:
            try:
                with session.execute_query(cypher, parameters) as result:
                    return pd.DataFrame([_convert_value(row) for row in result], columns=result.get_column_names())
            except RuntimeError as error:
                if "read-only" in str(error):  # LadybugDB has no error types or codes
                    raise make_read_only_error() from None
                raise InputError(f"The query failed. {error}") from None

    def compact_store(self) -> None:
        with suppress(StoreError):  # for example on a full disk, which leaves the store unchanged
            with self._open_read_session() as session:
                if not should_compact(session):
                    return
            empty_copy = self.file.open_copy(use_default_buffer_pool=True, empty=True)
            with self._open_session(empty_copy) as target, self._open_read_session() as source:
                copy_tables(source, target)
                target.run("CHECKPOINT")

    def close(self) -> None:
        self._migrated_copy = None

    def get_revision(self) -> object | None:
        return self.file.revisions.get_revision()

    def preserve_revision(self) -> AbstractContextManager[None]:
        return self.file.revisions.preserve_revision()

    @contextmanager
    def _open_read_session(self, *, is_user_query: bool = False) -> Iterator[EmbeddedSession]:
        database = self.file.open_read_only(use_default_buffer_pool=is_user_query)
        with self._open_session(database, must_exist=is_user_query) as session:
            if (target_format := get_migration_target_for_read(session)) is None:
                yield session
                return
        copy = self._get_migrated_copy(target_format)
        with self._open_session(copy.file.open_read_only(use_default_buffer_pool=is_user_query)) as session:
            yield session

    def _get_migrated_copy(self, target_format: int) -> MigratedCopy:
        """A read never migrates the store itself, which may be read-only or shared with an older kgrank."""
        copy, version = self._migrated_copy, self.file.read_version()
        if copy is None or copy.source_version != version:
            directory = TemporaryDirectory()
            database = EmbeddedDatabase(shutil.copyfile(self.file.path, Path(directory.name, "migrated.db")))
            with database._open_session(database.file.open_copy(use_default_buffer_pool=True)) as session:
                migrate_embedded_store(session, target=target_format, silent=True)
            self._migrated_copy = copy = MigratedCopy(database.file, version, directory)
        return copy

    @contextmanager
    def _open_transaction(
        self, *, create: bool = False, use_default_buffer_pool: bool = True
    ) -> Iterator[EmbeddedSession]:
        copy = self.file.open_copy(use_default_buffer_pool=use_default_buffer_pool)
        with self._open_session(copy, must_exist=not create) as session:
            if session.read_format() != FORMAT:  # atomic with the transaction, because both modify a copy of the file
                self.file.revisions.cancel_preservation()  # a migration may change the provenance of layers
                migrate_embedded_store(session)
            session.run("BEGIN TRANSACTION")
            yield session
            session.run("COMMIT")
            session.run("CHECKPOINT")

    @contextmanager
    def _open_session(
        self, database_context: AbstractContextManager[ladybug.Database], *, must_exist: bool = False
    ) -> Iterator[EmbeddedSession]:
        if must_exist and not self.file.path.exists():
            raise StoreError(
                f"There is no store at {self.location}. Load a layer first, or use another {format_option('store')}.",
                code="store_unavailable",
            )
        try:
            with database_context as database, ladybug.Connection(database) as connection:
                yield EmbeddedSession(connection, self.location)
        except RuntimeError as error:
            raise StoreError(f"The store {self.location} failed, and is unchanged. {error}") from error


def _convert_value(value: Any) -> Any:
    """Convert nodes and relationships to dictionaries of their properties, as the Neo4j backend does."""
    if isinstance(value, list):
        return [_convert_value(item) for item in value]
    if isinstance(value, dict):
        if "_LABEL" in value:
            value = {key: item for key, item in value.items() if key[0] != "_" and item is not None}
        return {key: _convert_value(item) for key, item in value.items()}
    return value
