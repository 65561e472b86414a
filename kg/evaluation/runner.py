"""Rank each case's targets with one method, on a network without the case's hidden links."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kg.core.network import Network, Pairs, compute_pair_keys
from kg.core.ranks import compute_ranks_among, compute_ranks_by_type
from kg.errors import log
from kg.methods.base import Method, Scorer
from kg.methods.cache import hold_training_lock
from kg.methods.subnetwork_scorer import prepare_scorer
from kg.ranking.null_sampling import Strata
from kg.ranking.rank_permutation import ObservedRanks, run_rank_tests
from kg.ranking.request import Significance
from loaders import map_blocks

from .splits import NO_PAIRS, Case

DEFAULT_FOLD_COUNT = 10
MAX_CASES_PER_BLOCK = 96  # the cases of a block share one matrix with proxy nodes
COLUMN_TYPES = {"case": int, "node": int, "rank": float, "candidates": int, "p_value": float, "has_usable_seed": bool}

type Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class CaseRunner:
    network: Network
    method: Method
    label: str
    folds: int | None = None  # k-fold cross-validation for every method, not only those that need training
    rng: int = 0
    permutations: int = 0
    unlinked_only: bool = False  # rank a gene only against genes without links
    candidate_mask: NDArray[np.bool_] | None = None  # rank a target only against these nodes
    links: Pairs | None = None  # all links between the evaluated node types; by default, genes and diseases

    def rank_cases(self, cases: Sequence[Case], partition: int = 0, partition_count: int = 1) -> pd.DataFrame:
        """A row for each target. The union of all partitions does not depend on `partition_count`."""
        # Cases with the same hidden links form a group, which is never split between folds.
        groups = pd.factorize(np.array([case.hidden.tobytes().hex() for case in cases], object))[0]
        group_count = groups.max() + 1
        folds = self.folds or (DEFAULT_FOLD_COUNT if self.method.requires_training and self.method.uses_links else 0)
        if group_count == 1 or (folds and group_count > folds):
            if group_count > 1 and not self.folds and not partition:
                message = f"{self.label} is trained once for each of {folds} folds, with that fold's links held out."
                log.info("cross_validation_folds", message, method=self.label, folds=folds)
            case_folds = (np.random.default_rng(self.rng).permutation(group_count) % max(1, folds))[groups]
            batches = [np.flatnonzero(case_folds == fold) for fold in np.unique(case_folds)]
            if group_count == 1 and not self.method.requires_training:
                batches = [batch for batch in np.array_split(batches[0], partition_count) if len(batch)]
            batches = batches[partition::partition_count]
            rows = [row for batch in batches for row in self._rank_fold(cases, batch.tolist())]
        else:
            indices = np.array_split(np.arange(len(cases)), partition_count)[partition]
            rows = self._rank_leave_one_out(cases, indices.tolist())
        return pd.DataFrame(sorted(rows), columns=list(COLUMN_TYPES)).astype(COLUMN_TYPES)

    def _rank_fold(self, cases: Sequence[Case], indices: Sequence[int]) -> Rows:
        """Hide the links of all these cases at once."""
        hidden = np.unique(np.concatenate([cases[index].hidden for index in indices]), axis=0)
        network = self.network.drop_pairs(hidden) if self.method.uses_links else self.network
        scorer = prepare_scorer(self.method, network) if self.method.uses_links else self._scorer

        def rank_block(block_indices: Sequence[int]) -> Rows:
            block = [self._drop_leaking_seeds(cases[index], hidden) for index in block_indices]
            scores = scorer.compute_scores([case.seeds for case in block])
            return self._build_rows(block_indices, block, scores, network, scorer)

        return self._collect_rows(rank_block, indices, scorer.block_size, 1 if self.permutations else scorer.threads)

    def _rank_leave_one_out(self, cases: Sequence[Case], indices: Sequence[int]) -> Rows:
        """Hide only each case's own links."""
        if self.method.uses_links and (
            self.method.requires_training or self.permutations or not self._scorer.can_hide_links
        ):
            # Each case needs its own network. The permutation test is already multithreaded.
            threads = None if self.method.requires_training else self._scorer.threads
            threads = 1 if self.permutations else threads
            # Its tasks inherit the lock, so the cases train in parallel.
            with hold_training_lock() if self.method.requires_training else nullcontext():
                return self._collect_rows(partial(self._rank_fold, cases), indices, 1, threads)
        scorer = self._scorer

        def rank_block(block_indices: Sequence[int]) -> Rows:
            block = [self._drop_leaking_seeds(cases[index], cases[index].hidden) for index in block_indices]
            seeds, hidden = [case.seeds for case in block], [case.hidden for case in block]
            if self.method.uses_links:
                scores = scorer.compute_scores_without_links(seeds, hidden)
            else:
                scores = scorer.compute_scores(seeds)
            return self._build_rows(block_indices, block, scores, self.network, scorer)

        # Half of the cases, rounded up to a multiple of the solver's block size.
        half_size = math.ceil(len(indices) / 2 / scorer.exact_block_size) * scorer.exact_block_size
        block_size = min(MAX_CASES_PER_BLOCK, half_size) if self.method.uses_links else scorer.block_size
        return self._collect_rows(rank_block, indices, max(block_size, 1), scorer.threads)

    def _collect_rows(
        self, rank_block: Callable[[Sequence[int]], Rows], indices: Sequence[int], block_size: int, threads: int | None
    ) -> Rows:
        return [row for rows in map_blocks(rank_block, indices, block_size, self.label, threads) for row in rows]

    @property
    def _links(self) -> Pairs:
        return self.network.links if self.links is None else self.links

    @cached_property
    def _scorer(self) -> Scorer:
        return prepare_scorer(self.method, self.network)

    @cached_property
    def _edge_counts(self) -> NDArray[np.intp]:
        """By node. Parallel links between two nodes count once."""
        unlinked = self.network.drop_pairs(self._links)
        endpoints = [nodes for layer in unlinked.layers for nodes in unlinked.get_edges(layer)[:2]]
        return np.bincount(np.concatenate([*endpoints, self._links.ravel()]), minlength=len(self.network))

    @cached_property
    def _link_keys(self) -> NDArray[np.int64]:
        return compute_pair_keys(self._links, len(self.network))

    @cached_property
    def _link_counts(self) -> NDArray[np.intp]:
        return np.bincount(self._links[:, 0], minlength=len(self.network))

    @cached_property
    def _ranked_mask(self) -> NDArray[np.bool_]:
        return self.method.get_ranked_mask(self.network)

    def _find_isolated_nodes(self, hidden: Pairs) -> NDArray[np.intp]:
        """The nodes whose only edges are in `hidden`. A graph without those links would not have them."""
        endpoints, hidden_counts = np.unique(hidden, return_counts=True)
        return endpoints[hidden_counts == self._edge_counts[endpoints]]

    def _drop_leaking_seeds(self, case: Case, hidden: Pairs) -> Case:
        """Drop the seeds that are known only through `hidden`, to prevent data leakage."""
        is_link = np.isin(compute_pair_keys(hidden, len(self.network)), self._link_keys, assume_unique=True)
        nodes, links = case.seeds.nodes, hidden[is_link]
        keep_mask = ~np.isin(nodes, self._find_isolated_nodes(links)) & (self._edge_counts[nodes] > 0)
        if case.disease is not None:
            keep_mask &= ~np.isin(nodes, hidden[hidden[:, 1] == case.disease, 0])
        return case._replace(seeds=case.seeds.select_seeds(keep_mask), hidden=links if len(links) else NO_PAIRS)

    def _build_rows(
        self, indices: Sequence[int], cases: Sequence[Case], scores: NDArray[Any], network: Network, scorer: Scorer
    ) -> Rows:
        rows = []
        for index, case, case_scores in zip(indices, cases, scores, strict=True):
            if not self._ranked_mask[case.targets[0]]:
                continue
            type_code = self.network.type_codes[case.targets[0]]
            candidates = (self.network.type_codes == type_code) & ~self.network.is_ambiguous
            candidates[case.seeds.nodes] = candidates[self._find_isolated_nodes(case.hidden)] = False
            if self.candidate_mask is not None:
                candidates[: len(self.candidate_mask)] &= self.candidate_mask  # it lacks a virtual disease node
            if self.unlinked_only:
                candidates &= self._link_counts == np.bincount(case.hidden[:, 0], minlength=len(candidates))
            if case.candidates is not None:
                candidates &= np.isin(np.arange(len(case_scores)), case.candidates.nodes)
                case_scores[case.candidates.nodes] *= case.candidates.weights
            candidates[case.targets] = True
            ranks = compute_ranks_among(case_scores, candidates, case.targets)
            p_values = self._compute_p_values(network, scorer, case, case_scores)
            candidate_count = int(np.count_nonzero(candidates))
            rows += [
                (index, node, rank, candidate_count, p_value, scorer.find_usable_seeds(case.seeds).any())
                for node, rank, p_value in zip(case.targets.tolist(), ranks, p_values, strict=True)
            ]
        return rows

    def _compute_p_values(self, network: Network, scorer: Scorer, case: Case, scores: NDArray[Any]) -> NDArray[Any]:
        if not (self.permutations and self.method.supports_p_values and len(case.seeds.nodes)):
            return np.full(len(case.targets), np.nan)
        ranks = compute_ranks_by_type(network, scores[None], [case.seeds])[0, case.targets]
        observed = ObservedRanks(case.seeds, case.targets, ranks, scores[case.targets] > scorer.unreached_score)
        settings = Significance(permutations=self.permutations, rng=self.rng)
        return run_rank_tests(Strata(network), scorer, [observed], settings)[0].values
