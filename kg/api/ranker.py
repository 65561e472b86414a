"""The public `Ranker`. Every ranking goes through it: it reads the inputs, and a `PreparedRanker` ranks them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Self

import pandas as pd

from kg.core.network import Network
from kg.core.overlap import check_overlap
from kg.core.records import RunRecord
from kg.core.results import Batch, Explanation, Ranking
from kg.errors import InputError, format_option
from kg.ranking.request import Names, Request, to_names
from kg.ranking.selection import NetworkSource
from loaders import (
    Entry,
    NodeList,
    Queries,
    Source,
    Task,
    defer_notices,
    read_candidates,
    read_node_list,
    read_queries,
    read_seeds,
    to_table_source,
)
lazy from kg.core.gene_sets import read_gene_sets
lazy from kg.explanation.explainer import Explainer
lazy from kg.ranking.batch import rank_batch
lazy from kg.ranking.ranker import PreparedRanker
lazy from kg.ranking.sinks import MemorySink, Sink

from .decorators import wrap_public_call
from .inputs import apply_within, resolve_sources


class Ranker:
    """Answers queries on one export of the layers, and is thread-safe. `Graph.ranker` creates one.

    Its rankings do not reflect later changes to the layers. It saves nothing: `Graph.save` does that.
    """

    def __init__(self, prepared: PreparedRanker):
        self.prepared, self._store = prepared, prepared.source.store

    @classmethod
    def from_request(
        cls,
        source: NetworkSource,
        request: Request,
        within: NodeList | None,
        *,
        uses_preset_seeds: bool = False,
        is_snapshot: bool = False,
    ) -> Self:
        """It reuses the export and the prepared method while the store's revision is unchanged."""
        warm_up = Task(request.method.warm_up)  # imports numba during the export
        try:
            exported = source.export_layers(request.selection)
        finally:
            warm_up.cancel_or_wait()
        network, genes = apply_within(source, exported, within)
        selection = request.selection._replace(within=genes)
        check_overlap(network, allow_disjoint=request.allow_disjoint)
        request = replace(request, selection=selection).with_preset(network, uses_preset_seeds=uses_preset_seeds)
        cache_key = network, request.cache_key, is_snapshot
        prepared = source.get_cached(cache_key, partial(PreparedRanker, network, request, source))
        if is_snapshot:
            prepared.load_snapshot()
        return cls(prepared)

    def __repr__(self) -> str:
        return f"<Ranker with {self.prepared.request.method.name} on {len(self.network):,} nodes>"

    @property
    def network(self) -> Network:
        return self.prepared.network

    @wrap_public_call
    def rank(
        self,
        seeds: NodeList | None = None,
        *,
        candidates: NodeList | None = None,
        excluded: NodeList | None = None,
        modules: bool = False,
        gene_sets: Source | None = None,
    ) -> Ranking:
        """Rank every node by its proximity to the seeds.

        Args:
            seeds: A list of IDs or names, a mapping from those to weights, a DataFrame, a file or a Cypher query.
            candidates: The only nodes to rank, in the same forms. By default, all.
            excluded: The features that a patient is known not to have.
            modules: Cluster the top 100 genes into modules, which the column `module` names.
            gene_sets: The gene sets that name the modules. By default, the graph's current annotations.

        >>> ranker = graph.ranker(permutations=0)
        >>> [ranker.rank([seed]).top(1)["id"].iloc[0] for seed in ("A", "C")]
        ['B', 'D']
        """
        if gene_sets is not None and not modules:
            message = f"{format_option('gene_sets')} requires {format_option('modules', True)}."
            raise InputError(message, code="invalid_option")
        if seeds is None:
            seeds = pd.DataFrame(preset.seeds, columns=["type", "id"]) if (preset := self.network.preset) else []
        with defer_notices():  # so that a warning about the whole ranking precedes those of the readers
            entries = self._read_entries(read_seeds, seeds) or []
            excluded_entries = self._read_entries(read_node_list, excluded) or []
            entries += [entry._replace(is_excluded=True, type="term") for entry in excluded_entries]
            ranking = self.prepared.rank(entries, self._read_entries(read_candidates, candidates))
        if modules:
            self.prepared.add_modules(ranking, None if gene_sets is None else partial(read_gene_sets, gene_sets))
        if gene_sets is not None:
            path = to_table_source(gene_sets).plain_path
            ranking.run.gene_sets = str(path.absolute()) if path else ""
        return ranking

    @wrap_public_call
    def rank_many(self, queries: Queries, *, candidates: NodeList | None = None, top: int = 20) -> Batch:
        """Return the top nodes of each of many queries, with a column `query`.

        Args:
            queries: A mapping from names to seeds, a GMT file, a table of cases, phenopackets in a directory or a
                Cohort, or "all" for each phenotype.
            candidates: The only nodes to rank. A column `query` gives each query its own.
            top: How many nodes of each type to keep for each query.

        >>> graph.ranker(permutations=0).rank_many({"first": ["A"], "second": ["C"]}, top=1)["id"].tolist()
        ['B', 'P1', 'D', 'P2']
        """
        return self._rank_batch(queries, candidates, top, MemorySink())

    @wrap_public_call
    def explain(self, ranking: Ranking, nodes: Names = None, *, top: int | None = None, paths: int = 5) -> Explanation:
        """Explain nodes' scores in one of this ranker's rankings, without another export.

        Args:
            ranking: A result of `rank`.
            nodes: Genes or phenotypes, ranked or not.
            top: Also explain this many of the top genes.
            paths: How many paths to give for each node.

        >>> ranker = graph.ranker(permutations=0)
        >>> ranker.explain(ranker.rank(["A"]), "C").query("part == 'path'")["through"].iloc[0]
        'A -[ppi 0.9]-> B -[ppi 0.4]-> C'
        """
        check_explained_nodes(nodes, top)
        if (prepared := self.prepared.find_ranker(ranking.run)) is None:
            raise InputError("This ranking has another network or method than the ranker. Call `graph.explain`.")
        explainer = Explainer(prepared.network, ranking, prepared.prepare_scorer())
        return explainer.build_table(to_names(nodes), prepared.resolver, top, paths)

    def _rank_batch(
        self, queries: Queries, candidates: NodeList | None, top: int, sink: Sink, scheduler: str | None = None
    ) -> Batch:
        is_every_disease = isinstance(queries, str) and queries == "all"
        entries = None if is_every_disease else self._read_entries(read_queries, queries) or []
        prepared, seed_sets = self.prepared.resolve_queries(entries)
        candidate_entries = self._read_entries(partial(read_candidates, queries=seed_sets), candidates)
        return rank_batch(prepared, prepared.build_queries(seed_sets, candidate_entries), top, sink, scheduler)

    def _read_entries(self, read: Callable[..., list[Entry]], source: object) -> list[Entry] | None:
        if source is None:
            return None
        return read(resolve_sources(self._store, source), self.prepared.resolver.resolve_nodes)


def check_explained_nodes(nodes: Names, top: int | None) -> None:
    if not (to_names(nodes) or top):
        raise InputError(f"Name a node to explain, or pass {format_option('top')}.", code="invalid_option")


def find_cached_ranker(source: NetworkSource, run: RunRecord) -> PreparedRanker | None:
    """A ranker of the store's current revision that has the run's network and method."""
    source.check_revision()
    return next(filter(None, (ranker.find_ranker(run) for ranker in source.list_cached(PreparedRanker))), None)
