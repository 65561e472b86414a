"""Numeric node attributes: generic tables, expression matrices and gnomAD constraint metrics."""

import re
from dataclasses import replace
from typing import ClassVar

import pandas as pd

from loaders.attributes import AttributeTable
from loaders.inference.roles import RoleTable
from loaders.layer import LoadStatistics
from loaders.tables.headers import find_header
from loaders.tables.table import Table
from loaders.tables.text import get_file_stem
from loaders.utils.messages import format_option
from loaders.utils.options import NodeType, OneOrMany

from .base import Content, Format, drop
from .matrix import Matrix, infer_matrix_roles, make_size_error, read_matrix, select_value_columns

MAX_PROPERTY_COUNT = 30
MAX_VALUE_COUNT = 10_000_000
CONSTRAINT_PATTERN = r"(obs|exp|oe)_(lof|mis|syn)(_lower|_upper)?|(lof|mis|syn)_z|pLI|pRec|pNull"


class Attributes(Format):
    """Each column becomes a node property. With more than `MAX_PROPERTY_COUNT` columns the table is a matrix."""

    name = "attributes"
    has_samples: ClassVar[bool] = False
    has_roles = True

    type: NodeType = "gene"
    columns: OneOrMany[str] | None = None  # the ID column, then the value columns

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return False

    def read(self, table: Table) -> Content:
        if self.columns:
            if table.options.column:
                raise table.make_error(
                    f"{format_option('columns')} and {format_option('column')} are mutually exclusive.",
                    code="invalid_option",
                )
            table.options = replace(table.options, column={"id": self.columns[0], "value": self.columns[1:]})
        roles, statistics = infer_matrix_roles(table, header=True), LoadStatistics()
        has_header = self.has_samples or roles.layout.name or "gene_values" in roles or find_header(table)
        values, codes = self.read_values(roles if has_header else infer_matrix_roles(table, header=False), statistics)
        if not has_header:
            if len(values.columns) > 1 or table.path is None or not table.path.is_file():
                raise table.make_error("attributes need a header, which supplies their names. Add one.")
            values = values.set_axis([get_file_stem(table.path)][: len(values.columns)], axis="columns")
            statistics.add_note("the table has no header, so the attribute is named after the file")
        values = drop(_make_names_unique(values), values.isna().all(axis=1), "no value", statistics)
        if values.empty:
            raise table.make_error("no row has a numeric value.")
        if values.size > MAX_VALUE_COUNT:
            raise make_size_error(roles, MAX_VALUE_COUNT)
        is_matrix = self.has_samples or len(values.columns) > MAX_PROPERTY_COUNT
        if is_matrix and not self.has_samples:
            statistics.add_note(
                f"with over {MAX_PROPERTY_COUNT} columns the table is a matrix, whose columns are not node properties"
            )
        attributes = AttributeTable("", self.type, values, is_matrix, statistics=statistics, codes=codes)
        return Content(None, statistics=statistics, attributes=attributes)

    def read_values(self, roles: RoleTable, statistics: LoadStatistics) -> Matrix:
        columns = select_value_columns(roles, has_samples=self.has_samples)
        return read_matrix(roles, columns, self.type, statistics, max_values=MAX_VALUE_COUNT)


def _make_names_unique(values: pd.DataFrame) -> pd.DataFrame:
    names = values.columns.to_series()
    repeats = names.groupby(names).cumcount() + 1
    return values.set_axis(names.mask(repeats > 1, names + " " + repeats.astype("str")).array, axis="columns")


class Expression(Attributes):
    """A row for each gene, and a column for each sample or tissue."""

    name = "expression"
    has_samples = True

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return bool(table.head) and table.head[0].cells == ["#1.2"]  # GCT


class Gnomad(Attributes):
    """The constraint of each gene's canonical transcript. Version 4 columns are renamed to those of version 2."""

    name = "gnomad"

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return any(
            row.find_index("oe_lof_upper", "lof.oe_ci.upper") and row.find_index("transcript")
            for row in table.head[:30]
        )

    def read_values(self, roles: RoleTable, statistics: LoadStatistics) -> Matrix:
        profile = roles.profile
        columns = [
            column for column in profile.columns if re.fullmatch(CONSTRAINT_PATTERN, _to_version_2_name(column.name))
        ]
        if not roles.table.options.column and (symbols := profile.find_column("gene")):
            roles.columns.pop("symbol", None)
            roles.assign_role("id", gene_ids := profile.find_column("gene_id") or symbols)
            roles.assign_role("symbol", *([] if gene_ids is symbols else [symbols]))
        for name in ("canonical", "transcript"):
            roles.assign_role(name, *filter(None, [profile.find_column(name)]))
        values, codes = read_matrix(
            roles,
            roles.columns.get("value") or columns,
            self.type,
            statistics,
            select_rows=_select_canonical_transcripts,
            row_roles=("canonical", "transcript"),
        )
        return Matrix(values.rename(columns=_to_version_2_name), codes)


def _select_canonical_transcripts(rows: pd.DataFrame, statistics: LoadStatistics) -> pd.DataFrame:
    """Version 4 lists most genes twice, with an Ensembl and a RefSeq transcript."""
    if "canonical" in rows:
        rows = drop(rows, rows["canonical"].str.lower() != "true", "other transcript", statistics)
    if "transcript" not in rows:
        return rows
    genes, is_ensembl = rows.get("symbol", rows["id"]), rows["transcript"].str.startswith("ENST")
    return drop(rows, ~is_ensembl & genes.isin(genes[is_ensembl]), "other transcript", statistics)


def _to_version_2_name(name: str) -> str:
    """For example, `lof.oe_ci.upper` becomes `oe_lof_upper`."""
    name = re.sub(r"^(lof|mis|syn)\.(obs|exp|oe)(?:_ci\.(lower|upper))?$", r"\2_\1_\3", name).rstrip("_")
    return re.sub(r"^lof\.(?=p[A-Z])", "", name).replace(".z_score", "_z")
