"""Network statistics: layer sizes, the degree distribution, seed centralities, and the modularity of gene sets."""

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy import igraph

from kg.core.gene_sets import read_gene_sets
from kg.core.network import Network, compute_pair_keys
from kg.core.resolver import Resolver
from kg.core.results import Evaluation
from kg.methods.base import Rng
from kg.methods.union import Union
lazy from kg.evaluation.shortest_paths import compute_path_centralities

from .base import Protocol, SeedOptions

MAX_EXACT_GENE_COUNT = 2000  # above it, betweenness and closeness are estimated from a sample of sources
SOURCE_SAMPLE_SIZE = 500
PERMUTATION_COUNT = 200


class StructureEvaluation(SeedOptions, Protocol):
    """All tables except `summary` and `overlaps` describe the union of the gene layers."""

    name = "network"
    allows_disjoint_layers = True

    gene_sets: Any = None
    ontology: Path | None = None
    rng: Rng = 0

    def evaluate(self, network: Network, resolver: Resolver) -> Evaluation:
        tables, sentences = _build_layer_tables(network), []
        if network.get_layers_within("gene"):
            union = Union(network, heterogeneous=False)
            tables["degrees"] = _build_degree_histogram(union.graph.degrees)
            edge_count = len(union.graph.layers[0].edges.weights)
            sentences.append(
                f"The gene layers have {len(union.nodes):,} genes and {edge_count:,} edges; "
                f"the median degree is {np.median(union.graph.degrees):g}."
            )
            if self.seeds is not None and len(seeds := union.localise_seeds(self.load_seeds(resolver)).nodes):
                names = network.labels[union.nodes[seeds]].tolist()
                tables |= self._build_seed_tables(union, seeds.tolist(), names)
            if self.gene_sets is not None:
                tables["modularity"] = table = self._test_modularity(union, resolver)
                sentences.append(
                    f"{(table['p_value'] <= 0.05).sum():,} of {len(table):,} gene sets are more modular than "
                    "random sets of the same size (permutation test, p <= 0.05)."
                )
        return Evaluation.from_rows(tables["summary"], tables, " ".join(sentences))

    def _build_seed_tables(self, union: Union, seeds: list[int], names: list[str]) -> dict[str, pd.DataFrame]:
        count = len(union.nodes)
        graph = igraph.Graph(count, np.column_stack(union.graph.layers[0].edges[:2]))
        sample_size = count if count <= MAX_EXACT_GENE_COUNT else SOURCE_SAMPLE_SIZE
        sample = np.random.default_rng(self.rng).permutation(count)[:sample_size].tolist()
        # On the largest component: elsewhere the leading eigenvector is zero.
        component, eigenvector = max(graph.connected_components(), key=len), np.zeros(count)
        eigenvector[component] = graph.induced_subgraph(component).eigenvector_centrality()
        pair_count = max(1, (count - 1) * (count - 2) / 2)
        sampled_paths, unsampled = compute_path_centralities(union.adjacency, sample), sorted({*seeds} - {*sample})
        seed_closeness = compute_path_centralities(union.adjacency, unsampled).closeness if unsampled else ()
        centralities = pd.DataFrame(
            {
                "degree": graph.degree(),
                "eigenvector": eigenvector / np.linalg.norm(eigenvector),
                "betweenness": sampled_paths.dependencies / 2 * count / len(sample) / pair_count,
                "closeness": pd.Series([*sampled_paths.closeness, *seed_closeness], sample + unsampled),
                "clustering": graph.transitivity_local_undirected(mode="zero"),
            },
            index=range(count),
        )
        seed_centralities = centralities.iloc[seeds].set_axis(names)
        medians = pd.DataFrame({"seed median": seed_centralities.median(), "graph median": centralities.median()}).T
        distances = pd.DataFrame(graph.distances(seeds, seeds), names, names)
        distances = distances.where(np.isfinite(distances))
        tables = {"centralities": pd.concat([seed_centralities, medians]), "distances": distances}
        return {name: table.rename_axis("seed").reset_index() for name, table in tables.items()}

    def _test_modularity(self, union: Union, resolver: Resolver) -> pd.DataFrame:
        """Permutation test of the modularity of each set's bipartition, against random sets of its size."""
        sets = read_gene_sets(self.gene_sets, resolver, self.ontology)
        members, degrees = sets.members[:, union.nodes], union.graph.degrees
        sizes = members.sum(axis=1)
        internal = (members @ union.adjacency).multiply(members).sum(axis=1)
        observed = _compute_bipartition_modularity(internal, members @ degrees, degrees.sum())
        # The first k nodes of a permutation are a random set of size k, so one permutation serves every size.
        rng, (sources, targets, _), null = np.random.default_rng(self.rng), union.graph.layers[0].edges, []
        for _ in range(PERMUTATION_COUNT):
            order = rng.permutation(len(degrees)) + 1
            edge_positions = np.maximum(order[sources], order[targets])
            internal = 2 * np.cumsum(np.bincount(edge_positions, minlength=len(degrees) + 1))
            totals = np.cumsum(np.bincount(order, degrees))
            null.append(_compute_bipartition_modularity(internal, totals, degrees.sum())[sizes])
        table = pd.DataFrame({"set": sets.ids, "name": sets.names, "size": sizes, "modularity": observed})
        table["random"] = np.mean(null, axis=0)
        table["p_value"] = (1 + (np.array(null) >= observed - 1e-15).sum(axis=0)) / (1 + PERMUTATION_COUNT)
        return table[sizes > 1].sort_values("modularity", ascending=False, ignore_index=True)


def _compute_bipartition_modularity(internal: np.ndarray, totals: np.ndarray, degree_sum: float) -> np.ndarray:
    """`internal` and `totals` are a set's degree sums over its internal edges and over all its edges."""
    return np.asarray(2 * (internal / degree_sum - (totals / degree_sum) ** 2))


def _build_layer_tables(network: Network) -> dict[str, pd.DataFrame]:
    pairs = {layer.name: np.column_stack(network.merge_edges([layer])[:2]) for layer in network.layers}
    nodes = {name: np.unique(layer_pairs) for name, layer_pairs in pairs.items()}
    edges = {name: compute_pair_keys(layer_pairs, len(network)) for name, layer_pairs in pairs.items()}
    sizes = [
        (layer.name, "-".join(layer.between), len(nodes[layer.name]), len(layer.edges.weights))
        for layer in network.layers
    ]
    overlaps = [
        (
            first,
            second,
            *(len(np.intersect1d(keys[first], keys[second], assume_unique=True)) for keys in (nodes, edges)),
        )
        for first, second in combinations(pairs, 2)
        if set(network[first].between) & set(network[second].between)
    ]
    return {
        "summary": pd.DataFrame(sizes, columns=["layer", "between", "nodes", "edges"]),
        "overlaps": pd.DataFrame(overlaps, columns=["first", "second", "shared_nodes", "shared_edges"]),
    }


def _build_degree_histogram(degrees: np.ndarray) -> pd.DataFrame:
    counts = np.bincount(np.log2(degrees).astype(int))
    lower_bounds = 2 ** np.arange(len(counts))
    return pd.DataFrame({"from_degree": lower_bounds, "to_degree": 2 * lower_bounds - 1, "genes": counts})
