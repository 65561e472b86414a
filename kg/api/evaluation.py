"""The methods of a graph that evaluate a ranking method or test a ranking."""

from collections.abc import Mapping, Sequence
from typing import Any

from kg.core.results import Evaluation, Ranking, Table
from kg.methods.base import Method
from kg.methods.parameters import Parameters, collect_settings
from kg.output.files import File
from kg.ranking.request import Names, to_names
from kg.ranking.selection import NetworkSelection
from loaders import ColumnOptions, NodeList, RowConditions, Source, drop_none_values
lazy from kg.evaluation import PROTOCOLS, run_protocol
lazy from kg.evaluation.enrichment import Enrichment

from .base import GraphBase, TextList
from .decorators import wrap_public_call
from .inputs import apply_within, resolve_sources
from .table_options import Sheets, add_table_options


class EvaluationMethods(GraphBase):
    @wrap_public_call
    @add_table_options
    def evaluate(
        self,
        protocol: str,
        seeds: NodeList | None = None,
        *,
        cases: Source | None = None,
        layer: Names = None,
        within: NodeList | None = None,
        method: str | Method | Sequence[str | Method] | None = None,
        param: Parameters | None = None,
        sweep: Mapping[str, Any] | None = None,
        rng: int = 0,
        skip_unknown: bool = False,
        allow_disjoint: bool = False,
        scheduler: str | None = None,
        holdout: str | None = None,
        folds: int | None = None,
        compare_layers: bool = False,
        unlinked_only: bool = False,
        candidates: NodeList | None = None,
        one_at_a_time: bool = False,
        permutations: int | None = None,
        predict: str | None = None,
        test_links: Source | None = None,
        test_terms: Source | None = None,
        test_ontology: File | None = None,
        sample: int | None = None,
        gene_seeds_only: bool = False,
        size: int | None = None,
        confirmed: NodeList | None = None,
        snps: Source | None = None,
        positions: Source | None = None,
        snp_build: str | None = None,
        gene_build: str | None = None,
        top: int | None = None,
        flank: int | None = None,
        gene_sets: Source | None = None,
        ontology: File | None = None,
        column: ColumnOptions | None = None,
        where: RowConditions | None = None,
        sheet: Sheets | None = None,
        preview: bool = False,
    ) -> Evaluation:
        """Compare methods, settings or layers by an evaluation protocol. It stores nothing.

        Args:
            protocol: "seeds", "links", "cases", "bias", "gwas" or "network". A keyword that it does not take is
                refused.
            seeds: For seeds, gwas and network: the known genes and phenotypes.
            cases: For cases: solved patients, as a table or as phenopackets in a directory or a Cohort.
            layer: The layers to use. By default all, but annotations and attributes only for `learned`.
            within: Restrict the network to these genes, as in `rank`.
            method: One or several names or method objects, to compare with the baselines `degree` and chance. By
                default, `rwr-mh`.
            param: Parameters for the methods that have them, or for one method as in "idlp.alpha".
            sweep: Parameters, each with the values to try.
            rng: The seed of the random number generator.
            skip_unknown: Skip the seeds that are not in the graph.
            allow_disjoint: Accept layers that share almost no nodes.
            scheduler: The address of a Dask scheduler to run on.
            holdout: "gene" hides all of a gene's links, the default for seeds. "link" hides only those to the seeds,
                the default for links.
            folds: For seeds and links: hide the links of this many groups of cases at once.
            compare_layers: For seeds and links: also try aggregated, single and left-out layers.
            unlinked_only: For seeds and links: rank only against genes that have no links.
            candidates: For seeds, links and cases: rank only against these genes.
            one_at_a_time: For seeds: rank the other seeds from each one alone.
            permutations: With that, keep only the significant ranks. For bias, the random seed sets: by default 1,000.
            predict: For links: the layer between two types whose links to hide. By default, those of genes and
                diseases.
            test_links: For links: a later release of the links, for a time split.
            test_terms: With that, the later annotations of diseases, to test only the genes that had no link.
            test_ontology: With those, the later ontology, which leads from new terms to old ones.
            sample: For links: test only this many.
            gene_seeds_only: For links: do not make the disease itself a seed.
            size: For bias: the genes in each random set. By default, 10.
            confirmed: For gwas: the genes that a study confirmed.
            snps: For gwas: summary statistics, with positions.
            positions: For gwas: gene positions, as a GTF or MAGMA's gene.loc.
            snp_build: For gwas: the SNPs' genome build, if their file does not state it.
            gene_build: For gwas: the same for the genes.
            top: For gwas: how many genes to look at. By default, 200.
            flank: For gwas: the bases on each side that count as a gene's. By default, 1,000.
            gene_sets: For network: sets or annotations whose modularity to test.
            ontology: For network: the OBO file of those annotations.
            column: The column of each role in a table, by name or number, as in `{"id": "Gene"}`.
            where: Conditions that a table's rows must meet, such as "padj<0.1" or "cluster=T".
            sheet: The sheet of a workbook.
            preview: Only read the tables, and return a `Table` of their columns' roles.

        >>> graph.evaluate("seeds", ["A", "B", "C"], method=["rwr-mh", "rwr"]).summary["method"].tolist()
        ['rwr-mh', 'rwr', 'degree', 'chance']
        """
        store, layers = self._source.store, to_names(layer)
        flags = {"skip_unknown": skip_unknown, "compare_layers": compare_layers, "unlinked_only": unlinked_only}
        flags |= {"one_at_a_time": one_at_a_time, "gene_seeds_only": gene_seeds_only}
        options = {name: True for name, is_set in flags.items() if is_set} | drop_none_values(
            seeds=resolve_sources(store, seeds),
            candidates=resolve_sources(store, candidates),
            confirmed=resolve_sources(store, confirmed),
            param=collect_settings(param) or None,
        )
        options |= drop_none_values(method=method, sweep=sweep, rng=rng, scheduler=scheduler, permutations=permutations)
        options |= drop_none_values(holdout=holdout, folds=folds, sample=sample, cases=cases, predict=predict)
        options |= drop_none_values(test_links=test_links, test_terms=test_terms, test_ontology=test_ontology)
        options |= drop_none_values(snps=snps, positions=positions, snp_build=snp_build, gene_build=gene_build)
        options |= drop_none_values(size=size, top=top, flank=flank, gene_sets=gene_sets, ontology=ontology)
        selected_protocol = PROTOCOLS.get_by_name(protocol)(**options)
        selection = NetworkSelection.from_names(layers, has_evidence=selected_protocol.uses_evidence)
        network, _ = apply_within(self._source, self._source.export_layers(selection), within)
        return run_protocol(selected_protocol, network, store, allow_disjoint)

    @wrap_public_call
    @add_table_options
    def enrich(
        self,
        gene_sets: Source,
        *,
        run: str | Ranking | None = None,
        part: str = "top",
        top: int | None = None,
        ontology: File | None = None,
        min_size: int = 3,
        evidence: TextList = None,
        exclude_evidence: TextList = None,
        aspect: TextList = None,
        column: ColumnOptions | None = None,
        where: RowConditions | None = None,
        sheet: Sheets | None = None,
        preview: bool = False,
    ) -> Table:
        """Find the gene sets that are over-represented in a part of a ranking.

        Args:
            gene_sets: Sets or annotations: GMT, GAF or a table.
            run: A ranking, or a stored run's name. By default, the latest.
            part: "top", "bottom" or "quartiles".
            top: How many genes the top or the bottom has. By default 200, or a quarter of all if that is fewer.
                For a run of loci, how many genes of each locus; by default 1.
            ontology: An OBO file, which names the terms and passes genes up to broader ones.
            min_size: Test only sets with at least this many ranked genes.
            evidence: The evidence codes to keep.
            exclude_evidence: The evidence codes to exclude.
            aspect: The aspects to keep, such as "P".
            column: The column of each role in a table, by name or number, as in `{"id": "Gene"}`.
            where: Conditions that a table's rows must meet, such as "padj<0.1" or "cluster=T".
            sheet: The sheet of a workbook.
            preview: Only read the tables, and return a `Table` of their columns' roles.

        >>> graph.enrich(pd.DataFrame({"gene": ["B", "C"], "term": "T1"}), top=2, min_size=2)["found"].tolist()
        [2]
        """
        filters = drop_none_values(evidence=evidence, exclude_evidence=exclude_evidence, aspect=aspect)
        options = drop_none_values(part=part, top=top, ontology=ontology, min_size=min_size)
        return Table(
            Enrichment(gene_sets=gene_sets, filters=filters, **options).analyse_ranking(
                self._read_ranking(run), self.store
            )
        )
