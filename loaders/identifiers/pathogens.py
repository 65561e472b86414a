"""Distinguish host genes from the pathogen genes and RNAs that Reactome pathways also list."""

import pandas as pd

from .vocabulary import Identifiers, Role

MAX_UNKNOWN_FRACTION = 0.1
MIN_GENOME_SIZE = 10_000  # genes; a smaller identifier table may be an excerpt


def find_foreign_members(members: pd.Series, sets: pd.Series, genes: Identifiers) -> pd.Series:
    """For each row of a gene set table: whether the member is not a gene of the identifier table's species.

    Influenza's NP is also a previous symbol of PNP. So a previous symbol or an alias is rejected if its sets
    typically have many unknown symbols, as infection pathways do.
    """
    resolved = genes.translate_ids(ids := pd.Index(members.unique()), whole_file=True)
    is_current, is_unknown = resolved["role"] <= Role.SYMBOL, resolved["role"].isna() & ~resolved["ambiguous"]
    is_unknown_symbol = members.isin(ids[is_unknown & ~ids.str.contains(" ")])  # "18S rRNA" does not imply a pathogen
    unknown_fractions = is_unknown_symbol.groupby(sets.array).transform("mean").groupby(members.array).median()
    is_foreign = resolved["ambiguous"] | (~is_current & ~is_unknown & (unknown_fractions[ids] > MAX_UNKNOWN_FRACTION))
    if is_current.mean() > (0.1 if len(genes.names) >= MIN_GENOME_SIZE else 0.5):  # else the table does not apply
        is_foreign |= is_unknown
    return members.isin(ids[is_foreign])
