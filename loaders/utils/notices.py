"""Typed notices. Each goes to the logger `kgrank`, and to the result of the call that is in progress."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, Self

from .messages import sanitise_message

type Level = Literal["info", "warning"]
LOGGER = logging.getLogger("kgrank")
_COLLECTORS: ContextVar[tuple[list[Notice], ...]] = ContextVar("collectors", default=())
_RECORDED: ContextVar[list[Notice] | None] = ContextVar("recorded", default=None)
_DEFERRED: ContextVar[list[Notice] | None] = ContextVar("deferred", default=None)
_WARNED_CODES: ContextVar[set[str] | None] = ContextVar("warned_codes", default=None)


class Notice(str):
    """The text of a notice, with its `level`, a `code` that identifies its kind, and the values in `fields`."""

    level: Level
    code: str
    fields: dict[str, Any]

    @classmethod
    def from_message(cls, level: Level, code: str, message: str, /, **fields: Any) -> Self:
        notice = cls(sanitise_message(message))
        notice.level, notice.code, notice.fields = level, code, fields
        return notice


class NoticeLog:
    def info(self, code: str, message: str, /, **fields: Any) -> None:
        self.emit(Notice.from_message("info", code, message, **fields))

    def warning(self, code: str, message: str, /, **fields: Any) -> None:
        self.emit(Notice.from_message("warning", code, message, **fields))

    def warn_once(self, code: str, message: str, /, **fields: Any) -> None:
        """One warning per `code` and public call, for code that a call runs many times."""
        if (codes := _WARNED_CODES.get()) is not None:
            if code in codes:
                return
            codes.add(code)
        self.warning(code, message, **fields)

    def emit(self, notice: Notice) -> None:
        """The collectors receive it whatever the logger's level."""
        if (recorded := _RECORDED.get()) is not None:
            recorded.append(notice)
        if (deferred := _DEFERRED.get()) is not None:
            deferred.append(notice)
            return
        for notices in _COLLECTORS.get():
            notices.append(notice)
        LOGGER.log(logging.INFO if notice.level == "info" else logging.WARNING, notice)


log = NoticeLog()


@contextmanager
def collect_notices() -> Iterator[list[Notice]]:
    notices: list[Notice] = []
    warned_codes = _WARNED_CODES.get()
    with (
        _COLLECTORS.set((*_COLLECTORS.get(), notices)),
        _WARNED_CODES.set(set() if warned_codes is None else warned_codes),
    ):
        yield notices


@contextmanager
def record_notices() -> Iterator[list[Notice]]:
    """Yield the notices of this block, including deferred ones, so that a cache can emit them again."""
    recorded: list[Notice] = []
    with _RECORDED.set(recorded):
        yield recorded


@contextmanager
def defer_notices() -> Iterator[list[Notice]]:
    """Yield the notices that will be emitted on exit, so that the caller can insert others before them."""
    if (deferred := _DEFERRED.get()) is not None:  # the outermost block emits them
        yield deferred
        return
    deferred = []
    try:
        with _DEFERRED.set(deferred):
            yield deferred
    finally:
        for notice in deferred:
            log.emit(notice)
