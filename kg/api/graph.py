"""`kg.open` and `Graph`, which has a method for each command."""

import os
from collections.abc import Mapping
from typing import Any, Self

import pandas as pd
lazy from neo4j import Driver

from kg.core.network import Network
from kg.core.results import Ranking, Table
from kg.output.files import File
from kg.ranking.request import Names, to_names
from kg.store import open_store, queries
from kg.store.runs import RunSummary
lazy from kg.core.leakage import mark_leaking_layers

from .decorators import wrap_public_call
from .explanation import ExplanationMethods
from .loading import LoadingMethods
from .loci import LociMethods

RUN_COLUMNS = ["name", "created", "method", "seeds", "layers", "ranked"]


@wrap_public_call
def open(
    store: File | Driver | None = None,
    mapping: File | None = None,
    *,
    auth: tuple[str, str] | None = None,
    database: str | None = None,
) -> Graph:
    """Open the graph in a file or on a Neo4j server.

    Args:
        store: A file, a `bolt://` or `neo4j://` address, or a Neo4j driver of your own. By default `KGRANK_STORE`,
            or else `kgrank.db`.
        mapping: The file that `attach` wrote, to work in place on a graph that kgrank did not load. By default
            `KGRANK_MAPPING`.
        auth: Neo4j's user and password. By default `NEO4J_USERNAME` and `NEO4J_PASSWORD`.
        database: The database on that server. By default `NEO4J_DATABASE`, or else the server's own.

    >>> with kg.open("new.db") as empty:
    ...     len(empty.layers())
    0
    """
    return Graph(store, mapping, auth=auth, database=database)


class Graph(LoadingMethods, ExplanationMethods, LociMethods):
    """A graph in a store, as `kg.open` returns it."""

    def __init__(
        self,
        store: File | Driver | None = None,
        mapping: File | None = None,
        *,
        auth: tuple[str, str] | None = None,
        database: str | None = None,
    ):
        mapping = mapping or os.environ.get("KGRANK_MAPPING")
        super().__init__(open_store(store, mapping, auth, database), mapping)

    def __repr__(self) -> str:
        return f"<Graph in {self.store.location}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections that kgrank made.

        >>> graph.close()
        """
        self._source.clear_cache()
        self.store.close()

    @wrap_public_call
    def layers(self) -> pd.DataFrame:
        """List each layer and identifier table, with its size when it was loaded.

        >>> graph.layers()["name"].tolist()
        ['links', 'ppi']
        """
        return self.store.list_layers()

    @wrap_public_call
    def runs(self) -> pd.DataFrame:
        """List each run, oldest first.

        >>> graph.runs()["name"].tolist()
        ['first']
        """
        return pd.DataFrame(self.store.list_runs(), columns=RunSummary._fields)[RUN_COLUMNS]

    @wrap_public_call
    def ranking(self, run: str | None = None) -> Ranking:
        """Read a stored run.

        Args:
            run: Its name. By default, the latest.

        >>> graph.ranking("first").run.seeds.id
        ['A']
        """
        return self._read_ranking(run)

    @wrap_public_call
    def drop(self, *name: str, layer: Names = None, run: Names = None) -> None:
        """Remove layers and runs atomically, and the nodes that nothing else needs.

        Args:
            name: Layers, runs or batches. A name that is both a layer and a run is refused.
            layer: Layers.
            run: Runs or batches.

        >>> graph.drop("first", layer="links")
        """
        self.store.drop_by_name(name, to_names(layer), to_names(run))

    @wrap_public_call
    def export(self, layer: Names = None) -> Network:
        """Read layers into memory, in their current state.

        Args:
            layer: Their names. By default, all.

        >>> graph.export("ppi")["ppi"].matrix.shape  # a scipy.sparse array
        (5, 5)
        """
        return mark_leaking_layers(self.store.export_network(to_names(layer)), self.store)

    @wrap_public_call
    def query(self, query: str | None = None, param: Mapping[str, Any] | None = None, *, write: bool = False) -> Table:
        """Run a named query or your own Cypher.

        Args:
            query: The name or the Cypher. Without it, the result lists the named queries.
            param: The values of its parameters.
            write: Let it change the graph.

        >>> graph.query("top_genes", {"top": 2})["id"].tolist()
        ['B', 'C']
        """
        return Table(
            queries.list_named_queries() if query is None else self.store.run_query(query, param or {}, write=write)
        )
