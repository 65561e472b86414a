"""The rule that selects the column of node IDs, for every reader."""

import re

from loaders.tables.cells import Shape
from loaders.tables.profile import Column, filter_column_groups, group_equivalent_columns
from loaders.utils.messages import format_usage

from . import values
from .roles import RoleTable

SYMBOL_SHAPES = (Shape.UPPER, Shape.CAPITALISED, Shape.LOWER)


def can_hold_ids(column: Column) -> bool:
    if not values.is_label(column) or column.is_row_number or values.is_measurement(column):
        return False
    if column.name and not column.hints.is_node_name and (values.is_allele(column) or _is_category(column)):
        return False
    if column.is_numeric:
        is_unnamed = not column.hints.qualifiers - {"x"} and not column.hints.is_weight
        return not column.is_annotation and not column.hints.is_weight and (column.hints.is_node_name or is_unnamed)
    return column.is_resolvable or not column.is_annotation or column.index == 0


def _is_category(column: Column) -> bool:
    """Whether it repeats a few labels, such as `up` and `down`, which may also be gene aliases."""
    is_word = column.shape in (Shape.LOWER, Shape.CAPITALISED) or values.get_statuses(column) <= values.STATUS_VALUES
    has_few_values = len(column.distinct_items) <= min(3, len(column.values) / 2)
    return is_word and has_few_values and not re.search(r"\d", column.values[0])


def is_plausible_id_column(column: Column) -> bool:
    """False for probes, alleles, categories and variants."""
    is_probe = values.is_probe_id(column) or re.search("probe|^idref$", column.name_key)
    is_allele = values.is_allele(column) and column.index > 0 and not column.hints.is_node_name
    is_category = not column.hints.is_node_name and _is_category(column)
    return not (is_probe or is_allele or is_category or values.is_variant_id(column))


def is_resolved_id_column(column: Column) -> bool:
    return column.name_key == "id" and not column.is_numeric and column.is_resolvable


def has_resolved_identifiers(column: Column) -> bool:
    return column.is_resolvable and column.shape is not Shape.TEXT


def has_resolved_names(column: Column) -> bool:
    return column.is_resolvable


def is_not_annotation(column: Column) -> bool:
    return not column.is_annotation


def has_gene_ids(column: Column) -> bool:
    return column.types == ("gene",)


def is_text_id_column(column: Column) -> bool:
    return column.name_key == "id" and not column.is_numeric


def is_mostly_distinct(column: Column) -> bool:
    return 2 * len(column.distinct_items) > len(column.values)


def is_not_free_text(column: Column) -> bool:
    return column.shape is not Shape.TEXT


def has_node_name_or_codes(column: Column) -> bool:
    return column.hints.is_node_name or column.shape is Shape.CODE


def is_text_or_first(column: Column) -> bool:
    return not column.is_numeric or column.index == 0


# In order of precedence.
ID_PREFERENCES = (
    is_plausible_id_column,
    is_resolved_id_column,
    has_resolved_identifiers,
    has_resolved_names,
    is_not_annotation,
    has_gene_ids,
    is_text_id_column,
    is_mostly_distinct,
    is_not_free_text,
    has_node_name_or_codes,
    is_text_or_first,
)


def assign_identifier(roles: RoleTable) -> None:
    """Filter the candidate columns by `ID_PREFERENCES`. Equivalent columns count as one candidate."""
    is_required = "id" in roles.schema.required
    if not roles.is_assignable("id") or (not is_required and "position" in roles):
        return
    non_empty = [column for column in roles.list_unassigned() if column.values]
    if is_required and len(roles.profile.columns) == 1:
        roles.assign_role("id", *roles.profile.columns)
        return
    is_only_column = is_required and len(non_empty) == 1 and non_empty[0].index == 0
    candidates = non_empty if is_only_column else [*filter(can_hold_ids, non_empty)]
    if not is_required:
        candidates = [column for column in candidates if has_gene_ids(column) or has_resolved_identifiers(column)]
    if not (groups := filter_column_groups(group_equivalent_columns(candidates), 1, *ID_PREFERENCES)):
        return
    if len(groups) == 2 and _are_id_and_symbol(groups[0][0], groups[1][0]):
        groups = [groups[0] + groups[1]]
    if len(groups) > 1 and not roles.schema.has_one_row_per_node:  # a matrix starts with its IDs
        advice = f"Select it, as in {roles.format_columns(id=groups[0][0])}"
        advice += " (one column is read), or put one ID on each line."
        if not roles.profile.header and roles.table.options.context.accepts_keyword("queries"):
            advice += f" Pass gene sets to {format_usage('--queries', 'rank_many()')}."
        raise roles.make_error("the ID column is ambiguous.", advice)
    columns = groups[0]
    roles.assign_role(
        "id", max(columns, key=lambda column: _score_id_column(column, roles)) if columns[1:] else columns[0]
    )
    roles.ignored.update(columns)


def _are_id_and_symbol(first: Column, second: Column) -> bool:
    """Detect equivalent columns without the graph, which may lack an identifier table."""
    is_one_to_one = len(set(zip(first.cells, second.cells, strict=True))) <= 1.1 * len(set(first.cells))
    have_different_shapes = (first.shape in SYMBOL_SHAPES) != (second.shape in SYMBOL_SHAPES)
    return has_gene_ids(first) and has_gene_ids(second) and is_one_to_one and have_different_shapes


def _score_id_column(column: Column, roles: RoleTable) -> tuple[object, ...]:
    """A sort key among equivalent columns."""
    is_plausible, is_trusted = (
        is_plausible_id_column(column),
        not column.is_numeric or column.hints.namespace is not None,
    )
    if roles.schema.has_one_row_per_node:
        return is_plausible, not column.is_annotation, is_not_free_text(column), column.is_resolvable, is_trusted
    resolved_count = sum(node is not None for node in column.nodes)
    return (
        is_plausible,
        is_trusted,
        resolved_count,
        resolved_count - len(column.values),
        column.name_key == "id",
        is_not_free_text(column),
        column.shape in (Shape.CODE, Shape.INTEGER),  # a symbol may have been reassigned to another gene
        bool(column.name),  # R makes row names unique by a suffix
    )


def ignore_adjacent_tables(roles: RoleTable) -> None:
    """Of horizontally adjacent tables, read only the one whose ID column the user named."""
    if (ids := roles.get("id")) and ids.name_key:
        starts = [column.index for column in roles.profile.columns if column.name_key == ids.name_key]
        stop = next((start for start in starts if start > ids.index), len(roles.profile.columns))
        if len(starts) > 1:
            roles.ignored.update(roles.profile.columns[: ids.index] if ids.index > starts[0] else ())
            roles.ignored.update(roles.profile.columns[stop:])


def assign_symbol(roles: RoleTable) -> None:
    """If the table has both, `id` is the stable gene ID and `symbol` the gene symbol."""
    if not roles.is_assignable("symbol") or "id" not in roles or "gene_values" in roles:
        return
    ids = roles["id"]
    equivalent_columns = [
        column
        for column in roles.profile.columns
        if column is not ids and (column.hints.namespace or not column.is_numeric) and can_hold_ids(column)
        if is_plausible_id_column(column) and not set(column.types) - {"gene"} and not set(ids.types) - {"gene"}
        if column.is_equivalent_to(ids)
        or (ids.types_by_value and re.fullmatch("description|(hgnc|gene)?symbol", column.name_key))
    ]
    columns = [ids, *equivalent_columns]
    symbols = [column for column in columns if column.shape in SYMBOL_SHAPES]
    codes = [column for column in columns if column.types_by_value or (column.is_numeric and column.hints.namespace)]
    if symbols and codes and "id" not in roles.table.options.column:
        roles.assign_role("id", codes[0])
        roles.assign_role("symbol", symbols[0])
