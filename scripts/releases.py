"""Install a released kgrank from the git history, with the Python and the locked dependencies that it supported."""

import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

from scripts.neo4j_server import JAR_CACHE_DIRECTORY

ROOT = Path(__file__).parents[1]
RELEASE_COMMITS = {1: "7bdc1a1", 2: "ade50f0"}  # by store format
RELEASE_PYTHON = "3.14"  # LadybugDB 0.22 has no wheel for 3.15


def install_release(store_format: int) -> Path:
    """Return the release's Python interpreter. The installation is cached, with its compiled kernels."""
    commit = RELEASE_COMMITS[store_format]
    directory = JAR_CACHE_DIRECTORY.parent / "releases" / commit
    directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / ".lock"):
        if not (archive := directory / "source.tar").exists():
            subprocess.run(["git", "archive", "--output", directory / "partial.tar", commit], cwd=ROOT, check=True)
            shutil.unpack_archive(directory / "partial.tar", directory)
            (directory / "partial.tar").rename(archive)
        command = ["uv", "sync", "--quiet", "--frozen", "--no-dev", "--python", RELEASE_PYTHON]
        subprocess.run(command, cwd=directory, check=True)
    return directory / ".venv" / "bin" / "python"
