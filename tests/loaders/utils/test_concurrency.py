"""The shared executor."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from loaders import CancelledError, cancel_on, collect_notices, log, map_blocks, map_ordered
from loaders.utils.concurrency import get_thread_count


def test_nested_maps_do_not_deadlock():
    def sum_products(factor):
        return sum(map_ordered(lambda value: factor * value, range(20)))

    assert list(map_ordered(sum_products, range(20))) == [factor * 190 for factor in range(20)]


def test_concurrent_callers_share_the_worker_threads():
    def list_threads(_):
        return set(map_ordered(lambda _: threading.current_thread().name, range(50)))

    with ThreadPoolExecutor(8, "caller") as callers:
        names = set().union(*callers.map(list_threads, range(8)))
    assert 0 < len({name for name in names if not name.startswith("caller")}) <= get_thread_count()


def test_notices_of_tasks_reach_the_caller():
    with collect_notices() as notices:
        list(map_ordered(lambda number: log.info("counted", str(number)), range(5)))
    assert sorted(notices) == [*"01234"]


def test_cancellation_skips_the_remaining_blocks():
    event, blocks = threading.Event(), []
    with cancel_on(event), pytest.raises(CancelledError):
        list(map_blocks(lambda block: (blocks.append(block), event.set()), range(1000), 1, "Test"))
    assert len(blocks) <= get_thread_count() + 2
