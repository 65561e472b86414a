"""Formats with a variable number of columns: NetworkX edge lists, SIF and GMT."""

import re
from itertools import islice

import pandas as pd
from pydantic import Field

from loaders.layer import LoadStatistics
from loaders.provenance import Provenance
from loaders.tables.cells import MISSING, extract_first_item, get_shape
from loaders.tables.headers import find_header
from loaders.tables.numbers import parse_weights
from loaders.tables.table import Table
from loaders.tables.text_table import TextTable, require_text_table
from loaders.utils.messages import format_list, format_option
from loaders.utils.options import OneOrMany

from .base import Content, EdgeFormat, contains_any_token, drop
from .edge_table import WeightedEdgeFormat
from .endpoints import expand_id_lists

NETWORKX_LINE_PATTERN = r"^([^\s,{]+)[\s,]+([^\s,{]+)[\s,]+(\{.*\})[\s,]*$"


def has_extension(table: Table, extension: str) -> bool:
    return table.path is not None and extension in map(str.lower, table.path.suffixes[-2:])


class Networkx(WeightedEdgeFormat):
    """`node node {'weight': 0.5}`, as `write_edgelist` writes it."""

    name = "networkx"

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return isinstance(table, TextTable) and any(re.match(NETWORKX_LINE_PATTERN, line) for line in table.lines[:20])

    def read(self, table: Table) -> Content:
        statistics, text = LoadStatistics(), require_text_table(table)
        title_line_count = next(
            (number for number, line in enumerate(text.lines) if re.match(NETWORKX_LINE_PATTERN, line)), 0
        )
        text.set_delimiter("\0")

        def refine(rows: pd.DataFrame, statistics: LoadStatistics) -> pd.DataFrame:
            if not (is_valid := rows["line"].str.match(NETWORKX_LINE_PATTERN)).all():
                raise table.make_error(
                    "expected two IDs and a {...} dictionary of attributes.", rows.index[~is_valid][0]
                )
            source, target = (
                rows["line"].str.replace(NETWORKX_LINE_PATTERN, group, regex=True) for group in (r"\1", r"\2")
            )
            # NumPy 2 writes a number as np.float64(0.5).
            weight_texts = rows["line"].str.replace(
                r""".*['"]weight['"]: *(?:np\.\w+\()?['"]?([^,})'"]*).*""", r"\1", regex=True
            )
            weight = parse_weights(weight_texts.where(weight_texts != rows["line"], "1"), table)
            return self.filter_by_weight(
                pd.DataFrame({"source": source, "target": target, "weight": weight}), statistics
            )

        return Content(
            text.read({"line": 0}, statistics, skip_lines=title_line_count, refine=refine),
            self.between or self.types,
            statistics,
        )


class Sif(EdgeFormat):
    """Cytoscape's `source relation target target ...`."""

    name = "sif"

    relation: OneOrMany[str] = Field(default_factory=list)

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return has_extension(table, ".sif") or (
            bool(table.head) and all(row.get_cell(1) in ("pp", "pd") for row in table.head)
        )

    def read(self, table: Table) -> Content:
        statistics, text = LoadStatistics(), require_text_table(table)
        if any("\t" in line.strip() for line in text.lines):  # in SIF, any tab makes tab the only delimiter
            text.set_delimiter("\t")
        # With a header, as from Pathway Commons, further columns are annotations, and a table of nodes may follow.
        header, columns = find_header(text), {"source": 0, "relation": 1, "target": 2}
        if header and any(row.get_cell(1) == header.get_cell(1) for row in text.head if row.line != header.line):
            header = None  # its relation recurs, so the row is an edge
        rows = text.read(
            columns, statistics, skip_lines=header.line if header else 0, explode=None if header else "target"
        )
        if header:
            rows = drop(rows, (rows["source"].str.upper() == "PARTICIPANT").cummax(), "no edge", statistics)
        rows = drop(rows, rows["target"] == "", "no edge", statistics)
        if self.relation:
            rows = drop(rows, ~contains_any_token(rows["relation"], self.relation), "other relation", statistics)
        elif (count := rows["relation"].nunique()) > 1:
            statistics.notes.append(
                f"{count} relations were merged into one layer; {format_option('relation')} selects among them"
            )
        return Content(rows, self.between or self.types, statistics)


class Gmt(EdgeFormat):
    """`set description gene gene ...`, as links between genes and their sets."""

    name = "gmt"
    types = ("gene", "gene_set")

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return has_extension(table, ".gmt") or (
            bool(table.head) and all(len(row.cells) > 2 and row.cells[1].startswith("http") for row in table.head)
        )

    def read(self, table: Table) -> Content:
        statistics = LoadStatistics()
        rows = read_gmt_sets(table, statistics)
        names = rows["set"][~rows.index.duplicated()]
        if len(duplicate_names := names[names.duplicated()].unique()):
            statistics.notes.append(f"sets with the same name ({format_list(duplicate_names, 3)}) were merged")
        pairs, provenance = rows.set_axis(["target", "source"], axis="columns"), Provenance()
        provenance.has_pathogens = is_from_reactome(table) or None
        return Content(pairs, self.between or self.types, statistics, provenance=provenance)


def is_from_reactome(table: Table) -> bool:
    """Reactome's GMT has a stable ID as each set's description, and includes pathogen genes."""
    return any(re.fullmatch(r"R-[A-Z]{3}-\d+(\.\d+)?", row.get_cell(1)) for row in table.head)


def read_gmt_sets(table: Table, statistics: LoadStatistics) -> pd.DataFrame:
    """A row for each `set` and `member`, indexed by line."""
    lines = [row for row in table.head if not row.is_comment and len(row.cells) > 1]
    second_cells, members = [row.cells[1] for row in lines], {cell for row in lines for cell in row.cells[2:]}
    shapes = {get_shape(extract_first_item(member)) for member in islice(members, 2000)}
    matches_member_shapes = all(
        cell not in MISSING and cell != row.cells[0] and get_shape(cell) in shapes
        for cell, row in zip(second_cells, lines, strict=True)
    )
    # Descriptions may look like symbols too, so some must also be members elsewhere, or genes of the graph.
    is_member_column = matches_member_shapes and (
        2 * sum(cell in members for cell in second_cells) >= len(second_cells) > 1
        or (
            len(set(second_cells)) > len(second_cells) / 2
            and 2 * sum(node is not None for node in table.resolve_nodes(second_cells)) > len(second_cells)
        )
    )
    if is_member_column:
        statistics.notes.append(
            f"the second column contains members ({format_list(second_cells, 3)}) instead of GMT descriptions"
        )
    rows = require_text_table(table).read(
        {"set": 0, "member": 1 if is_member_column else 2}, statistics, explode="member"
    )
    return expand_id_lists(rows, "member", "gene", statistics)
