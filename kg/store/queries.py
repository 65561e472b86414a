"""The library of named queries in `cypher/queries`, and the user's own Cypher."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from kg.core.cypher_text import CliParameterValue
from kg.errors import InputError, format_list, format_option, log

from . import runs
from .database import Database
from .schema import CYPHER_DIRECTORY
from .vocabularies import StoredIdentifiers


@dataclass(frozen=True)
class NamedQuery:
    """A file whose first comment is its summary, and whose `// $name = default` lines declare parameters."""

    name: str
    cypher: str

    @property
    def summary(self) -> str:
        return self.cypher.partition("\n")[0].removeprefix("// ")

    @property
    def defaults(self) -> dict[str, str]:
        return dict(re.findall(r"(?m)^// \$(\w+)(?: = (.*))?$", self.cypher))

    def bind_parameters(self, database: Database, arguments: Mapping[str, Any]) -> dict[str, Any]:
        if unknown := set(arguments) - set(self.defaults):
            raise InputError(
                f"Query {self.name} has no parameter {format_list(unknown)}. It takes {format_list(self.defaults)}.",
                code="invalid_option",
            )
        values = {}
        for name, default in self.defaults.items():
            if name not in arguments and not default:
                raise InputError(
                    f"Query {self.name} needs {format_option('param', {name: 'VALUE'})}.", code="invalid_option"
                )
            text = str(arguments.get(name, default))
            if name.startswith("run"):
                values[name] = database.run_read(partial(runs.find_run_name, name=text if name in arguments else None))
            elif name in ("gene", "phenotype"):
                values[name] = StoredIdentifiers(database).resolve_node_id(name, text)
            else:
                values[name] = _parse_parameter(text, CliParameterValue(default).parse_value(), name)
        return values


def read_named_queries() -> dict[str, NamedQuery]:
    paths = sorted((CYPHER_DIRECTORY / "queries").glob("*.cypher"))
    return {path.stem: NamedQuery(path.stem, path.read_text("utf-8")) for path in paths}


def list_named_queries() -> pd.DataFrame:
    rows = [
        (named.name, [f"{key}={value or '?'}" for key, value in named.defaults.items()], named.summary)
        for named in read_named_queries().values()
    ]
    return pd.DataFrame(rows, columns=["query", "parameters", "finds"])


def is_query_name(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.-]*", text.strip()))


def find_named_query(text: str) -> NamedQuery:
    if (named := read_named_queries().get(text.strip().lower().replace("-", "_").removesuffix(".cypher"))) is None:
        raise InputError(
            f"There is no query {text!r}. Write Cypher, or choose from {format_list(read_named_queries(), 30)}.",
            code="unknown_name",
            name=text,
        )
    return named


def run_query(database: Database, text: str, parameters: Mapping[str, Any], *, write: bool) -> pd.DataFrame:
    if is_query_name(text):
        named = find_named_query(text)
        if write:
            raise InputError(
                f"The named query {named.name} is read-only. Omit {format_option('write', True)}.",
                code="invalid_option",
            )
        cypher, values = named.cypher, named.bind_parameters(database, parameters)
        renamed = database.run_read(lambda session, catalog: session.get_renamed_results() if catalog.exists else {})
        for result, column in renamed.items():
            cypher = re.sub(rf"\br\.{result}\b", f"r.{column}", cypher)
        if (rows := database.run_query(cypher, values, write=False)).empty:
            log.info("query_result_empty", f"{named.name}: {named.summary}", query=named.name)
        return rows
    if unused := [name for name in parameters if not re.search(rf"\$`?{re.escape(name)}(?!\w)", text)]:
        log.warning(
            "query_parameters_unused", f"The query does not use the parameters {format_list(unused)}.", names=unused
        )
    values = {
        name: value.parse_value() if isinstance(value, CliParameterValue) else value
        for name, value in parameters.items()
    }
    return database.run_query(text, values, write=write)


def _parse_parameter(text: str, default: Any, name: str) -> Any:
    """Convert `text` to the type of `default`."""
    try:
        value = type(default)(text)
        if isinstance(value, str) or 0 <= value < 2**31:
            return value
    except ValueError:
        pass
    raise InputError(
        f"Parameter {name} must be a number in [0, 2^31), such as {default}, got {text!r}.", code="invalid_option"
    )
