"""The type and relation names of known knowledge graphs, and the default selection for gene ranking."""

import re
from collections.abc import Collection, Mapping, Sequence

from loaders.layer import RESERVED_TYPES
from loaders.tables.table import normalise_name

# Maps a normalised category to a node type. For a node with several categories, the first listed here applies.
TYPES = {
    "gene": "gene",
    "geneprotein": "gene",
    "disease": "disease",
    "phenotypicfeature": "phenotype",
    "effectphenotype": "phenotype",
    "phenotype": "phenotype",
    "symptom": "phenotype",
    "pathway": "pathway",
    "protein": "protein",
    "drug": "drug",
    "compound": "drug",
    "smallmolecule": "drug",
    "chemicalentity": "drug",
    "chemicalsubstance": "drug",
    "sequencevariant": "variant",
    "anatomicalentity": "anatomy",
}
ABSTRACT_LABEL_PATTERN = re.compile(r".*(entity|thing|mixin|essence|occurrent|withtaxon)|ontologyclass|node|resource")
GENE_RANKING_TYPES = ("gene", "disease", "phenotype", "pathway")
NEGATED_RELATION_PATTERN = re.compile(r".*negative")
# Differential expression, inheritance mode and orthology are too unspecific for a single disease.
UNSPECIFIC_RELATION_PATTERN = re.compile(r"(up|down)regulates.*|.*modeofinheritance|.*(ortho|homo|para)logous.*")
HETIONET_ABBREVIATIONS = {
    "downregulates": "AdG CdG DdG",
    "upregulates": "AuG CuG DuG",
    "expresses": "AeG",
    "binds": "CbG",
    "causes": "CcSE",
    "palliates": "CpD",
    "resembles": "CrC DrD",
    "treats": "CtD",
    "associates": "DaG",
    "localizes": "DlA",
    "presents": "DpS",
    "covaries": "GcG",
    "interacts": "GiG",
    "participates": "GpBP GpCC GpMF GpPW",
    "regulates": "GrG",
    "includes": "PCiC",
}


def remove_biolink_prefix(name: str) -> str:
    return name.removeprefix("biolink:")


def select_most_specific_label(labels: Sequence[str], sizes: Mapping[str, int] | None = None) -> str:
    """The most specific of a node's labels or categories."""

    def get_sort_key(label: str) -> tuple[int, bool, bool, int, str]:
        name = normalise_name(remove_biolink_prefix(label))
        type_index = list(TYPES).index(name) if name in TYPES else len(TYPES)
        return (
            type_index,
            bool(ABSTRACT_LABEL_PATTERN.fullmatch(name)),
            bool(re.search("[a-z]Or[A-Z]", label)),
            (sizes or {}).get(label, 0),
            label,
        )

    return min(labels, key=get_sort_key, default="")


def to_node_type(label: str) -> str:
    """Convert any label to a valid node type."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", remove_biolink_prefix(label)).lower()
    name = TYPES.get(normalise_name(remove_biolink_prefix(label))) or re.sub(
        r"_(?=\d)", "", "_".join(re.findall(r"[a-z\d]+", spaced))
    )
    return (
        name
        if re.match("[a-z]", name) and name not in RESERVED_TYPES and not name.startswith("kgrank")
        else f"node{normalise_name(name)}"
    )


def expand_hetionet_abbreviation(abbreviation: str) -> str:
    """`interacts_GiG`, as in Hetionet's Neo4j."""
    undirected = re.sub("[<>]", "", abbreviation)
    return next(
        (
            f"{verb}_{undirected}"
            for verb, abbreviations in HETIONET_ABBREVIATIONS.items()
            if undirected in abbreviations.split()
        ),
        undirected,
    )


def is_directed(relation: str) -> bool:
    return normalise_name(relation) == "regulatesgrg"


def is_default_relation(relation: str, between: Sequence[str], graph_types: Collection[str]) -> bool:
    """Whether a relation is selected by default. In a graph without genes, every node type is eligible."""
    has_relevant_types = "gene" not in graph_types or all(node_type in GENE_RANKING_TYPES for node_type in between)
    return has_relevant_types and not (
        UNSPECIFIC_RELATION_PATTERN.fullmatch(normalise_name(remove_biolink_prefix(relation)))
        or NEGATED_RELATION_PATTERN.fullmatch(normalise_name(relation))
    )


def make_layer_names(groups: Sequence[tuple[str, str, str]]) -> list[str]:
    """The relation's name, followed by its node types if the relation has several layers."""
    relations = [remove_biolink_prefix(relation) for relation, _, _ in groups]
    return [
        name if relations.count(name) == 1 else "_".join([name, *dict.fromkeys(group[1:])])
        for name, group in zip(relations, groups, strict=True)
    ]


def is_derived_from_links(between: Sequence[str], graph_types: Collection[str]) -> bool:
    """In Monarch and PrimeKG, a gene's phenotypes are those of its diseases."""
    return set(between) == {"gene", "phenotype"} and "disease" in graph_types
