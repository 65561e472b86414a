"""Edge tables without endpoint columns: adjacency matrices and Cytoscape edge tables."""

from typing import ClassVar

import numpy as np
import pandas as pd

from loaders.inference.roles import RoleTable
from loaders.layer import LoadStatistics
from loaders.tables.numbers import parse_weights
from loaders.tables.profile import TableProfile
from loaders.tables.table import Table
from loaders.utils.messages import format_option

from .base import Content, Delimited, drop
from .edge_table import WeightedEdgeFormat
from .matrix import MATRIX, read_matrix

EDGE_NAME_PATTERN = r"^(.+?) \((.+)\) (.+)$"


class Adjacency(WeightedEdgeFormat):
    """A row and a column for each node. If `between` has two types, the rows are of the first."""

    name = "adjacency"

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        rows = [row for row in table.head if not row.is_comment and len(row.cells) > 2]
        names, ids = set(rows[0].cells if rows else ()), [row.cells[0] for row in rows[1:]]
        # pandas numbers both the rows and the columns of a short edge table.
        min_row_count = 4 if all(node_id.isdecimal() for node_id in ids) else 2
        is_square = len(set(ids)) == len(ids) >= min_row_count and len(names & set(ids)) > 0.9 * len(ids)
        return is_square and _is_numeric_row(rows[1].cells[1:])

    def read(self, table: Table) -> Content:
        statistics, between = LoadStatistics(), self.between or self.types
        roles = RoleTable(TableProfile.from_table(table, header=True), MATRIX, disabled_roles={"group"})
        if roles.profile.first_row is None or len(roles.profile.columns) < 2:
            raise table.make_error("an adjacency matrix needs a header and a row for each node.")
        roles.assign_role("id", roles.profile.columns[0])
        matrix = read_matrix(roles, roles.profile.columns[1:], between[0], statistics).values
        rows, columns = np.nonzero(values := matrix.fillna(0).to_numpy())
        pairs = pd.DataFrame(
            {"source": matrix.index[rows], "target": matrix.columns[columns], "weight": values[rows, columns]}
        )
        if (negative := pairs[pairs["weight"] < 0]).size:
            source, target, weight = negative.iloc[0]
            raise table.make_error(
                f"the weight of {source} and {target}, {weight:g}, is negative. Take absolute values."
            )
        if (
            between[0] == between[1]
            and not self.directed
            and not matrix.sort_index(axis=1).equals(matrix.T.sort_index())
        ):
            statistics.notes.append(
                "the matrix is not symmetric, so each pair has its maximum weight; "
                f"{format_option('directed', True)} keeps both directions"
            )
        return Content(self.filter_by_weight(pairs, statistics), between, statistics)


def _is_numeric_row(cells: list[str]) -> bool:
    return bool(
        pd.to_numeric(pd.Series(cells).replace({"": "0", "NA": "0"}).str.replace(",", "."), "coerce").notna().all()
    )


class CytoscapeEdges(Delimited, WeightedEdgeFormat):
    """Both endpoints are in one cell, as in `TP53 (interacts with) MDM2`."""

    name = "cytoscape"
    fields: ClassVar = {"edge": "name|shared name", "interaction": "interaction|shared interaction"}

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        header = cls.find_header_row(table)
        return header is not None and header.find_index("source", "target") is None

    def read(self, table: Table) -> Content:
        profile = TableProfile.from_table(table, header=True)
        names = profile.find_column("name", "shared name")
        scores = [column for column in profile.columns if column.hints.is_weight and column.is_numeric]
        if names is None or (len(scores) > 1 and not profile.find_column("weight")):
            raise profile.make_error(
                "expected a column `name` and at most one weight.",
                profile.columns,
                "Rename the weight column to `weight`.",
            )
        roles = {"edge": names} | ({"weight": profile.find_column("weight") or scores[0]} if scores else {})
        if self.min_score is not None and not scores:
            raise table.make_error(f"{format_option('min_score')} requires a weight column.", code="invalid_option")
        statistics = LoadStatistics(column_description=profile.describe_roles(list(roles.items())), has_example=True)
        rows = table.read(
            {role: column.index for role, column in roles.items()}, statistics, skip_lines=profile.preamble_length
        )
        rows = drop(rows, ~rows["edge"].str.match(EDGE_NAME_PATTERN), "no edge", statistics)
        source, target = (rows["edge"].str.replace(EDGE_NAME_PATTERN, group, regex=True) for group in (r"\1", r"\3"))
        pairs = pd.DataFrame(
            {"source": source, "target": target, "weight": parse_weights(rows["weight"], table) if scores else 1.0}
        )
        return Content(self.filter_by_weight(pairs, statistics), self.between or self.types, statistics)
