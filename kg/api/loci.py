"""The method of a graph that ranks the genes at a study's loci."""

from kg.core.overlap import check_overlap
from kg.core.resolver import Resolver, to_seeds
from kg.core.results import LOCUS_COLUMNS, Ranking
from kg.core.seeds import Seeds
from kg.errors import InputError, format_option
from kg.methods.parameters import Parameters
from kg.output.files import File
from kg.ranking.request import Names, to_names
from kg.ranking.selection import NetworkSelection
from loaders import ColumnOptions, NodeList, RowConditions, Source, read_seeds
lazy from kg.studies.runs import build_loci_ranking, resolve_study_genes
lazy from kg.studies.scoring import Loci, LocusScorer
lazy from loaders import StudyFile

from .base import GraphBase
from .decorators import wrap_public_call
from .inputs import resolve_sources
from .table_options import Sheets, add_table_options


class LociMethods(GraphBase):
    @wrap_public_call
    @add_table_options
    def loci(
        self,
        study: Source,
        *,
        seeds: NodeList | None = None,
        positions: Source | None = None,
        snp_build: str | None = None,
        gene_build: str | None = None,
        threshold: float | None = None,
        reach: int = 500_000,
        trait: str | None = None,
        layer: Names = None,
        param: Parameters | None = None,
        skip_unknown: bool = False,
        allow_disjoint: bool = False,
        name: str | None = None,
        save: bool | None = None,
        out: File | None = None,
        column: ColumnOptions | None = None,
        where: RowConditions | None = None,
        sheet: Sheets | None = None,
        preview: bool = False,
    ) -> Ranking:
        """Rank the genes at each locus of a study, and save the result as a run. Ranks run from 1 within a locus.

        Args:
            study: Gene-level results; or lead variants, GWAS Catalog rows, summary statistics or BED intervals.
            seeds: Known genes, or a disease.
            positions: Gene positions, as a GTF, MAGMA's gene.loc or a table, unless the study has them.
            snp_build: The genome build of the variants or intervals, if their file does not state it.
            gene_build: The same for the genes.
            threshold: The p-value that makes a locus. By default 5e-8 for variants, and 0.05 over their number for
                genes.
            reach: How many bases a locus extends on each side of its lead.
            trait: Keep only the rows whose trait has these words.
            layer: The layers and attributes to use. By default, all.
            param: The weights `own`, `study`, `described` and `seeded`, and the regression's `penalty`.
            skip_unknown: Skip the seeds that are not in the graph.
            allow_disjoint: Accept layers that share almost no nodes.
            name: The run's name. It replaces a run of that name. By default, `run-1`, `run-2` and so on.
            save: Whether to save the ranking as a run. By default it is, except to an attached graph.
            out: Also write `locus id name rank score` to this file.
            column: The column of each role in a table, by name or number, as in `{"id": "Gene"}`.
            where: Conditions that a table's rows must meet, such as "padj<0.1" or "cluster=T".
            sheet: The sheet of a workbook.
            preview: Only read the tables, and return a `Table` of their columns' roles.

        >>> genes = pd.DataFrame({"gene": [*"ABCD"], "chr": [1, 1, 2, 2], "start": 1, "stop": 9})
        >>> graph.loci(genes.assign(p=[1e-9, 0.1, 1, 1]))["id"].tolist()
        ['A', 'B']
        """
        if threshold is not None and not 0 < threshold <= 1:
            raise InputError(f"{format_option('threshold')} must be in (0, 1], got {threshold}.", code="invalid_option")
        if reach < 0:
            raise InputError(f"{format_option('reach')} must be at least 0, got {reach}.", code="invalid_option")
        method, layers, store = Loci(**dict(param or {})), to_names(layer), self._source.store
        destinations = self._check_destinations(name, save, out, study, seeds, positions)
        network = self._source.export_layers(NetworkSelection.from_names(layers, has_evidence=True))
        check_overlap(network, allow_disjoint=allow_disjoint)
        resolver, seed_nodes = Resolver(network, store), Seeds.from_nodes([])
        if seeds is not None:
            entries = read_seeds(resolve_sources(store, seeds), resolver.resolve_nodes)
            seed_nodes = to_seeds(resolver.resolve_seeds(entries, skip_unknown=skip_unknown))
        genes = StudyFile(study, positions, snp_build, gene_build, threshold, reach, trait).read(resolver.resolve_nodes)
        scorer = LocusScorer(network, method, resolve_study_genes(genes, resolver), seed_nodes)
        ranking = build_loci_ranking(scorer, seed_nodes, allow_disjoint=allow_disjoint, layers_were_named=bool(layers))
        ranking.run.name = name
        destinations.write_ranking(ranking, LOCUS_COLUMNS)
        return ranking
