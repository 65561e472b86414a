"""The model cache: recovery from corrupt files, and the training lock."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

from kg.methods.cache import LOCK_POLL_SECONDS, load_or_compute
from loaders import Task, cancel_on
from loaders.utils.errors import CancelledError

ARRAYS = {"first": np.arange(5.0), "second": np.array(["a", "b"])}
TIMEOUT_SECONDS = 30
TRAINING_SCRIPT = f"""
import resource, signal, sys, numpy as np
from {load_or_compute.__module__} import {load_or_compute.__name__} as load
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[1]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
assert len(load(lambda: dict(large=np.ones(100_000)), "key")["large"]) == 100_000
"""


def is_intact(arrays):
    return arrays.keys() == ARRAYS.keys() and all(np.array_equal(arrays[name], ARRAYS[name]) for name in ARRAYS)


def fail_training():
    raise AssertionError("unexpected cache miss")


@contextmanager
def run_blocked_training():
    """Yield an executor. One of its threads trains the entry "blocked" until the block ends."""
    started, released = threading.Event(), threading.Event()

    def train_until_released():
        started.set()
        assert released.wait(TIMEOUT_SECONDS)
        return ARRAYS

    with ThreadPoolExecutor(3) as executor:
        future = executor.submit(load_or_compute, train_until_released, "blocked")
        try:
            assert started.wait(TIMEOUT_SECONDS)
            yield executor
        finally:
            released.set()
        assert is_intact(future.result(TIMEOUT_SECONDS))


@pytest.mark.filterwarnings("ignore")
def test_corruption_of_any_byte_never_yields_wrong_arrays(tmp_path):
    load_or_compute(lambda: ARRAYS, "key")
    (path,) = tmp_path.glob("cache/models/*")
    content = path.read_bytes()
    for index in range(len(content)):
        path.write_bytes(content[:index] + bytes([content[index] ^ 0x55]) + content[index + 1 :])
        assert is_intact(load_or_compute(lambda: ARRAYS, "key"))
    assert is_intact(load_or_compute(fail_training, "key"))


def test_full_disk_returns_the_model_and_leaves_no_file(tmp_path):
    assert subprocess.run([sys.executable, "-c", TRAINING_SCRIPT, "SIG_IGN"]).returncode == 0
    assert not list(tmp_path.glob("cache/models/*"))


def test_partial_file_of_a_killed_process_is_not_read(tmp_path):
    assert subprocess.run([sys.executable, "-c", TRAINING_SCRIPT, "SIG_DFL"]).returncode == -signal.SIGXFSZ
    assert list(tmp_path.glob("cache/models/*"))
    assert is_intact(load_or_compute(lambda: ARRAYS, "key"))


def test_concurrent_requests_for_one_model_train_it_once():
    with run_blocked_training() as executor:
        future = executor.submit(load_or_compute, fail_training, "blocked")
        time.sleep(3 * LOCK_POLL_SECONDS)
        assert not future.done()
    assert is_intact(future.result())


def test_different_models_are_not_trained_concurrently():
    with run_blocked_training() as executor:
        future = executor.submit(load_or_compute, lambda: ARRAYS, "other")
        time.sleep(3 * LOCK_POLL_SECONDS)
        assert not future.done()
    assert is_intact(future.result())


def test_cache_hit_does_not_wait_for_the_training_lock():
    load_or_compute(lambda: ARRAYS, "other")
    with run_blocked_training() as executor:
        assert is_intact(executor.submit(load_or_compute, fail_training, "other").result(TIMEOUT_SECONDS))


def test_cancellation_ends_the_wait_for_the_training_lock():
    event = threading.Event()
    with run_blocked_training(), cancel_on(event), pytest.raises(CancelledError):
        threading.Timer(2 * LOCK_POLL_SECONDS, event.set).start()
        load_or_compute(fail_training, "other")


@pytest.mark.parametrize("uses_worker", [False, True])
def test_nested_training_does_not_deadlock(uses_worker):
    def train_inner_model():
        if uses_worker:
            return Task(load_or_compute, lambda: ARRAYS, "inner").future.result(TIMEOUT_SECONDS)
        return load_or_compute(lambda: ARRAYS, "inner")

    event = threading.Event()
    (watchdog := threading.Timer(TIMEOUT_SECONDS, event.set)).start()
    try:
        with cancel_on(event):
            assert is_intact(load_or_compute(train_inner_model, "outer"))
    finally:
        watchdog.cancel()


def test_failed_training_releases_the_lock():
    with pytest.raises(AssertionError, match="cache miss"):
        load_or_compute(fail_training, "key")
    with run_blocked_training():
        pass
    assert is_intact(load_or_compute(fail_training, "blocked"))
