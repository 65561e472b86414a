"""Read KGX, Hetionet and PrimeKG files into node and edge tables.

Nodes have `key`, `id`, `category`, and optionally `name`, `taxon` and `xref`. Edges have `source` and `target`
(as keys), `relation`, and optionally `negated` and `original_relation`, the relation's name in the file.
"""

import json
import shutil
import sys
import tarfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd

from loaders.layer import LoadStatistics
from loaders.tables.table import normalise_name
from loaders.tables.text import check_compression_ratio, open_text, read_text, read_text_blocks, translate_read_errors
from loaders.tables.text_table import TextTable
from loaders.utils.errors import InputError

from .schemas import expand_hetionet_abbreviation

KGX_NODES = {"id": "id", "category": "category", "name": "name", "taxon": "in_taxon", "xref": "xref"}
KGX_EDGES = {"source": "subject", "relation": "predicate", "target": "object", "negated": "negated"}


class GraphPart(NamedTuple):
    nodes: pd.DataFrame | None = None
    edges: pd.DataFrame | None = None


type Reader = Callable[[Path], Iterator[GraphPart]]


def _read_columns(
    path: Path, columns: dict[str, str], required_count: int, refine: Any = lambda rows, _: rows
) -> pd.DataFrame:
    table = TextTable(path)
    names = list(columns.values())[:required_count]
    if (
        header := next((row for row in table.head if all(row.find_index(name) is not None for name in names)), None)
    ) is None:
        raise table.make_error(f"no header has the columns {', '.join(names)}.")
    indices = {
        field_name: index
        for field_name, column_name in columns.items()
        if (index := header.find_index(column_name)) is not None
    }
    return table.read(indices, LoadStatistics(), skip_lines=header.line, refine=refine)


def _read_kgx_nodes(path: Path) -> Iterator[GraphPart]:
    nodes = _read_columns(path, KGX_NODES, 2)
    yield GraphPart(nodes.assign(key=nodes["id"]))


def _read_kgx_edges(path: Path) -> Iterator[GraphPart]:
    yield GraphPart(edges=_read_columns(path, KGX_EDGES, 3))


def _read_kgx_jsonl(path: Path) -> Iterator[GraphPart]:
    def format_value(value: Any) -> str:
        return "|".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)

    line_number = 0
    for block in read_text_blocks(path):
        nodes, edges = list[list[str]](), list[list[str]]()
        for line in block.removesuffix("\n").split("\n"):
            line_number += 1
            try:
                record = json.loads(line) if line.strip() else None
                if record is not None:
                    rows, columns = (edges, KGX_EDGES) if "subject" in record else (nodes, KGX_NODES)
                    rows.append([format_value(record.get(name)) for name in columns.values()])
            except ValueError, AttributeError, TypeError, RecursionError:
                raise InputError("this line is not a KGX node or edge in JSON.", path, line_number) from None
        node_table = pd.DataFrame(nodes, columns=list(KGX_NODES), dtype="str")
        yield GraphPart(
            node_table.assign(key=node_table["id"]), pd.DataFrame(edges, columns=list(KGX_EDGES), dtype="str")
        )


def _read_archive(path: Path) -> Iterator[GraphPart]:
    with (
        translate_read_errors(path, tarfile.TarError),
        tarfile.open(path, "r|*") as archive,
        TemporaryDirectory() as directory,
    ):
        for member in archive:
            check_compression_ratio(path, member.offset_data + member.size)
            name = Path(member.name).name
            if (
                member.isfile()
                and not name.startswith(".")
                and "dangling" not in name
                and (data := archive.extractfile(member))
            ):
                with (copy := Path(directory, name)).open("wb") as file:
                    shutil.copyfileobj(data, file)
                if (reader := detect_reader(copy)) and reader is not _read_archive:
                    yield from reader(copy)
                copy.unlink()


def _read_hetionet_nodes(path: Path) -> Iterator[GraphPart]:
    nodes = _read_columns(path, {"id": "id", "category": "kind", "name": "name"}, 3)
    yield GraphPart(nodes.assign(key=nodes["id"]))


def _read_hetionet_edges(path: Path) -> Iterator[GraphPart]:
    edges = _read_columns(path, {"source": "source", "relation": "metaedge", "target": "target"}, 3)
    edges["original_relation"] = edges["relation"]
    edges["relation"] = edges["relation"].map(
        {abbreviation: expand_hetionet_abbreviation(abbreviation) for abbreviation in edges["relation"].unique()}
    )
    # The IDs include their category, so the nodes file is optional.
    ids = pd.concat([edges["source"], edges["target"]]).drop_duplicates()
    yield GraphPart(pd.DataFrame({"key": ids, "id": ids, "category": ids.str.replace(r"::.*", "", regex=True)}), edges)


def _read_hetionet_json(path: Path) -> Iterator[GraphPart]:
    def compact_edge(record: dict[str, Any]) -> Any:
        """Runs during parsing, because all of Hetionet as dictionaries would take many gigabytes."""
        if "source_id" in record and "target_id" in record:
            (source_type, source), (target_type, target) = record["source_id"], record["target_id"]
            return tuple(
                map(
                    sys.intern,
                    (
                        f"{source_type}::{source}",
                        f"{target_type}::{target}",
                        f"{source_type}|{record['kind']}|{target_type}",
                    ),
                )
            )
        return record

    text = read_text(path)
    try:
        graph = json.loads(text, object_hook=compact_edge)
        rows = [
            (f"{node['kind']}::{node['identifier']}", str(node["identifier"]), node["kind"], node["name"])
            for node in graph["nodes"]
        ]
        edges = pd.DataFrame(graph["edges"], columns=["source", "target", "relation"], dtype="str")
        abbreviations = {
            relation: "".join(graph["kind_to_abbrev"][part] for part in relation.split("|"))
            for relation in edges["relation"].unique()
        }
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"this is not a Hetionet graph in JSON ({error}).", path) from None
    relations = edges["relation"].map(
        {relation: expand_hetionet_abbreviation(name) for relation, name in abbreviations.items()}
    )
    yield GraphPart(
        pd.DataFrame(rows, columns=["key", "id", "category", "name"], dtype="str"), edges.assign(relation=relations)
    )


def _read_primekg(path: Path) -> Iterator[GraphPart]:
    node_blocks = []

    def refine(rows: pd.DataFrame, _: LoadStatistics) -> pd.DataFrame:
        for endpoint in "xy":
            nodes = rows[[f"{endpoint}_{part}" for part in ("index", "id", "type", "name")]].drop_duplicates(
                f"{endpoint}_index"
            )
            node_blocks.append(nodes.set_axis(["key", "id", "category", "name"], axis="columns"))
        return rows[["x_index", "y_index", "relation"]].set_axis(["source", "target", "relation"], axis="columns")

    names = ["relation", *(f"{endpoint}_{part}" for endpoint in "xy" for part in ("index", "id", "type", "name"))]
    edges = _read_columns(path, dict(zip(names, names, strict=True)), len(names), refine)
    yield GraphPart(pd.concat(node_blocks), edges)


# The column names that identify each format, and its reader.
HEADER_SIGNATURES: list[tuple[str, Reader]] = [
    ("xindex xtype yindex relation", _read_primekg),
    ("source metaedge target", _read_hetionet_edges),
    ("subject predicate object", _read_kgx_edges),
    ("id category", _read_kgx_nodes),
    ("id name kind", _read_hetionet_nodes),
]


def detect_reader(path: Path) -> Reader | None:
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    if not path.is_file() or {".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq", ".toml"} & set(suffixes):
        return None
    if {".tar", ".tgz"} & set(suffixes):
        return _read_archive
    with open_text(path) as text:
        lines = [line for line in islice(iter(lambda: text.readline(1 << 16), ""), 10) if line.strip()]
    if lines and lines[0].lstrip().startswith("{"):
        return _read_hetionet_json if "metanode_kinds" in "".join(lines) or ".json" in suffixes else _read_kgx_jsonl
    headers = [
        {normalise_name(cell) for cell in line.replace(",", "\t").replace(";", "\t").split("\t")} for line in lines
    ]
    return next(
        (
            reader
            for column_names, reader in HEADER_SIGNATURES
            if any(set(column_names.split()) <= header for header in headers)
        ),
        None,
    )
