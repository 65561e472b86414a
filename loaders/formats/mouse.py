"""Mouse phenotype annotations from MGI reports."""

import re
from typing import ClassVar

import pandas as pd

from loaders.layer import LoadStatistics
from loaders.tables.cells import split_cells
from loaders.tables.opening import open_table
from loaders.tables.table import Row, Table
from loaders.utils.options import TableFile

from .base import Content, DelimitedEdges, EdgeFormat, drop
from .endpoints import attach_codes, parse_entrez_ids


class MgiPhenotypes(DelimitedEdges):
    """`MGI_GenePheno.rpt`. With the ortholog report in `through`, mouse genes are mapped to human orthologs."""

    name = "mgi-phenotypes"
    types = ("gene", "term")
    fields: ClassVar = {"source": "MGI Marker Accession ID", "target": "Mammalian Phenotype ID"}

    through: TableFile | None = None

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return any(row.get_cell(4).startswith("MP:") and row.get_cell(6).startswith("MGI:") for row in table.head)

    def find_column_indices(self, table: Table, header: Row | None) -> dict[str, int]:
        if not self.matches_table(table):
            raise table.make_error("this is not MGI_GenePheno.rpt: columns 5 and 7 contain no MP terms and MGI IDs.")
        return {"source": 6, "target": 4}

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        return drop(rows, rows["source"].str.contains("[|,]"), "model of several genes", statistics)

    def read(self, table: Table) -> Content:
        content = super().read(table)
        if self.through and content.pairs is not None:
            orthologs = _read_orthologs(open_table(self.through))
            rows = drop(
                content.pairs, ~content.pairs["source"].isin(orthologs["mouse"]), "no ortholog", content.statistics
            )
            content.pairs = rows.rename(columns={"source": "mouse"}).merge(orthologs.drop(columns="terms"))
            attach_codes(content, "source", parse_entrez_ids(content.pairs["entrez"]))
        return content


class MgiOrthologs(EdgeFormat):
    """`HMD_HumanPhenotype.rpt`: human genes, with the top-level terms of their mouse orthologs."""

    name = "mgi-orthologs"
    types = ("gene", "term")
    is_curated = True

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return _find_marker_column(table) is not None and any("MP:" in row.cells[-1] for row in table.head)

    def read(self, table: Table) -> Content:
        rows, statistics = _read_orthologs(table), LoadStatistics()
        rows = drop(rows, rows["terms"] == "", "no term", statistics)
        pairs = rows.join(split_cells(rows["terms"], "[, ]+").rename("target"))
        content = Content(pairs.reset_index(drop=True), self.between or self.types, statistics)
        attach_codes(content, "source", parse_entrez_ids(pairs["entrez"].reset_index(drop=True)))
        return content


def _find_marker_column(table: Table) -> int | None:
    """The mouse gene's ID was in the sixth column until 2020, and is now in the fourth."""
    rows = [row for row in table.head if not row.is_comment][:20]
    candidates = (index for index in (3, 5) if all(re.fullmatch(r"MGI:\d+", row.get_cell(index)) for row in rows))
    return next(candidates, None) if rows and rows[0].get_cell(1).isdecimal() else None


def _read_orthologs(table: Table) -> pd.DataFrame:
    if (marker_index := _find_marker_column(table)) is None:
        raise table.make_error("this is not MGI's HMD_HumanPhenotype.rpt, with a symbol, an Entrez ID and an MGI ID.")
    return table.read({"source": 0, "entrez": 1, "mouse": marker_index, "terms": marker_index + 1}, LoadStatistics())
