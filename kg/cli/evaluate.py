"""The `evaluate` commands."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import pandas as pd

import kg
from kg.errors import InputError, format_list, log
from loaders import drop_none_values
lazy from kg.output.files import HTML_EXTENSIONS
lazy from kg.output.formatting import format_intervals
lazy from kg.output.terminal import print_table, write_or_print_table

from . import options
from .app import Application, Group, app
from .help import ANALYSIS_PANEL
from .option_groups import OptionGroup
from .options import OUTPUT, Strings, make_option
from .parsing import join_repeated_options, parse_pairs, parse_sources

MAX_TERMINAL_CELLS, MAX_TERMINAL_COLUMNS = 450, 13

evaluate_app = Application(cls=Group, no_args_is_help=True, help="Compare methods, parameters and layers.")
app.add_typer(evaluate_app, name="evaluate", rich_help_panel=ANALYSIS_PANEL)


class ComparisonOptions(OptionGroup):
    method: Annotated[
        Strings,
        make_option(
            "A method to compare with the baselines degree and chance. Default: rwr-mh, or match for cases.", "NAME"
        ),
    ] = None
    sweep: Annotated[
        Strings, make_option("Evaluate each parameter value: restart=0.3,0.7 or tau.ppi=1,2.", "KEY=A,B")
    ] = None
    scheduler: options.Scheduler = None
    parameters: options.MethodOptions

    def to_keywords(self) -> dict[str, Any]:
        sweep = parse_pairs(self.sweep, "--sweep", split_at_last=True) or None
        keywords = join_repeated_options(method=self.method, sweep=sweep, scheduler=self.scheduler)
        return keywords | self.parameters.to_keywords()


class HoldoutOptions(OptionGroup):
    holdout: Annotated[
        str | None,
        make_option(
            "Hold out all links of the gene (the default of `seeds`), or only those to the seeds.", "link|gene"
        ),
    ] = None
    folds: Annotated[
        int | None, make_option("Split the cases into K folds, and hold out the links of each fold together.", "K")
    ] = None
    compare_layers: Annotated[
        bool, make_option("Also evaluate aggregated, single and left-out layers.", flag="--compare-layers")
    ] = False
    unlinked_only: Annotated[
        bool, make_option("Rank only against genes that have no links.", flag="--unlinked-only")
    ] = False
    candidates: options.Candidates = None

    def to_keywords(self) -> dict[str, Any]:
        return drop_none_values(**vars(self) | {"candidates": parse_sources(self.candidates) or None})


class EvaluationOptions(OptionGroup):
    """The options of every protocol."""

    rng: options.Rng = None
    network: options.NetworkOptions
    tables: options.TableOptions
    out: options.Out = None
    report: Annotated[Path | None, make_option("Also write an HTML report.", "FILE", OUTPUT)] = None
    table: Annotated[str | None, make_option("Print only this table. A pipe gets the summary.", "NAME", OUTPUT)] = None
    store: options.GraphOptions


@evaluate_app.register_command("seeds")
def evaluate_seeds(
    *,
    one_at_a_time: Annotated[
        bool, make_option("Rank the other seeds from each single seed.", flag="--one-at-a-time")
    ] = False,
    permutations: Annotated[
        int | None, make_option("With --one-at-a-time, keep only ranks that pass a test with N permutations.", "N")
    ] = None,
    seeds: options.SeedOptions,
    holdout: HoldoutOptions,
    comparison: ComparisonOptions,
    common: EvaluationOptions,
) -> None:
    """Leave-one-out cross-validation: hold out each seed gene, and rank it with each method."""
    _run_protocol("seeds", common, seeds, holdout, comparison, one_at_a_time=one_at_a_time, permutations=permutations)


class LinkOptions(OptionGroup):
    predict: Annotated[
        str | None, make_option("Hold out the links of this layer. Default: the gene-disease links.", "LAYER")
    ] = None
    test_links: Annotated[Path | None, make_option("A later release of the links, for a time split.", "FILE")] = None
    test_terms: Annotated[
        Path | None, make_option("The disease terms of that release, to test genes that had no link.", "FILE")
    ] = None
    test_ontology: Annotated[
        Path | None, make_option("The ontology of that release, to map new terms to old ones.", "FILE")
    ] = None
    sample: Annotated[int | None, make_option("Test only a sample of N links.", "N")] = None
    gene_seeds_only: Annotated[bool, make_option("Do not use the disease as a seed.", flag="--gene-seeds-only")] = False


@evaluate_app.register_command("links")
def evaluate_links(
    links: LinkOptions, holdout: HoldoutOptions, comparison: ComparisonOptions, common: EvaluationOptions
) -> None:
    """Link prediction: hold out each gene-disease link, or each link of another layer, and rank it with each method."""
    _run_protocol("links", common, links, holdout, comparison)


@evaluate_app.register_command("cases")
def evaluate_cases(
    *,
    file: Annotated[Path, typer.Argument(help="Solved cases: a table, a directory of phenopackets or a Cohort.")],
    candidates: options.Candidates = None,
    skip_unknown: options.SkipUnknown = False,
    comparison: ComparisonOptions,
    common: EvaluationOptions,
) -> None:
    """Report the rank that each method gives the causal gene and the disease of solved cases."""
    sources = parse_sources(candidates) or None
    _run_protocol("cases", common, comparison, cases=file, candidates=sources, skip_unknown=skip_unknown)


@evaluate_app.register_command("bias")
def evaluate_bias(
    *,
    permutations: Annotated[int | None, make_option("The number of random seed sets. Default: 1000.", "N")] = None,
    size: Annotated[int | None, make_option("The number of genes in each set. Default: 10.", "N")] = None,
    comparison: ComparisonOptions,
    common: EvaluationOptions,
) -> None:
    """Measure the degree bias of each method, by ranking from random seed sets."""
    _run_protocol("bias", common, comparison, permutations=permutations, size=size)


@evaluate_app.register_command("gwas")
def evaluate_gwas(
    *,
    confirmed: Annotated[Path | None, make_option("A list of genes that a GWAS confirmed.", "FILE")] = None,
    snps: Annotated[Path | None, make_option("Summary statistics, with positions.", "FILE")] = None,
    top: Annotated[int | None, make_option("The number of top genes to test. Default: 200.", "N")] = None,
    seeds: options.SeedOptions,
    positions: options.PositionOptions,
    comparison: ComparisonOptions,
    common: EvaluationOptions,
) -> None:
    """Measure how well a GWAS supports the ranking of each method."""
    _run_protocol("gwas", common, seeds, positions, comparison, confirmed=confirmed, snps=snps, top=top)


@evaluate_app.register_command("network")
def evaluate_network(
    *,
    gene_sets: Annotated[Path | None, make_option("Test the modularity of these sets or annotations.", "FILE")] = None,
    ontology: options.Ontology = None,
    seeds: options.SeedOptions,
    common: EvaluationOptions,
) -> None:
    """Print statistics of the layers, the node degrees and the seeds."""
    _run_protocol("network", common, seeds, gene_sets=gene_sets, ontology=ontology)


def _run_protocol(protocol: str, common: EvaluationOptions, *groups: OptionGroup, **protocol_options: Any) -> None:
    keywords = drop_none_values(rng=common.rng, **protocol_options)
    for group in (*groups, common.network, common.tables):
        keywords |= group.to_keywords()
    with common.store.open_graph(common.out, *keywords.values()) as graph:
        if common.report:
            graph._check_out(common.report, extensions=HTML_EXTENSIONS)
        evaluation = graph.evaluate(protocol, **keywords)
        if common.tables.preview:
            print_table(evaluation)
            return
        if common.out:
            write_or_print_table(evaluation, common.out)
        if common.report:
            graph.report(evaluation=evaluation, out=common.report)
    _print_evaluation(evaluation, common.table)


def _print_evaluation(evaluation: kg.Evaluation, table_name: str | None) -> None:
    tables = evaluation.tables
    if table_name and table_name not in tables:
        raise InputError(f"There is no table {table_name!r}. Choose from {format_list(tables)}.", code="unknown_name")
    if sys.stdout.isatty() and not table_name:
        printed_names = [name for name, table in tables.items() if name == "summary" or _is_small_table(name, table)]
        for name in printed_names:
            log.info("table_title", f"\n{name}", table=name)
            print_table(format_intervals(tables[name]))
        if other_names := [name for name in tables if name not in printed_names]:
            log.info("tables_available", f"--table also prints: {', '.join(other_names)}.", tables=other_names)
    else:
        print_table(tables[table_name or "summary"])
        log.info("tables_available", f"--table prints one of: {', '.join(tables)}.", tables=list(tables))
    log.info("evaluation_verdict", f"\n{evaluation.verdict}")


def _is_small_table(name: str, table: pd.DataFrame) -> bool:
    # The bounds of an interval are printed in the cell of its estimate.
    column_count = sum(not str(column).endswith(("_low", "_high")) for column in table)
    return name != "cdf" and table.size <= MAX_TERMINAL_CELLS and column_count <= MAX_TERMINAL_COLUMNS
