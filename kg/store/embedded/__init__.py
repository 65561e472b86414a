"""The embedded store: a single LadybugDB file."""

from importlib import import_module

from kg.errors import StoreError, format_option

try:
    import_module("ladybug._lbug")  # LadybugDB would suppress this failure, and raise a misleading error later
except ImportError as error:
    raise StoreError(
        "The embedded store needs OpenSSL 3: run `brew install openssl@3` on a Mac, `dnf install openssl3-libs` on "
        "Rocky 8 with EPEL, or `uv tool install --managed-python --reinstall .` on Windows, or else use Neo4j with "
        f"{format_option('store')}. ({error})",
        code="store_unavailable",
    ) from None
