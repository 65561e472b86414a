"""Every command and every library call, on both stores, at three sizes."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import pandas as pd

import kg
from loaders.utils.progress import show_progress
from tests.support.mirror import read_provider_files

from .harness import KGRANK, create_temp_directory, measure_command, measure_seconds, start_neo4j
from .sizes import Inputs, write_inputs
from .workload import SHARED


class Step:
    """A command and its library call, which have the same options. The label starts with the call's name."""

    def __init__(self, label: str, *arguments: Any, **options: Any):
        self.label, self.call, self.arguments, self.options = label, label.split()[0].strip(","), arguments, options

    def measure_as_command(self, store: object) -> str:
        if self.call in ("export", "ranking", "ranker", "save"):
            return "–"
        tokens = {"repeat": ["rank", "--repeat"], "rank_many": ["rank", "--queries"]}.get(self.call, [self.call])
        tokens += [token for item in self.arguments for token in (item if isinstance(item, list) else [item])]
        for name, value in self.options.items():
            tokens += _format_option_tokens(name, value)
        return "{:.1f} ({:,})".format(*measure_command([KGRANK, *tokens, "--store", store]))

    def measure_as_call(self, store: object) -> str:
        options = dict(self.options)
        with kg.open(store, options.pop("mapping", None)) as graph:
            arguments = [graph.ranking()] if self.call == "save" else self.arguments
            return f"{measure_seconds(partial(getattr(graph, self.call), *arguments, **options), 1, warmups=0):.2f}"


def _format_option_tokens(name: str, value: Any) -> list[Any]:
    option = name.replace("_", "-")
    if name == "cases":
        return [value]
    if isinstance(value, bool):
        return [f"--{option}" if value else f"--no-{option}"]
    return [token for item in (value if isinstance(value, list) else [value]) for token in (f"--{option}", item)]


def generate_steps(inputs: Inputs, on_server: bool) -> Iterator[Step]:
    seeds = inputs.seeds
    yield Step("load", inputs.manifest)
    if on_server:
        yield Step("attach", out="mapping.toml")
        yield Step("rank --mapping --save", seeds, mapping="mapping.toml", save=True)
        yield Step("detach")
    yield Step("layers")
    yield Step("export")
    yield Step("rank", seeds, name="first")
    yield Step("repeat", "first", name="second")
    yield Step("rank, replacing a run", seeds, name="second")
    yield Step("ranker")
    yield Step("save")
    yield Step("rank_many", inputs.gene_sets, permutations=0, out="batch.parquet")
    yield Step("runs")
    yield Step("ranking")
    yield Step("query", "top_genes")
    yield Step("explain", top=20)
    yield Step("report", out="report.html")
    yield Step("subnetwork", out="top.graphml")
    yield Step("enrich", inputs.gene_sets)
    yield Step("evaluate seeds", "seeds", seeds)
    yield Step("evaluate links", "links", sample=100)
    yield Step("evaluate bias", "bias")
    yield Step("evaluate gwas", "gwas", seeds, confirmed=inputs.gene_list)
    yield Step("evaluate network", "network", seeds)
    yield Step("build", "coexpression", inputs.expression, layer="built")
    yield Step("rank, a consensus", seeds, method=["rwr-mh", "rwr"], permutations=0, save=False)
    yield Step("rank --modules", seeds, modules=True, gene_sets=inputs.gene_sets, permutations=0, save=False)
    yield from generate_evidence_steps(inputs)
    yield Step("drop a run", run="second")
    yield Step("drop a layer", layer=inputs.layer)


def generate_evidence_steps(inputs: Inputs) -> Iterator[Step]:
    """All stores of one size share the model, so only the first call trains it."""
    evidence = inputs.evidence
    yield Step("load annotations", evidence.annotations)
    yield Step("load attributes", evidence.attributes, format="attributes")
    yield Step("rank --within", inputs.seeds, within="trait0 >= 0", permutations=0, save=False)
    yield Step("rank, a patient", evidence.features, save=False)
    yield Step("rank_many, 100 patients", evidence.cases, out="patients.parquet")
    yield Step("loci, a generated study", evidence.study, save=False)
    if inputs.size == "small":  # it has too few links for training
        return
    yield Step("rank, learned at first", inputs.seeds, method="learned", permutations=0, save=False)
    yield Step("rank, learned again", inputs.seeds, method="learned", permutations=0, save=False)


def generate_fixed_size_steps(mirror: str) -> Iterator[Step]:
    yield Step("demo")
    yield Step("load identifiers", SHARED / "data/csvd/hgnc_ids.tsv.gz")
    yield Step("loci", SHARED / "data/gwas/alzheimer.genes.out.gz")
    yield Step("evaluate cases", "cases", cases=SHARED / "data/patients/cases.tsv.gz")
    yield Step("fetch", "human", mirror=mirror, cache="cache", replace=True)


def measure_steps(step_list: list[Step], on_server: bool, heap: str = "2g") -> dict[str, str]:
    """Run the library calls in one new store, and the commands in another."""
    cells: dict[str, list[str]] = {step.label: [] for step in step_list}
    for measure_step in (Step.measure_as_call, Step.measure_as_command):
        with (
            create_temp_directory() as directory,
            chdir(directory),
            _start_store(on_server, heap) as store,
            show_progress(store, len(step_list)) as advance,
        ):
            for step in step_list:
                cells[step.label].append(measure_step(step, store))
                advance(1)
    return {label: " / ".join(values) for label, values in cells.items()}


@contextmanager
def _start_store(on_server: bool, heap: str) -> Iterator[str]:
    if on_server:
        with start_neo4j(heap) as server:
            yield server.uri
    else:
        yield "a.db"


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def _serve_mirror(directory: Path) -> Iterator[str]:
    for name, content in read_provider_files(SHARED).items():
        (directory / name).write_bytes(content)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _print_table(columns: dict[str, dict[str, str]]) -> None:
    labels = max(columns.values(), key=len)
    print(f"\n| Call s / command s (MiB) | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for label, values in pd.DataFrame(columns, list(labels)).fillna("").iterrows():
        print(f"| `{label}` | {' | '.join(values)} |", flush=True)


def main() -> None:
    logging.disable()
    stores, columns = {"embedded": False, "Neo4j": True}, {}
    with create_temp_directory() as directory, _serve_mirror(directory) as mirror:
        step_list = [*generate_fixed_size_steps(mirror)]
        _print_table({name: measure_steps(step_list, on_server) for name, on_server in stores.items()})
    for size in ("small", "human", "tenfold"):
        with create_temp_directory() as directory:
            inputs, heap = write_inputs(size, directory), "6g" if size == "tenfold" else "2g"
            os.environ["KGRANK_CACHE"] = str(directory / "cache")
            for name, on_server in stores.items():
                columns[name] = measure_steps([*generate_steps(inputs, on_server)], on_server, heap)
        _print_table({f"{size}, {name}": column for name, column in columns.items()})
