"""SSSOM, the standard for mappings between vocabularies."""

from typing import ClassVar

import pandas as pd
from pydantic import Field

from loaders.identifiers.vocabulary import Vocabulary, make_label_entries
from loaders.layer import LoadStatistics
from loaders.tables.table import Table
from loaders.utils.options import OneOrMany

from .base import Content, Delimited, DelimitedEdges, drop


class Sssom(DelimitedEdges):
    """Terms that correspond across vocabularies."""

    name = "sssom"
    types = ("term", "term")
    fields: ClassVar = {
        "source": "subject_id",
        "target": "object_id",
        "predicate": "predicate_id",
        "modifier": "predicate_modifier?",
    }

    vocabulary: OneOrMany[str] = Field(default_factory=list)  # prefixes, such as HP and MP

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        if "modifier" in rows:
            rows = drop(rows, rows["modifier"].str.lower() == "not", "negated", statistics)
        endpoints = rows["source"], rows["target"]
        rows = drop(
            rows, (endpoints[0] == "sssom:NoTermFound") | (endpoints[1] == "sssom:NoTermFound"), "no match", statistics
        )
        if prefixes := tuple(f"{prefix.upper()}:" for prefix in self.vocabulary):
            first, second = (rows[endpoint].str.upper().str.startswith(prefixes) for endpoint in ("source", "target"))
            rows = drop(rows, ~(first & second), "other vocabulary", statistics)
        is_exact = rows["predicate"].str.contains("exact|equivalent|sameAs", case=False)
        return rows.assign(weight=is_exact.map({True: 1.0, False: 0.5}).astype(float))

    def read(self, table: Table) -> Content:
        content = super().read(table)
        if not self.between and content.pairs is not None and content.pairs["source"].str.match("MONDO:|DOID:").any():
            content.between = "phenotype", "phenotype"
        return content


class SssomNames(Delimited):
    """The names of OMIM's and Orphanet's diseases, from MONDO's mappings to them."""

    name = "sssom-names"
    fields: ClassVar = {"id": "object_id", "name": "subject_label", "predicate": "predicate_id"}

    def read(self, table: Table) -> Content:
        rows = self.read_rows(table, statistics := LoadStatistics())
        is_selected = rows["id"].str.match("OMIM:|Orphanet:") & rows["predicate"].str.contains("exact")
        rows = drop(rows, ~is_selected, "other mapping", statistics)
        names = make_label_entries(rows["id"].str.replace("Orphanet:", "ORPHA:"), rows["name"])
        return Content(None, vocabularies=[Vocabulary("", "phenotype", names, authority=10, statistics=statistics)])
