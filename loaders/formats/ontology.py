"""An OBO ontology: its terms, their parents, and the IDs that they replaced."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from loaders.identifiers.vocabulary import Role, make_entries
from loaders.tables.text import read_text_blocks
from loaders.utils.arrays import arrow_isin
from loaders.utils.errors import InputError

TAG_PATTERN = re.compile(
    r"(?m)^[ \t]*(?:\[(\w+)\]|(id|name|is_a|relationship|alt_id|is_obsolete|replaced_by|(?:exact_)?synonym):[ \t]*(.*))"
)
QUOTED_PATTERN = r'"((?:[^"\\]|\\.)*)"'
TRAILER_PATTERN = r"( +\{\w[^{}]*=.*\})?( +!( .*)?)?$"  # modifiers and a comment


@dataclass
class Ontology:
    terms: pd.Index  # non-obsolete, sorted
    links: pd.DataFrame  # `source` is_a or part_of `target`
    entries: pd.DataFrame  # as in a `Vocabulary`
    release: str | None
    imported_count: int  # terms of other ontologies, which are skipped

    @classmethod
    def read(cls, path: Path, blocks: Iterable[str] | None = None) -> Ontology:
        text = "".join(blocks or read_text_blocks(path))
        tags = pd.DataFrame(TAG_PATTERN.findall(text), columns=["stanza", "tag", "value"], dtype="str")
        tags.index = (tags["stanza"] != "").cumsum()
        tags = tags[tags.index.isin(tags.index[tags["stanza"] == "Term"])]

        def get_tag_values(tag: str, pattern: str = r"(\S+)") -> pd.Series:
            return tags["value"][tags["tag"] == tag].str.extract(pattern, expand=False).dropna()

        ids = get_tag_values("id")
        if ids.empty or not ids.index.is_unique:
            raise InputError("this is not an OBO ontology: it needs [Term] stanzas with one id each.", path)
        # Some ontologies include the terms that they import from others.
        name_match = re.search(r"(?m)^ontology: *(?:\S*/obo/)?([A-Za-z]+)", text)
        is_native = (
            ids.str.upper().str.startswith(f"{name_match[1].upper()}:") if name_match else pd.Series(False, ids.index)
        )
        ids, imported_count = (ids[is_native], int((~is_native).sum())) if is_native.any() else (ids, 0)
        is_obsolete = ids.index.isin(get_tag_values("is_obsolete", "(?i)(true)").index)
        current_ids, obsolete_ids = ids[~is_obsolete], ids[is_obsolete]

        def select_current(tag_values: pd.Series) -> pd.Series:
            return tag_values[tag_values.index.isin(current_ids.index)]

        parents = select_current(
            pd.concat([get_tag_values("is_a"), get_tag_values("relationship", r"^(?:part_of|BFO:0000050) +(\S+)")])
        )
        links = pd.DataFrame({"source": current_ids.loc[parents.index].array, "target": parents.array})
        exact_synonyms = [
            get_tag_values("synonym", rf"^{QUOTED_PATTERN} +EXACT"),
            get_tag_values("exact_synonym", f"^{QUOTED_PATTERN}"),
        ]
        names = get_tag_values("name", r"(.*\S)").str.replace(TRAILER_PATTERN, "", regex=True)
        keys = {
            Role.ID: [current_ids],
            Role.FORMER: [select_current(get_tag_values("alt_id"))],
            Role.LABEL: [_unescape_texts(select_current(names))],
            Role.SYNONYM: [_unescape_texts(select_current(synonyms)) for synonyms in exact_synonyms],
            Role.RELATED: [
                _unescape_texts(
                    select_current(get_tag_values("synonym", rf"^{QUOTED_PATTERN} +(?:RELATED|BROAD|NARROW)"))
                )
            ],
        }
        successors = get_tag_values("replaced_by")
        successors = successors[successors.index.isin(obsolete_ids.index)]
        replaced = pd.DataFrame(
            {"key": obsolete_ids.loc[successors.index].array, "id": successors.array, "role": np.int8(Role.FORMER)}
        )
        all_entries = pd.concat(
            [make_entries(current_ids, keys), replaced[arrow_isin(replaced["id"], current_ids)]], ignore_index=True
        )
        release = re.search(r"(?m)^data-version: *(\S+)", text) or re.search(r"(?m)^date: *(\S+)", text)
        terms = pd.Index(current_ids).unique().sort_values()
        return cls(
            terms,
            links[arrow_isin(links["target"], terms)],
            all_entries.drop_duplicates(ignore_index=True),
            release and release[1],
            imported_count,
        )

    @cached_property
    def ancestors(self) -> sparse.csr_array:
        """A boolean matrix of each term's ancestors, including itself."""
        children, parents = (self.terms.get_indexer(self.links[endpoint]) for endpoint in ("source", "target"))
        return compute_transitive_closure(children, parents, len(self.terms))

    def find_term_indices(self, terms: pd.Series) -> np.ndarray:
        """The index of each term in `self.terms`, following replacements; -1 for an unknown term."""
        former = self.entries[self.entries["role"] == Role.FORMER].drop_duplicates("key", keep=False)
        direct = self.terms.get_indexer(terms)
        return np.where(direct >= 0, direct, self.terms.get_indexer(terms.map(former.set_index("key")["id"])))


def compute_transitive_closure(children: np.ndarray, parents: np.ndarray, size: int) -> sparse.csr_array:
    """The reflexive reachability matrix of the edges from `children` to `parents`."""
    reachable = sparse.csr_array((np.ones(len(children), bool), (children, parents)), shape=(size, size))
    reachable = reachable + sparse.eye_array(size, dtype=bool, format="csr")
    while (squared := reachable @ reachable).nnz > reachable.nnz:
        reachable = squared
    return reachable


def _unescape_texts(texts: pd.Series) -> pd.Series:
    return texts.str.replace(r"\\[nWt]", " ", regex=True).str.replace(r"\\(.)", r"\1", regex=True)
