"""Read or derive layers, vocabularies and attributes from a file or DataFrame."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .annotations import list_term_spaces
from .attributes import AttributeTable
from .derived import RECIPES
from .formats.base import Content
from .formats.content import read_contents
from .identifiers.vocabulary import Vocabulary
from .layer import LayerTable, validate_name
from .manifests.lists import read_layer_list
from .tables.opening import open_table
from .tables.source import Source, to_table_source, unwrap_source
from .tables.table import NodeResolver, resolve_no_nodes
from .tables.text import get_file_stem
from .utils.errors import InputError
from .utils.messages import format_option
from .utils.options import Options

LoadItem = LayerTable | Vocabulary | AttributeTable


class TableOptions(Options):
    sheet: str | None = None
    column: dict[str, str | list[str]] | None = None
    where: str | list[str] | None = None


def read_source(
    source: Source,
    layer: str | None = None,
    format: str | None = None,
    resolve_nodes: NodeResolver = resolve_no_nodes,
    **options: Any,
) -> list[LoadItem]:
    table = open_table(source := pop_table_options(source, options), resolve_nodes=resolve_nodes)
    if entries := read_layer_list(table, format):
        table.reject_column_options("a list of layers")
        if layer or options.get("between"):
            raise table.make_error(
                "a manifest defines the names and node types of its layers. "
                f"Remove {format_option('layer')} and {format_option('between')}.",
                code="invalid_option",
            )
        return [
            item
            for entry in entries
            for item in read_source(
                entry.file,
                entry.name,
                None,
                resolve_nodes,
                **{"keep": entry.keep} | options | {"between": entry.between},
            )
        ]
    name = _get_layer_name(source, layer)
    contents = read_contents(table, format, **options)
    return [
        item
        for content in contents
        for item in _make_items(content, f"{name}_{content.part}" if contents[1:] else name, source)
    ]


def derive_layer(
    recipe_name: str,
    source: Source,
    layer: str | None = None,
    resolve_nodes: NodeResolver = resolve_no_nodes,
    **options: Any,
) -> list[LoadItem]:
    if recipe_name.lower() == "ontology":
        if (node_type := options.pop("type", None)) is not None:
            options["between"] = node_type, node_type
        return read_source(source, layer, "obo", **options)
    source = pop_table_options(source, options)
    recipe = RECIPES.get_by_name(recipe_name)(**options)
    name = _get_layer_name(source, layer, f"_{recipe.name}")
    return _make_items(recipe.build(open_table(source, resolve_nodes=resolve_nodes), f"Building {name}"), name, source)


def pop_table_options(source: Source, options: dict[str, Any]) -> Source:
    """Move a manifest entry's `sheet`, `column` and `where` to its source."""
    selected = {name: options.pop(name) for name in ("sheet", "column", "where") if name in options}
    return replace(to_table_source(source), **TableOptions(**selected).model_dump(exclude_unset=True))


def _get_layer_name(source: Source, layer: str | None, suffix: str = "") -> str:
    if layer is not None:
        return validate_name(layer, "layer")
    if isinstance(source := unwrap_source(source), pd.DataFrame):
        raise InputError(
            f"A DataFrame has no file name to name its layer. Pass {format_option('layer')}.", code="invalid_option"
        )
    return validate_name(get_file_stem(Path(source)) + suffix, "layer")


def _make_items(content: Content, name: str, source: Source) -> list[LoadItem]:
    origin = "" if isinstance(data := unwrap_source(source), pd.DataFrame) else str(data)
    items: list[LoadItem] = [
        replace(vocabulary, name=name, origin=origin, provenance=content.provenance)
        for vocabulary in content.vocabularies
        if len(vocabulary.entries)
    ]
    if content.pairs is not None:
        table = LayerTable.from_pairs(
            name,
            content.pairs,
            between=content.between,
            directed=content.directed,
            statistics=content.statistics,
            origin=origin,
            provenance=content.provenance,
        )
        table.codes, table.provenance.term_spaces = content.codes, list_term_spaces(table.ids) or None
        if table.frequencies is not None:
            table.provenance.frequencies = hashlib.sha256(np.nan_to_num(table.frequencies).tobytes()).hexdigest()
        items.insert(0, table)
    if content.attributes:
        items.append(replace(content.attributes, name=name, origin=origin, provenance=content.provenance))
    if not items:
        raise InputError("the table has no rows to load.", origin or None)
    return items
