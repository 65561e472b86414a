"""Read gene sets or ontology annotations as a membership matrix over the nodes of a network."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from loaders import Identifiers, Ontology, Source, Vocabulary, find_foreign_members, open_table, read_content

from .resolver import Resolver


class GeneSets(NamedTuple):
    ids: pd.Index
    names: pd.Index
    members: sparse.csr_array  # sets by nodes, in network order


def read_gene_sets(source: Source, resolver: Resolver, ontology: Path | None = None, **filters: Any) -> GeneSets:
    """With an ontology, a gene also belongs to the ancestors of its terms."""
    table = open_table(source, resolve_nodes=resolver.resolve_nodes)
    content = read_content(table, **filters)
    if content.pairs is None:
        raise table.make_error("this file contains no gene sets.")
    if content.provenance.has_pathogens and (genes := resolver.identifiers.get("gene")) and genes.has_translations:
        content.pairs = content.pairs[~find_foreign_members(content.pairs["source"], content.pairs["target"], genes)]
    nodes = resolver.find_indices(content.pairs["source"], "gene")
    if content.provenance.format == "edges" and "source" not in table.options.column:
        # The set may be in the first column, and the gene in the second.
        swapped = resolver.find_indices(content.pairs["target"], "gene")
        if len(np.unique(swapped[swapped >= 0])) > len(np.unique(nodes[nodes >= 0])):
            nodes, content.pairs = swapped, content.pairs.rename(columns={"source": "target", "target": "source"})
    vocabularies = list(content.vocabularies)
    if ontology:
        terms = Ontology.read(ontology)
        set_indices, ids = terms.find_term_indices(content.pairs["target"]), terms.terms
        vocabularies.append(Vocabulary("", "term", terms.entries))
    else:
        set_indices, ids = content.pairs["target"].factorize(sort=True)
    if not (is_resolved := (nodes >= 0) & (set_indices >= 0)).any():
        raise table.make_error(
            "none of its genes is in the graph, or none of its terms in the ontology. Check that the ID spaces match."
        )
    members = sparse.csr_array(
        (np.ones(is_resolved.sum(), bool), (set_indices[is_resolved], nodes[is_resolved])),
        shape=(len(ids), len(resolver.network)),
    )
    members = (terms.ancestors.T @ members).tocsr() if ontology else members
    return GeneSets(ids, pd.Index(Identifiers(vocabularies).names.reindex(ids), dtype="str"), members.astype(np.int32))
