"""Run a command, and kill it just before a database statement. Arguments: TEXT OCCURRENCE COMMAND..."""

import itertools
import os
import signal
import sys

import ladybug
import neo4j

import kg.store.neo4j.session
from kg.cli import run

SMALL_BATCH_ROWS = 20  # so that a small graph is written in several transactions


def intercept_statement(text, occurrence, callback):
    """Call `callback` before either database receives the `occurrence`-th statement that contains `text`."""
    counter = itertools.count(1)

    def wrap_method(method):
        def run_statement(self, *arguments, **options):
            if text in str(arguments[:1]) and next(counter) == occurrence:
                callback()
            return method(self, *arguments, **options)

        return run_statement

    ladybug.Connection.execute = wrap_method(ladybug.Connection.execute)
    neo4j.Transaction.run = wrap_method(neo4j.Transaction.run)


if __name__ == "__main__":
    kg.store.neo4j.session.MAX_BATCH_ROWS = SMALL_BATCH_ROWS
    intercept_statement(sys.argv[1], int(sys.argv[2]), lambda: os.kill(os.getpid(), signal.SIGKILL))
    sys.exit(run(sys.argv[3:]))
