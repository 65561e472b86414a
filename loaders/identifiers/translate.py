"""Translate a layer's IDs to the node IDs of the loaded vocabularies, and back.

A vocabulary that is loaded later may map an ID differently, so translation always starts from the original IDs.
"""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd

from loaders.layer import LayerTable, OriginalIdentifiers
from loaders.tables.cells import UNIPROT_PATTERN
from loaders.utils.arrays import arrow_isin
from loaders.utils.messages import format_list

from .pathogens import find_foreign_members
from .vocabulary import Identifiers, Role, normalise_ids

ENDPOINTS = ("source", "target")


def translate_layer(table: LayerTable, identifiers: Mapping[str, Identifiers]) -> LayerTable:
    """Returns `table` itself if no ID changes. Its statistics list the untranslated IDs."""
    new_ids_by_type, notes = {}, []
    if "gene" in table.ids and "gene" in identifiers and identifiers["gene"].has_translations:
        table = _expand_shared_proteins(_drop_foreign_members(table, identifiers["gene"]), identifiers["gene"])
    for node_type, ids in table.ids.items():
        if node_type not in identifiers or not identifiers[node_type].has_translations:
            continue
        translation = identifiers[node_type].translate_ids(
            ids, table.codes if node_type == "gene" else None, whole_file=True
        )
        if not ids.equals(new_ids := pd.Index(translation["id"])):
            new_ids_by_type[node_type] = new_ids
        is_unknown = translation["role"].isna() & ~translation["ambiguous"]
        masks = {
            "match several nodes, and are left untranslated": translation["ambiguous"],
            "were read as previous symbols, aliases or obsolete IDs": translation["role"] >= Role.FORMER,
            # Other types combine many ID namespaces, each with its own table.
            "are in no identifier table, and are left untranslated": is_unknown & (node_type == "gene"),
        }
        notes += [
            f"{mask.sum():,} of {len(ids):,} {node_type} IDs {outcome}: {format_list(ids[mask.to_numpy()], 3)}"
            for outcome, mask in masks.items()
            if mask.any()
        ]
        if len(disambiguated := translation["id"][translation["by_context"]]):
            pairs = (
                f"{original_id} is {identifiers[node_type].names.get(node, node)}"
                for original_id, node in disambiguated.items()
            )
            notes.append(f"disambiguated by the file's other IDs: {format_list(pairs)}")
    if new_ids_by_type:
        table, original_ids = table.replace_ids(new_ids_by_type), _record_original_ids(table, new_ids_by_type)
        table.original_ids = original_ids
    table.statistics.notes += [note for note in notes if note not in table.statistics.notes]
    return table


def _drop_foreign_members(table: LayerTable, genes: Identifiers) -> LayerTable:
    """For gene sets that also list pathogen genes and RNAs."""
    if not table.provenance.has_pathogens or table.between[0] != "gene" or table.between[1] == "gene":
        return table
    pairs, statistics = table.to_pairs(), deepcopy(table.statistics)
    if not (is_foreign := find_foreign_members(pairs["source"], pairs["target"], genes)).any():
        return table
    statistics.count_skipped("not a gene of this species", is_foreign.sum())
    names = pairs["source"][is_foreign].unique()
    statistics.notes.append(
        f"{len(names):,} members are pathogen genes, RNAs or unknown, and were skipped: {format_list(names, 3)}"
    )
    return table.replace_pairs(pairs[~is_foreign], statistics)


def _expand_shared_proteins(table: LayerTable, genes: Identifiers) -> LayerTable:
    """Copy a protein's edges to each gene that encodes it (such as SMN1 and SMN2), and drop pathogen proteins."""
    ids = table.ids["gene"]
    if not len(accessions := ids[normalise_ids(ids).str.fullmatch(UNIPROT_PATTERN)]):
        return table
    encoding_genes = genes.find_nodes_by_code(accessions)
    unknown = accessions.difference(encoding_genes.index)
    foreign = unknown if table.provenance.has_pathogens and 2 * len(unknown) < len(accessions) else unknown[:0]
    shared = encoding_genes[encoding_genes.index.duplicated(keep=False)]
    if shared.empty and foreign.empty:
        return table
    pairs, statistics = table.to_pairs(), deepcopy(table.statistics)
    for endpoint in (
        endpoint for endpoint, node_type in zip(ENDPOINTS, table.between, strict=True) if node_type == "gene"
    ):
        statistics.count_skipped("protein of no known gene", (is_foreign := arrow_isin(pairs[endpoint], foreign)).sum())
        pairs = pairs[~is_foreign].join(shared.rename("gene"), on=endpoint)
        pairs[endpoint] = pairs.pop("gene").fillna(pairs[endpoint])
    if len(shared):
        names = format_list(shared.index.unique(), 3)
        statistics.notes.append(f"the edges of proteins that several genes encode ({names}) were copied to each gene")
    return table.replace_pairs(pairs, statistics)


def _record_original_ids(table: LayerTable, new_ids_by_type: Mapping[str, pd.Index]) -> OriginalIdentifiers:
    nodes = {**table.ids, **new_ids_by_type}
    is_shared = {node_type: ids.duplicated(keep=False) for node_type, ids in nodes.items()}
    ids = pd.concat(
        pd.DataFrame({"type": node_type, "original": table.ids[node_type], "node": new_ids})[
            is_shared[node_type] | (new_ids != table.ids[node_type])
        ]
        for node_type, new_ids in new_ids_by_type.items()
    )
    source_type, target_type = table.between
    is_merged = is_shared[source_type][table.edges.sources] | is_shared[target_type][table.edges.targets]
    return OriginalIdentifiers(
        ids.reset_index(drop=True), replace(table, edges=table.edges.select_edges(is_merged)).to_pairs()
    )


def restore_original_pairs(
    stored: pd.DataFrame, between: tuple[str, str], directed: bool, original_ids: OriginalIdentifiers
) -> pd.DataFrame:
    """The `stored` edges with their original IDs. An edge that translation merged is split again.

    A user's later additions, deletions and weight changes are preserved.
    """
    merged_keys = make_pair_keys(rename_endpoints(original_ids.edges, between, original_ids.nodes), between, directed)
    keys = make_pair_keys(stored, between, directed)
    was_merged = arrow_isin(keys, merged_keys)
    unmerged = rename_endpoints(stored[~was_merged], between, original_ids.originals)
    if not was_merged.any():
        return unmerged
    original_edges = original_ids.edges.rename(columns={"weight": "original_weight"}).assign(pair=merged_keys)
    split_edges = stored.drop(columns=list(ENDPOINTS)).assign(pair=keys).merge(original_edges, on="pair")
    is_unedited = split_edges["weight"] == split_edges.groupby("pair")["original_weight"].transform("max")
    split_edges["weight"] = np.where(is_unedited, split_edges["original_weight"], split_edges["weight"])
    return pd.concat([unmerged, split_edges[stored.columns]], ignore_index=True)


def find_collapsed_edges(between: tuple[str, str], original_ids: OriginalIdentifiers) -> pd.DataFrame:
    """The original edges whose endpoints were translated to the same node."""
    endpoints = rename_endpoints(original_ids.edges, between, original_ids.nodes)
    return original_ids.edges[(endpoints["source"] == endpoints["target"]) & (between[0] == between[1])]


def rename_ids(ids: pd.Series, mapping: pd.Series | None) -> pd.Series:
    """IDs that `mapping` lacks are unchanged."""
    return ids if mapping is None else ids.map(mapping).astype("str").fillna(ids)


def rename_endpoints(pairs: pd.DataFrame, between: tuple[str, str], mappings: Mapping[str, pd.Series]) -> pd.DataFrame:
    endpoints = zip(ENDPOINTS, between, strict=True)
    return pairs.assign(
        **{endpoint: rename_ids(pairs[endpoint], mappings.get(node_type)) for endpoint, node_type in endpoints}
    )


def make_pair_keys(pairs: pd.DataFrame, between: tuple[str, str], directed: bool) -> pd.Series:
    sources, targets = pairs["source"], pairs["target"]
    if between[0] == between[1] and not directed:
        sources, targets = sources.where(sources < targets, targets), targets.where(sources < targets, sources)
    return sources + "\0" + targets
