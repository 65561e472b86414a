"""The methods of a graph that explain or present a run."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from kg.core.network import Network
from kg.core.resolver import Resolver
from kg.core.results import Explanation, LociRanking, Ranking
from kg.errors import InputError, format_option, format_usage, log
from kg.output.files import HTML_EXTENSIONS, File
from kg.output.subnetwork import Subnetwork, list_output_files
from kg.ranking.request import Names, to_names
from kg.ranking.selection import NetworkSelection, restrict_network
from loaders import ColumnOptions, RowConditions, Source
lazy from kg.evaluation.saved_results import load_evaluation
lazy from kg.explanation.explainer import Explainer, get_ranking_method
lazy from kg.report.evaluation_page import build_evaluation_report
lazy from kg.report.loci_page import build_loci_report
lazy from kg.report.run_page import build_run_report, fill_disease_names

from .decorators import wrap_public_call
from .evaluation import EvaluationMethods
from .ranker import Ranker, check_explained_nodes, find_cached_ranker
from .ranking import RankingMethods
from .table_options import Sheets, add_table_options


class ExplanationMethods(RankingMethods, EvaluationMethods):
    @wrap_public_call
    def explain(
        self, nodes: Names = None, *, run: str | Ranking | None = None, top: int | None = None, paths: int = 5
    ) -> Explanation:
        """Explain nodes' scores: by seed, layer and path, or by source, annotation and known gene.

        Args:
            nodes: Genes or phenotypes, ranked or not.
            run: A ranking, or a stored run's name. By default, the latest.
            top: Also explain this many of the top genes.
            paths: How many paths to give for each node.

        >>> graph.explain("C").query("part == 'path'")["through"].iloc[0]
        'A -[ppi 0.9]-> B -[ppi 0.4]-> C'
        """
        check_explained_nodes(nodes, top)
        ranking = self._read_ranking(run)
        if prepared := find_cached_ranker(self._source, ranking.run):
            return Ranker(prepared).explain(ranking, nodes, top=top, paths=paths)
        network = self._export_run_network(ranking)
        return Explainer(network, ranking).build_table(to_names(nodes), Resolver(network, self.store), top, paths)

    @wrap_public_call
    @add_table_options
    def report(
        self,
        run: str | Ranking | None = None,
        *,
        out: File = "report.html",
        evaluation: File | pd.DataFrame | Sequence[File | pd.DataFrame] | None = None,
        gene_sets: Source | None = None,
        ontology: File | None = None,
        top: int = 20,
        plots: File | None = None,
        plot_format: str = "svg",
        column: ColumnOptions | None = None,
        where: RowConditions | None = None,
        sheet: Sheets | None = None,
        preview: bool = False,
    ) -> Path:
        """Write one HTML file, which works offline, about a run or about evaluations.

        Args:
            run: A ranking, or a stored run's name. By default, the latest.
            out: The file to write.
            evaluation: Report on these results of `evaluate` or `enrich`, or on their files, and not on a run.
            gene_sets: Add the enrichment of these sets.
            ontology: The OBO file of those sets.
            top: How many genes to draw.
            plots: Also save each plot in this directory.
            plot_format: "svg" or "png".
            column: The column of each role in a table, by name or number, as in `{"id": "Gene"}`.
            where: Conditions that a table's rows must meet, such as "padj<0.1" or "cluster=T".
            sheet: The sheet of a workbook.
            preview: Only read the tables, and return a `Table` of their columns' roles.

        >>> graph.report("first", out="first.html").name
        'first.html'
        """
        path = self._check_out(out, gene_sets, ontology, extensions=HTML_EXTENSIONS)
        if plot_format not in ("svg", "png"):
            message = f"{format_option('plot_format')} must be svg or png, got {plot_format!r}."
            raise InputError(message, code="invalid_option")
        if plots and Path(plots).is_file():
            raise InputError(
                f"{format_option('plots')} takes a directory, and this is a file.", plots, code="invalid_option"
            )
        if ontology and gene_sets is None:
            raise InputError(
                f"{format_option('ontology')} requires {format_option('gene_sets')}.", code="invalid_option"
            )
        if evaluation is None:
            ranking = self._read_ranking(run)
            ranking, network = fill_disease_names(ranking, self._get_run_network(ranking))
            explainer = Explainer(network, ranking)
            if isinstance(ranking, LociRanking):
                if gene_sets is not None:
                    message = f"A report on loci has no enrichment. Remove {format_option('gene_sets')}."
                    raise InputError(message, code="invalid_option")
                page = build_loci_report(network, ranking, explainer.explain_nodes)
            else:
                enrichment = None if gene_sets is None else self.enrich(gene_sets, run=ranking, ontology=ontology)
                unlinked = None if explainer.method.predicts_links else self._rank_unlinked_genes(ranking, network, top)
                page = build_run_report(network, ranking, explainer.explain_nodes, top, enrichment, unlinked)
        else:
            sources = list(evaluation) if isinstance(evaluation, list | tuple) else [evaluation]
            if gene_sets is not None:
                sources.append(self.enrich(gene_sets, run=run, ontology=ontology, part="quartiles"))
            elif run is not None:
                advice = f"Remove {format_option('run')} or {format_option('evaluation')}."
                raise InputError(f"A report is about a run or about evaluations. {advice}", code="invalid_option")
            page = build_evaluation_report([*map(load_evaluation, sources)])
        page.write(path)
        if plots:
            page.save_plots(Path(plots), plot_format)
        return path

    @wrap_public_call
    def subnetwork(self, run: str | Ranking | None = None, *, top: int = 20, out: File | None = None) -> Subnetwork:
        """Return a run's seeds and top nodes with the edges among them, as two tables.

        Args:
            run: A ranking, or a stored run's name. By default, the latest.
            top: How many nodes of each type, in addition to the seeds.
            out: Also write a `.graphml` or `.sif` file; or with `.tsv` or `.jsonl`, a pair of KGX files.

        >>> graph.subnetwork(top=1).nodes["id"].tolist()
        ['A', 'B', 'P1']
        """
        paths = (
            [self._check_out(path, extensions=[path.suffix.lower()]) for path in list_output_files(Path(out))]
            if out
            else []
        )
        ranking = self._read_ranking(run)
        subnetwork = Subnetwork.from_ranking(self._get_run_network(ranking), ranking, top)
        if out:
            subnetwork.write(Path(out))
            log.info("file_written", f"Wrote {' and '.join(map(str, paths))}.", path=str(paths[0]))
        return subnetwork

    def _rank_unlinked_genes(self, ranking: Ranking, network: Network, top: int) -> pd.DataFrame | str:
        """The genes without a known disease, ranked by `learned` from the same terms; or else the reason."""
        run, linked_genes = ranking.run, network.nodes["id"][network.links[:, 0]]
        try:
            ranker = self.ranker(
                method="learned", within=run.within, permutations=0, skip_unknown=True, allow_disjoint=True
            )
            is_rankable = ranker.network.get_type_mask("gene") & ~ranker.network.is_ambiguous
            genes = ranker.network.nodes[is_rankable][["type", "id"]]
            if run.candidates:
                absent_genes = pd.DataFrame({"id": [gene for gene, *_ in run.outside], "weight": 1.0})
                genes = pd.concat([run.candidates.to_frame(), absent_genes])
            if (genes := genes[~genes["id"].isin(linked_genes)].assign(type="gene")).empty:
                return "Every gene here already has a known disease."
            return ranker.rank(run.seeds.to_frame(), candidates=genes).head(top)[["rank", "id", "name", "score"]]
        except InputError as error:
            log.info("unlinked_genes_unranked", f"The report cannot rank the genes that have no known disease. {error}")
            return "They cannot be ranked on this graph, which needs interactions or evidence about genes for that."

    def _get_run_network(self, ranking: Ranking) -> Network:
        prepared = find_cached_ranker(self._source, ranking.run)
        return prepared.network if prepared else self._export_run_network(ranking)

    def _export_run_network(self, ranking: Ranking) -> Network:
        """The network that the ranking was made on. It must be unchanged."""
        run = ranking.run
        selection = NetworkSelection.from_record(run, has_evidence=get_ranking_method(ranking).uses_evidence)
        if set(selection.layers) <= set(self.store.list_layer_names()):
            network = restrict_network(self._source.export_layers(selection), selection.within)
            if network.checksum == run.network:
                return network
        name = run.name or "this run"
        command = format_usage(shlex.join(["kgrank", "rank", f"--repeat={name}"]), f"graph.repeat({name!r})")
        if isinstance(ranking, LociRanking):
            command = format_usage("kgrank loci", "graph.loci()")
        raise InputError(
            f"The layers have changed since {name!r} was ranked. To rank on the current layers as a new run, "
            f"keeping this one: {command}",
            code="stale_run",
            run=run.name,
        )
