"""Commands that add layers to the store: `load`, `build` and `fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from loaders import RECIPES
lazy from kg.output.terminal import print_table

from .app import app
from .options import FILTERS, TABLES, AnnotationFilterOptions, StoreOptions, Strings, TableOptions, make_option
from .parsing import join_repeated_options, parse_pairs

RECIPE = "Options of specific kinds"
Replace = Annotated[bool, make_option("Replace a layer of the same name.", flag="--replace")]


class SourceOptions(AnnotationFilterOptions):
    """The options with which `load` and `build` read a file into a layer."""

    min_score: Annotated[float | None, make_option("Keep rows with at least this score.", "X", FILTERS)] = None
    species: Annotated[str | None, make_option("A name such as human or rat, or a taxon ID.", "NAME", FILTERS)] = None
    database: Annotated[Strings, make_option("HPO: keep diseases from OMIM or ORPHA.", "NAME", FILTERS)] = None
    layer: Annotated[str | None, make_option("The layer name. Default: the file name.", "NAME")] = None
    replace: Replace = False
    format: Annotated[
        str | None, make_option("The file format, such as attributes. Default: detected.", "NAME", TABLES)
    ] = None
    columns: Annotated[
        str | None, make_option("The columns to read, by name or number.", "SOURCE,TARGET,WEIGHT", TABLES)
    ] = None


@app.register_command("load")
def load_files(
    *,
    files: Annotated[
        list[Path], typer.Argument(help="Layers, attributes, identifier tables or manifests.", metavar="FILE")
    ],
    between: Annotated[
        tuple[str, str] | None,
        make_option("The node types of the two columns. Default: detected, or else genes.", "TYPE TYPE"),
    ] = None,
    directed: Annotated[
        bool, make_option("Edges are directed from the first column to the second.", flag="--directed")
    ] = False,
    from_links: Annotated[
        bool,
        make_option("The layer is derived from gene-phenotype links, so `evaluate` excludes it.", flag="--from-links"),
    ] = False,
    annotation: Annotated[
        bool | None,
        make_option("Whether the layer is only evidence for `learned`. Default: yes for GO terms and gene sets."),
    ] = None,
    tables: TableOptions,
    header: Annotated[
        bool | None, make_option("Whether the file has a header row. Default: detected.", panel=TABLES)
    ] = None,
    scale: Annotated[
        bool | None, make_option("Divide weights by their maximum, if it exceeds 1. Default: yes.", panel=TABLES)
    ] = None,
    prefix: Annotated[
        Strings, make_option("A prefix for numeric IDs, such as phenotype=OMIM:", "TYPE=TEXT", TABLES)
    ] = None,
    keep: Annotated[Strings, make_option("Read this missing-value marker, such as NA, as an ID.", "ID", TABLES)] = None,
    through: Annotated[Path | None, make_option("MGI phenotypes: the ortholog report.", "FILE", TABLES)] = None,
    source: SourceOptions,
    channel: Annotated[
        Strings, make_option("STRING: score by this channel, such as experiments.", "NAME", FILTERS)
    ] = None,
    relation: Annotated[Strings, make_option("SIF and knowledge graphs: keep this relation.", "NAME", FILTERS)] = None,
    type: Annotated[
        Strings, make_option("Knowledge graphs: keep this node type, or all. Attributes: their type.", "TYPE", FILTERS)
    ] = None,
    vocabulary: Annotated[
        Strings, make_option("SSSOM: keep terms with this prefix, such as MP.", "PREFIX", FILTERS)
    ] = None,
    store: StoreOptions,
) -> None:
    """Load files as layers, atomically."""
    keywords = join_repeated_options(
        between=between,
        directed=directed,
        from_links=from_links,
        annotation=annotation,
        header=header,
        scale=scale,
        prefix=parse_pairs(prefix, "--prefix") or None,
        keep=keep,
        through=through,
        channel=channel,
        relation=relation,
        type=type,
        vocabulary=vocabulary,
    )
    keywords |= source.to_keywords() | tables.to_keywords()
    with store.open_graph() as graph:
        print_table(graph.load(*files, **keywords))


@app.register_command("build")
def build_layer(
    *,
    kind: Annotated[str, typer.Argument(help=f"{', '.join(RECIPES)} or ontology.")],
    file: Annotated[Path, typer.Argument(help="The matrix, annotations or ontology.")],
    type: Annotated[str | None, make_option("The node type. Default: gene, or that of the format.", "TYPE")] = None,
    neighbours: Annotated[
        int | None,
        make_option("Keep the K nearest neighbours of each node. Default: 20, or all above --threshold.", "K"),
    ] = None,
    threshold: Annotated[float | None, make_option("Keep similarities of at least this, before scaling.", "X")] = None,
    correlation: Annotated[
        str | None, make_option("coexpression: pearson (default) or spearman.", "NAME", RECIPE)
    ] = None,
    ontology: Annotated[Path | None, make_option("semantic, context: the OBO file.", "FILE", RECIPE)] = None,
    terms: Annotated[Strings, make_option("context: the terms, or a file of terms.", "ID|FILE", RECIPE)] = None,
    other: Annotated[
        Path | None, make_option("context: the annotations of a second node type.", "FILE", RECIPE)
    ] = None,
    other_type: Annotated[str | None, make_option("context: the node type of --other.", "TYPE", RECIPE)] = None,
    borrow: Annotated[
        Path | None, make_option("Additional annotations, such as those of mouse orthologs.", "FILE", RECIPE)
    ] = None,
    through: Annotated[
        Path | None, make_option("A table that maps the IDs of --borrow, or else of FILE, to yours.", "FILE", RECIPE)
    ] = None,
    tables: TableOptions,
    source: SourceOptions,
    store: StoreOptions,
) -> None:
    """Derive a layer from expression values, measurements or annotations."""
    keywords = join_repeated_options(
        type=type,
        neighbours=neighbours,
        threshold=threshold,
        correlation=correlation,
        ontology=ontology,
        terms=terms,
        other=other,
        other_type=other_type,
        borrow=borrow,
        through=through,
    )
    keywords |= source.to_keywords() | tables.to_keywords()
    with store.open_graph() as graph:
        print_table(graph.build(kind, file, **keywords))


@app.register_command("fetch")
def fetch_graph(
    *,
    name: Annotated[str, typer.Argument(help="The recommended graph: human.")],
    refresh: Annotated[bool, make_option("Download again, and replace the layers.", flag="--refresh")] = False,
    cache: Annotated[
        Path | None, make_option("Default: KGRANK_CACHE, or else the user's cache directory.", "DIRECTORY")
    ] = None,
    mirror: Annotated[str | None, make_option("Download the same file names from this base URL.", "URL")] = None,
    copy: Annotated[
        list[Path] | None, make_option("Use this local file instead of the download of the same name.", "FILE")
    ] = None,
    replace: Replace = False,
    store: StoreOptions,
) -> None:
    """Download a recommended graph from its providers, and load it."""
    with store.open_graph() as graph:
        print_table(graph.fetch(name, refresh=refresh, cache=cache, mirror=mirror, copies=copy or [], replace=replace))
