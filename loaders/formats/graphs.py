"""Graph file formats: GraphML, GML and CX2."""

import json
import re
import threading
import warnings
from abc import ABC, abstractmethod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd
lazy import igraph

from loaders.layer import LoadStatistics, normalise_node_type
from loaders.tables.names import parse_name_hints
from loaders.tables.numbers import parse_weights
from loaders.tables.table import Table
from loaders.tables.text_table import TextTable, require_text_table
from loaders.utils.messages import format_list, format_option

from .base import Content
from .edge_table import WeightedEdgeFormat
from .endpoints import ENDPOINTS

# Warning filters are process-wide, and overlapping `catch_warnings` blocks would restore the wrong ones.
_WARNING_FILTER_LOCK = threading.Lock()


class Graph(NamedTuple):
    nodes: pd.DataFrame  # node attributes, including `id`
    edges: pd.DataFrame  # edge attributes; `source` and `target` are index labels of `nodes`
    directed: bool = False


class GraphFormat(WeightedEdgeFormat, ABC):
    """A file that kgrank wrote is split into its layers. Any other file is one layer."""

    @abstractmethod
    def parse_graph(self, text: str) -> Graph: ...

    def read(self, table: Table) -> Content:
        return self.read_parts(table)[0]

    def read_parts(self, table: Table) -> list[Content]:
        try:
            nodes, edges, directed = self.parse_graph("".join(require_text_table(table).iter_blocks()))
            name = _select_id_attribute(nodes)
            endpoints = {endpoint: nodes[name].astype("str").loc[edges[endpoint]].array for endpoint in ENDPOINTS}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise table.make_error(f"this is not a valid {self.name} file ({error}).") from None
        if edges.empty:
            raise table.make_error("this graph has no edges.")
        weight = self._select_weight_attribute(edges, table)
        rows = pd.DataFrame(endpoints).assign(
            weight=parse_weights(edges[weight].astype("str"), table) if weight else 1.0
        )
        description = f"read the nodes' {name!r} as IDs" + (f" and the edges' {weight!r} as weights" if weight else "")
        if directed and not self.directed and "layer" not in edges:
            description += f", as undirected ({format_option('directed', True)} keeps the direction)"
        if not ({"layer", "directed"} <= set(edges) and "type" in nodes):
            statistics = LoadStatistics(column_description=description)
            return [Content(self.filter_by_weight(rows, statistics), self.between or self.types, statistics)]
        parts = []
        for layer, layer_rows in rows.groupby(edges["layer"].array):
            source_type, target_type = (
                normalise_node_type(nodes["type"][edges[endpoint][layer_rows.index[0]]]) for endpoint in ENDPOINTS
            )
            # kgrank writes `gene:X` where two types share an ID.
            layer_rows = layer_rows.assign(
                source=layer_rows["source"].str.removeprefix(f"{source_type}:"),
                target=layer_rows["target"].str.removeprefix(f"{target_type}:"),
            )
            statistics, is_directed = (
                LoadStatistics(column_description=description),
                bool(edges["directed"][layer_rows.index[0]]),
            )
            parts.append(
                Content(
                    self.filter_by_weight(layer_rows, statistics),
                    (source_type, target_type),
                    statistics,
                    directed=is_directed,
                    part=str(layer),
                )
            )
        return parts

    def _select_weight_attribute(self, edges: pd.DataFrame, table: Table) -> str | None:
        weight_names = [name for name in edges if parse_name_hints(name).is_weight and edges[name].dtype.kind in "fi"]
        weight_names = ["weight"] if "weight" in edges else weight_names
        if len(weight_names) > 1:
            raise table.make_error(
                f"the weight attribute is ambiguous (candidates: {format_list(weight_names)}). Rename one to `weight`.",
                code="ambiguous_table",
            )
        if self.min_score is not None and not weight_names:
            raise table.make_error(
                f"{format_option('min_score')} requires edge weights, but there are none.", code="invalid_option"
            )
        return weight_names[0] if weight_names else None


def _select_id_attribute(nodes: pd.DataFrame) -> str:
    """`id`, unless the IDs are auto-generated and every node has a name."""
    is_generated = "id" not in nodes or nodes["id"].astype("str").str.fullmatch(r"n?\d+(\.0)?").all()
    if is_generated and not {"type", "seed"} <= set(nodes):
        for name in ("name", "label", "shared name", "represents"):
            if name in nodes and (nodes[name].fillna("") != "").all():
                return name
    return "id"


def _matches_start(table: Table, pattern: str) -> bool:
    return isinstance(table, TextTable) and re.search(pattern, table.head_text) is not None


def _parse_with_igraph(text: str, format_name: str) -> Graph:

    with TemporaryDirectory() as directory:
        (path := Path(directory, "graph")).write_text(text, "utf-8")
        try:
            # igraph warns about each attribute that it skips, and has no option to disable that.
            with _WARNING_FILTER_LOCK, warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                graph = igraph.read(str(path), format_name)
        except igraph.InternalError as error:
            raise ValueError(str(error).partition(": ")[2]) from None
    nodes = graph.get_vertex_dataframe()
    if "id" in nodes and nodes["id"].dtype.kind == "f":
        nodes["id"] = nodes["id"].astype(int)
    endpoints = pd.DataFrame(graph.get_edgelist(), columns=ENDPOINTS)
    return Graph(
        nodes,
        pd.DataFrame({name: graph.es[name] for name in graph.es.attributes()}).assign(**endpoints),
        graph.is_directed(),
    )


class Graphml(GraphFormat):
    name = "graphml"

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return _matches_start(table, r"(?s)^\s*<.*<graphml\b|^\s*<graphml\b")

    def parse_graph(self, text: str) -> Graph:
        return _parse_with_igraph(text, "graphml")


class Gml(GraphFormat):
    name = "gml"

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return _matches_start(table, r"(?m)^\s*graph\s*\[")

    def parse_graph(self, text: str) -> Graph:
        return _parse_with_igraph(text, "gml")


class Cx2(GraphFormat):
    """The format of Cytoscape and NDEx: a JSON list of aspects, in which attribute names may have aliases."""

    name = "cx2"

    @classmethod
    def matches_table(cls, table: Table) -> bool:
        return _matches_start(table, r'^\s*\[\s*\{[^}]*"CXVersion"')

    def parse_graph(self, text: str) -> Graph:
        aspects = json.loads(text)

        def list_elements(aspect: str) -> list[dict[str, Any]]:
            return [element for fragment in aspects for element in fragment.get(aspect, [])]

        def read_attributes(aspect: str) -> pd.DataFrame:
            table = pd.DataFrame(
                [element.get("v", {}) for element in list_elements(aspect)], pd.RangeIndex(len(list_elements(aspect)))
            )
            for declarations in list_elements("attributeDeclarations"):
                for name, declaration in declarations.get(aspect, {}).items():
                    table = table.rename(columns={declaration.get("a"): name})
                    if isinstance(default := declaration.get("v"), str | float | int):
                        table[name] = table[name].fillna(default) if name in table else default
            return table

        keys = [node["id"] for node in list_elements("nodes")]
        edges = read_attributes("edges").assign(
            source=[edge["s"] for edge in list_elements("edges")], target=[edge["t"] for edge in list_elements("edges")]
        )
        return Graph(read_attributes("nodes").assign(id=keys).set_axis(keys), edges)
