"""The `Store` interface for an attached graph."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from kg.core.network import Network
from kg.core.results import Ranking
from kg.errors import InputError, format_list
from kg.store import queries
from kg.store.base import Store
from kg.store.listings import format_type_pair
from kg.store.neo4j.database import Neo4jDatabase
from kg.store.runs import RunSummary
from kg.store.schema import LAYER_RELATIONSHIPS
from loaders import LoadItem

from . import write_back
from .export import read_network
from .mapping import read_mapping
lazy from .scratch import build_scratch_store

READ_ONLY_MESSAGE = "The layers of an attached graph are read-only. To change them, edit the mapping."


class AttachedStore(Store):
    saves_by_default = False

    def __init__(self, server: Neo4jDatabase, mapping: Path):
        self.server, self.mapping, self.location = server, read_mapping(mapping), server.location
        self.database = server

    def load_items(self, items: Sequence[LoadItem], *, replace: bool, preview: bool = False) -> pd.DataFrame:
        raise InputError(READ_ONLY_MESSAGE)

    def list_layers(self) -> pd.DataFrame:
        rows = [
            (
                table.name,
                format_type_pair(table.between, table.directed),
                sum(map(len, table.ids.values())),
                len(table.edges.weights),
            )
            for table in self.export_network([]).to_layer_tables()
        ]
        return pd.DataFrame(rows, columns=["name", "between", "nodes", "edges"])

    def export_network(self, layers: Sequence[str], *, evidence: bool = True) -> Network:
        layers_by_name = {layer.name: layer for layer in self.mapping.layer}
        if unknown_names := [name for name in layers if name not in layers_by_name]:
            message = f"There is no layer {unknown_names[0]!r}. The mapping has: {format_list(layers_by_name, 30)}."
            raise InputError(message, code="unknown_name", layer=unknown_names[0])
        selected_layers = [layers_by_name[name] for name in dict.fromkeys(layers or layers_by_name)]
        return read_network(self.server.reader, self.mapping, selected_layers)

    def get_revision(self) -> object | None:
        if write_back.can_affect_export(self.mapping) or (revision := super().get_revision()) is None:
            return None
        return revision, self.mapping.model_dump_json()

    def get_node_id(self, properties: Mapping[str, Any]) -> Any:
        keys = (mapped_type.key for mapped_type in self.mapping.types.values())
        return next((properties[key] for key in keys if key in properties), None)

    def list_layer_names(self) -> list[str]:
        return [layer.name for layer in self.mapping.layer]

    def list_runs(self) -> list[RunSummary]:
        return write_back.list_runs(self.server.reader)

    def _save_runs(self, rankings: Sequence[Ranking]) -> list[str]:
        return write_back.save_runs(self.server.bolt, self.mapping, rankings)

    def read_ranking(self, name: str | None) -> Ranking:
        return write_back.read_ranking(self.server.reader, name)

    def remove_layers_and_runs(self, layers: Collection[str], run_names: Collection[str]) -> None:
        if layers:
            raise InputError(READ_ONLY_MESSAGE)
        write_back.remove_runs(self.server.bolt, run_names)

    def run_query(self, text: str, parameters: Mapping[str, Any], *, write: bool) -> pd.DataFrame:
        if not queries.is_query_name(text):
            return queries.run_query(self.server, text, parameters, write=write)

        # Named queries are written for kgrank's schema, so they run on a temporary embedded store.
        uses_edges = re.search(LAYER_RELATIONSHIPS, queries.find_named_query(text).cypher)
        network = self.export_network([]) if uses_edges else None
        rankings = [self.read_ranking(run.name) for run in self.list_runs()]
        with TemporaryDirectory() as directory:
            scratch = build_scratch_store(Path(directory, "scratch.db"), network, rankings)
            scratch.database.location = self.location
            return scratch.run_query(text, parameters, write=False)

    def close(self) -> None:
        self.server.close()
