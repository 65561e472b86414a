"""Download a manifest's files into a cache. A file is validated first, and then replaces the cached one atomically."""

import hashlib
import json
import os
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from urllib.parse import urlparse, urlsplit

lazy import requests
lazy import urllib3

from loaders.formats.base import Format
from loaders.tables.opening import open_table
from loaders.tables.text_table import TextTable
from loaders.utils.errors import ErrorCode, InputError
from loaders.utils.paths import get_cache_directory
from loaders.utils.progress import show_progress
from loaders.utils.urls import redact_secrets

MAX_RETRIES = 3
RETRY_DELAY_SECONDS = 1.0  # linear backoff: multiplied by the number of failed attempts
TIMEOUT_SECONDS = 60  # to connect, and between received bytes
COMPRESSED_SUFFIXES = (".gz", ".bgz", ".bz2", ".xz", ".zst", ".zip")
ORIGIN_FILE_NAME = "origin.json"


class DownloadError(InputError):
    """A provider is unavailable or has changed its file. The message is empty if the URL was already reported."""

    code: ErrorCode = "download_failed"


@dataclass
class Downloader:
    cache: str | os.PathLike[str] | None = None  # by default KGRANK_CACHE, or else the user's cache directory
    mirror: str | None = None  # a base URL that serves the same file names; by default KGRANK_MIRROR
    refresh: bool = False
    copies: dict[str, Path] = field(default_factory=dict)  # local files, by the name of the download that each replaces
    _failed_urls: set[str] = field(default_factory=set)
    _paths_by_url: dict[str, Path] = field(default_factory=dict)

    def fetch_file(self, url: str, expected_format: type[Format] | None = None) -> Path:
        name = get_file_name(url)
        if name in self.copies:
            return self.copies[name]
        if mirror_url := self.mirror or os.environ.get("KGRANK_MIRROR"):
            mirror = urlsplit(mirror_url)
            url = mirror._replace(path=f"{mirror.path.rstrip('/')}/{name}").geturl()
        if urlsplit(url).scheme not in ("http", "https") or "@" in urlsplit(url).netloc:
            raise InputError("A URL must start with http:// or https://, and must not contain a password.")
        if url in self._paths_by_url:
            return self._paths_by_url[url]
        if url in self._failed_urls:
            raise DownloadError("")
        url_hash = hashlib.sha256(url.encode()).hexdigest()[:16]
        path = Path(self.cache or get_cache_directory()) / "downloads" / url_hash / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if self.refresh or not path.exists():
            self._download_with_retries(url, path, expected_format)
        return self._paths_by_url.setdefault(url, path)

    def _download_with_retries(self, url: str, path: Path, expected_format: type[Format] | None) -> None:
        for attempt in range(MAX_RETRIES + 1):
            time.sleep(attempt * RETRY_DELAY_SECONDS)
            try:
                return _download_file(url, path, expected_format)
            except (requests.RequestException, ValueError) as error:
                cause = _describe_failure(error)
        self._failed_urls.add(url)
        raise DownloadError(f"Could not download {url} in {MAX_RETRIES + 1} attempts: {cause}")

    def read_origin(self, path: Path) -> tuple[str | None, str | None]:
        """A downloaded file's URL, and its Last-Modified date or else the download date."""
        if path not in self._paths_by_url.values():
            return None, None
        record = json.loads(path.with_name(ORIGIN_FILE_NAME).read_text())
        return redact_secrets(record["url"]), record["date"]


def get_file_name(url: str) -> str:
    return PurePosixPath(urlparse(url).path).name or "download"


def _download_file(url: str, path: Path, expected_format: type[Format] | None) -> None:
    """Raises ValueError for an invalid file."""
    # On the same file system as `path`, so that the rename is atomic.
    with TemporaryDirectory(dir=path.parent) as directory:
        temporary_path, origin_path = Path(directory, path.name), Path(directory, f"{path.name}.origin")
        modified = _stream_response(url, temporary_path)
        try:
            _validate_file(temporary_path, expected_format)
        except InputError as error:
            raise ValueError(str(error).removeprefix(f"{temporary_path}: ")) from None
        origin_path.write_text(json.dumps({"url": redact_secrets(url), "date": modified.date().isoformat()}))
        origin_path.replace(path.with_name(ORIGIN_FILE_NAME))
        temporary_path.replace(path)


def _stream_response(url: str, path: Path) -> datetime:
    """Returns the Last-Modified time, or else the current time."""
    # Some servers declare a .gz file's compression as a Content-Encoding. Such a file must not be decoded.
    is_compressed = path.name.endswith(COMPRESSED_SUFFIXES)
    request_headers = {"User-Agent": f"kgrank/{version('kgrank')}"}  # some providers reject a library's default
    request_headers |= {"Accept-Encoding": "identity"} if is_compressed else {}
    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS, headers=request_headers) as response:
        response.raise_for_status()
        headers = response.headers
        # urllib3 detects truncation by Content-Length or chunking; without either, only decompression can.
        if not ("Content-Length" in headers or "chunked" in headers.get("Transfer-Encoding", "") or is_compressed):
            raise ValueError("the response has no Content-Length, so truncation could not be detected.")
        with (
            path.open("wb") as file,
            show_progress(f"Downloading {path.name}", int(headers.get("Content-Length", 0)) or None) as advance,
        ):
            try:
                for chunk in response.raw.stream(1 << 20, decode_content=not is_compressed):
                    advance(file.write(chunk))
            except urllib3.exceptions.HTTPError as error:
                raise requests.ConnectionError from error
    return parsedate_to_datetime(headers["Last-Modified"]) if "Last-Modified" in headers else datetime.now(UTC)


def _describe_failure(error: Exception) -> str:
    """Avoids the messages of `requests`, which include the URL with its token."""
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server returned HTTP {error.response.status_code} {error.response.reason}."
    if isinstance(error, requests.RequestException):
        return f"the connection failed or was interrupted ({type(error).__name__})."
    return str(error)


def _validate_file(path: Path, expected_format: type[Format] | None) -> None:
    table = open_table(path)
    if isinstance(table, TextTable):
        # A truncated compressed file fails at its end. This also closes the file, so that Windows can delete it.
        for _ in table.iter_blocks():
            pass
    if not table.head or table.head[0].cells[0].startswith(("<", "{")):
        raise InputError("the response is empty or an error page.")
    if expected_format and not expected_format.matches_table(table):
        raise InputError(f"the response is not in the format {expected_format.name}.")
