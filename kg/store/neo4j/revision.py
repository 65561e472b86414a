"""Detect commits by any client from Neo4j's transaction IDs, which rise by one with each commit that changes data.

`SHOW DATABASES` reports no `lastCommittedTxn` on a standalone server, so the ID is read from a bookmark.
"""

import base64
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import neo4j

# A bookmark is "FB:" and base64 PackStream: a list of (database UUID, transaction ID), and a list of remote graphs.
BOOKMARK_ENTRY = re.compile(rb"\xcc\x10(.{16})([\x00-\x7f]|\xc9.{2}|\xca.{4}|\xcb.{8})", re.DOTALL)
_PRESERVED_TRACKER: ContextVar[RevisionTracker | None] = ContextVar("preserved_tracker", default=None)


class LogPosition(NamedTuple):
    """The position of a database's transaction log."""

    identity: tuple[str, frozenset[bytes]]  # the store ID and the database UUIDs
    commit_count: int


class RevisionTracker:
    """Issues a new revision when the database has more new commits than were made inside `preserve_revision`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._expected_position: LogPosition | None = None
        self._revision = object()

    def get_revision(self, read_position: Callable[[], LogPosition | None]) -> object | None:
        with self._lock:
            position = read_position()
            if position != self._expected_position:
                self._revision, self._expected_position = object(), position
            return self._revision if position else None

    def preserve_revision(self) -> AbstractContextManager[object]:
        """Applies to the current context only, so a load on another thread still changes the revision."""
        return _PRESERVED_TRACKER.set(self)

    @contextmanager
    def track_commit(self) -> Iterator[None]:
        """The commit must be certain to consume a transaction ID: a no-op would mask a commit by another client."""
        if _PRESERVED_TRACKER.get() is not self:
            yield
            return
        with self._lock:  # no position may be read between the commit and its count
            yield
            if position := self._expected_position:
                self._expected_position = LogPosition(position.identity, position.commit_count + 1)


def read_log_position(session: neo4j.Session) -> LogPosition | None:
    """One query. Its bookmark also makes later sessions wait until the commits that it counts are visible."""
    store_id = session.run("CALL db.info() YIELD id RETURN id").single(strict=True)["id"]
    bookmarks = list(session.last_bookmarks().raw_values)
    if len(bookmarks) != 1 or not (transaction_ids := parse_bookmark(bookmarks[0])):
        return None
    return LogPosition((store_id, frozenset(transaction_ids)), sum(transaction_ids.values()))


def parse_bookmark(bookmark: str) -> dict[bytes, int] | None:
    """The last transaction ID by database UUID. The encoding is undocumented, so any deviation gives None."""
    try:
        data = base64.b64decode(bookmark.removeprefix("FB:"), validate=True)
    except ValueError:
        return None
    entries = BOOKMARK_ENTRY.findall(data)
    if not 0 < len(entries) < 16 or BOOKMARK_ENTRY.sub(b"", data) != bytes([0x90 + len(entries), 0x90]):
        return None
    return {uuid: int.from_bytes(integer[1:] or integer) for uuid, integer in entries}
