"""The `enrich` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kg.errors import InputError, log
lazy from kg.output.terminal import print_table, write_or_print_table

from . import options
from .app import app
from .options import make_option


@app.register_command("enrich")
def compute_enrichment(
    *,
    file: Annotated[
        Path | None, typer.Argument(help="Gene sets or annotations: GMT, GAF or a table.", metavar="FILE")
    ] = None,
    gene_sets: Annotated[Path | None, make_option("An alternative to the FILE argument.", "FILE")] = None,
    run: options.Run = None,
    part: Annotated[str, make_option("The part of the ranking to test: top, bottom or quartiles.", "WHICH")] = "top",
    top: Annotated[
        int | None,
        make_option("The number of top or bottom genes. Default: 200, or a quarter if fewer; 1 per locus.", "N"),
    ] = None,
    ontology: options.Ontology = None,
    min_size: Annotated[int, make_option("Test only sets with at least N ranked genes.", "N")] = 3,
    filters: options.AnnotationFilterOptions,
    tables: options.TableOptions,
    out: options.Out = None,
    store: options.GraphOptions,
) -> None:
    """Find the gene sets that are over-represented in a part of a ranking."""
    if not (source := file or gene_sets) or (file and gene_sets):
        raise InputError("Exactly one gene set file is required, as FILE or --gene-sets.", code="invalid_option")
    with store.open_graph(out, source, ontology) as graph:
        keywords = filters.to_keywords() | tables.to_keywords()
        table = graph.enrich(source, run=run, part=part, top=top, ontology=ontology, min_size=min_size, **keywords)
    if tables.preview:
        print_table(table)
        return
    if sys.stdout.isatty():
        print_table(table.drop(columns="genes").groupby("part").head(10))
    count = int((table["q_value"] <= 0.05).sum())
    log.info("enrichment_summary", f"{count:,} of {len(table):,} tests have a q-value of at most 0.05.", count=count)
    if out or not sys.stdout.isatty():
        write_or_print_table(table, out)
