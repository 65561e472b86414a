"""The seed and layer that a top-ranked node's score depends on. The column `rests_on` stores them as text."""

import re
from typing import NamedTuple


class ScoreDependency(NamedTuple):
    seed: str | None = None
    layer: str | None = None

    @classmethod
    def from_text(cls, text: object) -> ScoreDependency:
        """Parse a `rests_on` cell. A missing value has no dependency. A seed's name may contain any character."""
        match = isinstance(text, str) and re.fullmatch(r"(?:seed (.+?))?(?:(?:^|; )layer (.+))?", text, re.DOTALL)
        return cls(*match.groups()) if match else cls()

    @property
    def phrases(self) -> list[str]:
        return [f"{field} {name}" for field, name in self._asdict().items() if name]

    @property
    def text(self) -> str | None:
        return "; ".join(self.phrases) or None
