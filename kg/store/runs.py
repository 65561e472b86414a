"""Rankings in the store. Each run has its own relationships, and the latest is published as node properties."""

import json
from collections.abc import Collection, Sequence
from copy import replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import pandas as pd

from kg.core.records import RunRecord
from kg.core.results import LociRanking, Ranking
from kg.errors import BatchNameInUseError, InputError, StoreError, format_list, format_option, log
from loaders import arrow_isin, get_type_sort_key

from .database import Database, LoadSession, Session
from .migrations import read_min_score
from .record_migrations import adapt_result_properties, read_record
from .schema import RESULT_DTYPES, SCORE_PROPERTIES, Catalog, format_mapping_hint, format_node

MATCH_LATEST_RUN = "MATCH (run:Run) WHERE run.record IS NOT NULL WITH run ORDER BY run.number DESC LIMIT 1"
CLEAR_SCORES = "SET n.rank = NULL, n.score = NULL, n.p_value = NULL"


class RunSummary(NamedTuple):
    """The properties of a run's node that can be read without its record."""

    name: str
    created: str
    method: str
    seeds: list[str]
    layers: list[str]
    ranked: int
    number: int  # incremented for each run
    batch: str


SUMMARY_COLUMNS = ", ".join(f"run.{name} AS {name}" for name in RunSummary._fields)


def read_summaries(session: Session, catalog: Catalog) -> list[RunSummary]:
    """Oldest first."""
    query = f"MATCH (run:Run) WHERE run.record IS NOT NULL RETURN {SUMMARY_COLUMNS} ORDER BY number"
    return [RunSummary(**row) for row in session.run(query)] if catalog.exists else []


def find_run_name(session: Session, catalog: Catalog, name: str | None) -> str:
    return resolve_run_name(read_summaries(session, catalog), name, session.location)


def resolve_run_name(runs: Sequence[RunSummary], name: str | None, location: str) -> str:
    """The name of an existing run; by default, the latest."""
    names = [run.name for run in runs]
    if not names:
        message = f"There are no runs in {location}. Create one with `kgrank rank`.{format_mapping_hint(location)}"
        raise InputError(message, code="unknown_name")
    if name is not None and name not in names:
        message = f"There is no run {name!r}. The runs are: {format_list(reversed(names), 20)}."
        raise InputError(message, code="unknown_name", name=name)
    return name or names[-1]


def build_run_properties(existing_runs: Sequence[RunSummary], rankings: Sequence[Ranking]) -> list[dict[str, Any]]:
    """The properties of the run node of each ranking. A ranking without a name gets the next unused `run-N`."""
    if (first := rankings[0].run).has_default_batch_name and first.name:
        batch_name = first.name.partition("/")[0]
        if any(run.name.partition("/")[0] == batch_name and run.batch != first.batch for run in existing_runs):
            raise BatchNameInUseError(f"Another run or batch already has the name {batch_name!r}.", name=batch_name)
    used_names, nodes = {run.name for run in existing_runs}, []
    unused_names = (f"run-{number}" for number in count(len(existing_runs) + 1) if f"run-{number}" not in used_names)
    for number, ranking in enumerate(rankings, max((run.number for run in existing_runs), default=0) + 1):
        run, name = ranking.run, ranking.run.name or next(unused_names)
        summary = RunSummary(
            name, run.created, run.method, run.seeds.id, run.layers, len(ranking), number, run.batch or ""
        )
        record = json.dumps(replace(run, name=name).to_dict())
        nodes.append(summary._asdict() | {"unreached_score": run.unreached_score, "record": record})
    if replaced := [properties["name"] for properties in nodes if properties["name"] in used_names]:
        log.info("runs_replaced", f"Replacing the existing run {format_list(map(repr, replaced), 3)}.", names=replaced)
    return nodes


def save_runs(database: Database, rankings: Sequence[Ranking]) -> list[str]:
    """Write `rankings` atomically, publish the last on the nodes, and return the run names."""
    with database.open_run_session(rankings) as session:
        catalog, latest = session.read_catalog(), rankings[-1]
        tables = {
            name: stored.provenance.to_run_source()
            for name, stored in catalog.vocabularies.items()
            if name not in catalog.layers
        }
        for ranking in rankings:
            ranking.run.sources |= tables
        existing_runs = read_summaries(session, catalog)
        nodes = build_run_properties(existing_runs, rankings)
        names = [properties["name"] for properties in nodes]
        for node_type in catalog.types:
            _clear_stale_scores(session, node_type, latest["id"][latest["type"] == node_type])
        _delete_runs(session, [run.name for run in existing_runs if run.name in names])
        for properties in nodes:
            session.create_run(properties)
        named_rankings = list(zip(names, rankings, strict=True))
        seeds = pd.concat(ranking.run.seeds.to_frame().assign(run=name) for name, ranking in named_rankings)
        ranks = pd.concat(ranking.drop(columns="name").assign(run=name) for name, ranking in named_rankings)
        results, written_count = select_result_columns(ranks), 0
        for node_type, rows in seeds.groupby("type"):
            written_count += session.create_run_relationships("SEEDED", node_type, rows[["run", "id", "weight"]])
        for node_type in sorted(ranks["type"].unique()):
            written_count += session.create_run_relationships(
                "RANKED", node_type, results[ranks["type"] == node_type], latest_run_name=names[-1]
            )
        if written_count != len(ranks) + len(seeds):
            raise StoreError("Ranked nodes have been deleted, so nothing was saved. Rank again.", code="stale_run")
    return names


def select_result_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns `run` and `id`, followed by the properties of RANKED."""
    results = (
        name for name in RESULT_DTYPES if name in SCORE_PROPERTIES or (name in rows and rows[name].notna().any())
    )
    return rows[["run", "id", *results]]


def _clear_stale_scores(session: Session, node_type: str, ranked: pd.Series) -> None:
    """Clear the scores that the new ranking will not overwrite. Scores that the user set are kept."""
    has_score = "n.score IS NOT NULL OR n.rank IS NOT NULL OR n.p_value IS NOT NULL"
    match_scored = f"MATCH {format_node('n', node_type)} WHERE ({has_score})"
    (managed,) = session.run(f"{match_scored} AND n.kgrank RETURN collect(n.id) AS ids")
    stale = pd.Index(managed["ids"] or [], dtype="str")
    user_nodes = session.run(
        f"{match_scored} AND n.kgrank IS NULL RETURN n.id AS id, EXISTS {{ MATCH (:Run)-[:RANKED]->(n) }} AS ranked"
    )
    if conflicts := {row["id"] for row in user_nodes if not row["ranked"]} & set(ranked if user_nodes else ()):
        raise StoreError(
            f"The {node_type} nodes {format_list(sorted(conflicts))} have a rank, score or p_value that kgrank did not "
            f"write. Rename that property, or pass {format_option('save', False)}.",
            ids=sorted(conflicts),
        )
    stale = stale.append(pd.Index([row["id"] for row in user_nodes if row["ranked"]], dtype="str"))
    if ids := stale[~arrow_isin(stale, ranked)].tolist():
        session.run(f"UNWIND $ids AS id MATCH {format_node('n', node_type, '{id: id}')} {CLEAR_SCORES}", ids=ids)


def _delete_runs(session: Session, names: Sequence[str]) -> None:
    if not names:
        return
    if referenced := session.run(
        "MATCH (run:Run) WHERE run.name IN $names WITH run, COUNT { MATCH (run)-[]-() } AS total, "
        "COUNT { MATCH (run)-[:RANKED|SEEDED]->() } AS managed WHERE total > managed RETURN run.name AS name LIMIT 1",
        names=list(names),
    ):
        raise StoreError(
            f"Run {referenced[0]['name']!r} has relationships that kgrank did not create. Delete those first."
        )
    session.delete_runs(names)


def remove_runs(session: LoadSession, catalog: Catalog, names: Collection[str]) -> None:
    """If the latest run is removed, the latest remaining run is published on the nodes."""
    runs = [run.name for run in read_summaries(session, catalog)]
    remaining_runs = [name for name in runs if name not in names]
    stale_types = catalog.types if runs and runs[-1] in names else []
    for node_type in stale_types:
        session.run_write(
            f"{MATCH_LATEST_RUN} MATCH (run)-[:RANKED]->{format_node('n', node_type)} "
            f"WHERE NOT EXISTS {{ MATCH (n)<-[:RANKED]-(next:Run) WHERE next.name = $next }} {CLEAR_SCORES}",
            next=remaining_runs[-1] if remaining_runs else "",
        )
    _delete_runs(session, sorted(names))
    for node_type in stale_types:
        _publish_latest_scores(session, node_type)


def republish_moved_scores(session: LoadSession, node_type: str, old_ids: pd.Index) -> None:
    """Publish the latest run on the nodes that its relationships were moved to."""
    cypher = f"MATCH {format_node('n', node_type, '{id: old_id}')} WHERE n.kgrank {CLEAR_SCORES}"
    session.run_write_per_row(pd.DataFrame({"old_id": old_ids}), cypher)
    _publish_latest_scores(session, node_type)


def _publish_latest_scores(session: LoadSession, node_type: str) -> None:
    session.run_write(
        f"{MATCH_LATEST_RUN} MATCH (run)-[r:RANKED]->{format_node('n', node_type)} "
        "SET n.rank = r.rank, n.score = r.score, n.p_value = r.p_value"
    )


def read_run_record(session: Session, catalog: Catalog, name: str | None) -> RunRecord:
    name = find_run_name(session, catalog, name)
    (run,) = session.run("MATCH (run:Run {name: $name}) RETURN run.record AS record", name=name)
    return read_record(run["record"], partial(read_min_score, session, name))


def read_ranking(session: Session, catalog: Catalog, name: str | None) -> Ranking:
    run, renamed = read_run_record(session, catalog, name), session.get_renamed_results()
    properties = adapt_result_properties(run, {result: renamed.get(result, result) for result in _list_results(run)})
    columns = {"id": "n.id", "name": "n.name"} | {result: f"r.{key}" for result, key in properties.items()}
    tables = []
    for node_type in sorted(catalog.types, key=get_type_sort_key):
        rows = session.read_table(
            f"MATCH (:Run {{name: $name}})-[r:RANKED]->{format_node('n', node_type)}", columns, name=run.name
        )
        rows = rows.astype({"id": "str", "name": "str"}).assign(
            type=node_type, **{result: _convert_result(rows[result], RESULT_DTYPES[result]) for result in properties}
        )
        tables.append(rows.sort_values(["rank", "id"]))
    return Ranking.from_rows(pd.concat(tables), run)


def _list_results(run: RunRecord) -> list[str]:
    """The properties of RANKED that kgrank writes for `run`. Any others are user-defined."""
    if Ranking.select_class(run) is LociRanking:
        return [*SCORE_PROPERTIES, "locus"]
    return [name for name in RESULT_DTYPES if name != "locus" and (name != "module" or run.modules is not False)]


def _convert_result(values: pd.Series, dtype: str) -> pd.Series:
    """Convert to `dtype`. A user-defined column may have any type, and invalid values become missing."""
    if dtype == "str" or values.dtype.kind == dtype[0]:
        return values.astype(dtype)
    texts = values.astype("str")
    if dtype == "boolean":
        return texts.str.lower().map({"true": True, "false": False, "1": True, "0": False}).astype(dtype)
    return pd.to_numeric(texts, errors="coerce").astype(dtype)
