"""Format the parts of a message: lists, counts, and options in the syntax of the front end."""

import re
import shlex
from collections.abc import Iterable, Mapping
from contextvars import ContextVar

# The command line sets it, so that messages name its options instead of the library's keywords.
IS_COMMAND_LINE = ContextVar("is_command_line", default=False)
MAX_WORD_LENGTH, MAX_LINE_LENGTH = 400, 5000
# Control characters other than tab and newline, and the overrides of text direction.
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def format_option(keyword: str, value: object = None) -> str:
    """A library keyword, with a value if one is given, as the user of the current front end would type it.

    >>> format_option("skip_unknown", True), format_option("column", {"id": "Gene"})
    ('skip_unknown=True', "column={'id': 'Gene'}")
    >>> with IS_COMMAND_LINE.set(True):
    ...     format_option("save", False), format_option("where", "padj<0.1"), format_option("column", {"id": "Gene"})
    ('--no-save', "--where 'padj<0.1'", '--column id=Gene')
    """
    if not IS_COMMAND_LINE.get():
        return f"`{keyword}`" if value is None else f"{keyword}={value!r}"
    name = keyword.strip("_").replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{name}" if value is False else f"--{name}"
    if isinstance(value, Mapping):
        return " ".join(f"--{name} {shlex.quote(f'{key}={item}')}" for key, item in value.items())
    arguments = map(str, value if isinstance(value, list | tuple) else [value])
    return f"--{name} {shlex.join(arguments)}"


def format_usage(command_line: str, library: str) -> str:
    """For advice in which a command and its library call differ by more than an option's syntax."""
    return command_line if IS_COMMAND_LINE.get() else library


def format_list(items: Iterable[object], max_count: int = 8) -> str:
    texts = [str(item) for item in items]
    suffix = f" and {len(texts) - max_count:,} more" if len(texts) > max_count else ""
    return ", ".join(texts[:max_count]) + suffix or "none"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def sanitise_message(message: str) -> str:
    r"""Escape control characters, and elide the middle of very long words and lines.

    >>> sanitise_message("trait \x1b[2J")
    'trait \\x1b[2J'
    """
    lines = (_truncate_middle(line, MAX_LINE_LENGTH) for line in message.split("\n"))
    message = re.sub(r"\S+", lambda word: _truncate_middle(word[0], MAX_WORD_LENGTH), "\n".join(lines))
    return CONTROL_CHARACTERS.sub(lambda character: ascii(character[0])[1:-1], message)


def _truncate_middle(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length // 2]}[...]{text[-max_length // 4 :]}"
