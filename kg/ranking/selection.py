"""Select the layers and genes of a call, and cache the exported networks by the store's revision."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, NamedTuple, Self, cast

from kg.core.network import Network
from kg.core.records import RequestRecord
from kg.errors import InputError, format_option
from kg.store.base import Store
from loaders import find_annotation_layers
lazy from kg.core.leakage import mark_leaking_layers

MAX_CACHE_ENTRIES = 6  # networks and rankers together


class NetworkSelection(NamedTuple):
    layers: tuple[str, ...] = ()  # with attribute tables; empty for the store's current default
    is_explicit: bool = False  # the user named the layers, so every method sees all of them
    has_evidence: bool = False  # the method uses annotations and attributes
    within: tuple[str, ...] | None = None  # the IDs of the only genes to keep

    @classmethod
    def from_names(cls, layers: tuple[str, ...], *, has_evidence: bool) -> Self:
        """The layers that a user named, or else the default."""
        return cls(layers, bool(layers), has_evidence)

    @classmethod
    def from_record(cls, record: RequestRecord, *, has_evidence: bool) -> Self:
        within = None if record.within is None else tuple(record.within)
        return cls((*record.layers, *record.attributes), record.layers_were_named, has_evidence, within)


class NetworkSource:
    """A store or a network in memory, with a thread-safe cache of what was prepared from its current revision."""

    def __init__(self, source: Store | Network):
        self.source = source
        self.store = None if isinstance(source, Network) else source
        self._lock, self._revision = threading.Lock(), object()
        self._entries: OrderedDict[Hashable, Any] = OrderedDict()

    def export_layers(self, selection: NetworkSelection) -> Network:
        """Before the restriction to `within`."""
        selection = selection._replace(within=None)
        self.check_revision()
        return self.get_cached(selection, lambda: self._read_layers(selection))

    def get_cached[Value](self, key: Hashable, create: Callable[[], Value]) -> Value:
        with self._lock:
            entries = self._entries
            if key in entries:
                entries.move_to_end(key)
                return cast(Value, entries[key])
        value = create()
        with self._lock:
            # After a change of revision, `entries` is no longer the cache, so a stale value is never stored.
            value = entries.setdefault(key, value)
            while len(entries) > MAX_CACHE_ENTRIES:
                entries.popitem(last=False)
        return value

    def list_cached[Value](self, value_type: type[Value]) -> list[Value]:
        with self._lock:
            return [value for value in self._entries.values() if isinstance(value, value_type)]

    def check_revision(self) -> None:
        """Empty the cache unless the store is known to be unchanged."""
        revision = self.store.get_revision() if self.store else self._revision
        with self._lock:
            if revision is None or revision != self._revision:
                self._revision, self._entries = revision, OrderedDict()

    def clear_cache(self) -> None:
        with self._lock:
            self._entries = OrderedDict()

    def _read_layers(self, selection: NetworkSelection) -> Network:
        source, layers = self.source, selection.layers
        if isinstance(source, Store):
            network = source.export_network(layers, evidence=selection.has_evidence)
        else:
            network = source.select_layers(layers) if selection.has_evidence or layers else source.without_evidence
        if not selection.has_evidence:
            return network
        if layers and not selection.is_explicit:  # a stored run's default layers
            evidence = {*find_annotation_layers(network.layers), *(table.name for table in network.attributes)}
            network = replace(network, evidence=frozenset(evidence))
        return mark_leaking_layers(network, self.store)


def restrict_network(network: Network, genes: tuple[str, ...] | None) -> Network:
    if genes is None:
        return network
    restricted = network.restrict_to_genes(genes) if "gene" in network.ids else network
    if "gene" not in restricted.ids:
        message = f"No edge is left among the genes of {format_option('within')}. Give more genes."
        raise InputError(message, code="insufficient_data")
    return restricted
