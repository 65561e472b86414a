"""The labels, relationship types and properties of the graph, and the catalog of its contents."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from kg.core.results import OPTIONAL_COLUMNS
from kg.errors import StoreError, format_option
from loaders import FREQUENCY_COLUMN, Provenance

FORMAT = 3
CYPHER_DIRECTORY = Path(__file__).parents[2] / "cypher"
SCORE_PROPERTIES = ("rank", "score", "p_value")
# The properties of RANKED, with their pandas dtypes.
RESULT_DTYPES = dict.fromkeys([*SCORE_PROPERTIES, "q_value"], "float64") | {"known": "boolean"} | OPTIONAL_COLUMNS
RELATION_PROPERTY = "source_relation"  # the relation of an edge in its source knowledge graph
NODE_PROPERTIES = ("id", "name", *SCORE_PROPERTIES, "kgrank")
EDGE_PROPERTIES = ("layer", "weight", "load", FREQUENCY_COLUMN, RELATION_PROPERTY)
RUN_RELATIONSHIPS = ("RANKED", "SEEDED")
LAYER_RELATIONSHIPS = "INTERACTS_WITH|SIMILAR_TO|ASSOCIATED_WITH"
STORE_PATTERN = "(store:KgrankStore {name: 'kgrank'})"
CREATE_STORE = f"MERGE {STORE_PATTERN} ON CREATE SET store.format = {FORMAT}, store.revision = 0"


def format_label(node_type: str) -> str:
    return "".join(word.capitalize() for word in node_type.split("_"))


def quote_name(name: str) -> str:
    """Quote a label, type or property name. Neo4j reads `\\u0060` as a backtick even inside quotes."""
    return "`" + name.replace("\\", "\\u005C").replace("`", "``") + "`"


def format_node(variable: str, node_type: str, properties: str = "") -> str:
    """A node pattern. The quotes keep a type such as `order` from being read as a keyword."""
    return f"({variable}:`{format_label(node_type)}`{properties and ' ' + properties})"


def get_relationship_type(between: tuple[str, str]) -> str:
    if between[0] != between[1]:
        return "ASSOCIATED_WITH"
    return "INTERACTS_WITH" if between[0] == "gene" else "SIMILAR_TO"


def format_edge(between: tuple[str, str]) -> str:
    return f"{format_node('a', between[0])}-[r:{get_relationship_type(between)}]->{format_node('b', between[1])}"


def read_script(name: str) -> list[str]:
    """The statements of a file in `cypher/schema`."""
    text = re.sub(r"//.*", "", (CYPHER_DIRECTORY / "schema" / f"{name}.cypher").read_text("utf-8"))
    return [statement.strip() for statement in text.split(";") if statement.strip()]


def read_schema(database: str) -> tuple[list[str], str]:
    """A database's schema: the statements to run once, and the one to run for each type."""
    *initial_statements, type_statement = read_script(database)
    return initial_statements, type_statement


@dataclass(frozen=True)
class StoredSource:
    name: str
    file: str
    checksum: str
    loaded: str
    details: str  # the remaining provenance, as JSON

    @cached_property
    def provenance(self) -> Provenance:
        return Provenance.model_validate(json.loads(self.details) | {"file": self.file, "checksum": self.checksum})


@dataclass(frozen=True)
class StoredLayer(StoredSource):
    source_type: str
    target_type: str
    directed: bool
    nodes: int
    edges: int
    load: int  # Neo4j tags each edge with this number, to distinguish it from its replacement

    @property
    def tag(self) -> str:
        """The value of its edges' `layer` property."""
        return self.name

    @property
    def between(self) -> tuple[str, str]:
        return self.source_type, self.target_type

    @property
    def type_pairs(self) -> list[tuple[str, str]]:
        """The (source, target) types of its edges. The user may add an undirected edge in either direction."""
        return [self.between] if self.directed else list(dict.fromkeys([self.between, self.between[::-1]]))


@dataclass(frozen=True)
class StoredVocabulary(StoredSource):
    """The metadata of a vocabulary. It may share its name with a layer from the same file."""

    node_type: str
    authority: int
    nodes: int


@dataclass(frozen=True)
class StoredAttributes(StoredSource):
    """The metadata of an attribute table."""

    node_type: str
    nodes: int
    columns: list[str]
    is_matrix: bool

    @property
    def properties(self) -> list[str]:
        return [] if self.is_matrix else self.columns


@dataclass(frozen=True)
class Catalog:
    exists: bool = False
    types: list[str] = field(default_factory=list)
    revision: int = 0  # incremented by every change
    hidden_loads: list[int] = field(default_factory=list)  # load numbers whose edges are unpublished or deleted
    layers: dict[str, StoredLayer] = field(default_factory=dict)
    vocabularies: dict[str, StoredVocabulary] = field(default_factory=dict)
    attributes: dict[str, StoredAttributes] = field(default_factory=dict)
    format: int = FORMAT

    @property
    def sources(self) -> dict[str, StoredLayer | StoredVocabulary | StoredAttributes]:
        return {**self.vocabularies, **self.attributes, **self.layers}


def check_format(stored_format: Any, location: str) -> None:
    if stored_format not in range(1, FORMAT + 1):
        raise StoreError(
            f"{location} has store format {stored_format}, but this kgrank supports up to {FORMAT}. Upgrade kgrank.",
            format=stored_format,
        )


def format_mapping_hint(location: str) -> str:
    options = f"{format_option('mapping')} and {format_option('save', True)}"
    return f" For a graph that kgrank did not load, see `kgrank attach`, {options}." if "://" in location else ""
