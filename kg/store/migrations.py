"""Migrate a store of an older format.

The caller makes the migration atomic. Only a command that writes migrates the store itself. Neo4j's older formats are
readable without migration; for the embedded store, see `embedded/migrations.py`.
"""

import json
from collections.abc import Callable
from functools import partial

from kg.errors import InputError, log
from loaders import Provenance

from .database import Session
from .record_migrations import read_record
from .schema import FORMAT, STORE_PATTERN, StoredLayer


def migrate_store(
    session: Session, extend_schema: Callable[[int], None] | None = None, *, target: int = FORMAT, silent: bool = False
) -> None:
    """For a database with a declared schema, `extend_schema` is called with the source format before each step."""
    if (stored_format := session.read_format()) >= target:
        return
    if not silent:
        message = f"Upgrading {session.location} from store format {stored_format} to {target}."
        log.info("store_migration", message, source_format=stored_format, target_format=target)
    for source_format in range(stored_format, target):
        if extend_schema:
            extend_schema(source_format)
        if source_format in DATA_MIGRATIONS:
            DATA_MIGRATIONS[source_format](session)
    session.run(f"MATCH {STORE_PATTERN} SET store.format = {target}")


def _migrate_format_1(session: Session) -> None:
    """Format 2 stores no tokens in URLs, and stores each run's score for unreached nodes."""
    for label in ("Layer", "KgrankNames"):
        query = f"MATCH (n:{label}) WHERE n.details IS NOT NULL RETURN n.name AS name, n.details AS details"
        for row in session.run(query):
            details = json.dumps(Provenance.model_validate(json.loads(row["details"])).to_dict())  # redacts tokens
            session.run(
                f"MATCH (n:{label} {{name: $name}}) SET n.details = $details", name=row["name"], details=details
            )
    query = "MATCH (run:Run) WHERE run.record IS NOT NULL RETURN run.name AS name, run.record AS record"
    for row in session.run(query):
        record = read_record(row["record"], partial(read_min_score, session, row["name"]))
        session.run(
            "MATCH (run:Run {name: $name}) SET run.record = $record, run.unreached_score = $score",
            name=row["name"],
            record=json.dumps(record.to_dict()),
            score=record.unreached_score,
        )


# By source format. Format 3 changes only the embedded store, whose loaded edges it marks.
DATA_MIGRATIONS: dict[int, Callable[[Session], None]] = {1: _migrate_format_1}


def read_min_score(session: Session, run_name: str) -> float:
    query = "MATCH (:Run {name: $name})-[r:RANKED]->() RETURN min(r.score) AS score"
    return float(session.run(query, name=run_name)[0]["score"] or 0)


def check_layer_replaceable(layer: StoredLayer) -> None:
    """Replacing would delete the user's edges if the migration could not distinguish them from loaded edges."""
    if layer.provenance.has_unmarked_edits:
        raise InputError(
            f"Layer {layer.name!r} was edited with Cypher under an older kgrank, which did not record which edges were "
            "added. Nothing was changed. Move any that you added to a new layer (SET r.layer = 'mine'), "
            f"then drop {layer.name!r} and load it again.",
            layer=layer.name,
        )
