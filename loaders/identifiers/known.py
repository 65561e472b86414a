"""Resolve table cells against the graph's identifiers, which are fetched lazily."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from loaders.layer import LayerTable
from loaders.tables.table import Node
from loaders.utils.arrays import arrow_isin

from .vocabulary import Identifiers, Role, Vocabulary


class IdentifierSnapshot(NamedTuple):
    ids: Mapping[str, pd.Index]  # by node type
    vocabularies: Sequence[Vocabulary]


class KnownNodes:
    """A `NodeResolver` over the stored nodes and the items that the current load has read so far."""

    def __init__(self, fetch_stored: Callable[[], IdentifierSnapshot] = lambda: IdentifierSnapshot({}, [])):
        self._fetch_stored, self._items = fetch_stored, list[object]()

    def add_items(self, items: Iterable[object]) -> None:
        self._items += items
        self.__dict__.pop("_indexes_by_type", None)

    def __call__(self, texts: Sequence[str], *, exactly: bool = False) -> list[Node | None]:
        queries, results = pd.Index(texts, dtype="str"), list[Node | None]([None] * len(texts))
        for node_type, (ids, identifiers) in self._indexes_by_type.items():
            translation = identifiers.translate_ids(queries)
            is_named = translation["role"] <= (Role.SYMBOL if exactly else Role.FORMER)
            for index, (name, is_known) in enumerate(
                zip(translation["id"], is_named | arrow_isin(queries, ids), strict=True)
            ):
                if is_known and (results[index] is None or name == texts[index]):
                    results[index] = Node(node_type, name)
        return results

    @cached_property
    def _stored(self) -> IdentifierSnapshot:
        return self._fetch_stored()

    @cached_property
    def _indexes_by_type(self) -> dict[str, tuple[pd.Index, Identifiers]]:
        vocabularies = [*self._stored.vocabularies, *(item for item in self._items if isinstance(item, Vocabulary))]
        layers = [self._stored.ids, *(item.ids for item in self._items if isinstance(item, LayerTable))]
        return {
            node_type: (
                pd.Index([], dtype="str").append([ids[node_type] for ids in layers if node_type in ids]),
                Identifiers(vocabulary for vocabulary in vocabularies if vocabulary.node_type == node_type),
            )
            for node_type in sorted(
                {node_type for ids in layers for node_type in ids}
                | {vocabulary.node_type for vocabulary in vocabularies}
            )
        }
