"""The Human Phenotype Ontology's three annotation files. Diseases are `phenotype` nodes; HPO terms, `term`."""

import re
from abc import ABC
from typing import ClassVar

import pandas as pd
from pydantic import Field

from loaders.identifiers.vocabulary import Vocabulary, make_label_entries
from loaders.layer import FREQUENCY_COLUMN, LoadStatistics
from loaders.tables.table import Table
from loaders.utils.messages import format_list, format_option
from loaders.utils.options import OneOrMany

from .base import Content, DelimitedEdges, EvidenceFilter, drop
from .endpoints import attach_codes, parse_entrez_ids

# The midpoint of the range of each HPO frequency term.
FREQUENCY_TERMS = {"HP:0040280": 1, "HP:0040281": 0.895, "HP:0040282": 0.545, "HP:0040283": 0.17, "HP:0040284": 0.025}


class HpoFile(DelimitedEdges, ABC):
    disease_field: ClassVar[str]
    labelled_endpoint: ClassVar[int | None] = None  # the endpoint that the column `name` labels

    database: OneOrMany[str] = Field(default_factory=list)  # OMIM, ORPHA or DECIPHER

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        return self.filter_by_database(_drop_negated(rows, statistics), statistics, table)

    def filter_by_database(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        if self.database:
            if self.disease_field not in rows:
                raise table.make_error(
                    f"{format_option('database')} requires a disease column, which is missing.", code="invalid_option"
                )
            is_selected = rows[self.disease_field].str.startswith(tuple(f"{name.upper()}:" for name in self.database))
            rows = drop(rows, ~is_selected, "other database", statistics)
        return rows

    def read(self, table: Table) -> Content:
        content = super().read(table)
        if content.pairs is not None and "entrez" in content.pairs:
            attach_codes(content, "source", parse_entrez_ids(content.pairs["entrez"]))
        rows = content.pairs
        if rows is not None and self.labelled_endpoint is not None and "name" in rows:
            names = make_label_entries(rows[("source", "target")[self.labelled_endpoint]], rows["name"])
            content.vocabularies.append(Vocabulary("", content.between[self.labelled_endpoint], names))
        releases = (
            row.cells[0].partition(":")[2].strip()
            for row in table.head
            if row.cells[0].startswith(("#version:", "#date:"))
        )
        content.provenance.release, content.provenance.from_links = next(releases, None), self.types[0] == "gene"
        return content


class Hpoa(HpoFile, EvidenceFilter):
    name = "hpoa"
    types = ("phenotype", "term")
    disease_field, labelled_endpoint = "source", 0
    fields: ClassVar = {
        "source": "database_id",
        "target": "hpo_id",
        "name": "disease_name?",
        "qualifier": "qualifier",
        "evidence": "evidence",
        "frequency": "frequency",
        "aspect": "aspect",
        "reference": "reference?",
    }

    aspect: OneOrMany[str] = Field(default_factory=lambda: ["P"])  # not onset or inheritance

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        return self.filter_by_database(rows, statistics, table)

    def read(self, table: Table) -> Content:
        content = super().read(table)  # disease names are collected before the filters below
        rows, statistics = content.pairs, content.statistics
        assert rows is not None
        if "reference" in rows:
            papers = re.findall(r"PMID:(\d+)", " ".join(rows["reference"].unique()))
            content.provenance.papers = " ".join(sorted(set(papers)))
        rows = _drop_negated(drop(rows, rows["qualifier"].str.upper() == "NOT", "negated", statistics), statistics)
        rows = drop(rows, ~rows["aspect"].isin([aspect.upper() for aspect in self.aspect]), "other aspect", statistics)
        rows = self.filter_by_evidence(rows, statistics)
        content.pairs = rows.assign(**{FREQUENCY_COLUMN: _compute_frequencies(rows)})
        return content


def _drop_negated(rows: pd.DataFrame, statistics: LoadStatistics) -> pd.DataFrame:
    for column in rows.columns.intersection(["frequency", "counts"]):  # 0 of n patients, or the term "Excluded"
        rows = drop(rows, rows[column].str.fullmatch(r"0/\d+|0(\.0+)?%|HP:0040285"), "negated", statistics)
    return rows


def _compute_frequencies(rows: pd.DataFrame) -> pd.Series:
    """Pool the patient counts of each pair's rows, with Laplace smoothing: (k + 1) / (n + 2)."""
    codes, texts = rows["frequency"].factorize()
    parts = (
        texts.str.extract(r"^(\d+)/(\d+)$|^(\d+\.?\d*)%$")
        .astype(float)
        .set_axis(["k", "n", "fraction"], axis="columns")
    )
    parts["fraction"] = (parts["fraction"] / 100).fillna(texts.map(FREQUENCY_TERMS).to_series(index=parts.index))
    pairs = parts.take(codes).set_axis(rows.index).groupby([rows["source"], rows["target"]], sort=False)
    counts = pairs[["k", "n"]].transform("sum")
    return (
        ((counts["k"] + 1) / (counts["n"] + 2))
        .where(counts["n"] > 0, pairs["fraction"].transform("mean"))
        .clip(upper=1)
    )


class GenesToPhenotype(HpoFile):
    name = "hpo-phenotypes"
    types = ("gene", "term")
    disease_field, labelled_endpoint = "disease", 1
    fields: ClassVar = {
        "source": "gene_symbol|entrez-gene-symbol|Gene-Name",
        "entrez": "ncbi_gene_id|entrez-gene-id|Gene-ID",
        "target": "hpo_id|HPO-Term-ID",
        "name": "hpo_name|HPO-Term-Name|HPO label?",
        "frequency": "frequency|Frequency-HPO?",
        "counts": "Frequency-Raw?",
        "disease": "disease_id|disease-ID for link?",
    }


class GenesToDisease(HpoFile, EvidenceFilter):
    name = "hpo-diseases"
    types = ("gene", "phenotype")
    disease_field = "target"
    fields: ClassVar = {
        "source": "gene_symbol",
        "entrez": "ncbi_gene_id",
        "target": "disease_id",
        "evidence": "association_type",
    }

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        return self.filter_by_evidence(super().refine(rows, statistics, table), statistics)

    def read(self, table: Table) -> Content:
        """The file has no disease names, and HPO's annotations lack some, so a fallback label lists the genes."""
        content = super().read(table)
        assert content.pairs is not None
        rows = content.pairs.sort_values("source").drop_duplicates(["source", "target"])
        genes = rows.groupby("target")["source"].agg(lambda symbols: format_list(symbols, 3)).reset_index()
        names = make_label_entries(genes["target"], genes["target"] + " (a disease of " + genes["source"] + ")")
        content.vocabularies.append(Vocabulary("", content.between[1], names, authority=20))
        return content
