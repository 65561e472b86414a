"""The methods of a graph that rank from seeds."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

from kg.core.results import Batch, LociRanking, Ranking
from kg.errors import InputError, format_option, log
from kg.methods.parameters import Parameters, collect_settings
from kg.output.files import File, lock_output
from kg.ranking.request import Methods, Names, Offset, Request
from loaders import ColumnOptions, Entry, NodeList, Queries, RowConditions, Source, validate_name
lazy from kg.ranking.sinks import FileSink, MemorySink, RunSink

from .base import GraphBase
from .decorators import wrap_public_call
from .ranker import Ranker
from .table_options import Sheets, add_table_options

type Probabilities = float | Mapping[str, float] | None


class RankingMethods(GraphBase):
    @wrap_public_call
    @add_table_options
    def rank(
        self,
        seeds: NodeList | None = None,
        *,
        candidates: NodeList | None = None,
        excluded: NodeList | None = None,
        layer: Names = None,
        within: NodeList | None = None,
        method: Methods = None,
        restart: float | None = None,
        delta: Probabilities = None,
        zeta: float | None = None,
        lambda_: Probabilities = None,
        eta: Probabilities = None,
        layer_weight: Mapping[str, float] | None = None,
        mean: str | None = None,
        param: Parameters | None = None,
        permutations: int = 1000,
        rng: int = 0,
        offset: Offset = None,
        seed_type: str | None = None,
        without_known: bool = False,
        skip_unknown: bool = False,
        allow_disjoint: bool = False,
        modules: bool = False,
        gene_sets: Source | None = None,
        name: str | None = None,
        save: bool | None = None,
        out: File | None = None,
        column: ColumnOptions | None = None,
        where: RowConditions | None = None,
        sheet: Sheets | None = None,
        preview: bool = False,
    ) -> Ranking:
        """Rank every node by its proximity to the seeds, and save the result as a run.

        Args:
            seeds: A list of IDs, names or `Path`s; a mapping from IDs to weights; a DataFrame; a file; or a Cypher
                query.
                Only a graph from a MultiXrank configuration has seeds of its own.
            candidates: The only nodes to rank, in the same forms. A weight multiplies a node's score. By default, all.
            excluded: For `match`, the features that a patient is known not to have.
            layer: The layers to use. By default all, but annotations and attributes only for `learned`.
            within: Restrict the network to these genes: a list, a file, Cypher, or a condition such as "Liver >= 5".
            method: A name, or an object such as `kg.methods.Diamond()`; or several, for their consensus.
                By default `rwr-mh`, or `match` for terms alone.
            restart: The random walk's restart probability. By default, 0.7.
            delta: The probability of a jump between gene layers, or one for each node type. By default, 0.5.
            zeta: The probability of a jump between phenotype layers. By default, 0.5.
            lambda_: The probability of crossing to another type, or one for each "from:to". By default, 1 / the types.
            eta: The phenotype seeds' fraction of the restart, or one for each type. By default, equal.
            layer_weight: Each layer's weight in the restart within its type. By default, 1.
            mean: The mean of a node's scores over the layers: "geometric", the default, or "arithmetic".
            param: Any other parameters of the method, such as `{"dimensions": 64}`.
            permutations: The number of random seed sets in the permutation test. 0 omits the p-values.
            rng: The seed of the random number generator.
            offset: Use the paper's rank test, with this offset in ranks or such numbers by type. The paper has 100 for
                genes and 5 for other types.
            seed_type: The type of every seed, such as "term". By default, the graph determines each seed's type.
            without_known: Exclude the nodes that are already linked to a seed, and the genes of a seed term's diseases.
            skip_unknown: Skip the seeds that are not in the graph.
            allow_disjoint: Accept layers that share almost no nodes.
            modules: Cluster the top 100 genes into modules, which the column `module` names.
            gene_sets: The gene sets that name the modules. By default, the graph's annotations.
            name: The run's name. It replaces a run of that name. By default, `run-1`, `run-2` and so on.
            save: Whether to save the ranking as a run. By default it is, except to an attached graph.
            out: Also write it to this `.tsv`, `.csv`, `.json` or `.parquet` file.
            column: The column of each role in a table, by name or number, as in `{"id": "Gene"}`.
            where: Conditions that a table's rows must meet, such as "padj<0.1" or "cluster=T".
            sheet: The sheet of a workbook.
            preview: Only read the tables, and return a `Table` of their columns' roles.

        >>> graph.rank({"A": 2, "P2": 1}, restart=0.5, name="mine").top(1)["id"].tolist()
        ['D', 'P1']
        """
        parameters = collect_settings(
            param,
            restart=restart,
            delta=delta,
            zeta=zeta,
            lambda_=lambda_,
            eta=eta,
            layer_weight=layer_weight,
            mean=mean,
        )
        request = Request.from_options(
            method,
            parameters,
            layer=layer,
            permutations=permutations,
            rng=rng,
            offset=offset,
            seed_type=seed_type,
            without_known=without_known,
            skip_unknown=skip_unknown,
            allow_disjoint=allow_disjoint,
        )
        destinations = self._check_destinations(name, save, out, seeds, candidates, within, gene_sets)
        ranker = Ranker.from_request(self._source, request, within, uses_preset_seeds=seeds is None)
        ranking = ranker.rank(seeds, candidates=candidates, excluded=excluded, modules=modules, gene_sets=gene_sets)
        ranking.run.name = name
        destinations.write_ranking(ranking)
        return ranking

    @wrap_public_call
    @add_table_options
    def rank_many(
        self,
        queries: Queries,
        *,
        candidates: NodeList | None = None,
        top: int = 20,
        layer: Names = None,
        within: NodeList | None = None,
        method: Methods = None,
        param: Parameters | None = None,
        permutations: int = 1000,
        rng: int = 0,
        offset: Offset = None,
        seed_type: str | None = None,
        without_known: bool = False,
        skip_unknown: bool = False,
        allow_disjoint: bool = False,
        name: str | None = None,
        save: bool | None = None,
        out: File | None = None,
        scheduler: str | None = None,
        column: ColumnOptions | None = None,
        where: RowConditions | None = None,
        sheet: Sheets | None = None,
        preview: bool = False,
    ) -> Batch:
        """Rank many seed sets, and keep the top nodes of each. An interrupted batch resumes.

        Args:
            queries: A mapping from names to seeds, a GMT file, a table of cases, phenopackets in a directory or a
                Cohort,
                or "all" for each phenotype.
            candidates: The only nodes to rank. A column `query` gives each query its own.
            top: How many nodes of each type to keep for each query.
            layer: The layers to use. By default all, but annotations and attributes only for `learned`.
            within: Restrict the network to these genes: a list, a file, Cypher, or a condition such as "Liver >= 5".
            method: A name or a method object. By default `rwr-mh`, or `match` for terms alone.
            param: The method's parameters, such as `{"restart": 0.5}`.
            permutations: The number of random seed sets in each query's permutation test. 0 omits the p-values.
            rng: The seed of the random number generator.
            offset: Use the paper's rank test with this offset in ranks, as in `rank`.
            seed_type: The type of every seed, such as "term". By default, the graph determines each seed's type.
            without_known: Exclude the nodes that are already linked to a seed, and the genes of a seed term's diseases.
            skip_unknown: Skip the seeds that are not in the graph.
            allow_disjoint: Accept layers that share almost no nodes.
            name: Each query becomes the run `NAME/QUERY`. By default `batch`, or else `batch-2` and so on.
            save: Whether to make those runs. If not, and without `out`, the result holds the rows themselves.
            out: Write the rows to this file, and not into runs.
            scheduler: The address of a Dask scheduler to run on.
            column: The column of each role in a table, by name or number, as in `{"id": "Gene"}`.
            where: Conditions that a table's rows must meet, such as "padj<0.1" or "cluster=T".
            sheet: The sheet of a workbook.
            preview: Only read the tables, and return a `Table` of their columns' roles.

        >>> graph.rank_many({"one": ["A"], "two": ["C"]}, top=1, save=False)["id"].tolist()
        ['B', 'P1', 'D', 'P2']
        """
        if out and (save or name):
            raise InputError(
                f"A batch goes to {format_option('out')} or into the store, not both. "
                f"Remove {format_option('save')} and {format_option('name')}.",
                code="invalid_option",
            )
        request = Request.from_options(
            method,
            collect_settings(param),
            layer=layer,
            permutations=permutations,
            rng=rng,
            offset=offset,
            seed_type=seed_type,
            without_known=without_known,
            skip_unknown=skip_unknown,
            allow_disjoint=allow_disjoint,
        )
        store, path = self._check_destinations(name, save, out, queries, candidates, within)
        ranker = Ranker.from_request(self._source, request, within)
        sink = FileSink(path) if path else RunSink(store, name) if store else MemorySink()
        with lock_output(path) if path else nullcontext():  # batches with one `out` share their directory of chunks
            return ranker._rank_batch(queries, candidates, top, sink, scheduler)

    @wrap_public_call
    def ranker(
        self,
        *,
        layer: Names = None,
        within: NodeList | None = None,
        method: Methods = None,
        param: Parameters | None = None,
        permutations: int = 1000,
        rng: int = 0,
        offset: Offset = None,
        seed_type: str | None = None,
        without_known: bool = False,
        skip_unknown: bool = False,
        allow_disjoint: bool = False,
    ) -> Ranker:
        """Export the layers and prepare a method once, to answer many queries quickly, from any number of threads.

        Args:
            layer: The layers to use. By default all, but annotations and attributes only for `learned`.
            within: Restrict the network to these genes: a list, a file, Cypher, or a condition such as "Liver >= 5".
            method: A name or a method object. By default `rwr-mh`, or `match` for terms alone.
            param: The method's parameters, such as `{"restart": 0.5}`.
            permutations: The number of random seed sets in each query's permutation test. 0 omits the p-values.
            rng: The seed of the random number generator.
            offset: Use the paper's rank test with this offset in ranks, as in `rank`.
            seed_type: The type of every seed, such as "term". By default, the graph determines each seed's type.
            without_known: Exclude the nodes that are already linked to a seed, and the genes of a seed term's diseases.
            skip_unknown: Skip the seeds that are not in the graph.
            allow_disjoint: Accept layers that share almost no nodes.

        >>> ranker = graph.ranker(method=kg.methods.RwrMh(restart=0.5), permutations=0)
        >>> ranker.rank(["A"]).top(1)["id"].tolist()
        ['B', 'P1']
        """
        request = Request.from_options(
            method,
            collect_settings(param),
            layer=layer,
            permutations=permutations,
            rng=rng,
            offset=offset,
            seed_type=seed_type,
            without_known=without_known,
            skip_unknown=skip_unknown,
            allow_disjoint=allow_disjoint,
        )
        return Ranker.from_request(self._source, request, within, is_snapshot=True)

    @wrap_public_call
    @add_table_options
    def repeat(
        self,
        run: str,
        *,
        seeds: NodeList | None = None,
        candidates: NodeList | None = None,
        excluded: NodeList | None = None,
        layer: Names = None,
        within: NodeList | None = None,
        method: Methods = None,
        param: Parameters | None = None,
        permutations: int | None = None,
        rng: int | None = None,
        offset: Offset = None,
        seed_type: str | None = None,
        without_known: bool | None = None,
        skip_unknown: bool = False,
        allow_disjoint: bool | None = None,
        modules: bool | None = None,
        gene_sets: Source | None = None,
        name: str | None = None,
        save: bool | None = None,
        out: File | None = None,
        column: ColumnOptions | None = None,
        where: RowConditions | None = None,
        sheet: Sheets | None = None,
        preview: bool = False,
    ) -> Ranking:
        """Replay a stored run's request, with the changes that you pass.

        Args:
            run: The stored run.
            seeds: Other seeds.
            candidates: Other candidates.
            excluded: Other excluded features.
            layer: Other layers.
            within: Other genes to restrict the network to.
            method: Another method, which starts from its own defaults.
            param: Other values for the method's parameters.
            permutations: Another number of permutations.
            rng: Another seed for the random number generator.
            offset: Another offset for the rank test.
            seed_type: The type of every seed, such as "term". By default, the graph determines each seed's type.
            without_known: Whether to exclude the nodes that are already linked to a seed.
            skip_unknown: Skip the seeds that are not in the graph.
            allow_disjoint: Whether to accept layers that share almost no nodes.
            modules: Whether to cluster the top 100 genes into modules.
            gene_sets: Other gene sets to name the modules.
            name: The new run's name. By default, `run-1`, `run-2` and so on.
            save: Whether to save the ranking as a run. By default it is, except to an attached graph.
            out: Also write it to this file.
            column: The column of each role in a table, by name or number, as in `{"id": "Gene"}`.
            where: Conditions that a table's rows must meet, such as "padj<0.1" or "cluster=T".
            sheet: The sheet of a workbook.
            preview: Only read the tables, and return a `Table` of their columns' roles.

        >>> graph.repeat("first", param={"restart": 0.3}).run.parameters["restart"]
        0.3
        """
        record = self.store.read_run_record(run)
        if Ranking.select_class(record) is LociRanking:
            raise InputError(f"Run {run!r} was made by `kgrank loci`. Run that command again.", code="invalid_option")
        request = Request.from_record(
            record,
            method,
            collect_settings(param),
            layer=layer,
            permutations=permutations,
            rng=rng,
            offset=offset,
            seed_type=seed_type,
            without_known=without_known,
            skip_unknown=skip_unknown,
            allow_disjoint=allow_disjoint,
        )
        if within is not None and offset is None:
            request = request.with_gene_offset_only()
        if seeds is None:
            seeds, excluded = record.seeds.to_frame(), record.excluded if excluded is None else excluded
        if candidates is None and record.candidates:
            candidates = [record.candidates.to_frame(), *(Entry(gene) for gene, *_ in record.outside)]
        if modules is None:
            modules = "module" in self._read_ranking(run) if record.modules is None else record.modules
        if (
            modules
            and gene_sets is None
            and (gene_sets := record.gene_sets) is not None
            and not Path(gene_sets).is_file()
        ):
            raise InputError(
                f"The modules of run {run!r} were named by gene sets from {gene_sets or 'a table with options'}, which "
                f"cannot be read again. Pass {format_option('gene_sets')} or {format_option('modules', False)}.",
                code="unreadable_file",
            )
        destinations = self._check_destinations(name, save, out, seeds, candidates, within, gene_sets)
        # The recorded IDs are resolved again, since an identifier table may have been loaded since.
        ranker = Ranker.from_request(self._source, request, record.within if within is None else within)
        ranking = ranker.rank(seeds, candidates=candidates, excluded=excluded, modules=modules, gene_sets=gene_sets)
        ranking.run.name = name
        destinations.write_ranking(ranking)
        has_recorded_layers = request.selection.layers and not layer and within is None
        if has_recorded_layers and ranking.run.network != record.network:
            message = f"The layers have changed since run {run!r}, so this ranking may differ from it."
            log.warning("layers_changed", message, run=run)
        return ranking

    @wrap_public_call
    def save(self, ranking: Ranking, *, name: str | None = None) -> None:
        """Save a ranking as a run, such as one from a `Ranker`.

        Args:
            ranking: A ranking of this graph's nodes.
            name: The run's name. By default its own, or else `run-1`, `run-2` and so on.

        >>> graph.save(graph.ranker().rank(["C"]), name="kept")
        """
        ranking.run.name = ranking.run.name if name is None else validate_name(name, "run")
        self.store.save_runs([ranking])
