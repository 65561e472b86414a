"""A table's source, with the user's options for reading it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from pathlib import Path
from typing import NamedTuple

lazy import pandas as pd

from loaders.utils.messages import format_option

type Source = str | PathLike[str] | pd.DataFrame | TableSource
type ColumnOptions = Mapping[str, str | int | Sequence[str]]
type RowConditions = str | Sequence[str]
# The keywords that take a table. An option without a table prefix applies to the first one that a call receives.
TABLE_INPUTS = (
    *("source", "study", "queries", "cases", "snps", "positions", "seeds", "confirmed", "candidates", "excluded"),
    *("test_links", "test_terms", "gene_sets", "within", "other", "borrow", "through", "terms"),
)
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


class ColumnPreview(NamedTuple):
    table: str
    column: str
    role: str
    sample: str


class InputContext(NamedTuple):
    """The call that reads a table, so that a message recommends only options which that call accepts."""

    name: str = ""  # the keyword of this input, such as "candidates"
    all_names: tuple[str, ...] = ()  # of the call's tables; options without a table prefix apply to the first
    keywords: frozenset[str] | None = None  # None accepts every option
    preview: list[ColumnPreview] | None = None  # receives the role of each column

    @property
    def is_main_load_input(self) -> bool:
        """Whether the options of `load` and `build`, such as `columns`, apply to this table."""
        return self.name in ("", "source")

    def accepts_keyword(self, keyword: str) -> bool:
        return self.keywords is None or keyword in self.keywords

    def format_option(self, keyword: str, value: str | Mapping[str, str]) -> str:
        """Prefix the value with this table's name, unless it is the first table of the call."""
        if self.name and self.name != self.all_names[0]:
            if not isinstance(value, str):
                value = {f"{self.name}.{role}": column for role, column in value.items()}
            else:
                value = {self.name: value} if keyword == "sheet" else f"{self.name}.{value}"
        return format_option(keyword, value)


@dataclass(frozen=True)
class TableSource:
    """A file or DataFrame, with options for reading it.

    `column` maps roles to column names or numbers, `where` holds row conditions such as "padj<0.1", and `sheet` names a
    worksheet.
    """

    source: str | PathLike[str] | pd.DataFrame
    _: KW_ONLY
    column: ColumnOptions = field(default_factory=dict)
    where: RowConditions = ()
    sheet: str | None = None
    context: InputContext = field(default_factory=InputContext, repr=False, compare=False)
    is_query_result: bool = field(default=False, repr=False)  # the user's Cypher has selected the rows

    @property
    def conditions(self) -> Sequence[str]:
        return [self.where] if isinstance(self.where, str) else self.where

    @property
    def path(self) -> Path | None:
        return Path(self.source) if isinstance(self.source, str | PathLike) else None

    @property
    def plain_path(self) -> Path | None:
        """The path, or None if any table option is set."""
        return None if self.column or self.conditions or self.sheet else self.path

    @property
    def is_workbook(self) -> bool:
        return self.path is not None and self.path.suffix.lower() in WORKBOOK_SUFFIXES


def to_table_source(source: Source) -> TableSource:
    return source if isinstance(source, TableSource) else TableSource(source)


def unwrap_source(source: Source) -> str | PathLike[str] | pd.DataFrame:
    return source.source if isinstance(source, TableSource) else source
