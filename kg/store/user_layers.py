"""Layers that exist only as edges that the user has tagged with Cypher."""

from collections import defaultdict
from dataclasses import dataclass, replace

import pandas as pd

from loaders import get_type_sort_key

from .database import Session
from .schema import Catalog, StoredLayer


@dataclass(frozen=True)
class UserLayer(StoredLayer):
    """It has no `Layer` node, and is undirected."""

    edge_tag: str

    @property
    def tag(self) -> str:
        return self.edge_tag


def add_user_layers(session: Session, catalog: Catalog) -> Catalog:
    """The catalog, plus a layer for each tag and pair of node types that no loaded layer covers."""
    known_tags: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for layer in catalog.layers.values():
        for type_pair in dict.fromkeys([layer.between, layer.between[::-1]]):
            known_tags[type_pair].append(layer.name)
    edges = defaultdict(list)
    for edge in session.find_unregistered_edges(catalog.types, known_tags, catalog.hidden_loads):
        first, second = sorted([edge.source[0], edge.target[0]], key=get_type_sort_key)
        edges[edge.tag, first, second].append(frozenset([edge.source, edge.target]))
    layers, tags = {}, pd.Index([tag for tag, _, _ in edges])
    for (tag, first, second), pairs in sorted(edges.items()):
        is_ambiguous = tag in catalog.sources or tag in tags[tags.duplicated()]
        name = f"{tag}_{first}_{second}" if is_ambiguous else tag
        layers[name] = UserLayer(
            name,
            file="",
            checksum="",
            loaded="",
            details="{}",
            source_type=first,
            target_type=second,
            directed=False,
            nodes=len(frozenset().union(*pairs)),
            edges=len(set(pairs)),
            load=0,
            edge_tag=tag,
        )
    return replace(catalog, layers=layers | catalog.layers)
