"""The executor that all calls share, and cancellation. Blocks never depend on the thread count, so results do not."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import Any

from .errors import CancelledError
from .progress import show_progress

THREAD_NAME_PREFIX = "kgrank worker"
QUEUE_TIMEOUT_SECONDS = 1.0
_CANCEL_EVENT: ContextVar[threading.Event | None] = ContextVar("cancel_event", default=None)


def get_thread_count() -> int:
    """NUMBA_NUM_THREADS, or else the cores that this process may use."""
    setting = os.environ.get("NUMBA_NUM_THREADS", "")
    return (int(setting) if setting.isdecimal() else 0) or os.process_cpu_count() or 1


@cache
def _get_executor(thread_count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count, THREAD_NAME_PREFIX)


@contextmanager
def cancel_on(event: threading.Event) -> Iterator[None]:
    """Let another thread stop the calls in this block by setting `event`. They then raise `CancelledError`."""
    with _CANCEL_EVENT.set(event):
        yield


def check_cancelled() -> None:
    if (event := _CANCEL_EVENT.get()) and event.is_set():
        raise CancelledError("The call was cancelled.")


class Task[Result]:
    """A call on the shared executor, with the caller's context variables."""

    def __init__(self, function: Callable[..., Result], *arguments: Any):
        self._call: Callable[[], Result] = partial(copy_context().run, function, *arguments)
        self.future = _get_executor(get_thread_count()).submit(self._call)

    def get_result(self) -> Result:
        """The caller runs a task that is still queued, so that nested tasks cannot deadlock the executor."""
        is_worker = threading.current_thread().name.startswith(THREAD_NAME_PREFIX)
        if not is_worker:
            wait([self.future], QUEUE_TIMEOUT_SECONDS)
        return self._call() if self.future.cancel() else self.future.result()

    def cancel_or_wait(self) -> None:
        if not self.future.cancel():
            wait([self.future])


def map_ordered[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], max_pending: int | None = None
) -> Iterator[Result]:
    """Only `max_pending` items run ahead of the consumer, which bounds memory and the delay of a cancellation."""
    max_pending = get_thread_count() + 1 if max_pending is None else max_pending
    pending: deque[Task[Result]] = deque()
    try:
        for item in items:
            check_cancelled()
            pending.append(Task(function, item))
            if len(pending) > max_pending:
                yield pending.popleft().get_result()
        while pending:
            check_cancelled()
            yield pending.popleft().get_result()
    finally:
        running = [task.future for task in pending if not task.future.cancel()]
        if not isinstance(sys.exception(), KeyboardInterrupt):  # no task outlives an error, and Ctrl-C acts at once
            wait(running)


def map_blocks[Item, Result](
    function: Callable[[Sequence[Item]], Result],
    items: Sequence[Item],
    block_size: int,
    label: str,
    threads: int | None = None,
) -> Iterator[Result]:
    """The results in order, with a progress bar. `threads` limits how many blocks run at once."""
    check_cancelled()
    if 0 < len(items) <= block_size:
        yield function(items)
        return
    blocks = (items[start : start + block_size] for start in range(0, len(items), block_size))
    with show_progress(label, len(items)) as advance:
        for result in map_ordered(function, blocks, threads - 1 if threads else None):
            yield result
            advance(block_size)
