"""Numeric node attributes, such as gene constraint or expression."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from .identifiers.vocabulary import Identifiers
from .layer import LoadStatistics, make_empty_codes
from .provenance import Provenance


@dataclass
class AttributeTable:
    """`values` is indexed by the file's IDs, sorted. A missing value is NaN."""

    name: str
    node_type: str
    values: pd.DataFrame
    is_matrix: bool  # the columns are samples or tissues, and are not stored as node properties
    origin: str = ""
    statistics: LoadStatistics = field(default_factory=LoadStatistics)
    provenance: Provenance = field(default_factory=Provenance)
    codes: pd.Series = field(default_factory=make_empty_codes)

    @cached_property
    def checksum(self) -> str:
        tokens = [self.node_type, str(self.is_matrix), *self.values.columns, *self.values.index.tolist()]
        digest = hashlib.sha256("\0".join(tokens).encode())
        digest.update(np.nan_to_num(self.values.to_numpy("<f8"), nan=np.inf).tobytes())
        return digest.hexdigest()

    def map_ids_to_nodes(self, identifiers: Identifiers | None) -> pd.Series:
        """Map each ID to its node; to NaN if another ID has precedence for that node, as a symbol has over an alias."""
        ids = self.values.index
        if identifiers is None or not identifiers.has_translations:
            return ids.to_series()
        translation = identifiers.translate_ids(ids, self.codes, whole_file=True)
        roles = translation["role"].fillna(0)
        return translation["id"].where(roles == roles.groupby(translation["id"]).transform("min"))


def average_by_node(values: pd.DataFrame, nodes: pd.Series) -> pd.DataFrame:
    """Average the rows that map to the same node."""
    return values.groupby(nodes.array).mean()
