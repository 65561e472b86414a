"""The provenance of a layer or an identifier table, which is stored and exported with it."""

from copy import replace
from typing import Annotated, Any

from pydantic import AfterValidator

from .utils.records import Record
from .utils.urls import redact_secrets


class Preset(Record):
    """The seeds and walk parameters that were loaded with some layers, as from a MultiXrank configuration."""

    layers: list[str]
    parameters: dict[str, Any]
    seeds: list[tuple[str, str]]  # (node type, ID)
    eta: dict[str, float]  # for these seeds only


class Provenance(Record):
    """An unknown value is `None`."""

    file: str | None = None
    checksum: str | None = None
    format: str | None = None
    url: Annotated[str, AfterValidator(redact_secrets)] | None = None
    release: str | None = None
    licence: str | None = None
    merged: int | None = None  # the number of duplicate rows
    skipped: dict[str, int] | None = None  # row counts, by reason
    graph: str | None = None  # the knowledge graph that contains the layer and defines its IDs
    relation: str | None = None  # its name in that graph
    preset: Preset | None = None
    built: str | None = None  # the recipe of a derived layer
    settings: dict[str, Any] | None = None  # the recipe's options
    from_links: bool | None = None  # derived from gene-phenotype links, so evaluation excludes it (data leakage)
    has_pathogens: bool | None = None  # if so, an ID missing from the identifier table is of another species
    hierarchy: bool | None = None  # edges point from child to parent, but the walk treats them as undirected
    frequencies: str | None = None  # the checksum of the edges' frequencies, if there are any
    papers: str | None = None  # the PubMed IDs that its annotations cite, space-delimited
    term_spaces: list[str] | None = None  # the vocabularies of its annotations, such as "term GO"
    annotation: bool | None = None  # the user's `annotation` option
    has_unmarked_edits: bool | None = None  # edited in store format 1 or 2, which did not flag user edges
    samples: list[list[str]] | None = None  # a sample of the input annotations, to detect data leakage

    def to_run_source(self) -> Provenance:
        """A copy without the fields that a run does not record."""
        return replace(self, samples=None, preset=None, papers=None)
