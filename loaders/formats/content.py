"""Read a table in its format, and apply the ID cleaning that all formats share."""

from typing import Any

import pandas as pd

from loaders.tables.cells import EMPTY, MISSING
from loaders.tables.numbers import strip_float_suffix
from loaders.tables.table import Table
from loaders.utils.messages import format_option

from . import select_format
from .base import Content, EdgeFormat, drop
from .endpoints import ENDPOINTS, drop_invalid_ids, expand_id_lists
from .orientation import orient_bipartite_rows

# The Mammalian Phenotype terms that record the absence of a phenotype: "normal phenotype" with its descendants,
# and "no phenotypic analysis".
NORMAL_PHENOTYPES = ["MP:0002873", "MP:0002169", "MP:0003171", "MP:0003175", "MP:0003176", "MP:0011955", "MP:0003012"]


def read_contents(table: Table, format: str | None = None, **options: Any) -> list[Content]:
    """One `Content` per layer. Only graph files have several."""
    reader = select_format(table, format, **options)
    if not reader.has_roles:
        table.reject_column_options(reader.describe_subject())
    contents = reader.read_parts(table)
    for content in contents:
        content.provenance.format = reader.name
        if getattr(reader, "exclude_evidence", None) and not content.statistics.skipped["other evidence"]:
            content.statistics.notes.append(f"{format_option('exclude_evidence')} matched no row")
        if content.pairs is not None and isinstance(reader, EdgeFormat):
            content.pairs = _clean_pairs(content.pairs, content, reader, table)
            content.directed |= reader.directed
            content.provenance.annotation = reader.annotation
            if reader.from_links:
                content.provenance.from_links = True
    return contents


def read_content(table: Table, format: str | None = None, **options: Any) -> Content:
    content, *others = read_contents(table, format, **options)
    if others:
        raise table.make_error("the file contains several layers, but exactly one is required.")
    return content


def _clean_pairs(pairs: pd.DataFrame, content: Content, reader: EdgeFormat, table: Table) -> pd.DataFrame:
    statistics = content.statistics
    # Provider files have their own missing-value marker, so `nan` is a gene there.
    keep = [*reader.keep, *(set(MISSING) - set(EMPTY) if reader.is_curated else ())]
    for endpoint, node_type in zip(ENDPOINTS, content.between, strict=True):
        if not reader.is_curated:
            pairs = expand_id_lists(pairs, endpoint, node_type, statistics, keep)
        pairs = drop_invalid_ids(pairs, endpoint, node_type, statistics, table.resolve_nodes, keep)
    if content.between[0] != content.between[1] and not reader.directed:
        pairs = orient_bipartite_rows(pairs, content.between, statistics)
    for endpoint, node_type in zip(ENDPOINTS, content.between, strict=True):
        ids = strip_float_suffix(pairs[endpoint])
        if node_type in reader.prefix:
            ids = ids.mask(ids.str.isdigit(), reader.prefix[node_type] + ids)
        elif endpoint in content.prefix_functions:
            ids = content.prefix_functions[endpoint](ids)
        pairs = pairs.assign(**{endpoint: ids})
    if content.between[0] != content.between[1]:
        is_normal = pairs["source"].isin(NORMAL_PHENOTYPES) | pairs["target"].isin(NORMAL_PHENOTYPES)
        pairs = drop(pairs, is_normal, "no abnormal phenotype", statistics)
    return reader.finalise_pairs(pairs, statistics)
