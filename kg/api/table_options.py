"""Apply a call's `column`, `where`, `sheet` and `preview` keywords to the tables that it reads."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any, cast

import pandas as pd

from kg.core.cypher_text import is_cypher
from kg.errors import InputError, format_list, format_option
from loaders import (
    TABLE_INPUTS,
    ColumnOptions,
    ColumnPreview,
    InputContext,
    RowConditions,
    TableSource,
    to_table_source,
)

from .decorators import list_parameters
from .inputs import is_file_name
lazy from .preview import preview_tables

type Sheets = str | Mapping[str, str]
RANK_CALLS, RANK_OPTIONS = ("rank", "rank_many", "repeat"), ("statistic", "queries")  # of `kgrank rank`


def add_table_options[Call: Callable[..., Any]](call: Call) -> Call:
    """For a call that has those four keywords, and arguments among `TABLE_INPUTS`."""
    parameters, positional_count = list_parameters(call), call.__code__.co_argcount
    names = [name for name in TABLE_INPUTS if name in parameters]
    accepted = frozenset([*parameters, *(RANK_OPTIONS if call.__name__ in RANK_CALLS else ())])

    @wraps(call)
    def call_with_options(*positional: Any, **keywords: Any) -> Any:
        if len(positional) > positional_count or not keywords.keys().isdisjoint(parameters[: len(positional)]):
            return call(*positional, **keywords)  # raises Python's own TypeError
        arguments = dict(zip(parameters, positional, strict=False)) | keywords
        columns: list[ColumnPreview] | None = [] if arguments.get("preview") else None
        arguments |= attach_table_options(
            {name: arguments.get(name) for name in names},
            arguments.get("column"),
            arguments.get("where"),
            arguments.get("sheet"),
            InputContext(keywords=accepted, preview=columns),
        )
        return (
            call(**arguments)
            if columns is None
            else preview_tables(arguments["self"]._source, arguments, names, columns)
        )

    return cast(Call, call_with_options)


def attach_table_options(
    inputs: Mapping[str, Any],
    column: ColumnOptions | None,
    where: RowConditions | None,
    sheet: Sheets | None,
    context: InputContext,
) -> dict[str, Any]:
    """The inputs that hold tables, with each table as a `TableSource`.

    An option applies to the first table, or `sheet` to the first workbook, unless it starts with another's name.
    """
    tables = {name: sources for name, value in inputs.items() if (sources := _list_tables(value))}
    if not tables:
        if column or where or sheet:
            options = ", ".join(map(format_option, ("column", "where", "sheet")))
            raise InputError(f"{options} apply to a table, and no file or DataFrame is given.", code="invalid_option")
        return {}

    def split_name(text: str) -> tuple[str, str]:
        name, _, suffix = text.partition(".")
        return (
            (_check_name(name, tables), suffix)
            if name.replace("-", "_") in inputs and suffix
            else (next(iter(tables)), text)
        )

    if not isinstance(column or {}, Mapping):
        raise InputError(f'column must map roles to column names, as in {{"id": "Gene"}}, got {column!r}.')
    roles = [(*split_name(role), name) for role, name in (column or {}).items()]
    conditions = [*map(split_name, [where] if isinstance(where, str) else where or ())]
    if not isinstance(sheet, str | Mapping | None):
        raise InputError(f"sheet must be a sheet's name, got {sheet!r}.")
    if isinstance(sheet, str):
        workbooks = [
            name for name, sources in tables.items() if any(to_table_source(source).is_workbook for source in sources)
        ]
        sheet = {next(iter(workbooks or tables)): sheet}
    sheets = {_check_name(name, tables): title for name, title in (sheet or {}).items()}

    def attach_options(value: Any, name: str, *, is_item: bool = False) -> Any:
        if isinstance(value, list | tuple) and not is_item:
            return [attach_options(item, name, is_item=True) for item in value]
        if not _is_table(value, is_item=is_item):
            return value
        source = to_table_source(value)
        return replace(
            source,
            column={**source.column, **{role: selected for table, role, selected in roles if table == name}},
            where=[*source.conditions, *(condition for table, condition in conditions if table == name)],
            sheet=sheets.get(name, source.sheet),
            # A call that passes its table on to another keeps its own context.
            context=source.context if source.context.name else context._replace(name=name, all_names=tuple(tables)),
        )

    return {name: attach_options(inputs[name], name) for name in tables}


def _check_name(name: str, tables: Collection[str]) -> str:
    if (keyword := name.replace("-", "_")) not in tables:
        raise InputError(f"An option refers to the table {name!r}, and the tables given are {format_list(tables)}.")
    return keyword


def _list_tables(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [item for item in value if _is_table(item, is_item=True)]
    return [value] if _is_table(value, is_item=False) else []


def _is_table(value: Any, *, is_item: bool) -> bool:
    """In a list, a string is an ID unless it is Cypher."""
    if isinstance(value, str):
        return is_cypher(value) or (not is_item and is_file_name(value))
    return isinstance(value, os.PathLike | pd.DataFrame | TableSource)
