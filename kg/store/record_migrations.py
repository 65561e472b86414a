"""Read run records of older versions. They are upgraded in memory, each time that they are read."""

import json
import math
from collections.abc import Callable
from typing import Any

from kg.core.records import RUN_VERSION, RunRecord
from kg.errors import StoreError

from .schema import SCORE_PROPERTIES

type MinScoreReader = Callable[[], float]


def read_record(text: str, read_min_score: MinScoreReader) -> RunRecord:
    """Parse a record of any version. `read_min_score` returns the run's lowest score, if a step needs it."""
    values = json.loads(text)
    if (version := values.get("version", 1)) > RUN_VERSION:
        raise StoreError(f"Run {values['name']!r} was saved by a newer kgrank. Upgrade kgrank.", version=version)
    for source_version in range(version, RUN_VERSION):
        RECORD_MIGRATIONS[source_version](values, read_min_score)
    return RunRecord.model_validate(values)


def _migrate_version_1(values: dict[str, Any], read_min_score: MinScoreReader) -> None:
    """Version 2 adds `version`, `layers_were_named`, `unreached_score` and the weights of candidates."""
    values["layers_were_named"] = True
    if values["method"] == "genepanda":  # gave unreached nodes an integer below all other scores
        values["unreached_score"] = float(min(-1, math.floor(read_min_score())))
    else:
        values["unreached_score"] = -1.0 if values["method"] in ("n2v", "n2vh") else 0.0
    if candidates := values.get("candidates"):
        candidates["weight"] = [1.0] * len(candidates["id"])


def _migrate_version_2(values: dict[str, Any], read_min_score: MinScoreReader) -> None:
    """Version 3 adds only fields with defaults."""


# By source version. A record keeps its stored `version`, and may be saved again after an upgrade, so the steps from
# version 2 onwards must be idempotent.
RECORD_MIGRATIONS = {1: _migrate_version_1, 2: _migrate_version_2}


def adapt_result_properties(record: RunRecord, properties: dict[str, str]) -> dict[str, str]:
    """The property of RANKED that holds each result of this run, given the `properties` of a current run."""
    if record.precision is None and not record.study:  # version 1 stored only the scores
        return {name: name for name in SCORE_PROPERTIES}
    # Version 2 wrote a result into a user-defined column of the same name.
    return properties if record.version > 2 else {name: name for name in properties}
