"""DisGeNET gene-disease associations. Its sources (CTD_human, UNIPROT and so on) are the evidence codes."""

import re
from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from loaders.identifiers.vocabulary import Vocabulary, make_label_entries
from loaders.layer import LoadStatistics
from loaders.tables.numbers import parse_numbers
from loaders.tables.table import Table
from loaders.utils.messages import format_option

from .base import Content, DelimitedEdges, EvidenceFilter, drop
from .endpoints import attach_codes, parse_entrez_ids

UMLS_CONCEPT_PATTERN = r"(?i)^(?:umls[:_])?(C\d+)$"


class Disgenet(DelimitedEdges, EvidenceFilter):
    name = "disgenet"
    types = ("gene", "phenotype")
    fields: ClassVar = {
        "source": "geneSymbol|symbolOfGene",
        "target": "diseaseUMLSCUI|diseaseId",
        "entrez": "geneId|geneNcbiID?",
        "name": "diseaseName",
        "score": "score|scoreGDA",
        "evidence": "source|sourceId|sources?",
        "agreement": "EI|evidence_index?",
    }

    min_score: Annotated[float, Field(ge=0, le=1)] = 0

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        """Other sources use the same column names, with other scores."""
        header = cls.find_header_row(table)
        return header is not None and any(
            re.fullmatch(UMLS_CONCEPT_PATTERN, cell) for row in table.head for cell in row.cells
        )

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        if (self.evidence or self.exclude_evidence) and "evidence" not in rows:
            raise table.make_error(
                f"{format_option('evidence')} requires the column `source`, which is missing.", code="invalid_option"
            )
        if "agreement" in rows:  # an evidence index of 0 means that every publication refutes the link
            rows = drop(rows, rows["agreement"].str.fullmatch(r"0([.,]0*)?"), "negated", statistics)
        scores = parse_numbers(rows["score"], table, "score")
        if (is_invalid := (scores < 0) | (scores > 1)).any():
            raise table.make_error(
                f"a DisGeNET score must be in [0, 1], got {np.asarray(scores)[is_invalid][0]:g}.",
                rows.index[is_invalid][0],
            )
        rows = rows.assign(
            weight=scores, target=rows["target"].str.replace(UMLS_CONCEPT_PATTERN, r"UMLS:\1", regex=True)
        )
        return self.filter_by_evidence(
            drop(rows, (scores < self.min_score) | (scores == 0), "low score", statistics), statistics
        )

    def read(self, table: Table) -> Content:
        content = super().read(table)
        if (rows := content.pairs) is not None:
            content.vocabularies.append(
                Vocabulary("", content.between[1], make_label_entries(rows["target"], rows["name"]))
            )
            if "entrez" in rows:
                attach_codes(content, "source", parse_entrez_ids(rows["entrez"]))
        content.provenance.from_links = True
        return content
