"""Open a text file, an Excel workbook, a Parquet file or a DataFrame as a `Table`."""

import zipfile
from pathlib import Path

import pandas as pd
lazy from pyarrow.parquet import read_metadata
lazy from python_calamine import CalamineError

from loaders.utils.errors import InputError
from loaders.utils.messages import format_list, format_option

from .file_types import check_file_suffix
from .source import Source, TableSource, to_table_source
from .table import FrameTable, NodeResolver, Table, resolve_no_nodes
from .text import check_compression_ratio, translate_read_errors
from .text_table import TextTable


def open_table(source: Source, *, resolve_nodes: NodeResolver = resolve_no_nodes) -> Table:
    options = to_table_source(source)
    data = options.source
    if options.sheet is not None and not options.is_workbook:
        path = "table" if isinstance(data, pd.DataFrame) else data
        raise InputError(f"{format_option('sheet')} applies only to Excel workbooks.", path, code="invalid_option")
    table = _open_frame(data) if isinstance(data, pd.DataFrame) else _open_file(Path(data), options)
    table.resolve_nodes, table.options = resolve_nodes, options
    return table


def _open_frame(frame: pd.DataFrame) -> Table:
    """A text index, such as a matrix's row names, becomes the first column."""
    has_id_index = frame.index.dtype.kind in "OT" and frame.index.nlevels == 1 and frame.index.name not in frame
    return FrameTable(frame.reset_index(names=frame.index.name or "") if has_id_index else frame)


def _open_file(path: Path, options: TableSource) -> Table:
    check_file_suffix(path)
    if options.is_workbook:
        return FrameTable(_read_worksheet(path, options), path)
    if path.suffix.lower() in (".parquet", ".pq"):
        with translate_read_errors(path, ValueError), path.open("rb") as file:
            check_compression_ratio(path, (metadata := read_metadata(file)).num_rows * metadata.num_columns)
            return FrameTable(pd.read_parquet(file), path)
    return TextTable(path)


def _read_worksheet(path: Path, options: TableSource) -> pd.DataFrame:
    with translate_read_errors(path, CalamineError):
        if path.suffix.lower() != ".xls":  # the other workbook formats are ZIP archives
            with zipfile.ZipFile(path) as archive:
                check_compression_ratio(path, sum(part.file_size for part in archive.infolist()))
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, engine="calamine", keep_default_na=False, na_values=[""]
        )
    sheet_names = [name for name, cells in sheets.items() if not cells.empty] or list(sheets)[:1]
    matches = [name for name in sheet_names if options.sheet is None or name.lower() == options.sheet.lower()]
    if len(matches) != 1:
        problem = "this workbook has several sheets" if matches else f"there is no sheet {options.sheet!r}"
        example = options.context.format_option("sheet", sheet_names[0])
        message = f"{problem}. Select one, as in {example}. Its sheets are {format_list(sheet_names, 20)}."
        raise InputError(message, path, code="ambiguous_table" if matches else "unknown_name", sheets=sheet_names)
    return sheets[matches[0]]
