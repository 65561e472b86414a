"""The write-back to an attached graph: prefixed score properties on its nodes, and one node for each run.

Each scored node also gets the run's random token, which distinguishes kgrank's properties from a user's.
"""

import re
import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from kg.core.results import Ranking
from kg.errors import StoreError, format_list, format_option
from kg.store.database import Session
from kg.store.neo4j.bolt import BoltClient
from kg.store.neo4j.runs import Neo4jRunSession
from kg.store.record_migrations import read_record
from kg.store.runs import SUMMARY_COLUMNS, RunSummary, build_run_properties, resolve_run_name
from kg.store.schema import SCORE_PROPERTIES, quote_name
from kg.store.vocabularies import deserialise_table, serialise_table

from .export import read_mapped_nodes
from .mapping import GraphMapping

PROPERTY_SUFFIXES = (*SCORE_PROPERTIES, "run")
# With any prefix, because a save also removes the scores that were written under an earlier mapping.
WRITABLE_PROPERTY = re.compile(rf".+({'|'.join(PROPERTY_SUFFIXES)})(_.*)?", re.DOTALL)
RUN_LABEL = "KgrankRun"
MATCH_RUNS = f"MATCH (run:{RUN_LABEL}) WHERE run.token IS NOT NULL"


class ScoreLocation(NamedTuple):
    """The properties of a run's node that locate the scores that it wrote."""

    name: str
    token: str
    prefix: str
    labels: list[str]
    lasting: bool | None  # whether it also wrote properties that are suffixed with its name

    @property
    def named_properties(self) -> dict[str, str]:
        if not self.lasting:
            return {}
        return {column: f"n.{quote_name(f'{self.prefix}{column}_{self.name}')}" for column in SCORE_PROPERTIES}


def can_affect_export(mapping: GraphMapping) -> bool:
    """Whether a save may change what the mapping exports. It writes no relationship, but a query can read anything."""
    types = mapping.types.values()
    properties = [name for entry in types for name in (entry.key, entry.name or "", *entry.where, *entry.exclude)]
    return (
        any(layer.query for layer in mapping.layer)
        or any(entry.label == RUN_LABEL for entry in types)
        or any(map(WRITABLE_PROPERTY.fullmatch, properties))
    )


def list_runs(session: Session) -> list[RunSummary]:
    return [RunSummary(**row) for row in session.run(f"{MATCH_RUNS} RETURN {SUMMARY_COLUMNS} ORDER BY number")]


def read_ranking(session: Session, name: str | None) -> Ranking:
    name = resolve_run_name(list_runs(session), name, session.location)
    (run,) = session.run(f"{MATCH_RUNS} AND run.name = $name RETURN run.record AS record, run.rows AS rows", name=name)
    rows = deserialise_table(run["rows"])
    return Ranking.from_rows(rows, read_record(run["record"], rows["score"].min))


def save_runs(bolt: BoltClient, mapping: GraphMapping, rankings: Sequence[Ranking]) -> list[str]:
    with _begin_exclusive_write(bolt) as session:
        nodes = build_run_properties(list_runs(session), rankings)
        names, tokens = [properties["name"] for properties in nodes], [secrets.token_hex(8) for _ in nodes]
        _clear_latest_scores(session, old_locations := _read_score_locations(session))
        _clear_named_scores(session, [location for location in old_locations if location.name in names])
        session.run(f"{MATCH_RUNS} AND run.name IN $names DELETE run", names=names)
        labels = [mapping.types[node_type].label for node_type in rankings[-1]["type"].unique()]
        # A batch writes no named properties, since it would add three for each query.
        latest = ScoreLocation(names[-1], tokens[-1], mapping.prefix, labels, lasting=not rankings[-1].run.batch)
        _publish_scores(session, mapping, rankings[-1], latest)
        location = {"prefix": mapping.prefix, "labels": labels, "lasting": latest.lasting}
        for properties, ranking, token in zip(nodes, rankings, tokens, strict=True):
            session.create_node(RUN_LABEL, properties | location | {"token": token, "rows": serialise_table(ranking)})
        session.transaction.has_changes = True
    return names


def remove_runs(bolt: BoltClient, names: Collection[str] | None = None) -> int:
    """Delete the named runs, or all, with the scores that they wrote. Returns the number of deleted runs."""
    with _begin_exclusive_write(bolt) as session:
        locations = [location for location in _read_score_locations(session) if names is None or location.name in names]
        _clear_latest_scores(session, locations, scan_all_nodes=True)
        _clear_named_scores(session, locations)
        tokens = [location.token for location in locations]
        session.run(f"{MATCH_RUNS} AND run.token IN $tokens DELETE run", tokens=tokens)
    return len(locations)


def _publish_scores(session: Neo4jRunSession, mapping: GraphMapping, ranking: Ranking, location: ScoreLocation) -> None:
    latest, named = _format_latest_properties(mapping.prefix), location.named_properties
    if named and session.run(f"MATCH (n) WHERE coalesce({', '.join(named.values())}) IS NOT NULL RETURN 1 LIMIT 1"):
        raise StoreError(
            f"Some nodes have {mapping.prefix}..._{location.name} properties that kgrank did not write. "
            f"Nothing was changed. Choose another {format_option('name')}.",
            code="name_in_use",
        )
    tables = [
        read_mapped_nodes(session, mapping.types[node_type])[["id"]].reset_index().merge(rows, on="id")
        for node_type, rows in ranking.groupby("type", sort=False)
    ]
    match = "UNWIND range(0, size($node) - 1) AS i MATCH (n) WHERE id(n) = $node[i]"
    conflict_query = f"{match} AND coalesce({', '.join(latest.values())}) IS NOT NULL RETURN $id[i] AS id LIMIT 5"
    for rows in tables:
        if ids := [row["id"] for row in session.run(conflict_query, **rows[["node", "id"]].to_dict("list"))]:
            raise StoreError(
                f"Some nodes ({format_list(ids)}) have {mapping.prefix}... properties that kgrank did not write. "
                "Nothing was changed. Set another prefix in the mapping.",
                code="name_in_use",
                ids=ids,
            )
    assignments = ", ".join(
        f"{keys[column]} = ${column}[i]" for keys in (latest, named) for column in SCORE_PROPERTIES if keys
    )
    for rows in reversed(tables):  # a node of two types gets the scores of the first
        values = rows[["node", *SCORE_PROPERTIES]].astype(object).where(rows.notna(), None).to_dict("list")
        session.run(f"{match} SET {assignments}, {latest['run']} = $token", token=location.token, **values)


def _format_latest_properties(prefix: str) -> dict[str, str]:
    return {suffix: f"n.{quote_name(prefix + suffix)}" for suffix in PROPERTY_SUFFIXES}


def _read_score_locations(session: Session) -> list[ScoreLocation]:
    columns = ", ".join(f"run.{name} AS {name}" for name in ScoreLocation._fields)
    return [ScoreLocation(**row) for row in session.run(f"{MATCH_RUNS} RETURN {columns}")]


def _clear_latest_scores(session: Session, locations: Sequence[ScoreLocation], *, scan_all_nodes: bool = False) -> None:
    """`scan_all_nodes` is slow, but also finds nodes whose label has been removed."""
    scans = {(run.prefix, "" if scan_all_nodes else f":{quote_name(name)}") for run in locations for name in run.labels}
    for prefix, label_filter in scans:
        properties = _format_latest_properties(prefix)
        query = f"MATCH (n{label_filter}) WHERE {properties['run']} IN $tokens REMOVE {', '.join(properties.values())}"
        session.run(query, tokens=[location.token for location in locations])


def _clear_named_scores(session: Session, locations: Sequence[ScoreLocation]) -> None:
    for location in locations:
        if properties := ", ".join(location.named_properties.values()):
            session.run(f"MATCH (n) WHERE coalesce({properties}) IS NOT NULL REMOVE {properties}")


@contextmanager
def _begin_exclusive_write(bolt: BoltClient) -> Iterator[Neo4jRunSession]:
    """A transaction that holds the write lock of the graph's first node, which avoids creating a constraint."""
    cypher = f"MATCH (n) WHERE NOT n:{RUN_LABEL} WITH n LIMIT 1 SET n._kgrank_lock_ = true REMOVE n._kgrank_lock_"
    with bolt.begin_locked_transaction(
        lambda transaction: transaction.run(cypher, waiting_for="another write to finish")
    ) as (transaction, _):
        yield Neo4jRunSession(bolt, transaction)
