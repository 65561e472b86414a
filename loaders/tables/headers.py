"""Detect a table's header row, which may follow title and comment lines."""

import re
from collections.abc import Sequence
from statistics import mode

from loaders.utils.messages import format_usage

from .cells import MISSING, NUMERIC_SHAPES, Shape, get_shape
from .names import parse_name_hints
from .table import FrameTable, Row, Table, normalise_name

MAX_TITLE_ROWS = 30
# Column names that are also gene symbols.
SYMBOL_NAMES = {"SRC", "DST", "TF", "ID1", "ID2", "SET", "GC", "Src", "Dst", "Tf", "Id1", "Id2", "Set", "Gc"}
KEY_COLUMN_NAMES = r"(gene|patient|case|proband|individual|snp|variant)(id|symbol|name)?|symbol|id"
WORD_SHAPES = (Shape.CAPITALISED, Shape.LOWER, Shape.TEXT)


def is_horizontal_rule(row: Row) -> bool:
    return all(re.fullmatch(r"[-+=_*]{3,}|", cell) for cell in row.cells)


def get_modal_width(rows: Sequence[Row]) -> int:
    return mode([len(row.cells) for row in reversed(rows)] or [0])


def find_header(table: Table, expected: Sequence[str] = (), *, is_required: bool = False) -> Row | None:
    """A header has the `expected` names or recognised names, or differs in shape from the rows below it."""
    if isinstance(table, FrameTable) and table.has_column_names:
        return table.head[0]
    rows = [row for row in table.head if not is_horizontal_rule(row)]
    content_rows = [row for row in rows if not row.is_comment]
    if not content_rows:
        return None
    width, headers, has_ambiguous_row = get_modal_width(content_rows), [], False
    for row in (row for row in rows if row.line <= content_rows[:MAX_TITLE_ROWS][-1].line):
        data_rows = [other for other in content_rows if other.line > row.line and other.keys != row.keys]
        candidate = strip_comment_mark(row, width, table)
        if expected and set(map(normalise_name, expected)) <= set(candidate.keys):
            return candidate
        has_table_width = sum(map(bool, candidate.cells)) >= min(width, 2) and len(candidate.cells) >= width - 1
        has_table_width |= width == 2 and candidate.cells == ["x"]  # R names a vector `x`, and its row names not at all
        if has_table_width and table.is_space_delimited:  # the last column may be empty
            has_table_width = len(candidate.cells) <= width + (_count_recognised_names(candidate) > 2)
        requires_name_match = has_ambiguous_row or (row.is_comment and table.is_space_delimited)
        if has_table_width and _is_header(candidate, data_rows, table, requires_name_match=requires_name_match):
            headers.append(candidate)
        elif not row.is_comment and has_table_width:
            if headers or any(get_shape(cell) not in WORD_SHAPES for cell in row.cells if cell):
                break  # a data row, so no later row is a header
            has_ambiguous_row = True  # either a title or a data row
    if is_required and not headers:
        return next((row for row in content_rows if len(row.cells) >= width - 1), None)
    if not headers and content_rows[0].cells in (["ID1", "ID2"], ["SRC", "DST"]):
        options = format_usage("`kgrank load --header` or `kgrank load --no-header`", "load(header=True or False)")
        message = f"this row may be a header or two gene symbols. Add a header with other names, or use {options}."
        raise table.make_error(message, content_rows[0].line, code="ambiguous_table")
    return max(reversed(headers), key=_count_recognised_names, default=None)


def strip_comment_mark(row: Row, width: int, table: Table) -> Row:
    if not row.is_comment:
        return row
    first_cell = row.cells[0].lstrip("#! ")
    is_mark_only = not first_cell and (table.is_space_delimited or len(row.cells) > width)
    return Row(row.line, row.cells[1:] if is_mark_only else [first_cell, *row.cells[1:]])


def _count_recognised_names(row: Row) -> int:
    return sum(parse_name_hints(cell).is_recognised for cell in row.cells)


def _is_header(row: Row, data_rows: Sequence[Row], table: Table, *, requires_name_match: bool) -> bool:
    indices = range(len(row.cells))
    columns = [[cell for other in data_rows if (cell := other.get_cell(index)) not in MISSING] for index in indices]
    if _has_recognised_names(row, columns) or _has_default_names(row, columns) or _has_paired_names(row, columns):
        return True
    if requires_name_match or not data_rows or len(row.cells) < 2:
        return False
    if not row.cells[0] and all(other.cells[0] for other in data_rows):
        return True  # the column of row names has an empty header cell
    return _is_unlike_data(row, columns, data_rows, table)


def _has_recognised_names(row: Row, columns: Sequence[Sequence[str]]) -> bool:
    """`gene1 gene2` is data if `gene3` follows."""
    names = []
    for cell, column in zip(row.cells, columns, strict=True):
        stem = re.sub(r"(\d+|[A-Z])$", "", cell)
        is_in_series = stem != cell and any(re.fullmatch(rf"{re.escape(stem)}(\d+|[A-Z])", other) for other in column)
        if parse_name_hints(cell).is_recognised and not is_in_series:
            names.append(cell)
    if len(row.cells) == 1:
        return bool(names) and parse_name_hints(names[0]).is_node_name and names[0] not in SYMBOL_NAMES
    names = names if set(names) - SYMBOL_NAMES else []
    if any(get_shape(cell) in NUMERIC_SHAPES for cell in row.cells if cell):  # a matrix may number its samples
        return len(row.cells) > 3 and names[:1] == row.cells[:1] and parse_name_hints(names[0]).is_node_name
    has_endpoint_names = {"A", "B"} <= set(row.cells) and not any({"A", "B"} & set(column) for column in columns)
    is_unrepeated = all(name not in column for name in names for column in columns)
    has_key_name = any(has_endpoint_names or re.fullmatch(KEY_COLUMN_NAMES, normalise_name(name)) for name in names)
    has_key_name |= any(  # a recognised name above codes, such as `HPO` above `HP:0001250`
        cell in names and get_shape(cell) is not Shape.CODE and {*map(get_shape, column[:20])} == {Shape.CODE}
        for cell, column in zip(row.cells, columns, strict=True)
    )
    return len(names) >= 2 or (is_unrepeated and has_key_name)


def _has_paired_names(row: Row, columns: Sequence[Sequence[str]]) -> bool:
    """Whether two names such as `PARTY_A` and `PARTY_B` share a prefix that no data cell has."""
    stems = [match[1] for cell in row.cells if (match := re.fullmatch(r"([A-Za-z][A-Za-z_. ]{2,}[_. ])[Aa1]", cell))]
    return any(
        {f"{stem}B", f"{stem}b", f"{stem}2"} & set(row.cells)
        and not any(cell.startswith(stem) for column in columns for cell in column)
        for stem in stems
    ) and any(columns)


def _has_default_names(row: Row, columns: Sequence[Sequence[str]]) -> bool:
    """The default names of R and pandas: `x`, `V1 V2 V3`, or `0 1 2` above values that are not small integers."""
    names = [cell for cell in row.cells if cell]
    columns = [column for cell, column in zip(row.cells, columns, strict=True) if cell]
    values = [cell for column in columns for cell in column]
    if not values or set(names[:2]) & {cell for column in columns[:2] for cell in column}:
        return False
    if names == [str(number) for number in range(len(names))]:
        return any(not cell.isdecimal() or int(cell) > 1000 for column in columns[:2] for cell in column)
    is_numbered = are_numbered_names(names) and not names[0].isdecimal()
    return names == ["x"] or (is_numbered and not any(re.fullmatch(r"[VX]\d+", cell) for cell in values))


def are_numbered_names(names: Sequence[str]) -> bool:
    return len(names) > 0 and all(re.fullmatch(r"(V|X|[cC]ol(umn)?[_ ]?|\.\.\.)?\d{1,2}", name) for name in names)


def _is_unlike_data(row: Row, columns: Sequence[Sequence[str]], data_rows: Sequence[Row], table: Table) -> bool:
    numeric_column_count = 0
    text_columns: list[tuple[str, Shape, list[Shape]]] = []  # (name, its shape, the shapes of the values)
    for cell, column in zip(row.cells, columns, strict=True):
        if cell in MISSING or not column:
            continue
        shapes = [*map(get_shape, column)]
        if get_shape(cell) in NUMERIC_SHAPES:
            return False
        if sum(value_shape in NUMERIC_SHAPES for value_shape in shapes) >= 0.9 * len(shapes):
            numeric_column_count += 1
        else:
            text_columns.append((cell, get_shape(cell), shapes))
    if numeric_column_count > 1:
        return True
    values = {cell for other in data_rows for cell in other.cells}
    if any(name in values or name_shape is Shape.CODE for name, name_shape, _ in text_columns):
        return False
    names = [name for name, _, _ in text_columns]
    is_paired = len(names) > 1 and names[0][:-1] == names[1][:-1] and names[0][-1] + names[1][-1] in ("12", "AB", "ab")
    has_symbols = any(re.search(r"\d", name) and " " not in name for name in names)
    matching_shapes = {name_shape for _, name_shape, shapes in text_columns if name_shape in shapes} - {Shape.TEXT}
    differing_shapes = [name_shape for _, name_shape, shapes in text_columns if name_shape not in shapes]
    if numeric_column_count:
        return not has_symbols or bool(differing_shapes) or _is_only_unresolved_row(names, values, table)
    is_plausible, word_count = is_paired or not has_symbols, sum(map(WORD_SHAPES.count, differing_shapes))
    if word_count and Shape.UPPER not in matching_shapes and is_plausible:
        return word_count > 1 or all(Shape.UPPER in shapes or Shape.CODE in shapes for *_, shapes in text_columns[1:])
    if not matching_shapes and all(Shape.CODE in shapes for *_, shapes in text_columns) and len(data_rows) > 2:
        return is_plausible
    if all(len(name) == 1 for name in names):
        return len(data_rows) > 1 and min(map(len, values - {""})) > 2 and is_paired
    return is_plausible and len(data_rows) > 2 and _is_only_unresolved_row(names, values, table)


def _is_only_unresolved_row(cells: Sequence[str], values: set[str], table: Table) -> bool:
    """Whether none of `cells` resolves to a node, while over 90% of the IDs in `values` do."""
    ids = sorted(value for value in values if value and get_shape(value) not in NUMERIC_SHAPES)
    is_resolved = [node is not None for node in table.resolve_nodes([*cells, *ids])]
    return not any(is_resolved[: len(cells)]) and sum(is_resolved) > 0.9 * len(ids)
