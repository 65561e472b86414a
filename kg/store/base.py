"""The interface of a store, which managed and attached graphs both implement."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from kg.core.network import Network
from kg.core.records import RunRecord
from kg.core.resolver import IdentifierSource
from kg.core.results import Ranking
from kg.errors import InputError, format_list, format_usage
from loaders import IdentifierSnapshot, LoadItem

from .database import Database
from .retry import retry_on_deadlock
from .runs import RunSummary


class Store(IdentifierSource, ABC):
    location: str
    saves_by_default: bool
    database: Database

    @abstractmethod
    def load_items(self, items: Sequence[LoadItem], *, replace: bool, preview: bool = False) -> pd.DataFrame: ...

    def get_node_id(self, properties: Mapping[str, Any]) -> Any:
        """The ID of a node that a query returned."""
        return properties.get("id")

    def read_known_nodes(self) -> IdentifierSnapshot:
        return IdentifierSnapshot({}, [])

    @abstractmethod
    def list_layers(self) -> pd.DataFrame: ...

    @abstractmethod
    def export_network(self, layers: Sequence[str], *, evidence: bool = True) -> Network:
        """The named layers, or by default all. The default includes annotations and attributes only if `evidence`."""

    def get_revision(self) -> object | None:
        """A value that is equal to an earlier one only if the exported layers and identifier tables are unchanged.

        It is cheap, and a run that this store saves does not change it. None if the store cannot tell.
        """
        return self.database.get_revision()

    def list_annotation_layers(self) -> list[str]:
        """The layers that the default selection excludes."""
        return []

    def list_non_gene_ids(self) -> pd.Index:
        """Only a store that has annotation layers needs to list them."""
        return pd.Index([], dtype="str")

    def read_attribute_columns(self, name: str) -> dict[str, pd.Series]:
        """The values of the gene attribute column `name`, by table."""
        return {}

    @abstractmethod
    def list_layer_names(self) -> list[str]:
        """Includes the names of identifier tables."""

    @abstractmethod
    def list_runs(self) -> list[RunSummary]:
        """Oldest first."""

    def save_runs(self, rankings: Sequence[Ranking]) -> None:
        """Atomic. A ranking without a name gets a default name."""
        with self.database.preserve_revision():
            names = retry_on_deadlock(partial(self._save_runs, [ranking.drop_absent_genes() for ranking in rankings]))
        for ranking, name in zip(rankings, names, strict=True):
            ranking.run.name, ranking.saved = name, True

    @abstractmethod
    def _save_runs(self, rankings: Sequence[Ranking]) -> list[str]:
        """Returns the run names."""

    @abstractmethod
    def read_ranking(self, name: str | None) -> Ranking: ...

    def read_run_record(self, name: str | None) -> RunRecord:
        return self.read_ranking(name).run

    @abstractmethod
    def remove_layers_and_runs(self, layers: Collection[str], run_names: Collection[str]) -> None: ...

    @abstractmethod
    def run_query(self, text: str, parameters: Mapping[str, Any], *, write: bool) -> pd.DataFrame: ...

    @abstractmethod
    def close(self) -> None: ...

    def drop_by_name(self, names: Sequence[str], layers: Sequence[str], runs: Sequence[str]) -> None:
        """Each of `names` may be a layer or a run. A batch name selects all of its runs."""
        if not (names or layers or runs):
            raise InputError(
                "Name a layer or a run to drop. `kgrank layers` and `kgrank runs` list them.", code="invalid_option"
            )
        known_layers, stored_runs = self.list_layer_names(), self.list_runs()
        runs_by_name = defaultdict(list)
        for run in (run for run in stored_runs if run.batch):
            for slash in re.finditer("/", run.name):
                runs_by_name[run.name[: slash.start()]].append(run.name)
        runs_by_name.update({run.name: [run.name] for run in stored_runs})  # a run shadows a batch of the same name

        for name in names:
            if name in known_layers and name in runs_by_name:
                options = format_usage("--layer or --run", "`layer` or `run`")
                raise InputError(
                    f"{name!r} is both a layer and a run. Select one with {options}.", code="invalid_option", name=name
                )
        for requested, noun, known in (
            (layers, "layer", known_layers),
            (runs, "run", list(runs_by_name)),
            (names, "layer or run", [*known_layers, *runs_by_name]),
        ):
            if unknown := [name for name in requested if name not in known]:
                raise InputError(
                    f"There is no {noun} {unknown[0]!r}. Choose from {format_list(sorted(known), 30)}.",
                    code="unknown_name",
                    name=unknown[0],
                )
        self.remove_layers_and_runs(
            {name for name in (*names, *layers) if name in known_layers},
            {run for name in (*names, *runs) for run in runs_by_name.get(name, ())},
        )
