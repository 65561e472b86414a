"""Train-test splits. A case has seeds, the targets to rank, and the links to hide."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kg.core.network import Network, Pairs, build_adjacency_list, compute_pair_keys
from kg.core.seeds import Seeds
from kg.errors import InputError, format_option

NO_PAIRS = np.empty((0, 2), np.intp)


class Case(NamedTuple):
    query: str
    seeds: Seeds
    targets: NDArray[np.intp]
    hidden: Pairs = NO_PAIRS
    disease: int | None = None  # set if the gene seeds were derived from their links to this node
    candidates: Seeds | None = None  # specific to this case; their weights multiply their scores


def build_leave_one_out_cases(network: Network, seeds: Seeds, holdout: str) -> list[Case]:
    """Hold out each gene seed with its links to the phenotype seeds, or with all its links if `holdout` is "gene"."""
    genes = np.flatnonzero(network.get_type_mask("gene")[seeds.nodes])
    if len(seeds.nodes) < 2 or not len(genes):
        raise InputError("Leave-one-out needs a gene seed and at least one other seed.", code="insufficient_data")
    links = network.links if holdout == "gene" else network.links[np.isin(network.links[:, 1], seeds.nodes)]
    return [
        Case("seeds", seeds.select_seeds(seeds.nodes != gene), np.array([gene]), links[links[:, 0] == gene])
        for gene in seeds.nodes[genes]
    ]


def build_single_seed_cases(network: Network, seeds: Seeds, holdout: str) -> list[Case]:
    """Keep one seed and the first seed of each other type. The targets are the other seeds of its type.

    The links between seeds are hidden. If `holdout` is "gene", so are all links of the target genes.
    """
    types, ids, links = network.type_codes[seeds.nodes], network.nodes["id"], network.links
    is_first, is_between_seeds = np.diff(types, prepend=-1) != 0, np.isin(links, seeds.nodes).all(axis=1)
    cases = []
    for node, type_code in zip(seeds.nodes, types, strict=True):
        if len(targets := seeds.nodes[(types == type_code) & (seeds.nodes != node)]):
            hidden = is_between_seeds | np.isin(links[:, 0], targets) if holdout == "gene" else is_between_seeds
            case_seeds = seeds.select_seeds((seeds.nodes == node) | (is_first & (types != type_code)))
            cases.append(Case(ids[node], case_seeds, targets, links[hidden]))
    if not cases:
        raise InputError(f"{format_option('one_at_a_time')} needs two seeds of one type.", code="insufficient_data")
    return cases


def build_link_cases(network: Network, links: Pairs, holdout: str, all_links: Pairs | None = None) -> list[Case]:
    """The seeds are the disease and its other genes. If `holdout` is "gene", all links of the gene are hidden.

    `all_links` may join two other node types, which then take the roles of gene and disease.
    """
    all_links = network.links if all_links is None else all_links
    disease_genes, gene_diseases = build_adjacency_list(all_links[:, ::-1]), build_adjacency_list(all_links)
    ids, cases = network.nodes["id"].tolist(), []
    for gene, disease in links.tolist():
        hidden = np.array([(gene, other) for other in (gene_diseases[gene] if holdout == "gene" else [disease])])
        seeds = Seeds.from_nodes([*(other for other in disease_genes[disease] if other != gene), disease])
        cases.append(Case(ids[disease], seeds, np.array([gene]), hidden, disease))
    return cases


def build_time_split_cases(network: Network, new_links: Pairs) -> list[Case]:
    """The seeds are a disease and its known genes. The targets are its genes in `new_links`."""
    ids, disease_genes = network.nodes["id"].tolist(), build_adjacency_list(network.links[:, ::-1])
    return [
        Case(ids[node], Seeds.from_nodes([*disease_genes.get(node, []), node]), np.array(genes), disease=node)
        for node, genes in build_adjacency_list(new_links[:, ::-1]).items()
    ]


def drop_existing_links(network: Network, pairs: Pairs) -> Pairs:
    is_existing = np.isin(compute_pair_keys(pairs, len(network)), compute_pair_keys(network.links, len(network)))
    return np.unique(pairs[~is_existing], axis=0)
