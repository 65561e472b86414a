"""The table interface of the readers. Every cell stays text, and every row keeps its line number."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from loaders.layer import LoadStatistics
from loaders.utils.errors import InputError
from loaders.utils.messages import format_option

from .source import TableSource

MAX_HEAD_ROWS = 200
MAX_SAMPLE_ROWS = 200
PADDING = " \t\u00a0\u200b\ufeff"
type Refine = Callable[[pd.DataFrame, LoadStatistics], pd.DataFrame]


class Prefilter(NamedTuple):
    """An optional optimisation: `refine` would drop the rows whose value at `column_index` is in (low, high)."""

    column_index: int
    low: float
    high: float


class Node(NamedTuple):
    type: str
    id: str


class NodeResolver(Protocol):
    def __call__(self, texts: Sequence[str], *, exactly: bool = False) -> Sequence[Node | None]:
        """Resolve each text to a graph node. With `exactly`, only IDs and current symbols match."""


def resolve_no_nodes(texts: Sequence[str], *, exactly: bool = False) -> Sequence[Node | None]:
    return [None] * len(texts)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("#", "!"))

    @property
    def keys(self) -> list[str]:
        return [normalise_name(cell) for cell in self.cells]

    def get_cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    def find_index(self, *names: str) -> int | None:
        """The index of the first of `names` in this header row."""
        keys = self.keys
        return next((keys.index(normalise_name(name)) for name in names if normalise_name(name) in keys), None)


def normalise_name(name: str) -> str:
    """A column name without its case, spacing or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


class Table(ABC):
    path: Path | None = None
    resolve_nodes: NodeResolver = staticmethod(resolve_no_nodes)
    options = TableSource("")
    is_space_delimited = False  # with a whitespace delimiter, a title's words look like cells

    @property
    def display_name(self) -> str:
        return str(self.path or "The table")

    @property
    @abstractmethod
    def head(self) -> list[Row]:
        """The first non-empty rows, including comments, without trailing empty cells."""

    @property
    @abstractmethod
    def sample_rows(self) -> list[Row]:
        """An evenly spaced sample of the rows after `head`, which in a sorted table may cover only one node."""

    def check_file_type(self) -> None:  # noqa: B027
        """Raise an InputError if the content is of a known non-tabular file type."""

    def reject_column_options(self, format_name: str) -> None:
        """Raise if `column` or `where` is set, for a format with fixed columns that would otherwise ignore them."""
        if self.options.column or self.options.conditions:
            option = format_option("column" if self.options.column else "where")
            raise self.make_error(f"{option} does not apply to {format_name}. Remove it.", code="invalid_option")

    @abstractmethod
    def read(
        self,
        columns: Mapping[str, int],
        statistics: LoadStatistics,
        *,
        skip_lines: int = 0,
        width: int | None = None,
        refine: Refine = lambda rows, _: rows,
        packed: Sequence[int] = (),
        prefilter: Prefilter | None = None,
    ) -> pd.DataFrame:
        """Read `columns` (name to index) after the first `skip_lines` lines, indexed by line; absent cells are empty.

        `refine` receives one block of rows at a time, so filtering there bounds memory. A row with more than `width`
        cells is an error. The columns at the indices `packed` become one list column, `packed`, which is much faster
        for a wide matrix.
        """

    def make_error(self, message: str, line: int | None = None, **fields: Any) -> InputError:
        return InputError(message, self.path or "table", line, **fields)


class FrameTable(Table):
    """An in-memory table. Its column names, if any, are line 1."""

    def __init__(self, frame: pd.DataFrame, path: Path | None = None):
        self.path = path
        self.has_column_names = any(isinstance(name, str) for name in frame.columns)
        self._header_rows = [Row(1, [str(name) for name in frame.columns])] if self.has_column_names else []
        self._frame = frame.set_axis(np.arange(len(frame)) + 1 + self.has_column_names)

    @cached_property
    def head(self) -> list[Row]:
        return self._header_rows + _convert_to_rows(self._frame.head(MAX_HEAD_ROWS))

    @cached_property
    def sample_rows(self) -> list[Row]:
        return _convert_to_rows(self._frame.iloc[MAX_HEAD_ROWS :: 1 + len(self._frame) // MAX_SAMPLE_ROWS])

    def read(
        self,
        columns: Mapping[str, int],
        statistics: LoadStatistics,
        *,
        skip_lines: int = 0,
        width: int | None = None,
        refine: Refine = lambda rows, _: rows,
        packed: Sequence[int] = (),
        prefilter: Prefilter | None = None,
    ) -> pd.DataFrame:
        rows = self._frame[self._frame.index > skip_lines].dropna(how="all")

        def get_cells(index: int) -> pd.Series | str:
            return _convert_to_text(rows.iloc[:, index]) if index < rows.shape[1] else ""

        result = pd.DataFrame({name: get_cells(index) for name, index in columns.items()}, rows.index, dtype="str")
        if packed:
            by_column = pa.chunked_array(pa.array(get_cells(index)) for index in packed).combine_chunks()
            row_order = np.arange(len(by_column)).reshape(len(packed), len(rows)).T.ravel()
            result["packed"] = pack_cells(by_column.take(row_order), len(packed))
        return refine(result, statistics)


class TransposedTable(FrameTable):
    """Its rows are the columns of `source`, so its errors have no line number."""

    def __init__(self, frame: pd.DataFrame, source: Table):
        super().__init__(frame, source.path)
        self.resolve_nodes, self.options = source.resolve_nodes, source.options

    def make_error(self, message: str, line: int | None = None, **fields: Any) -> InputError:
        return super().make_error(message, **fields)


def pack_cells(cells: pa.Array, column_count: int) -> pd.arrays.ArrowExtensionArray:
    return pd.arrays.ArrowExtensionArray(pa.FixedSizeListArray.from_arrays(cells, column_count))


def unpack_cells(rows: pd.DataFrame) -> pd.Series:
    """The cells of the column `packed` in row order, each indexed by its line."""
    lists = pa.array(rows["packed"])
    return pd.Series(pc.list_flatten(lists).to_pandas().array, rows.index.repeat(lists.type.list_size), dtype="str")


def make_trimmed_row(line: int, cells: list[str]) -> Row:
    cells = [cell.strip(PADDING) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return Row(line, cells)


def _convert_to_rows(frame: pd.DataFrame) -> list[Row]:
    columns = [_convert_to_text(frame.iloc[:, index]).tolist() for index in range(frame.shape[1])]
    rows = (make_trimmed_row(line, cells) for line, *cells in zip(frame.index, *columns, strict=True))
    return [row for row in rows if row.cells]


def _convert_to_text(column: pd.Series) -> pd.Series:
    if pd.api.types.is_float_dtype(column):  # through Arrow, so that an ID of 4854.0 reads 4854
        column = pa.array(column).cast(pa.string()).to_pandas().set_axis(column.index)
    return column.astype("str").fillna("").str.strip(PADDING)
