"""Cluster a ranking's top genes into modules, and name each by its enriched annotations."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
lazy import igraph

from kg.core.gene_sets import GeneSets
from kg.core.network import Network
from kg.core.results import Ranking
from kg.core.statistics import SIGNIFICANCE_LEVEL, compute_enrichment_p_values, compute_q_values
from kg.core.terms import build_adjacency, build_ancestor_matrix
from kg.errors import InputError, format_option, log

TOP_GENE_COUNT = 100
MIN_MODULE_SIZE = 3
MAX_SET_SIZE = 500  # a larger set is too general to name a module


def assign_modules(ranking: Ranking, network: Network, sets: GeneSets | None) -> pd.Series:
    """Each row's module. The seeds take part in the clustering, and are in no module themselves."""
    if not (layers := network.get_layers_within("gene")):
        raise InputError("Modules need a layer between genes, and none is selected.", code="insufficient_data")
    top_rows = ranking.drop_absent_genes().select_reached().query("type == 'gene'").head(TOP_GENE_COUNT)
    top_genes = network.find_indices(top_rows)
    seeds = network.find_indices(ranking.run.seeds.to_frame().query("type == 'gene'"))
    nodes = network.structural_order[np.isin(network.structural_order, [*top_genes, *seeds])]
    edges = sparse.triu(build_adjacency(network, layers)[nodes][:, nodes]).tocoo()
    graph = igraph.Graph(len(nodes), np.column_stack(edges.coords))
    clusters = graph.community_fastgreedy(edges.data.tolist()).as_clustering() if edges.nnz else []
    gene_ranks = pd.Series(np.arange(len(top_genes)), top_genes)
    modules = [gene_ranks.reindex(nodes[cluster]).dropna() for cluster in clusters]
    modules = sorted((module for module in modules if len(module) >= MIN_MODULE_SIZE), key=min)
    sets = sets or _get_annotation_sets(network)
    names: dict[str, str] = {}
    for number, module in enumerate(modules, 1):
        terms = _find_enriched_sets(sets, module.index.to_numpy(), len(network.ids["gene"]))
        description = "; ".join(terms) or f"around {network.labels[module.idxmin()]}"
        names |= dict.fromkeys(network.nodes["id"][module.index], f"{number}: {description}")
    if not modules:
        log.warning("no_modules", f"No {MIN_MODULE_SIZE} of the top genes form a module.")
    elif not sets.members.nnz:
        advice = f"Load some, or pass {format_option('gene_sets')}."
        log.info("modules_unnamed", f"The graph has no annotations to name the modules by. {advice}")
    return ranking["id"].map(names).where(ranking["type"] == "gene").astype("str")


def _get_annotation_sets(network: Network) -> GeneSets:
    layers = [
        layer
        for layer in network.layers
        if layer.is_bipartite and "gene" in layer.between and network.disease_type not in layer.between
    ]
    annotations = sparse.diags_array(network.get_type_mask("gene").astype(np.float32)) @ build_adjacency(
        network, layers
    )
    members = ((annotations @ build_ancestor_matrix(network)).T > 0).tocsr().astype(np.int32)
    return GeneSets(pd.Index(network.nodes["id"]), network.labels, members)


def _find_enriched_sets(sets: GeneSets, genes: NDArray[np.intp], gene_count: int) -> list[str]:
    """At most two sets, by a hypergeometric test with q at most 0.05."""
    sizes = sets.members.sum(axis=1)
    tested = np.flatnonzero((sizes >= MIN_MODULE_SIZE) & (sizes <= MAX_SET_SIZE))
    overlaps = sets.members[tested][:, genes].sum(axis=1)
    overlaps[overlaps == 1] = 0  # one gene's annotation names no module
    p_values = compute_enrichment_p_values(overlaps, sizes[tested], selected_count=len(genes), universe=gene_count)
    is_significant, order = compute_q_values(p_values) <= SIGNIFICANCE_LEVEL, np.argsort(p_values, kind="stable")[:2]
    enriched = tested[order[is_significant[order]]]
    return list(dict.fromkeys(sets.names[enriched].where(sets.names[enriched].notna(), sets.ids[enriched])))
