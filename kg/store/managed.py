"""A store whose graph kgrank loaded and manages, on either backend."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from kg.core.network import Network
from kg.core.records import RunRecord
from kg.core.resolver import Resolver
from kg.core.results import Ranking
from loaders import LoadItem, find_annotation_layers

from . import attributes, export, ingest, listings, queries, runs
from .base import Store
from .database import Database, Session
from .runs import RunSummary
from .schema import Catalog
from .user_layers import add_user_layers
from .vocabularies import StoredIdentifiers


class ManagedStore(StoredIdentifiers, Store):
    saves_by_default = True

    def __init__(self, database: Database):
        super().__init__(database)
        self.location = database.location

    def load_items(self, items: Sequence[LoadItem], *, replace: bool, preview: bool = False) -> pd.DataFrame:
        plan = ingest.load_items(self.database, items, replace=replace, preview=preview)
        return listings.build_load_report(items, plan, preview=preview)

    def list_layers(self) -> pd.DataFrame:
        return self.database.run_read(lambda session, catalog: listings.list_layers(add_user_layers(session, catalog)))

    def export_network(self, layers: Sequence[str], *, evidence: bool = True) -> Network:
        network = export.export_network(self.database, layers, evidence=evidence)
        if "gene" not in network.ids or not 0 < network.names["gene"].isna().sum() < len(network.ids["gene"]):
            return network  # only genes without a name can be ambiguous, and only if there is an identifier table
        genes = Network({"gene": network.ids["gene"]}, (), {"gene": network.names["gene"]})
        return replace(network, ambiguous_genes=frozenset(genes.ids["gene"][[*Resolver(genes, self).ambiguous_nodes]]))

    def read_attribute_columns(self, name: str) -> dict[str, pd.Series]:
        def read_columns(session: Session, catalog: Catalog) -> dict[str, pd.Series]:
            tables = (table for table in catalog.attributes.values() if table.node_type == "gene")
            return {
                table.name: attributes.read_values(session, table)[column]
                for table in tables
                for column in table.columns
                if column.casefold() == name.casefold()
            }

        return self.database.run_read(read_columns)

    def list_layer_names(self) -> list[str]:
        return self.database.run_read(lambda session, catalog: list(add_user_layers(session, catalog).sources))

    def list_annotation_layers(self) -> list[str]:
        return self.database.run_read(lambda _, catalog: sorted(find_annotation_layers(catalog.layers.values())))

    def list_non_gene_ids(self) -> pd.Index:
        def read_ids(session: Session, catalog: Catalog) -> pd.Index:
            types = catalog.types if find_annotation_layers(catalog.layers.values()) else []
            return pd.Index([], dtype="str").append([session.read_nodes(name).ids for name in types if name != "gene"])

        return self.database.run_read(read_ids)

    def list_runs(self) -> list[RunSummary]:
        return self.database.run_read(runs.read_summaries)

    def _save_runs(self, rankings: Sequence[Ranking]) -> list[str]:
        return runs.save_runs(self.database, rankings)

    def read_ranking(self, name: str | None) -> Ranking:
        return self.database.run_read(partial(runs.read_ranking, name=name))

    def read_run_record(self, name: str | None) -> RunRecord:
        return self.database.run_read(partial(runs.read_run_record, name=name))

    def remove_layers_and_runs(self, layers: Collection[str], run_names: Collection[str]) -> None:
        with self.database.open_load_session() as session:
            catalog = session.read_catalog()
            catalog = catalog if set(layers) <= set(catalog.sources) else add_user_layers(session, catalog)
            for name in layers:
                ingest.remove_source(session, catalog, name)
            runs.remove_runs(session, catalog, set(run_names))
        self.database.compact_store()

    def run_query(self, text: str, parameters: Mapping[str, Any], *, write: bool) -> pd.DataFrame:
        return queries.run_query(self.database, text, parameters, write=write)

    def close(self) -> None:
        self.database.close()
