"""The only package that accesses a database."""

import os
import re
from os import PathLike, environ, fspath
from pathlib import Path

lazy from neo4j import Driver

from kg.errors import InputError

from .base import Store
from .managed import ManagedStore
lazy from .attached.store import AttachedStore
lazy from .embedded.database import EmbeddedDatabase
lazy from .neo4j.bolt import BoltClient
lazy from .neo4j.database import Neo4jDatabase

type FilePath = str | PathLike[str]
SERVER_REQUIRED_MESSAGE = (
    "Attached graphs and logins require a Neo4j server. Set the store to its address, bolt://HOST:7687."
)
DEFAULT_STORE = "kgrank.db"
SERVER_ADDRESS = re.compile(r"(?i)(bolt|neo4j)(\+s|\+ssc)?://([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?/?")
MALFORMED_ADDRESS = re.compile(
    r"""(?ix)
    ://
    | ^\s*(bolt|neo4j)(\+ssc?)?//   # a scheme without its colon
    | ^[^/\\]{2,}:                  # a colon before any directory, except after a drive letter
    | @(?![^/\\]*([/\\]|\.db$))     # a host after the last directory
    | @[^/\\]*:\d                   # a host and its port
    """
)


def open_store(
    store: FilePath | Driver | None, mapping: FilePath | None, auth: tuple[str, str] | None, database: str | None
) -> Store:
    """Imports only the backend that `store` selects."""
    address = _resolve_address(store) if store is None or isinstance(store, str | PathLike) else store
    if isinstance(address, str) and "://" not in address:
        if mapping or auth or database:
            raise InputError(SERVER_REQUIRED_MESSAGE, code="invalid_option")
        return ManagedStore(EmbeddedDatabase(Path(address).expanduser()))
    server = Neo4jDatabase(BoltClient(address, auth, database))
    return AttachedStore(server, Path(mapping)) if mapping else ManagedStore(server)


def _resolve_address(store: FilePath | None) -> str:
    """A file path or a server address. A malformed address may contain a password, so the error omits it."""
    address = fspath(store or environ.get("KGRANK_STORE") or DEFAULT_STORE)
    if SERVER_ADDRESS.fullmatch(address) or os.path.isfile(address):  # noqa: PTH113  (Path raises on a long string)
        return address
    if MALFORMED_ADDRESS.search(address):
        raise InputError(
            "The store is neither a file path nor an address such as bolt://localhost:7687. An address starts "
            "with its scheme and contains no credentials: set NEO4J_USERNAME and NEO4J_PASSWORD.",
            code="invalid_option",
        )
    return address
