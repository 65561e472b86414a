"""Classify and split cell text: token shapes, lists of IDs, and missing or corrupted values."""

import re
from enum import Enum, auto

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .numbers import GROUPED_DIGITS, is_number, parse_numbers
from .table import Table

EMPTY = ["", "-", "#N/A", "#REF!", "#VALUE!", "#NAME?"]  # in every format
MISSING = [*EMPTY, "NA", "N/A", "n/a", "<NA>", "#NA", "NaN", "NAN", "nan", "na", "NULL", "null", "None", ".", "?", "--"]
MISSING += ["NONE", "No data", "–", "—"]
FLY_GENE_SYMBOLS = ["na", "nan"]
# Spreadsheet total rows, and the summary counters that HTSeq and STAR write among the gene rows.
TOTAL_ROW_PATTERN = (
    r"(?i)(grand |sub)?totals?:?|sum|__\w+|N_(unmapped|multimapping|noFeature|ambiguous)"
    r"|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"
)
ROUNDED_ID_PATTERN = r"\d([.,]\d+)?[eE]\+\d+"
MONTH_PATTERN = "(jan|feb|mar|mrz|mär|apr|may|mai|jun|jul|aug|sep|oct|okt|nov|dec|dez)[a-zé]*\\.?"
NUMERIC_DATE = r"\d{4}-\d\d-\d\d([ T][\d:.]+)?|\d\d?[/.]\d\d?[/.]\d{2,4}"
DATE_PATTERN = rf"(?i)\d\d?[-. ] ?{MONTH_PATTERN}([- ]\d+)?|{MONTH_PATTERN}[- ]\d\d|{NUMERIC_DATE}"
DATE_ADVICE = "Import that column as text, or restore the symbols: 1-Mar was MARCH1 or MARC1, and 2-Sep was SEPT2"

UNIPROT_PATTERN = r"([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})"
CODE_PATTERN = rf"[A-Za-z][\w.-]*:+[\w.:-]+|[A-Za-z-]+_?\d{{5,}}(\.\d+)?|\d+\.[A-Za-z]\w+|{UNIPROT_PATTERN}(-\d+)?"
# ID pattern to the possible node types, the most likely first.
ID_NODE_TYPES = {
    r"(OMIM|MIM|ORPHA|Orphanet|MONDO|DOID|UMLS|DECIPHER)[:_]C?\d+|C\d{7}": ("phenotype", "disease"),
    r"(HP|MP|GO)[:_]\d+": ("term", "phenotype"),
    rf"(HGNC|NCBIGene|MGI):\d+|(\d+\.)?ENS[A-Z]*[GP]\d+(\.\d+)?|FBgn\d+|{UNIPROT_PATTERN}": ("gene",),
    r"(DB|CHEMBL|CHEBI:)\d{4,}": ("drug",),
}
REFERENCE_PATTERN = r"(?i)(pmid|pubmed|doi|eco|mi|psi-mi|taxid|taxon|ncbitaxon|go_ref|https?):.*"


class Shape(Enum):
    INTEGER = auto()
    REAL = auto()
    CODE = auto()  # OMIM:125310, ENSG00000074181
    UPPER = auto()  # NOTCH3
    CAPITALISED = auto()  # Notch3
    LOWER = auto()  # binding
    TEXT = auto()  # Marfan syndrome


NUMERIC_SHAPES = (Shape.INTEGER, Shape.REAL)


def get_shape(cell: str) -> Shape:
    """A list of IDs has the shape of its first item."""
    if is_number(cell):
        return Shape.INTEGER if re.fullmatch(rf"\d+(\.0)?|{ROUNDED_ID_PATTERN}|{GROUPED_DIGITS}", cell) else Shape.REAL
    first = extract_first_item(cell)
    if first.isdecimal() and not re.search(r"[^\d;|, ]", cell):
        return Shape.INTEGER
    if re.fullmatch(CODE_PATTERN, first):
        return Shape.CODE
    if " " in first:
        return Shape.TEXT
    if not re.search("[a-z]", first.replace("orf", "")):
        return Shape.UPPER
    return Shape.CAPITALISED if first[0].isupper() else Shape.LOWER


def parse_optional_numbers(
    cells: pd.Series, table: Table, description: str, remedy: str = "Correct it."
) -> NDArray[np.float64]:
    """Parse floats. Infinity is accepted, and a missing value becomes NaN."""
    is_present, values = ~cells.isin(MISSING).to_numpy(), np.full(len(cells), np.nan)
    values[is_present] = parse_numbers(cells[is_present], table, description, remedy, allow_infinite=True)
    return values


def extract_first_item(cell: str) -> str:
    cell = cell[3:] if cell.startswith(("sp|", "tr|")) else cell  # a FASTA header, whose accession follows
    return re.split(r" */// *|[;|,]| (?=[A-Z]+:\d)", cell.lstrip("['\""), maxsplit=1)[0].rstrip("]'\"") or cell


def split_cells(cells: pd.Series, delimiter_pattern: str = r"\|| *,") -> pd.Series:
    """Split cells such as `A|B`, `A, B` or `['A', 'B']`. Each item keeps the index label of its row."""
    if cells.str.startswith("[").any():
        cells = cells.mask(cells.str.fullmatch(r"\[.*\]"), cells.str.replace(r"""^\[|\]$|['"]""", "", regex=True))
    items = cells[cells != ""].str.replace(delimiter_pattern, "\0", regex=True).str.split("\0")
    items = items.explode().astype("str").str.strip()
    return items[items != ""]
