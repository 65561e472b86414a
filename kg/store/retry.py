"""Interruptible waits, and bounded retries after a deadlock."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context

from kg.errors import log

from .database import DeadlockError

NOTICE_DELAY_SECONDS = 1.5
MAX_ATTEMPTS = 50
THREAD_NAME = "kgrank store"


def run_in_background[Result](function: Callable[[], Result]) -> Future[Result]:
    """Run `function` on a daemon thread, so that a blocked call does not keep the process alive."""
    future: Future[Result] = Future()

    def resolve_future() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=resolve_future, name=THREAD_NAME, daemon=True, context=copy_context()).start()
    return future


def is_background_thread() -> bool:
    return threading.current_thread().name == THREAD_NAME


def wait_with_notice[Result](
    function: Callable[[], Result], notice: str, delay_seconds: float = NOTICE_DELAY_SECONDS
) -> Result:
    """Log `notice` if `function` is slow. Ctrl-C interrupts only the wait, so the caller must cancel the call."""
    future = run_in_background(function)
    if not wait([future], delay_seconds).done:
        log.warning("store_waiting", f"{notice} Press Ctrl-C to cancel.")
    return future.result()


def retry_on_deadlock[Result](function: Callable[[], Result]) -> Result:
    """The server resolves a deadlock by rolling back one transaction, which is then safe to retry."""
    for _ in range(MAX_ATTEMPTS - 1):
        with suppress(DeadlockError):
            return function()
    return function()
