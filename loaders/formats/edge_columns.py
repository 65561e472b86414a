"""Infer the endpoint and weight columns of an edge table."""

from collections.abc import Sequence
from typing import NamedTuple

from loaders.tables.cells import Shape
from loaders.tables.names import tokenise_name
from loaders.tables.profile import Column, TableProfile, filter_column_groups, group_equivalent_columns
from loaders.utils.messages import format_option, format_usage

type Group = list[Column]  # columns that identify the same node


class Endpoint(NamedTuple):
    ids: Column
    codes: Column | None = None  # the stable IDs that accompany gene symbols


class EdgeColumns(NamedTuple):
    endpoints: tuple[Endpoint, Endpoint]
    weight: Column | None
    between: tuple[str, str]


def get_named_columns(profile: TableProfile, names: Sequence[str], between: tuple[str, str] | None) -> EdgeColumns:
    if len(names) not in (2, 3):
        raise profile.make_error(
            f"{format_option('columns')} requires two or three columns, got {len(names)}.",
            profile.columns,
            _format_advice(profile),
        )
    source, target, *weight = map(profile.get_column, names)
    return EdgeColumns(
        (Endpoint(source), Endpoint(target)),
        weight[0] if weight else None,
        between or _infer_node_types([source], [target]),
    )


def _format_advice(profile: TableProfile) -> str:
    if profile.table.options.context.is_main_load_input:
        unweighted, weighted = (format_option("columns", names) for names in ("SOURCE,TARGET", "SOURCE,TARGET,WEIGHT"))
        return f"Select the columns with {unweighted} or {weighted}."
    return f"Select the columns with {profile.format_column_options({'source': 'NAME', 'target': 'NAME'})}."


def _format_load_call(format_name: str) -> str:
    return format_usage(f"`kgrank load --format {format_name}`", f"load(format={format_name!r})")


def format_unweighted_option(profile: TableProfile, endpoints: tuple[Endpoint, Endpoint]) -> str:
    if profile.table.options.context.is_main_load_input:
        return format_option("columns", ",".join(endpoint.ids.option_value for endpoint in endpoints))
    return profile.format_column_options({"weight": "none"})


def infer_edge_columns(
    profile: TableProfile, between: tuple[str, str] | None, weight_name: object = None
) -> EdgeColumns:
    weight = None if str(weight_name).lower() == "none" else profile.get_column(str(weight_name))
    nonempty_columns = [
        column for column in profile.columns if column.values and column is not weight
    ] or profile.columns
    if len(profile.columns) == 2 or len(nonempty_columns) < 2:
        nonempty_columns = profile.columns[:2]
    if len(nonempty_columns) < 2:
        line = profile.first_row and profile.first_row.line
        raise profile.table.make_error(
            "an edge table needs two columns, got one. Use tabs or commas as the delimiter.", line
        )
    groups = _select_endpoint_groups(profile, nonempty_columns, between)
    source, target = _orient_groups(groups, between, by_values=len(nonempty_columns) > 3)
    endpoints = _make_endpoint(source), _make_endpoint(target)
    remaining_columns = [column for column in nonempty_columns if column not in (*source, *target)]
    weight = _infer_weight_column(profile, remaining_columns, endpoints) if weight_name is None else weight
    return EdgeColumns(endpoints, weight, between or _infer_node_types(source, target))


def _select_endpoint_groups(
    profile: TableProfile, columns: list[Column], between: tuple[str, str] | None
) -> list[Group]:
    id_columns = [column for column in columns if _can_contain_ids(column, between)]
    if len(columns) == 2:
        id_columns = [column for column in columns if column.shape is not Shape.REAL and not column.hints.is_weight]
        if columns[0].is_row_number and profile.header and not columns[0].hints.is_node_name:
            id_columns = columns[1:]
    elif len(columns) == 3 and not any(column.name for column in columns) and columns[2].is_numeric:
        if (
            columns[0].is_row_number
            and columns[1].is_numeric
            and columns[2].shape is Shape.INTEGER
            and not columns[2].has_large_integers
        ):
            raise profile.make_error(
                "the first column may contain either row numbers or IDs.", columns, _format_advice(profile)
            )
        if not columns[2].has_large_integers and Shape.REAL not in (columns[0].shape, columns[1].shape):
            id_columns = columns[:2] if columns[2].shape is Shape.REAL or not columns[0].is_row_number else columns[1:]
    if _is_matrix(columns):
        raise profile.table.make_error(
            f"this is a matrix of numbers, not an edge table. Use {_format_load_call('attributes')} or "
            f"{_format_load_call('expression')}, or correlate its rows with `kgrank build coexpression`. "
            f"If its columns are nodes too, use {_format_load_call('adjacency')}."
        )
    groups = group_equivalent_columns(id_columns)
    if len(groups) == 1 < len(id_columns) and len(columns) == 2 and id_columns[0].cells[:1] == id_columns[1].cells[:1]:
        return [[column] for column in id_columns]  # self-loops, which are counted later
    if len(groups) < 2:
        problem = "only one column contains IDs, but an edge needs two."
        if len(id_columns) > 1:
            problem = f"{id_columns[0]} and {id_columns[1]} identify the same node in each row, so this is a node list."
        raise profile.make_error(problem, columns, _format_advice(profile))
    groups = _select_by_side(groups) or _select_by_type(groups, between) or _select_by_values(groups)
    if len(groups) != 2:
        raise profile.make_error("the two endpoint columns are ambiguous.", columns, _format_advice(profile))
    return groups


def _is_matrix(columns: list[Column]) -> bool:
    """Whether one column identifies a node, and at least three contain numbers that are not IDs."""
    remaining_columns = [column for column in columns if not (column.is_annotation or column.is_row_number)]
    value_columns = [
        column
        for column in remaining_columns
        if column.is_numeric and not (column.hints.is_node_name or column.hints.is_weight or column.has_large_integers)
    ]
    remaining_columns = [
        column for column in remaining_columns if column not in value_columns and not column.hints.is_weight
    ]
    return len(value_columns) >= 3 and len(group_equivalent_columns(remaining_columns)) == 1


def _can_contain_ids(column: Column, between: tuple[str, str] | None) -> bool:
    if between and "_".join(tokenise_name(column.name)) in between:
        return True
    if column.shape is Shape.REAL or column.hints.is_weight or (column.hints.is_statistic and column.is_numeric):
        return False
    return not (column.is_row_number or column.is_annotation)


def _get_side(group: Group) -> int | None:
    return next((column.hints.endpoint for column in group if column.hints.endpoint is not None), None)


def _select_by_side(groups: list[Group]) -> list[Group]:
    """Select by the column names for source and target. A column `source` may also contain database names."""
    sources, targets = ([group for group in groups if _get_side(group) == side] for side in (0, 1))
    targets = filter_column_groups(targets, 1, _is_id_like)
    if len(targets) != 1:
        return []
    node_groups = [
        group for group in groups if group not in targets and any(column.hints.is_node_name for column in group)
    ]
    for group in list(sources):
        if (
            tokenise_name(group[0].name) == ("source",)
            and len(node_groups) > 1
            and not group[0].has_common_values(targets[0][0])
        ):
            if group[0].is_categorical:
                sources.remove(group)
            elif any(_get_side(other) is None and _has_ids(other) and not other[0].is_numeric for other in node_groups):
                return [] if not _has_ids(group) else [*sources, *targets]
    sources = filter_column_groups(sources, 1, _is_id_like)
    return [*sources, *targets] if sources else []


def _select_by_type(groups: list[Group], between: tuple[str, str] | None) -> list[Group]:
    """Select by the types in `between`, if exactly two groups match them."""
    groups_by_type = [
        [group for group in groups if _score_type_match(group, node_type)] for node_type in dict.fromkeys(between or ())
    ]
    matches = [group for group in groups if any(group in candidates for candidates in groups_by_type)]
    return matches if len(matches) == 2 and all(groups_by_type) else []


def _select_by_values(groups: list[Group]) -> list[Group]:
    overlapping_columns = {
        group[0]
        for group in groups
        if any(group[0].has_common_values(other[0]) for other in groups if other is not group)
    }
    first_columns = {group[0] for group in groups}

    def is_not_small_number(column: Column) -> bool:
        return column in first_columns and (
            not column.is_numeric
            or column.has_large_integers
            or column in overlapping_columns
            or column.hints.is_node_name
        )

    def is_not_categorical(column: Column) -> bool:
        return column in first_columns and (
            not column.is_categorical or column in overlapping_columns or bool(column.hints.type)
        )

    def is_not_free_text(column: Column) -> bool:
        return column.shape is not Shape.TEXT or bool(column.hints.type)

    def is_not_word(column: Column) -> bool:
        return column.shape not in (Shape.LOWER, Shape.TEXT) or bool(column.hints.type)

    def is_not_bare_number(column: Column) -> bool:
        return not column.is_numeric or column.hints.is_node_name or column in overlapping_columns

    return filter_column_groups(
        groups, 2, is_not_small_number, is_not_categorical, is_not_free_text, is_not_word, is_not_bare_number
    )


def _is_id_like(column: Column) -> bool:
    return column.shape is not Shape.TEXT and not column.is_categorical


def _has_ids(group: Group) -> bool:
    return any(map(_is_id_like, group))


def _score_type_match(group: Group, node_type: str, *, by_values: bool = True) -> int:
    """2 if `group` has the type `node_type`, 1 if it may have it, and otherwise 0."""
    if any(node_type in tokenise_name(column.name) for column in group):
        return 2
    node_types = [name for column in group for name in (column.types if by_values else [column.hints.type]) if name]
    if by_values and not node_types:
        node_types = [node.type for column in group if column.is_resolvable for node in column.nodes if node][:1]
    if node_type in node_types[:1]:
        return 2
    return int(
        node_type in node_types or ({node_type, *node_types} <= {"phenotype", "disease", "term"} and bool(node_types))
    )


def _orient_groups(groups: list[Group], between: tuple[str, str] | None, *, by_values: bool) -> list[Group]:
    first, second = groups
    if _get_side(first) == 1 or (_get_side(second) == 0 and _get_side(first) is None):
        first, second = second, first
    if between and between[0] != between[1] and (_get_side(first), _get_side(second)) != (0, 1):
        current_score, swapped_score = (
            _score_type_match(first, node_types[0], by_values=by_values)
            + _score_type_match(second, node_types[1], by_values=by_values)
            for node_types in (between, between[::-1])
        )
        if swapped_score > current_score:
            return [second, first]
    return [first, second]


def _infer_node_types(source: Group, target: Group) -> tuple[str, str]:
    """`gene`, unless an ID prefix or a column name gives another type. The graph resolves an ambiguous prefix."""

    def infer_type(group: Group, other: Group) -> str:
        column = next((column for column in group if column.types_by_value), group[0])
        if len(column.types_by_value) > 1 and column.is_resolvable:
            return next(node.type for node in column.nodes if node)
        if not column.types_by_value and other[0].types != column.types and column.has_common_values(other[0]):
            return "gene"
        return column.types[0] if column.types else "gene"

    return infer_type(source, target), infer_type(target, source)


def _make_endpoint(group: Group) -> Endpoint:
    """Prefer the symbol for a gene, because other layers most likely use it, and the code for any other node."""
    symbols = [column for column in group if column.shape in (Shape.UPPER, Shape.CAPITALISED, Shape.LOWER)]
    codes = sorted(
        (column for column in group if column.shape in (Shape.CODE, Shape.INTEGER)),
        key=lambda column: not column.hints.namespace,
    )
    if symbols and not any(set(column.types) - {"gene"} for column in group):
        gene_codes = [column for column in codes if column.types == ("gene",) or column.is_equivalent_to(symbols[0])]
        typed_codes = [column for column in gene_codes if column.hints.namespace or column.types_by_value]
        return Endpoint(symbols[0], typed_codes[0] if typed_codes else None)
    return Endpoint((codes or group)[0])


def _infer_weight_column(
    profile: TableProfile, remaining_columns: Sequence[Column], endpoints: tuple[Endpoint, Endpoint]
) -> Column | None:
    weight_columns = [
        column
        for column in remaining_columns
        if column.hints.is_weight and (column.is_numeric or tokenise_name(column.name) == ("weight",))
    ]
    if (default_column := profile.find_column("weight", "combined_score")) in weight_columns:
        return default_column
    if len(weight_columns) == 1:
        return weight_columns[0]
    numeric = [
        column
        for column in remaining_columns
        if column.is_numeric and not (column.is_row_number or column.hints.is_node_name)
        if not (column.is_annotation and column.name)
    ]
    if profile.header:
        numeric = [column for column in numeric if column.name or not column.is_increasing]
    if not (weight_columns or numeric):
        return None
    if (
        not weight_columns
        and len(numeric) == 1
        and not numeric[0].hints.qualifiers
        and not numeric[0].has_large_integers
    ):
        follows_endpoints = numeric[0].index > max(endpoint.ids.index for endpoint in endpoints)
        if numeric[0].shape is Shape.REAL or follows_endpoints:
            return numeric[0]
    candidate_names = ", ".join(column.name or column.option_value for column in weight_columns or numeric)
    raise profile.make_error(
        f"the weight column is ambiguous (candidates: {candidate_names}).",
        profile.columns,
        f"Pass {format_unweighted_option(profile, endpoints)} for an unweighted layer, or "
        f"{profile.format_column_options({'weight': (weight_columns or numeric)[0]})}.",
    )
