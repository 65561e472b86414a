"""Infer the roles of a table's columns from its profile and a reader's schema."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from loaders.tables.cells import Shape
from loaders.tables.profile import Column, TableProfile
from loaders.tables.table import Table
from loaders.tables.text_table import TextTable
from loaders.utils.messages import format_list, format_option

from .checks import run_checks
from .conditions import parse_user_conditions
from .identifiers import ignore_adjacent_tables
from .layouts import apply_layout, find_known_header, find_layout, find_positional_layout
from .roles import MULTI_COLUMN_ROLES, ROLE_ALIASES, STATISTIC_ROLES, RoleTable, TableSchema
from .rules import RULES
from .statistics import resolve_statistic

LIST_TITLE_PATTERN = r"(?i)\b(genes|proteins|list|table|hits|targets|candidates)\b"
INTERNAL_ROLES = ("gene_values", "one_sided_z")


def infer_roles(profile: TableProfile, schema: TableSchema, *, has_row_selection: bool = False) -> RoleTable:
    """`has_row_selection`: the user set a threshold, which also applies to a preselected table."""
    roles, layout = RoleTable(profile, schema), find_layout(profile)
    if layout is None and "start" in schema.roles and not profile.find_column("chr", "chrom", "chromosome", "start"):
        headerless = TableProfile.from_table(profile.table, header=False) if profile.header else profile
        if layout := find_positional_layout(headerless, schema):
            roles.profile = headerless
    if layout:
        is_overridden = layout.is_preselected and has_row_selection
        roles.layout = layout._replace(is_preselected=False, ignore=()) if is_overridden else layout
    _apply_user_options(roles)
    if profile.table.options.is_query_result and not has_row_selection:
        roles.disabled_roles.add("statistic")
    ignore_adjacent_tables(roles)
    apply_layout(roles)
    for rule in RULES:
        rule(roles)
    if has_row_selection:
        roles.disabled_roles.add("statistic")  # the reader resolves it
    run_checks(roles)
    return roles


def build_profile(table: Table, *, header: bool | None = None, check_file_type: bool = True) -> TableProfile:
    """Detect the header by a known layout's signature, by the user's column names, or by cell shapes."""
    if check_file_type:
        table.check_file_type()
    names = [name for name in table.options.column.values() if isinstance(name, str)]
    expected = [name for name in names if not name.isdecimal() and name.lower() != "none"]
    return TableProfile.from_table(table, find_known_header(table) or header, expected)


def build_list_profile(table: Table) -> TableProfile:
    """In a list, spaces are delimiters only if the lines split consistently. Otherwise they are part of names."""
    profile = build_profile(table)
    if isinstance(table, TextTable) and table.is_space_delimited and profile.first_row and not _has_columns(profile):
        table.set_delimiter("\t")
        profile = build_profile(table)
    if title_count := _count_list_titles(profile):
        rows = [row for row in table.head if row.line > profile.preamble_length and not row.is_comment]
        column = replace(profile.columns[0], cells=profile.columns[0].cells[title_count:])
        return TableProfile(table, None, [column], rows[title_count], [*profile.title_rows, *rows[:title_count]])
    return profile


def _count_list_titles(profile: TableProfile) -> int:
    """Count the leading phrases that match `LIST_TITLE_PATTERN` and resolve to no node."""
    if profile.header or len(profile.columns) != 1:
        return 0
    cells = profile.columns[0].cells
    titles = [*takewhile(lambda cell: len(cell.split()) > 2 and re.search(LIST_TITLE_PATTERN, cell), cells[:5])]
    items = cells[len(titles) :]
    is_list = titles and len(items) > 1 and all(" " not in item for item in items)
    return len(titles) if is_list and not any(profile.table.resolve_nodes(titles)) else 0


def _has_columns(profile: TableProfile) -> bool:
    """Whether the spaces of a space-delimited list separate columns, rather than the words of names."""
    first, *others = profile.columns
    row_count = len(first.cells)
    is_full = all(profile.columns[-1].cells)
    has_numbers = any(column.is_numeric and len(column.values) > 0.5 * row_count for column in others)
    has_free_text = any(column.shape in (Shape.LOWER, Shape.CAPITALISED) and not column.name for column in others)
    has_names = profile.header is not None and len(profile.header.cells) > 1
    is_one_line_of_ids = row_count == 1 and all(
        column.cells[0].isupper() or column.is_numeric for column in profile.columns
    )
    if (is_full and (has_names or (has_numbers and not has_free_text))) or (has_names and has_numbers):
        return True
    return is_one_line_of_ids or (first.shape is Shape.CODE and first.types[:1] != ("term",)) or first.is_row_number


def _apply_user_options(roles: RoleTable) -> None:
    options, schema = roles.table.options, roles.schema
    valid_roles = [role for role in schema.roles if role not in INTERNAL_ROLES]
    valid_roles += [check for check in schema.checks if check in ("statistic", "status") and check not in valid_roles]
    for role_option, names in options.column.items():
        role = role_option.lower() if role_option.lower() in valid_roles else ROLE_ALIASES.get(role_option.lower())
        if role not in valid_roles or role is None:
            advice = f"Its roles are {format_list(valid_roles, 30)}."
            if other_tables := [name for name in options.context.all_names if name != options.context.name]:
                advice += f" For another table, prefix its name, as in {other_tables[0]}.{role_option}=NAME."
            message = f"{format_option('column')}: this table has no role {role_option!r}. {advice}"
            raise roles.table.make_error(message, code="invalid_option", role=role_option, roles=valid_roles)
        if str(names).lower() == "none":
            roles.disabled_roles.add("statistic" if role in STATISTIC_ROLES else role)
            continue
        columns = _get_columns(roles.profile, names, allows_list=role in MULTI_COLUMN_ROLES)
        if role == "statistic":
            role = resolve_statistic(roles, columns[0]) if "fdr" in valid_roles else "p"
        if role in roles or (role in STATISTIC_ROLES and roles.statistic_role):
            message = f"{format_option('column')}: {role_option} conflicts with another option for the same role."
            raise roles.table.make_error(message, code="invalid_option", role=role_option)
        roles.assign_role(role, *columns)
    roles.conditions += parse_user_conditions(roles.profile)


def _get_columns(profile: TableProfile, names: str | int | Sequence[str], *, allows_list: bool) -> list[Column]:
    if isinstance(names, str | int):
        is_list = allows_list and all(column.name != names for column in profile.columns)
        names = str(names).split(",") if is_list else [str(names)]
    return [profile.get_column(str(name).strip()) for name in names]
