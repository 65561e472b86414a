"""An ontology's term graph, with names and obsolete IDs, so that its terms can be seeds."""

from pathlib import Path

from loaders.identifiers.vocabulary import Vocabulary
from loaders.layer import LoadStatistics
from loaders.provenance import Provenance
from loaders.tables.table import Table
from loaders.tables.text_table import TextTable, require_text_table
from loaders.utils.messages import format_list, format_option

from .base import Content, EdgeFormat
from .ontology import Ontology


class Obo(EdgeFormat):
    name = "obo"
    is_curated = True

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return isinstance(table, TextTable) and any(
            line.startswith(("[Term]", "format-version:")) for line in table.lines
        )

    def read(self, table: Table) -> Content:
        ontology = Ontology.read(table.path or Path(), require_text_table(table).iter_blocks())
        node_type = "phenotype" if ontology.terms.str.match("MONDO:|DOID:").mean() > 0.5 else "term"
        between = self.between or (node_type, node_type)
        if between[0] != between[1]:
            raise table.make_error(
                f"{format_option('between')} must repeat one node type for an ontology, got {format_list(between)}.",
                code="invalid_option",
            )
        vocabulary = Vocabulary("", between[0], ontology.entries, authority=0)
        statistics = LoadStatistics(column_description="read as obo, with an edge from each term to its parents")
        statistics.count_skipped("term of another ontology", ontology.imported_count)
        return Content(
            ontology.links, between, statistics, [vocabulary], Provenance(release=ontology.release, hierarchy=True)
        )
