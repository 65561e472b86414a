"""Resolve IDs, symbols and names to nodes. Unknown and ambiguous entries are reported, never guessed.

The texts may come from a server's clients, so nothing here accesses the file system.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from rapidfuzz import process
lazy from rapidfuzz.distance import OSA

from kg.errors import InputError, format_list, format_option, log
from loaders import (
    DATE_ADVICE,
    DATE_PATTERN,
    Entry,
    Identifiers,
    Node,
    Role,
    arrow_isin,
    find_disease_spaces,
    get_term_space,
    normalise_ids,
)

from .network import Network
from .resolved_entry import Match, ResolvedEntry
from .seed_disambiguation import disambiguate_features
from .seeds import Seeds

MAX_DIAGNOSED_ENTRIES = 10
MAX_REPORTED_NAMES = 50
MAX_NEAR_MATCH_LENGTH = 500
NETWORK_AUTHORITY = 99  # the network's IDs and names have lower precedence than any identifier table
EQUIVALENT_PREFIXES = [["orpha", "orphanet", "ordo"], ["omim", "mim"], ["hp", "hpo"]]
INDIRECT_ROLE_DESCRIPTIONS = {
    Role.FORMER: "its old name",
    Role.ALIAS: "an alias",
    Role.LABEL: "its name",
    Role.SYNONYM: "a synonym",
    Role.RELATED: "a related synonym",
}

type TypedText = tuple[str, str]  # a text, and the required node type or ""


class IdentifierSource:
    """The identifiers that a store has beyond the selected network. The base class serves in-memory networks."""

    def read_identifiers(self) -> Mapping[str, Identifiers]:
        return {}

    def find_stored_ids(self, ids: Sequence[str]) -> Collection[str]:
        return ()


class Diagnosis(NamedTuple):
    """The reason why an entry resolves to no node of the network."""

    message: str
    is_stored: bool = False  # the store has the node, but no selected layer contains it


class Resolver:
    def __init__(self, network: Network, source: IdentifierSource | None = None):
        self.network, self.source = network, source or IdentifierSource()

    def resolve_seeds(self, entries: Sequence[Entry], *, skip_unknown: bool) -> list[ResolvedEntry]:
        return self.check_seeds(self.resolve_entries(entries), skip_unknown=skip_unknown)

    def check_seeds(self, seeds: list[ResolvedEntry], *, skip_unknown: bool) -> list[ResolvedEntry]:
        """Disambiguate the result of `resolve_entries`, and report or reject seeds that are not in the network."""
        if not seeds:
            raise InputError(
                f"There are no seeds. Give genes or phenotypes, or a file of them with {format_option('seeds')}."
            )
        if "term" in self.network.ids:
            seeds = disambiguate_features(seeds, self.resolve_entries)
        missing = [seed for seed in seeds if seed.node < 0]
        if texts := list(dict.fromkeys(entry.text for entry, _ in missing if entry.is_excluded)):
            message = f"The excluded features {format_list(texts)} are not in the graph."
            log.warning("excluded_features_unknown", message, texts=texts)
        if texts := [entry.text for entry, _ in missing if entry.is_optional and not entry.is_excluded]:
            message = f"{len(texts):,} of {len(seeds):,} seeds are in no selected layer: {format_list(texts)}."
            log.warning("seeds_not_in_layers", message, texts=texts)
        unknown = [seed for seed in missing if not seed.entry.is_optional]
        if unknown_texts := _list_texts(unknown):
            counts, diagnoses = f"{len(unknown):,} of {len(seeds):,} seeds", self._format_diagnoses(unknown)
            if not skip_unknown:
                raise InputError(
                    f"Could not resolve {counts}:\n{diagnoses}\n"
                    f"Correct the seeds, or pass {format_option('skip_unknown', True)} to skip them.",
                    code="unknown_node",
                    texts=unknown_texts,
                )
            log.warning("seeds_skipped", f"Skipping {counts}:\n{diagnoses}", texts=unknown_texts)
        known = [seed for seed in seeds if seed.node >= 0 and not seed.entry.is_excluded]
        if texts := [entry.text for entry, _ in known if entry.weight == 0]:
            message = f"The seeds {format_list(texts)} have a weight of 0, and are ignored."
            log.warning("seeds_zero_weight", message, texts=texts)
        self._log_indirect_matches(known)
        if all(entry.weight == 0 for entry, _ in known):
            raise InputError(
                "No seed is left: each is unknown or has a weight of 0.",
                code="unknown_node" if missing else None,
                texts=_list_texts(missing),
            )
        return seeds

    def resolve_list(self, entries: Sequence[Entry], noun: str, *, keep_all: bool = False) -> list[ResolvedEntry]:
        """Candidate lists often exceed the network, so unknown entries cause only a warning, unless all are unknown."""
        resolved = self.resolve_entries(entries)
        unknown = [item for item in resolved if item.node < 0]
        if len(unknown) == len(resolved):
            message = f"None of the {noun} is in the selected layers.\n{self._format_diagnoses(unknown)}"
            raise InputError(message, code="unknown_node", texts=_list_texts(unknown))
        if unknown:
            outcome = "tie for the last rank" if keep_all else "are left out"
            message = f"{len(unknown):,} of {len(resolved):,} {noun} {outcome}:\n{self._format_diagnoses(unknown)}"
            log.warning("entries_unknown", message, texts=_list_texts(unknown))
        return [item for item in resolved if keep_all or item.node >= 0]

    def list_absent_genes(self, resolved: Iterable[ResolvedEntry]) -> dict[str, str | None]:
        """The name, by ID, of each entry that is not in the network."""
        genes = self.identifiers.get("gene")
        ids = (item.matches[0].id if len(item.matches) == 1 else item.entry.text for item in resolved if item.node < 0)
        return {gene_id: None if genes is None else genes.names.get(gene_id) for gene_id in ids}

    def resolve_nodes(self, texts: Sequence[str], *, exactly: bool = False) -> list[Node | None]:
        """The `loaders.NodeResolver` with which the roles of a table's columns are inferred."""
        nodes: list[Node | None] = []
        for entry, matches in self.resolve_entries([Entry(text) for text in texts]):
            match = matches[0] if len(matches) == 1 else None
            if match and exactly and not (match.role <= Role.SYMBOL and self._is_exact_spelling(match, entry.text)):
                match = None
            nodes.append(match and Node(match.type, match.id))
        return nodes

    def _is_exact_spelling(self, match: Match, text: str) -> bool:
        return text == match.id or (match.node >= 0 and text == self.network.labels[match.node])

    def find_indices(self, texts: Iterable[str], node_type: str = "") -> NDArray[np.intp]:
        """The node index of each text, or -1."""
        codes, unique_texts = pd.Series(texts, dtype="str").factorize()
        resolved = self.resolve_entries([Entry(text, type=node_type) for text in unique_texts.tolist()])
        return np.array([item.node for item in resolved], np.intp)[codes]

    def resolve_entries(self, entries: Sequence[Entry]) -> list[ResolvedEntry]:
        # A table's `type` column may hold something other than node types, such as protein_coding.
        node_types = {*self.network.ids, "gene", "phenotype"}
        typed_texts = [
            (entry.text, entry.type.lower() if entry.type.lower() in node_types else "") for entry in entries
        ]
        matches = self._match_ids(typed_texts)
        # The ID of a gene set is a name, which a disease may have too, so ID matches of annotations are provisional.
        if pending := [index for index, id_matches in enumerate(matches) if all(map(self._is_annotation, id_matches))]:
            names = [self._split_type_prefix(*typed_texts[index]) for index in pending]
            for index, name_matches in zip(pending, self._match_names(names), strict=True):
                if not matches[index] or any(map(self._is_clinical_name, name_matches)):
                    matches[index] = name_matches
        for index in pending:
            text, node_type = typed_texts[index]
            if not matches[index] and (variants := _list_id_variants(text)):
                matches[index] = next(filter(None, self._match_names([(name, node_type) for name in variants])), [])
        return [ResolvedEntry(*pair) for pair in zip(entries, matches, strict=True)]

    def diagnose_entries(self, unknown: Sequence[ResolvedEntry]) -> list[Diagnosis]:
        ids = [text for entry, matches in unknown for text in (entry.text, *(match.id for match in matches))]
        stored_ids = self.source.find_stored_ids(ids)
        return [self._diagnose_entry(entry, matches, stored_ids) for entry, matches in unknown]

    @cached_property
    def identifiers(self) -> Mapping[str, Identifiers]:
        return self.source.read_identifiers()

    def _split_type_prefix(self, text: str, node_type: str) -> TypedText:
        """Remove the apostrophe that escapes a spreadsheet formula, and split `gene:X` into text and type."""
        text = re.sub(r"^'(?=[=+\-@])", "", text)
        prefix, _, name = text.partition(":")
        return (name, prefix.lower()) if name and prefix.lower() in self.network.ids else (text, node_type)

    def _match_ids(self, typed_texts: Sequence[TypedText]) -> list[list[Match]]:
        texts = pd.Index([text for text, _ in typed_texts], dtype="str")
        matches: list[list[Match]] = [[] for _ in typed_texts]
        for node_type, ids in self.network.ids.items():
            offsets, start = ids.get_indexer(texts), self.network.spans[node_type].start
            for index in np.flatnonzero(offsets >= 0).tolist():
                (text, required_type), node = typed_texts[index], start + int(offsets[index])
                if required_type in ("", node_type) and not self._is_ambiguous_node(node_type, node):
                    matches[index].append(Match(node_type, text, node))
        return matches

    def _match_names(self, typed_texts: Sequence[TypedText]) -> list[list[Match]]:
        """Case-insensitive lookup in the network's IDs and names and in the identifier tables."""
        texts = normalise_ids(pd.Index([text for text, _ in typed_texts], dtype="str"))
        rows = self._name_table[arrow_isin(self._name_table["folded"], texts.str.lower())]
        columns = (rows[name].tolist() for name in ("folded", "key", "authority", "type", "id", "role"))
        candidates = defaultdict(list)
        for folded, key, authority, node_type, node_id, role, node in zip(
            *columns, self.network.find_indices(rows).tolist(), strict=True
        ):
            if node < 0 or not self._is_ambiguous_node(node_type, node):
                candidates[folded].append((key, authority, Match(node_type, node_id, node, Role(role))))
        return [
            self._select_best(text, [item for item in candidates[folded] if node_type in ("", item[2].type)])
            for text, folded, (_, node_type) in zip(
                texts.tolist(), texts.str.lower().tolist(), typed_texts, strict=True
            )
        ]

    def _select_best(self, text: str, candidates: list[tuple[str, int, Match]]) -> list[Match]:
        """The best matches of each node type. A candidate is a key, the authority of its table, and a match."""
        if any(self._is_clinical_name(match) for _, _, match in candidates):
            candidates = [candidate for candidate in candidates if not self._is_annotation(candidate[2])]
        by_type = defaultdict(list)
        for key, authority, match in candidates:
            # A name that several diseases share is unambiguous if the layers contain only one of them.
            is_absent = match.role >= Role.LABEL and match.node < 0
            # Letter case only distinguishes symbols, such as the fly's dl and Dl.
            is_other_case = match.role <= Role.SYMBOL and key != text
            by_type[match.type].append(((match.role, is_absent, is_other_case, authority), match))
        best: list[Match] = []
        for type_matches in by_type.values():
            best_key = min(sort_key for sort_key, _ in type_matches)
            best += dict.fromkeys(match for sort_key, match in type_matches if sort_key == best_key)
        # Across types only IDs and symbols take precedence: a gene alias does not override a disease name.
        return [match for match in best if match.role <= Role.SYMBOL] or best

    def _is_annotation(self, match: Match) -> bool:
        """Whether it is a gene set, or a term of a vocabulary that annotates no disease, such as MP or GO."""
        return (space := get_term_space(match.type, match.id)) is not None and space not in self._disease_spaces

    def _is_clinical_name(self, match: Match) -> bool:
        """Whether it is the name or an exact synonym of a disease, or of a term that annotates diseases."""
        is_name = match.role in (Role.LABEL, Role.SYNONYM)
        return is_name and match.node >= 0 and match.type != "gene" and not self._is_annotation(match)

    @cached_property
    def _disease_spaces(self) -> set[str]:
        return find_disease_spaces(self.network.layers)

    @cached_property
    def _name_table(self) -> pd.DataFrame:
        """Every lookup `key` of every node, in the columns of a vocabulary. `folded` is the key in lower case."""
        tables = []
        for node_type, ids in self.network.ids.items():
            nodes = pd.DataFrame({"id": ids, "type": node_type, "authority": NETWORK_AUTHORITY})
            # An ID that no identifier table covers counts as a symbol.
            tables.append(nodes.assign(key=normalise_ids(ids), role=Role.SYMBOL))
            if node_type in self.network.names:
                role = Role.SYMBOL if node_type == "gene" else Role.LABEL
                tables.append(nodes.assign(key=self.network.names[node_type].astype("str"), role=role).dropna())
            if node_type in self.identifiers:
                tables.append(self.identifiers[node_type].entries.assign(type=node_type))
        names = pd.concat(tables, ignore_index=True)
        return names.assign(folded=names["key"].str.lower())

    def _is_ambiguous_node(self, node_type: str, node: int) -> bool:
        """Whether the node's ID is an alias of several nodes. Such a node has no name, which is cheaper to test."""
        return node_type in self._named_types and self._is_unnamed[node] and node in self.ambiguous_nodes

    @cached_property
    def _named_types(self) -> list[str]:
        return [node_type for node_type, names in self.network.names.items() if names.notna().any()]

    @cached_property
    def _is_unnamed(self) -> list[bool]:
        return list(self.network.nodes["name"].isna())

    @cached_property
    def ambiguous_nodes(self) -> set[int]:
        nodes = set()
        for node_type, unnamed in self.network.nodes[self._is_unnamed].groupby("type"):
            if node_type in self.identifiers:
                translations = self.identifiers[node_type].translate_ids(pd.Index(unnamed["id"]))
                nodes.update(unnamed.index[translations["ambiguous"].array])
        return nodes

    def _log_indirect_matches(self, seeds: Sequence[ResolvedEntry]) -> None:
        matches = {entry.text: match for entry, (match,) in seeds if match.role in INDIRECT_ROLE_DESCRIPTIONS}
        for text, match in islice(matches.items(), MAX_REPORTED_NAMES):
            role = INDIRECT_ROLE_DESCRIPTIONS[match.role]
            message = f"Resolved the seed {text!r} as {self._format_match(match)}, by {role}."
            log.info("seed_resolved_by_name", message, text=text, id=match.id)
        if (count := len(matches) - MAX_REPORTED_NAMES) > 0:
            log.info(
                "more_seeds_resolved_by_name", f"{count:,} more seeds were resolved by name or alias.", count=count
            )
        if set_ids := list(dict.fromkeys(match.id for _, (match,) in seeds if match.type == "gene_set")):
            log.info("seeds_resolved_as_gene_sets", f"Resolved as gene sets: {format_list(set_ids)}.", ids=set_ids)

    def _format_diagnoses(self, unknown: Sequence[ResolvedEntry]) -> str:
        lines = [diagnosis.message for diagnosis in self.diagnose_entries(unknown[:MAX_DIAGNOSED_ENTRIES])]
        if remaining_texts := _list_texts(unknown[MAX_DIAGNOSED_ENTRIES:]):
            lines.append(f"and {len(remaining_texts):,} more: {format_list(remaining_texts)}")
        return "\n".join(f"  {line}" for line in lines)

    def _diagnose_entry(self, entry: Entry, matches: Sequence[Match], stored_ids: Collection[str]) -> Diagnosis:
        text = entry.text
        subject = f"{entry.location}: {text!r}" if entry.location else repr(text)
        if len(matches) > 1:
            has_shared_id = len({match.id for match in matches}) < len(matches)
            choices = (f"{match.type}:{match.id}" if has_shared_id else self._format_match(match) for match in matches)
            return Diagnosis(f"{subject} is ambiguous. Write one of {format_list(choices)}.")
        if (text in stored_ids and self.resolve_entries([Entry(text)])[0].node < 0) or (
            matches and matches[0].id in stored_ids
        ):
            return Diagnosis(f"{subject} is in the graph, but in none of the selected layers.", is_stored=True)
        if matches:
            return Diagnosis(f"{subject} is {self._format_match(matches[0])}, which no layer contains.", is_stored=True)
        if re.fullmatch(r"[\w:.-]+([,;][\w:.-]*)+", text):
            return Diagnosis(f"{subject} is not in the graph. Separate seeds by spaces, or by lines in a file.")
        if re.fullmatch(DATE_PATTERN, text):
            return Diagnosis(
                f"{subject} looks like a gene symbol that a spreadsheet turned into a date. {DATE_ADVICE}."
            )
        if re.fullmatch(r"(HP|MP|GO|MONDO):\d{7}", text):
            return Diagnosis(f"{subject} is not in the graph. It may be newer than the ontology that was loaded.")
        node_type = entry.type if entry.type in self.network.ids else ""
        message = f"{subject} is not a {node_type} in the graph." if node_type else f"{subject} is not in the graph."
        if len(text) <= MAX_NEAR_MATCH_LENGTH and (suggestions := self._find_near_matches(text, node_type)):
            message += f" Did you mean {' or '.join(map(repr, suggestions))}?"
        if node_type == "term" and self.resolve_entries([Entry(text, type="gene")])[0].matches:
            message += f" For the gene, write gene:{text}."
        return Diagnosis(message)

    def _format_match(self, match: Match) -> str:
        name = self.identifiers[match.type].names.get(match.id) if match.type in self.identifiers else None
        return f"{match.id} ({name})" if name not in (None, match.id) else match.id

    def _find_near_matches(self, text: str, node_type: str) -> list[str]:
        """Up to three IDs, names or synonyms: `text` with a prefix, or else by substring and by edit distance."""
        nodes, table = self.network.nodes.iloc[self.network.spans.get(node_type, slice(None))], self._name_table
        synonyms = table["key"][(table["role"] == Role.SYNONYM) & table["type"].isin(nodes["type"].unique())]
        names = [*nodes["id"].tolist(), *nodes["name"].dropna().unique().tolist(), *synonyms.tolist()]
        prefixed = [name for name in names if name.endswith(f":{text}")]
        similar = process.extract(
            text, names, scorer=OSA.normalized_similarity, processor=str.casefold, limit=3, score_cutoff=0.6
        )
        containing = sorted((name for name in names if len(text) > 4 and text.casefold() in name.casefold()), key=len)
        return list(dict.fromkeys(prefixed or [*containing[:2], *(name for name, _, _ in similar)]))[:3]


def _list_texts(resolved: Iterable[ResolvedEntry]) -> list[str]:
    return [entry.text for entry, _ in resolved]


def _list_id_variants(text: str) -> list[str]:
    """Equivalent CURIEs: `HP:0001166` for `HP_0001166`, and `ORPHA:558` for `Orphanet:558`."""
    if not (match := re.fullmatch(r"(?:https?://\S*/)?([A-Za-z]+)[_: ]+#?(\d+)", text)):
        return []
    prefixes = next((group for group in EQUIVALENT_PREFIXES if match[1].lower() in group), [match[1]])
    return [variant for prefix in prefixes if (variant := f"{prefix}:{match[2]}").lower() != text.lower()]


def to_seeds(resolved: Iterable[ResolvedEntry]) -> Seeds:
    """The entries with a node and a positive weight. A duplicate counts once, with its largest weight."""
    weights, excluded = dict[int, float](), set()
    for item in (item for item in resolved if item.node >= 0):
        if item.entry.is_excluded:
            excluded.add(item.node)
        elif item.entry.weight > weights.get(item.node, 0):
            weights[item.node] = item.entry.weight
    nodes, excluded_nodes = sorted(weights), np.array(sorted(excluded - set(weights)), np.intp)
    return Seeds(np.array(nodes, np.intp), np.array([weights[node] for node in nodes], np.float64), excluded_nodes)


def group_by_query(resolved: Iterable[ResolvedEntry]) -> dict[str, list[ResolvedEntry]]:
    groups = defaultdict(list)
    for item in resolved:
        groups[item.entry.query].append(item)
    return dict(groups)
