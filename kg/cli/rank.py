"""The `rank` command."""

from copy import replace
from pathlib import Path
from typing import Annotated

import typer

import kg
from kg.errors import InputError, format_count, format_list, log
from kg.methods import METHODS
from loaders import drop_none_values
lazy from kg.output.terminal import print_table

from . import options
from .app import app
from .option_groups import OptionGroup
from .options import BATCH, INPUT, OUTPUT, TABLES, Strings, make_option
from .parsing import join_repeated_options, parse_number_or_pairs, parse_sources

P_VALUES = "Permutation test"


class RowSelectionOptions(OptionGroup):
    statistic: Annotated[str | None, make_option("The column by which rows are selected.", "NAME", TABLES)] = None
    threshold: Annotated[
        float | None, make_option("Keep p-values below this, or other values of at least this.", "X", TABLES)
    ] = None
    best: Annotated[int | None, make_option("Keep only the N best rows.", "N", TABLES)] = None
    transform: Annotated[
        str | None, make_option("Weight by the absolute value (abs) or by -log10 (neglog10).", "KIND", TABLES)
    ] = None


@app.register_command("rank")
def rank_nodes(
    *,
    method: Annotated[
        Strings,
        make_option(
            f"One of {', '.join(METHODS)}; or several, for a consensus. Default: rwr-mh, or match for terms.", "NAME"
        ),
    ] = None,
    repeat: Annotated[str | None, make_option("Reuse the seeds and settings of this run.", "RUN")] = None,
    rng: options.Rng = None,
    seeds: options.SeedOptions,
    candidates: options.Candidates = None,
    excluded: Annotated[Strings, make_option("A feature that the patient is known not to have.", "TERM", INPUT)] = None,
    seed_type: Annotated[str | None, make_option("The node type of every seed, such as term.", "TYPE", INPUT)] = None,
    without_known: Annotated[
        bool | None,
        make_option(
            "Exclude nodes that are already linked to a seed.", panel=INPUT, flag="--without-known/--with-known"
        ),
    ] = None,
    network: options.NetworkOptions,
    tables: options.TableOptions,
    id_column: Annotated[str | None, make_option("The ID column: short for --column id=NAME.", "NAME", TABLES)] = None,
    rows: RowSelectionOptions,
    top: Annotated[
        int, make_option("The number of nodes of each type to print, or to keep for each query.", "N", OUTPUT, min=0)
    ] = 20,
    modules: Annotated[bool | None, make_option("Cluster the top 100 genes into named modules.", panel=OUTPUT)] = None,
    gene_sets: Annotated[
        Path | None, make_option("Name the modules by these sets instead of the graph's.", "FILE", OUTPUT)
    ] = None,
    output: options.RunOutputOptions,
    permutations: Annotated[
        int | None, make_option("The number of permutations; 0 skips p-values. Default: 1000.", "N", P_VALUES)
    ] = None,
    offset: Annotated[
        Strings, make_option("Use the paper's rank test, with this rank offset or TYPE=N.", "N", P_VALUES)
    ] = None,
    queries: Annotated[
        str | None,
        make_option(
            "Many seed sets: a GMT file, a table of cases, phenopackets, or all phenotypes.", "FILE|all", BATCH
        ),
    ] = None,
    scheduler: options.Scheduler = None,
    parameters: options.MethodOptions,
    store: options.GraphOptions,
) -> None:
    """Rank genes and phenotypes by their network proximity to the seeds, and store the run."""
    is_batch, row_selection = queries is not None, rows.to_keywords()
    stdin_count = [*(seeds.seed or ()), *(seeds.seeds or ()), *(candidates or ()), network.within, queries].count("-")
    conflicts = {
        "--queries supplies the seeds, so it cannot be combined with other seeds, --excluded or --repeat.": (
            is_batch and (repeat or seeds.seed or seeds.seeds or excluded)
        ),
        "--modules and --gene-sets apply to a single ranking, not to --queries.": is_batch and (modules or gene_sets),
        "--scheduler requires --queries; a single ranking runs locally.": scheduler and not is_batch,
        f"Only one option can read standard input, got - {stdin_count} times.": stdin_count > 1,
        "--statistic, --threshold, --best and --transform require a --seeds or --queries file.": (
            row_selection and not seeds.seeds and queries in (None, "all")
        ),
    }
    for message, is_conflict in conflicts.items():
        if is_conflict:
            raise InputError(message, code="invalid_option")
    if id_column:
        tables = replace(tables, column=[*(tables.column or ()), f"id={id_column}"])
    keywords = tables.to_keywords() | seeds.to_keywords(**row_selection) | parameters.to_keywords()
    keywords |= network.to_keywords() | output.to_keywords() | join_repeated_options(method=method)
    keywords |= drop_none_values(
        candidates=parse_sources(candidates) or None,
        excluded=excluded,
        seed_type=seed_type,
        without_known=without_known,
        permutations=permutations,
        rng=rng,
        offset=parse_number_or_pairs(offset, "--offset", int),
        modules=None if is_batch else modules,
        gene_sets=gene_sets,
    )
    with store.open_graph() as graph:
        is_save_expected = output.is_save_expected(graph)
        if queries is not None:
            source = kg.SeedTable(queries, **row_selection) if row_selection else queries
            batch = graph.rank_many(source, top=top, scheduler=scheduler, **keywords)
            if tables.preview or not output.out:
                print_table(batch)
            raise typer.Exit(1 if is_save_expected and not (tables.preview or output.out or batch.saved) else 0)
        ranking = graph.repeat(repeat, **keywords) if repeat else graph.rank(**keywords)
    if tables.preview:
        print_table(ranking)
        return
    _print_ranking(ranking, top, output.out)
    raise typer.Exit(1 if is_save_expected and not ranking.saved else 0)


def _print_ranking(ranking: kg.Ranking, top: int, out: Path | None) -> None:
    print_table(top_rows := ranking.top(top))
    if (candidates := ranking.run.candidates) and (
        omitted_count := int(ranking.select_reached().drop(top_rows.index)["id"].isin(candidates.id).sum())
    ):
        message = f"--top {top} omits {format_count(omitted_count, 'further listed candidate')}."
        log.info("candidates_omitted", f"{message} Increase it, or use --out.", count=omitted_count)
    log_run_summary(ranking, f"{format_count(len(ranking), 'node')} from {format_list(ranking.run.seed_names, 12)}")
    if out:
        log.info("file_written", f"Wrote {format_count(len(ranking), 'row')} to {out}.", path=str(out))


def log_run_summary(ranking: kg.Ranking, description: str) -> None:
    suffix = f" Saved as run {ranking.run.name!r}." if ranking.saved else ""
    log.info("ranking_finished", f"Ranked {description}.{suffix}", count=len(ranking), is_saved=ranking.saved)
