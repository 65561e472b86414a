"""The options and option groups that several command modules share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import kg
from kg.errors import InputError
from kg.methods import METHODS
from kg.methods.parameters import collect_settings, find_parameter_field
from loaders import drop_none_values
lazy from loaders import TABLE_INPUTS

from .option_groups import OptionGroup
from .parsing import join_repeated_options, parse_number_or_pairs, parse_pairs, parse_sources

# The titles of the panels in `--help`.
INPUT, OUTPUT, STORE, TABLES, BATCH = "Input", "Output", "Store", "Reading tables", "Batch execution"
WALK, OTHER_METHODS = "Random walk with restart", "Other methods"
FILTERS, POSITIONS = "Row filters (depend on the format)", "Genomic positions"
Strings = list[str] | None  # a repeatable option


def make_option(help: str, metavar: str | None = None, panel: str | None = None, *, flag: str = "", **more: Any) -> Any:
    return typer.Option(*filter(None, [flag]), help=help, metavar=metavar, rich_help_panel=panel, **more)


Store = Annotated[
    str | None,
    make_option("A file, or a bolt:// or neo4j:// URI. Default: KGRANK_STORE, or else kgrank.db.", "FILE|URI", STORE),
]
Out = Annotated[
    Path | None, make_option("Write the whole table to a .tsv, .csv, .json or .parquet file.", "FILE", OUTPUT)
]
Run = Annotated[str | None, make_option("The name of a stored run. Default: the latest.", "NAME")]
Ontology = Annotated[
    Path | None, make_option("An OBO file, to name the terms and propagate genes to ancestor terms.", "FILE")
]
Scheduler = Annotated[str | None, make_option("Run on the Dask cluster with this scheduler.", "ADDRESS", BATCH)]
Candidates = Annotated[
    Strings, make_option("Rank only these nodes: a file, a Cypher query, or - for standard input.", "FILE", INPUT)
]
SkipUnknown = Annotated[bool, make_option("Skip seeds that are not in the graph.", panel=INPUT, flag="--skip-unknown")]
Rng = Annotated[int | None, make_option("The random seed. Default: 0.", "N")]


class StoreOptions(OptionGroup):
    context: typer.Context
    store: Store = None

    def get_address(self) -> str | None:
        """`--store` may precede or follow the command name."""
        root_store: str | None = self.context.find_root().params["store"]
        if self.store and root_store not in (None, self.store):
            raise InputError("--store is given twice. Remove one of the values.", code="invalid_option")
        return self.store or root_store

    def open_graph(self) -> kg.Graph:
        return kg.open(self.get_address())


class GraphOptions(OptionGroup):
    """For commands that also work on an attached graph."""

    store: StoreOptions
    mapping: Annotated[
        Path | None,
        make_option("The mapping file of an attached graph, from `attach`. Default: KGRANK_MAPPING.", "FILE", STORE),
    ] = None

    @contextmanager
    def open_graph(self, out: Path | None = None, *inputs: object) -> Iterator[kg.Graph]:
        """Fails before any computation if `out` is not writable, or would overwrite the store or one of `inputs`."""
        with kg.open(self.store.get_address(), self.mapping) as graph:
            if out:
                graph._check_out(out, *inputs)
            yield graph


class SeedOptions(OptionGroup):
    seed: Annotated[Strings, typer.Argument(help="Known genes, diseases or phenotypes.", metavar="SEED")] = None
    seeds: Annotated[
        Strings, make_option("A list, table or phenopacket; a Cypher query; or - for standard input.", "FILE", INPUT)
    ] = None
    skip_unknown: SkipUnknown = False

    def to_keywords(self, **row_selection: Any) -> dict[str, Any]:
        """`row_selection` has keywords of `kg.SeedTable`, which apply to each `--seeds` source."""
        sources = [
            kg.SeedTable(source, **row_selection) if row_selection else source for source in parse_sources(self.seeds)
        ]
        arguments = [Path(seed) if seed == "-" else seed for seed in self.seed or ()]
        return drop_none_values(seeds=[*sources, *arguments] or None, skip_unknown=self.skip_unknown)


class LayerSelectionOptions(OptionGroup):
    layer: Annotated[
        Strings,
        make_option("Use only these layers. Default: all, with evidence layers only for `learned`.", "NAME", INPUT),
    ] = None
    allow_disjoint: Annotated[
        bool, make_option("Accept layers that share almost no nodes.", panel=INPUT, flag="--allow-disjoint")
    ] = False

    def to_keywords(self) -> dict[str, Any]:
        # An absent flag must not override the value of a repeated run.
        return drop_none_values(**vars(self) | {"allow_disjoint": self.allow_disjoint or None})


class NetworkOptions(LayerSelectionOptions):
    within: Annotated[
        str | None,
        make_option(
            "Restrict the network to these genes: a file, a Cypher query, or a condition such as 'Liver >= 5'.",
            "GENES",
            INPUT,
        ),
    ] = None


class TableOptions(OptionGroup):
    column: Annotated[
        Strings,
        make_option(
            "Assign a role to a column: id=Gene or weight=score; for another input, candidates.id=Gene.",
            "ROLE=NAME",
            TABLES,
        ),
    ] = None
    where: Annotated[
        Strings, make_option("Keep only the rows that match, such as 'padj<0.1' or cluster=T.", "CONDITION", TABLES)
    ] = None
    sheet: Annotated[
        Strings, make_option("The sheet of a workbook; for another input, candidates=NAME.", "NAME", TABLES)
    ] = None
    preview: Annotated[
        bool, make_option("Print how the tables are parsed, and store nothing.", panel=TABLES, flag="--preview")
    ] = False

    def to_keywords(self) -> dict[str, Any]:
        sheet, column = self._parse_sheet(), parse_pairs(self.column, "--column")
        return drop_none_values(column=column or None, where=self.where, sheet=sheet, preview=self.preview or None)

    def _parse_sheet(self) -> str | dict[str, str] | None:
        if not self.sheet:
            return None
        input_name, separator, _ = self.sheet[0].partition("=")
        if len(self.sheet) == 1 and not (separator and input_name.replace("-", "_") in TABLE_INPUTS):
            return self.sheet[0]
        if not all("=" in entry for entry in self.sheet):
            raise InputError(
                "--sheet is given twice. Name the input of each, as in --sheet seeds=A --sheet candidates=B.",
                code="invalid_option",
            )
        return parse_pairs(self.sheet, "--sheet")


class AnnotationFilterOptions(OptionGroup):
    evidence: Annotated[Strings, make_option("Keep only this evidence code, method or source.", "CODE", FILTERS)] = None
    exclude_evidence: Annotated[Strings, make_option("Exclude this evidence, such as IEA.", "CODE", FILTERS)] = None
    aspect: Annotated[Strings, make_option("GAF and HPOA: keep this aspect, such as P.", "LETTER", FILTERS)] = None

    def to_keywords(self) -> dict[str, Any]:
        return join_repeated_options(**vars(self))


class PositionOptions(OptionGroup):
    positions: Annotated[
        Path | None, make_option("Gene positions: a GTF, MAGMA's gene.loc or a table.", "FILE", POSITIONS)
    ] = None
    snp_build: Annotated[
        str | None, make_option("The genome build of the variants, if their file lacks it.", "GRCh38", POSITIONS)
    ] = None
    gene_build: Annotated[
        str | None, make_option("The genome build of the genes, if their file lacks it.", "GRCh38", POSITIONS)
    ] = None


class RunOutputOptions(OptionGroup):
    out: Out = None
    name: Annotated[str | None, make_option("The run name; replaces a run of that name.", "RUN", OUTPUT)] = None
    save: Annotated[
        bool | None, make_option("Store the ranking. Default: yes, except in an attached graph.", panel=OUTPUT)
    ] = None

    def is_save_expected(self, graph: kg.Graph) -> bool:
        return graph.store.saves_by_default if self.save is None else self.save


class MethodOptions(OptionGroup):
    restart: Annotated[float | None, make_option("r: the restart probability. Default: 0.7.", "R", WALK)] = None
    delta: Annotated[
        Strings, make_option("The jump probability between gene layers, or TYPE=D. Default: 0.5.", "D", WALK)
    ] = None
    zeta: Annotated[
        float | None, make_option("The jump probability between phenotype layers. Default: 0.5.", "Z", WALK)
    ] = None
    lambda_: Annotated[
        Strings,
        make_option(
            "The jump probability between node types, or FROM:TO=L. Default: 1 / types.", "L", WALK, flag="--lambda"
        ),
    ] = None
    eta: Annotated[
        Strings, make_option("The restart fraction of phenotype seeds, or TYPE=E. Default: equal.", "E", WALK)
    ] = None
    layer_weight: Annotated[
        Strings, make_option("tau and phi: the restart weight of a layer. Default: 1.", "NAME=W", WALK)
    ] = None
    mean: Annotated[
        str | None, make_option("The mean over layers: geometric (default) or arithmetic.", "KIND", WALK)
    ] = None
    alpha: Annotated[
        float | None,
        make_option("diamond: the seed weight (1). idlp: the propagation factor (0.5).", "A", OTHER_METHODS),
    ] = None
    p: Annotated[
        float | None, make_option("node2vec's return parameter. Default: 1.", "X", OTHER_METHODS, flag="--p")
    ] = None
    q: Annotated[
        float | None, make_option("node2vec's in-out parameter. Default: 1.", "X", OTHER_METHODS, flag="--q")
    ] = None
    param: Annotated[
        Strings, make_option("Any other method parameter, such as dimensions=64.", "KEY=VALUE", OTHER_METHODS)
    ] = None

    def to_keywords(self) -> dict[str, Any]:
        parameters = parse_pairs(self.param, "--param", split_at_last=True)
        for key in parameters:
            if key == "rng" or not any(find_parameter_field(key, method) for method in METHODS.values()):
                raise InputError(
                    f"--param {key}: no method has such a parameter. Other options have their own flags.",
                    code="invalid_option",
                )
        settings = collect_settings(
            parameters,
            restart=self.restart,
            zeta=self.zeta,
            mean=self.mean,
            alpha=self.alpha,
            p=self.p,
            q=self.q,
            delta=parse_number_or_pairs(self.delta, "--delta"),
            lambda_=parse_number_or_pairs(self.lambda_, "--lambda"),
            eta=parse_number_or_pairs(self.eta, "--eta"),
            layer_weight=parse_pairs(self.layer_weight, "--layer-weight", float) or None,
        )
        return {"param": settings}
