"""A progress bar on stderr, if that is a terminal. Of nested or concurrent tasks, only the first displays one."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress

from .messages import sanitise_message

_DISPLAY_LOCK = threading.Lock()


@contextmanager
def show_progress(label: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """Yields the function that advances the bar."""
    if not (sys.stderr.isatty() and _DISPLAY_LOCK.acquire(blocking=False)):
        yield lambda _: None
        return

    try:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(sanitise_message(label)), total=total)
            yield lambda steps: bar.advance(task, steps)
    finally:
        _DISPLAY_LOCK.release()
