"""The `explain` and `report` commands."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import pandas as pd

from kg.errors import log
lazy from kg.output.terminal import print_table, write_or_print_table

from .app import app
from .options import GraphOptions, Ontology, Out, Run, Strings, TableOptions, make_option

MAX_TERMINAL_CONTRIBUTIONS = 6  # for each of the parts seed, layer and source


@app.register_command("explain")
def explain_nodes(
    *,
    nodes: Annotated[Strings, typer.Argument(help="Genes or phenotypes, ranked or not.", metavar="NODE")] = None,
    run: Run = None,
    top: Annotated[int | None, make_option("Also explain the top N genes.", "N", min=1)] = None,
    paths: Annotated[int, make_option("The number of paths to print for each node.", "N", min=0, max=100)] = 5,
    out: Out = None,
    store: GraphOptions,
) -> None:
    """Decompose the score of a node by seed, layer and path, or by data source and known gene."""
    with store.open_graph(out) as graph:
        explanation = graph.explain(nodes or [], run=run, top=top, paths=paths)
    for node_id, verdict in explanation.verdicts.items():
        log.info("node_verdict", f"\n{verdict}", id=node_id)
        if sys.stdout.isatty() and len(rows := explanation[explanation["id"] == node_id]):
            print_table(_format_contributions(rows))
    if out or not sys.stdout.isatty():
        write_or_print_table(explanation, out)


def _format_contributions(rows: pd.DataFrame) -> pd.DataFrame:
    is_within_limit = rows.groupby("part").cumcount() < MAX_TERMINAL_CONTRIBUTIONS
    rows = rows[is_within_limit | ~rows["part"].isin(["seed", "layer", "source"])]
    percentages = rows.filter(["share", "frequency"]).map("{:6.1%}".format, na_action="ignore")
    table = percentages.assign(part=rows["part"].mask(rows["part"].duplicated(), ""), through=rows["through"])
    return table[["part", *percentages, "through"]]


@app.register_command("report")
def write_report(
    *,
    run: Run = None,
    out: Annotated[Path, make_option("The HTML file to write.", "FILE")] = Path("report.html"),
    evaluation: Annotated[
        list[Path] | None, make_option("Report on the --out file of `evaluate seeds|links|bias` or `enrich`.", "FILE")
    ] = None,
    gene_sets: Annotated[Path | None, make_option("Add the enrichment of these sets.", "FILE")] = None,
    ontology: Ontology = None,
    top: Annotated[int, make_option("The number of genes to plot.", "N", min=1, max=60)] = 20,
    plots: Annotated[Path | None, make_option("Also save each plot in this directory.", "DIRECTORY")] = None,
    plot_format: Annotated[str, make_option("The format of saved plots: svg or png.", "KIND")] = "svg",
    tables: TableOptions,
    store: GraphOptions,
) -> None:
    """Write a self-contained HTML report on a run or on evaluations."""
    with store.open_graph() as graph:
        result: Any = graph.report(
            run,
            out=out,
            evaluation=evaluation,
            gene_sets=gene_sets,
            ontology=ontology,
            top=top,
            plots=plots,
            plot_format=plot_format,
            **tables.to_keywords(),
        )
    if tables.preview:
        print_table(result)
    else:
        log.info("file_written", f"Wrote {out}.", path=str(out))
