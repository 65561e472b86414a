"""Detect writes to the embedded store from file metadata, without opening the database."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

LOG_SUFFIXES = (".wal", ".shadow", ".wal.checkpoint")
SECOND_NS = 10**9
MAX_TIMESTAMP_RESOLUTION_NS = 2 * SECOND_NS  # of FAT

# Makes the replacement of a file and the update of its alias one step for other threads.
_REPLACE_LOCK = threading.Lock()
_PRESERVING_TRACKER: ContextVar[RevisionTracker | None] = ContextVar("preserving_tracker", default=None)


class FileStatus(NamedTuple):
    device: int
    inode: int
    size: int
    mtime_ns: int
    ctime_ns: int


type Signature = tuple[FileStatus | None, ...]  # of the logs and then the database file; None for a missing file


class RevisionTracker:
    """The revision is the signature of the files, or the earlier signature that a preserving write made it alias."""

    def __init__(self, path: Path):
        self._path = path
        # A checkpoint moves data from the logs into the database file, so this order cannot miss a committed write.
        self._paths = [f"{path}{suffix}" for suffix in (*LOG_SUFFIXES, "")]
        self._aliases: dict[Signature | None, Signature] = {}  # at most one

    def get_revision(self) -> Signature | None:
        with _REPLACE_LOCK:
            signature = self.read_signature()
            return self._aliases.get(signature, signature)

    @contextmanager
    def preserve_revision(self) -> Iterator[None]:
        """Applies only to the writes of the calling thread."""
        with _PRESERVING_TRACKER.set(self):
            yield

    def cancel_preservation(self) -> None:
        """Until the enclosing `preserve_revision` exits."""
        _PRESERVING_TRACKER.set(None)

    def read_signature(self) -> Signature | None:
        """None if the next write might leave the signature unchanged."""
        now_ns = time.time_ns()
        try:
            signature = tuple(map(_read_status, self._paths))
        except OSError:
            return None
        for status in filter(None, signature):
            if status.mtime_ns % SECOND_NS == 0 and now_ns - status.mtime_ns <= MAX_TIMESTAMP_RESOLUTION_NS:
                return None  # a file system with coarse timestamps, and a write within the current interval
        return signature

    def replace_file(self, copy_path: Path, source_signature: Signature | None) -> None:
        """Rename a modified copy of the file with `source_signature` over it. The caller holds the write lock."""
        with _REPLACE_LOCK:
            copy_status, old_signature = _read_status(str(copy_path)), self.read_signature()
            copy_path.replace(self._path)
            new_signature = self.read_signature()
            if _PRESERVING_TRACKER.get() is not self or not (copy_status and old_signature and new_signature):
                return
            # Other programs ignore the write lock, and may have written in place. The rename changes only the ctime.
            *log_statuses, status = new_signature
            is_copy_unmodified = status and status._replace(ctime_ns=copy_status.ctime_ns) == copy_status
            if old_signature == source_signature and is_copy_unmodified and not any(log_statuses):
                self._aliases = {new_signature: self._aliases.get(old_signature, old_signature)}


def _read_status(path: str) -> FileStatus | None:
    try:
        status = os.stat(path)  # noqa: PTH116  (constructing a Path would double the cost)
    except FileNotFoundError:
        return None
    return FileStatus(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
