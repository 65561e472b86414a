"""Open the embedded store's file, and modify it atomically.

After a kill or on a full disk, LadybugDB's recovery can leave a partial bulk copy or a corrupt file. Each write
therefore modifies a copy, which is then renamed over the file. Readers never wait for it.
"""

import os
import shutil
import struct
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO
lazy import fcntl
lazy import resource

import filelock
import ladybug

from kg.errors import StoreError, log
from kg.output.files import copy_permissions
from kg.store.retry import MAX_ATTEMPTS, NOTICE_DELAY_SECONDS

from .revision import LOG_SUFFIXES, RevisionTracker, Signature

LOCK_TIMEOUT_SECONDS = 60.0  # for a lock that another process holds
POLL_INTERVAL_SECONDS = 0.05
MAX_SMALL_FILE_BYTES = 1 << 27
MAX_DATABASE_BYTES = 1 << 40  # each open database reserves this much address space

type FileVersion = tuple[int, int] | None  # the inode and mtime; None for a missing file

# The threads of one process wait for these without a timeout.
_WRITER_LOCKS: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


class StoreFile:
    def __init__(self, path: Path):
        self.path, self.location = path.resolve(), str(path)
        self.revisions = RevisionTracker(self.path)

    @contextmanager
    def open_read_only(self, *, use_default_buffer_pool: bool) -> Iterator[ladybug.Database]:
        """A read must not create a missing file, so it then gets an empty in-memory database."""
        if not self.path.exists():
            with self._open_database(None, MAX_SMALL_FILE_BYTES, read_only=False) as database:
                yield database
            return
        pool_bytes = self._get_buffer_pool_bytes(use_default_buffer_pool)
        for _ in range(MAX_ATTEMPTS):
            with (
                self._hold_read_lock() as version,
                self._open_database(self.path, pool_bytes, read_only=True) as database,
            ):
                if self.read_version() == version:  # otherwise the file was replaced while it was being opened
                    yield database
                    return
        raise self._make_busy_error()

    @contextmanager
    def open_copy(self, *, use_default_buffer_pool: bool, empty: bool = False) -> Iterator[ladybug.Database]:
        """A writable copy of the store, or an `empty` database, which replaces the store on exit.

        The caller must checkpoint. Closing also checkpoints, but suppresses a failure.
        """
        if not os.access(self.path.parent, os.W_OK) or (self.path.exists() and not os.access(self.path, os.W_OK)):
            raise StoreError(f"Cannot write to {self.location}. Its directory must exist, and both must be writable.")
        copy_path = self._get_sibling_path(".next")
        try:
            with self._hold_write_lock(), ExitStack() as stack:
                stack.callback(_delete_database_files, copy_path)
                _delete_database_files(copy_path)
                if any(Path(f"{self.path}{suffix}").exists() for suffix in LOG_SUFFIXES):
                    self._open_database(self.path, None, read_only=False).close()  # replays another program's log
                signature = self.revisions.read_signature()
                if version := self.read_version():
                    copy_path.touch(0o600)
                    copy_permissions(copy_path, source=self.path)
                    if not empty:
                        shutil.copyfile(self.path, copy_path)
                    stack.enter_context(self._hold_read_lock())
                pool_bytes = self._get_buffer_pool_bytes(use_default_buffer_pool)
                with self._open_database(copy_path, pool_bytes, read_only=False) as database:
                    yield database
                with copy_path.open("rb+") as file:
                    os.fsync(file.fileno())
                if self.read_version() != version:
                    raise self._make_busy_error()
                self._retry_until_unlocked(partial(self._replace_file, copy_path, signature))
        except OSError as error:
            raise StoreError(f"Cannot write to {self.location} ({error.strerror}). Nothing was changed.") from error

    def read_version(self) -> FileVersion:
        return ((status := self.path.stat()).st_ino, status.st_mtime_ns) if self.path.exists() else None

    @contextmanager
    def _hold_write_lock(self) -> Iterator[None]:
        # The lock file is empty, and every user who may write to the store must be able to open it.
        file_lock = filelock.FileLock(self._get_sibling_path(".writing"), mode=0o666)
        thread_lock = _WRITER_LOCKS[self.path]
        if not thread_lock.acquire(timeout=NOTICE_DELAY_SECONDS):
            self._log_wait("for another thread to finish writing to")
            thread_lock.acquire()
        try:
            self._retry_until_unlocked(partial(file_lock.acquire, blocking=False))
            yield
        finally:
            file_lock.release()
            thread_lock.release()

    @contextmanager
    def _hold_read_lock(self) -> Iterator[FileVersion]:
        """Exclude programs that write in place with LadybugDB, whose own readers ignore the writer's lock."""
        version = self.read_version()
        if sys.platform == "win32" or not self.path.is_file():  # Windows locks are mandatory
            yield version
            return
        with self.path.open("rb") as file:
            self._retry_until_unlocked(partial(_acquire_read_lock, file))
            yield version

    def _replace_file(self, copy_path: Path, source_signature: Signature | None) -> None:
        try:
            self.revisions.replace_file(copy_path, source_signature)
        except PermissionError:
            if sys.platform == "win32":  # where a file cannot be replaced while a reader has it open
                raise BlockingIOError from None
            raise

    def _retry_until_unlocked(self, function: Callable[[], object]) -> None:
        start, is_logged = time.monotonic(), False
        while (elapsed_seconds := time.monotonic() - start) < LOCK_TIMEOUT_SECONDS:
            with suppress(BlockingIOError, filelock.Timeout):
                function()
                return
            if elapsed_seconds > NOTICE_DELAY_SECONDS and not is_logged:
                self._log_wait(f"up to {LOCK_TIMEOUT_SECONDS:g} s for another process to finish with")
                is_logged = True
            time.sleep(POLL_INTERVAL_SECONDS)
        raise self._make_busy_error()

    def _log_wait(self, reason: str) -> None:
        log.warning("store_waiting", f"Waiting {reason} {self.location}. Press Ctrl-C to cancel.")

    def _get_buffer_pool_bytes(self, use_default: bool) -> int | None:
        """The time to open grows with the buffer pool. Only loads and user queries need LadybugDB's default size."""
        if use_default or not self.path.exists() or self.path.stat().st_size > MAX_SMALL_FILE_BYTES:
            return None
        return max(4 * MAX_SMALL_FILE_BYTES, 16 * self.path.stat().st_size)

    def _open_database(self, path: Path | None, pool_bytes: int | None, *, read_only: bool) -> ladybug.Database:
        """If `pool_bytes` is None, the buffer pool has LadybugDB's default size."""
        max_bytes = MAX_DATABASE_BYTES
        if limit := _get_free_address_space():  # LadybugDB reserves both sizes, and `max_bytes` must be a power of two
            pool_bytes = min(pool_bytes or limit, limit // 4)
            max_bytes = min(max_bytes, 1 << (limit // 6).bit_length() - 1)
        try:
            return ladybug.Database(
                path,
                read_only=read_only,
                buffer_pool_size=pool_bytes or 0,
                max_db_size=max_bytes,
                throw_on_wal_replay_failure=True,  # the default truncates a damaged write-ahead log
            )
        except RuntimeError as error:
            if "lock" in str(error).lower():  # LadybugDB has no error types or codes
                raise self._make_busy_error() from None
            message = f"Cannot open {self.location} as a kgrank store. {error}"
            raise StoreError(message, code="store_unavailable") from None

    def _get_sibling_path(self, suffix: str) -> Path:
        return self.path.with_name(f".{self.path.name}{suffix}")

    def _make_busy_error(self) -> StoreError:
        message = f"The store {self.location} is in use by another process. Wait for it to finish, or close it."
        return StoreError(message, code="store_busy")


def _acquire_read_lock(file: BinaryIO) -> None:
    """Lock the open file description. A process-wide `lockf` lock is released when any thread closes the file."""
    if sys.platform == "linux":
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_RDLCK, os.SEEK_SET, 0, 0, 0))
    else:  # on macOS and BSD, `flock` also conflicts with LadybugDB's record lock
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)


def _delete_database_files(path: Path) -> None:
    for suffix in ("", ".tmp", *LOG_SUFFIXES):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _get_free_address_space() -> int | None:
    """The bytes that remain under `ulimit -v`, which many clusters set. None if there is no limit."""
    if sys.platform != "linux" or (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) == resource.RLIM_INFINITY:
        return None
    used_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    return max(limit - used_bytes, MAX_SMALL_FILE_BYTES)
