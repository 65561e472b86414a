"""Write tables to files atomically. Delimited files escape text that a spreadsheet would run as a formula."""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy import filelock
lazy from pyarrow.parquet import ParquetWriter

from kg.errors import InputError
from loaders import TableSource, map_ordered

from .formatting import format_value

MAX_PENDING_BLOCKS, ROWS_PER_BLOCK = 2, 1 << 17
File = str | os.PathLike[str]
HTML_EXTENSIONS = (".html", ".htm")
TABLE_EXTENSIONS = (".tsv", ".txt", ".csv", ".json", ".jsonl", ".parquet")


def check_destination(
    path: Path, extensions: Sequence[str] = TABLE_EXTENSIONS, *, inputs: Iterable[object] = ()
) -> None:
    """Validate an output path before the computation. `inputs` are the call's arguments, which may name files."""
    if path.suffix.lower() not in extensions:
        raise InputError(f"the extension must be one of {', '.join(extensions)}.", path, code="invalid_option")
    target = Path(os.path.realpath(path))
    if target.is_dir() or not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError("cannot be written. Check that its directory exists and is writable.", path)
    if target.exists() and any(_contains_file(source, target) for source in inputs):
        raise InputError("this file is an input, and the output would overwrite it. Use another output path.", path)


def _contains_file(source: object, file: Path) -> bool:
    """Whether `source` is `file` under any name, or is a directory of JSON inputs that contains it."""
    if isinstance(source, TableSource):
        return _contains_file(source.source, file)
    if isinstance(source, Mapping):
        return any(_contains_file(item, file) for item in source.values())
    if isinstance(source, list | tuple):
        return any(_contains_file(item, file) for item in source if not isinstance(item, str))  # strings are IDs
    if not isinstance(source, str | os.PathLike) or not os.path.exists(source):  # noqa: PTH110  (may be an invalid path)
        return False
    return file.samefile(source) or (file.suffix == ".json" and file.is_relative_to(Path(source).resolve()))


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary file that replaces `path` on success, so that a failure leaves `path` unchanged.

    A symbolic link is followed, and the file keeps its mode and group.
    """
    check_destination(path, (path.suffix.lower(),))
    target = path.resolve()
    if target.exists() and not (target.is_file() and os.access(target.parent, os.W_OK)):
        yield target  # a pipe, a device, or a file in a read-only directory
        return
    temporary_path = target.with_name(f".{target.name[:200]}.{secrets.token_hex(8)}.part")
    try:
        if target.exists():
            temporary_path.touch(0o600)
            copy_permissions(temporary_path, source=target)
        yield temporary_path
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def lock_output(path: Path) -> Iterator[None]:
    """Serialise the threads and processes that build one output file in several steps."""
    lock_path = path.with_name(f".{path.name[:200]}.lock")
    with filelock.FileLock(lock_path):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows cannot delete an open file; filelock then deletes it
                lock_path.unlink()


def copy_permissions(path: Path, *, source: Path) -> None:
    """Copy the mode and the group, on which other users' access depends. Only root can copy the owner too."""
    status = source.stat()
    for owner in (status.st_uid, -1) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(path, owner, status.st_gid)
    shutil.copymode(source, path)


def write_table(table: pd.DataFrame, path: Path) -> None:
    write_tables([table], path)


def write_tables(tables: Iterable[pd.DataFrame], path: Path) -> None:
    """Stream tables with the same columns into one file."""
    check_destination(path)
    extension = path.suffix.lower()
    with write_atomically(path) as temporary_path:
        if extension == ".parquet":
            _write_parquet(iter(tables), temporary_path)
            return
        with temporary_path.open("w", encoding="utf-8", newline="") as file:
            if extension == ".json":
                file.write("[")
                records = enumerate(_generate_json_lines(tables))
                file.writelines(f",{line}" if index else line for index, line in records)
                file.write("]\n")
            elif extension == ".jsonl":
                file.writelines(_generate_json_lines(tables))
            else:
                for index, table in enumerate(tables):
                    write_delimited(table, file, "," if extension == ".csv" else "\t", header=index == 0)


def _generate_json_lines(tables: Iterable[pd.DataFrame]) -> Iterator[str]:
    """Not `to_json`, which rounds to fixed decimals and so loses the small scores."""
    for table in tables:
        for row in table.astype(object).where(table.notna(), None).to_dict("records"):
            yield json.dumps(row, default=str) + "\n"


def _write_parquet(tables: Iterator[pd.DataFrame], path: Path) -> None:
    arrow_tables = (pa.Table.from_pandas(table, preserve_index=False) for table in tables)
    with ParquetWriter(path, (first := next(arrow_tables)).schema) as writer:
        for arrow_table in chain([first], arrow_tables):
            writer.write_table(arrow_table)


def write_delimited(table: pd.DataFrame, file: IO[str], delimiter: str = "\t", *, header: bool = True) -> None:
    """Arrow's kernels are several times as fast as the `csv` module. Arrow's CSV writer would quote every string."""

    def format_rows(rows: pd.DataFrame) -> str:
        cells = [_format_cells(column, delimiter) for _, column in rows.items()]
        joined = pc.binary_join_element_wise(*cells, _to_arrow_string(delimiter), null_handling="replace")
        joined = pc.if_else(pc.equal(joined, ""), _to_arrow_string('""'), joined)  # readers skip empty lines
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], joined), _to_arrow_string("\n"))[0].as_py()
        return f"{text}\n"

    if header:
        file.write(format_rows(pd.DataFrame([list(table.columns)], dtype=object)))
    blocks = (table.iloc[start : start + ROWS_PER_BLOCK] for start in range(0, len(table), ROWS_PER_BLOCK))
    file.writelines(map_ordered(format_rows, blocks, MAX_PENDING_BLOCKS))


def _format_cells(column: pd.Series, delimiter: str) -> pa.Array:
    if column.dtype.kind in "fiu":
        return _to_arrow_array(column).cast(pa.large_string())
    if column.dtype.kind == "b":
        return pc.if_else(_to_arrow_array(column), _to_arrow_string("True"), _to_arrow_string("False"))
    texts = column if column.dtype == "str" else pd.Series([*map(format_value, column.tolist())], dtype="str")
    codes, texts = texts.factorize()  # types, queries and IDs repeat
    is_formula = texts.str.match(r"[=+\-@\t\r]") & ~texts.str.fullmatch(r"-?[\d.]*")
    texts = texts.where(~is_formula, "'" + texts)
    texts = texts.where(~texts.str.contains(f'["\r\n{delimiter}]'), '"' + texts.str.replace('"', '""') + '"')
    return _to_arrow_array(texts).cast(pa.large_string()).take(pa.array(codes, mask=codes < 0))


def _to_arrow_array(values: pd.Series | pd.Index) -> pa.Array:
    array = pa.array(values, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _to_arrow_string(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())


def unescape_formulas(cells: pd.Series) -> pd.Series:
    """Remove the apostrophe that `write_delimited` puts before text that starts like a formula."""
    return cells.str.replace(r"^'([=+\-@])", r"\1", regex=True)
