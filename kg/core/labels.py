"""The label of a method configuration in an evaluation, as in `rwr-mh restart=0.3 (only ppi)`."""

import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, cast

import pandas as pd

BASELINE_LABEL, CHANCE_LABEL = "degree", "chance"
_LABEL_SYNTAX = re.compile(
    r"(?P<method>[^\s[]*(?:\[.*?\])?(?: tuned)?)(?P<sweep>.*?)"
    r"(?: \((?P<kind>aggregated|only|without) ?(?P<layer>.*)\))?",
    re.DOTALL,
)
_SWEEP_VALUE_SYNTAX = re.compile(r" (\w+\..+?|[\w-]+)=([^\s=]+)(?= |$)")


class Variant(NamedTuple):
    """A variant of the network: its layers aggregated, one layer alone in its node type, or all layers but one."""

    kind: Literal["aggregated", "only", "without"]
    layer: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.layer}" if self.layer else self.kind


class Label(NamedTuple):
    method: str
    sweep_values: tuple[tuple[str, str], ...] = ()  # each swept parameter and its value
    variant: Variant | None = None

    def __str__(self) -> str:
        tokens = [self.method, *(f"{key}={value}" for key, value in self.sweep_values)]
        return " ".join([*tokens, f"({self.variant})"] if self.variant else tokens)

    @property
    def method_name(self) -> str:
        """Without the parameters in brackets, and without `tuned`."""
        return self.method.partition("[")[0].removesuffix(" tuned")

    @classmethod
    def from_text(cls, text: str) -> Label:
        """The inverse of `str`, only for output files: their `method` column is the serialised label."""
        match = _LABEL_SYNTAX.fullmatch(text)
        assert match  # every group may be empty
        variant = Variant(cast(Any, match["kind"]), match["layer"]) if match["kind"] else None
        return cls(match["method"], tuple(_SWEEP_VALUE_SYNTAX.findall(match["sweep"])), variant)


def select_comparable_cases(cases: pd.DataFrame, labels: Iterable[Label]) -> pd.DataFrame:
    """Drop single sweep settings and network variants, because the best of many has selection bias."""
    return cases[cases["method"].isin([str(label) for label in labels if not (label.sweep_values or label.variant)])]
