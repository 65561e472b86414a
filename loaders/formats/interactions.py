"""Curated protein interactions: BioGRID, PSI-MITAB and Reactome."""

from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from loaders.layer import LoadStatistics
from loaders.tables.numbers import parse_numbers
from loaders.tables.table import Row, Table

from .base import Content, DelimitedEdges, EvidenceFilter, drop
from .endpoints import ENDPOINTS, attach_codes, parse_entrez_ids
from .species import SpeciesFilter, combine_taxa

DATABASES = "uniprotkb|uniprot/swiss-prot|uniprot|ensembl|entrez ?gene/locuslink|entrez ?gene|hgnc|flybase|wormbase"
ACCESSION_PATTERN = rf'(?i)(?:^|\|)(?:{DATABASES}):"?(HGNC:\d+|[A-Z\d]*\d[A-Z\d]*)(?:[-."|(]|$)'


class Biogrid(DelimitedEdges, EvidenceFilter, SpeciesFilter):
    """Scores are not comparable between publications, so every weight is 1."""

    name = "biogrid"
    fields: ClassVar = {
        "source": "Official Symbol Interactor A",
        "target": "Official Symbol Interactor B",
        "source_code": "Entrez Gene Interactor A?",
        "target_code": "Entrez Gene Interactor B?",
        "taxon": "Organism ID Interactor A|Organism Interactor A",
        "other_taxon": "Organism ID Interactor B|Organism Interactor B",
        "system": "Experimental System",
        "kind": "Experimental System Type",
    }

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        rows = self.filter_requested_species(
            rows.assign(taxon=combine_taxa(rows["taxon"], rows["other_taxon"])), statistics
        )
        return self.filter_by_evidence(rows, statistics, rows["kind"] + "|" + rows["system"]).filter(
            regex="source|target|^taxon"
        )

    def read(self, table: Table) -> Content:
        content = super().read(table)
        for endpoint in ENDPOINTS:
            if content.pairs is not None and f"{endpoint}_code" in content.pairs:
                attach_codes(content, endpoint, parse_entrez_ids(content.pairs[f"{endpoint}_code"]))
        return content

    def read_rows(self, table: Table, statistics: LoadStatistics) -> pd.DataFrame:
        return self.filter_dominant_species(super().read_rows(table, statistics), statistics, table)


class Mitab(DelimitedEdges, EvidenceFilter, SpeciesFilter):
    """PSI-MITAB 2.5 to 2.8. The weight is the MI score; a row without one gets the file's minimum."""

    name = "mitab"
    fields: ClassVar = {"source": "ID(s) interactor A|ID Interactor A", "target": "ID(s) interactor B|ID Interactor B"}

    min_score: Annotated[float, Field(ge=0, le=1)] = 0

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return any(len(row.cells) >= 11 and row.cells[9].startswith("taxid:") for row in table.head)

    def find_column_indices(self, table: Table, header: Row | None) -> dict[str, int]:
        if not self.matches_table(table):
            raise table.make_error("this is not PSI-MITAB: column 10 contains no taxid.")
        return {
            "source": 0,
            "target": 1,
            "source_alternatives": 2,
            "target_alternatives": 3,
            "method": 6,
            "taxon": 9,
            "other_taxon": 10,
            "kind": 11,
            "score": 14,
            "negative": 35,
        }

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        for endpoint in ENDPOINTS:
            rows[endpoint] += "|" + rows.pop(f"{endpoint}_alternatives")
        rows = _select_protein_rows(
            drop(rows, rows["negative"].str.lower() == "true", "negated", statistics), statistics
        )
        taxa = (_extract_first_match(rows[column], r"^taxid:(-?\d+)") for column in ("taxon", "other_taxon"))
        rows = self.filter_requested_species(rows.assign(taxon=combine_taxa(*taxa)), statistics)
        rows = self.filter_by_evidence(rows, statistics, rows["method"] + "|" + rows["kind"])
        scores = _extract_first_match(rows["score"], r"miscore:([\d.]+)")
        weights = np.full(len(rows), np.nan)
        weights[scores != ""] = np.minimum(parse_numbers(scores[scores != ""], table, "MI score"), 1)
        is_low_score = (weights == 0) | (np.nan_to_num(weights) < self.min_score)
        return drop(rows[["source", "target", "taxon"]].assign(weight=weights), is_low_score, "low score", statistics)

    def read_rows(self, table: Table, statistics: LoadStatistics) -> pd.DataFrame:
        rows = self.filter_dominant_species(super().read_rows(table, statistics), statistics, table)
        return rows.assign(weight=rows["weight"].fillna(rows["weight"].min()).fillna(1.0))


class Reactome(DelimitedEdges, EvidenceFilter):
    name = "reactome"
    fields: ClassVar = {
        "source": "Interactor 1 uniprot id",
        "target": "Interactor 2 uniprot id",
        "evidence": "Interaction type",
        "source_genes": "Interactor 1 Ensembl gene id?",
        "target_genes": "Interactor 2 Ensembl gene id?",
    }

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        rows = self.filter_by_evidence(_select_protein_rows(rows, statistics), statistics)
        species = {
            name: _extract_first_match(rows[name], r"(ENS[A-Z]*?)[GTP]\d") for name in rows if name.endswith("_genes")
        }
        return rows[list(ENDPOINTS)].assign(**species)

    def read(self, table: Table) -> Content:
        """Pathogen proteins have no Ensembl ID, but nor do some host proteins. ID translation distinguishes them."""
        content = super().read(table)
        assert content.pairs is not None
        species = content.pairs.filter(like="_genes")
        if len(counts := species.stack().value_counts().drop("", errors="ignore")):
            is_other_species = ~species.isin([counts.index[0], ""]).all(axis=1)
            content.pairs = drop(content.pairs, is_other_species, "other species", content.statistics)
        content.provenance.has_pathogens = True
        return content


def _select_protein_rows(rows: pd.DataFrame, statistics: LoadStatistics) -> pd.DataFrame:
    """Extract the accessions, and drop the rows about chemicals, peptides and complexes."""
    rows = rows.assign(
        source=_extract_first_match(rows["source"], ACCESSION_PATTERN),
        target=_extract_first_match(rows["target"], ACCESSION_PATTERN),
    )
    return drop(rows, (rows["source"] == "") | (rows["target"] == ""), "not a gene or protein", statistics)


def _extract_first_match(cells: pd.Series, pattern: str) -> pd.Series:
    return cells.str.extract(pattern, expand=False).fillna("")
