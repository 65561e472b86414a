"""The `kgrank` command. Each subcommand parses its options, calls the library and prints the result."""

import gc
import io
import logging
import os
import sys
from importlib import import_module

from kg.errors import KgrankError
from loaders import IS_COMMAND_LINE, LOGGER

from .app import app

INTERRUPTED_EXIT_CODE = 130

# Each module registers its commands, in the order of --help.
for _module in ("demo", "load", "rank", "loci", "explain", "evaluate", "enrich", "graph", "exchange"):
    import_module(f".{_module}", __name__)


def run(arguments: list[str]) -> int:
    """Run a command and return its exit code. This is the only handler that turns errors into messages."""
    previous_level = LOGGER.level
    LOGGER.addHandler(handler := logging.StreamHandler())
    LOGGER.setLevel(logging.INFO)
    try:
        with IS_COMMAND_LINE.set(True):
            app(arguments, prog_name="kgrank")
    except SystemExit as exit_request:
        return int(exit_request.code or 0)
    except (KgrankError, OSError) as error:
        LOGGER.error(f"Error: {error}")
    finally:
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(previous_level)
    return 1


def main() -> None:
    # Together these save 10% of `kgrank rank`: imports create long-lived objects, and compete for the GIL.
    gc.set_threshold(1_000_000)
    sys.setswitchinterval(0.0005)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # as in `--out`; Windows code pages cannot encode IFNγ
    exit_code = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # such as a closed pipe, for which the flush at exit would print an error
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if exit_code == INTERRUPTED_EXIT_CODE:
        os._exit(exit_code)  # a normal exit would join worker threads that may still be computing
    gc.freeze()  # the garbage collections at exit would otherwise take about a tenth of a ranking's CPU time
    sys.exit(exit_code)
