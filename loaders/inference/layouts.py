"""Match a table against the known layouts of `layouts.toml`, and apply the one that matches."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from loaders.tables.headers import MAX_TITLE_ROWS, get_modal_width, strip_comment_mark
from loaders.tables.numbers import is_number
from loaders.tables.profile import Column, TableProfile
from loaders.tables.table import Row, Table, normalise_name

from . import values
from .conditions import Condition, parse_condition
from .roles import MULTI_COLUMN_ROLES, ROLES, STATISTIC_ROLES, KnownLayout, RoleTable, TableSchema

POSITIONAL_CHECKS = {
    "chromosome": values.is_chromosome,
    "start": values.is_coordinate_or_zero,
    "end": values.is_coordinate_only,
    "strand": values.is_strand,
}


@cache
def load_layouts() -> list[KnownLayout]:
    records = tomllib.loads(Path(__file__).with_name("layouts.toml").read_text("utf-8"))
    return [KnownLayout(name, **fields) for name, fields in records.items()]


@cache
def _compile_name(name: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(normalise_name, name.split("*"))))


def find_columns(columns: Iterable[Column], *names: str) -> list[Column]:
    """The columns with one of these names, in the order of the names."""
    columns = list(columns)
    return [column for name in names for column in columns if _compile_name(name).fullmatch(column.name_key)]


def _has_signature(layout: KnownLayout, keys: set[str]) -> bool:
    def is_present(name: str) -> bool:
        pattern = _compile_name(name)
        return any(map(pattern.fullmatch, keys)) if "*" in name else pattern.pattern in keys

    has_alternative = not layout.any_of or any(map(is_present, layout.any_of))
    return not layout.order and has_alternative and all(map(is_present, layout.signature))


def find_known_header(table: Table) -> Row | None:
    """The first row that has a layout's signature. A comment must also be within one cell of the table's width."""
    content_rows = [row for row in table.head if not row.is_comment]
    width, last_line = get_modal_width(content_rows), content_rows[:MAX_TITLE_ROWS][-1].line if content_rows else 0
    for row in table.head:
        if row.line > last_line or (not row.is_comment and sum(map(is_number, row.cells)) > 1):
            break
        if len(row.cells) > 1 and (not row.is_comment or abs(len(row.cells) - width) <= 1):
            header = strip_comment_mark(row, width, table)
            keys = set(header.keys)
            if any(_has_signature(layout, keys) for layout in load_layouts()):
                return header
    return None


def find_layout(profile: TableProfile) -> KnownLayout | None:
    keys = {column.name_key for column in profile.columns}

    def has_constants(layout: KnownLayout) -> bool:
        return all(
            set(column.values) == {value}
            for name, value in layout.constant.items()
            for column in find_columns(profile.columns, name)
        )

    return next((layout for layout in load_layouts() if _has_signature(layout, keys) and has_constants(layout)), None)


def find_positional_layout(profile: TableProfile, schema: TableSchema) -> KnownLayout | None:
    """For a profile without a header: the layout whose column order the values confirm."""

    def is_confirmed(layout: KnownLayout) -> bool:
        columns = _match_columns(layout, profile.columns)
        required = {role for role in layout.order if role and not role.endswith("?")}
        if not required <= set(columns) or not required - {"strand"} <= set(schema.roles):
            return False
        if "id" in schema.required and "id" not in columns:
            return False
        if not all((POSITIONAL_CHECKS.get(role) or ROLES[role].is_confirmed)(columns[role]) for role in required):
            return False
        starts, ends = (values.parse_sample(columns[role]) for role in ("start", "end"))
        # A header row would add a non-numeric cell.
        return len(starts) == len(ends) == len(columns["start"].cells) and all(
            map(float.__le__, starts, ends, strict=True)
        )

    return next((layout for layout in load_layouts() if layout.order and is_confirmed(layout)), None)


def _match_columns(layout: KnownLayout, columns: Sequence[Column]) -> dict[str, Column]:
    return {role.removesuffix("?"): column for role, column in zip(layout.order, columns, strict=False) if role}


def apply_layout(roles: RoleTable) -> None:
    """Assign the unassigned roles, add the row conditions, and ignore the layout's other columns."""
    layout, all_columns = roles.layout, roles.profile.columns
    if layout.order:
        for role, column in _match_columns(layout, all_columns).items():
            is_confirmed = _is_name_column if role in ("id", "symbol") else values.is_any
            if roles.is_assignable(role) and column in roles.list_unassigned() and is_confirmed(column):
                roles.assign_role(role, column)
        if not ("id" in roles.schema.required and "id" not in roles):
            roles.ignored.update(
                column for column in roles.list_unassigned() if not values.has_small_probabilities(column)
            )
        return
    declared = {role: [names] if isinstance(names, str) else names for role, names in layout.roles.items()}
    exact_names = [name for names in declared.values() for name in names if "*" not in name]
    roles.ignored.update(set(find_columns(all_columns, *layout.ignore)) - set(find_columns(all_columns, *exact_names)))
    for role, names in declared.items():
        for name in names:
            if roles.is_assignable(role):
                _assign_layout_role(roles, role, find_columns(roles.list_unassigned(), name))
    roles.ignored.update(
        column
        for role, names in declared.items()
        if role in (*STATISTIC_ROLES, "group")
        for column in find_columns(all_columns, *names)
    )
    conditions = [
        Condition(column, comparison, operand)
        for name, comparison, operand in map(parse_condition, layout.where)
        for column in find_columns(all_columns, name)
    ]
    for name, preferred in layout.prefer.items():
        for column in find_columns(all_columns, name):
            conditions += [Condition(column, "=", value) for value in preferred if value in column.values][:1]
    # The user's condition on a column replaces the layout's.
    roles.conditions += [condition for condition in conditions if not roles.has_condition(condition.column)]


def _is_name_column(column: Column) -> bool:
    return values.is_label(column) and not values.is_strand(column)


def _assign_layout_role(roles: RoleTable, role: str, matching_columns: list[Column]) -> None:
    is_confirmed = values.is_any if roles.layout.is_stacked else ROLES[role].is_confirmed
    confirmed = [column for column in matching_columns if column.values and is_confirmed(column)]
    if confirmed and len(matching_columns) > 1 and role in STATISTIC_ROLES and role not in MULTI_COLUMN_ROLES:
        raise roles.make_selection_error("several columns hold p-values.", role, confirmed[0])
    roles.assign_role(role, *(confirmed if role in MULTI_COLUMN_ROLES or roles.layout.is_stacked else confirmed[:1]))
