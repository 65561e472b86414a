"""Detect the column that partitions a table into queries, patients, clusters or traits. Reject implicit pooling."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from loaders.tables.cells import Shape, get_shape
from loaders.tables.headers import WORD_SHAPES
from loaders.tables.profile import Column
from loaders.utils.errors import InputError
from loaders.utils.messages import format_list, format_option, format_usage

from . import values
from .roles import Reader, RoleTable

# Annotations of a gene or a variant, which do not partition a study.
ANNOTATION_NAMES = (
    r"^chr|strand|biotype|^(gene|transcript|variant|feature)?type$|direction|regulat|allele|consequence|func|impact"
    r"|annot|inherit|^moi$|locus|band|nearest|^genes?$|symbol|descr|note|comment|source|novel|zygos|genotype"
    r"|count|size|year|date|version|species|organism|evidence|confidence|tier|signif|^sig$|change"
)
ANNOTATION_VALUES = r"[-+?*]+|(?i:novel|known|new|protein.coding|\w*RNA|\w*pseudogene|\w*(genic|ronic|xonic|variant))"
MIN_REPEATED_FRACTION, MIN_CROSSED_FRACTION = 0.3, 0.8  # of the sample's rows


def assign_group(roles: RoleTable) -> None:
    """Select the column that contains the query names, or has a conventional name for a group column."""
    if not roles.is_assignable("group"):
        return
    schema = roles.schema

    def is_group(column: Column) -> bool:
        is_count = column.is_numeric and roles.reader is not Reader.PATIENTS and column.name_key in ("case", "sample")
        is_filter = any(condition.column is column and not condition.is_from_user for condition in roles.conditions)
        return (
            values.is_label(column)
            and not (is_filter or _is_flag(column))
            and (not is_count or values.has_contiguous_blocks(column))
        )

    columns = roles.find_by_name(schema.group_names, is_group)
    matching = [
        column
        for column in (roles.list_unassigned() if schema.group_values else ())
        if 2 * len(schema.group_values & set(column.values)) >= len(set(column.values)) > 0
        and (column in columns or not (column.is_numeric or column.is_resolvable))
    ]
    if not (columns := matching or columns) and schema.repeated_group_names:
        named = roles.find_by_name([schema.repeated_group_names], values.has_repeated_labels)
        columns = [*filter(is_group, named)]
    varying = [column for column in columns if len(set(column.values)) > 1]
    roles.assign_role("group", *(varying or columns)[:1])


def _is_flag(column: Column) -> bool:
    statuses = values.get_statuses(column)
    return statuses <= values.HIT_VALUES or (len(statuses) > 1 and not column.is_numeric and values.is_status(column))


def assign_set_names(roles: RoleTable) -> None:
    """In a long-format gene set table (set, member, optional weight), the remaining column is the group."""
    remaining_columns = [column for column in roles.list_unassigned() if column.values and not column.is_row_number]
    if roles.is_assignable("group") and roles.reader is Reader.QUERIES and len(remaining_columns) == 1:
        is_repeated = len(set(remaining_columns[0].values)) < len(remaining_columns[0].values)
        if is_repeated and remaining_columns[0].shape is not Shape.REAL and not values.is_status(remaining_columns[0]):
            roles.assign_role("group", *remaining_columns)


def check_groups(roles: RoleTable) -> None:
    """Reject an unused column that has a group's name, distinguishes duplicate keys or forms contiguous blocks."""
    keys, statistic = _list_row_keys(roles), roles.get(roles.statistic_role or "")
    has_repeated_tests = statistic and _get_separated_fraction(statistic, keys) >= MIN_REPEATED_FRACTION
    patterns = (*roles.schema.group_names, roles.schema.repeated_group_names)
    for column in roles.list_unused():
        if not 1 < len(set(column.values)) <= 0.7 * len(column.cells) or is_nested_in_group(column, roles):
            continue
        separated_fraction = _get_separated_fraction(column, keys)
        is_crossed = has_repeated_tests and separated_fraction >= MIN_CROSSED_FRACTION
        is_group = is_crossed and (values.has_repeated_labels(column) or 2 * len(set(column.cells)) <= len(set(keys)))
        if not is_group and values.has_repeated_labels(column) and not _is_flag(column):
            has_group_name = column.name_key and any(re.fullmatch(pattern, column.name_key) for pattern in patterns)
            is_partition = separated_fraction >= MIN_REPEATED_FRACTION or _has_blocks(column, roles)
            is_group = bool(has_group_name or (is_partition and _can_be_group(column, roles)))
        if is_group:
            raise make_group_error(roles, column, list(dict.fromkeys(column.values)))
    pooling_advice = f"To pool them, pass {roles.format_columns(group='none')}."
    is_partitioned = "group" in roles or roles.conditions or roles.layout.has_repeats
    if has_repeated_tests and _has_variant_rows(roles) and not is_partitioned:
        problem = "variants have several rows with different p-values, and no column has the role of a test or a trait."
        raise roles.make_error(problem, f"Select rows with {format_option('where')}. {pooling_advice}")
    if headings := _list_section_headings(roles):
        problem = f"headings divide the rows into sections ({format_list(headings, 6)}), which are not pooled."
        raise roles.make_error(problem, f"Put each row's section in a column. {pooling_advice}")


def make_group_error(roles: RoleTable, column: Column, names: Sequence[str]) -> InputError:
    context, first_name = roles.table.options.context, next(name for name in names if name)
    advice = f"Select one, as in {roles.format_where(column, f'={first_name}')}."
    if roles.reader is Reader.QUERIES:
        groups = [*roles.columns.get("group", ()), column]
        option = roles.format_columns(group=",".join(map(roles.profile.format_reference, groups)))
        advice = f"For one query per group, pass {option}. {advice}"
    elif context.accepts_keyword("queries") and roles.reader is not Reader.STUDY:
        advice += format_queries_advice()
    elif context.accepts_keyword("trait") and context.name in ("", "study") and column is roles.get("group"):
        advice += f" {format_option('trait', 'WORDS')} pools the groups whose name contains WORDS."
    problem = f"{column} divides the rows into groups ({format_list(names, 6)}), which are not pooled."
    return roles.make_error(problem, f"{advice} To pool them all, pass {roles.format_columns(group='none')}.")


def format_queries_advice() -> str:
    return f" With {format_usage('--queries', 'rank_many()')}, each is a separate query."


def _list_row_keys(roles: RoleTable) -> list[tuple[str, ...]]:
    """The key of each sample row: its variant or node, and its group."""
    is_variant = _has_variant_rows(roles)
    key_roles = ("chromosome", "position", "variant") if is_variant else ("id", "start")
    columns = [column for role in (*key_roles, "group") for column in roles.columns.get(role, ())]
    columns += [condition.column for condition in roles.conditions if not condition.is_numeric]
    columns += [column for column in roles.profile.columns if is_variant and values.is_allele(column)]
    return list(zip(*(column.cells for column in columns), strict=True))


def _has_variant_rows(roles: RoleTable) -> bool:
    return "position" in roles and roles.reader is Reader.STUDY


def _get_separated_fraction(column: Column, keys: Sequence[tuple[str, ...]]) -> float:
    """The fraction of rows that share their key with other rows, and differ from all of them in this column."""
    labels_by_key = defaultdict(list)
    for row_key, label in zip(keys, column.cells, strict=False):
        labels_by_key[row_key].append(label)
    separated_count = sum(len(labels) for labels in labels_by_key.values() if len(set(labels)) == len(labels) > 1)
    return separated_count / max(len(keys), 1)


def _has_blocks(column: Column, roles: RoleTable) -> bool:
    """Annotations of position-sorted variants also form blocks, but those do not span chromosomes."""
    if not values.has_contiguous_blocks(column):
        return False
    return "chromosome" not in roles or not _is_function_of(roles["chromosome"], column.cells)


def _is_function_of(column: Column, keys: Sequence[object]) -> bool:
    return len(set(zip(keys, column.cells, strict=True))) == len(set(keys))


def is_nested_in_group(column: Column, roles: RoleTable) -> bool:
    """Whether `column` is constant within each group."""
    groups = list(zip(*(group.cells for group in roles.columns.get("group", ())), strict=True))
    return bool(groups) and _is_function_of(column, groups)


def _can_be_group(column: Column, roles: RoleTable) -> bool:
    numbers = set(column.integers)  # cluster numbers are consecutive
    is_count = column.is_numeric and (
        column.name_key.startswith("n") or len(numbers) <= max(numbers, default=0) - min(numbers, default=0)
    )
    if (
        is_count
        or re.search(ANNOTATION_NAMES, column.name_key)
        or values.matches_values(column, ANNOTATION_VALUES, 0.5)
    ):
        return False
    if values.is_allele(column) or values.is_variant_id(column):
        return False
    if roles.reader is Reader.CANDIDATES:  # among candidates, only patients matter
        is_code = not column.is_numeric and values.matches_values(column, r"[A-Za-z_. -]*\d[\w.-]*")
        return is_code and not column.is_resolvable and column.shape is not Shape.CODE
    return roles.reader is not Reader.STUDY or not (column.types == ("gene",) or column.is_resolvable)


def _list_section_headings(roles: RoleTable) -> list[str]:
    """Rows between data rows whose only cell is a phrase."""
    rows = [row for row in roles.table.head if row.line > roles.profile.preamble_length and not row.is_comment]
    first_column = roles.profile.columns[0]
    if len(roles.profile.columns) < 3 or (first_column.shape in WORD_SHAPES and not values.is_variant_id(first_column)):
        return []
    headings = [
        (index, row.cells[0])
        for index, (row, next_row) in enumerate(pairwise(rows))
        if len(row.cells) == 1 and len(next_row.cells) > 2 and get_shape(row.cells[0]) in WORD_SHAPES
        if not re.match(r"rs\d", row.cells[0]) and row.cells[0] in first_column.values
    ]
    return [text for _, text in headings] if any(index for index, _ in headings) else []
