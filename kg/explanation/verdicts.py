"""The verdict on a node: the statistics of its rank, or the reason why it has none."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kg.core.known_links import KnownLinks
from kg.core.network import Network
from kg.core.ranks import compute_ranks_by_type
from kg.core.records import RunRecord
from kg.core.score_dependency import ScoreDependency
from kg.core.seeds import Seeds
from kg.errors import format_count
from kg.methods.base import Method, Scorer
from kg.ranking.null_sampling import Strata
from loaders import map_blocks

from .formatting import RankStatistics

NULL_SAMPLE_COUNT = 32


class LocusVerdicts:
    def __init__(self, network: Network, run: RunRecord, rows: pd.DataFrame):
        self.labels, self.rows, self.gene_counts = network.labels, rows, run.get_study_table()["locus"].value_counts()

    def format_verdict(self, node: int) -> str:
        if node not in self.rows.index:
            return f"{self.labels[node]} has no rank: it is in none of the study's loci."
        rank, locus, score = self.rows.loc[node, ["rank", "locus", "score"]]
        return (
            f"{self.labels[node]} ranks {rank:,.10g} of {format_count(self.gene_counts[locus], 'gene')} at the locus "
            f"{locus}, with {score:.0%} of the locus's score."
        )


@dataclass
class RankVerdicts:
    network: Network
    run: RunRecord
    rows: pd.DataFrame  # the ranking, by node index
    seeds: Seeds
    method: Method
    scorer: Scorer | None  # if the method `can_explain`

    def format_verdict(self, node: int) -> str:
        name, node_type = self.network.labels[node], self.network.nodes["type"][node]
        if node in self.seeds.nodes:
            return self._format_seed_verdict(node)
        if node not in self.rows.index:
            return f"{name} has no rank: {self._diagnose_unranked_node(node)}."
        row, candidates = self.rows.loc[node], self.run.candidates
        is_filtered = self.run.without_known or bool(candidates and node_type in candidates.type)
        noun, ranked_count = self.network.get_type_noun(node_type), self._ranked_counts[node_type]
        statistics = RankStatistics(name, noun, row["rank"], ranked_count, is_filtered)
        if row["score"] <= self.run.unreached_score:
            return f"{statistics.format_rank()}, tied last: {self._unreached_causes[node]}."
        degrees, null_ranks = self.network.neighbour_counts, self._null_ranks[:, node]
        statistics = statistics._replace(
            overall_rank=self._overall_ranks[node] if is_filtered and self.scorer else np.nan,
            degree=int(degrees[node]),
            degree_quantile=float(np.mean(degrees[self.network.spans[node_type]] < degrees[node])),
            null_median_rank=np.nan if np.isnan(null_ranks).all() else np.nanmedian(null_ranks),
            p_value=row["p_value"],
            q_value=row["q_value"] if self.run.is_q_value_conclusive(row["q_value"]) else np.nan,
            rank_without_seed=row.get("rank_without_seed", np.nan),
            dependency=ScoreDependency.from_text(row.get("rests_on")),
        )
        suffix = "" if self.scorer else f" {self.method.name} does not decompose its scores into contributions."
        return statistics.format_verdict() + suffix

    def _format_seed_verdict(self, node: int) -> str:
        verdict = f"{self.network.labels[node]} is a seed of this run, and seeds are not ranked."
        if (coherence := self.run.coherence) and (node_id := self.network.nodes["id"][node]) in coherence.seeds:
            verdict += f" Its leave-one-out rank is {coherence.ranks[coherence.seeds.index(node_id)]:,.10g}."
        return verdict

    def _diagnose_unranked_node(self, node: int) -> str:
        if self.network.is_ambiguous[node]:
            return "its ID matches several genes"
        if not self.method.get_ranked_mask(self.network)[node]:
            return f"{self.method.name} ranks no {self.network.get_type_noun(self.network.nodes['type'][node])}s"
        if self.run.without_known and KnownLinks(self.network).find_known_nodes(self.seeds.nodes)[node]:
            return "it is already linked to a seed"
        truncation = f", or not among the top {self.run.top} that this run kept" if self.run.top else ""
        return f"it is not a candidate{truncation}"

    @cached_property
    def _ranked_counts(self) -> pd.Series:
        if self.run.top and not self.run.candidates:
            return self.network.nodes.drop(self.seeds.nodes)["type"].value_counts()
        return pd.Series([*self.rows["type"], *["gene"] * len(self.run.outside)]).value_counts()

    @cached_property
    def _unreached_causes(self) -> dict[int, str]:
        nodes = self.rows.index[self.rows["score"] <= self.run.unreached_score].tolist()
        return dict(zip(nodes, self.method.diagnose_unreached_nodes(self.network, self.seeds, nodes), strict=True))

    @cached_property
    def _overall_ranks(self) -> NDArray[np.float64]:
        """Ranks over all nodes of a type, without the candidate filter."""
        return np.asarray(self._compute_ranks([self.seeds])[0])

    @cached_property
    def _null_ranks(self) -> NDArray[np.float64]:
        """A row of overall ranks for each random seed set. It has no rows if the run has no p-values."""
        if self.scorer and self.run.draws != 0 and self.rows["p_value"].notna().any():
            samples = Strata(self.network).draw_seed_sets(self.seeds, NULL_SAMPLE_COUNT, self.run.parameters["rng"])
            if seed_sets := [Seeds(nodes, self.seeds.weights) for nodes in samples]:
                blocks = map_blocks(self._compute_ranks, seed_sets, self.scorer.exact_block_size, "Random seed sets")
                return np.vstack(list(blocks))
        return np.empty((0, len(self.network)))

    def _compute_ranks(self, seed_sets: Sequence[Seeds]) -> NDArray[np.float64]:
        assert self.scorer
        return compute_ranks_by_type(self.network, self.scorer.compute_scores(seed_sets), seed_sets)
