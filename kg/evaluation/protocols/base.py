"""The base classes of evaluation protocols."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from kg.core.network import Network
from kg.core.resolver import Resolver, to_seeds
from kg.core.results import Evaluation
from kg.core.seeds import Seeds
from loaders import Options, read_seeds


class Protocol(Options, ABC):
    """A protocol's fields are its options."""

    name: ClassVar[str]
    uses_held_out_links: ClassVar[bool] = False  # layers derived from links are then dropped, against data leakage
    allows_disjoint_layers: ClassVar[bool] = False

    @property
    def uses_evidence(self) -> bool:
        return False

    @abstractmethod
    def evaluate(self, network: Network, resolver: Resolver) -> Evaluation: ...


class SeedOptions(Options):
    seeds: Any = None
    skip_unknown: bool = False

    def load_seeds(self, resolver: Resolver) -> Seeds:
        entries = read_seeds([] if self.seeds is None else self.seeds, resolver.resolve_nodes)
        return to_seeds(resolver.resolve_seeds(entries, skip_unknown=self.skip_unknown))
