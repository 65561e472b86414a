"""A network and a method, prepared to answer many queries."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kg.core.network import Network
from kg.core.records import RunRecord
from kg.core.resolver import ResolvedEntry, Resolver, group_by_query, to_seeds
from kg.core.results import Ranking
from kg.core.seeds import Seeds
from kg.core.terms import list_feature_layers
from kg.errors import InputError, format_list, format_option, log
from kg.methods.base import Scorer
from kg.methods.match import Match
from loaders import Entry, Notice, defer_notices, extract_prefixes, record_notices
lazy from kg.core.gene_sets import GeneSets

from . import notices
from .annotation_layers import AnnotationLayers
from .assembly import build_ranking
from .engine import Engine, Query
from .request import Request, build_recorded_method
from .selection import NetworkSelection, NetworkSource
lazy from .modules import assign_modules

MIN_CANDIDATE_WEIGHT = 1e-30  # keeps a candidate of weight 0 for a method that `keeps_all_candidates`


class PreparedRanker:
    """Thread-safe. It reads the store again only for annotation layers and identifier tables, and once for each."""

    def __init__(self, network: Network, request: Request, source: NetworkSource):
        self.network, self.request, self.source = network, request, source
        self.resolver, self.engine = Resolver(network, source.store), Engine(network, request)
        is_default_walk = not (request.selection.layers or request.method.uses_evidence)
        self.annotations = AnnotationLayers(source.source, list(network)) if is_default_walk else None
        self._lock = threading.Lock()
        self._preparation_notices: list[Notice] | None = None
        # By the annotation layers that they add; None for the one that uses `match`.
        self._variants: dict[tuple[str, ...] | None, PreparedRanker] = {}

    def prepare_scorer(self) -> Scorer:
        """Every call emits the notices of the preparation, so that a result's notices do not depend on the cache."""
        with self._lock:
            if self._preparation_notices is None:
                with record_notices() as preparation_notices:
                    scorer = self.engine.scorer
                self._preparation_notices = preparation_notices
                return scorer
        for notice in self._preparation_notices:
            log.emit(notice)
        return self.engine.scorer

    def load_snapshot(self) -> None:
        """Read all that a query may need, so that no query waits for the store or sees a later state of it."""
        self.prepare_scorer()
        _ = self.resolver.identifiers
        if self.annotations:
            self.annotations.load_snapshot()

    def rank(self, seeds: Sequence[Entry], candidates: Sequence[Entry] | None = None) -> Ranking:
        with defer_notices() as deferred:
            ranker, resolved_seeds = self._resolve_seeds(seeds)
            ranking = ranker._select_method([to_seeds(resolved_seeds)])._rank_resolved(resolved_seeds, candidates)
            for notice in notices.list_reliability_notices(ranking):
                deferred.insert(0 if notice.level == "warning" else len(deferred), notice)
        return ranking

    def _rank_resolved(self, seeds: list[ResolvedEntry], candidates: Sequence[Entry] | None) -> Ranking:
        query, method = Query(to_seeds(seeds)), self.request.method
        if candidates is not None:
            query = self._build_query(query.seeds, self._resolve_candidates(candidates))
        if not self.engine.get_eligible_mask(query).any():
            raise InputError(
                f"There is nothing for {method.name} to rank: each candidate is a seed, or of a type that it skips.",
                code="insufficient_data",
            )
        scorer = self.prepare_scorer()
        if not scorer.find_usable_seeds(query.seeds).any():
            raise InputError(
                f"{method.name} can use none of these seeds ({format_list(self.network.labels[query.seeds.nodes])}). "
                f"Give it {method.expected_seeds}.",
                code="insufficient_data",
            )
        component_scores = scorer.compute_component_scores(query.seeds)
        result = self.engine.rank_with_diagnostics(query)
        ranking = build_ranking(self.engine, query, result, component_scores)
        ranking.run.seeds_as_typed = {
            seed.entry.text: seed.matches[0].id if seed.node >= 0 else None
            for seed in seeds
            if not seed.entry.is_excluded
        }
        notices.report_result(self.engine, query, result, component_scores)
        return ranking

    def add_modules(self, ranking: Ranking, read_sets: Callable[[Resolver], GeneSets] | None = None) -> None:
        """Add the column `module`. Without `read_gmt_sets`, the graph's annotations name the modules."""
        graph = self.source.export_layers(NetworkSelection(has_evidence=read_sets is None))
        network = graph.with_layers(
            layer for layer in graph.layers if layer.between != ("gene", "gene") or layer.name in ranking.run.layers
        )
        gene_sets = read_sets(Resolver(network, self.source.store)) if read_sets else None
        ranking["module"], ranking.run.modules = assign_modules(ranking, network, gene_sets), True

    def resolve_queries(self, entries: Sequence[Entry] | None) -> tuple[PreparedRanker, dict[str, Seeds]]:
        """The ranker for these queries, and those that have a known seed. None gives a query for each disease."""
        if entries is None:
            ranker, seed_sets = self, self._list_disease_queries()
        else:
            ranker, resolved_seeds = self._resolve_seeds(entries)
            seed_sets = {name: to_seeds(seeds) for name, seeds in group_by_query(resolved_seeds).items()}
            if empty := [name for name, seeds in seed_sets.items() if not len(seeds.nodes)]:
                message = f"Left out {format_list(empty, len(empty))}: none of their seeds is known."
                log.warning("queries_skipped", message, queries=empty)
            seed_sets = {name: seeds for name, seeds in seed_sets.items() if len(seeds.nodes)}
        return ranker._select_method(list(seed_sets.values())), seed_sets

    def build_queries(self, seed_sets: Mapping[str, Seeds], candidates: Sequence[Entry] | None) -> dict[str, Query]:
        """Each query gets the candidates that name it, and those that name no query."""
        if candidates is None:
            return {name: Query(seeds) for name, seeds in seed_sets.items()}
        query_names = {entry.query for entry in candidates}
        if "" not in query_names and (missing := [name for name in seed_sets if name not in query_names]):
            raise InputError(
                f"The candidates' group column does not name {format_list(missing)}. Give each query some."
            )
        if unknown := sorted(query_names - {"", *seed_sets}):
            message = f"The candidates of {format_list(unknown)} are ignored: there are no such queries."
            log.warning("candidates_ignored", message, queries=unknown)
        by_query = group_by_query(self._resolve_candidates(candidates))
        shared = by_query.pop("", [])
        shared_query = self._build_query(Seeds.from_nodes([]), shared)
        return {
            name: self._build_query(seeds, [*by_query[name], *shared])
            if name in by_query
            else shared_query._replace(seeds=seeds)
            for name, seeds in seed_sets.items()
        }

    def find_ranker(self, run: RunRecord) -> PreparedRanker | None:
        """This ranker or a variant of it, if that has the run's network and method."""
        for ranker in self._walk_variants():
            method, is_explicit = ranker.request.method, ranker.request.selection.is_explicit
            has_network = ranker.network.checksum == run.network and is_explicit == run.layers_were_named
            if (
                has_network
                and method.name == run.method
                and method.model_dump() == build_recorded_method(run).model_dump()
            ):
                return ranker
        return None

    def _walk_variants(self) -> Iterator[PreparedRanker]:
        yield self
        for variant in list(self._variants.values()):
            yield from variant._walk_variants()

    def _resolve_seeds(self, entries: Sequence[Entry]) -> tuple[PreparedRanker, list[ResolvedEntry]]:
        """The ranker whose layers hold these seeds, and the seeds in its network."""
        if seed_type := self.request.seed_type:
            entries = [entry._replace(type=seed_type) for entry in entries]
        seeds = self.resolver.resolve_entries(entries)
        if self.annotations and (layers := self.annotations.find_layers(seeds)):
            message = f"The seeds include annotations, so the layers {format_list(layers, 30)} are added."
            log.info("annotation_layers_added", message, layers=list(layers))
            return self._get_annotation_ranker(self.annotations, layers)._resolve_seeds(entries)
        if seed_type and seed_type not in self.network.ids:
            raise InputError(
                f"{format_option('seed_type')}: there is no {seed_type} in the selected layers. "
                f"Choose from {format_list(self.network.ids)}.",
                code="invalid_option",
            )
        for method in self.request.method.components:
            if not method.uses_seed_weights and len({entry.weight for entry in entries}) > 1:
                log.warning("seed_weights_ignored", f"{method.name} ignores the seeds' weights.", method=method.name)
        return self, self.resolver.check_seeds(seeds, skip_unknown=self.request.skip_unknown)

    def _get_annotation_ranker(self, annotations: AnnotationLayers, layers: tuple[str, ...]) -> PreparedRanker:
        if layers not in self._variants:
            assert annotations.network
            selection = self.request.selection._replace(layers=(*self.network, *layers), is_explicit=True)
            network = annotations.network.select_layers(selection.layers)
            network = network if selection.within is None else network.restrict_to_genes(self.network.ids["gene"])
            ranker = PreparedRanker(network, replace(self.request, selection=selection), self.source)
            self._variants.setdefault(layers, ranker)
        return self._variants[layers]

    def _get_match_ranker(self) -> PreparedRanker:
        if None not in self._variants:
            request = replace(self.request, method=Match(), is_default_method=False)
            ranker = PreparedRanker(self.network, request, self.source)
            ranker.resolver = self.resolver
            self._variants.setdefault(None, ranker)
        return self._variants[None]

    def _select_method(self, seed_sets: Sequence[Seeds]) -> PreparedRanker:
        """By default, seeds that are all a patient's features are ranked by `match`."""
        ranker = self
        if self.request.is_default_method and all(self._feature_mask[seeds.nodes].all() for seeds in seed_sets):
            advice = f"For the random walk, pass {format_option('method', self.request.method.name)}."
            log.info("method_selected", f"Every seed is a term, so the method is `match`. {advice}", method=Match.name)
            ranker = self._get_match_ranker()
        method = ranker.request.method
        if self.request.without_known and not method.predicts_links:
            raise InputError(
                f"{format_option('without_known')} does not apply to {method.name}, which ranks genes only through "
                f"known diseases. For new genes, use {format_option('method', 'learned')}.",
                code="invalid_option",
            )
        for component in method.components:
            if not component.uses_excluded and any(len(seeds.excluded) for seeds in seed_sets):
                log.warning("excluded_ignored", f"{component.name} ignores excluded features.", method=component.name)
        return ranker

    @cached_property
    def _feature_mask(self) -> NDArray[np.bool_]:
        """The terms of a vocabulary that annotates diseases."""
        network, mask = self.network, np.zeros(len(self.network), bool)
        if layers := [layer for layer in list_feature_layers(network) if "term" in layer.between]:
            prefixes = extract_prefixes(network.ids["term"])
            linked_terms = np.concatenate([layer.edges[layer.between.index("term")] for layer in layers])
            mask[network.spans["term"]] = prefixes.isin(prefixes[np.unique(linked_terms)].unique())
        return mask

    def _resolve_candidates(self, entries: Sequence[Entry]) -> list[ResolvedEntry]:
        if any(entry.weight != 1 for entry in entries):
            log.info("candidates_weighted", "Each candidate's score is multiplied by its weight.")
        return self.resolver.resolve_list(entries, "candidates", keep_all=self.request.method.keeps_all_candidates)

    def _build_query(self, seeds: Seeds, candidates: Sequence[ResolvedEntry]) -> Query:
        if self.request.method.keeps_all_candidates:
            candidates = [
                ResolvedEntry(entry._replace(weight=entry.weight or MIN_CANDIDATE_WEIGHT), matches)
                for entry, matches in candidates
            ]
        return Query(seeds, to_seeds(candidates), self.resolver.list_absent_genes(candidates))

    def _list_disease_queries(self) -> dict[str, Seeds]:
        nodes = np.flatnonzero(self.network.get_type_mask(self.network.disease_type))
        if not len(nodes):
            raise InputError("The selected layers have no phenotypes to rank from.", code="insufficient_data")
        names = self.network.nodes["id"][nodes].tolist()
        return {name: Seeds(node, np.ones(1)) for name, node in zip(names, nodes[:, None], strict=True)}
