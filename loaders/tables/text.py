"""Read text files with any supported compression and line ending."""

import io
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from typing import IO

from xopen import xopen

from loaders.utils.errors import InputError
from loaders.utils.messages import format_list

BLOCK_CHARACTERS = 1 << 24  # characters that are parsed at a time
MAX_LINE_CHARACTERS = 1 << 24
MAX_COMPRESSION_RATIO = 200  # real tables compress 5 to 30 times
EXTENSION_PATTERN = r"(\.(tsv|csv|txt|tab|gr|edges|edgelist|sif|gmt|gaf|obo|hpoa|xlsx?|parquet))+|\.[a-z]+2?"


def get_file_stem(path: Path) -> str:
    """The file name without format and compression extensions. The dots in `links.v12.0` are kept."""
    name = re.sub(r"(?i)\.(b?gz|bz2|xz|zst|zip)$", "", path.name)
    return re.sub(rf"(?i)(?<=.)({EXTENSION_PATTERN})$", "", name)


@contextmanager
def translate_read_errors(path: Path, *other_errors: type[Exception]) -> Iterator[None]:
    """Convert I/O, decoding and decompression errors to an InputError with the path and a remedy."""
    errors: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, LZMAError, zipfile.BadZipFile, *other_errors)
    try:
        yield
    except FileNotFoundError:
        raise _make_read_error("there is no such file. Check the path.", path) from None
    except IsADirectoryError:
        raise _make_read_error("this is a directory. Pass a file.", path) from None
    except UnicodeDecodeError:
        raise _make_read_error("this is not UTF-8 text. Save it as UTF-8 (in Excel, 'CSV UTF-8').", path) from None
    except errors as error:
        raise _make_read_error(f"cannot be read ({error}). The file may be corrupt or truncated.", path) from None


def _make_read_error(message: str, path: Path) -> InputError:
    return InputError(message, path, code="unreadable_file")


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    with translate_read_errors(path), _open_bytes(path) as data:
        yield io.TextIOWrapper(data, encoding="utf-8-sig")


def _open_bytes(path: Path) -> IO[bytes]:
    if str(path) == "-":
        return io.BytesIO(sys.stdin.buffer.read())
    if path.suffix.lower() != ".zip":
        return xopen(path, "rb", threads=0)
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise _make_read_error(f"this archive has {len(names)} files ({format_list(names, 3)}). Extract one.", path)
        return archive.open(names[0])


def check_compression_ratio(path: Path, output_size: int) -> None:
    if output_size > 1 << 27 and path.is_file() and output_size > MAX_COMPRESSION_RATIO * path.stat().st_size:
        message = f"past the limit of {MAX_COMPRESSION_RATIO}-fold compression. If the file is valid, decompress it."
        raise InputError(message, path, code="limit_exceeded")


def read_text_blocks(path: Path) -> Iterator[str]:
    """Yield blocks of whole lines: a large one for format detection, then smaller ones that fit the CPU cache."""
    with open_text(path) as text:
        size = 0
        while block := text.read(BLOCK_CHARACTERS // 8 if size else BLOCK_CHARACTERS):
            last_line_start = block.rfind("\n") + 1  # earlier lines are shorter than a block
            block += text.readline(MAX_LINE_CHARACTERS + 1)
            check_compression_ratio(path, size := size + len(block))
            if len(block) - block.endswith("\n") - last_line_start > MAX_LINE_CHARACTERS:
                message = f"past the limit of {MAX_LINE_CHARACTERS >> 20} MB per line. Check that this is a table."
                raise InputError(message, path, code="limit_exceeded")
            if "\0" in block:
                raise _make_read_error("this is not UTF-8 text: it contains NUL bytes. Save it as UTF-8.", path)
            yield block


def read_text(path: Path) -> str:
    return "".join(read_text_blocks(path))
