"""Parse the cells of a patient table, which may mix codes, names and negations."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from loaders.tables.cells import MISSING
from loaders.tables.table import Node, Table

CODE = re.compile(r"\b[A-Za-z]+[:_]\d+\b|\b(?i:HP):? ?\d{7}\b")
NEGATION = (
    r"no|not|non|without|w/o|absent|absence of|negative(?: for)?|denies|denied|excluded?|ruled out|never|false"
    r"|not (?:present|observed|seen)|no (?:signs?|evidence|history) of"
)
NEGATION_PREFIX = re.compile(rf"(?i)^(?:(?:no \w+ of|not \w+:|(?:{NEGATION})\b)[ :]*|[!¬~]\s*|[-−](?=\w))")
NEGATION_SUFFIX = re.compile(rf"(?i)[ :=,–-]*[(\[]?(?:\b(?:not \w+|{NEGATION})|(?<=[(\[])[-−]|(?<=[:=] )[-−0])[)\]]?$")
NEGATION_HEADING = re.compile(rf"(?i)^(?:{NEGATION})[\w ]*:(?!\d)")
# Next to a code, these may mean that the patient lacks the feature.
POSSIBLE_NEGATION = re.compile(
    r"(?i)\b(no|not|absent|excluded|negative|never|denie[sd]|unlikely)\b"
    r"|\b(family history|mother|father|sibling|brother|sister)\b|^[=:( ]*[n0]\)?$"
)
AFFIRMATION = re.compile(r"(?i)^(?:present|observed): *|(?:[:=] *|[(\[])(?:present|observed|yes|true|\+)[)\]]?$")
COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(\[]*[)\]])")
AFTER_BRACKETED_CODE = re.compile(r"(?<=\d{4}[)\]])\s+(?:and\s+)?(?=\w)")


class Feature(NamedTuple):
    text: str  # a code if the item has one, or else its name
    is_negated: bool


class FeatureParser:
    """Resolves all the names of a table in one batch, because a term such as `Absent speech` is not a negation."""

    def __init__(self, table: Table, cells: Iterable[str], whole_items: Iterable[str] = ()):
        self.table = table
        segments = [segment for cell in set(cells) for segment in _split_cell(cell)]
        items = {*whole_items}
        for parts in segments:
            items.update(
                ", ".join(parts[start:stop]) for start in range(len(parts)) for stop in range(start + 1, start + 4)
            )
        labels = {label for item in items if (label := _get_label(item))}
        texts = sorted(labels | {_strip_negation(label) for label in labels} - {""})
        texts += sorted({code for item in items if _has_negation(_get_label(item)) for code in list_codes(item)})
        # A name shared by a term and a disease resolves only with the `term:` prefix.
        nodes = table.resolve_nodes([*(f"term:{text}" for text in texts), *texts]) if texts else []
        self._nodes: dict[str, Node | None] = {
            text: nodes[index] or nodes[index + len(texts)] for index, text in enumerate(texts)
        }

    def parse_cell(self, cell: str, line: int) -> list[Feature]:
        items = [item for parts in _split_cell(cell) for item in self._join_names(parts)]
        if headings := [
            item for item in items if NEGATION_HEADING.match(item) and (item is not items[-1] or item[-1] == ":")
        ]:
            raise self.table.make_error(
                f"{headings[0]!r} may also negate the items after it. Put excluded features in a column `excluded`.",
                line,
            )
        return [feature for item in items for feature in self.parse_item(item, line)]

    def parse_item(self, item: str, line: int) -> list[Feature]:
        codes, label = list_codes(item), _get_label(item)
        if self._nodes.get(label) or not _has_negation(label):
            return [Feature(text, False) for text in codes or [label] if text not in MISSING]
        name = _strip_negation(label)
        node = self._nodes.get(name)
        if not codes:
            return [Feature(name, True) if node else Feature(label, False)]  # an unknown name is reported later
        if len(codes) == 1 and name != label and (not name or (node and node == self._nodes.get(codes[0]))):
            return [Feature(codes[0], True)]
        raise self.table.make_error(
            f"{item!r} may be present or absent. Write the code alone, or `no {codes[0]}` if it is absent.", line
        )

    def _join_names(self, parts: Sequence[str]) -> list[str]:
        """Rejoin the parts of a name with commas, such as `Intellectual disability, mild`."""
        items, start = [], 0
        while start < len(parts):
            stops = range(min(start + 3, len(parts)), start + 1, -1)
            stop = next((stop for stop in stops if self._is_one_item(parts[start:stop])), start + 1)
            items.append(", ".join(parts[start:stop]))
            start = stop
        return items

    def _is_one_item(self, parts: Sequence[str]) -> bool:
        item = ", ".join(parts)
        if len(CODE.findall(item)) > 1 or not all(map(_get_label, parts[1:])):
            return False
        is_trailing_negation = len(parts) == 2 and not _strip_negation(parts[1]) and not CODE.search(parts[1])
        name = _get_label(item)
        return is_trailing_negation or bool(self._nodes.get(name) or self._nodes.get(_strip_negation(name)))


def list_codes(text: str) -> list[str]:
    return [re.sub(r"(?i)^HP:? ?(?=\d)", "HP:", code) for code in CODE.findall(text)]


def _split_cell(cell: str) -> list[list[str]]:
    """Split at semicolons, pipes and newlines, and then split each segment at its commas."""
    if re.fullmatch(r"""[\[{]['"].*['"][\]}]""", cell):  # a Python or JSON list
        cell = re.sub(r"""['"], *['"]""", ";", cell[2:-2])
    segments = []
    for segment in re.split(r"[;|\n](?![^(]*\))", cell):
        parts = []
        for part in COMMA_OUTSIDE_BRACKETS.split(segment):
            subparts = AFTER_BRACKETED_CODE.split(part)
            parts += subparts if all(_strip_negation(subpart) for subpart in subparts[1:]) else [part]
        segments.append([part for part in map(str.strip, parts) if part not in MISSING])
    return segments


def _get_label(item: str) -> str:
    """An item without its codes and the punctuation around them."""
    label = AFFIRMATION.sub("", item)
    if not CODE.search(label):
        return label.strip()
    label = re.sub(r"[(\[]\W*[)\]]", lambda match: match[0] if "-" in match[0] else "", CODE.sub("", label))
    if re.fullmatch(r"\s*[-−]\s*", label) and item.lstrip()[0] in "-−":
        return "!"
    label = " ".join(label.split()).strip(" :,/'\"–-")
    return label[1:-1] if re.fullmatch(r"[(\[][^()]+[)\]]", label) and len(label) > 3 else label


def _has_negation(label: str) -> bool:
    return _strip_negation(label) != label or bool(POSSIBLE_NEGATION.search(label))


def _strip_negation(label: str) -> str:
    stripped = NEGATION_PREFIX.sub("", label)
    return (NEGATION_SUFFIX.sub("", label) if stripped == label else stripped).strip()
