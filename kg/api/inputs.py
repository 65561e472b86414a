"""Resolve the strings that stand for files, standard input, Cypher queries or conditions into typed values."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from kg.core.cypher_text import is_cypher
from kg.core.network import Network
from kg.core.resolver import Resolver
from kg.errors import InputError, format_count, format_list, format_option, log
from kg.ranking.selection import NetworkSource, restrict_network
from kg.store.base import Store
from loaders import COMPARISONS, Entry, NodeList, TableSource, read_node_list

ATTRIBUTE_CONDITION = r"(.+?)\s*([<>]=?)\s*(-?\d*\.?\d+(?:[eE][-+]?\d+)?)"


def is_file_name(text: str) -> bool:
    """`-` is standard input."""
    return text != "all" and (text == "-" or os.path.isfile(text))  # noqa: PTH113  (Path raises on a long text)


def resolve_sources(store: Store | None, value: Any, *, is_item: bool = False) -> Any:
    """Replace each Cypher query by its rows, and a file name by a `Path`. Within a list, other strings are IDs."""
    match value:
        case list() | tuple() if not isinstance(value, Entry):
            return [resolve_sources(store, item, is_item=True) for item in value]
        case Mapping():
            return {key: resolve_sources(store, item) for key, item in value.items()}
        case TableSource(source=str(text)) if is_cypher(text):
            return replace(value, source=_run_cypher(store, text), is_query_result=True)
        case str() if is_cypher(value):
            return TableSource(_run_cypher(store, value), is_query_result=True)
        case str() if not is_item and is_file_name(value):
            return Path(value)
    return value


def _run_cypher(store: Store | None, query: str) -> pd.DataFrame:
    if store is None:
        raise InputError("A network in memory cannot answer Cypher. Rank a graph from `kg.open`.")
    rows = store.run_query(query, {}, write=False)
    if rows.empty:
        raise InputError(f"This query returned no rows: {query}")
    return rows.map(lambda cell: store.get_node_id(cell) if isinstance(cell, dict) else cell)


def apply_within(
    source: NetworkSource, network: Network, within: NodeList | None
) -> tuple[Network, tuple[str, ...] | None]:
    """The network restricted to the genes of `within`, and their IDs."""
    if within is None:
        return network, None
    genes = _resolve_within(source, network, within)
    restricted = source.get_cached((network, genes), partial(restrict_network, network, genes))
    gene_count, empty_layers = len(restricted.ids["gene"]), [name for name in network if name not in restricted]
    log.info(
        "genes_restricted",
        f"{format_option('within')} leaves {gene_count:,} of {format_count(len(network.ids['gene']), 'gene')}"
        + (f", and no edge of {format_list(empty_layers)}." if empty_layers else "."),
        gene_count=gene_count,
        empty_layers=empty_layers,
    )
    return restricted, genes


def _resolve_within(source: NetworkSource, network: Network, within: NodeList) -> tuple[str, ...]:
    """The genes of a list, a table, a query, or a condition on an attribute."""
    if "gene" not in network.ids:
        message = f"{format_option('within')} selects genes, and the selected layers have none."
        raise InputError(message, code="invalid_option")
    # Attributes and names may be in layers of a network in memory that are not selected.
    network, within = (
        source.source if isinstance(source.source, Network) else network,
        resolve_sources(source.store, within),
    )
    if isinstance(within, str) and (condition := re.fullmatch(ATTRIBUTE_CONDITION, within.strip())):
        column, comparison, threshold = condition.groups()
        values = _read_attribute(network, source.store, column.strip("\"'`"))
        return tuple(values.index[COMPARISONS[comparison](values, float(threshold))])
    resolver = Resolver(network, source.store)
    entries = read_node_list(Path(within) if isinstance(within, str) else within, resolver.resolve_nodes)
    description = f"genes of {format_option('within')}"
    genes = resolver.resolve_list([entry._replace(type="gene") for entry in entries], description)
    return tuple(gene.matches[0].id for gene in genes)


def _read_attribute(network: Network, store: Store | None, name: str) -> pd.Series:
    """A column name that several tables have is written `TABLE:COLUMN`."""

    def read_columns(column_name: str) -> dict[str, pd.Series]:
        if store:
            return store.read_attribute_columns(column_name)
        return {
            table.name: table.values[column]
            for table in network.attributes
            for column in table.values
            if table.node_type == "gene" and column.casefold() == column_name.casefold()
        }

    table_name, _, column_name = name.partition(":")
    columns = read_columns(name) or {
        table: values for table, values in read_columns(column_name).items() if table == table_name
    }
    option = format_option("within")
    if not columns:
        message = f"{option}: no table of gene attributes has a column {name!r}. `kgrank query attributes` lists them."
        raise InputError(message, code="unknown_name")
    if len(columns) > 1:
        message = f"{option}: write one of {format_list(f'{table}:{name}' for table in columns)}."
        raise InputError(message, code="invalid_option")
    return next(iter(columns.values()))
