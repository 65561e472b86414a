"""Degree bias: the correlation between a gene's degree and its median rank over random seed sets."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from kg.core.cluster import connect_workers
from kg.core.labels import CHANCE_LABEL
from kg.core.network import Network
from kg.core.ranks import compute_ranks_by_type
from kg.core.resolver import Resolver
from kg.core.results import Evaluation
from kg.core.seeds import Seeds
from kg.errors import InputError, format_option
from kg.evaluation.comparison import MethodComparison, MethodConfiguration
from kg.methods.subnetwork_scorer import prepare_scorer
from kg.ranking.precision import MIN_COARSE_DRAW_COUNT, select_rank_approximation
from loaders import map_blocks


class BiasEvaluation(MethodComparison):
    name = "bias"

    permutations: Annotated[int, Field(ge=1, le=10_000)] = 1000
    size: PositiveInt = 10

    def evaluate(self, network: Network, resolver: Resolver) -> Evaluation:
        is_gene, degrees = network.get_type_mask("gene"), network.neighbour_counts
        pool = network.structural_order[(is_gene & (degrees > 0))[network.structural_order]]
        if len(pool) < 2 * self.size:
            message = f"{format_option('size')} must be at most half of the {len(pool)} genes in the gene layers"
            raise InputError(f"{message}, got {self.size}.", code="insufficient_data")
        rng = np.random.default_rng(self.rng)
        draws = [Seeds.from_nodes(rng.choice(pool, self.size, replace=False)) for _ in range(self.permutations)]
        genes = network.nodes[["id", "name"]].assign(degree=degrees)[is_gene]
        configurations = self.list_configurations()
        with connect_workers(self.scheduler) as workers:
            medians = workers.map(_compute_median_ranks, (network, draws), configurations)
            rows = pd.concat(
                genes.assign(method=str(label), median_rank=ranks)[["method", "id", "name", "degree", "median_rank"]]
                for (label, _), ranks in zip(configurations, medians, strict=True)
            )
        statistics = []
        for name, group in rows.groupby("method", sort=False):
            degree, ranks = group["degree"], group["median_rank"]
            is_hub, is_leaf = degree >= degree.quantile(0.9), degree <= degree.quantile(0.1)
            spearman = degree.corr(-ranks, "spearman") if ranks.nunique() > 1 else 0.0
            statistics.append((name, spearman, ranks[is_hub].median(), ranks[is_leaf].median()))
        chance_rank = (len(genes) - self.size + 1) / 2
        columns = ["method", "spearman", "hubs_rank", "leaves_rank"]
        summary = pd.DataFrame([*statistics, (CHANCE_LABEL, 0.0, chance_rank, chance_rank)], columns=columns)
        correlations = ", ".join(f"{spearman:.2f} for {name}" for name, spearman, _, _ in statistics)
        verdict = f"Degree bias (Spearman correlation of degree and rank over random seed sets): {correlations}."
        return Evaluation.from_rows(rows, {"summary": summary}, f"{verdict} At 0, hubs have no advantage.")


def _compute_median_ranks(context: tuple[Network, Sequence[Seeds]], configuration: MethodConfiguration) -> NDArray:
    (network, draws), (label, method) = context, configuration
    scorer = prepare_scorer(method, network)
    approximation, _ = select_rank_approximation(
        network, scorer, draws, dict.fromkeys(network.ids, 5), min_draw_count=MIN_COARSE_DRAW_COUNT
    )
    ranks = np.empty((len(network.ids["gene"]), len(draws)), np.float32)

    def rank_block(indices: Sequence[int]) -> None:
        block = draws[(span := slice(indices[0], indices[-1] + 1))]
        ranks[:, span] = compute_ranks_by_type(network, approximation.compute_scores(block), block)[
            :, network.spans["gene"]
        ].T

    list(map_blocks(rank_block, range(len(draws)), scorer.block_size, str(label), scorer.threads))
    # np.nanmedian would loop over the genes in Python. Sorting puts a seed's NaN last.
    ranks.sort()
    counts = np.count_nonzero(~np.isnan(ranks), axis=1)[:, None]
    return np.take_along_axis(ranks, np.hstack([(counts - 1) // 2, counts // 2]), axis=1).mean(axis=1, dtype=np.float64)
