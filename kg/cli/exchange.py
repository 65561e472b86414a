"""Commands that exchange data with other tools: `attach`, `detach` and `subnetwork`."""

from pathlib import Path
from typing import Annotated

from kg.errors import format_count, log
lazy from kg.output.terminal import print_table

from .app import app
from .options import GraphOptions, Run, StoreOptions, make_option


@app.register_command("attach")
def attach_graph(
    *,
    out: Annotated[Path, make_option("The mapping file to write.", "FILE")] = Path("mapping.toml"),
    replace: Annotated[bool, make_option("Overwrite the mapping file.", flag="--replace")] = False,
    store: StoreOptions,
) -> None:
    """Inspect a Neo4j graph that kgrank did not load, and propose a mapping. The graph is not modified."""
    with store.open_graph() as graph:
        print_table(graph.attach(out, replace=replace))
    log.info("file_written", f"Wrote {out}. Review it, then run `kgrank rank SEED --mapping {out}`.", path=str(out))


@app.register_command("detach")
def detach_graph(store: GraphOptions) -> None:
    """Remove every score and run that kgrank wrote into an attached graph."""
    with store.open_graph() as graph:
        run_count = graph.detach()
    log.info("graph_detached", f"Removed {format_count(run_count, 'run')}, and all scores.", count=run_count)


@app.register_command("subnetwork")
def export_subnetwork(
    *,
    out: Annotated[Path, make_option("A .graphml or .sif file; or .tsv or .jsonl for a pair of KGX files.", "FILE")],
    run: Run = None,
    top: Annotated[int, make_option("The number of nodes of each type, in addition to the seeds.", "N", min=0)] = 20,
    store: GraphOptions,
) -> None:
    """Write the seeds and top nodes of a run, with their edges, for Cytoscape or as KGX."""
    with store.open_graph() as graph:
        graph.subnetwork(run, top=top, out=out)
