"""Generic edge tables: two ID columns and an optional weight, among any other columns."""

from abc import ABC

import pandas as pd

from loaders.inference.conditions import parse_user_conditions
from loaders.layer import LoadStatistics
from loaders.tables.cells import FLY_GENE_SYMBOLS, MISSING
from loaders.tables.numbers import parse_weights
from loaders.tables.profile import TableProfile
from loaders.tables.table import Table
from loaders.utils.messages import format_option
from loaders.utils.options import OneOrMany

from .base import Content, EdgeFormat, drop
from .edge_columns import format_unweighted_option, get_named_columns, infer_edge_columns
from .endpoints import ENDPOINTS, attach_codes


class WeightedEdgeFormat(EdgeFormat, ABC):
    """A format whose weights have an arbitrary scale."""

    min_score: float | None = None
    scale: bool = True

    def filter_by_weight(self, rows: pd.DataFrame, statistics: LoadStatistics) -> pd.DataFrame:
        rows = drop(rows, rows["weight"] == 0, "zero weight", statistics)
        if self.min_score is None:
            return rows
        return drop(rows, rows["weight"] < self.min_score, "low score", statistics)

    def finalise_pairs(self, pairs: pd.DataFrame, statistics: LoadStatistics) -> pd.DataFrame:
        if not (self.scale and (max_weight := pairs["weight"].max()) > 1):
            return pairs
        # The walk compares edge weights with the inter-layer jump weight, which is at most 1.
        statistics.notes.append(f"weights were divided by their maximum, {max_weight:g}, to scale them to (0, 1]")
        return pairs.assign(weight=pairs["weight"] / max_weight)


class EdgeTable(WeightedEdgeFormat):
    name = "edges"
    has_roles = True

    header: bool | None = None
    columns: OneOrMany[str] | None = None

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return True

    def _list_named_columns(self, table: Table) -> list[str]:
        """The source, the target and optionally the weight, from the option `columns` or `column`."""
        roles = {role: str(name) for role, name in table.options.column.items()}
        if unknown := set(roles) - {*ENDPOINTS, "weight"}:
            raise table.make_error(
                f"{format_option('column')}: this table has no role {min(unknown)!r}. "
                "Choose from source, target, weight.",
                code="invalid_option",
            )
        if (roles and self.columns) or len(roles.keys() & ENDPOINTS) == 1:
            raise table.make_error(
                f"specify both source and target, with either {format_option('columns')} or {format_option('column')}.",
                code="invalid_option",
            )
        if "source" not in roles:
            return self.columns or []
        return [roles[role] for role in (*ENDPOINTS, "weight") if roles.get(role, "none").lower() != "none"]

    def read(self, table: Table) -> Content:
        table.check_file_type()
        names = self._list_named_columns(table)
        profile = TableProfile.from_table(table, self.header, [name for name in names if not name.isdecimal()])
        if profile.first_row is None:
            return Content(pd.DataFrame(columns=[*ENDPOINTS, "weight"], dtype="str"))
        if names:
            endpoints, weight, between = get_named_columns(profile, names, self.between)
        else:
            endpoints, weight, between = infer_edge_columns(profile, self.between, table.options.column.get("weight"))
        conditions = parse_user_conditions(profile)
        if self.min_score is not None and weight is None:
            raise table.make_error(
                f"{format_option('min_score')} requires a weight column. Select it with {format_option('columns')}.",
                code="invalid_option",
            )
        columns = {name: endpoint.ids for name, endpoint in zip(ENDPOINTS, endpoints, strict=True)}
        roles = list(zip(between, columns.values(), strict=True))
        for name, endpoint in zip(ENDPOINTS, endpoints, strict=True):
            if endpoint.codes:
                columns[f"{name}_code"] = endpoint.codes
                roles.append((f"the ID of {endpoint.ids}", endpoint.codes))
        if weight:
            columns["weight"] = weight
            roles.append(("weight", weight))

        columns |= {f"condition {index}": condition.column for index, condition in enumerate(conditions)}
        roles += [("row filter", condition.column) for condition in conditions]
        missing_markers = list(set(MISSING) - {*self.keep, *FLY_GENE_SYMBOLS})  # such a row may also lack a weight

        def refine(rows: pd.DataFrame, statistics: LoadStatistics) -> pd.DataFrame:
            if profile.header:
                is_header = (rows["source"] == endpoints[0].ids.name) & (rows["target"] == endpoints[1].ids.name)
                rows = drop(rows, is_header, "repeated header", statistics)
            for index, condition in enumerate(conditions):
                rows = drop(rows, ~condition.evaluate(rows[f"condition {index}"]), f"not {condition}", statistics)
            if weight is None:
                return rows.assign(weight=1.0)
            rows = drop(
                rows,
                rows["source"].isin(missing_markers) | rows["target"].isin(missing_markers),
                "missing ID",
                statistics,
            )
            remedy = f"Correct it, or pass {format_unweighted_option(profile, endpoints)} for an unweighted layer."
            return self.filter_by_weight(rows.assign(weight=parse_weights(rows["weight"], table, remedy)), statistics)

        statistics = LoadStatistics(column_description=profile.describe_roles(roles), has_example=True)
        statistics.count_skipped("above the header", len(profile.title_rows))
        rows = table.read(
            {name: column.index for name, column in columns.items()},
            statistics,
            skip_lines=profile.preamble_length,
            width=None if names else profile.width,
            refine=refine,
        )
        content = Content(rows, between, statistics)
        for name, endpoint in zip(ENDPOINTS, endpoints, strict=True):
            if endpoint.codes:
                attach_codes(content, name, endpoint.codes.add_prefix(rows[f"{name}_code"]))
        content.prefix_functions = {
            name: endpoint.ids.add_prefix
            for name, endpoint in zip(ENDPOINTS, endpoints, strict=True)
            if endpoint.ids.prefix
        }
        return content
