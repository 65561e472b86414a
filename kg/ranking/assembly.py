"""From an engine's results to the rows of a ranking and the record of its run."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kg.core.network import Network
from kg.core.ranks import compute_average_ranks
from kg.core.records import RunRecord, WeightedNodes, get_software_versions
from kg.core.results import Ranking, insert_absent_genes

from .engine import Engine, Query, QueryResult

MAX_STORED_COMPONENT_RANKS = 1000  # of each type, in the record of a consensus


def build_ranking(
    engine: Engine, query: Query, result: QueryResult, component_scores: Mapping[str, NDArray[np.float64]]
) -> Ranking:
    """A consensus gets a column with the ranks of each of its methods."""
    rows = build_rows(engine.network, [result])
    for name, scores in component_scores.items():
        by_type = pd.Series(scores[result.nodes]).groupby(engine.network.type_codes[result.nodes])
        rows[f"rank_{name}"] = by_type.transform(lambda values: compute_average_ranks(values.to_numpy(copy=True))).array
    ranking = Ranking.from_rows(rows, build_run_record(engine, query, result))
    if component_scores:
        top_rows = ranking.drop_absent_genes().top(MAX_STORED_COMPONENT_RANKS)
        columns = ["type", "id", *(f"rank_{name}" for name in component_scores)]
        ranking.run.method_ranks = {name: top_rows[name].tolist() for name in columns}
    return ranking


def build_rows(network: Network, results: Sequence[QueryResult]) -> pd.DataFrame:
    """Each row has the index of its result."""
    p_values = [result.p_values.values if result.p_values else np.full(len(result.nodes), np.nan) for result in results]
    rows = (
        network.nodes.take(np.concatenate([result.nodes for result in results]))
        .assign(
            rank=np.concatenate([result.ranks for result in results]),
            score=np.concatenate([result.scores for result in results]),
            p_value=np.concatenate(p_values),
            q_value=np.nan,
            known=pd.NA if results[0].is_known is None else np.concatenate([result.is_known for result in results]),
        )
        .astype({"known": "boolean"})
    )
    if diagnostics := results[0].diagnostics:
        rows = rows.assign(
            q_value=np.nan if diagnostics.q_values is None else diagnostics.q_values,
            rank_without_seed=diagnostics.rank_without_seed,
            rests_on=pd.array(diagnostics.rests_on, dtype="str"),
        )
    rows.index = np.repeat(np.arange(len(results)), [len(result.nodes) for result in results])
    absent_rows = [
        (index, gene, name, result.last_rank, result.unreached_score, 1.0 if result.p_values else np.nan)
        for index, result in enumerate(results)
        for gene, name in (result.absent_genes or {}).items()
    ]
    return insert_absent_genes(rows, absent_rows)


def build_run_record(engine: Engine, query: Query, result: QueryResult) -> RunRecord:
    """`Request.from_record` reads the request back from it."""
    network, request, p_values = engine.network, engine.request, result.p_values
    seeds = WeightedNodes.from_seeds(network, query.seeds)
    offsets = engine.offsets if request.significance.has_offset else {}
    return RunRecord(
        method=request.method.name,
        parameters=request.method.model_dump() | request.significance.model_dump() | {"offset": offsets},
        seeds=seeds,
        candidates=None if query.candidates is None else WeightedNodes.from_seeds(network, query.candidates),
        outside=[[gene, name, result.last_rank] for gene, name in (result.absent_genes or {}).items()],
        excluded=network.nodes["id"].array[query.seeds.excluded].tolist(),
        layers=list(network),
        attributes=[table.name for table in network.attributes],
        layers_were_named=request.selection.is_explicit,
        within=None if request.selection.within is None else network.ids["gene"].tolist(),
        without_known=request.without_known,
        allow_disjoint=request.allow_disjoint,
        modules=False,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seed_names=network.labels[query.seeds.nodes].tolist(),
        seeds_as_typed={node_id: node_id for node_id in seeds.id},
        network=network.checksum,
        versions=get_software_versions(),
        unreached_score=result.unreached_score,
        precision=result.precision,
        draws=p_values.draw_count if p_values else None,
        draw_precision=p_values.precision if p_values else None,
        p_value_test=p_values.test if p_values else None,
        rank_offsets=engine.offsets if p_values and p_values.test == "rank" else None,
        coherence=result.diagnostics.coherence if result.diagnostics else None,
        sources={name: provenance.to_run_source() for name, provenance in network.sources.items()},
    )
