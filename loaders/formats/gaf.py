"""GAF annotations, from version 1.0 (as in RGD's old files) to 2.2."""

from typing import ClassVar

import pandas as pd
from pydantic import Field

from loaders.layer import LoadStatistics
from loaders.provenance import Provenance
from loaders.tables.table import Row, Table
from loaders.utils.options import OneOrMany

from .base import Content, DelimitedEdges, EvidenceFilter, contains_any_token, drop
from .species import SpeciesFilter

NON_GENE_OBJECT_TYPES = {"strain": "strain", "qtl": "qtl", "variant": "variant", "protein_complex": "complex"}
NON_GENE_DATABASE_TYPES = {"rnacentral": "rna", "complexportal": "complex"}  # their symbols are not gene symbols


class Gaf(DelimitedEdges, EvidenceFilter, SpeciesFilter):
    """Genes are identified by symbol. The target type is `phenotype` for diseases (aspect D), and otherwise `term`."""

    name = "gaf"
    fields: ClassVar = {"source": "DB_Object_Symbol", "target": "GO_ID|Term_ID"}

    aspect: OneOrMany[str] = Field(default_factory=list)

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return any(row.get_cell(12).lower().startswith(("taxon:", "ncbitaxon:")) for row in table.head)

    def find_column_indices(self, table: Table, header: Row | None) -> dict[str, int]:
        if not self.matches_table(table):
            raise table.make_error("this is not GAF: column 13 contains no taxon.")
        return {
            "database": 0,
            "source": 2,
            "qualifier": 3,
            "target": 4,
            "evidence": 6,
            "aspect": 8,
            "object": 11,
            "taxon": 12,
        }

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        rows = drop(rows, contains_any_token(rows["qualifier"], ["NOT", "no_association"]), "negated", statistics)
        rows = drop(rows, rows["evidence"] == "ND", "no data", statistics)
        # A second taxon is the other organism in an interaction.
        rows = rows.assign(taxon=rows["taxon"].str.replace(r"^\D*(\d*).*", r"\1", regex=True))
        rows = self.filter_by_evidence(self.filter_requested_species(rows, statistics), statistics)
        if self.aspect:
            rows = drop(rows, ~contains_any_token(rows["aspect"], self.aspect), "other aspect", statistics)
        return rows

    def read(self, table: Table) -> Content:
        statistics = LoadStatistics()
        rows = self.filter_dominant_species(self.read_rows(table, statistics), statistics, table)
        node_types = rows["object"].str.lower().map(NON_GENE_OBJECT_TYPES).fillna("gene")
        node_types = rows["database"].str.lower().map(NON_GENE_DATABASE_TYPES).fillna(node_types)
        node_type = "gene" if (node_types == "gene").any() else next(iter(node_types.mode()), "gene")
        rows = drop(rows, node_types != node_type, f"not a {node_type}", statistics)
        dates = (
            row.cells[0].partition(":")[2].strip() for row in table.head if row.cells[0].startswith("!date-generated")
        )
        between = self.between or (node_type, "phenotype" if (rows["aspect"] == "D").mean() > 0.5 else "term")
        return Content(rows, between, statistics, provenance=Provenance(release=next(dates, None)))
