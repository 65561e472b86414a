"""Print a table to standard output: formatted for a terminal, or as TSV for a pipe."""

import sys
from pathlib import Path

import pandas as pd
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from kg.errors import format_count, log

from .files import write_delimited, write_table
from .formatting import format_for_display, format_value, is_numeric


def print_table(table: pd.DataFrame) -> None:
    if not sys.stdout.isatty():
        if len(table.columns):
            write_delimited(table, sys.stdout)
        return
    if table.empty:
        log.info("table_empty", "No rows.")
        return
    columns = [
        column
        for _, column in table.items()
        if any(map(format_value, column)) and (column.name != "known" or column.any())
    ]
    rich_table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        header, is_number = Text(format_for_display(str(column.name))), is_numeric(column)
        rich_table.add_column(header, justify="right" if is_number else "left", no_wrap=is_number, overflow="fold")
    for row in zip(*columns, strict=True):
        rich_table.add_row(*(Text(format_for_display(value)) for value in row))
    Console().print(rich_table)


def write_or_print_table(table: pd.DataFrame, out: Path | None) -> None:
    if out:
        write_table(table, out)
        log.info("file_written", f"Wrote {format_count(len(table), 'row')} to {out}.", path=str(out), count=len(table))
    else:
        print_table(table)
