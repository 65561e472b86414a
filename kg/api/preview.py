"""Read a call's tables and report the role of each column, without doing its work."""

from collections.abc import Mapping, Sequence
from typing import Any

import loaders
from kg.core.gene_sets import read_gene_sets
from kg.core.resolver import Resolver
from kg.core.results import Table
from kg.errors import InputError, format_count, format_list, format_option, log
from kg.ranking.request import to_names
from kg.ranking.selection import NetworkSelection, NetworkSource
from loaders import ColumnPreview, Entry, TableSource, drop_none_values

from .inputs import resolve_sources

EDGE_TYPES = {"test_links": ("gene", "phenotype"), "test_terms": ("phenotype", "term")}


def preview_tables(
    graph: NetworkSource, arguments: Mapping[str, Any], table_names: Sequence[str], columns: list[ColumnPreview]
) -> Table:
    """Each table's reader appends to `columns`. The notices say which rows count."""
    sources = {
        name: resolve_sources(graph.store, arguments[name]) for name in table_names if _has_table(arguments.get(name))
    }
    if not sources:
        message = f"{format_option('preview')} shows how tables are read, and no file or DataFrame is given."
        raise InputError(message, code="invalid_option")
    layers = to_names(arguments.get("layer"))
    network = graph.export_layers(NetworkSelection.from_names(layers, has_evidence=True))
    resolver, queries = Resolver(network, graph.store), set[str]()
    for name, source in sources.items():
        if name != "positions" or "study" not in sources:  # a study reads its positions
            summary = _summarise_table(name, source, arguments, resolver, queries)
            log.info("table_previewed", f"{name}: {summary}.", table=name)
    return Table(columns, columns=list(ColumnPreview._fields))


def _has_table(value: Any) -> bool:
    return any(isinstance(item, TableSource) for item in (value if isinstance(value, list) else [value]))


def _summarise_table(
    name: str, source: Any, arguments: Mapping[str, Any], resolver: Resolver, queries: set[str]
) -> str:
    resolve_nodes = resolver.resolve_nodes
    match name:
        case "study":
            options = {
                key: arguments.get(key)
                for key in ("positions", "snp_build", "gene_build", "threshold", "reach", "trait")
            }
            loci = (
                loaders.StudyFile(source, **drop_none_values(**options))
                .read(resolve_nodes)
                .query("locus != ''")["locus"]
            )
            return f"{format_count(len(loci), 'gene')} at {loci.nunique():,} loci: {format_list(loci.unique())}"
        case "positions":
            return format_count(len(loaders.read_gene_positions(source, resolve_nodes).genes), "gene")
        case "snps":
            return format_count(len(loaders.read_variants(loaders.infer_study_roles(source, resolve_nodes))), "variant")
        case "gene_sets":
            filters = drop_none_values(
                **{key: arguments.get(key) for key in ("evidence", "exclude_evidence", "aspect")}
            )
            return format_count(len(read_gene_sets(source, resolver, **filters).ids), "set")
        case "test_links" | "test_terms":
            pairs = loaders.read_content(
                loaders.open_table(source, resolve_nodes=resolve_nodes), between=EDGE_TYPES[name]
            ).pairs
            return format_count(0 if pairs is None else len(pairs), "link")
        case "cases":
            entries = loaders.list_cohort_features(loaders.read_cases(source, resolve_nodes))
        case "queries":
            entries = loaders.read_queries(source, resolve_nodes)
        case "seeds" | "confirmed":
            entries = loaders.read_seeds(source, resolve_nodes)
        case "candidates" if arguments.get("protocol") not in ("seeds", "links"):
            entries = loaders.read_candidates(source, resolve_nodes, queries)
        case _:
            entries = loaders.read_node_list(source, resolve_nodes)
    queries.update(entry.query for entry in entries if entry.query)
    return _summarise_entries(entries, resolver)


def _summarise_entries(entries: Sequence[Entry], resolver: Resolver) -> str:
    texts = list(dict.fromkeys(f"no {entry.text}" if entry.is_excluded else entry.text for entry in entries))
    summary = f"{format_count(len(texts), 'ID')} ({format_list(texts, 12)})"
    if queries := list(dict.fromkeys(entry.query for entry in entries if entry.query)):
        summary += f", in {format_count(len(queries), 'group')} ({format_list(queries)})"
    if unknown := list(
        dict.fromkeys(result.entry.text for result in resolver.resolve_entries(entries) if result.node < 0)
    ):
        summary += f"; not in the graph: {format_list(unknown)}"
    return summary
