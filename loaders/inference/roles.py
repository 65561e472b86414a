"""The column roles, and their assignment to a table's columns."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import pandas as pd

from loaders.layer import LoadStatistics
from loaders.tables.numbers import strip_float_suffix
from loaders.tables.profile import Column, TableProfile
from loaders.tables.table import Prefilter, Refine, Table
from loaders.utils.errors import InputError
from loaders.utils.messages import format_option

from . import values
from .conditions import Condition


class Role(NamedTuple):
    is_confirmed: Callable[[Column], bool]
    # Patterns for the whole name in lower case, without punctuation. An earlier pattern takes precedence.
    names: tuple[str, ...] = ()


BUILD = r"(?:(?:grch|build|b)?3[678]|hg(?:18|19|38))?"
P_NAME = r"p(val(ue)?s?|v)?"
CORRECTION = r"(adj(ust(ed)?)?|corrected|bh|fdr|bonf(erroni)?|holm)+"
PATIENT_NAMES = r"(case|patient|proband|individual|subject|participant|(tumor)?sample)(id|name|number|no|barcode)?"
TERM_NAMES = r"(hpo?|phenotypes?|phenotypic|clinical)?(features?|terms?|symptoms?|findings)?(ids?|codes?|names?|list)?"
ROLES = {
    "id": Role(values.is_label),
    "symbol": Role(values.is_text),
    "type": Role(values.is_text, ("type",)),
    "weight": Role(values.is_any, ("(seed|gene|node|prior)?weights?",)),
    "group": Role(values.is_label),
    "status": Role(values.is_any),
    "fdr": Role(
        values.is_probability,
        (f"{P_NAME}{CORRECTION}|{CORRECTION}({P_NAME})?(?<!adj)|bfdr|falsediscoveryrate", "(fdr)?qval(ue)?s?", "fwer"),
    ),
    "log10_p": Role(values.has_one_sign, (f"(neg|minus|m|n)?log(10)?{P_NAME}|{P_NAME}(mlog|neglog10|log10)|lp",)),
    "p": Role(values.is_probability, (f"(raw|nominal|nom|unadjusted)?{P_NAME}",)),
    "ln_p": Role(values.is_non_positive),
    "p_mantissa": Role(values.is_numeric),
    "p_exponent": Role(values.is_numeric),
    "higher_better": Role(values.is_numeric),
    "lower_better": Role(values.is_numeric),
    "effect": Role(values.is_numeric, (r"(avg)?(log2?)?(fc|foldchanges?)|lfc|avgdiff|beta|b|effect(size)?",)),
    "se": Role(values.is_numeric, ("se|sebeta|stderr|standarderror",)),
    "z": Role(values.is_numeric, ("z|zscore|zstat",)),
    "one_sided_z": Role(values.is_numeric),
    "pip": Role(values.is_probability, ("(max)?pip|posteriorprob(ability)?|postprob",)),
    "credible_set": Role(values.is_any, ("cs|cs(id|index)|credibleset(id|index)?",)),
    "chromosome": Role(
        values.is_label, (f"{BUILD}(chrc?|chrom|chromosome)(id|name|num|scaffoldname)?{BUILD}", "contig|seqnames?")
    ),
    "position": Role(
        values.is_coordinate,
        (
            f"{BUILD}(snp|variant|lead|leadsnp|chr|chrom|bp|basepair|physical)?(pos|position|bp|location)(bp)?{BUILD}",
            f"genpos|ps|{BUILD}(basepairs?|coord(inate)?){BUILD}",
        ),
    ),
    "start": Role(
        values.is_coordinate, (f"{BUILD}(gene|chrom|locus|region|tx)?(start|beg|begin)(pos|position)?(bp)?{BUILD}",)
    ),
    "end": Role(values.is_coordinate, (f"{BUILD}(gene|chrom|locus|region|tx)?(end|stop)(pos|position)?(bp)?{BUILD}",)),
    "variant": Role(
        values.is_text,
        ("(hm|lead|index)?rs(ids?|number)?", "(lead|index|sentinel)?(snp|variant|marker)(s|id|name)?|uniqid"),
    ),
    "name": Role(values.is_label),
    "observed": Role(values.is_text),
    "excluded": Role(
        values.is_any,
        (
            f"(is|pertinent)?(excluded|absent|negated|negatives?|notobserved){TERM_NAMES}|{TERM_NAMES}(excluded|absent|negated)",
        ),
    ),
    "label": Role(values.is_text),
    "gene": Role(values.is_label, ("(causal|causative)genes?", "genes?|genesymbol")),
    "disease": Role(values.is_label, ("diseaseid", "disease|diagnosis")),
    "pmid": Role(values.is_label, ("pmid|paper|pubmed(id)?",)),
    "value": Role(values.is_any),
    "gene_values": Role(values.is_any),  # the columns of a matrix whose rows are samples
}
P_VALUE_ROLES = ("log10_p", "p", "ln_p")
STATISTIC_ROLES = ("fdr", *P_VALUE_ROLES, "p_mantissa", "higher_better", "lower_better")
MULTI_COLUMN_ROLES = ("group", "fdr", "observed", "excluded", "value")
ROLE_ALIASES = {
    **dict.fromkeys(("query", "case", "patient", "trait", "cluster"), "group"),
    **{"gene": "id", "chr": "chromosome", "chrom": "chromosome", "pos": "position", "stop": "end"},
    **{"p_value": "p", "pvalue": "p"},
}


class Reader(Enum):
    SEEDS = auto()
    QUERIES = auto()
    CANDIDATES = auto()
    PLAIN_LIST = auto()
    STUDY = auto()
    POSITIONS = auto()
    PATIENTS = auto()
    MATRIX = auto()


@dataclass(frozen=True)
class TableSchema:
    """The roles and checks that a reader declares."""

    reader: Reader
    required: tuple[str, ...]
    optional: tuple[str, ...]
    checks: tuple[str, ...] = ()  # the checks for unassigned columns; see `checks.py`
    group_names: tuple[str, ...] = ()  # patterns for the name of its group column, by precedence
    repeated_group_names: str = ""  # a pattern that applies only if the column's values repeat
    group_values: frozenset[str] = frozenset()  # the group names, if known from another table

    @property
    def roles(self) -> tuple[str, ...]:
        return (*self.required, *self.optional)

    @property
    def is_seed_table(self) -> bool:
        return self.reader in (Reader.SEEDS, Reader.QUERIES)

    @property
    def has_one_row_per_node(self) -> bool:
        return self.reader in (Reader.MATRIX, Reader.POSITIONS)


class KnownLayout(NamedTuple):
    """A record of `layouts.toml`, which documents the fields."""

    name: str
    signature: Sequence[str] = ()
    any_of: Sequence[str] = ()
    order: Sequence[str] = ()
    roles: dict[str, str | list[str]] = {}
    ignore: Sequence[str] = ()
    higher_better: Sequence[str] = ()
    lower_better: Sequence[str] = ()
    where: Sequence[str] = ()
    prefer: dict[str, list[str]] = {}
    constant: dict[str, str] = {}
    threshold: float | str | None = None
    build: str | None = None
    id_pattern: str = ""
    id_delimiter: str = ""
    is_stacked: bool = False
    has_markers: bool = False
    has_repeats: bool = False
    is_preselected: bool = False
    is_ranked: bool = False


@dataclass
class RoleTable:
    """A table with the roles of its columns and the conditions on its rows."""

    profile: TableProfile
    schema: TableSchema
    layout: KnownLayout = KnownLayout("")  # noqa: RUF009
    columns: dict[str, list[Column]] = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)
    disabled_roles: set[str] = field(default_factory=set)  # roles that the user set to `none`
    ignored: set[Column] = field(default_factory=set)  # columns known not to affect the row selection

    @property
    def table(self) -> Table:
        return self.profile.table

    @property
    def reader(self) -> Reader:
        return self.schema.reader

    @property
    def statistic_role(self) -> str | None:
        return next((role for role in STATISTIC_ROLES if role in self.columns), None)

    @property
    def has_user_threshold(self) -> bool:
        return any(condition.is_user_threshold for condition in self.conditions)

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> Column:
        return self.columns[role][0]

    def get(self, role: str) -> Column | None:
        return self[role] if role in self else None

    def is_assignable(self, role: str) -> bool:
        """Whether a layout or a rule may assign `role`. A table has at most one statistic role."""
        if role in STATISTIC_ROLES and (self.statistic_role or "statistic" in self.disabled_roles):
            return False
        return role in self.schema.roles and role not in self.columns and role not in self.disabled_roles

    def assign_role(self, role: str, *columns: Column) -> None:
        if columns:
            self.columns[role] = list(columns)

    def list_unassigned(self) -> list[Column]:
        assigned = self.ignored.union(*self.columns.values())
        return [column for column in self.profile.columns if column not in assigned]

    def has_condition(self, column: Column) -> bool:
        return any(condition.column is column for condition in self.conditions)

    def list_unused(self) -> list[Column]:
        """The unassigned columns that have values and no condition."""
        return [column for column in self.list_unassigned() if column.values and not self.has_condition(column)]

    def find_by_name(self, patterns: Iterable[str], is_confirmed: Callable[[Column], bool]) -> list[Column]:
        """The unassigned, confirmed columns that match the first of `patterns` with any such match."""
        unassigned = [column for column in self.list_unassigned() if column.name_key]
        for pattern in patterns:
            named = (column for column in unassigned if re.fullmatch(pattern, column.name_key))
            if confirmed := [*filter(is_confirmed, named)]:
                return confirmed
        return []

    def list_keys(self, role: str) -> list[str]:
        """The names under which `read` returns the columns of a role."""
        return [f"{role} {index}" if index else role for index in range(len(self.columns.get(role, ())))]

    def read(
        self,
        roles: Iterable[str],
        statistics: LoadStatistics,
        refine: Refine = lambda rows, _: rows,
        packed: Sequence[Column] = (),
        prefilter: Prefilter | None = None,
    ) -> pd.DataFrame:
        """Read the rows that meet the conditions, with a column for each of `roles` that is assigned."""
        columns = {
            name: column
            for role in roles
            for name, column in zip(self.list_keys(role), self.columns.get(role, ()), strict=True)
        }
        filtered_columns = {f"condition {index}": condition.column for index, condition in enumerate(self.conditions)}
        header_cells = {name: column.name for name, column in columns.items() if column.name}
        merged_columns = [] if "observed" in self else [*filter(values.has_merged_cells, self.columns.get("group", ()))]
        match_counts: list[int] = []

        def apply_conditions(rows: pd.DataFrame, block_statistics: LoadStatistics) -> pd.DataFrame:
            if len(header_cells) > 1:  # concatenated files repeat their header
                header_rows = rows
                for name, cell in header_cells.items():
                    header_rows = header_rows[header_rows[name] == cell]
                rows = rows.drop(header_rows.index) if len(header_rows) else rows
            for name in (name for name, column in (columns | filtered_columns).items() if column in merged_columns):
                rows[name] = rows[name].replace("", None).ffill().fillna("")
            for name, condition in zip(filtered_columns, self.conditions, strict=True):
                rows = rows[condition.evaluate(rows[name])]
            match_counts.append(len(rows))
            return refine(rows.drop(columns=list(filtered_columns)), block_statistics)

        rows = self.table.read(
            {name: column.index for name, column in (columns | filtered_columns).items()},
            statistics,
            skip_lines=self.profile.preamble_length,
            width=self.profile.width if packed else None,
            refine=apply_conditions,
            packed=[column.index for column in packed],
            prefilter=None if merged_columns else prefilter,
        )
        if self.conditions and not (prefilter or any(match_counts)):
            raise self.make_error(f"no row has {self.describe_conditions()}.", f"Change {format_option('where')}.")
        if len(group_keys := [name for name in self.list_keys("group") if name in rows]) > 1:
            rows["group"] = rows["group"].str.cat([rows.pop(name) for name in group_keys[1:]], sep=" / ")
        return rows

    def parse_ids(self, cells: pd.Series) -> pd.Series:
        """Normalise the cells of the `id` column. Several IDs in one cell are delimited by semicolons."""
        if delimiter := self.layout.id_delimiter:
            cells = cells.str.replace(delimiter, ";", regex=False)
        if pattern := self.layout.id_pattern:
            cells = cells.str.extract(pattern, expand=False).fillna("")
        return self["id"].add_prefix(strip_float_suffix(cells))

    def describe_roles(self, roles: Iterable[str], value_columns: Sequence[Column] = ()) -> str:
        pairs = [(role, column) for role in roles for column in self.columns.get(role, ())]
        used = {column for _, column in pairs}
        pairs += [("row filter", condition.column) for condition in self.conditions if condition.column not in used]
        text = self.profile.describe_roles(pairs, value_columns)
        text += f"; kept the rows with {self.describe_conditions()}" if self.conditions else ""
        return f"recognised the {self.layout.name} layout; {text}" if self.layout.name else text

    def describe_conditions(self) -> str:
        return " and ".join(map(str, self.conditions))

    def format_columns(self, **roles: Column | str) -> str:
        return self.profile.format_column_options(roles)

    def format_where(self, column: Column, comparison: str) -> str:
        return self.table.options.context.format_option("where", self.profile.format_reference(column) + comparison)

    def make_selection_error(self, problem: str, role: str, example: Column) -> InputError:
        """For several columns that could have one role."""
        return self.make_error(problem, f"Select one, as in {self.format_columns(**{role: example})}.")

    def make_error(self, problem: str, advice: str) -> InputError:
        return self.profile.make_error(problem, self.profile.columns, advice)
