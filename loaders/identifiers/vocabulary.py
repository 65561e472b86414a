"""Vocabularies, which map identifiers, symbols and names to nodes."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property, partial

import numpy as np
import pandas as pd
lazy from rapidfuzz.distance import Indel

from loaders.layer import LoadStatistics
from loaders.provenance import Provenance
from loaders.utils.arrays import arrow_isin

MIN_SIMILARITY = 0.5  # between an ambiguous symbol and an approved symbol, to count as its variant


class Role(IntEnum):
    """How a key relates to its node. A lower value takes precedence."""

    ID = 0
    SYMBOL = 1
    FORMER = 2
    ALIAS = 3
    LABEL = 4  # this and later roles resolve seeds only: layers are not translated by free text
    SYNONYM = 5
    RELATED = 6  # a synonym that is broader, narrower or only related


@dataclass
class Vocabulary:
    """One source's `key`, `id` and `role` rows for one node type."""

    name: str
    node_type: str
    entries: pd.DataFrame
    authority: int = 9  # in a conflict between sources, the lower value takes precedence
    origin: str = ""
    statistics: LoadStatistics = field(default_factory=LoadStatistics)
    provenance: Provenance = field(default_factory=Provenance)

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(np.sort(pd.util.hash_pandas_object(self.entries, index=False)).tobytes()).hexdigest()


def make_entries(ids: pd.Series, keys: Mapping[Role, Iterable[pd.Series]]) -> pd.DataFrame:
    """Each series of keys shares the index of `ids`, and may repeat or omit its labels."""
    parts = [
        pd.DataFrame(
            {"key": column.array, "id": ids.loc[column.index].array, "role": np.int8(role)}, copy=False
        ).astype({"key": "str", "id": "str"})
        for role, columns in keys.items()
        for column in columns
    ]
    rows = pd.concat(parts)
    return rows[rows["key"].notna() & ~rows["key"].isin(["", "-"])].drop_duplicates().reset_index(drop=True)


def make_label_entries(ids: pd.Series, names: pd.Series) -> pd.DataFrame:
    """One name for each ID."""
    rows = make_entries(ids, {Role.LABEL: [names]}).sort_values("key")
    return rows.drop_duplicates("id").reset_index(drop=True)


class Identifiers:
    """All the vocabularies of one node type, merged."""

    def __init__(self, vocabularies: Iterable[Vocabulary]):
        self.entries = pd.DataFrame({"key": [], "id": [], "role": [], "authority": []}).astype(
            {"key": "str", "id": "str"}
        )
        for vocabulary in sorted(vocabularies, key=lambda vocabulary: (vocabulary.authority, vocabulary.name)):
            # Translate a lower-priority source's IDs too: STRING protein to symbol to HGNC gene.
            ids = self.translate_ids(pd.Index(vocabulary.entries["id"]))["id"].array
            new_entries = vocabulary.entries.assign(id=ids, authority=vocabulary.authority)
            self.entries = (
                pd.concat([self.entries, new_entries], ignore_index=True) if len(self.entries) else new_entries
            )

    @property
    def has_translations(self) -> bool:
        return bool((self.entries["role"] < Role.LABEL).any())

    def find_nodes_by_code(self, codes: pd.Index) -> pd.Series:
        """The nodes that have each of `codes` as an ID, indexed by code."""
        queries = pd.DataFrame({"code": codes, "key": normalise_ids(codes)})
        matches = self.entries[(self.entries["role"] == Role.ID) & arrow_isin(self.entries["key"], queries["key"])]
        return queries.merge(_select_best_matches(matches, "key")).set_index("code")["id"]

    def translate_ids(self, ids: pd.Index, codes: pd.Series | None = None, *, whole_file: bool = False) -> pd.DataFrame:
        """For each of `ids`, the node's `id` and the `role` of the matching key.

        An unknown or `ambiguous` ID is unchanged. Matching is case-sensitive: Notch3 is a mouse gene.
        A symbol is resolved by its stable ID in `codes`, if a vocabulary has that ID.
        With `whole_file`, `ids` are all the IDs of one file, and the others can disambiguate an ambiguous one.
        """
        keys = normalise_ids(ids)
        if codes is not None and len(codes):
            unique_codes = codes[
                arrow_isin(codes, self.find_nodes_by_code(pd.Index(codes.unique())).index.drop_duplicates(keep=False))
            ]
            stable_ids = pd.Index(unique_codes.reindex(ids))
            keys = normalise_ids(stable_ids.where(stable_ids.notna(), ids))
        id_entries = self.entries[self.entries["role"] < Role.LABEL]
        matches = _select_best_matches(id_entries[arrow_isin(id_entries["key"], keys)], "key")
        shared_keys = matches["key"][matches["key"].duplicated()]
        matches = self._disambiguate_matches(matches) if whole_file else matches
        is_ambiguous = matches["key"].duplicated(keep=False)
        resolved = matches[~is_ambiguous].set_index("key").reindex(keys)
        return pd.DataFrame(
            {
                "id": resolved["id"].where(resolved["id"].notna(), ids).array,
                "role": resolved["role"].array,
                "ambiguous": arrow_isin(keys, matches["key"][is_ambiguous]),
                "by_context": arrow_isin(keys, shared_keys) & resolved["id"].notna().to_numpy(),
            },
            index=ids,
        )

    def _disambiguate_matches(self, matches: pd.DataFrame) -> pd.DataFrame:
        """Filter the candidate nodes of each ambiguous previous symbol or alias by the file's other keys.

        In a file with EPRS and QARS, only one can be EPRS1. In a file where ND2 is MT-ND2, ND1 is MT-ND1.
        """
        is_shared = matches["key"].duplicated(keep=False)
        if not (is_shared & (is_indirect := matches["role"] >= Role.FORMER)).any():
            return matches
        indirect, present_ids = matches[is_indirect], matches["id"][~is_shared]
        indirect = indirect.assign(
            symbol=self.names.reindex(indirect["id"]).fillna("").array,
            is_present=arrow_isin(indirect["id"], present_ids),
        )
        stem_pairs, discarded = set(_list_stem_pairs(indirect[~is_shared[is_indirect]])), []
        for key, candidates in indirect[is_shared[is_indirect]].groupby("key"):
            is_present = candidates["is_present"]
            similarities = candidates["symbol"].map(partial(Indel.normalized_similarity, key))
            if similarities.max() >= MIN_SIMILARITY and is_present[similarities.idxmax()]:
                continue  # a file with COX1 and MT-CO1, or QARS and QARS1, may name one gene in two ways
            if len(remaining := candidates[~is_present]) > 1:
                remaining = remaining[[pair in stem_pairs for pair in _list_stem_pairs(remaining)]]
            if len(remaining) == 1:
                discarded += candidates.index.difference(remaining.index).tolist()
        return matches.drop(discarded)

    @cached_property
    def names(self) -> pd.Series:
        name_entries = self.entries[self.entries["role"].isin([Role.SYMBOL, Role.LABEL])]
        return name_entries.sort_values(["authority", "role", "key"]).drop_duplicates("id").set_index("id")["key"]


def _list_stem_pairs(matches: pd.DataFrame) -> list[tuple[str, str]]:
    """Each key and its approved symbol, without their trailing numbers."""
    return list(zip(*(matches[column].str.rstrip("0123456789") for column in ("key", "symbol")), strict=True))


def _select_best_matches(matches: pd.DataFrame, key_column: str) -> pd.DataFrame:
    """The distinct nodes of each key with the highest precedence, by role and then by authority."""
    precedence = matches["role"].astype(int) * 100 + matches["authority"]
    return matches[precedence == precedence.groupby(matches[key_column]).transform("min")].drop_duplicates(
        [key_column, "id"]
    )


def normalise_ids(ids: pd.Index) -> pd.Index:
    """Without the database prefixes, versions and isoforms that files add to gene identifiers."""
    ids = ids.astype("str").str.replace(
        r"(?i)^(Gene:|NCBIGene|entrez(gene)?|GeneID|ensembl|uniprot(kb)?):", "", regex=True
    )
    ids = ids.str.replace(r"^(ENS[A-Z]*[GTP]\d+)\.\d+$", r"\1", regex=True)
    return ids.str.replace(r"^([A-Z]\d[A-Z\d]{3}\d([A-Z][A-Z\d]{2}\d)?)-(\d+|PRO_\d+)$", r"\1", regex=True)
