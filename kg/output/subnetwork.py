"""The subnetwork induced by a run's seeds and top nodes, and its export as GraphML, SIF or KGX."""

import json
import re
from pathlib import Path
from typing import NamedTuple
lazy from xml.etree import ElementTree

import numpy as np
import pandas as pd

from kg.core.network import Network
from kg.core.results import Ranking
from kg.errors import InputError

from .files import write_atomically, write_table

BIOLINK_CATEGORIES = {
    "gene": "Gene",
    "disease": "Disease",
    "phenotype": "PhenotypicFeature",
    "drug": "Drug",
    "pathway": "Pathway",
}


class Subnetwork(NamedTuple):
    """Nodes have a `key`, which is their ID unless two types share it. Edges join keys."""

    nodes: pd.DataFrame
    edges: pd.DataFrame

    @classmethod
    def from_ranking(cls, network: Network, ranking: Ranking, top: int) -> Subnetwork:
        nodes = network.nodes.merge(ranking.drop(columns="name"), "left", ["type", "id"])
        top_nodes = network.find_indices(ranking.top(top))
        seeds = network.find_indices(ranking.run.seeds.to_frame())
        nodes = nodes.assign(seed=nodes.index.isin(seeds)).iloc[np.union1d(top_nodes, seeds)]
        nodes.insert(0, "key", nodes["id"].mask(nodes["id"].duplicated(keep=False), nodes["type"] + ":" + nodes["id"]))
        edges = list_induced_edges(network, nodes.index)
        keys = {endpoint: nodes["key"].loc[edges[endpoint]].array for endpoint in ("source", "target")}
        return cls(nodes, edges.assign(**keys))

    def write(self, path: Path) -> None:
        """The extension selects the format: GraphML, SIF, or a pair of KGX files."""
        if len(files := list_output_files(path)) == 2:
            tables = self._build_kgx_tables(is_json_lines=path.suffix.lower() == ".jsonl")
            for table, file in zip(tables, files, strict=True):
                write_table(table, file)
            return
        with write_atomically(path) as temporary_path:
            if path.suffix.lower() == ".graphml":
                self._write_graphml(temporary_path)
                return
            isolated = self.nodes["key"][~self.nodes["key"].isin({*self.edges["source"], *self.edges["target"]})]
            rows = [*self.edges[["source", "layer", "target"]].to_numpy(), *([key] for key in isolated)]
            lines = ("\t".join(map(_escape_control_characters, row)) + "\n" for row in rows)
            temporary_path.write_text("".join(lines), "utf-8")

    def _write_graphml(self, path: Path) -> None:
        root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
        graph = ElementTree.Element("graph", edgedefault="directed" if self.edges["directed"].any() else "undirected")
        nodes = self.nodes.assign(name=self.nodes["name"].fillna(self.nodes["id"]))
        nodes = nodes.drop(columns="id").rename(columns={"key": "id"})
        for tag, table, id_columns in (("node", nodes, ["id"]), ("edge", self.edges, ["source", "target"])):
            for name, column in table.drop(columns=id_columns).items():
                value_type = {"f": "double", "b": "boolean"}.get(column.dtype.kind, "string")
                ElementTree.SubElement(
                    root, "key", {"id": name, "for": tag, "attr.name": name, "attr.type": value_type}
                )
            for row in table.to_dict("records"):
                attributes = {name: _escape_control_characters(row.pop(name)) for name in id_columns}
                element = ElementTree.SubElement(graph, tag, attributes)
                for name, value in row.items():
                    if not pd.isna(value):
                        text = _escape_control_characters(value) if isinstance(value, str) else json.dumps(value)
                        ElementTree.SubElement(element, "data", key=name).text = text
        root.append(graph)
        ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)

    def _build_kgx_tables(self, *, is_json_lines: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
        """In JSON Lines, a node's `category` is a list."""
        types = self.nodes.set_index("key")["type"]
        is_disease = types.index.str.match("(OMIM|ORPHA|MONDO|DOID|UMLS):") & (types == "phenotype")
        categories = types.map(BIOLINK_CATEGORIES).fillna("NamedThing").mask(is_disease, "Disease")
        nodes = self.nodes.drop(columns=["id", "type"]).rename(columns={"key": "id"})
        nodes.insert(1, "category", "biolink:" + categories.array)
        first, second = (self.edges[endpoint].map(types) for endpoint in ("source", "target"))
        edges = self.edges.rename(columns={"source": "subject", "target": "object"})
        predicates = np.select([first != second, first == "gene"], ["associated_with", "interacts_with"], "similar_to")
        edges.insert(1, "predicate", "biolink:" + pd.Series(predicates, dtype="str"))
        edges.insert(0, "id", [f"kgrank:{index}" for index in range(len(edges))])
        if is_json_lines:
            nodes["category"] = [[category] for category in nodes["category"]]
        return nodes, edges


def list_output_files(path: Path) -> list[Path]:
    """The files that `Subnetwork.write` creates for `path`."""
    if path.suffix.lower() in (".tsv", ".jsonl"):
        return [path.with_name(f"{path.stem}_{part}{path.suffix}") for part in ("nodes", "edges")]
    if path.suffix.lower() not in (".graphml", ".sif"):
        raise InputError("the extension must be .graphml, .sif, or .tsv or .jsonl (KGX).", path, code="invalid_option")
    return [path]


def _escape_control_characters(text: str) -> str:
    """XML and SIF cannot contain control characters, so they are escaped as in `\\x01`."""
    return re.sub(r"[\x00-\x1f\ufffe\uffff]", lambda match: ascii(match[0])[1:-1], text)


def list_induced_edges(network: Network, nodes: pd.Index) -> pd.DataFrame:
    """The edges with both endpoints in `nodes`. Endpoints are node indices."""
    is_selected, tables = np.isin(np.arange(len(network)), nodes), []
    for layer in network.layers:
        edges = network.get_edges(layer)
        sources, targets, weights = edges.select_edges(is_selected[edges.sources] & is_selected[edges.targets])
        table = pd.DataFrame({"source": sources, "target": targets, "layer": layer.name, "weight": weights})
        tables.append(table.assign(directed=layer.directed))
    return pd.concat(tables, ignore_index=True)
