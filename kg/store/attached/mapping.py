"""The mapping file: which labels are node types, and which relationship types or queries are layers."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from kg.errors import InputError
from kg.store.schema import quote_name
from loaders import NodeType, get_disease_type, parse_toml, read_text

type FilterValues = Annotated[
    list[bool | int | float | str], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]
type NonEmptyString = Annotated[str, Field(min_length=1)]


class PropertyFilter(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    where: dict[str, FilterValues] = Field(default_factory=dict)  # each property has one of these values
    exclude: dict[str, FilterValues] = Field(default_factory=dict)

    def build_condition(self, variable: str) -> tuple[str, dict[str, Any]]:
        """A Cypher predicate and its parameters. A list property matches if any item matches."""
        parts, parameters = ["true"], dict[str, Any]()
        for negation, filters in (("", self.where), ("NOT ", self.exclude)):
            for name, values in filters.items():
                parameters[parameter := f"values{len(parameters)}"] = values
                items = f"coalesce([] + {variable}.{quote_name(name)}, [])"
                parts.append(f"{negation}any(value IN {items} WHERE value IN ${parameter})")
        return " AND ".join(parts), parameters


class MappedType(PropertyFilter):
    label: NonEmptyString
    key: NonEmptyString
    name: NonEmptyString | None = None


class MappedLayer(PropertyFilter):
    name: NonEmptyString
    between: tuple[NodeType, NodeType]
    relationship: NonEmptyString | None = None
    query: NonEmptyString | None = None
    weight: NonEmptyString | None = None
    min_weight: float = 0
    directed: bool = False
    from_links: bool | None = None  # derived from gene-disease links; evaluation excludes it to prevent data leakage

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        if (self.relationship is None) == (self.query is None):
            raise ValueError("a layer requires exactly one of `relationship` and `query`")
        if self.query and (self.where or self.exclude or self.weight):
            raise ValueError("`query` cannot be combined with `where`, `exclude` or `weight`; put them in the query")
        return self


class GraphMapping(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    prefix: NonEmptyString = "kgrank_"
    types: dict[NodeType, MappedType]
    layer: Annotated[list[MappedLayer], Field(min_length=1)]

    @model_validator(mode="after")
    def _validate_layers(self) -> Self:
        names = [layer.name for layer in self.layer]
        for layer in self.layer:
            if missing := set(layer.between) - set(self.types):
                raise ValueError(f"layer {layer.name!r} requires a [types.{missing.pop()}] table")
            if names.count(layer.name) > 1:
                raise ValueError(f"two layers are named {layer.name!r}")
        return self

    def is_derived_from_links(self, layer: MappedLayer) -> bool:
        """`from_links` if it is set; otherwise whether the query mentions diseases or gene-disease links."""
        if layer.from_links is not None or layer.query is None:
            return bool(layer.from_links)
        diseases = {get_disease_type(self.types, (other.between for other in self.layer))} & set(self.types)
        link_types = [other.relationship for other in self.layer if set(other.between) == {"gene", *diseases}]
        other_types = diseases if "gene" in layer.between else {"gene"} & set(self.types)
        tokens = [*filter(None, link_types), *(self.types[node_type].label for node_type in other_types)]
        return any(re.search(rf"(?<!\w){re.escape(token)}(?!\w)", layer.query) for token in tokens)


def read_mapping(path: Path) -> GraphMapping:
    try:
        return GraphMapping(**parse_toml(read_text(path), path))
    except ValidationError as error:
        first_error = error.errors()[0]
        location = " ".join(str(part + 1) if isinstance(part, int) else part for part in first_error["loc"])
        message = first_error["msg"].removeprefix("Value error, ")
        raise InputError(f"{location}: {message}." if location else f"{message}.", path) from None
