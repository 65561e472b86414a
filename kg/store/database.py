"""The interface that the Neo4j and embedded backends implement. The other modules of the store are shared."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kg.errors import ErrorCode, StoreError

from .schema import FORMAT, STORE_PATTERN, Catalog, StoredAttributes, StoredLayer, StoredVocabulary, check_format

USER_PROPERTY_PREFIX = "user:"  # marks a column that holds a user-defined property


class DeadlockError(StoreError):
    """The server rolled back a transaction to resolve a deadlock."""

    code: ErrorCode = "store_busy"


class StoredNodes(NamedTuple):
    """The nodes of one type. `keys` are internal IDs of the database, valid for one read."""

    keys: NDArray[np.int64]
    ids: pd.Index
    names: pd.Index


class StoredEdges(NamedTuple):
    """The endpoints are node keys."""

    sources: NDArray[Any]
    targets: NDArray[Any]
    weights: NDArray[Any]
    frequencies: NDArray[Any]  # -1 where there is none, or if they were not requested

    @classmethod
    def concatenate_parts(cls, parts: Iterable[StoredEdges]) -> StoredEdges:
        empty = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0)
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))

    def select_edges(self, mask: NDArray[np.bool_]) -> StoredEdges:
        return StoredEdges(*(column[mask] for column in self))


class TaggedEdge(NamedTuple):
    """Each endpoint is a node type and a node key."""

    tag: str
    source: tuple[str, int]
    target: tuple[str, int]


class Session(ABC):
    location: str

    @abstractmethod
    def run(self, cypher: str, /, **parameters: Any) -> list[dict[str, Any]]: ...

    def run_write(self, cypher: str, /, **parameters: Any) -> None:
        """A write that fits in one transaction. Later reads in a `LoadSession` may not see it."""
        self.run(cypher, **parameters)

    @abstractmethod
    def read_table(self, match: str, columns: Mapping[str, str], **parameters: Any) -> pd.DataFrame:
        """A bulk read. `columns` maps each column name to a Cypher expression."""

    @abstractmethod
    def has_label(self, label: str) -> bool: ...

    @abstractmethod
    def read_nodes(self, node_type: str) -> StoredNodes: ...

    @abstractmethod
    def read_edges(
        self,
        between: tuple[str, str],
        layers: Sequence[str],
        hidden_loads: Sequence[int],
        *,
        frequencies: bool,
        loaded_only: bool,
    ) -> dict[str, StoredEdges]:
        """The edges by layer. `loaded_only` excludes those that the user added."""

    @abstractmethod
    def find_unregistered_edges(
        self, types: Sequence[str], known_tags: Mapping[tuple[str, str], list[str]], hidden_loads: Sequence[int]
    ) -> list[TaggedEdge]:
        """The edges, other than loops and those of weight 0, whose `layer` is not known for their pair of types."""

    def filter_declared_properties(self, node_type: str, names: Sequence[str]) -> list[str]:
        """The `names` that a query may reference. In a database with a schema, the user may have dropped a column."""
        return list(names)

    def get_renamed_results(self) -> dict[str, str]:
        """The property of RANKED for each result whose name collides with a user-defined column."""
        return {}

    @abstractmethod
    def list_property_names(self, node_type: str) -> list[str]:
        """The node properties that attribute tables and the user have added."""

    @abstractmethod
    def read_user_properties(self, node_type: str) -> pd.DataFrame:
        """The values of the added properties, indexed by node ID."""

    @abstractmethod
    def _read_annotated_edges(
        self, between: tuple[str, str], layer: str, hidden_loads: Sequence[int]
    ) -> pd.DataFrame: ...

    def read_annotated_edges(self, layer: StoredLayer, hidden_loads: Sequence[int]) -> pd.DataFrame:
        """The loaded edges of `layer` that have user-defined properties, or are disabled with a weight of 0.

        The columns are `source`, `target`, `weight`, and the properties, whose names have the prefix `user:`.
        """
        forward, *backward = (self._read_annotated_edges(pair, layer.name, hidden_loads) for pair in layer.type_pairs)
        swapped = (edges.rename(columns={"source": "target", "target": "source"}) for edges in backward if len(edges))
        return pd.concat([forward, *swapped], ignore_index=True).astype(
            {"source": "str", "target": "str", "weight": float}
        )

    def read_format(self) -> int:
        """The current format if the store does not exist yet."""
        rows = self.has_label("KgrankStore") and self.run(f"MATCH {STORE_PATTERN} RETURN store.format AS format")
        check_format(stored_format := rows[0]["format"] if rows else FORMAT, self.location)
        return int(stored_format)

    def read_catalog(self) -> Catalog:
        if not self.has_label("KgrankStore") or not (rows := self.run(f"MATCH {STORE_PATTERN} RETURN store")):
            return Catalog()
        state = rows[0]["store"]
        check_format(state["format"], self.location)
        layers = self._read_sources("Layer", StoredLayer)
        vocabularies = self._read_sources("KgrankNames", StoredVocabulary)
        attributes = self._read_sources("KgrankAttributes", StoredAttributes)
        types, hidden = state.get("types") or [], state.get("hidden") or []
        return Catalog(True, types, state["revision"], hidden, layers, vocabularies, attributes, state["format"])

    def _read_sources(self, label: str, source_class: Any) -> dict[str, Any]:
        columns = ", ".join(f"n.`{field.name}` AS `{field.name}`" for field in fields(source_class))
        rows = self.run(f"MATCH (n:{label}) WHERE n.checksum IS NOT NULL RETURN {columns} ORDER BY name")
        return {row["name"]: source_class(**row) for row in rows}

    def create_node(self, label: str, properties: Mapping[str, Any]) -> None:
        pairs = ", ".join(f"`{key}`: $value_{key}" for key in properties)
        self.run_write(f"CREATE (:{label} {{{pairs}}})", **{f"value_{key}": value for key, value in properties.items()})

    def delete_runs(self, names: Sequence[str]) -> None:
        self.run_write("MATCH (run:Run) WHERE run.name IN $names DETACH DELETE run", names=list(names))


class RunSession(Session):
    """One transaction, serialised with all other write-backs."""

    def create_run(self, properties: Mapping[str, Any]) -> None:
        self.create_node("Run", properties)

    @abstractmethod
    def create_run_relationships(
        self, relationship_type: str, node_type: str, rows: pd.DataFrame, *, latest_run_name: str | None = None
    ) -> int:
        """Create a relationship from each row's `run` to its `id`, with the other columns as properties.

        The scores of the latest run are also set on the nodes. Returns the number of nodes that exist.
        """


class LoadSession(Session):
    """Changes that are committed atomically when the session ends. Only one is open at a time."""

    @abstractmethod
    def prepare_schema(self, node_types: Sequence[str], pairs: Sequence[tuple[str, str]]) -> None:
        """Create the schema for new node types, and for edges between these pairs of types."""

    @abstractmethod
    def run_write_per_row(self, rows: pd.DataFrame, cypher: str, **parameters: Any) -> None:
        """Run `cypher` once per row, with the columns as variables."""

    @abstractmethod
    def remove_edges(self, layer: StoredLayer, *, loaded_only: bool) -> None:
        """With `loaded_only`, the edges that the user added to the layer are kept."""

    @abstractmethod
    def add_nodes(self, node_type: str, ids: pd.Index) -> None:
        """Skips the `ids` that already exist."""

    def add_properties(self, node_type: str, names: Sequence[str]) -> None:
        """Declare these numeric properties, if the database has a schema."""

    @abstractmethod
    def remove_properties(self, node_type: str, names: Sequence[str]) -> None: ...

    @abstractmethod
    def add_edges(self, layer: str, between: tuple[str, str], parts: Sequence[pd.DataFrame]) -> int:
        """Each part has the columns of `read_annotated_edges`, or only the first three, and optionally frequencies.

        Returns the load number.
        """

    @abstractmethod
    def move_nodes(self, node_type: str, rounds: Sequence[pd.DataFrame], layers: Sequence[str]) -> None:
        """Move run relationships and user-defined relationships, labels and properties from `old_id` to `new_id`.

        The loaded edges of `layers` are not moved. A run that contains both nodes keeps both, and a node that the user
        created also keeps its labels and properties.
        """


class Database(ABC):
    location: str  # for messages; never contains a password

    @abstractmethod
    def run_read[Result](self, callback: Callable[[Session, Catalog], Result]) -> Result:
        """Run the callback on a consistent snapshot of the layers. It may be retried."""

    @abstractmethod
    def open_load_session(self) -> AbstractContextManager[LoadSession]:
        """Creates the store if necessary. On exit, deletes the nodes that have no relationship left."""

    @abstractmethod
    def open_run_session(self, rankings: Sequence[pd.DataFrame]) -> AbstractContextManager[RunSession]:
        """A session in which to create the runs of these rankings, in this order."""

    @abstractmethod
    def run_query(self, cypher: str, parameters: Mapping[str, Any], *, write: bool) -> pd.DataFrame: ...

    def compact_store(self) -> None:  # noqa: B027
        """Reclaim disk space after a deletion, unless the database does so itself."""

    @abstractmethod
    def close(self) -> None: ...

    def get_revision(self) -> object | None:
        """See `Store.get_revision`. Any committed write changes it, except one inside `preserve_revision`."""
        return None

    def preserve_revision(self) -> AbstractContextManager[None]:
        """For writes that change no layer. The revision stays the same, unless another writer may have committed."""
        return nullcontext()
