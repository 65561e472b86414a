"""HGNC and NCBI gene tables, which map the identifiers of different layers to the same nodes."""

from typing import ClassVar

import pandas as pd

from loaders.identifiers.vocabulary import Role, Vocabulary, make_entries
from loaders.layer import LoadStatistics
from loaders.tables.cells import MISSING, split_cells
from loaders.tables.names import parse_name_hints
from loaders.tables.numbers import strip_float_suffix
from loaders.tables.table import Table

from .base import Content, Delimited, DelimitedEdges, drop
from .endpoints import drop_invalid_ids
from .species import SpeciesFilter


class Hgnc(Delimited):
    """The complete set, or a custom download."""

    name = "hgnc"
    fields: ClassVar = {
        "id": "hgnc_id",
        "symbol": "symbol|Approved symbol",
        "status": "status?",
        "former": "prev_symbol|Previous symbols?",
        "alias": "alias_symbol|Alias symbols?",
        "entrez": "entrez_id|NCBI Gene ID|NCBI Gene ID(supplied by NCBI)?",
        "ensembl": "ensembl_gene_id|Ensembl ID(supplied by Ensembl)?",
        "uniprot": "uniprot_ids|UniProt ID(supplied by UniProt)?",
    }

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        """A table that also has diseases or a second gene is an edge table."""
        header = cls.find_header_row(table)
        return header is not None and (
            sum(header.find_index(*names.rstrip("?").split("|")) is not None for names in cls.fields.values()) > 3
            or not any(
                parse_name_hints(cell).type not in (None, "gene") or parse_name_hints(cell).endpoint is not None
                for cell in header.cells
            )
        )

    def read(self, table: Table) -> Content:
        statistics = LoadStatistics()
        rows = self.read_rows(table, statistics).reindex(columns=list(self.fields), fill_value="")
        rows = drop(rows, rows["status"].str.contains("(?i)withdrawn") | (rows["id"] == ""), "withdrawn", statistics)
        rows = drop_invalid_ids(rows, "symbol", "gene", statistics, table.resolve_nodes, MISSING)
        ids = rows["id"].str.replace(r"^(\d+)$", r"HGNC:\1", regex=True)
        keys = {
            Role.ID: [
                ids,
                *(strip_float_suffix(split_cells(rows[column])) for column in ("entrez", "ensembl", "uniprot")),
            ],
            Role.SYMBOL: [rows["symbol"]],
            Role.FORMER: [split_cells(rows["former"])],
            Role.ALIAS: [_drop_numeric_aliases(split_cells(rows["alias"]))],
        }
        return Content(
            None, vocabularies=[Vocabulary("", "gene", make_entries(ids, keys), authority=0, statistics=statistics)]
        )


class HgncGroups(DelimitedEdges):
    """The gene families of HGNC's complete set."""

    name = "hgnc-groups"
    types = ("gene", "family")
    fields: ClassVar = {"source": "hgnc_id", "target": "gene_group"}

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return super().matches_table(table) and Hgnc.matches_table(table)

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        rows = drop(rows, rows["target"] == "", "in no group", statistics)
        return rows[["source"]].join(split_cells(rows["target"], r"\|").rename("target"))


class GeneInfo(Delimited, SpeciesFilter):
    name = "gene-info"
    fields: ClassVar = {
        "taxon": "tax_id",
        "entrez": "GeneID",
        "symbol": "Symbol",
        "alias": "Synonyms",
        "links": "dbXrefs",
    }

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        return self.filter_requested_species(
            drop(rows, rows["symbol"] == "NEWENTRY", "not a gene", statistics), statistics
        )

    def read(self, table: Table) -> Content:
        statistics = LoadStatistics()
        rows = self.filter_dominant_species(self.read_rows(table, statistics), statistics, table)
        rows = drop_invalid_ids(rows, "symbol", "gene", statistics, table.resolve_nodes, MISSING)
        cross_references = split_cells(rows["links"]).str.extract(
            r"^(?:Ensembl:|HGNC:|MGI:|FLYBASE:)?(ENS\w+|FBgn\d+|(?:HGNC|MGI|RGD):\d+)$", expand=False
        )
        keys = {
            Role.ID: [rows["entrez"], cross_references],
            Role.SYMBOL: [rows["symbol"]],
            Role.ALIAS: [_drop_numeric_aliases(split_cells(rows["alias"]))],
        }
        gene_entries = make_entries("NCBIGene:" + rows["entrez"], keys)
        return Content(None, vocabularies=[Vocabulary("", "gene", gene_entries, authority=1, statistics=statistics)])


def _drop_numeric_aliases(aliases: pd.Series) -> pd.Series:
    """A number is an Entrez ID, never an alias."""
    return aliases[~aliases.str.isdigit()]
