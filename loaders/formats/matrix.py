"""A matrix of numbers with a row for each node: expression values, measurements or edge weights."""

import re
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd

from loaders.inference import values
from loaders.inference.infer import build_profile, infer_roles
from loaders.inference.roles import Reader, RoleTable, TableSchema
from loaders.inference.rules import GENE_LABEL
from loaders.layer import LoadStatistics, make_empty_codes
from loaders.tables.cells import MISSING, Shape, parse_optional_numbers
from loaders.tables.names import (
    ANNOTATION_TOKENS,
    COORDINATE_TOKENS,
    GENERIC_TOKENS,
    ID_NAMESPACES,
    NODE_TYPE_TOKENS,
    STATISTIC_TOKENS,
    tokenise_name,
)
from loaders.tables.profile import Column
from loaders.tables.table import Refine, Table, unpack_cells
from loaders.utils.errors import InputError
from loaders.utils.messages import format_count

from .endpoints import drop_invalid_ids, expand_id_lists, split_symbols_and_codes

MATRIX = TableSchema(Reader.MATRIX, required=("id",), optional=("symbol", "group", "value", "gene_values"))
GROUP_NAMES = r"tissue|cell(type|line)|sample(id|name)?|condition|cluster|group|time(point)?|treatment|variable|key"
MIN_REPEATED_FRACTION = 0.3  # of the rows; with fewer repeated IDs a table is not in long format
# A column whose name has only these words annotates the row's node, and is not a sample.
ANNOTATION_WORDS = {*ANNOTATION_TOKENS, *COORDINATE_TOKENS, *GENERIC_TOKENS, *ID_NAMESPACES, *NODE_TYPE_TOKENS} - {
    "tissue",
    "type",
    "class",
    "strain",
    "ref",
}
SUMMARY_WORDS = {*STATISTIC_TOKENS, "mean", "base", "avg", "average", "median", "sum", "total", "sd", "var"}
SUMMARY_WORDS |= {"effective", "exon", "cds", "bp", "kb", "size", "content"}


class Matrix(NamedTuple):
    values: pd.DataFrame  # indexed by sorted ID; a missing value is NaN
    codes: pd.Series  # the file's stable IDs, by symbol


def infer_matrix_roles(table: Table, *, header: bool | None = None) -> RoleTable:
    profile = build_profile(table, header=header)
    if profile.first_row is None or len(profile.columns) < 2:
        raise table.make_error("a matrix needs a row for each node: its ID, then its values.")
    return infer_roles(profile, MATRIX)


def select_value_columns(roles: RoleTable, *, has_samples: bool) -> list[Column]:
    """Exclude row numbers and secondary IDs; with `has_samples`, also annotations such as gene length and position."""
    if assigned := roles.columns.get("value") or roles.columns.get("gene_values"):
        return assigned
    ids = roles["id"]

    def is_annotation(column: Column) -> bool:
        name_words = {word for word in tokenise_name(column.name) if not word.isdecimal()}
        if name_words & {*ID_NAMESPACES, "id"} and name_words <= ANNOTATION_WORDS:
            return True
        if (
            column.index < ids.index
            and (column.is_increasing or column.has_large_integers)
            and (has_samples or not name_words - {"x", "index"})
        ):
            return True
        if not has_samples:
            return bool(name_words) and name_words <= {
                *COORDINATE_TOKENS,
                "chr",
                "chrom",
                "chromosome",
                "gene",
                "position",
                "strand",
            }
        is_numbered = any(word.isdecimal() for word in tokenise_name(column.name)[-1:])
        is_known_name = any(len(word) > 1 for word in name_words) and name_words <= ANNOTATION_WORDS | SUMMARY_WORDS
        return "length" in name_words or (is_known_name and not is_numbered)

    filter_columns = {condition.column for condition in roles.conditions if not condition.is_numeric}
    columns = [
        column
        for column in roles.list_unassigned()
        if (column.is_numeric or not column.values) and not is_annotation(column) and column not in filter_columns
    ]
    real_columns = [column for column in columns if column.shape is Shape.REAL]
    if has_samples and len(real_columns) > 2 * (len(columns) - len(real_columns)) > 0:
        # Integer columns that are much larger than the real-valued ones are lengths, positions or IDs.
        limit = 20 * max(
            1, median([abs(value) for column in real_columns for value in values.parse_sample(column)[:50]] or [1])
        )
        columns = [
            column for column in columns if column.shape is Shape.REAL or median(column.integers or [0]) <= limit
        ]
    return columns


def read_matrix(
    roles: RoleTable,
    value_columns: Sequence[Column],
    node_type: str,
    statistics: LoadStatistics,
    *,
    max_values: float = np.inf,
    select_rows: Refine = lambda rows, _: rows,
    row_roles: Sequence[str] = (),
) -> Matrix:
    """A long table is pivoted, one with a column for each gene is transposed, and a repeated ID's rows are averaged.

    `select_rows` filters each block by the columns of `row_roles`, and then the whole table.
    """
    if not value_columns:
        advice = f"Select the value columns with {roles.format_columns(value='NAME,NAME')}."
        raise roles.make_error("no column is numeric.", advice)
    is_transposed = "gene_values" in roles
    if may_be_long := not (is_transposed or row_roles) and roles.is_assignable("group"):
        roles.assign_role("label", *_list_possible_groups(roles, value_columns))
    value_counts: list[int] = []

    def parse_values(rows: pd.DataFrame, block_report: LoadStatistics) -> pd.DataFrame:
        rows = select_rows(rows, block_report)
        value_counts.append(len(rows) * len(value_columns))
        if is_transposed and sum(value_counts) > max_values:
            raise make_size_error(roles, max_values)
        parsed = parse_optional_numbers(unpack_cells(rows), roles.table, "value", "Correct it, or leave it empty.")
        block_report.count_skipped("infinite value", np.isinf(parsed).sum())
        parsed[np.isinf(parsed)] = np.nan
        parsed_rows = pd.DataFrame(parsed.reshape(len(rows), len(value_columns)), index=rows.index)
        return pd.concat([parsed_rows, rows.drop(columns="packed")], axis="columns")

    rows = roles.read(["id", "symbol", "group", "label", *row_roles], statistics, parse_values, value_columns)
    rows = select_rows(rows, statistics)
    if may_be_long:
        rows, value_columns = _assign_groups(rows, roles, value_columns)
    names = [column.name or str(column.index + 1) for column in value_columns]
    statistics.column_description = roles.describe_roles(["id", "symbol", "group"], value_columns)
    statistics.has_example = True
    if is_transposed:
        rows, names = _transpose_rows(rows, names), rows["id"].tolist()
        statistics.column_description += "; the columns are genes, so the table was transposed"
    else:
        rows["id"] = roles.parse_ids(rows["id"])
    codes = make_empty_codes()
    if "symbol" in rows:
        rows["id"], codes = split_symbols_and_codes(rows["symbol"], rows["id"])
    keys = ["id", "group"] if "group" in rows else ["id"]
    rows = expand_id_lists(rows[[*range(len(names)), *keys]], "id", node_type, statistics)
    rows = drop_invalid_ids(rows, "id", node_type, statistics, roles.table.resolve_nodes)
    means = rows.groupby(keys).mean().set_axis(names, axis="columns")
    statistics.merged += len(rows) - len(means)
    if len(rows) > len(means):
        statistics.add_note(f"{format_count(len(rows) - len(means), 'row')} with a repeated ID were averaged")
    if "group" in rows:
        if means.index.levshape[0] * means.index.levshape[1] * len(names) > min(max_values, 100 * len(rows) + 1e6):
            raise make_size_error(roles, max_values)
        means = means.unstack("group").reindex(columns=rows["group"].unique(), level="group")
        means.columns = [group if len(names) == 1 else f"{group} {name}" for name, group in means.columns]
        statistics.column_description += f"; pivoted to {format_count(len(means.columns), 'column')}"
    return Matrix(means.dropna(axis="columns", how="all"), codes)


def make_size_error(roles: RoleTable, max_values: float) -> InputError:
    samples = roles["id"] if "gene_values" in roles else roles.get("group")
    if samples:
        option = roles.format_where(samples, "=" + ",".join([*dict.fromkeys(samples.values)][:2]))
    else:
        option = roles.format_columns(value="NAME,NAME")
    return roles.table.make_error(
        f"the matrix exceeds the limit of {min(max_values, 1e9):,.0f} values. "
        f"Average the samples by tissue or condition, or select a subset, as in {option}.",
        code="limit_exceeded",
    )


def _list_possible_groups(roles: RoleTable, value_columns: Sequence[Column]) -> list[Column]:
    return [column for column in roles.list_unassigned() if values.is_text(column) and column not in value_columns]


def _assign_groups(
    rows: pd.DataFrame, roles: RoleTable, value_columns: Sequence[Column]
) -> tuple[pd.DataFrame, Sequence[Column]]:
    """In long format IDs repeat. Find the columns that form a unique key with the ID, and join them as `group`."""
    labels = dict(zip(roles.list_keys("label"), roles.columns.get("label", ()), strict=True))
    roles.columns.pop("label", None)
    identified = rows[~rows["id"].isin(MISSING)]
    keys, repeat_count = ["id"], identified["id"].duplicated().sum()
    is_long = repeat_count >= MIN_REPEATED_FRACTION * len(identified)
    for name in sorted(labels, key=lambda name: not re.fullmatch(GROUP_NAMES, labels[name].name_key)):
        is_named = re.fullmatch(GROUP_NAMES, labels[name].name_key)
        is_possible = repeat_count and (is_named or (is_long and identified[name].nunique() <= len(identified) / 2))
        if is_possible and (remaining := identified.duplicated([*keys, name]).sum()) < 0.9 * repeat_count:
            keys, repeat_count = [*keys, name], remaining
    if repeat_count >= MIN_REPEATED_FRACTION * len(identified) > 0 and len(value_columns) > 1:
        for index, column in enumerate(value_columns):  # a numeric key, such as the day
            is_crossed = 1.5 * len(identified) > len(identified.drop_duplicates(keys)) * identified[index].nunique()
            if is_crossed and identified.duplicated([*keys, index]).sum() < 0.1 * repeat_count:
                labels["key"], rows["key"] = column, f"{column.name} " + rows.pop(index).map("{:g}".format)
                rows = rows.rename(
                    columns={later_index: later_index - 1 for later_index in range(index + 1, len(value_columns))}
                )
                keys, value_columns = [*keys, "key"], [other for other in value_columns if other is not column]
                break
    if keys[1:]:
        roles.assign_role("group", *(labels[name] for name in keys[1:]))
        rows["group"] = (
            rows[keys[1]].str.cat([rows[name] for name in keys[2:]], sep=" / ") if keys[2:] else rows[keys[1]]
        )
    return rows, value_columns


def _transpose_rows(rows: pd.DataFrame, gene_labels: list[str]) -> pd.DataFrame:
    transposed = pd.DataFrame(rows[[*range(len(gene_labels))]].to_numpy().T)
    labels = pd.Series(gene_labels, dtype="str")
    parts = labels.str.extract(f"^{GENE_LABEL}$")
    if parts[0].isna().all():
        return transposed.assign(id=labels)
    return transposed.assign(symbol=parts[0].fillna(labels), id=("NCBIGene:" + parts[1]).fillna(""))


def read_number_table(
    table: Table, node_type: str, statistics: LoadStatistics, *, has_samples: bool = False
) -> pd.DataFrame:
    """The input matrix of a derived layer, indexed by a single ID column."""
    roles = infer_matrix_roles(table)
    if symbols := roles.get("symbol"):
        roles.ignored.update((roles["id"], symbols))
        roles.assign_role("id", min(roles["id"], roles.columns.pop("symbol")[0], key=lambda column: column.index))
    return read_matrix(roles, select_value_columns(roles, has_samples=has_samples), node_type, statistics).values
