"""Commands that list, query and delete the contents of the store."""

from typing import Annotated

import typer

from kg.core.cypher_text import CliParameterValue
from kg.errors import log
lazy from kg.output.terminal import write_or_print_table

from .app import app
from .options import GraphOptions, Out, Strings, make_option
from .parsing import parse_pairs


@app.register_command("layers")
def list_layers(*, out: Out = None, store: GraphOptions) -> None:
    """List the layers."""
    with store.open_graph(out) as graph:
        write_or_print_table(graph.layers(), out)


@app.register_command("runs")
def list_runs(*, out: Out = None, store: GraphOptions) -> None:
    """List the stored rankings, oldest first."""
    with store.open_graph(out) as graph:
        write_or_print_table(graph.runs(), out)


@app.register_command("drop")
def drop_layers_and_runs(
    *,
    names: Annotated[Strings, typer.Argument(help="Layers or runs.", metavar="NAME")] = None,
    layer: Annotated[Strings, make_option("A layer to remove.", "NAME")] = None,
    run: Annotated[Strings, make_option("A run to remove.", "NAME")] = None,
    store: GraphOptions,
) -> None:
    """Remove layers or runs, and the nodes that nothing else references."""
    with store.open_graph() as graph:
        graph.drop(*names or (), layer=layer, run=run)
    dropped_names = [*(names or ()), *(layer or ()), *(run or ())]
    log.info("drop_finished", f"Dropped {', '.join(dropped_names)}.", names=dropped_names)


@app.register_command("query")
def run_query(
    *,
    query: Annotated[
        str | None, typer.Argument(help="Omit it to list the named queries.", metavar="NAME_OR_CYPHER")
    ] = None,
    param: Annotated[Strings, make_option("A value for the query parameter $KEY.", "KEY=VALUE")] = None,
    write: Annotated[bool, make_option("Allow the query to modify the graph.", flag="--write")] = False,
    out: Out = None,
    store: GraphOptions,
) -> None:
    """Run a named query or a Cypher query."""
    with store.open_graph(out) as graph:
        write_or_print_table(graph.query(query, parse_pairs(param, "--param", CliParameterValue), write=write), out)
