"""The result of resolving one entry of a node list."""

from typing import NamedTuple

from loaders import Entry, Role


class Match(NamedTuple):
    type: str
    id: str
    node: int  # its index in the network, or -1 if only an identifier table has it
    role: Role = Role.ID


class ResolvedEntry(NamedTuple):
    entry: Entry
    matches: list[Match]  # the best matches; several if the entry is ambiguous

    @property
    def node(self) -> int:
        """The node index, or -1 unless the entry matches exactly one node of the network."""
        return self.matches[0].node if len(self.matches) == 1 else -1
