"""The location of the cache directory."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory() -> Path:
    return Path(os.environ.get("KGRANK_CACHE") or user_cache_path("kgrank"))
