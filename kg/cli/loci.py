"""The `loci` command."""

from pathlib import Path
from typing import Annotated

import typer

from kg.errors import format_count
from loaders import drop_none_values
lazy from kg.core.results import LOCUS_COLUMNS
lazy from kg.output.terminal import print_table

from . import options
from .app import app
from .options import OUTPUT, Strings, make_option
from .parsing import parse_pairs
from .rank import log_run_summary

LOCI = "Locus definition"


@app.register_command("loci")
def rank_loci(
    *,
    study: Annotated[Path, typer.Argument(help="Gene-level results, variants with positions, or BED.", metavar="FILE")],
    seeds: options.SeedOptions,
    positions: options.PositionOptions,
    threshold: Annotated[
        float | None, make_option("The p-value threshold of a locus. Default: 5e-8, or 0.05 / genes.", "P", LOCI)
    ] = None,
    reach: Annotated[
        int | None, make_option("The window on each side of a lead, in bases. Default: 500000.", "N", LOCI)
    ] = None,
    trait: Annotated[str | None, make_option("Keep only rows whose trait contains these words.", "WORDS", LOCI)] = None,
    layers: options.LayerSelectionOptions,
    param: Annotated[Strings, make_option("A weight of the score, such as described=0.", "KEY=VALUE")] = None,
    tables: options.TableOptions,
    top: Annotated[int, make_option("The number of genes to print for each locus.", "N", OUTPUT, min=0)] = 1,
    output: options.RunOutputOptions,
    store: options.GraphOptions,
) -> None:
    """Rank the genes at each locus of a study by how likely they are to be causal."""
    keywords = drop_none_values(threshold=threshold, reach=reach, trait=trait, param=parse_pairs(param, "--param"))
    for group in (seeds, positions, layers, tables, output):
        keywords |= group.to_keywords()
    with store.open_graph() as graph:
        is_save_expected = output.is_save_expected(graph)
        ranking = graph.loci(study, **keywords)
    if tables.preview:
        print_table(ranking)
        return
    print_table(ranking.top(top)[LOCUS_COLUMNS])
    count = ranking["locus"].nunique()
    log_run_summary(ranking, f"{format_count(len(ranking), 'gene')} at {count:,} {'locus' if count == 1 else 'loci'}")
    raise typer.Exit(1 if is_save_expected and not ranking.saved else 0)
