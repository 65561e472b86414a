"""From seeds to ranks and p-values, for any method. A single ranking is a batch of one."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kg.core.known_links import KnownLinks
from kg.core.network import Network
from kg.core.ranks import compute_ranks_by_type, select_top
from kg.core.seeds import Seeds
from kg.core.statistics import compute_q_values
from kg.errors import InputError
from kg.methods.base import NodeScores, Scorer
from loaders import Task, check_cancelled, map_blocks

from .null_sampling import Strata
from .rank_permutation import ObservedRanks, PValues, run_rank_tests
from .request import Request
from .score_permutation import GroupedQuery, run_score_tests, split_seeds
from .sensitivity import TOP_NODE_COUNT, LeaveOneOutScores, RankingDiagnostics


class Query(NamedTuple):
    seeds: Seeds
    candidates: Seeds | None = None  # with the weights that multiply their scores; by default, every node
    absent_genes: Mapping[str, str | None] | None = None  # by ID, the names of candidates that are in no layer


class QueryResult(NamedTuple):
    """The ranked nodes, by type and then by rank. It is empty if the method can use none of the seeds."""

    nodes: NDArray[np.intp]
    ranks: NDArray[np.float64]
    scores: NDArray[np.float64]
    unused_seeds: dict[str, NDArray[np.intp]]  # by method, since a consensus has several
    unreached_score: float
    precision: str
    is_known: NDArray[np.bool_] | None  # already linked to a seed; None unless the method `predicts_links`
    p_values: PValues | None = None
    absent_genes: Mapping[str, str | None] | None = None
    last_rank: float = 0  # shared by the absent and the unreached genes
    diagnostics: RankingDiagnostics | None = None


class Engine:
    """Thread-safe, and independent of names and stores, so that it can be sent to a cluster."""

    def __init__(self, network: Network, request: Request):
        self.network, self.request = network, request
        self.ranked_mask, self.strata = request.method.get_ranked_mask(network), Strata(network)
        self.offsets, self.known_links = request.significance.compute_offsets(network), KnownLinks(network)

    def __reduce__(self) -> tuple[Any, ...]:
        """Each worker prepares its own scorer."""
        return type(self), (self.network, self.request)

    @cached_property
    def scorer(self) -> Scorer:
        return self.request.method.prepare(self.network)

    def rank_queries(self, queries: Sequence[Query], top: int | None = None) -> list[QueryResult]:
        """With `top`, only that many nodes of each type, and no unreached node."""
        scorer = self.scorer

        def rank_block(block: Sequence[Query]) -> list[tuple[QueryResult, ObservedRanks]]:
            is_filtered = self.request.without_known or any(query.candidates is not None for query in block)
            node_count = None if is_filtered or top is None else top + len(self.network.ambiguous_genes)
            block_scores = scorer.compute_top_scores([query.seeds for query in block], node_count)
            return [self._rank_nodes(query, scores, top) for query, scores in zip(block, block_scores, strict=True)]

        blocks = map_blocks(rank_block, queries, scorer.top_block_size or scorer.block_size, "Ranking", scorer.threads)
        results, observed = map(list, zip(*chain.from_iterable(blocks), strict=True))
        if self.request.has_p_values:
            indices = [index for index, result in enumerate(results) if len(result.nodes)]
            all_p_values = self._compute_p_values([observed[index] for index in indices])
            for index, p_values in zip(indices, all_p_values, strict=True):
                results[index] = results[index]._replace(p_values=p_values)
        return results

    def rank_with_diagnostics(self, query: Query) -> QueryResult:
        """With q-values, seed coherence and leave-one-out sensitivity, which are too slow for a batch."""
        check_cancelled()
        (scores,) = self.scorer.compute_top_scores([query.seeds], None)
        result, observed = self._rank_nodes(query, scores, None)
        if not (self.request.has_p_values and len(result.nodes)):
            return result
        # Both computations have single-threaded steps, so they run concurrently.
        sensitivity = Task(self._compute_sensitivity, query, scores, result, observed.is_reached)
        (p_values,) = self._compute_p_values([observed])
        q_values = compute_q_values(p_values.values) if self.request.method.is_walk else None
        return result._replace(p_values=p_values, diagnostics=sensitivity.get_result()._replace(q_values=q_values))

    def _compute_sensitivity(
        self, query: Query, scores: NodeScores, result: QueryResult, is_reached: NDArray[np.bool_]
    ) -> RankingDiagnostics:
        type_codes = self.network.type_codes[result.nodes]
        index_in_type = np.arange(len(type_codes)) - type_codes.searchsorted(type_codes)
        top_indices = np.flatnonzero((index_in_type < TOP_NODE_COUNT) & is_reached)
        leave_one_out = LeaveOneOutScores(
            self.network, self.scorer, query.seeds, self.ranked_mask, result.nodes[top_indices]
        )
        dependencies = leave_one_out.compute_score_dependencies(
            scores.scores, self.get_eligible_mask(query), self._get_weights(query)
        )
        ranks, descriptions = np.full(len(type_codes), np.nan), np.full(len(type_codes), None)
        for index, (rank, dependency) in zip(top_indices, dependencies, strict=True):
            ranks[index], descriptions[index] = rank, dependency.text
        return RankingDiagnostics(
            leave_one_out.compute_coherence(self.strata.get_node_strata()), None, ranks, descriptions
        )

    def _compute_p_values(self, queries: Sequence[ObservedRanks]) -> list[PValues]:
        """By the score permutation test where it applies, and otherwise by the rank permutation test."""
        context, settings = (self.strata, self.scorer), self.request.significance
        grouped = {}
        if self.request.method.is_walk and not settings.has_offset:
            for index, query in enumerate(queries):
                if len(groups := split_seeds(*context, query.seeds, settings)) > 1:
                    grouped[index] = GroupedQuery(query, groups)
        ungrouped = [query for index, query in enumerate(queries) if index not in grouped]
        by_score = iter(run_score_tests(*context, list(grouped.values()), settings))
        by_rank = iter(run_rank_tests(*context, ungrouped, settings))
        return [next(by_score if index in grouped else by_rank) for index in range(len(queries))]

    def get_eligible_mask(self, query: Query) -> NDArray[np.bool_]:
        """The candidates that are not seeds, and are of a type that the method ranks."""
        is_eligible = self.ranked_mask.copy()
        if query.candidates is not None:
            is_listed = np.zeros(len(is_eligible), bool)
            is_listed[query.candidates.nodes] = True
            is_unfiltered = self.request.method.get_unfiltered_mask(self.network)
            is_eligible &= is_listed if (is_listed & is_unfiltered).any() else is_listed | is_unfiltered
        if self.request.without_known:
            is_eligible &= ~self.known_links.find_known_nodes(query.seeds.nodes)
        is_eligible[query.seeds.nodes] = False
        return is_eligible

    def _rank_nodes(self, query: Query, node_scores: NodeScores, top: int | None) -> tuple[QueryResult, ObservedRanks]:
        network, method, seeds = self.network, self.request.method, query.seeds
        is_usable, unreached_score = self.scorer.find_usable_seeds(seeds), self.scorer.unreached_score
        keep_mask = self.get_eligible_mask(query)[node_scores.nodes] & is_usable.any()
        if top is not None:
            keeps_genes = query.candidates is not None and method.keeps_all_candidates
            is_kept_gene = keeps_genes and network.get_type_mask("gene")[node_scores.nodes]
            keep_mask &= (node_scores.scores > unreached_score) | is_kept_gene
        nodes, scores = node_scores.nodes[keep_mask], node_scores.scores[keep_mask]
        if query.candidates is not None and (query.candidates.weights != 1).any():
            if unreached_score < 0:
                raise InputError(
                    f"The scores of {method.name} can be negative, so candidates cannot have weights. "
                    "Remove that column."
                )
            scores = scores * self._get_weights(query)[nodes]

        order, ranks = self._sort_by_type(nodes, scores, top)
        is_known = self.known_links.find_known_nodes(seeds.nodes)[nodes[order]] if method.predicts_links else None
        unused_seeds = {
            name: seeds.nodes[~scorer.find_usable_seeds(seeds)] for name, scorer in self.scorer.components.items()
        } or {method.name: seeds.nodes[~is_usable]}
        result = QueryResult(
            nodes[order], ranks, scores[order], unused_seeds, unreached_score, node_scores.precision, is_known
        )
        if query.absent_genes and len(nodes):
            gene_scores = scores[network.get_type_mask("gene")[nodes]]
            result = self._add_absent_genes(result, query.absent_genes, gene_scores, top)

        # A p-value is about a node's rank among all of its type, whatever the candidates.
        if (query.candidates is not None or self.request.without_known) and self.request.has_p_values:
            ranks = compute_ranks_by_type(network, node_scores.scores[None], [seeds])[0, result.nodes]
        elif network.ambiguous_genes:
            ambiguous_scores = node_scores.scores[network.is_ambiguous[node_scores.nodes]]
            higher_counts = (ambiguous_scores[:, None] > result.scores).sum(0)
            ranks = ranks + network.get_type_mask("gene")[result.nodes] * higher_counts
        return result, ObservedRanks(seeds, result.nodes, ranks, result.scores > unreached_score)

    def _sort_by_type(
        self, nodes: NDArray[np.intp], scores: NDArray[np.float64], top: int | None
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The indices of each type's `top` nodes, and their ranks."""
        orders, type_ranks = [], []
        for span in self.network.spans.values():
            start, stop = nodes.searchsorted([span.start, span.stop])
            order, ranks = select_top(scores[start:stop], top)
            orders.append(start + order)
            type_ranks.append(ranks)
        return np.concatenate(orders), np.concatenate(type_ranks)

    def _get_weights(self, query: Query) -> NDArray[np.float64]:
        weights = np.ones(len(self.network))
        if query.candidates is not None:
            weights[query.candidates.nodes] = query.candidates.weights
        return weights

    def _add_absent_genes(
        self, result: QueryResult, genes: Mapping[str, str | None], gene_scores: NDArray[np.float64], top: int | None
    ) -> QueryResult:
        reached_count = np.count_nonzero(gene_scores > result.unreached_score)
        last_rank = float(reached_count + 1 + len(gene_scores) + len(genes)) / 2
        is_last = self.network.get_type_mask("gene")[result.nodes] & (result.scores <= result.unreached_score)
        genes = dict(list(genes.items())[: None if top is None else max(0, top - len(gene_scores))])
        return result._replace(
            ranks=np.where(is_last, last_rank, result.ranks), absent_genes=genes, last_rank=last_rank
        )
