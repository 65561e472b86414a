"""Tabular manifests: PhenoGeneRanker's input file and RWRtoolkit's flist."""

import re
from pathlib import Path
from typing import NamedTuple

from loaders.layer import LoadStatistics
from loaders.tables.table import Row, Table

ENDPOINT_TYPES = {"gene": ("gene", "gene"), "phenotype": ("phenotype", "phenotype"), "bipartite": ("gene", "phenotype")}
GROUPS = {"": "gene", "1": "gene", "2": "phenotype", "3": "bipartite"}  # RWRtoolkit's
FILE_NAME_PATTERN = r"(?i)\S.*\.(tsv|txt|csv|tab|gr|edges|edgelist|sif)(\.gz)?"


class ListedLayer(NamedTuple):
    file: Path
    between: tuple[str, str]
    name: str | None = None
    keep: tuple[str, ...] = ()


def read_layer_list(table: Table, format: str | None) -> list[ListedLayer]:
    """Empty if `table` is not such a manifest."""
    header = next((row for row in table.head if {"type", "filename"} <= set(row.keys)), None)
    if format == "phenogeneranker" or (format is None and header):
        return _read_phenogeneranker(table, header)
    rows = [row for row in table.head if not row.is_comment]
    if (
        format is None
        and rows
        and all(re.fullmatch(FILE_NAME_PATTERN, row.cells[0]) and len(row.cells) <= 3 for row in rows)
    ):
        return [
            _parse_entry(table, row.line, row.cells[0], GROUPS.get(row.get_cell(2), row.get_cell(2)), row.get_cell(1))
            for row in rows
        ]
    return []


def _read_phenogeneranker(table: Table, header: Row | None) -> list[ListedLayer]:
    if header is None:
        raise table.make_error("a PhenoGeneRanker manifest needs the columns type and file_name.")
    columns = {name: header.keys.index(name) for name in ("filename", "type")}
    if not (
        layers := [
            _parse_entry(table, *row)
            for row in table.read(columns, LoadStatistics(), skip_lines=header.line).itertuples()
        ]
    ):
        raise table.make_error("the manifest lists no files.")
    # R reads `nan` as a name, and the scores must match PhenoGeneRanker's.
    return [layer._replace(keep=("nan",)) for layer in layers]


def _parse_entry(table: Table, line: int, file: str, layer_type: str, name: str = "") -> ListedLayer:
    if layer_type.lower() not in ENDPOINT_TYPES:
        raise table.make_error(f"{layer_type!r} is not a layer type. Use gene, phenotype or bipartite.", line)
    if not (path := (table.path.parent if table.path else Path()) / file.replace("\\", "/")).is_file():
        raise table.make_error(
            f"there is no file {str(path)!r}. Paths in a list of layers are relative to its directory.", line
        )
    return ListedLayer(path, ENDPOINT_TYPES[layer_type.lower()], name or None)
