"""Annotation layers that join the default walk when a seed, such as a GO term, occurs only in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kg.core.network import Network
from kg.core.resolver import ResolvedEntry, Resolver
from kg.store.base import Store


@dataclass
class AnnotationLayers:
    source: Store | Network
    walk_layers: list[str]
    is_snapshot: bool = False  # then no query reads the store

    def load_snapshot(self) -> None:
        _, self.is_snapshot = self.network, True

    @cached_property
    def network(self) -> Network | None:
        """The walk's layers and every annotation layer; None if the graph has no annotation layer."""
        if isinstance(self.source, Network):
            names = [name for name in self.source if name in self.source.evidence]
            return self.source.select_layers(self.walk_layers + names) if names else None
        names = self.source.list_annotation_layers()
        return self.source.export_network(self.walk_layers + names) if names else None

    @cached_property
    def _resolver(self) -> Resolver | None:
        store = self.source if isinstance(self.source, Store) else None
        return Resolver(self.network, store) if self.network else None

    def find_layers(self, seeds: Sequence[ResolvedEntry]) -> tuple[str, ...]:
        """The annotation layers of each node type that an unknown seed has, other than genes."""
        unknown = [
            seed
            for seed in seeds
            if not seed.entry.is_excluded and all(match.node < 0 and match.type != "gene" for match in seed.matches)
        ]
        if not (unknown and self._can_contain(unknown) and (resolver := self._resolver)):
            return ()
        resolved = resolver.resolve_entries([seed.entry for seed in unknown])
        types = {match.type for seed in resolved for match in seed.matches if match.node >= 0} - {"gene"}
        layers = (layer for layer in resolver.network.layers if types & set(layer.between))
        return tuple(layer.name for layer in layers if layer.name not in self.walk_layers)

    def _can_contain(self, seeds: Sequence[ResolvedEntry]) -> bool:
        """A cheap check, so that a misspelt seed causes no export."""
        if isinstance(self.source, Network) or self.is_snapshot:
            return True
        texts = {text for entry, _ in seeds for text in (entry.text, entry.text.partition(":")[2])}
        texts |= {match.id for seed in seeds for match in seed.matches}
        return bool(self.source.list_non_gene_ids().str.lower().isin({text.lower() for text in texts}).any())
