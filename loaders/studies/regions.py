"""Genomic regions: chromosome names, coordinates, and the clumping of linked rows into loci."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from loaders.inference.values import COORDINATE
from loaders.tables.numbers import DIGIT_SEPARATOR
from loaders.tables.table import Table

DEFAULT_REACH_BASES = 500_000
MHC = "6", 25_000_000, 34_000_000  # its linkage disequilibrium is too long to separate genes
MITOCHONDRIAL_LENGTH = 16_569
# The names that a chromosome may have in another file, by precedence.
EQUIVALENT_NAMES = {"23": ["X"], "24": ["Y"], "25": ["X", "23"], "26": ["MT"], "X": ["23"], "Y": ["24"], "MT": ["26"]}


def is_in_mhc(regions: pd.DataFrame) -> pd.Series:
    chromosome, start, stop = MHC
    return (regions["chromosome"] == chromosome) & (regions["stop"] >= start) & (regions["start"] <= stop)


def find_lead_indices(
    regions: pd.DataFrame, order: NDArray[np.intp], reach: float = DEFAULT_REACH_BASES
) -> NDArray[np.intp]:
    """Greedy clumping: return for each row the index of its locus's lead row, or -1.

    Each unassigned row in `order` becomes a lead, and all unassigned rows within `reach` bases join its locus.
    """
    chromosomes = regions["chromosome"].factorize()[0]
    starts, stops = regions["start"].to_numpy(float), regions["stop"].to_numpy(float)
    lead_indices = np.full(len(regions), -1)
    for index in order.tolist():
        if lead_indices[index] < 0:
            is_in_range = (starts <= stops[index] + reach) & (stops >= starts[index] - reach)
            is_in_range &= chromosomes == chromosomes[index]
            lead_indices[is_in_range & (lead_indices < 0)] = lead_indices[index] = index
    return lead_indices


def normalise_chromosomes(names: pd.Series) -> pd.Series:
    normalised = names.str.upper().str.removeprefix("CHR").str.removesuffix(".0").str.lstrip("0")
    return normalised.replace({"M": "MT", "XY": "X", "PAR1": "X", "PAR2": "X"})


def match_chromosomes(regions: pd.DataFrame, reference_names: Collection[str]) -> pd.Series:
    """Translate PLINK's numeric codes where the reference lacks the name itself, as a cow's 25 is an autosome.

    25 is the pseudoautosomal region in PLINK and the mitochondrial genome in GWAS-SSF, so the position decides.
    """
    names = regions["chromosome"]
    if "25" not in reference_names:
        names = names.mask((names == "25") & (regions["stop"] <= MITOCHONDRIAL_LENGTH), "MT")
    replacements = {
        name: next((alias for alias in (name, *aliases) if alias in reference_names), name)
        for name, aliases in EQUIVALENT_NAMES.items()
    }
    return names.replace({name: alias for name, alias in replacements.items() if alias != name})


def parse_coordinates(cells: pd.Series, table: Table) -> NDArray[np.float64]:
    """R's `4.5e+07` is exact, whereas a spreadsheet's `4.54E+07` has lost digits."""
    is_rounded = cells.str.fullmatch(r"\d(\.\d{1,5})?E\+\d+")
    if (is_invalid := (is_rounded | ~cells.str.fullmatch(COORDINATE)).to_numpy()).any():
        index = int(np.argmax(is_invalid))
        problem = "was rounded by a spreadsheet" if is_rounded.iloc[index] else "is not an integer"
        raise table.make_error(f"the position {cells.iloc[index]!r} {problem}. Restore its digits.", cells.index[index])
    return cells.str.replace(f"{DIGIT_SEPARATOR}|,", "", regex=True).astype("float64").to_numpy()
