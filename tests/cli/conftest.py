from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def store_snapshots():
    return {}


@pytest.fixture
def loaded_store(kgrank, toy_files, store_snapshots):
    """`kgrank.db` with the toy layers. It is loaded once and then copied, which is much faster."""
    path = Path("kgrank.db")
    if "toy" in store_snapshots:
        path.write_bytes(store_snapshots["toy"])
    else:
        assert kgrank("load", toy_files).table["kept"].tolist() == [5, 4, 3, 4]
        store_snapshots["toy"] = path.read_bytes()
    return path
