"""The errors that a user can act on. Each message gives a cause and a remedy."""

from os import PathLike
from typing import Any, Literal

from .messages import sanitise_message
from .urls import redact_secrets

type ErrorCode = Literal[
    "invalid_input",  # the content of a file or an argument
    "invalid_option",  # a value out of range, or options that conflict
    "unknown_name",  # of a layer, run, method, format, query or sheet
    "unknown_node",
    "name_in_use",
    "ambiguous_table",
    "unreadable_file",
    "download_failed",
    "limit_exceeded",
    "insufficient_data",  # the graph or the seeds lack what the method needs
    "stale_run",
    "store_error",
    "store_unavailable",
    "store_busy",
    "cluster_error",
    "cancelled",
]


class KgrankError(Exception):
    """The base of kgrank's errors. `code` identifies the kind of error, and `fields` has its values."""

    code: ErrorCode

    def __init__(self, message: str, *, code: ErrorCode | None = None, **fields: Any):
        super().__init__(sanitise_message(redact_secrets(message)))
        self.code, self.fields = code or self.code, fields


class InputError(KgrankError, ValueError):
    """A file, option or parameter is invalid. Nothing was changed."""

    code: ErrorCode = "invalid_input"

    def __init__(
        self,
        message: str,
        path: str | PathLike[str] | None = None,
        line: int | None = None,
        *,
        code: ErrorCode | None = None,
        **fields: Any,
    ):
        location: dict[str, Any] = {} if path is None else {"path": redact_secrets(str(path))}
        location |= {} if line is None else {"line": int(line)}
        prefix = ":".join(map(str, location.values()))
        super().__init__(f"{prefix}: {message}" if prefix else message, code=code, **location, **fields)


class CancelledError(KgrankError):
    """The event of `cancel_on` was set."""

    code: ErrorCode = "cancelled"
