"""Similarity from annotations: set overlap, semantic similarity, and similarity to context terms."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import ConfigDict, InstanceOf
from scipy import sparse

from loaders.formats.base import Content, drop
from loaders.formats.content import read_content
from loaders.formats.ontology import Ontology
from loaders.seeds.node_list import read_ids
from loaders.tables.opening import open_table
from loaders.tables.source import TableSource, to_table_source, unwrap_source
from loaders.tables.table import Table
from loaders.utils.arrays import arrow_isin
from loaders.utils.errors import InputError
from loaders.utils.messages import format_list, format_option
from loaders.utils.options import NodeType, OneOrMany, TableFile

from .base import Recipe
from .sparsify import Similarity
lazy from .lin import Lin


class AnnotationRecipe(Recipe):
    """Extra options are passed to the format of the annotation file."""

    model_config = ConfigDict(extra="allow")

    borrow: TableFile | None = None  # additional annotations, such as those of another species
    through: TableFile | None = None  # maps the IDs of `borrow` (or else of the main file) to the graph's IDs

    def read_annotations(
        self, table: Table, content: Content, side: int = 0, node_type: str | None = None
    ) -> pd.DataFrame:
        """The columns `source` (the node) and `target` (its term or set). Sets `content.between[side]`."""
        parsed = read_content(table, **self.model_extra or {})
        if parsed.pairs is None:
            raise table.make_error("the file contains no annotations.")
        pairs, node_type = parsed.pairs[["source", "target"]], node_type or parsed.between[0]
        if node_type == parsed.between[1] != parsed.between[0]:  # for example, diseases annotated with genes
            pairs = pairs.set_axis(["target", "source"], axis="columns")
        content.between = (node_type, node_type) if side == 0 else (content.between[0], node_type)
        content.statistics.skipped.update(parsed.statistics.skipped)
        content.statistics.notes += parsed.statistics.notes
        content.statistics.has_example = parsed.statistics.has_example
        content.statistics.column_description, content.codes = (
            parsed.statistics.column_description,
            parsed.codes.combine_first(content.codes),
        )
        content.vocabularies += [
            vocabulary for vocabulary in parsed.vocabularies if vocabulary.node_type == node_type and side == 0
        ]
        provenance = content.provenance
        provenance.release = parsed.provenance.release
        # Evaluation uses the sample to detect leakage of held-out links into this layer.
        sample = pairs.drop_duplicates().sort_values(["source", "target"]).iloc[:: max(1, len(pairs) // 50)]
        provenance.samples = (provenance.samples or []) + sample[["source", "target"]].to_numpy().tolist()
        if parsed.provenance.from_links or set(parsed.between) == {"gene", "phenotype"}:
            provenance.from_links = True
        return pairs if side else self._add_borrowed_annotations(pairs, content)

    def _add_borrowed_annotations(self, pairs: pd.DataFrame, content: Content) -> pd.DataFrame:
        if self.through is None:
            if self.borrow:
                raise InputError(
                    f"{format_option('borrow')} requires {format_option('through')}, a table that maps its IDs.",
                    code="invalid_option",
                )
            return pairs
        borrowed = _read_pairs(self.borrow) if self.borrow else pairs
        mapping = _read_pairs(self.through, **({} if to_table_source(self.through).column else {"columns": "1,2"}))
        mapping = mapping.set_axis(["source", "mapped_id"], axis="columns")
        borrowed = drop(
            borrowed, ~arrow_isin(borrowed["source"], mapping["source"]), "not in the mapping", content.statistics
        )
        if borrowed.empty:
            raise InputError(
                "the first column contains none of the annotated IDs. Check whether the columns are swapped.",
                str(unwrap_source(self.through)),
            )
        mapped = borrowed.merge(mapping).drop(columns="source").rename(columns={"mapped_id": "source"})
        return pd.concat([pairs, mapped]) if self.borrow else mapped


class Comembership(AnnotationRecipe):
    """The Jaccard index of two nodes' sets."""

    name = "comembership"

    def build_similarity(self, table: Table, content: Content) -> Similarity:
        pairs = self.read_annotations(table, content, node_type=self.type)
        codes, sets = pairs["target"].factorize()
        ids, members = _build_incidence_matrix(pairs["source"], codes, len(sets))
        members = members.astype(np.float32)
        sizes, set_members = members.sum(axis=1), members.T.tocsr()

        def compute_block(rows: slice) -> NDArray[Any]:
            intersections = (members[rows] @ set_members).toarray()
            return np.asarray(intersections / (sizes[rows, None] + sizes - intersections))

        return Similarity(ids, compute_block)


class Semantic(AnnotationRecipe):
    """The best-match average of the Lin similarity of two nodes' terms."""

    name = "semantic"

    ontology: Path

    def build_similarity(self, table: Table, content: Content) -> Similarity:
        ids, lin = self.build_lin(
            Ontology.read(self.ontology), self.read_annotations(table, content, node_type=self.type), content
        )
        return Similarity(ids, lin.compute_best_match_average)

    def build_lin(
        self, ontology: Ontology, pairs: pd.DataFrame, content: Content, extra_terms: NDArray[Any] | None = None
    ) -> tuple[pd.Index, Lin]:

        pairs = pairs.assign(term=ontology.find_term_indices(pairs["target"]))
        if (is_unknown := pairs["term"] < 0).mean() > 0.5 or pairs.empty:
            examples = format_list(pairs["target"][is_unknown].unique(), 3)
            raise InputError(
                f"most annotated terms ({examples}) are not in this ontology. Check the ontology file.", self.ontology
            )
        pairs = drop(pairs, is_unknown, "term not in the ontology", content.statistics)
        ids, annotations = _build_incidence_matrix(pairs["source"], pairs["term"].to_numpy(), len(ontology.terms))
        return ids, Lin(annotations, ontology.ancestors, extra_terms)


class Context(Semantic):
    """The dot product of two nodes' best Lin similarities to each context term, within a type or between two."""

    name = "context"

    terms: InstanceOf[TableSource] | OneOrMany[str]  # IDs, or a file of them
    other: TableFile | None = None  # the annotations of a second type
    other_type: NodeType | None = None

    def build_similarity(self, table: Table, content: Content) -> Similarity:
        ontology = Ontology.read(self.ontology)
        match self.terms:
            case [str(file_name)] if os.path.isfile(file_name):  # noqa: PTH113  (Path raises on a long text)
                terms = pd.Series(read_ids(Path(file_name)))
            case _:
                terms = pd.Series(read_ids(self.terms))
        context = ontology.find_term_indices(terms)
        if (context < 0).any():
            raise InputError(
                f"the ontology has no term {format_list(terms[context < 0])}. Correct {format_option('terms')}.",
                self.ontology,
                code="unknown_name",
            )
        context = np.unique(context)

        def compute_profiles(pairs: pd.DataFrame) -> tuple[pd.Index, NDArray[np.float32]]:
            ids, lin = self.build_lin(ontology, pairs, content, context)
            tiles = lin.compute_best_matches(slice(None), np.searchsorted(lin.terms, context))
            return ids, tiles.transpose(0, 2, 1).reshape(-1, len(context))[: len(ids)]

        ids, row_profiles = compute_profiles(self.read_annotations(table, content, node_type=self.type))
        if self.other is None:
            return Similarity(ids, lambda rows: row_profiles[rows] @ row_profiles.T)
        column_ids, column_profiles = compute_profiles(
            self.read_annotations(open_table(self.other), content, 1, self.other_type)
        )
        if content.between[0] == content.between[1]:
            raise InputError(
                f"Both files annotate {content.between[0]} nodes. Set another type with {format_option('other_type')}.",
                code="invalid_option",
            )
        return Similarity(
            ids,
            lambda rows: row_profiles[rows] @ column_profiles.T,
            column_ids,
            lambda rows: column_profiles[rows] @ row_profiles.T,
        )


def _read_pairs(path: TableFile, **options: Any) -> pd.DataFrame:
    table = open_table(path)
    if (pairs := read_content(table, **options).pairs) is None:
        raise table.make_error("the file contains no ID pairs.")
    return pairs[["source", "target"]]


def _build_incidence_matrix(
    nodes: pd.Series, columns: NDArray[Any], column_count: int
) -> tuple[pd.Index, sparse.csr_array]:
    rows, ids = nodes.factorize(sort=True)
    return ids, sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(len(ids), column_count))
