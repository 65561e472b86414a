"""Disambiguate seeds that may be phenotypic features, such as abbreviations that are also gene symbols."""

from collections import Counter
from collections.abc import Callable, Sequence

from kg.errors import log
from loaders import Entry, Role

from .resolved_entry import ResolvedEntry


def disambiguate_features(
    seeds: Sequence[ResolvedEntry], resolve_entries: Callable[[Sequence[Entry]], list[ResolvedEntry]]
) -> list[ResolvedEntry]:
    """`CP` is the term cerebral palsy or the gene ceruloplasmin. The majority type of its query's seeds decides."""
    term_counts = Counter(seed.entry.query for seed in seeds if [match.type for match in seed.matches] == ["term"])
    seeds = [_select_term_match(seed) if term_counts[seed.entry.query] else seed for seed in seeds]
    gene_indices = [
        index
        for index, (entry, matches) in enumerate(seeds)
        if term_counts[entry.query] and any(match.type == "gene" for match in matches)
    ]
    term_entries = [seeds[index].entry._replace(type="term") for index in gene_indices]
    as_terms = dict(zip(gene_indices, resolve_entries(term_entries), strict=True))
    ambiguous = {index for index in gene_indices if _is_possible_feature(seeds[index], as_terms[index])}
    gene_counts = Counter(seeds[index].entry.query for index in gene_indices if index not in ambiguous)
    return [
        as_terms[index]
        if index in ambiguous and term_counts[seed.entry.query] > gene_counts[seed.entry.query]
        else seed
        for index, seed in enumerate(seeds)
    ]


def _select_term_match(seed: ResolvedEntry) -> ResolvedEntry:
    """For a name of both a feature and a disease, such as Ectopia lentis."""
    terms = [match for match in seed.matches if match.type == "term"]
    if len(terms) != 1 or len(seed.matches) == 1 or any(match.type == "gene" for match in seed.matches):
        return seed
    text, term_id = seed.entry.text, terms[0].id
    message = f"Resolved {text!r} as the term {term_id}, because other seeds are terms."
    log.info("seed_resolved_as_term", message, text=text, id=term_id)
    return seed._replace(matches=terms)


def _is_possible_feature(seed: ResolvedEntry, as_term: ResolvedEntry) -> bool:
    text = seed.entry.text
    if seed.entry.type or not text.isalpha():
        return False
    return bool(as_term.matches) or len(text) <= 2 or all(match.role >= Role.FORMER for match in seed.matches)
