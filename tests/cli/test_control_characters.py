"""Control characters from input files never reach the terminal."""

import os
import pty
import subprocess

import kg
from tests.support.environment import KGRANK


def test_control_characters_are_escaped_in_messages_and_terminal_output(kgrank, write):
    escape = "\x1b]0;title\x07\x9b2J"
    outcome = kgrank("load", write("a.tsv", f"gene\tx{escape}\nA\t1\nB\t2\n"), "--format", "attributes")
    assert outcome.code == 0
    assert outcome.err.replace("\n", "").isprintable()
    assert str(kg.InputError(f"no trait {escape}")).isprintable()
    controller_fd, terminal_fd = pty.openpty()
    subprocess.run([KGRANK, "query", f"RETURN 1 AS `x{escape}`"], stdout=terminal_fd, stderr=terminal_fd, check=True)
    output = os.read(controller_fd, 1 << 16).decode()
    assert "title" in output
    assert "\x1b]" not in output
