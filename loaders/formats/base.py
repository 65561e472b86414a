"""The base classes of formats, and the content that they return."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd
from pydantic import Field

from loaders.attributes import AttributeTable
from loaders.identifiers.vocabulary import Vocabulary
from loaders.layer import LoadStatistics, make_empty_codes
from loaders.provenance import Provenance
from loaders.tables.table import Row, Table, normalise_name
from loaders.utils.messages import format_list
from loaders.utils.options import NodeType, OneOrMany, Options


@dataclass
class Content:
    """A file's edges (`source`, `target`, `weight`), vocabularies and attributes."""

    pairs: pd.DataFrame | None
    between: tuple[str, str] = ("gene", "gene")
    statistics: LoadStatistics = field(default_factory=LoadStatistics)
    vocabularies: list[Vocabulary] = field(default_factory=list)
    provenance: Provenance = field(default_factory=Provenance)
    directed: bool = False
    attributes: AttributeTable | None = None
    part: str = ""  # the layer's name within a file that has several
    codes: pd.Series = field(default_factory=make_empty_codes)
    # By endpoint, the function that adds the ID prefix to bare numbers.
    prefix_functions: dict[str, Callable[[pd.Series], pd.Series]] = field(default_factory=dict)


class Format(Options, ABC):
    """A format's fields are its options."""

    name: ClassVar[str]
    has_roles: ClassVar[bool] = False  # whether it supports the options `column` and `where`

    @classmethod
    def describe_subject(cls) -> str:
        return f"the format {cls.name}"

    @classmethod
    @abstractmethod
    def matches_table(cls, table: Table) -> bool: ...

    @abstractmethod
    def read(self, table: Table) -> Content: ...

    def read_parts(self, table: Table) -> list[Content]:
        return [self.read(table)]


class EdgeFormat(Format, ABC):
    types: ClassVar[tuple[str, str]] = ("gene", "gene")
    is_curated: ClassVar[bool] = False  # an unedited provider file, in which each cell is one ID

    between: tuple[NodeType, NodeType] | None = None
    directed: bool = False
    prefix: dict[NodeType, str] = Field(default_factory=dict)  # by node type, the prefix for bare numbers
    from_links: bool = False  # derived from gene-phenotype links, so evaluation excludes it
    annotation: bool | None = None  # used by `learned`, and excluded from the default walk
    keep: OneOrMany[str] = Field(default_factory=list)  # IDs that would otherwise count as missing or corrupt

    def finalise_pairs(self, pairs: pd.DataFrame, statistics: LoadStatistics) -> pd.DataFrame:
        """Runs last, after invalid rows are dropped."""
        return pairs


class Delimited(Format, ABC):
    """A tabular format. It declares its columns in `fields`, and `refine` processes each block of rows."""

    # Maps each field to the file's column names: `|` separates alternatives, and a trailing `?` means optional.
    fields: ClassVar[Mapping[str, str]]

    @classmethod
    def find_header_row(cls, table: Table) -> Row | None:
        required = [
            set(map(normalise_name, names.split("|"))) for names in cls.fields.values() if not names.endswith("?")
        ]
        rows = map(_split_literal_tabs, table.head)
        return next((row for row in rows if all(names & set(row.keys) for names in required)), None)

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return cls.find_header_row(table) is not None

    def find_column_indices(self, table: Table, header: Row | None) -> dict[str, int]:
        if header is None:
            required = (names.split("|")[0] for names in self.fields.values() if not names.endswith("?"))
            raise table.make_error(f"this is not {self.name}: no header has the columns {format_list(required)}.")
        indices = {field_name: header.find_index(*names.split("|")) for field_name, names in self.fields.items()}
        return {field_name: column_index for field_name, column_index in indices.items() if column_index is not None}

    def read_rows(self, table: Table, statistics: LoadStatistics) -> pd.DataFrame:
        header = self.find_header_row(table)
        indices = self.find_column_indices(table, header)
        column_names = [
            repr(header.get_cell(index).lstrip("# ")) if header else index + 1 for index in indices.values()
        ]
        statistics.column_description = f"read as {self.name}, from the columns {format_list(column_names, 12)}"
        return table.read(
            indices,
            statistics,
            skip_lines=header.line if header else 0,
            refine=lambda rows, block_statistics: self.refine(rows, block_statistics, table),
        )

    def refine(self, rows: pd.DataFrame, statistics: LoadStatistics, table: Table) -> pd.DataFrame:
        return rows


class DelimitedEdges(Delimited, EdgeFormat, ABC):
    """`refine` returns the columns `source` and `target`, and optionally `weight`."""

    is_curated = True

    def read(self, table: Table) -> Content:
        statistics = LoadStatistics()
        return Content(self.read_rows(table, statistics), self.between or self.types, statistics)


class EvidenceFilter(Options):
    evidence: OneOrMany[str] = Field(default_factory=list)
    exclude_evidence: OneOrMany[str] = Field(default_factory=list)

    def filter_by_evidence(
        self, rows: pd.DataFrame, statistics: LoadStatistics, codes: pd.Series | None = None
    ) -> pd.DataFrame:
        if not (self.evidence or self.exclude_evidence):
            return rows
        codes = rows["evidence"] if codes is None else codes
        is_excluded = contains_any_token(codes, self.exclude_evidence) | (
            ~contains_any_token(codes, self.evidence) if self.evidence else False
        )
        return drop(rows, is_excluded, "other evidence", statistics)


def _split_literal_tabs(row: Row) -> Row:
    """Until 2023, HPO's header was a comment with a literal `<tab>` as its delimiter."""
    if len(row.cells) == 1 and "<tab>" in row.cells[0]:
        return Row(row.line, row.cells[0].removeprefix("#Format:").split("<tab>"))
    return row


def contains_any_token(cells: pd.Series, tokens: list[str]) -> pd.Series:
    """Whether each cell equals or lists one of `tokens`, ignoring case."""
    pattern = "|".join(map(re.escape, tokens)).replace(r"\ ", " ") or r"\b\B"
    return cells.str.contains(rf'(?:^|[|,;("] *)(?:{pattern}) *(?:$|[|,;)"])', case=False)


def drop(rows: pd.DataFrame, mask: Any, reason: str, statistics: LoadStatistics) -> pd.DataFrame:
    """Drop the rows where `mask` is true, and count them as skipped for `reason`."""
    statistics.count_skipped(reason, mask.sum())
    return rows[~mask] if mask.any() else rows
