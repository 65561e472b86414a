"""Time split: the test cases that a later release of the links adds to a graph."""

from pathlib import Path

import numpy as np
import pandas as pd

from kg.core.network import Network, Pairs, build_adjacency_list
from kg.core.resolver import Resolver
from kg.core.seeds import Seeds
from kg.errors import InputError, format_option, log
from loaders import Ontology, Source, open_table, read_content

from .splits import Case, drop_existing_links

MAX_ONTOLOGY_DEPTH = 100


def read_test_links(source: Source, resolver: Resolver) -> pd.DataFrame:
    """Each link's `gene` and `disease` as node indices, or -1 if unknown, and the disease's `name` in the file."""
    table = open_table(source, resolve_nodes=resolver.resolve_nodes)
    content = read_content(table, between=("gene", "phenotype"))
    if content.pairs is None:
        raise table.make_error("this file contains no links.")
    pairs = content.pairs[["source", "target"]].drop_duplicates()

    def resolve_links(genes: pd.Series, diseases: pd.Series) -> pd.DataFrame:
        by_code = resolver.find_indices(genes.map(content.codes).astype("str").fillna(""), "gene")
        gene_indices = np.where(by_code >= 0, by_code, resolver.find_indices(genes, "gene"))
        disease_indices = resolver.find_indices(diseases, resolver.network.disease_type)
        return pd.DataFrame({"gene": gene_indices, "disease": disease_indices, "name": diseases})

    orientations = resolve_links(pairs["source"], pairs["target"]), resolve_links(pairs["target"], pairs["source"])
    return max(orientations, key=lambda links: (links[["gene", "disease"]] >= 0).sum(axis=None))


def find_new_links(network: Network, links: pd.DataFrame) -> Pairs:
    """The links that are not in the network, although both their endpoints are."""
    pairs = links[["gene", "disease"]].to_numpy()
    resolved = pairs[(pairs >= 0).all(axis=1)]
    new_links = drop_existing_links(network, resolved)
    description = (
        f"of {len(links):,} links, {len(links) - len(resolved):,} have an endpoint outside the graph, "
        f"{len(resolved) - len(new_links):,} are already in it and {len(new_links):,} are new"
    )
    _check_test_link_count(len(new_links), len(links), description)
    return new_links


def build_new_gene_cases(resolver: Resolver, links: pd.DataFrame, terms: Source, ontology: Path | None) -> list[Case]:
    """The targets are genes that had no link. The seeds are the disease's known genes, or else its later `terms`."""
    known_links = resolver.network.links
    new_gene_links = links[(links["gene"] >= 0) & ~links["gene"].isin(known_links[:, 0])]
    disease_genes, disease_terms = (
        build_adjacency_list(known_links[:, ::-1]),
        _read_disease_terms(resolver, terms, ontology),
    )
    cases = [
        Case(name, Seeds.from_nodes(seeds), group["gene"].unique())
        for (name, disease), group in new_gene_links.groupby(["name", "disease"])
        if (seeds := disease_genes.get(disease) or disease_terms.get(name))
    ]
    target_count = sum(len(case.targets) for case in cases)
    description = (
        f"{len(new_gene_links):,} of {len(links):,} links have a gene that is in the graph without links, and "
        f"{target_count:,} of those have a disease with known genes or terms"
    )
    _check_test_link_count(target_count, len(links), description)
    return cases


def _check_test_link_count(count: int, total: int, description: str) -> None:
    if not count:
        raise InputError(f"{format_option('test_links')} has no link to test: {description}.", code="insufficient_data")
    log.info("time_split", f"Time split: {description}.", count=count, total=total)


def _read_disease_terms(resolver: Resolver, source: Source, ontology: Path | None) -> dict[str, list[int]]:
    """Term nodes by disease. With `ontology`, an unknown term is replaced by its nearest ancestors in the graph."""
    table = open_table(source, resolve_nodes=resolver.resolve_nodes)
    if (pairs := read_content(table, between=("phenotype", "term")).pairs) is None:
        raise table.make_error("this file contains no annotations.")
    parents = Ontology.read(ontology).links.set_axis(["target", "parent"], axis="columns") if ontology else None
    pending, levels = pairs[["source", "target"]], []
    for _ in range(MAX_ONTOLOGY_DEPTH):
        levels.append(pending.assign(node=resolver.find_indices(pending["target"])))
        pending = pending[levels[-1]["node"] < 0]
        if parents is None or pending.empty:
            break
        pending = pending.merge(parents)[["source", "parent"]].rename(columns={"parent": "target"}).drop_duplicates()
    if count := pending["target"].nunique():
        message = f"{count:,} terms are not in the graph; {format_option('test_ontology')} maps them to ancestors."
        log.info("test_terms_unknown", message, count=count)
    rows = pd.concat(levels)
    return rows[rows["node"] >= 0].groupby("source")["node"].agg(list).to_dict()
