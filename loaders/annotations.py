"""Distinguish annotation layers, which the default walk excludes, from the other layers."""

import re
from collections.abc import Collection, Mapping
from typing import Protocol

import pandas as pd

from .provenance import Provenance

ANNOTATION_TYPES = {"term", "gene_set", "pathway", "domain", "family", "module", "complex", "process", "function"}
ANNOTATION_IDS = r"(GO|MP|PW)[:_]\d+|PF\d{5}|IPR\d{6}|R-[A-Z]{3}-\d+"
GENE_AND_DISEASE_TYPES = {"gene", "phenotype", "disease"}
HPO_TERM_SPACE = "term HP"


class LayerMetadata(Protocol):
    """The metadata of a stored or in-memory layer."""

    @property
    def name(self) -> str: ...

    @property
    def between(self) -> tuple[str, str]: ...

    @property
    def provenance(self) -> Provenance: ...


def extract_prefixes(ids: pd.Index) -> pd.Index:
    """`GO` for GO:0005515; the empty string for an ID without a prefix."""
    return ids.str.replace(r"^(?:([A-Za-z]+)[:_]\d+|.*)$", r"\1", regex=True)


def get_term_space(node_type: str, node_id: str) -> str | None:
    """One node's entry in `list_term_spaces`; None if `node_type` is not an annotation type."""
    if node_type not in ANNOTATION_TYPES:
        return None
    return f"{node_type} {match[1]}" if (match := re.fullmatch(r"([A-Za-z]+)[:_]\d+", node_id)) else node_type


def list_term_spaces(ids: Mapping[str, pd.Index]) -> list[str]:
    """The annotation vocabularies in `ids`, each as a node type and an ID prefix."""
    spaces = []
    for node_type, type_ids in ids.items():
        if node_type in ANNOTATION_TYPES or (
            node_type not in GENE_AND_DISEASE_TYPES and type_ids.str.fullmatch(ANNOTATION_IDS).all()
        ):
            spaces += [f"{node_type} {prefix}".strip() for prefix in sorted(extract_prefixes(type_ids).unique())]
    return spaces


def find_disease_spaces(layers: Collection[LayerMetadata]) -> set[str]:
    """The vocabularies that annotate diseases."""
    disease_layers = (layer for layer in layers if {"phenotype", "disease"} & set(layer.between))
    return {HPO_TERM_SPACE}.union(*(layer.provenance.term_spaces or () for layer in disease_layers))


def find_annotation_layers(layers: Collection[LayerMetadata]) -> set[str]:
    """The names of the layers that were loaded as annotations, or have a vocabulary that annotates no disease."""
    disease_spaces = find_disease_spaces(layers)

    def is_annotation(provenance: Provenance) -> bool:
        if provenance.annotation is not None:
            return provenance.annotation
        return not disease_spaces.issuperset(provenance.term_spaces or ())

    names = {layer.name for layer in layers if is_annotation(layer.provenance)}
    return names if len(names) < len(layers) else set()
