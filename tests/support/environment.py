"""Paths, and the tools that some tests require."""

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
KGRANK = str(Path(sys.executable).with_name("kgrank"))


def require_tool(available, reason):
    if not available:
        (pytest.fail if os.environ.get("KGRANK_SKIP_NOTHING") else pytest.skip)(reason)
