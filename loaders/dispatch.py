"""Dispatch each input file to its reader: manifest, knowledge graph or single source."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from .identifiers.known import KnownNodes
from .knowledge.readers import detect_reader
from .knowledge.selection import KNOWLEDGE_GRAPH_FORMATS, KnowledgeGraph
from .manifests.manifest import read_manifest
from .manifests.multixrank import read_multixrank_config
from .sources import LoadItem, read_source
from .tables.source import Source, to_table_source, unwrap_source
from .utils.errors import InputError
from .utils.messages import format_option


def read_sources(
    sources: Sequence[Source], layer: str | None = None, resolve_nodes: KnownNodes | None = None, **options: Any
) -> list[LoadItem]:
    resolve_nodes = resolve_nodes or KnownNodes()
    format_name = str(options.get("format", "")).lower()
    is_single_table = (
        (format_name and format_name not in KNOWLEDGE_GRAPH_FORMATS) or "columns" in options or "between" in options
    )
    paths = [] if is_single_table else [path for source in sources if (path := to_table_source(source).plain_path)]
    graph_paths = [path for path in paths if format_name or detect_reader(path)]
    other_sources = [source for source in sources if to_table_source(source).plain_path not in graph_paths]
    if not sources or (layer and len(other_sources) + bool(graph_paths) > 1):
        raise InputError(
            f"Pass at least one file to load, and exactly one with {format_option('layer')}; got {len(sources)}.",
            code="invalid_option",
        )
    items = (
        KnowledgeGraph(**{key: value for key, value in options.items() if key != "format"}).read(graph_paths, layer)
        if graph_paths
        else []
    )
    resolve_nodes.add_items(items)
    for source in other_sources:
        items += (source_items := _dispatch_source(source, layer, resolve_nodes, options))
        resolve_nodes.add_items(source_items)
    return items


def _dispatch_source(
    source: Source, layer: str | None, resolve_nodes: KnownNodes, options: dict[str, Any]
) -> Sequence[LoadItem]:
    data = unwrap_source(source)
    if isinstance(data, pd.DataFrame) or (suffix := Path(data).suffix.lower()) not in (".toml", ".yml", ".yaml"):
        return read_source(source, layer, resolve_nodes=resolve_nodes, **options)
    if layer or options or not to_table_source(source).plain_path:
        raise InputError("a manifest accepts no options. Set them in its entries.", data, code="invalid_option")
    return read_manifest(Path(data), resolve_nodes) if suffix == ".toml" else read_multixrank_config(Path(data))
