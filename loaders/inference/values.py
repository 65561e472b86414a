"""Predicates on a column's sample values. A name assigns a role only if the values confirm it."""

import math
import re
from collections import Counter
from itertools import groupby

from loaders.tables.cells import Shape
from loaders.tables.numbers import GROUPED_DIGITS, is_number
from loaders.tables.p_values import parse_p_value
from loaders.tables.profile import Column

CHROMOSOME = r"(?i:chr)?(?:\d{1,2}(?:\.0)?|(?i:[XYZW]|XY|MT?|PAR[12])|[IVX]+|\d[LR])"
COORDINATE = rf"\d+(\.0+)?|\d(\.\d+)?[eE]\+?\d+|\d{{1,3}}(,\d{{3}})+|{GROUPED_DIGITS}"
# 19:45411941:T:C, chr19_45411941_T_C, rs7412:19:45411941 or chr1:100..200
VARIANT_POSITION = (
    rf"^(?:rs\d+[:_])?(?P<chromosome>{CHROMOSOME})[:_-] ?(?P<start>\d[\d,]*)"
    r"(?:(?:[-–_]|\.\.)(?P<end>\d[\d,]*))?(?:[:_/ \[-].*)?$"
)
INTERVAL = rf"(?P<chromosome>{CHROMOSOME}\w*): ?(?P<start>\d[\d,]*) ?(?:[-–]|\.\.) ?(?P<end>\d[\d,]*)(?:[:( ].*)?"
TERM_CODE = r"\b(?i:HPO?|MP)(?:[:_] ?\d+| ?\d{7})\b"
TRUE_VALUES = {"true", "t", "yes", "y", "1", "1.0", "+", "x"}
FALSE_VALUES = {"false", "f", "no", "n", "0", "0.0", "-"}
PRESENT_VALUES = {"present", "observed", "positive", "pos", "affected", "included", "include", "abnormal"}
ABSENT_VALUES = {"absent", "excluded", "negated", "negative", "neg", "not", "notpresent", "notobserved", "unaffected"}
ABSENT_VALUES |= {"exclude", "none", "normal", "denied"}
PASS_VALUES = {"pass", "passed", "ok"}
FAIL_VALUES = {"fail", "failed"}
HIT_VALUES = {"significant", "sig", "hit", "de", "deg", "up", "down", "upregulated", "downregulated"}
NON_HIT_VALUES = {"ns", "notsig", "nonsig", "nosig", "notsignificant", "nonsignificant", "insignificant", "notde"}
NON_HIT_VALUES |= {"stable", "unchanged", "nochange", "nohit", "nonhit"}
NEGATIVE_VALUES = FALSE_VALUES | ABSENT_VALUES | FAIL_VALUES | NON_HIT_VALUES
STATUS_VALUES = TRUE_VALUES | PRESENT_VALUES | PASS_VALUES | HIT_VALUES | NEGATIVE_VALUES
MAX_CLUSTER_NUMBER = 200


def normalise_status(text: str) -> str:
    return text if text == "-" else re.sub(r"[ _-]|(?<=[a-z])\.", "", text.lower())


def get_statuses(column: Column) -> set[str]:
    return {normalise_status(value) for value in column.values}


def matches_values(column: Column, pattern: str, min_fraction: float = 0.8) -> bool:
    regex = re.compile(pattern)
    return sum(bool(regex.fullmatch(value)) for value in column.values) >= min_fraction * len(column.values) > 0


def parse_sample(column: Column) -> list[float]:
    texts = (value.replace(",", ".").replace("−", "-").replace("–", "-") for value in column.values)
    return [float(text) for text in texts if is_number(text) and re.fullmatch(r"[\w.+-]+", text)]


def is_any(column: Column) -> bool:
    return True


def is_numeric(column: Column) -> bool:
    return column.is_numeric


def is_label(column: Column) -> bool:
    return column.shape is not Shape.REAL and bool(column.values)


def is_text(column: Column) -> bool:
    return not column.is_numeric and bool(column.values)


def is_probability(column: Column) -> bool:
    """A column with no sample values passes, since a sorted table may start with missing values."""
    invalid = [value for value in column.values if math.isnan(parse_p_value(value))]
    is_percentage = "%" in column.name and not any(value.endswith("%") for value in column.values)
    return len(invalid) <= 0.2 * len(column.values) and not any(map(is_number, invalid)) and not is_percentage


def has_small_probabilities(column: Column) -> bool:
    """Probabilities of which some are very small, so that lower may be better."""
    return is_probability(column) and any(3 < parse_p_value(value) < math.inf for value in column.values)


def has_one_sign(column: Column) -> bool:
    return is_non_positive(column) or (column.is_numeric and min(parse_sample(column), default=0) > -1e-6)


def is_non_positive(column: Column) -> bool:
    return column.is_numeric and max(parse_sample(column), default=1) <= 0


def has_negative_values(column: Column) -> bool:
    return column.is_numeric and min(parse_sample(column), default=0) < 0


def is_measurement(column: Column) -> bool:
    """Fractions or signed numbers, also as a journal prints them: `<0.001`, `12.5%` or `1.2 (1.1-1.3)`."""
    if column.is_numeric:
        return column.shape is Shape.REAL
    return matches_values(column, r"[<>≤≥]? ?[-−–]?\d+([.,]\d+| ?[x×eE%])[-−–⁻\d eE×x^%*()\[\].,⁰¹²³⁴-⁹]*", 0.5)


def is_chromosome(column: Column) -> bool:
    return matches_values(column, rf"{CHROMOSOME}([_;].*)?")


def is_coordinate(column: Column) -> bool:
    return matches_values(column, rf"({COORDINATE})([; ].*)?") and any(value.strip("0.") for value in column.values)


def is_coordinate_or_zero(column: Column) -> bool:
    return set(column.values) == {"0"} or is_coordinate_only(column)


def is_coordinate_only(column: Column) -> bool:
    """For a column without a name, in which small numbers are more likely chromosomes."""
    return is_coordinate(column) and not is_chromosome(column)


def is_strand(column: Column) -> bool:
    return set(column.cells) <= {"+", "-", "."}


def is_variant_id(column: Column) -> bool:
    return matches_values(column, rf"rs\d+.*|{VARIANT_POSITION}", 0.5)


def is_rsid(column: Column) -> bool:
    return matches_values(column, r"rs\d+")


def is_allele(column: Column) -> bool:
    return matches_values(column, r"[ACGT]+|[acgt]+|[DIN0*]|<\w+>|[ACGT-]+[/>][ACGT-]+", 0.95)


def is_probe_id(column: Column) -> bool:
    return matches_values(column, r".+_[as]t|ILMN_\d+|A_\d+_P\d+|cg\d{8}")


def is_genome_build(column: Column) -> bool:
    return matches_values(column, r"(?i)(GRCh|hg|b|build ?)(18|19|3[678])(\.p\d+)?")


def is_status(column: Column) -> bool:
    """Whether it holds flags such as yes/no, present/absent, or PASS and filter names."""
    statuses = get_statuses(column)
    has_blanks = len(column.values) < len(column.cells)
    if (
        statuses & (PASS_VALUES | FAIL_VALUES | NON_HIT_VALUES | ABSENT_VALUES - {"neg", "negative", "none", "normal"})
        and len(statuses) < 12
    ):
        return True
    if statuses <= {"t"} or (statuses <= {"1", "x", "y"} and (column.is_numeric or len(statuses) > 1)):
        return False  # alleles, counts or chromosomes
    return statuses <= STATUS_VALUES and bool(statuses & NEGATIVE_VALUES or (has_blanks and statuses & TRUE_VALUES))


def has_repeated_labels(column: Column) -> bool:
    """Whether a few labels recur, as cluster names or cluster numbers do."""
    if column.is_numeric and (column.shape is Shape.REAL or max(column.integers, default=0) > MAX_CLUSTER_NUMBER):
        return False
    return len(set(column.values)) <= 0.7 * len(column.values) > 0 or has_merged_cells(column)


def has_merged_cells(column: Column) -> bool:
    """Whether each label occurs once and is followed by empty cells, as merged spreadsheet cells are exported."""
    labels = [cell for cell in column.cells if cell]
    is_sparse = 1 < len(labels) == len(set(labels)) <= len(column.cells) / 2
    return is_sparse and column.cells[0] != "" and column.name_key != "query"


def has_contiguous_blocks(column: Column) -> bool:
    """Whether each label's rows are adjacent, as after tables were concatenated."""
    run_counts = Counter(label for label, _ in groupby(column.values))
    return has_repeated_labels(column) and len(column.values) >= 2 * len(run_counts) and max(run_counts.values()) == 1
