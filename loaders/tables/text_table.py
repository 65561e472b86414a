"""Read delimited text, with delimiter detection and CSV quoting."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from loaders.layer import LoadStatistics
from loaders.utils.concurrency import map_ordered

from .file_types import check_file_signature
from .lines import WHITESPACE, Indices, LineBatch, iter_line_batches, match_low_scores, match_prefilter
from .table import MAX_HEAD_ROWS, MAX_SAMPLE_ROWS, PADDING, Prefilter, Refine, Row, Table, make_trimmed_row, pack_cells
from .text import read_text_blocks

# All cells of a batch and, for each data line, its offset into them, its cell count and its line number.
type FlatCells = tuple[pa.Array, Indices, Indices, Indices]


class TextTable(Table):
    """Delimited text. The file is read in a single pass, so it may be a pipe."""

    def __init__(self, path: Path):
        self.path: Path = path
        self._blocks = read_text_blocks(path)
        self._first_block = next(self._blocks, "")
        self.lines = self._first_block.split("\n", 5 * MAX_HEAD_ROWS)[: 5 * MAX_HEAD_ROWS]
        sample = (line for line in self.lines if line.strip(PADDING + ",;") and line[0] not in "#!")
        self.set_delimiter(_detect_delimiter(list(islice(sample, MAX_HEAD_ROWS))))
        self._preamble_length = next((index for index, line in enumerate(self.lines) if line[:1] not in "#!"), 0)
        self.min_score = 0.0  # see `match_low_scores`

    @property
    def head_text(self) -> str:
        return self._first_block[:4000]

    def check_file_type(self) -> None:
        check_file_signature(self.head_text, self.path)

    def set_delimiter(self, delimiter: str) -> None:
        """Override the detected delimiter, and clear the cached rows."""
        self.delimiter, self.is_space_delimited = delimiter, delimiter == WHITESPACE
        for cached_property_name in ("head", "sample_rows"):
            self.__dict__.pop(cached_property_name, None)

    def iter_blocks(self) -> Iterator[str]:
        return chain([self._first_block], self._blocks)

    @cached_property
    def head(self) -> list[Row]:
        rows, data_row_count = [], 0
        for line_number, cells in enumerate(self._split_lines(pa.array(self.lines)).to_pylist(), 1):
            if data_row_count < MAX_HEAD_ROWS and (row := make_trimmed_row(line_number, cells)).cells:
                rows.append(row)
                data_row_count += not row.is_comment
        return rows

    @cached_property
    def sample_rows(self) -> list[Row]:
        text, lines = self._first_block, []
        end = sum(len(line) + 1 for line in self.lines[: self.head[-1].line]) - 1 if self.head else len(text)
        step = (len(text) - end) // MAX_SAMPLE_ROWS
        while (start := text.find("\n", end) + 1) and (stop := text.find("\n", start)) > 0:
            lines.append(text[start:stop])
            end = stop + step
        rows = (make_trimmed_row(0, cells) for cells in self._split_lines(pa.array(lines, pa.string())).to_pylist())
        return [row for row in rows if row.cells]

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
        explode: str | None = None,
    ) -> pd.DataFrame:
        """The column named by `explode` extends to the end of its line, and yields one row per cell."""

        def parse_batch(batch: LineBatch) -> tuple[pd.DataFrame, LoadStatistics]:
            batch_statistics, dropped_count = LoadStatistics(), batch.line_count - len(batch.line_numbers)
            batch_statistics.count_skipped("low score", dropped_count if self.min_score else 0)
            cells = self._parse_cells(batch, skip_lines, batch_statistics)
            return refine(self._build_rows(cells, columns, width, packed, explode), batch_statistics), batch_statistics

        line_filter = partial(match_low_scores, self.min_score, self.delimiter) if self.min_score else None
        if prefilter:
            line_filter = partial(match_prefilter, prefilter, self.delimiter)
        results = list(map_ordered(parse_batch, iter_line_batches(self.iter_blocks(), line_filter), 2))
        for _, batch_statistics in results:
            statistics.skipped.update(batch_statistics.skipped)
        return pd.concat([rows for rows, _ in results])

    def _parse_cells(self, batch: LineBatch, skip_lines: int, statistics: LoadStatistics) -> FlatCells:
        start = np.searchsorted(batch.line_numbers, skip_lines, side="right")
        lines, line_numbers = batch.texts[start:], batch.line_numbers[start:]
        cell_lists = self._split_lines(lines, line_numbers, has_quotes=batch.has_quotes)
        has_content = np.asarray(pc.binary_length(pc.ascii_ltrim(lines, ' \t,;"'))) > 0
        is_comment = np.asarray(pc.or_(pc.starts_with(lines, "#"), pc.starts_with(lines, "!")))
        statistics.count_skipped("comment", np.sum(line_numbers[is_comment] > self._preamble_length))
        offsets = np.asarray(cell_lists.offsets)
        indices = np.flatnonzero(has_content & ~is_comment & (np.diff(offsets) > 0))
        return cell_lists.values, offsets[indices], np.diff(offsets)[indices], line_numbers[indices]

    def _build_rows(
        self,
        batch: FlatCells,
        columns: Mapping[str, int],
        width: int | None,
        packed: Sequence[int],
        explode: str | None,
    ) -> pd.DataFrame:
        cells, starts, counts, line_numbers = batch
        offsets = np.zeros(len(starts), np.intp)
        if explode:
            repeats = np.maximum(counts - columns[explode], 1)
            offsets = np.arange(repeats.sum()) - np.repeat(np.cumsum(repeats) - repeats, repeats)
            starts, counts, line_numbers = (np.repeat(array, repeats) for array in (starts, counts, line_numbers))

        def take_cells(column_index: int | np.ndarray) -> pa.Array:
            """With a column vector of indices, the cells of all those columns in row order."""
            is_absent, indices = (counts <= column_index).T.ravel(), (starts + column_index).T.ravel()
            selected_cells = cells.take(pa.array(indices, mask=is_absent if is_absent.any() else None))
            return pc.utf8_trim(selected_cells, PADDING).fill_null("")

        for column_index in range(width, counts.max(initial=0)) if width else ():
            if (lengths := np.asarray(pc.binary_length(take_cells(column_index)))).any():
                line = int(line_numbers[np.argmax(lengths > 0)])
                advice = "Remove the stray delimiter, or quote the cell that contains it."
                raise self.make_error(f"this row has more than the table's {width} columns. {advice}", line)
        arrays = {name: take_cells(index + offsets if name == explode else index) for name, index in columns.items()}
        rows = pd.DataFrame({name: cells.to_pandas().array for name, cells in arrays.items()}, index=line_numbers)
        if packed:
            rows["packed"] = pack_cells(take_cells(np.array(packed)[:, None]), len(packed))
        return rows[(rows[explode] != "") | (offsets == 0)] if explode else rows

    def _split_lines(
        self, lines: pa.Array, line_numbers: Indices | None = None, *, has_quotes: bool = True
    ) -> pa.ListArray:
        """Without `line_numbers`, `lines` is a sample and may end inside a quoted cell."""
        if self.is_space_delimited:
            cell_lists = pc.ascii_split_whitespace(lines := pc.ascii_trim_whitespace(lines))
        else:
            cell_lists = pc.split_pattern(lines, self.delimiter)
        if not has_quotes:
            return cell_lists
        # Arrow's split ignores quoting, so the csv module reparses the lines in which a cell starts with a quote.
        pattern = rf'^ *"|^[^#!].*{re.escape(self.delimiter)} *"|^{re.escape(self.delimiter)} *"'
        quoted_indices = np.flatnonzero(np.asarray(pc.match_substring_regex(lines, pattern)))
        if not len(quoted_indices):
            return cell_lists
        texts = lines.to_pylist()
        row_indices, next_index = np.arange(len(lines)), 0
        reparsed_rows: list[list[str]] = []
        for index in quoted_indices.tolist():
            if index >= next_index:
                cells, line_count = self._parse_quoted_row(texts, index, line_numbers)
                row_indices[index : index + line_count] = len(lines) + len(reparsed_rows) + np.arange(line_count)
                reparsed_rows += [cells] + [[]] * (line_count - 1)
                next_index = index + line_count
        return pa.concat_arrays([cell_lists, pa.array(reparsed_rows, cell_lists.type)]).take(row_indices)

    def _parse_quoted_row(self, texts: list[str], index: int, line_numbers: Indices | None) -> tuple[list[str], int]:
        """Return the row's cells and the number of lines that it spans."""
        try:
            cells = next(csv.reader([texts[index] + "\n"], delimiter=self.delimiter, skipinitialspace=True))
            if not cells[-1].endswith("\n"):
                return cells, 1
            following = (text + "\n" for text in texts[index : index + 20])
            reader = csv.reader(following, delimiter=self.delimiter, skipinitialspace=True, strict=True)
            return next(reader), reader.line_num
        except csv.Error:
            if line_numbers is None:
                return [], 1
            raise self.make_error("a quote opens here and is not closed. Remove it.", line_numbers[index]) from None


def _detect_delimiter(lines: list[str]) -> str:
    """Of the delimiters in most lines, select the one with the most consistent count. The last line breaks a tie."""
    unquoted = [re.sub(r'"[^"]*"', "x", line) for line in lines]
    counters: dict[str, Callable[[str], int]] = {
        "\t": lambda line: line.count("\t"),
        ";": lambda line: line.count(";"),
        # Not the decimal comma of `A B 0,5`.
        ",": lambda line: 0 if re.fullmatch(r"[^,]*[^, ] +-?\d+,\d+([eE][-+]?\d+)? *", line) else line.count(","),
        "|": lambda line: 0 if re.search(r"[^| ] +[^| ]", line) else line.count("|"),
    }
    histograms = {delimiter: Counter(filter(None, map(count, unquoted))) for delimiter, count in counters.items()}
    candidates = [
        delimiter
        for delimiter, histogram in histograms.items()
        if unquoted and 2 * histogram.total() + bool(counters[delimiter](unquoted[-1])) > len(unquoted)
    ]
    if not candidates or candidates[0] == "\t":
        return candidates[0] if candidates else WHITESPACE
    token_counts = {len(line.split()) for line in unquoted}
    if len(token_counts) == 1 and min(token_counts) > 2 and set(unquoted[0]).isdisjoint(candidates):
        return WHITESPACE  # the other characters delimit list items, as in PLINK's clumps
    if candidates[:2] == [";", ","] and all(re.search(r"\d,\d", line) for line in unquoted if "," in line):
        candidates = candidates if histograms[","].total() > histograms[";"].total() else [";"]  # decimal commas

    def score_delimiter(delimiter: str) -> tuple[int, bool, int]:
        delimiter_count, line_count = histograms[delimiter].most_common(1)[0]
        return line_count, not all(f"{delimiter} " in line for line in unquoted), delimiter_count * (delimiter != "|")

    return max(candidates, key=score_delimiter)


def require_text_table(table: Table) -> TextTable:
    if not isinstance(table, TextTable):
        raise table.make_error("this format must be a text file.")
    return table
