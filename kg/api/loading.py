"""The methods of a graph that load layers, or that attach to a graph which kgrank did not load."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import loaders
from kg.core.results import Table
from kg.errors import InputError, format_option
from kg.output.files import File, write_atomically
from kg.store import SERVER_REQUIRED_MESSAGE
from loaders import (
    ColumnOptions,
    InputContext,
    KnownNodes,
    RowConditions,
    Source,
    drop_none_values,
    to_table_source,
)
lazy from kg.store.attached import write_back
lazy from kg.store.attached.introspection import introspect_graph
lazy from kg.store.neo4j.database import Neo4jDatabase

from .base import GraphBase, TextList
from .decorators import wrap_public_call
from .table_options import Sheets, attach_table_options


class LoadingMethods(GraphBase):
    @wrap_public_call
    def load(
        self,
        *sources: Source | Sequence[Source],
        layer: str | None = None,
        between: tuple[str, str] | None = None,
        directed: bool = False,
        from_links: bool = False,
        annotation: bool | None = None,
        replace: bool = False,
        preview: bool = False,
        format: str | None = None,
        sheet: Sheets | None = None,
        columns: TextList = None,
        header: bool | None = None,
        scale: bool | None = None,
        prefix: Mapping[str, str] | None = None,
        keep: TextList = None,
        min_score: float | None = None,
        channel: TextList = None,
        species: str | int | None = None,
        evidence: TextList = None,
        exclude_evidence: TextList = None,
        aspect: TextList = None,
        database: TextList = None,
        relation: TextList = None,
        type: TextList = None,
        vocabulary: TextList = None,
        through: File | None = None,
        column: ColumnOptions | None = None,
        where: RowConditions | None = None,
    ) -> Table:
        """Load files or DataFrames atomically, and report how many rows were kept and skipped.

        Args:
            sources: Layers, attributes, identifier tables, knowledge graphs or manifests.
            layer: The layer's name. By default, the file's.
            between: The node types of the two columns. By default what the file shows, or else genes.
            directed: Walk edges from the first column to the second only.
            from_links: It was made from gene-phenotype links, so an evaluation must exclude it to avoid data leakage.
            annotation: Whether it is only evidence for `learned`, and no part of the default walk. By default, a layer
                of
                terms or gene sets that describe no disease is.
            replace: Replace a layer of the same name.
            preview: Report how the files would be read, and store nothing.
            format: The format, if it is not recognised; "attributes" or "expression" for a table of numbers about
                genes.
            sheet: The sheet of a workbook.
            columns: The source, the target and perhaps the weight, by name or by number from 1. For attributes, the
                IDs and then the values.
            header: Whether there is a header, if the detection fails.
            scale: Whether to divide weights by the largest, if that is above 1. By default they are.
            prefix: By node type, what to put before bare numbers, as in `{"phenotype": "OMIM:"}`.
            keep: IDs that would otherwise count as missing or damaged, such as "NA".
            min_score: Keep only rows with at least this score.
            channel: The channels of STRING to score by.
            species: The species to keep, by name or taxon number.
            evidence: The evidence codes, methods or sources to keep.
            exclude_evidence: The evidence codes to exclude.
            aspect: The aspects of GAF or HPOA to keep, such as "P".
            database: The sources of HPO's diseases to keep, such as "OMIM".
            relation: The relations of SIF or of a knowledge graph to keep.
            type: The node types of a knowledge graph to keep, or "all". For attributes, the nodes' type.
            vocabulary: The prefixes of SSSOM's terms to keep, such as "HP" and "MP".
            through: For MGI's phenotypes, its ortholog report, which leads to human genes.
            column: The column of each role, by name or number, as in `{"source": "TF", "target": "Gene"}`.
            where: Conditions that a table's rows must meet, such as "type=physical".

        >>> graph.load(pd.DataFrame({"source": ["A"], "target": ["E"]}), layer="pathways")["kept"].tolist()
        [1]
        """
        files = [file for source in sources for file in (source if isinstance(source, list | tuple) else [source])]
        tables = _attach_options({"source": [*map(to_table_source, files)], "through": through}, column, where, sheet)
        options = drop_none_values(
            between=between, directed=directed or None, from_links=from_links or None, format=format
        )
        options |= drop_none_values(columns=columns, header=header, scale=scale, prefix=prefix, keep=keep)
        options |= drop_none_values(annotation=annotation, vocabulary=vocabulary, through=tables["through"])
        options |= drop_none_values(
            min_score=min_score, channel=channel, species=species, aspect=aspect, database=database
        )
        options |= drop_none_values(evidence=evidence, exclude_evidence=exclude_evidence, relation=relation, type=type)
        items = loaders.read_sources(tables["source"], layer, KnownNodes(self.store.read_known_nodes), **options)
        return Table(self.store.load_items(items, replace=replace, preview=preview))

    @wrap_public_call
    def build(
        self,
        kind: str,
        source: Source,
        *,
        layer: str | None = None,
        type: str | None = None,
        neighbours: int | None = None,
        threshold: float | None = None,
        replace: bool = False,
        correlation: str | None = None,
        ontology: File | None = None,
        terms: TextList = None,
        other: File | None = None,
        other_type: str | None = None,
        borrow: File | None = None,
        through: File | None = None,
        format: str | None = None,
        sheet: Sheets | None = None,
        columns: TextList = None,
        between: tuple[str, str] | None = None,
        min_score: float | None = None,
        species: str | int | None = None,
        evidence: TextList = None,
        exclude_evidence: TextList = None,
        aspect: TextList = None,
        database: TextList = None,
        column: ColumnOptions | None = None,
        where: RowConditions | None = None,
        preview: bool = False,
    ) -> Table:
        """Derive a layer from expression values, measurements or annotations.

        Args:
            kind: "coexpression", "measurements", "comembership", "semantic", "context" or "ontology".
            source: The matrix, the annotations or the ontology.
            layer: The layer's name. By default, the file's with the kind added.
            type: The type of the nodes that are compared. By default the format's, or else genes.
            neighbours: Keep this many of each node's nearest. By default 20, or all above the threshold.
            threshold: Keep only similarities of at least this, before they are scaled.
            replace: Replace a layer of the same name.
            correlation: For coexpression: "pearson", the default, or "spearman".
            ontology: For semantic and context: the OBO file.
            terms: For context: its terms, or a file of them.
            other: For context: the annotations of a second type.
            other_type: For context: that second type.
            borrow: More annotations, such as those of mouse orthologs.
            through: A table from the borrowed (or else the main) file's IDs to yours.
            format: The annotations' format, if it is not recognised.
            sheet: The sheet of a workbook.
            columns: The annotations' columns, by name or by number from 1.
            between: The node types of those columns.
            min_score: Keep only annotations with at least this score.
            species: The species to keep.
            evidence: The evidence codes to keep.
            exclude_evidence: The evidence codes to exclude.
            aspect: The aspects to keep.
            database: The sources of HPO's diseases to keep.
            column: The column of each role, by name or number, as in `{"source": "TF", "target": "Gene"}`.
            where: Conditions that a table's rows must meet, such as "type=physical".
            preview: Report how the files would be read, and store nothing.

        >>> sets = pd.DataFrame({"gene": ["A", "B", "C"], "term": ["T1", "T1", "T2"]})
        >>> graph.build("comembership", sets, layer="same_set")["kept"].tolist()
        [1]
        """
        inputs = {
            "source": to_table_source(source),
            "other": other,
            "borrow": borrow,
            "through": through,
            "terms": terms,
        }
        inputs = _attach_options(inputs, column, where, sheet)
        source = inputs.pop("source")
        options = drop_none_values(type=type, neighbours=neighbours, threshold=threshold, correlation=correlation)
        options |= drop_none_values(ontology=ontology, other_type=other_type, **inputs)
        options |= drop_none_values(
            format=format, columns=columns, between=between, min_score=min_score, species=species
        )
        options |= drop_none_values(
            evidence=evidence, exclude_evidence=exclude_evidence, aspect=aspect, database=database
        )
        items = loaders.derive_layer(kind, source, layer, KnownNodes(self.store.read_known_nodes), **options)
        return Table(self.store.load_items(items, replace=replace, preview=preview))

    @wrap_public_call
    def fetch(
        self,
        name: str,
        *,
        refresh: bool = False,
        cache: File | None = None,
        mirror: str | None = None,
        copies: Sequence[File] = (),
        replace: bool = False,
    ) -> Table:
        """Download a recommended graph from its providers, and load it.

        Args:
            name: The graph: "human".
            refresh: Download again, and replace the layers.
            cache: Where downloads are kept. By default `KGRANK_CACHE`, or else your cache directory.
            mirror: An address that serves the same file names. By default `KGRANK_MIRROR`, or else the providers.
            copies: Local files to use instead of the downloads of the same names.
            replace: Replace layers of the same names.

        For example, `graph.fetch("human", cache="downloads")`.
        """
        self.store.list_layers()  # an unreachable store must fail before the downloads
        paths = [*map(Path, [copies] if isinstance(copies, str | Path) else copies)]
        items = loaders.read_recommended_graph(name, cache=cache, mirror=mirror, refresh=refresh, copies=paths)
        return Table(self.store.load_items(items, replace=replace or refresh))

    @wrap_public_call
    def demo(self) -> Table:
        """Load the demonstration graph, which is built from the Human Phenotype Ontology without a download.

        For example, `kg.open("demo.db").demo()`.
        """
        return Table(self.store.load_items(loaders.build_demo_layers(), replace=False))

    @wrap_public_call
    def attach(self, out: File = "mapping.toml", *, replace: bool = False) -> Table:
        """List the labels and relationships of a Neo4j graph that kgrank did not load, and propose a mapping for it.

        Args:
            out: Where to write the mapping.
            replace: Overwrite that file.

        For example, `kg.open("bolt://localhost:7687").attach("hetionet.toml")`.
        """
        if Path(out).exists() and not replace:
            advice = f"Pass {format_option('replace', True)}, or another {format_option('out')}."
            raise InputError(f"this mapping exists, and may hold your edits. {advice}", out, code="name_in_use")
        server = self._get_server()
        with write_atomically(Path(out)) as temporary_path:
            proposal = introspect_graph(server.reader)
            temporary_path.write_text(proposal.mapping, "utf-8")
        return Table(proposal.table)

    @wrap_public_call
    def detach(self) -> int:
        """Remove every score and run that kgrank wrote into an attached graph, and return the number of runs.

        For example, `kg.open("bolt://localhost:7687").detach()`.
        """
        return write_back.remove_runs(self._get_server().bolt)

    def _get_server(self) -> Neo4jDatabase:
        if not isinstance(self.store.database, Neo4jDatabase):
            raise InputError(SERVER_REQUIRED_MESSAGE)
        return self.store.database


def _attach_options(
    inputs: dict[str, Any], column: ColumnOptions | None, where: RowConditions | None, sheet: Sheets | None
) -> dict[str, Any]:
    return inputs | attach_table_options(inputs, column, where, sheet, InputContext(keywords=frozenset()))
