"""Run commands in child processes that a test can signal. They fork from a server that has already imported kgrank."""

import multiprocessing
import os
import resource
import signal
import threading
from pathlib import Path

import kg.store.embedded.database
import kg.store.neo4j.bolt
import kg.store.neo4j.session
from kg.cli import run
from tests.support.kill_at_statement import SMALL_BATCH_ROWS, intercept_statement

TIMEOUT_SECONDS = 60
STDERR_FILE = Path("children.stderr")
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [__name__, "kg.api.graph", "kg.core.ranks", "kg.methods.walk.scorer", "loaders.dispatch"]
)


def run_child(directory, environment, arguments, ready_event, pause_at=None, max_file_bytes=0, batch_rows=None):
    """Sets `ready_event` when the first write begins or, with `pause_at`, when it pauses before that statement."""
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(os.open(STDERR_FILE, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    interrupt_event = threading.Event()

    def handle_interrupt(*_):
        interrupt_event.set()
        raise KeyboardInterrupt

    def pause_until_interrupt():
        ready_event.set()
        interrupt_event.wait(TIMEOUT_SECONDS)

    def wrap_method(method):
        return lambda *arguments, **options: (ready_event.set(), method(*arguments, **options))[1]

    signal.signal(signal.SIGINT, handle_interrupt)
    if max_file_bytes:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
    if batch_rows:
        kg.store.neo4j.session.MAX_BATCH_ROWS = batch_rows
    if pause_at:
        intercept_statement(*pause_at, pause_until_interrupt)
    else:
        kg.store.embedded.database.EmbeddedDatabase._open_transaction = wrap_method(
            kg.store.embedded.database.EmbeddedDatabase._open_transaction
        )
        kg.store.neo4j.bolt.BoltClient.begin_transaction = wrap_method(kg.store.neo4j.bolt.BoltClient.begin_transaction)
    os._exit(run(arguments))


def start_command(arguments, **options):
    """Returns the process and its `ready_event`. `options` are those of `run_child`."""
    ready_event = CONTEXT.Event()
    child_arguments = Path.cwd(), dict(os.environ), [*map(str, arguments)], ready_event
    process = CONTEXT.Process(daemon=True, target=run_child, args=child_arguments, kwargs=options)
    process.start()
    return process, ready_event


def wait_for_exit(process):
    process.join(TIMEOUT_SECONDS)
    exit_code = process.exitcode
    process.kill()
    assert exit_code is not None, f"The command did not exit within {TIMEOUT_SECONDS} s."
    assert "Traceback" not in STDERR_FILE.read_text()
    return exit_code


def run_concurrently(commands):
    """Returns the exit codes."""
    children = [start_command(arguments) for arguments in commands]
    return [wait_for_exit(process) for process, _ in children]


def signal_before_statement(signal_number, text, occurrence, arguments):
    """Signal a command while it is paused before a statement, and return its exit code."""
    process, ready_event = start_command(arguments, pause_at=(text, occurrence), batch_rows=SMALL_BATCH_ROWS)
    assert ready_event.wait(TIMEOUT_SECONDS), f"The command did not reach occurrence {occurrence} of {text!r}."
    os.kill(process.pid, signal_number)
    return wait_for_exit(process)


def kill_before_statement(text, occurrence, *arguments):
    assert signal_before_statement(signal.SIGKILL, text, occurrence, arguments) == -signal.SIGKILL
