"""The base class of the recipes for derived layers."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field, PositiveInt

from loaders.formats.base import Content
from loaders.tables.source import TableSource
from loaders.tables.table import Table
from loaders.utils.options import NodeType, Options

from .sparsify import Similarity, sparsify_similarity

DEFAULT_NEIGHBOURS = 20


class Recipe(Options, ABC):
    """A recipe's fields are its options."""

    name: ClassVar[str]

    type: NodeType | None = None  # of the nodes that are compared
    neighbours: PositiveInt | None = None
    threshold: Annotated[float, Field(gt=0)] | None = None

    @classmethod
    def describe_subject(cls) -> str:
        return f"a {cls.name} layer"

    @abstractmethod
    def build_similarity(self, table: Table, content: Content) -> Similarity:
        """Also sets the node types, statistics and provenance of `content`."""

    def build(self, table: Table, label: str) -> Content:
        content = Content(None, (self.type or "gene",) * 2)
        neighbours = self.neighbours or (None if self.threshold else DEFAULT_NEIGHBOURS)
        content.pairs = sparsify_similarity(
            self.build_similarity(table, content), neighbours, self.threshold, label, content.statistics
        )
        files = {key: Path(str(value.source)) for key, value in self if isinstance(value, TableSource)}
        settings = self.model_dump(exclude_defaults=True, exclude=set(files)) | files
        content.provenance.built = self.name
        content.provenance.settings = {
            key: value.name if isinstance(value, Path) else value for key, value in settings.items()
        }
        return content
