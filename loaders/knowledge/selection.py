"""Filter a knowledge graph by node type, relation and species, and build one layer per relation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field

from loaders.formats.base import drop
from loaders.formats.species import HUMAN, TAXA, SpeciesFilter
from loaders.identifiers.vocabulary import Role, Vocabulary, make_entries, normalise_ids
from loaders.layer import LayerTable, LoadStatistics, get_type_sort_key
from loaders.provenance import Provenance
from loaders.sources import LoadItem
from loaders.tables.cells import split_cells
from loaders.tables.table import normalise_name
from loaders.tables.text import get_file_stem
from loaders.utils.errors import InputError
from loaders.utils.messages import format_count, format_list, format_option
from loaders.utils.notices import log
from loaders.utils.options import OneOrMany

from . import schemas
from .readers import GraphPart, detect_reader

KNOWLEDGE_GRAPH_FORMATS = ("kgx", "hetionet", "primekg")


class KnowledgeGraph(SpeciesFilter):
    type: OneOrMany[str] = Field(default_factory=list)
    relation: OneOrMany[str] = Field(default_factory=list)

    @classmethod
    def describe_subject(cls) -> str:
        return "a knowledge graph"

    def read(self, paths: Sequence[Path], prefix: str | None = None) -> list[LoadItem]:
        nodes, edges = _read_tables(paths)
        endpoints = [nodes.index.get_indexer(edges[endpoint]) for endpoint in ("source", "target")]
        if (is_dangling := (endpoints[0] < 0) | (endpoints[1] < 0)).all():
            raise InputError(
                "no edge has both endpoints in a nodes file. Load the nodes and the edges together.", paths[0]
            )
        if is_dangling.any():
            count = int(is_dangling.sum())
            log.warning(
                "dangling_edges_skipped",
                f"Skipped {format_count(count, 'edge')} with an endpoint that is not a node.",
                count=count,
            )
        node_types = sorted(nodes["type"].unique(), key=get_type_sort_key)
        type_indices = pd.Index(node_types).get_indexer(nodes["type"])
        negated = edges["negated"].str.lower().isin(["true", "1"]) if "negated" in edges else False
        rows = pd.DataFrame(
            {
                "source": endpoints[0],
                "target": endpoints[1],
                "relation": edges["relation"].array,
                "negated": np.asarray(negated),
            }
        )[~is_dangling]
        # Order the endpoints by type, so that both orientations of a relation form one layer.
        is_reversed = type_indices[rows["source"]] > type_indices[rows["target"]]
        rows = rows.assign(
            source=rows["source"].mask(is_reversed, rows["target"]),
            target=rows["target"].mask(is_reversed, rows["source"]),
        )
        groups = {
            (relation, node_types[source_code], node_types[target_code]): group_rows
            for (relation, source_code, target_code), group_rows in rows.groupby(
                [rows["relation"], type_indices[rows["source"]], type_indices[rows["target"]]]
            )
        }
        names = dict(zip(groups, schemas.make_layer_names(list(groups)), strict=True))
        relation_rows = edges.drop_duplicates("relation").reindex(columns=["relation", "original_relation"])
        original_names = dict(
            zip(
                relation_rows["relation"],
                relation_rows["original_relation"].astype("str").fillna(relation_rows["relation"]),
                strict=True,
            )
        )
        selected_groups, is_other_species = self._select_groups(names, node_types), self._find_other_species(nodes)
        tables = []
        for group in selected_groups:
            statistics = LoadStatistics()
            group_rows = drop(groups[group], groups[group]["negated"], "negated", statistics)
            group_rows = drop(
                group_rows,
                is_other_species[group_rows["source"]] | is_other_species[group_rows["target"]],
                "other species",
                statistics,
            )
            if (group_rows["source"] != group_rows["target"]).any():
                pairs = pd.DataFrame(
                    {
                        endpoint: nodes["id"].array.take(group_rows[endpoint].to_numpy())
                        for endpoint in ("source", "target")
                    }
                )
                name, directed = "_".join(filter(None, [prefix, names[group]])), schemas.is_directed(group[0])
                tables.append(
                    LayerTable.from_pairs(
                        name, pairs, between=group[1:], directed=directed, statistics=statistics, origin=str(paths[-1])
                    )
                )
                from_links = schemas.is_derived_from_links(group[1:], node_types)
                tables[-1].provenance = Provenance(
                    graph=get_file_stem(paths[-1]), relation=original_names[group[0]], from_links=from_links
                )
        if not tables:
            raise InputError("no edges match the selected types, relations and species.", paths[-1])
        selected_types = sorted({node_type for table in tables for node_type in table.between}, key=get_type_sort_key)
        _log_selection(
            selected_types,
            [table.name for table in tables],
            [name for group, name in names.items() if group not in selected_groups],
        )
        vocabularies = (
            _make_vocabulary(nodes[(nodes["type"] == node_type) & ~is_other_species], node_type, prefix, paths[0])
            for node_type in selected_types
        )
        return [*tables, *(vocabulary for vocabulary in vocabularies if len(vocabulary.entries))]

    def _select_groups(
        self, names: dict[tuple[str, str, str], str], node_types: list[str]
    ) -> list[tuple[str, str, str]]:
        requested_types = node_types if "all" in self.type else [schemas.to_node_type(alias) for alias in self.type]
        if unknown := set(requested_types) - set(node_types):
            raise InputError(
                f"There is no type {format_list(unknown)} in this graph. Its types are {format_list(node_types, 40)}.",
                code="unknown_name",
            )
        aliases = {
            group: {
                normalise_name(alias)
                for alias in (
                    name,
                    schemas.remove_biolink_prefix(group[0]),
                    *group[0].rsplit("_", 1)[: 2 * (group[0][-1:].isupper())],
                )
            }
            for group, name in names.items()
        }
        requested = {normalise_name(schemas.remove_biolink_prefix(alias)): alias for alias in self.relation}
        if unknown_relations := [
            relation
            for alias, relation in requested.items()
            if not any(alias in group_aliases for group_aliases in aliases.values())
        ]:
            raise InputError(
                f"There is no relation {format_list(unknown_relations)} in this graph. "
                f"Choose from {format_list(names.values(), 60)}.",
                code="unknown_name",
            )
        return [
            group
            for group in names
            if not schemas.NEGATED_RELATION_PATTERN.fullmatch(normalise_name(group[0]))
            and (not requested_types or set(group[1:]) <= set(requested_types))
            and (
                set(requested) & aliases[group]
                if requested
                else requested_types or schemas.is_default_relation(group[0], group[1:], node_types)
            )
        ]

    def _find_other_species(self, nodes: pd.DataFrame) -> np.ndarray:
        """A mask of the nodes of other species than `species`, which defaults to human or else the most frequent."""
        taxa = nodes["taxon"].str.replace(r"^\D*(\d*).*", r"\1", regex=True)
        counts = taxa[taxa != ""].value_counts()
        species = self.species or (HUMAN if HUMAN in counts or counts.empty else counts.index[0])
        if len(counts) > 1 and not self.species:
            log.warning(
                "species_selected",
                f"Of {len(counts)} species, {TAXA.get(species, [species])[0]} was kept; "
                f"{format_option('species')} selects another.",
                taxon=species,
                count=len(counts),
            )
        return np.asarray(~taxa.isin([species, ""]))


def _log_selection(node_types: list[str], layers: list[str], excluded: list[str]) -> None:
    message = f"Selected the types {format_list(node_types, 20)}; and the layers {format_list(layers, 40)}."
    if excluded:
        message += (
            f" Excluded {format_list(excluded, 40)}; {format_option('type')} and {format_option('relation')} "
            f"change the selection ({format_option('type', 'all')} selects all types)."
        )
    log.warning("relations_selected", message, types=node_types, layers=layers, excluded=excluded)


def _read_tables(paths: Sequence[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    parts: list[GraphPart] = []
    for path in paths:
        if (reader := detect_reader(path)) is None:
            raise InputError("this is not a KGX, Hetionet or PrimeKG file.", path)
        parts += reader(path)
    edges = [part.edges for part in parts if part.edges is not None and len(part.edges)]
    if not edges:
        raise InputError("the files contain no edges. Load the nodes and the edges together.", paths[0])
    columns = ["key", "id", "category", "name", "taxon", "xref"]
    node_tables = [part.nodes.reindex(columns=columns, fill_value="") for part in parts if part.nodes is not None]
    nodes = (
        pd.concat(node_tables or [pd.DataFrame(columns=columns, dtype="str")])
        .sort_values("name", ascending=False)
        .drop_duplicates("key")
    )
    types = {
        category: schemas.to_node_type(
            schemas.select_most_specific_label(split_cells(pd.Series([category])).tolist() or [""])
        )
        for category in nodes["category"].unique()
    }
    nodes = nodes[nodes["id"] != ""].assign(type=lambda rows: rows["category"].map(types))
    return nodes.set_index("key"), pd.concat(edges, ignore_index=True)


def _make_vocabulary(nodes: pd.DataFrame, node_type: str, prefix: str | None, path: Path) -> Vocabulary:
    """Gene symbols and disease cross-references map a user's layers and seeds to the graph's nodes."""
    nodes = nodes.reset_index(drop=True)
    keys = {Role.LABEL: [nodes["name"]], Role.ALIAS: [split_cells(nodes["xref"])] if node_type == "disease" else []}
    if node_type == "gene":
        keys = {Role.ID: [normalise_ids(pd.Index(nodes["id"])).to_series(nodes.index)], Role.SYMBOL: [nodes["name"]]}
    elif len(keys[Role.ALIAS]):
        keys[Role.ID] = [nodes["id"]]
    name = "_".join(filter(None, [prefix, node_type, "names"]))
    return Vocabulary(name, node_type, make_entries(nodes["id"], keys), authority=3, origin=str(path))
