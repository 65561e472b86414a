"""STRING links, and the two tables that map its protein IDs to genes."""

from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from loaders.identifiers.vocabulary import Role, Vocabulary, make_entries
from loaders.layer import LoadStatistics
from loaders.tables.numbers import parse_numbers
from loaders.tables.table import Row, Table
from loaders.tables.text_table import TextTable
from loaders.utils.messages import format_list
from loaders.utils.options import OneOrMany

from .base import Content, Delimited, DelimitedEdges, drop
from .species import SpeciesFilter, combine_taxa

# The columns of each channel, in the detailed files and in the full ones.
CHANNELS = {
    "neighborhood": ["neighborhood", "neighborhood_transferred", "neighborhood_on_chromosome"],
    "fusion": ["fusion", "gene_fusion"],
    "cooccurrence": ["cooccurence", "cooccurrence", "phylogenetic_cooccurrence"],
    "coexpression": ["coexpression", "coexpression_transferred"],
    "experiments": ["experimental", "experiments", "experiments_transferred", "experimentally_determined_interaction"],
    "database": ["database", "database_transferred", "database_annotated"],
    "textmining": ["textmining", "textmining_transferred", "automated_textmining"],
}
SYMBOL_SOURCES = [
    "Ensembl_HGNC_symbol",
    "Ensembl_HGNC",
    "BioMart_HUGO",
    "Ensembl_EntrezGene",
    "UniProt_GN_Name",
    "RefSeq_gene",
]


class StringLinks(DelimitedEdges, SpeciesFilter):
    """The weight is the combined score, or the maximum score of the selected channels."""

    name = "string"
    fields: ClassVar = {"source": "protein1|id_1|node1", "target": "protein2|id_2|node2", "score": "combined_score"}

    min_score: Annotated[float, Field(ge=0, le=1000)] = 0  # 0.7 or 700
    channel: OneOrMany[str] = Field(default_factory=list)

    @property
    def min_weight(self) -> float:
        return self.min_score / 1000 if self.min_score > 1 else self.min_score

    def find_column_indices(self, table: Table, header: Row | None) -> dict[str, int]:
        indices = super().find_column_indices(table, header)
        if header is None or not self.channel:
            if header and isinstance(table, TextTable) and indices["score"] == len(header.cells) - 1:
                table.min_score = round(1000 * self.min_weight, 6)
            return indices
        del indices["score"]
        for name in map(str.lower, self.channel):
            columns = next((names for channel, names in CHANNELS.items() if name in (channel, names[0])), [name])
            if not (
                present := {column: index for column in columns if (index := header.find_index(column)) is not None}
            ):
                available_channels = [
                    channel for channel, names in CHANNELS.items() if header.find_index(*names) is not None
                ]
                raise table.make_error(
                    f"the file has no channel {name!r}; available: {format_list(available_channels)}. "
                    "STRING's detailed files have all channels.",
                    code="unknown_name",
                )
            indices |= present
        return indices

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        scores = np.max(
            [parse_numbers(rows[name], table, "score") for name in rows.columns.drop(["source", "target"])], axis=0
        )
        if (is_invalid := (scores < 0) | (scores > 1000)).any():
            raise table.make_error(
                f"a STRING score must be in [0, 1000], got {scores[is_invalid][0]:g}.", rows.index[is_invalid][0]
            )
        # STRING's downloads have integers up to 1000; its web site exports fractions.
        weights = scores if (scores % 1).any() and scores.max() <= 1 else scores / 1000
        rows = drop(
            rows[["source", "target"]].assign(weight=weights),
            (weights < self.min_weight) | (weights == 0),
            "low score",
            statistics,
        )
        rows = rows.assign(taxon=combine_taxa(_extract_taxa(rows["source"]), _extract_taxa(rows["target"])))
        return self.filter_requested_species(rows, statistics)

    def read_rows(self, table: Table, statistics: LoadStatistics) -> pd.DataFrame:
        return self.filter_dominant_species(super().read_rows(table, statistics), statistics, table)


class StringInfo(Delimited):
    name = "string-info"
    fields: ClassVar = {"protein": "string_protein_id|protein_external_id", "symbol": "preferred_name"}

    def read(self, table: Table) -> Content:
        statistics = LoadStatistics()
        rows = self.read_rows(table, statistics)
        protein_entries = make_entries(
            rows["symbol"],
            {Role.ID: [rows["protein"], _remove_taxon_prefix(rows["protein"])], Role.SYMBOL: [rows["symbol"]]},
        )
        return Content(
            None,
            vocabularies=[
                Vocabulary("", "gene", protein_entries[protein_entries["id"] != ""], authority=2, statistics=statistics)
            ],
        )


class StringAliases(StringInfo):
    name = "string-aliases"
    fields: ClassVar = {"protein": "string_protein_id", "symbol": "alias", "source": "source"}

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        rows = drop(rows, ~rows["source"].isin(SYMBOL_SOURCES), "not a gene symbol", statistics)
        return rows.assign(source=pd.Index(SYMBOL_SOURCES).get_indexer(rows["source"]))

    def read_rows(self, table: Table, statistics: LoadStatistics) -> pd.DataFrame:
        rows = super().read_rows(table, statistics)
        return rows[rows["source"] == rows.groupby("protein")["source"].transform("min")]


def _extract_taxa(proteins: pd.Series) -> pd.Series:
    taxon = "".join(proteins[:1]).partition(".")[0]
    if taxon.isdecimal() and proteins.str.startswith(f"{taxon}.").all():  # as in nearly every file
        return pd.Series(taxon, proteins.index)
    codes, ids = proteins.factorize()
    taxa = ids.str.replace(r"^(?:(\d+)\..*|.*)$", r"\1", regex=True)
    return pd.Series(taxa.take(codes), proteins.index)


def _remove_taxon_prefix(proteins: pd.Series) -> pd.Series:
    return proteins.str.replace(r"^\d+\.", "", regex=True)
