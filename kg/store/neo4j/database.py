"""The store on a Neo4j server.

The heap limits the size of a transaction, and readers can see a commit in progress. So a load is written in hidden
batches, and a read is retried if the store's revision counter changed while it ran.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import neo4j
import pandas as pd

from kg.errors import InputError, StoreError, format_usage
from kg.store import schema
from kg.store.database import Database, Session
from kg.store.migrations import migrate_store
from kg.store.retry import MAX_ATTEMPTS, retry_on_deadlock
from kg.store.schema import LAYER_RELATIONSHIPS, STORE_PATTERN, Catalog, format_node

from .bolt import BoltClient, ReadOnlyError
from .load import Neo4jLoadSession
from .revision import read_log_position
from .runs import STAGED_LABEL, InPlaceRunSession, Neo4jRunSession, StagedRunSession, stage_rankings
from .session import MAX_PAGE_ROWS, RETIRED_LABEL, Neo4jSession, get_max_transaction_rows, lock_store, split_batches

MAX_PAGE_KEYS = 5 * MAX_PAGE_ROWS  # an integer key uses less heap than a row


class Neo4jDatabase(Database):
    def __init__(self, bolt: BoltClient):
        self.bolt, self.location, self.reader = bolt, bolt.address, Neo4jSession(bolt)

    def run_read[Result](self, callback: Callable[[Session, Catalog], Result]) -> Result:
        for _ in range(MAX_ATTEMPTS):
            initial_catalog = self.reader.read_catalog()
            try:
                result = callback(self.reader, initial_catalog)
            except Exception:  # a concurrent write may have deleted an edge or part of a layer
                if self.reader.read_catalog() == initial_catalog:
                    raise
            else:
                if self.reader.read_catalog() == initial_catalog:
                    return result
        raise self._make_concurrent_modification_error()

    @contextmanager
    def open_load_session(self) -> Iterator[Neo4jLoadSession]:
        self._initialise_store()
        with self._hold_load_lock() as lock_token, self._clean_up_around(lock_token):
            with self._begin_write() as session:
                migrate_store(session)
            load_session = Neo4jLoadSession(self.bolt, lock_token)
            yield load_session
            retry_on_deadlock(load_session.publish_staged_load)

    @contextmanager
    def open_run_session(self, rankings: Sequence[pd.DataFrame]) -> Iterator[Neo4jRunSession]:
        if sum(map(len, rankings)) > get_max_transaction_rows():
            with self._hold_load_lock() as lock_token, self._clean_up_around(lock_token):
                stage_rankings(self.bolt, lock_token, rankings)
                with self._begin_write(lock_token) as session:
                    migrate_store(session)
                    yield StagedRunSession(self.bolt, session.transaction)
            return
        with self._begin_write() as session:
            migrate_store(session)
            yield InPlaceRunSession(self.bolt, session.transaction, rankings[0]) if len(rankings) == 1 else session
        with suppress(StoreError):  # the next write repeats the cleanup
            self._delete_retired_runs()

    def run_query(self, cypher: str, parameters: Mapping[str, Any], *, write: bool) -> pd.DataFrame:
        for _ in range(MAX_ATTEMPTS):
            initial_revision = self._wait_for_pending_writes()
            rows = self._run_user_query(cypher, parameters, write)
            if write or self._wait_for_pending_writes() == initial_revision:
                return rows
        raise self._make_concurrent_modification_error()

    def get_revision(self) -> object | None:
        # Write access routes the query to a cluster's leader, since a follower may lag. It needs no write privilege.
        read_position = partial(self.bolt.run_in_session, read_log_position, write=True)
        try:
            return self.bolt.revision_tracker.get_revision(read_position)
        except ReadOnlyError:
            return None

    @contextmanager
    def preserve_revision(self) -> Iterator[None]:
        with self.bolt.revision_tracker.preserve_revision():
            yield

    def close(self) -> None:
        self.bolt.close()

    @contextmanager
    def _begin_write(self, lock_token: int | None = None) -> Iterator[Neo4jRunSession]:
        """A transaction that holds the store lock and increments the revision counter."""
        acquire_lock = partial(lock_store, increment=1, lock_token=lock_token)
        with self.bolt.begin_locked_transaction(acquire_lock) as (transaction, _):
            yield Neo4jRunSession(self.bolt, transaction)

    def _run_user_query(self, cypher: str, parameters: Mapping[str, Any], write: bool) -> pd.DataFrame:
        write_usage = format_usage("kgrank query --write", "query(..., write=True)")  # needs this thread's context

        def fetch_table(session: neo4j.Session) -> pd.DataFrame:
            try:
                result = session.run(cypher, dict(parameters))
                rows = [[_convert_value(value) for value in record] for record in result]
                return pd.DataFrame(rows, columns=list(result.keys()))
            except neo4j.exceptions.ClientError as error:
                if (error.code or "").endswith("AccessMode"):
                    raise InputError(f"This query changes the graph. Only `{write_usage}` allows that.") from None
                if ".Statement." in (error.code or ""):
                    raise InputError(f"The query failed. {error.message}") from None
                raise

        return self.bolt.run_in_session(fetch_table, write=write)

    def _wait_for_pending_writes(self) -> int:
        """Return the revision counter once no staged or hidden data exists, since user queries do not filter it out."""
        catalog = self.reader.read_catalog()
        if not catalog.exists:
            return catalog.revision
        try:
            for _ in range(MAX_ATTEMPTS):
                with self.bolt.begin_locked_transaction(partial(lock_store, increment=0)) as (transaction, state):
                    session = Neo4jRunSession(self.bolt, transaction)
                    has_partial_runs = session.has_label(RETIRED_LABEL) or session.has_label(STAGED_LABEL)
                    transaction.rollback()
                if not (has_partial_runs or state.hidden_loads):
                    return state.revision
                with self._hold_load_lock() as lock_token:
                    self._clean_up(lock_token)
        except ReadOnlyError:
            return catalog.revision
        raise self._make_concurrent_modification_error()

    def _initialise_store(self) -> None:
        if self.reader.read_catalog().exists:
            return
        if self.bolt.call_driver(self.bolt.driver.get_server_info).protocol_version < (5, 0):
            raise StoreError(
                f"{self.location} runs Neo4j 4, and loading requires Neo4j 5. To rank its graph, use `kgrank attach`."
            )

        def create_schema(session: neo4j.Session) -> None:
            for statement in [*schema.read_schema("neo4j")[0], schema.CREATE_STORE]:
                # Concurrent first loads can conflict on a constraint; `execute_write` retries for up to 30 s.
                session.execute_write(lambda transaction, cypher: transaction.run(cypher).consume(), statement)

        self.bolt.run_in_session(create_schema, write=True)

    @contextmanager
    def _hold_load_lock(self) -> Iterator[int]:
        """The lock is an uncommitted node under a uniqueness constraint, so the server releases it on a disconnect.

        Yields a fencing token. Every write checks it, so a load that has lost the lock cannot commit.
        """
        cypher = "CREATE (lock:KgrankStore {name: 'load'}) DELETE lock"
        with self.bolt.begin_locked_transaction(
            lambda transaction: transaction.run(cypher, waiting_for="another load to finish")
        ) as (lock_transaction, _):
            with self._begin_write() as session:
                (state,) = session.run(
                    f"MATCH {STORE_PATTERN} SET store.holder = store.revision RETURN store.holder AS token"
                )
            yield state["token"]
            with suppress(StoreError):  # a lost connection has released the lock already
                lock_transaction.rollback()

    @contextmanager
    def _clean_up_around(self, lock_token: int) -> Iterator[None]:
        """Clean up on entry and on exit. After an interrupt or a server failure, the next writer cleans up instead."""
        self._clean_up(lock_token)
        is_interrupted = False
        try:
            yield
        except KeyboardInterrupt:
            is_interrupted = True
            raise
        finally:
            if not is_interrupted:
                with suppress(StoreError):
                    self._clean_up(lock_token)

    def _clean_up(self, lock_token: int) -> None:
        """Delete staged and retired runs, hidden edges, and orphan nodes."""
        if self.reader.has_label(STAGED_LABEL):
            with self._begin_write(lock_token) as session:
                session.run(f"MATCH (run:{STAGED_LABEL}) REMOVE run:{STAGED_LABEL} SET run:{RETIRED_LABEL}")
        self._delete_retired_runs()
        catalog = self.reader.read_catalog()
        if not catalog.hidden_loads:
            return
        # One of the hidden numbers is the lock token, which no edge has.
        for node_type in catalog.types if len(catalog.hidden_loads) > 1 else ():
            pattern = f"{format_node('', node_type)}-[x:{LAYER_RELATIONSHIPS}]->()"
            self._delete_in_batches(
                pattern, "x.load IN $values AND x.layer IS NOT NULL", catalog.hidden_loads, lock_token
            )
        # A node to which a user has added a label or a property is not deleted.
        is_orphan = (
            "NOT EXISTS { (x)--() } AND x.kgrank AND size(labels(x)) = 1 AND all(key IN keys(x) WHERE key IN $values)"
        )
        for node_type in catalog.types:
            self._delete_in_batches(format_node("x", node_type), is_orphan, list(schema.NODE_PROPERTIES), lock_token)
        with self._begin_write(lock_token) as session:
            session.run(f"MATCH {STORE_PATTERN} SET store.hidden = []")

    def _delete_retired_runs(self) -> None:
        if self.reader.has_label(RETIRED_LABEL):
            self._delete_in_batches(f"(:{RETIRED_LABEL})-[x]->()", f"startNode(x):{RETIRED_LABEL}", [])
            with self._begin_write() as session:
                session.run(f"MATCH (run:{RETIRED_LABEL}) DETACH DELETE run")

    def _delete_in_batches(
        self, pattern: str, condition: str, values: list[Any], lock_token: int | None = None
    ) -> None:
        """Delete each matching `x`. Keys are collected in large pages, because every search rescans from the start."""
        search = f"MATCH {pattern} WHERE {condition} WITH x LIMIT {MAX_PAGE_KEYS} RETURN collect(id(x)) AS keys"
        unlabelled_pattern = "()-[x]->()" if "[" in pattern else "(x)"
        deletion = f"UNWIND $keys AS key MATCH {unlabelled_pattern} WHERE id(x) = key AND {condition} DELETE x"

        def delete_batch(keys: list[int]) -> None:
            with self._begin_write(lock_token) as session:
                session.run(deletion, keys=keys, values=values)

        while keys := self.reader.run(search, values=values)[0]["keys"]:
            for batch in split_batches(keys):
                retry_on_deadlock(partial(delete_batch, batch))
            if len(keys) < MAX_PAGE_KEYS:
                return

    def _make_concurrent_modification_error(self) -> StoreError:
        message = f"The graph at {self.location} changed during each of {MAX_ATTEMPTS} read attempts."
        return StoreError(f"{message} Retry later.", code="store_busy")


def _convert_value(value: Any) -> Any:
    """Convert nodes and relationships to dicts of their properties, and temporal values to Python's types."""
    if isinstance(value, neo4j.graph.Entity | dict):
        return {key: _convert_value(item) for key, item in value.items()}
    if isinstance(value, list | neo4j.graph.Path):
        return [_convert_value(item) for item in value]
    return value.to_native() if hasattr(value, "to_native") else value
