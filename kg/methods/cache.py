"""A disk cache for embeddings and trained models, keyed by all of their inputs, and the lock that serialises training.

The cache directory can be deleted at any time.
"""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

from loaders import check_cancelled, get_cache_directory

MAX_FILE_COUNT, MAX_CACHE_BYTES = 40, 2 << 30
ARRAY_COUNT_KEY = "arrays"  # stored in the file, because no checksum covers the zip directory
LOCK_POLL_SECONDS = 0.05
type Arrays = dict[str, NDArray[Any]]

_TRAINING_LOCK = threading.Lock()
# Unlike the owner of an RLock, this is inherited by the tasks that a training run starts on other threads.
_HAS_TRAINING_LOCK = ContextVar("has_training_lock", default=False)


def load_or_compute(compute: Callable[[], Arrays], *key: str | bytes) -> Arrays:
    """On a cache miss, `compute` runs under the process-wide training lock. A cache hit never waits."""
    digest = hashlib.sha256(b"\0".join(part.encode() if isinstance(part, str) else part for part in key))
    path = get_cache_directory() / "models" / f"{digest.hexdigest()[:32]}.npz"
    if (arrays := _read_entry(path)) is not None:
        return arrays
    with hold_training_lock():
        if (arrays := _read_entry(path)) is None:  # the previous holder may have written it
            arrays = compute()
            with suppress(OSError):  # an unwritable cache only costs time
                path.parent.mkdir(parents=True, exist_ok=True)
                _write_atomically(arrays | {ARRAY_COUNT_KEY: np.array(len(arrays))}, path)
                _evict_lru_entries(path.parent)
    return arrays


@contextmanager
def hold_training_lock() -> Iterator[None]:
    """Reentrant, also for the tasks that the holder starts. A cancellation ends the wait."""
    check_cancelled()
    if _HAS_TRAINING_LOCK.get():
        yield
        return
    while not _TRAINING_LOCK.acquire(timeout=LOCK_POLL_SECONDS):
        check_cancelled()
    try:
        with _HAS_TRAINING_LOCK.set(True):
            yield
    finally:
        _TRAINING_LOCK.release()


def _read_entry(path: Path) -> Arrays | None:
    # A corrupt file can raise almost anything: zipfile, zlib and numpy's parser each have their own exceptions.
    with suppress(Exception), np.load(path, allow_pickle=False) as archive:
        arrays = dict(archive)
        if arrays.pop(ARRAY_COUNT_KEY) == len(arrays):
            with suppress(OSError):
                os.utime(path)
            return arrays
    return None


def _write_atomically(arrays: Arrays, path: Path) -> None:
    """The temporary file has the same suffix, so that one left by a killed process is evicted eventually."""
    temporary_path = path.with_stem(f"{path.stem}.{uuid4().hex}")
    try:
        np.savez(temporary_path, allow_pickle=False, **arrays)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _evict_lru_entries(directory: Path) -> None:
    total_bytes = 0
    for index, path in enumerate(sorted(directory.glob("*.npz"), key=os.path.getmtime, reverse=True)):
        total_bytes += path.stat().st_size
        if index >= MAX_FILE_COUNT or (index and total_bytes > MAX_CACHE_BYTES):
            path.unlink()


def load_or_compute_record[Record](
    record_type: type[Record], compute: Callable[[], Record], *key: str | bytes
) -> Record:
    """For named tuples and lists of arrays, sparse matrices and text. No pickle is read, so no file can run code."""
    return _unflatten_value(record_type, load_or_compute(lambda: dict(_flatten_value(compute(), "")), *key), "")


def _flatten_value(value: Any, prefix: str) -> Iterator[tuple[str, NDArray[Any]]]:
    if hasattr(value, "indptr"):
        value = value.data, value.indices, value.indptr, np.array(value.shape)
    if isinstance(value, tuple | list):
        yield prefix + "count", np.array(len(value))
        for index, item in enumerate(value):
            yield from _flatten_value(item, f"{prefix}{index}.")
    else:
        yield prefix, np.asarray(value)


def _unflatten_value(value_type: Any, arrays: Arrays, prefix: str) -> Any:
    if prefix in arrays:
        return arrays[prefix].item() if value_type in (str, int, bool) else arrays[prefix]
    keys = [f"{prefix}{index}." for index in range(arrays[prefix + "count"])]
    if value_type is sparse.csr_array:
        *parts, shape = (arrays[key] for key in keys)
        return sparse.csr_array(tuple(parts), shape=tuple(shape))
    if get_origin(value_type) is list:
        return [_unflatten_value(get_args(value_type)[0], arrays, key) for key in keys]
    fields = zip(get_type_hints(value_type).values(), keys, strict=True)
    return value_type(*(_unflatten_value(field_type, arrays, key) for field_type, key in fields))
