"""Split text into batches of lines as Arrow arrays. A line filter drops lines before they are split into cells."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from loaders.utils.concurrency import map_ordered

from . import text
from .table import Prefilter
lazy from .kernels import parse_column

WHITESPACE = " "  # as a delimiter: any run of white space
NEWLINE = ord("\n")
MIN_PREFILTER_BYTES = 1 << 20  # below this size, importing numba costs more than it saves
ROUNDING_MARGIN = 1e-9
type Indices = NDArray[np.intp]
# Maps a block's bytes and newline offsets to a mask of the lines to drop.
type LineFilter = Callable[[bytes, Indices], NDArray[np.bool_]]


class LineBatch(NamedTuple):
    texts: pa.Array
    line_numbers: Indices
    line_count: int  # including the dropped lines
    has_quotes: bool


def iter_line_batches(blocks: Iterable[str], line_filter: LineFilter | None) -> Iterator[LineBatch]:
    pending: list[LineBatch] = []
    line_count = size = 0
    for batch in map_ordered(partial(_split_block, line_filter=line_filter), blocks, 2):
        if size >= text.BLOCK_CHARACTERS:
            yield _concatenate_batches(pending)
            pending, size = [], 0
        pending.append(batch._replace(line_numbers=batch.line_numbers + line_count))
        line_count, size = line_count + batch.line_count, size + batch.texts.nbytes + batch.line_count // 8
    yield _concatenate_batches(pending)


def _split_block(block: str, line_filter: LineFilter | None) -> LineBatch:
    data, has_quotes = (block if block.endswith("\n") else block + "\n").encode(), '"' in block
    newlines = np.flatnonzero(np.frombuffer(data, np.uint8) == NEWLINE)
    offsets = pa.py_buffer(np.append(0, newlines + 1).astype(np.int32))
    texts, indices = pa.StringArray.from_buffers(len(newlines), offsets, pa.py_buffer(data)), np.arange(len(newlines))
    if line_filter and not has_quotes:
        indices = np.flatnonzero(~line_filter(data, newlines))
        texts = texts.take(indices)
    return LineBatch(pc.ascii_rtrim(texts, "\n"), indices + 1, len(newlines), has_quotes)


def _concatenate_batches(batches: Sequence[LineBatch]) -> LineBatch:
    texts, line_numbers, line_counts, has_quotes = zip(*batches, strict=True)
    return LineBatch(pa.concat_arrays(texts), np.concatenate(line_numbers), sum(line_counts), any(has_quotes))


def match_low_scores(min_score: float, delimiter: str, data: bytes, newlines: Indices) -> NDArray[np.bool_]:
    """Mask the lines that end in a three-digit score below `min_score`, as in STRING. Reads four bytes per line."""
    if len(data) <= 4:
        return np.zeros(len(newlines), bool)
    tails = np.ndarray(len(data) - 3, ">u4", data, strides=(1,))[np.maximum(newlines - 4, 0)].astype(np.uint32)
    scores = 0, min(int(np.ceil(min_score)), 999)
    low, high = (int.from_bytes(f"{delimiter}{score:03}".encode()) for score in scores)
    is_digits = (tails & 0x00F0F0F0 == 0x00303030) & (tails + 0x00060606 & 0x00F0F0F0 == 0x00303030)
    return np.asarray(is_digits & (low <= tails) & (tails < high) & (newlines > 3))


def match_prefilter(prefilter: Prefilter, delimiter: str, data: bytes, newlines: Indices) -> NDArray[np.bool_]:
    """Only plain numbers strictly inside the range match, so missing and invalid values still reach the reader."""
    if len(data) < MIN_PREFILTER_BYTES:
        return np.zeros(len(newlines), bool)
    values = parse_column(np.frombuffer(data, np.uint8), newlines, ord(delimiter), prefilter.column_index)
    return (values > prefilter.low * (1 + ROUNDING_MARGIN)) & (values < prefilter.high * (1 - ROUNDING_MARGIN))
