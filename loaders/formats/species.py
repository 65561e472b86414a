"""Filter rows to one species."""

from typing import Annotated

import pandas as pd
from pydantic import AfterValidator

from loaders.layer import LoadStatistics
from loaders.tables.table import Table
from loaders.utils.messages import format_list, format_option
from loaders.utils.options import Options

from .base import drop

HUMAN = "9606"
TAXA = {
    HUMAN: ("human", "homo sapiens"),
    "10090": ("mouse", "mus musculus"),
    "10116": ("rat", "rattus norvegicus"),
    "7955": ("zebrafish", "danio rerio"),
    "7227": ("fly", "drosophila melanogaster"),
    "6239": ("worm", "caenorhabditis elegans"),
    "559292": ("yeast", "saccharomyces cerevisiae"),
}
MIN_DOMINANT_FRACTION = 0.8


def parse_taxon(text: str) -> str:
    name = text.strip().lower().replace("_", " ").rpartition(":")[2]
    if name.isdecimal():
        return name
    for taxon_id, names in TAXA.items():
        if name in names:
            return taxon_id
    raise ValueError(
        f"expected an NCBI taxon ID or one of {format_list(names[0] for names in TAXA.values())}, got {text!r}."
    )


class SpeciesFilter(Options):
    """For rows with a column `taxon`: the species of both endpoints, empty if unspecified, or `mixed`."""

    species: Annotated[str, AfterValidator(parse_taxon)] | None = None

    def filter_requested_species(self, rows: pd.DataFrame, statistics: LoadStatistics) -> pd.DataFrame:
        """Row-wise, so it can run on each block."""
        is_other_species = ~rows["taxon"].isin([self.species, ""]) if self.species else rows["taxon"] == "mixed"
        return drop(rows, is_other_species, "other species", statistics)

    def filter_dominant_species(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        """Keep the species with at least `MIN_DOMINANT_FRACTION` of the rows, or else human. Needs the whole table."""
        counts = rows["taxon"].value_counts().drop("", errors="ignore")
        if len(counts) < 2:
            return rows
        selected_taxon = counts.index[0] if counts.iloc[0] >= MIN_DOMINANT_FRACTION * counts.sum() else HUMAN
        if selected_taxon not in counts:
            raise table.make_error(
                f"the file has several species (taxa {format_list(counts.index)}). "
                f"Select one with {format_option('species')}."
            )
        statistics.notes.append(
            f"of {len(counts)} species, {TAXA.get(selected_taxon, ['taxon ' + selected_taxon])[0]} was kept; "
            f"{format_option('species')} selects another"
        )
        return drop(rows, ~rows["taxon"].isin([selected_taxon, ""]), "other species", statistics)


def combine_taxa(first: pd.Series, second: pd.Series) -> pd.Series:
    return first.where(first == second, "mixed")
