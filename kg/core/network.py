"""A multiplex heterogeneous network in memory: typed nodes, and one sparse matrix per layer."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy import sparse

import loaders
from kg.errors import InputError, UnknownLayerError, format_list
from loaders import (
    FREQUENCY_COLUMN,
    AttributeTable,
    Edges,
    LayerTable,
    Preset,
    Provenance,
    find_annotation_layers,
    get_disease_type,
    get_type_sort_key,
)

lazy from .graph_hashing import sum_neighbour_hashes

type Pairs = NDArray[np.intp]  # one row of two node indices for each pair


@dataclass(frozen=True, eq=False)
class Layer:
    """Edges within one node type or between two, each stored once."""

    name: str
    between: tuple[str, str]
    directed: bool
    edges: Edges
    shape: tuple[int, int]
    provenance: Provenance = field(default_factory=Provenance)
    frequencies: NDArray[np.float64] | None = None  # per edge, the frequency of a feature in a disease; NaN if unknown

    def with_edges(self, mask: NDArray[np.bool_]) -> Layer:
        frequencies = None if self.frequencies is None else self.frequencies[mask]
        return replace(self, edges=self.edges.select_edges(mask), frequencies=frequencies)

    @property
    def is_bipartite(self) -> bool:
        return self.between[0] != self.between[1]

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """Weights from row to column, in the order of `Network.ids`; symmetric if the layer is."""
        matrix = sparse.csr_array((self.edges.weights, self.edges[:2]), shape=self.shape)
        return matrix if self.is_bipartite or self.directed else matrix + matrix.T


@dataclass(frozen=True, eq=False)
class Attributes:
    """Numeric attributes of one node type. `values` has a row per node, in network order, with NaN if missing."""

    name: str
    node_type: str
    values: pd.DataFrame
    is_matrix: bool  # its columns are samples or tissues
    provenance: Provenance = field(default_factory=Provenance)


@dataclass(frozen=True, eq=False)
class Network:
    """Layers in memory. `ids` has each type's nodes, and `network[name].matrix` is a scipy.sparse array in that order.

    Nodes are numbered type by type, and within a type by ID. This is the network order of every array of scores.
    """

    ids: dict[str, pd.Index]
    layers: tuple[Layer, ...]
    names: dict[str, pd.Index] = field(default_factory=dict)
    attributes: tuple[Attributes, ...] = ()
    evidence: frozenset[str] = frozenset()  # the layers and attributes that only methods with `uses_evidence` use
    ambiguous_genes: frozenset[str] = frozenset()  # IDs that match several genes; they have edges but no rank

    @classmethod
    def from_edges(
        cls,
        layers: Mapping[str, pd.DataFrame],
        *,
        between: Mapping[str, tuple[str, str]] | None = None,
        directed: Iterable[str] = (),
        attributes: Mapping[str, pd.DataFrame] | None = None,
    ) -> Network:
        """Make a network without a store, for `kg.rank`, `kg.rank_many`, `kg.ranker` and `kg.evaluate`.

        Args:
            layers: By name, tables of source, target and optionally weight.
            between: By layer, the node types of its two columns. Other layers join genes.
            directed: The layers whose edges are walked from source to target only.
            attributes: By name, tables of numeric gene attributes.

        >>> ppi = pd.DataFrame({"source": ["A", "B"], "target": ["B", "C"]})
        >>> kg.rank(kg.Network.from_edges({"ppi": ppi}), ["A"])["id"].tolist()
        ['B', 'C']
        """
        if not isinstance(layers, Mapping) or not isinstance(between or {}, Mapping) or isinstance(directed, bool):
            raise InputError(
                "`layers` and `between` must be mappings by layer name, and `directed` a list of layer names.",
                code="invalid_option",
            )
        types, directed_names = between or {}, {directed} if isinstance(directed, str) else set(directed)
        for option, names in (("between", types), ("directed", directed_names)):
            if unknown := [name for name in names if name not in layers]:
                raise InputError(
                    f"`{option}` names {format_list(map(repr, unknown))}, but the layers are {format_list(layers)}.",
                    code="unknown_name",
                )
        items = []
        for name, frame in layers.items():
            items += loaders.read_source(frame, name, "edges", between=types.get(name), directed=name in directed_names)
        for name, frame in (attributes or {}).items():
            items += loaders.read_source(frame, name, "attributes")
        return cls.from_tables(items)

    @classmethod
    def from_tables(cls, items: Iterable[object]) -> Network:
        """From the tables that a loader returns. IDs are not translated."""
        items = list(items)
        attribute_tables = sorted((item for item in items if isinstance(item, AttributeTable)), key=attrgetter("name"))
        tables = sorted((item for item in items if isinstance(item, LayerTable)), key=attrgetter("name"))
        if not tables:
            raise InputError("A network needs at least one layer.", code="insufficient_data")
        ids: dict[str, pd.Index] = {}
        for node_type in sorted({node_type for table in tables for node_type in table.between}, key=get_type_sort_key):
            first, *others = (table.ids[node_type] for table in tables if node_type in table.ids)
            others += [
                table.values.index for table in attribute_tables if table.node_type == node_type and not table.is_matrix
            ]
            ids[node_type] = first.append(others).unique().sort_values()
        layers = []
        for table in tables:
            rows, columns = (ids[node_type].get_indexer(table.ids[node_type]) for node_type in table.between)
            edges = Edges(rows[table.edges.sources], columns[table.edges.targets], table.edges.weights)
            shape = len(ids[table.between[0]]), len(ids[table.between[1]])
            layers.append(
                Layer(table.name, table.between, table.directed, edges, shape, table.provenance, table.frequencies)
            )
        attributes = tuple(
            Attributes(
                table.name,
                table.node_type,
                table.values.reindex(ids[table.node_type]),
                table.is_matrix,
                table.provenance,
            )
            for table in attribute_tables
            if table.node_type in ids
        )
        evidence = frozenset({*find_annotation_layers(layers), *(table.name for table in attributes)})
        return cls(ids, tuple(layers), {}, attributes, evidence)

    def __len__(self) -> int:
        return sum(map(len, self.ids.values()))

    def __getitem__(self, name: str) -> Layer:
        if name not in self:
            raise UnknownLayerError(f"There is no layer {name!r}. The layers are: {format_list(self, 30)}.")
        return next(layer for layer in self.layers if layer.name == name)

    def __iter__(self) -> Iterator[str]:
        """The layers' names."""
        return (layer.name for layer in self.layers)

    def __repr__(self) -> str:
        nodes = ", ".join(f"{len(ids):,} {node_type}" for node_type, ids in self.ids.items())
        return f"<Network of {nodes} nodes; layers {', '.join(layer.name for layer in self.layers)}>"

    @cached_property
    def spans(self) -> dict[str, slice]:
        """The index range of each node type in network order."""
        stops = np.cumsum([len(ids) for ids in self.ids.values()]).tolist()
        return {
            node_type: slice(stop - len(self.ids[node_type]), stop)
            for node_type, stop in zip(self.ids, stops, strict=True)
        }

    @cached_property
    def type_codes(self) -> NDArray[np.intp]:
        """Each node's type, as an index into `ids`."""
        return np.repeat(np.arange(len(self.ids)), [len(ids) for ids in self.ids.values()])

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """The type, ID and name of each node, in network order."""
        tables = [
            pd.DataFrame(
                {"type": node_type, "id": ids, "name": pd.Series(self.names.get(node_type), dtype="str")},
                index=pd.RangeIndex(len(ids)),
            )
            for node_type, ids in self.ids.items()
        ]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def labels(self) -> pd.Index:
        """The display label of each node: its name, or else its ID."""
        return pd.Index(self.nodes["name"].fillna(self.nodes["id"]))

    @property
    def disease_type(self) -> str:
        """The type whose links to genes are predicted."""
        return get_disease_type(self.ids, (layer.between for layer in self.layers))

    @property
    def preset(self) -> Preset | None:
        """The preset that was loaded with exactly these layers."""
        preset = self.layers[0].provenance.preset
        return preset if preset and preset.layers == sorted(self) else None

    def get_type_noun(self, node_type: str) -> str:
        """The noun for this type in messages. Phenotype nodes are diseases, unless most have HP or MP IDs."""
        if (
            node_type == "phenotype" == self.disease_type
            and self.ids[node_type][:: 1 + len(self.ids[node_type]) // 200].str.match("HP:|MP:").mean() < 0.5
        ):
            return "disease"
        return node_type.replace("_", " ")

    def to_layer_tables(self) -> list[LayerTable]:
        """The layers in the form that a loader returns."""
        tables = []
        for layer in self.layers:
            source_ids, target_ids = (self.ids[node_type] for node_type in layer.between)
            sources, targets, weights = layer.edges
            pairs = pd.DataFrame({"source": source_ids[sources], "target": target_ids[targets], "weight": weights})
            if layer.frequencies is not None:
                pairs[FREQUENCY_COLUMN] = layer.frequencies
            tables.append(
                LayerTable.from_pairs(
                    layer.name,
                    pairs,
                    between=layer.between,
                    directed=layer.directed,
                    provenance=layer.provenance.model_copy(),
                )
            )
        return tables

    def get_type_mask(self, node_type: str) -> NDArray[np.bool_]:
        mask = np.zeros(len(self), bool)
        mask[self.spans.get(node_type, slice(0))] = True
        return mask

    @cached_property
    def is_ambiguous(self) -> NDArray[np.bool_]:
        """A mask of the `ambiguous_genes`."""
        mask = np.zeros(len(self), bool)
        if self.ambiguous_genes and "gene" in self.ids:
            mask[self.spans["gene"]] = self.ids["gene"].isin(self.ambiguous_genes)
        return mask

    def find_indices(self, nodes: pd.DataFrame) -> NDArray[np.intp]:
        """The node index for each row of `type` and `id`, or -1 if the node is absent."""
        indices = np.full(len(nodes), -1)
        for node_type, span in self.spans.items():
            if (has_type := np.asarray(nodes["type"] == node_type)).any():
                offsets = self.ids[node_type].get_indexer(nodes["id"][has_type])
                indices[has_type] = np.where(offsets >= 0, offsets + span.start, -1)
        return indices

    def get_layers_within(self, node_type: str) -> list[Layer]:
        return [layer for layer in self.layers if layer.between == (node_type, node_type)]

    def get_edges(self, layer: Layer) -> Edges:
        """A layer's edges, once each, with endpoints as indices in network order."""
        source_offset, target_offset = (self.spans[node_type].start for node_type in layer.between)
        return Edges(layer.edges.sources + source_offset, layer.edges.targets + target_offset, layer.edges.weights)

    def merge_edges(self, layers: Iterable[Layer]) -> Edges:
        """The union of these layers: undirected, unweighted, and each pair once."""
        sources, targets, _ = Edges.concatenate_all(map(self.get_edges, layers)).to_simple_graph(
            within_type=True, directed=False
        )
        return Edges(sources, targets, np.ones(len(sources)))

    @cached_property
    def neighbour_counts(self) -> NDArray[np.float64]:
        """The number of each node's neighbours of the same type."""
        edges = self.merge_edges(layer for layer in self.layers if not layer.is_bipartite)
        return np.bincount(np.concatenate(edges[:2]), minlength=len(self)).astype(np.float64)

    @cached_property
    def links(self) -> Pairs:
        """The sorted (gene, phenotype) pairs that any layer links."""
        return self.list_pairs(
            [layer for layer in self.layers if set(layer.between) == {"gene", self.disease_type}], "gene"
        )

    def list_pairs(self, layers: Iterable[Layer], first_type: str) -> Pairs:
        """The node pairs that these bipartite layers link, with `first_type` in the first column."""
        pairs = np.column_stack(self.merge_edges(layers)[:2]).astype(np.intp)
        return pairs if self.get_type_mask(first_type)[pairs[:, 0]].all() else pairs[:, ::-1]

    def find_linked_nodes(self, nodes: NDArray[np.intp]) -> NDArray[np.bool_]:
        """A mask of the neighbours of `nodes` in the bipartite layers."""
        (starts, neighbours), is_linked = self._bipartite_neighbours, np.zeros(len(self), bool)
        counts = starts[nodes + 1] - starts[nodes]
        offsets = np.repeat(starts[nodes] - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        is_linked[neighbours[offsets]] = True
        return is_linked

    @cached_property
    def _bipartite_neighbours(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The CSR row pointers and column indices of the bipartite layers that are not evidence."""
        layers = (layer for layer in self.layers if layer.is_bipartite and layer.name not in self.evidence)
        edges = Edges.concatenate_all(map(self.get_edges, layers))
        sources, targets, _ = Edges.concatenate_all([edges, edges.swap_endpoints()])
        starts = np.append(0, np.cumsum(np.bincount(sources, minlength=len(self))))
        return starts, targets[sources.argsort(kind="stable")]

    def with_layers(self, layers: Iterable[Layer]) -> Network:
        """Replace the layers and retain all nodes, including those that become isolated."""
        return replace(self, layers=tuple(layers))

    @property
    def sources(self) -> dict[str, Provenance]:
        """The provenance of each layer and attribute table, by name."""
        layer_sources = {layer.name: layer.provenance for layer in self.layers}
        return layer_sources | {table.name: table.provenance for table in self.attributes}

    def select_layers(self, names: Collection[str]) -> Network:
        """Only these layers and attributes, none marked as evidence. Empty `names` selects the whole network."""
        if unknown := sorted(set(names) - set(self.sources)):
            raise UnknownLayerError(
                f"There is no layer {unknown[0]!r}. The layers are: {format_list(self.sources, 30)}."
            )
        return replace(self.drop_layers(set(self.sources) - set(names)), evidence=frozenset()) if names else self

    @cached_property
    def without_evidence(self) -> Network:
        return self.drop_layers(self.evidence) if self.evidence else self

    def drop_layers(self, names: Collection[str]) -> Network:
        """Without these layers and attributes, and without the nodes that only they contain."""
        layers = tuple(layer for layer in self.layers if layer.name not in names)
        attributes = tuple(table for table in self.attributes if table.name not in names)
        return replace(self, layers=layers, attributes=attributes)._drop_unused_nodes(np.ones(len(self), bool))

    def restrict_to_genes(self, genes: Collection[str]) -> Network:
        """Without any other gene, and without the nodes and layers that are then left with no edge."""
        allowed = ~self.get_type_mask("gene")
        allowed[self.spans["gene"]] = self.ids["gene"].isin(genes)
        layers = []
        for layer in self.layers:
            sources, targets, _ = self.get_edges(layer)
            if (edge_mask := allowed[sources] & allowed[targets]).any():
                layers.append(layer.with_edges(edge_mask))
        return self.with_layers(layers)._drop_unused_nodes(allowed)

    def _drop_unused_nodes(self, allowed: NDArray[np.bool_]) -> Network:
        """Retain the nodes that have an edge, and the `allowed` nodes that have a scalar attribute."""
        if not self.layers:
            raise InputError("No layer with an edge is left.", code="insufficient_data")
        used = np.zeros(len(self), bool)
        for sources, targets, _ in map(self.get_edges, self.layers):
            used[sources] = used[targets] = True
        for table in self.attributes:
            if not table.is_matrix and used[span := self.spans[table.node_type]].any():
                used[span] |= table.values.notna().any(axis=1).to_numpy() & allowed[span]
        type_masks = {node_type: used[span] for node_type, span in self.spans.items() if used[span].any()}
        ids = {node_type: self.ids[node_type][mask] for node_type, mask in type_masks.items()}
        new_indices = {node_type: np.cumsum(mask, dtype=np.int32) - 1 for node_type, mask in type_masks.items()}

        def reindex_layer(layer: Layer) -> Layer:
            (source_type, target_type), (sources, targets, weights) = layer.between, layer.edges
            edges = Edges(new_indices[source_type][sources], new_indices[target_type][targets], weights)
            return replace(layer, edges=edges, shape=(len(ids[source_type]), len(ids[target_type])))

        names = {
            node_type: self.names[node_type][mask] for node_type, mask in type_masks.items() if node_type in self.names
        }
        attributes = (
            replace(table, values=table.values[type_masks[table.node_type]])
            for table in self.attributes
            if table.node_type in type_masks
        )
        network = replace(
            self, ids=ids, layers=tuple(map(reindex_layer, self.layers)), names=names, attributes=tuple(attributes)
        )
        return replace(network, evidence=self.evidence & set(network.sources))

    def drop_pairs(self, pairs: Pairs) -> Network:
        """Without the edges of bipartite layers that link one of `pairs`."""

        def filter_layer(layer: Layer) -> Layer:
            edge_keys = compute_pair_keys(np.column_stack(self.get_edges(layer)[:2]), len(self))
            return layer.with_edges(~np.isin(edge_keys, compute_pair_keys(pairs, len(self))))

        layers = (filter_layer(layer) if layer.is_bipartite else layer for layer in self.layers)
        return self.with_layers(layers) if len(pairs) else self

    @cached_property
    def degrees(self) -> NDArray[np.float64]:
        """The weight of each node's edges over all layers, incoming and outgoing."""
        total = np.zeros(len(self))
        for sources, targets, weights in map(self.get_edges, self.layers):
            total += np.bincount(sources, weights, len(self)) + np.bincount(targets, weights, len(self))
        return total

    @cached_property
    def structural_order(self) -> NDArray[np.intp]:
        """Node indices sorted by type, by descending edge count, and by a Weisfeiler-Lehman neighbourhood hash.

        Code that iterates over or samples nodes uses this order, so that results do not depend on IDs.
        """
        sources, targets, weights = Edges.concatenate_all(map(self.get_edges, self.layers))
        weight_hashes = hash_uint64(weights.view(np.uint64)) | np.uint64(1)
        colours = self.type_codes.astype(np.uint64)
        for _ in range(4):
            colours = hash_uint64(colours + np.uint64(1))
            colours += np.uint64(2) * sum_neighbour_hashes(sources, targets, weight_hashes, colours)
        edge_counts = np.bincount(sources, minlength=len(self)) + np.bincount(targets, minlength=len(self))
        return np.lexsort((colours, -edge_counts, self.type_codes))

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 of the content, independent of the store."""
        digest = hashlib.sha256()
        for node_type, ids in self.ids.items():
            digest.update("\0".join([node_type, *ids.tolist(), ""]).encode())
        for layer in self.layers:
            digest.update(repr((layer.name, layer.between, layer.directed)).encode())
            for column, dtype in zip(layer.edges, ("<i4", "<i4", "<f8"), strict=True):
                digest.update(column.astype(dtype).data)
            if layer.frequencies is not None:
                digest.update(np.nan_to_num(layer.frequencies).tobytes())
        for table in self.attributes:
            digest.update(repr((table.name, table.node_type, table.is_matrix, list(table.values))).encode())
            digest.update(np.nan_to_num(table.values.to_numpy("<f4"), nan=np.inf).tobytes())
        return digest.hexdigest()


def hash_uint64(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    mixed = (values ^ values >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ mixed >> np.uint64(29)


def compute_pair_keys(pairs: Pairs, node_count: int) -> NDArray[np.int64]:
    """One integer key for each unordered pair."""
    return np.asarray(pairs.min(axis=1).astype(np.int64) * node_count + pairs.max(axis=1))


def build_adjacency_list(pairs: Pairs) -> dict[int, list[int]]:
    neighbours: dict[int, list[int]] = {}
    for node, neighbour in pairs.tolist():
        neighbours.setdefault(node, []).append(neighbour)
    return neighbours
