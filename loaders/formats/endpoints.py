"""Clean endpoint IDs: split lists, and drop and count missing or corrupt IDs."""

import re
from collections.abc import Collection

import pandas as pd

from loaders.layer import LoadStatistics
from loaders.tables.cells import (
    CODE_PATTERN,
    DATE_ADVICE,
    DATE_PATTERN,
    FLY_GENE_SYMBOLS,
    MISSING,
    ROUNDED_ID_PATTERN,
    TOTAL_ROW_PATTERN,
    split_cells,
)
from loaders.tables.table import NodeResolver
from loaders.utils.arrays import arrow_isin
from loaders.utils.messages import format_count, format_list, format_usage

from .base import Content, drop

ENDPOINTS = ("source", "target")
DELIMITER_PATTERN = r"///|[;|,]"
# Cells with a delimiter but one ID: Enrichr's `A2M,1.0`, TCGA's `A2M|2`, and a FASTA header's accession.
SINGLE_ID_PATTERNS = {
    r"([^,]*[A-Za-z][^,]*),-?\d+\.\d+": r"\1",
    r"([A-Z][\w.-]*)\|\d+": r"\1",
    r"(?:sp|tr)\|([\w-]+)\|\w+": r"\1",
}


def attach_codes(content: Content, endpoint: str, codes: pd.Series) -> None:
    """Record `codes`, the stable IDs of the symbols at `endpoint`."""
    assert content.pairs is not None
    ids, by_symbol = split_symbols_and_codes(content.pairs[endpoint], codes)
    content.pairs, content.codes = content.pairs.assign(**{endpoint: ids}), by_symbol.combine_first(content.codes)


def split_symbols_and_codes(symbols: pd.Series, codes: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each row's ID (its code if the symbol is missing or ambiguous), and the remaining codes by symbol."""
    pairs = pd.DataFrame({"symbol": symbols, "code": codes}).drop_duplicates()
    pairs = pairs[~pairs["code"].isin(MISSING)]
    is_unusable = (
        pairs["symbol"].duplicated(keep=False)
        | pairs["symbol"].isin(MISSING)
        | pairs["symbol"].str.fullmatch(DATE_PATTERN)
    )
    if is_unusable.any():
        symbols = symbols.mask(arrow_isin(symbols, pairs["symbol"][is_unusable]) & ~codes.isin(MISSING), codes)
    return symbols, pairs[~is_unusable].set_index("symbol")["code"]


def expand_id_lists(
    rows: pd.DataFrame, column: str, node_type: str, statistics: LoadStatistics, keep: Collection[str] = ()
) -> pd.DataFrame:
    """Expand each cell that lists several IDs to one row per ID. A name that contains a comma is not split."""
    cells = pd.Series(rows[column].unique(), dtype="str")
    delimiters = DELIMITER_PATTERN + "".join(
        f"|{delimiter}" for delimiter in "/ " if cells.str.contains(delimiter, regex=False).mean() > 0.2
    )  # a few symbols have a slash
    lists = cells[cells.str.contains(rf"{delimiters}|^\[")]
    lists = lists[~lists.str.fullmatch(ROUNDED_ID_PATTERN) & ~lists.isin(keep)]
    if lists.empty:
        return rows
    undecorated = lists
    for pattern, replacement in SINGLE_ID_PATTERNS.items():
        undecorated = undecorated.str.replace(f"^{pattern}$", replacement, regex=True)
    items = split_cells(undecorated, delimiters)
    symbol = r"[A-Z][A-Z\d.@_-]*(orf\d+\w*)?" if "| " in delimiters else r"[\w.@:()'-]+"
    is_id = items.str.fullmatch(
        f"{symbol}|{CODE_PATTERN}" if node_type in ("gene", "") else rf"{CODE_PATTERN}|\d{{4,}}"
    )
    items = items[is_id.groupby(level=0).transform("all")]
    if items.empty:
        return rows
    example_index = items.index[0]
    statistics.notes.append(
        f"{format_count(items.index.nunique(), 'ID list')} split into rows; "
        f"for example, {lists[example_index]!r} into {format_list(items.loc[[example_index]])}"
    )
    # Join on the index, because a join on the text would copy a cell once per item.
    all_items = pd.concat([cells.drop(items.index.unique()), items]).rename(column)
    indexed = rows.assign(**{column: pd.Index(cells).get_indexer(rows[column])}).rename(columns={column: "cell"})
    return indexed.join(all_items, on="cell")[rows.columns].rename_axis("line")


def drop_invalid_ids(
    rows: pd.DataFrame,
    column: str,
    node_type: str,
    statistics: LoadStatistics,
    resolve_nodes: NodeResolver,
    keep: Collection[str] | None = None,
) -> pd.DataFrame:
    """Drop the rows whose ID is missing, corrupt or the label of a total, unless it is in `keep`."""
    ids = pd.Series(rows[column].unique(), dtype="str")
    masks = {
        "missing ID": ids.isin(MISSING),
        "total row": ids.str.fullmatch(TOTAL_ROW_PATTERN),
        "ID rounded by a spreadsheet": ids.str.fullmatch(ROUNDED_ID_PATTERN),
        "symbol turned into a date": ids.str.fullmatch(DATE_PATTERN) & (node_type in ("gene", "")),
    }
    for reason, mask in masks.items():
        retained_ids = [text for text in ids[mask] if text in (keep or ()) or _is_fly_gene(text, ids, resolve_nodes)]
        if detected_genes := [text for text in retained_ids if text not in (keep or ())]:
            statistics.add_note(
                f"{format_list(detected_genes)} was read as a node ID, although it looks invalid ({reason})"
            )
        if not (invalid_ids := [text for text in ids[mask] if text not in retained_ids]):
            continue
        rows = drop(rows, rows[column].isin(invalid_ids), reason, statistics)
        if "date" in reason:
            statistics.add_note(
                f"a spreadsheet converted symbols to dates ({format_list(invalid_ids, 5)}). {DATE_ADVICE}"
            )
        elif alphanumeric_ids := [text for text in invalid_ids if re.search(r"\w", text)]:
            option = format_usage("`kgrank load --keep`", "load(keep=...)")
            advice = "" if keep is None else f"; {option} loads such an ID"
            statistics.add_note(f"rows with {format_list(alphanumeric_ids, 5)} were skipped ({reason}){advice}")
    return rows


def _is_fly_gene(text: str, other_ids: pd.Series, resolve_nodes: NodeResolver) -> bool:
    """`na` and `nan` are fly genes. Accept them if they are in the graph, or the other IDs look like fly genes."""
    if text not in FLY_GENE_SYMBOLS:
        return False
    other_ids = other_ids[~other_ids.isin(MISSING)]
    is_fly_symbol = other_ids.str.fullmatch(r"CG\d+|[a-z]{2,}") & ~other_ids.str.startswith(("gene", "node"))
    return bool(is_fly_symbol.mean() > 0.3) or resolve_nodes([text], exactly=True)[0] is not None


def parse_entrez_ids(cells: pd.Series) -> pd.Series:
    """`NCBIGene:` IDs; the empty string for a cell that is not a number."""
    numbers = cells.str.removeprefix("NCBIGene:").str.removesuffix(".0")
    return ("NCBIGene:" + numbers).where(numbers.str.isdecimal(), "")
