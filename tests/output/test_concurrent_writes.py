"""Atomic writes to one path from several threads."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kg.output.files import write_atomically


def test_concurrent_writes_to_one_path_use_separate_temporary_files():
    def write_text(text):
        with write_atomically(Path("out.tsv")) as temporary_path:
            temporary_path.write_text(text)

    with write_atomically(Path("out.tsv")) as temporary_path, ThreadPoolExecutor(1) as pool:
        temporary_path.write_text("first")
        pool.submit(write_text, "second").result()
    assert Path("out.tsv").read_text() == "first"
