"""Read seeds or candidates from files, DataFrames, mappings and lists of IDs."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from os import PathLike

import pandas as pd

from loaders.inference.infer import build_list_profile
from loaders.inference.roles import ROLES, TableSchema
from loaders.tables.opening import open_table
from loaders.tables.source import Source, TableSource
from loaders.tables.table import PADDING, NodeResolver, Table, normalise_name, resolve_no_nodes
from loaders.utils.errors import InputError
from loaders.utils.messages import format_usage

from .cases import is_patient_table, read_patient_table
from .entries import Case, Entry
from .node_table import CANDIDATES, PLAIN_LIST, SEEDS, read_node_table
from .phenopackets import is_phenopacket, read_phenopacket_cases
from .selection import to_seed_table

type File = PathLike[str] | TableSource
type NodeList = (
    str | File | Iterable["str | File | pd.DataFrame | Entry"] | Mapping[str, float] | pd.Series | pd.DataFrame
)


class NoFeaturesError(InputError):
    """The patient has no observed features to use as seeds."""


def read_seeds(source: NodeList, resolve_nodes: NodeResolver = resolve_no_nodes) -> list[Entry]:
    return _read_nodes(source, resolve_nodes, SEEDS)


def read_candidates(
    source: NodeList, resolve_nodes: NodeResolver = resolve_no_nodes, queries: Collection[str] = ()
) -> list[Entry]:
    """Use every row, regardless of statistics. With `queries`, a group column assigns candidates to queries."""
    return _read_nodes(source, resolve_nodes, replace(CANDIDATES, group_values=frozenset(queries)))


def read_node_list(source: NodeList, resolve_nodes: NodeResolver = resolve_no_nodes) -> list[Entry]:
    """Use every row, and only its ID."""
    return _read_nodes(source, resolve_nodes, PLAIN_LIST)


def read_ids(source: NodeList, resolve_nodes: NodeResolver = resolve_no_nodes) -> list[str]:
    return list(dict.fromkeys(entry.text for entry in read_node_list(source, resolve_nodes)))


def _read_nodes(source: NodeList, resolve_nodes: NodeResolver, schema: TableSchema) -> list[Entry]:
    """A `Path` is a file, also within a list. A string is an ID."""
    if isinstance(source, pd.Series) and source.dtype.kind == "b":
        source = source.index[source].tolist()
    has_labels = isinstance(source, pd.Series) and not isinstance(source.index, pd.RangeIndex)
    if isinstance(source, Mapping) or (isinstance(source, pd.Series) and has_labels and source.dtype.kind in "fi"):
        name, patterns = str(getattr(source, "name", "")), (*ROLES["fdr"].names, *ROLES["p"].names)
        is_p_value = any(re.fullmatch(pattern, normalise_name(name)) for pattern in patterns)
        source = pd.DataFrame(list(source.items()), columns=["id", name if is_p_value else "weight"])
    if isinstance(source, PathLike | pd.DataFrame | TableSource):
        return _read_table(source, resolve_nodes, schema)
    entries = []
    for item in [source] if isinstance(source, str) else source:
        if isinstance(item, PathLike | TableSource | pd.DataFrame):
            entries += _read_table(item, resolve_nodes, schema)
        elif isinstance(item, Entry):
            entries.append(item)
        elif not pd.isna(item):
            text = str(int(item) if isinstance(item, float) and item.is_integer() else item).strip(PADDING)
            entries += [Entry(text)] if text else []
    return entries


def _read_table(source: Source, resolve_nodes: NodeResolver, schema: TableSchema) -> list[Entry]:
    table = open_table(options := to_seed_table(source), resolve_nodes=resolve_nodes)
    if is_phenopacket(table):
        return _list_single_patient(read_phenopacket_cases(table), table)
    profile = build_list_profile(table)
    if schema is SEEDS and not options.has_row_selection and is_patient_table(profile, is_cohort=False):
        return _list_single_patient(read_patient_table(profile, is_cohort=False), table)
    return read_node_table(profile, schema, options)


def _list_single_patient(cases: list[Case], table: Table) -> list[Entry]:
    if len(cases) != 1:
        advice = "Pass one patient."
        if table.options.context.accepts_keyword("queries"):
            advice = f"Rank each with {format_usage('--queries', 'rank_many()')}."
        raise table.make_error(f"this is a Cohort of {len(cases):,} patients. {advice}", patient_count=len(cases))
    if not cases[0].patient.observed:
        raise NoFeaturesError("this patient has no observed phenotypicFeatures to use as seeds.", table.path)
    return cases[0].list_features()
