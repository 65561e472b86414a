"""The connection to a Neo4j server: interruptible calls, transactions, and translation of driver errors.

The driver must never receive KeyboardInterrupt. One raised during a read loses part of the response, and the rollback
then blocks forever. So the driver runs on background threads, and an interrupt closes its sockets, which makes the
server roll back any open transaction.
"""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

import neo4j
from neo4j import exceptions

from kg.errors import StoreError
from kg.store.database import DeadlockError
from kg.store.retry import is_background_thread, retry_on_deadlock, run_in_background, wait_with_notice

from .revision import RevisionTracker

type Rows = list[dict[str, Any]]
CONNECTION_TIMEOUT_SECONDS = 10
CLOSE_TIMEOUT_SECONDS = 0.5
BUSY_NOTICE_DELAY_SECONDS = 10
# Servers before 5.7 reject a notification filter, so the driver would log every notification of kgrank's queries.
logging.getLogger("neo4j.notifications").addFilter(lambda _: not is_background_thread())


class ReadOnlyError(StoreError):
    """The server or the account does not allow writes."""


class BoltClient:
    def __init__(self, server: str | neo4j.Driver, auth: tuple[str, str] | None = None, database: str | None = None):
        """`auth` and `database` default to the environment. A driver that the caller passes is never closed."""
        self.database = database or os.environ.get("NEO4J_DATABASE") or None
        self.user, password = auth or (os.environ.get("NEO4J_USERNAME") or "neo4j", os.environ.get("NEO4J_PASSWORD"))
        self.has_password, self.has_own_driver = bool(password), isinstance(server, str)
        self.revision_tracker, self._driver_lock = RevisionTracker(), threading.Lock()
        self._driver: neo4j.Driver | None = None
        self._create_driver: Callable[[], neo4j.Driver]
        if isinstance(server, str):
            self.address = server
            self._create_driver = partial(
                neo4j.GraphDatabase.driver,
                server,
                auth=(self.user, password) if password else None,
                connection_timeout=CONNECTION_TIMEOUT_SECONDS,
                telemetry_disabled=True,
            )
        else:
            self.address, self._create_driver = "neo4j://(the given driver)", lambda: server

    @property
    def driver(self) -> neo4j.Driver:
        with self._driver_lock:
            self._driver = driver = self._driver or self._create_driver()
            return driver

    def call_driver[Result](self, callback: Callable[[], Result], waiting_for: str | None = None) -> Result:
        """Run `callback` on a background thread. If it is slow, a notice names `waiting_for`."""
        try:
            if waiting_for:
                return wait_with_notice(callback, f"Waiting for {waiting_for} in {self.address}.")
            message = f"Waiting for Neo4j at {self.address}, which is busy or holds locks for another client."
            return wait_with_notice(callback, message, BUSY_NOTICE_DELAY_SECONDS)
        except KeyboardInterrupt:
            self._close_connections()
            raise
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            raise self._translate_driver_error(error) from error

    def run_in_session[Result](self, callback: Callable[[neo4j.Session], Result], *, write: bool) -> Result:
        def run_callback() -> Result:
            with self._open_session(write=write) as session:
                return callback(session)

        return self.call_driver(run_callback)

    @contextmanager
    def begin_transaction(self) -> Iterator[Transaction]:
        """A write transaction that commits on exit. The driver's retries are not used: they repeat a memory error."""
        session, session_lock = self._open_session(write=True), threading.Lock()

        def run_exclusively[Result](callback: Callable[[], Result]) -> Result:
            with session_lock:
                return callback()

        def call_driver[Result](callback: Callable[[], Result], waiting_for: str | None = None) -> Result:
            return self.call_driver(partial(run_exclusively, callback), waiting_for)

        try:
            driver_transaction = call_driver(partial(session.begin_transaction, timeout=0))
            yield (transaction := Transaction(self.address, call_driver, driver_transaction))
            if not driver_transaction.closed():
                with self.revision_tracker.track_commit() if transaction.has_changes else nullcontext():
                    call_driver(driver_transaction.commit)
        except Exception:
            with suppress(StoreError):  # the original error is more informative
                self.call_driver(session.close)
            raise
        except KeyboardInterrupt:
            self._close_connections()
            if not self.has_own_driver:  # its sockets stay open, so roll back after the pending response
                run_in_background(partial(run_exclusively, session.close))
            raise
        self.call_driver(session.close)

    @contextmanager
    def begin_locked_transaction[Result](
        self, acquire_lock: Callable[[Transaction], Result]
    ) -> Iterator[tuple[Transaction, Result]]:
        """Retries `acquire_lock`, for which Neo4j can report a deadlock although it is the first statement."""

        def begin_and_lock() -> tuple[ExitStack, Transaction, Result]:
            with ExitStack() as stack:
                transaction = stack.enter_context(self.begin_transaction())
                result = acquire_lock(transaction)
                return stack.pop_all(), transaction, result

        stack, transaction, result = retry_on_deadlock(begin_and_lock)
        with stack:
            yield transaction, result

    def close(self) -> None:
        """The next call reconnects."""
        with self._driver_lock:
            driver, self._driver = self._driver, None
        if driver and self.has_own_driver:
            driver.close()

    def _open_session(self, *, write: bool) -> neo4j.Session:
        driver = self.driver
        return driver.session(
            database=self.database,
            default_access_mode=neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS,
            fetch_size=-1,
            # Causal consistency: each session sees every commit that an earlier session made or observed.
            bookmark_manager=driver.execute_query_bookmark_manager,
        )

    def _close_connections(self) -> None:
        with suppress(Exception):  # closing blocks if the server has stopped reading
            run_in_background(self.close).result(timeout=CLOSE_TIMEOUT_SECONDS)

    def _translate_driver_error(self, error: Exception) -> StoreError:
        if isinstance(error, exceptions.Neo4jError):
            code, message = error.code or "", error.message
        else:
            code, message = "", str(error)  # its `message` is a placeholder
        server = f"Neo4j at {self.address}"
        if "RateLimit" in code:
            return StoreError(
                f"{server} has locked the user {self.user!r} for a few seconds after repeated authentication "
                "failures, possibly of another client. Retry later.",
                code="store_unavailable",
            )
        if isinstance(error, exceptions.AuthError):
            cause = f"rejected the password of user {self.user!r}" if self.has_password else "requires a password"
            return StoreError(f"{server} {cause}. Set NEO4J_USERNAME and NEO4J_PASSWORD.", code="store_unavailable")
        if isinstance(error, exceptions.IncompleteCommit):
            return StoreError(
                f"The connection to {self.address} was lost during a commit, which may have succeeded. "
                "Check `kgrank layers` and `kgrank runs`.",
                code="store_unavailable",
            )
        if isinstance(error.__cause__, exceptions.WriteServiceUnavailable) or code.endswith("NotALeader"):
            return ReadOnlyError(f"{server} has no cluster member that accepts writes.")
        if isinstance(error, exceptions.ServiceUnavailable | exceptions.SessionExpired):
            return StoreError(
                f"Cannot reach {server}. Check the address, and that the server is running (docker compose up).",
                code="store_unavailable",
            )
        if code.endswith("DatabaseNotFound"):
            return StoreError(
                f"{server} has no database {self.database!r}. Check NEO4J_DATABASE.", code="store_unavailable"
            )
        if "ReadOnly" in code or code.endswith("Forbidden"):
            return ReadOnlyError(f"{server} denies write access to user {self.user!r}.")
        if "Deadlock" in code:
            return DeadlockError(
                f"Deadlock with another client that modifies the same nodes in {self.address}. Retry the operation.",
                code="store_busy",
            )
        if code.endswith("TransactionLogError"):
            return StoreError(
                f"{server} could not write its transaction log. Its disk may be full: free space, and restart it."
            )
        if "Memory" in code:
            return StoreError(
                f"{server} ran out of memory. Increase server.memory.heap.max_size or the limit named here: {message}",
                code="limit_exceeded",
            )
        return StoreError(f"{server} reported: {message}")


class Transaction:
    def __init__(self, address: str, call_driver: Callable[..., Any], transaction: neo4j.Transaction):
        self.address, self._call_driver, self._transaction = address, call_driver, transaction
        self.has_changes = False  # set only if the commit is certain to change data; see `track_commit`

    def run(self, cypher: str, parameters: dict[str, Any] | None = None, *, waiting_for: str | None = None) -> Rows:
        return list(self._call_driver(lambda: fetch_rows(self._transaction.run(cypher, parameters)), waiting_for))

    def rollback(self) -> None:
        self._call_driver(self._transaction.rollback)


def fetch_rows(result: neo4j.Result) -> Rows:
    """Faster than `Result.data`, which visits every item of every list."""
    return [dict(zip(record.keys(), tuple.__iter__(record), strict=True)) for record in result]
