"""The TOML manifest: a `[[layer]]`, `[[identifiers]]` or `[[attributes]]` entry for each source."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from loaders.derived import RECIPES
from loaders.formats import FORMATS, select_format
from loaders.identifiers.known import KnownNodes
from loaders.sources import LoadItem, derive_layer, pop_table_options, read_source
from loaders.tables.documents import parse_toml
from loaders.tables.opening import open_table
from loaders.tables.text import read_text
from loaders.utils.errors import InputError
from loaders.utils.keywords import drop_none_values
from loaders.utils.messages import format_list, format_usage
from loaders.utils.options import OptionError, Options
from loaders.utils.urls import redact_secrets

from .download import Downloader, DownloadError, get_file_name

GRAPH_DIRECTORY = Path(__file__).parents[1] / "graphs"
SECTIONS = ("identifiers", "layer", "attributes")
FILE_KEYS = ("file", "ontology", "other", "borrow", "through")


class Entry(Options):
    """Extra keys are the options of its format or recipe."""

    model_config = ConfigDict(extra="allow")

    file: str  # a path relative to the manifest's directory, or a URL
    name: str | None = None
    build: str | None = None
    format: str | None = None
    release: str | None = None
    licence: str | None = None


def read_recommended_graph(
    name: str, *, cache: str | PathLike[str] | None, mirror: str | None, refresh: bool, copies: Sequence[Path] = ()
) -> list[LoadItem]:
    graphs = {path.stem: path for path in GRAPH_DIRECTORY.glob("*.toml")}
    if name.lower() not in graphs:
        raise InputError(
            f"There is no recommended graph {name!r}. Choose from {format_list(graphs)}.", code="unknown_name"
        )
    path = graphs[name.lower()]
    urls = (values[key] for _, values in _parse_entries(path) for key in FILE_KEYS if key in values)
    file_names = dict.fromkeys(map(get_file_name, urls))
    for copy in copies:
        if copy.name not in file_names:
            raise InputError(
                f"a copy must have the name of the file that it replaces: {format_list(file_names, 30)}.", copy
            )
    try:
        return read_manifest(path, None, Downloader(cache, mirror, refresh, {copy.name: copy for copy in copies}))
    except DownloadError as error:
        option = format_usage("--copy FILE", "`copies`")
        raise DownloadError(f"{error} Or download such a file manually, and pass it with {option}.") from None


def read_manifest(
    path: Path, resolve_nodes: KnownNodes | None = None, downloader: Downloader | None = None
) -> list[LoadItem]:
    """Every entry is validated before any is read, so that an error in the last is reported early."""
    resolve_nodes, downloader, validated = resolve_nodes or KnownNodes(), downloader or Downloader(), []
    failures = []
    for error_context, values in _parse_entries(path):
        with error_context():
            try:
                validated.append((error_context, *_validate_entry(Entry(**values), path.parent, downloader)))
            except DownloadError as error:
                failures.append(str(error))
    if failures:
        raise DownloadError("\n".join([*filter(None, failures), "The other files are cached. Try again later."]))
    items = []
    for error_context, entry, file, options in validated:
        with error_context():
            entry_items = (
                derive_layer(entry.build, file, entry.name, resolve_nodes, **options)
                if entry.build
                else read_source(file, entry.name, resolve_nodes=resolve_nodes, **options)
            )
        url, modified_date = downloader.read_origin(file)
        for item in entry_items:
            item.provenance.release = entry.release or item.provenance.release or modified_date
            item.provenance.licence, item.provenance.url = entry.licence, url
        items += entry_items
        resolve_nodes.add_items(entry_items)
    return items


def _parse_entries(path: Path) -> list[tuple[Any, dict[str, Any]]]:
    text = read_text(path)
    document = parse_toml(text, path)
    entries = []
    for section, tables in document.items():
        if (
            section not in SECTIONS
            or not isinstance(tables, list)
            or not all(isinstance(table, dict) for table in tables)
        ):
            raise InputError(
                f"{section!r} is not a manifest section. Use [[layer]], [[identifiers]] or [[attributes]].", path
            )
        starts = [match.start() for match in re.finditer(rf"(?m)^[ \t]*\[\[ *{section} *\]\]", text)]
        for entry_index, values in enumerate(tables):
            start = starts[entry_index] if entry_index < len(starts) else 0
            label = f"{section} {entry_index + 1} ({values.get('name') or redact_secrets(str(values.get('file')))})"
            defaults = {"format": "attributes"} if section == "attributes" else {}
            entries.append((start, partial(_add_error_context, path, text, start, label), defaults | values))
    if not entries:
        raise InputError("the manifest has no [[layer]] entries.", path)
    return [(error_context, values) for _, error_context, values in sorted(entries, key=lambda entry: entry[0])]


@contextmanager
def _add_error_context(path: Path, text: str, start: int, label: str) -> Iterator[None]:
    """Add the entry's label and line number to an `InputError`; for an `OptionError`, the line of its key."""
    try:
        yield
    except InputError as error:
        message = str(error)
        if isinstance(error, OptionError):
            message = f"{error.option} {error.problem}"
            body = re.split(r"\n[ \t]*\[\[", text[start:], maxsplit=1)[0]
            start += key.start() if (key := re.search(rf"(?m)^[ \t]*{re.escape(error.option)}\b", body)) else 0
        fields = {name: value for name, value in error.fields.items() if name not in ("path", "line")}
        line = text.count("\n", 0, start) + 1
        raise InputError(f"{label}: {message}", path, line, code=error.code, **fields) from None


def _validate_entry(entry: Entry, directory: Path, downloader: Downloader) -> tuple[Entry, Path, dict[str, Any]]:
    options = drop_none_values(file=entry.file, format=entry.format, **(entry.model_extra or {}))
    for key in (key for key in FILE_KEYS if key in options):
        text = str(options[key])
        expected_format = FORMATS.get("obo" if key == "ontology" else str(entry.format) if key == "file" else "")
        options[key] = (
            downloader.fetch_file(text, expected_format) if "://" in text else directory / Path(text).expanduser()
        )
        if not options[key].exists():
            raise OptionError(
                key, f"{str(options[key])!r} does not exist. Paths are relative to the manifest's directory."
            )
    if isinstance(terms := options.get("terms"), str) and (directory / terms).is_file():
        options["terms"] = [str(directory / terms)]
    file = options.pop("file")
    reader_options = dict(options)
    source = pop_table_options(file, reader_options)
    if entry.build is None:
        select_format(open_table(source), reader_options.pop("format", None), **reader_options)
    elif entry.build != "ontology":
        RECIPES.get_by_name(entry.build)(**reader_options)
    return entry, file, options
