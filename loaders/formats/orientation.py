"""Detect layers whose columns do not contain the declared node types."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from loaders.layer import LayerTable, LoadStatistics
from loaders.utils.arrays import arrow_isin
from loaders.utils.errors import InputError
from loaders.utils.messages import format_list, format_option

# The ID patterns that imply a node type, for a layer with no other layer to compare with.
ID_PATTERNS = {
    "phenotype": r"(OMIM|MIM|ORPHA|Orphanet|MONDO|DOID|HP|MP)[:_]\d+",
    "gene": r"(HGNC|NCBIGene):\d+|ENS[A-Z]*G\d+",
}


def orient_bipartite_rows(pairs: pd.DataFrame, between: tuple[str, str], statistics: LoadStatistics) -> pd.DataFrame:
    """Swap the endpoints of the reversed rows of a bipartite table, which are detected by their ID patterns."""
    sources, targets = _classify_ids(pairs["source"]), _classify_ids(pairs["target"])
    patterns_differ = sources != targets
    counts = pd.concat([sources[patterns_differ], targets[patterns_differ]]).value_counts().drop("?", errors="ignore")
    if counts.empty:
        return pairs
    # The most frequent pattern identifies one of the two types.
    main_pattern = counts.sort_index().idxmax()
    is_in_source, is_in_target = (
        patterns_differ & (sources == main_pattern),
        patterns_differ & (targets == main_pattern),
    )
    if not (is_in_source.any() and is_in_target.any()) or not set(targets[is_in_source]) & set(sources[is_in_target]):
        return pairs
    ids = pairs["source"][is_in_source]
    matching_types = [
        node_type
        for node_type in between
        if node_type in ID_PATTERNS and ids.str.fullmatch(ID_PATTERNS[node_type]).all()
    ]
    is_reversed = (
        is_in_target
        if (matching_types[0] == between[0] if matching_types else is_in_source.sum() >= is_in_target.sum())
        else is_in_source
    )
    statistics.notes.append(f"{is_reversed.sum():,} rows had the {between[0]} in the second column, and were swapped")
    return pairs.assign(
        source=pairs["source"].mask(is_reversed, pairs["target"]),
        target=pairs["target"].mask(is_reversed, pairs["source"]),
    )


def _classify_ids(ids: pd.Series) -> pd.Series:
    """`OMIM:` for OMIM:125310, `ENSG` for an Ensembl gene, the empty string for a number, `?` for a symbol."""
    codes, unique_ids = ids.factorize()
    is_code = unique_ids.str.fullmatch(r"([A-Za-z]+:[A-Z]?)?\d+|[A-Z]+\d{5,}")
    return pd.Series(unique_ids.str.rstrip("0123456789").where(is_code, "?").take(codes), ids.index)


def check_node_types(tables: Sequence[LayerTable], stored: Mapping[str, pd.Index]) -> None:
    """Compare each new layer with the other new layers and with the `stored` nodes that the load retains."""
    for table in sorted(
        (table for table in tables if not table.provenance.graph), key=lambda table: len(table.ids), reverse=True
    ):
        ids_by_type = dict(stored)
        for other in tables:
            for node_type, ids in other.ids.items() if other is not table else ():
                ids_by_type[node_type] = ids_by_type[node_type].append(ids) if node_type in ids_by_type else ids
        inferred_types = {
            node_type: _infer_node_type(ids, node_type, ids_by_type) for node_type, ids in table.ids.items()
        }
        if mismatches := {
            node_type: inferred_type
            for node_type, inferred_type in inferred_types.items()
            if inferred_type not in (None, node_type)
        }:
            raise InputError(_format_type_mismatch(table, mismatches, inferred_types), table.origin or None)
        if len(table.ids) == 1 and (other_type := _find_undeclared_type(table, ids_by_type)):
            raise InputError(
                f"layer {table.name!r} is declared between {table.between[0]} nodes, but many of its IDs are "
                f"{other_type} IDs. Pass {format_option('between', (table.between[0], other_type))}.",
                table.origin or None,
            )
        if len(table.ids) == 2 and len(shared_ids := _find_shared_ids(table)):
            raise InputError(
                f"layer {table.name!r} has {format_list(shared_ids, 3)} in both columns, so the node types "
                f"({format_list(table.between)}) are ambiguous. Use one column for each type.",
                table.origin or None,
            )


def _find_undeclared_type(table: LayerTable, ids_by_type: Mapping[str, pd.Index]) -> str | None:
    """The other type at exactly one endpoint of over 90% of the edges, if the layer is in fact bipartite."""
    ((node_type, ids),) = table.ids.items()
    masks = {
        other_type: arrow_isin(ids, other_ids) & ~ids.str.isdigit()
        for other_type, other_ids in ids_by_type.items()
        if other_type != node_type
    }
    if node_type == "gene":
        masks["phenotype"] = masks.get("phenotype", False) | ids.str.fullmatch(ID_PATTERNS["phenotype"])
    is_declared_type = arrow_isin(ids, ids_by_type[node_type]) if node_type in ids_by_type else False
    for other_type, is_other in masks.items():
        is_foreign = is_other & ~np.asarray(is_declared_type)
        if np.mean(is_foreign[table.edges.sources] != is_foreign[table.edges.targets]) > 0.9:
            return other_type
    return None


def _find_shared_ids(table: LayerTable) -> pd.Index:
    """The IDs that occur in both columns, if there are too many to be coincidental."""
    first, second = table.ids.values()
    shared_ids = first[arrow_isin(first, second) & ~first.str.isdigit()]
    return shared_ids if len(shared_ids) > max(4, 0.05 * min(len(first), len(second))) else shared_ids[:0]


def _infer_node_type(ids: pd.Index, declared_type: str, ids_by_type: Mapping[str, pd.Index]) -> str | None:
    sample = ids[:: max(1, len(ids) // 2000)]
    fractions = {node_type: arrow_isin(sample, type_ids).mean() for node_type, type_ids in ids_by_type.items()}
    declared_fraction = fractions.pop(declared_type, 0.0)
    # Bare numbers, such as Entrez and MIM numbers, overlap by chance.
    min_fraction = 0.9 if sample.str.isdigit().all() else 0.5
    if fractions and fractions[best := max(fractions, key=fractions.__getitem__)] > max(
        min_fraction, 2 * declared_fraction
    ):
        return best
    if declared_fraction < 0.1 and declared_type in ID_PATTERNS:
        for node_type, pattern in ID_PATTERNS.items():
            if sample.str.fullmatch(pattern).mean() > 0.9:
                return node_type
    return declared_type if declared_fraction else None


def _format_type_mismatch(
    table: LayerTable, mismatches: Mapping[str, str | None], inferred_types: Mapping[str, str | None]
) -> str:
    source_type, target_type = table.between
    node_type, inferred_type = next(iter(mismatches.items()))
    evidence = f"its {node_type} IDs ({format_list(table.ids[node_type][:3])}) are {inferred_type} IDs"
    if (
        source_type != target_type
        and inferred_types[source_type] in (target_type, None)
        and inferred_types[target_type] in (source_type, None)
    ):
        return (
            f"the columns of layer {table.name!r} are swapped: {evidence}. "
            f"Reverse the two columns, or the two types in {format_option('between')}."
        )
    return (
        f"layer {table.name!r} is not between {source_type} and {target_type}: {evidence}. "
        f"Set its types with {format_option('between')}, or drop an earlier layer whose columns are swapped."
    )
