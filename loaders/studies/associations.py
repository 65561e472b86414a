"""The rows of an association study, with -log10 p and numeric positions."""

import re
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy.special import log_ndtr

from loaders.inference.checks import make_missing_role_error
from loaders.inference.groups import make_group_error
from loaders.inference.infer import build_profile, infer_roles
from loaders.inference.roles import P_VALUE_ROLES, Reader, RoleTable, TableSchema
from loaders.inference.values import VARIANT_POSITION
from loaders.layer import LoadStatistics
from loaders.tables.cells import MISSING, parse_optional_numbers
from loaders.tables.opening import open_table
from loaders.tables.p_values import is_below_threshold, parse_p_values
from loaders.tables.source import Source
from loaders.tables.table import NodeResolver, Prefilter, resolve_no_nodes
from loaders.utils.messages import format_count, format_list, format_option
from loaders.utils.notices import log

from .regions import match_chromosomes, normalise_chromosomes, parse_coordinates

GENOME_WIDE_THRESHOLD, FAMILY_WISE_ERROR_RATE = 5e-8, 0.05
MIN_PIP = 0.1  # for fine-mapping results with neither p-values nor credible sets
TRAIT_NAMES = r"(disease|mapped|reported)?traits?(name|id|code)?|pheno(type)?s?(name|id|code)?|outcome|endpoint|disease"
P_VALUE_PARTS = (*P_VALUE_ROLES, "p_mantissa", "p_exponent")
COORDINATE_ROLES = ("chromosome", "position", "start", "end")
STUDY = TableSchema(
    Reader.STUDY,
    required=(),
    optional=(
        *COORDINATE_ROLES,
        *("variant", "name", "id", "group", "status"),
        *P_VALUE_PARTS,
        *("effect", "se", "z", "one_sided_z", "pip", "credible_set"),
    ),
    checks=("statistic", "status", "group"),
    group_names=(TRAIT_NAMES,),
    repeated_group_names=r"tissue|celltype|test|model|analysis|ancestry|population",
)


def infer_study_roles(source: Source, resolve_nodes: NodeResolver = resolve_no_nodes) -> RoleTable:
    table = open_table(source, resolve_nodes=resolve_nodes)
    is_gwas_vcf = any(row.cells[0].startswith("##FORMAT=<ID=LP") for row in table.head)
    return infer_roles(build_profile(table, check_file_type=not is_gwas_vcf), STUDY)


def parse_log_p(rows: pd.DataFrame, roles: RoleTable, name: str) -> NDArray[np.float64]:
    """-log10 p from the column `name` of the rows, on whichever scale its role has; NaN where it is missing."""
    role, cells = name.partition(" ")[0], rows[name]
    if role in ("p", "fdr"):
        return parse_p_values(cells, roles.table)
    if "vcf_format" in rows:
        cells = _extract_vcf_field(cells, rows["vcf_format"], "LP")
    values = parse_optional_numbers(cells, roles.table, f"value of {roles[role]}")
    if role == "p_mantissa":
        with np.errstate(divide="ignore"):
            return -np.log10(values) - parse_optional_numbers(rows["p_exponent"], roles.table, "exponent")
    return np.abs(values) / (np.log(10) if role == "ln_p" else 1)


def _extract_vcf_field(samples: pd.Series, formats: pd.Series, field: str) -> pd.Series:
    fields = pd.Series("", samples.index, dtype="str")
    for keys in formats.unique():
        if field in (names := keys.split(":")):
            pattern = rf"^(?:[^:]*:){{{names.index(field)}}}([^:]*).*$|^.*$"
            fields = fields.mask(formats == keys, samples.str.replace(pattern, r"\1", regex=True))
    return fields


def select_significant(rows: pd.DataFrame, roles: RoleTable, name: str, threshold: float) -> pd.DataFrame:
    """Keep the rows with p < `threshold`. Raise if an upper bound such as `<0.001` is inconclusive."""
    is_significant = is_below_threshold(rows["log_p"], threshold)
    is_bound = ~is_significant & rows[name].str.match("[pP]? ?[<≤]")
    # `0.000` stands for any p-value below 0.0005.
    zeros = rows[name][np.isinf(rows["log_p"])].str.extract(r"^0[.,](00+)$", expand=False).dropna()
    is_rounded = rows.index.isin(zeros.index[0.5 * 0.1 ** zeros.str.len() > threshold])
    if (inconclusive := rows[name][is_bound | is_rounded]).size:
        raise roles.table.make_error(
            f"the p-value {inconclusive.iloc[0]!r} may or may not be below {threshold:.3g}. Write its exact value.",
            inconclusive.index[0],
        )
    return rows[is_significant]


def read_associations(
    roles: RoleTable,
    threshold: float | None = None,
    *,
    trait: str | None = None,
    reference_chromosomes: Collection[str] = (),
    select_rows: Callable[[pd.DataFrame], NDArray[np.bool_]] | None = None,
) -> pd.DataFrame:
    """The rows with p below `threshold`, filtered a block at a time.

    The result has the columns `log_p`, `chromosome`, `start` and `stop` if the table provides them.
    """
    table, statistic = roles.table, roles.statistic_role
    if trait and "group" not in roles:
        raise table.make_error(f"{format_option('trait')} needs a column with the role group.", code="invalid_option")
    has_z = "z" in roles or ("effect" in roles and "se" in roles)
    unused_roles = {"start", "end", "id"} if "position" in roles else {"variant"} if "id" in roles else set()
    unused_roles |= {"status"} if statistic and has_z else {"status", "z", "effect", "se"}
    used_roles = [role for role in STUDY.roles if role in roles and role not in unused_roles]
    summary = roles.describe_roles(role for role in used_roles if role not in ("z", "effect", "se"))
    if statistic == "log10_p" and (vcf_format := roles.profile.find_column("FORMAT")):
        roles.assign_role("vcf_format", vcf_format)

    def refine(rows: pd.DataFrame, statistics: LoadStatistics) -> pd.DataFrame:
        if roles.layout.is_stacked:
            rows = _stack_credible_sets(rows, roles)
        if trait:
            rows = rows[rows["group"].str.contains(re.escape(trait), case=False)]
        if statistic:
            rows = rows.assign(log_p=parse_log_p(rows, roles, statistic))
            statistics.count_skipped("no p-value", rows["log_p"].isna().sum())
            rows = select_significant(rows, roles, statistic, threshold) if threshold else rows.dropna(subset="log_p")
        rows = _select_fine_mapped(rows, roles)
        if "position" in rows or ("chromosome" in rows and "start" in rows):
            rows = _parse_positions(rows, roles, statistics)
            rows["chromosome"] = match_chromosomes(rows, reference_chromosomes or {"X", "Y", "MT"})
        return rows[select_rows(rows)] if select_rows else rows

    rows = roles.read(
        [*used_roles, "vcf_format"], statistics := LoadStatistics(), refine, prefilter=_make_prefilter(roles, threshold)
    )
    if "group" in rows:
        rows = _select_trait(rows, roles, trait)
    if threshold and statistic:
        summary += f"; selected the {format_count(len(rows), 'row')} with p below {threshold:.3g}"
    elif "pip" in rows and not statistic and "credible_set" not in rows:
        summary += f"; selected the {format_count(len(rows), 'row')} with a PIP of at least {MIN_PIP}"
    log.info("table_read", f"{table.display_name}: {summary}.", table=table.display_name, row_count=len(rows))
    if counts := dict(statistics.skipped):
        reasons = format_list(f"{count:,} ({reason})" for reason, count in counts.items())
        log.warning("rows_skipped", f"Skipped rows: {reasons}.", table=table.display_name, counts=counts)
    return _restore_underflow(rows, roles) if statistic else rows


def _make_prefilter(roles: RoleTable, threshold: float | None) -> Prefilter | None:
    """Drop non-significant lines before parsing. They are nearly all the rows of full summary statistics."""
    if threshold and "p" in roles:
        return Prefilter(roles["p"].index, threshold, 1)
    if threshold and "log10_p" in roles and "vcf_format" not in roles:
        return Prefilter(roles["log10_p"].index, 0, -np.log10(threshold))
    return None


def read_variants(
    roles: RoleTable,
    reference_chromosomes: Collection[str] = (),
    select_rows: Callable[[pd.DataFrame], NDArray[np.bool_]] | None = None,
) -> pd.DataFrame:
    """Summary statistics at any p-value, as `chromosome`, `position` and `p_value`."""
    for role, is_present in (("position", "position" in roles), ("p", roles.statistic_role)):
        if not is_present:
            raise make_missing_role_error(roles, role)
    rows = read_associations(roles, reference_chromosomes=reference_chromosomes, select_rows=select_rows)
    return pd.DataFrame(
        {"chromosome": rows["chromosome"], "position": rows["start"], "p_value": 10.0 ** -rows["log_p"]}
    )


def _stack_credible_sets(rows: pd.DataFrame, roles: RoleTable) -> pd.DataFrame:
    """Reshape from a pair of columns per credible set to one row per variant."""
    pairs = zip(roles.list_keys("position"), roles.list_keys("pip"), strict=False)
    stacked = pd.concat(rows[[*names]].set_axis(["position", "pip"], axis="columns") for names in pairs)
    stacked = stacked[~stacked["position"].isin(MISSING)].reset_index(drop=True)
    return stacked.assign(variant=stacked["position"], credible_set="1")


def _select_fine_mapped(rows: pd.DataFrame, roles: RoleTable) -> pd.DataFrame:
    """Tools mark a variant outside all credible sets by -1, 0 or no value, and some number their sets from 0."""
    if "pip" in rows:
        rows = rows.assign(pip=10.0 ** -parse_p_values(rows["pip"], roles.table))
    has_high_pip = rows["pip"] >= MIN_PIP if "pip" in rows else pd.Series(False, rows.index)
    if "credible_set" in rows:
        sets = rows["credible_set"].str.lower().str.removesuffix(".0")
        is_outside = rows["credible_set"].isin(MISSING) | sets.isin(["-1", "false", "no"])
        return rows[~(is_outside | ((sets == "0") & ~has_high_pip))]
    return rows[has_high_pip] if "pip" in rows and "log_p" not in rows else rows


def _parse_positions(rows: pd.DataFrame, roles: RoleTable, statistics: LoadStatistics) -> pd.DataFrame:
    table, starts = roles.table, rows["position"] if "position" in rows else rows["start"]
    if re.search(r"(?i)(?<![a-z])[km]bp?(?![a-z])", (column := roles.get("position") or roles["start"]).name):
        raise table.make_error(f"{column} is not in bases. Use exact positions in bases.")
    # The GWAS Catalog lists a haplotype's variants between semicolons, and an interaction's around " x ".
    is_missing = starts.isin(MISSING) | starts.str.contains(" x ", regex=False)
    statistics.count_skipped("no position", is_missing.sum())
    rows, starts = rows[~is_missing], starts[~is_missing].str.replace(";.*", "", regex=True)
    if "position" in rows and ("chromosome" not in rows or starts.str.contains("[:_]").any()):
        parts = starts.str.extract(VARIANT_POSITION)
        if (is_invalid := parts["start"].isna()).any():
            raise table.make_error(
                f"the variant {starts[is_invalid].iloc[0]!r} has no position. Add columns for the chromosome and "
                "the position, or write each variant as CHR:POS.",
                starts.index[is_invalid][0],
            )
        chromosomes, starts, stops = parts["chromosome"], parts["start"], parts["end"].fillna(parts["start"])
    else:
        chromosomes, stops = rows["chromosome"].str.replace(";.*", "", regex=True), rows.get("end", starts)
        if (is_invalid := chromosomes.isin(MISSING)).any():
            raise table.make_error("this row has a position and no chromosome. Fill it in.", rows.index[is_invalid][0])
    return rows.assign(
        chromosome=normalise_chromosomes(chromosomes),
        start=parse_coordinates(starts, table),
        stop=parse_coordinates(stops, table),
    )


def _select_trait(rows: pd.DataFrame, roles: RoleTable, trait: str | None) -> pd.DataFrame:
    """`trait` matches whole words if it can, so that `Ca` does not select `CAD`."""
    if trait and (is_word := rows["group"].str.contains(rf"\b{re.escape(trait)}\b", case=False)).any():
        rows = rows[is_word]
    names = rows["group"].value_counts().index.tolist()
    if len(set(names) - {""}) > 1:
        if not (trait or roles.has_condition(roles["group"])):
            raise make_group_error(roles, roles["group"], names)
        log.info("groups_pooled", f"Pooled the selected groups: {format_list(names, 6)}.", groups=names)
    return rows


def _restore_underflow(rows: pd.DataFrame, roles: RoleTable) -> pd.DataFrame:
    """Recompute a p-value of 0 from its z-score, so that the loci can still be sorted by strength."""
    if not (is_zero := np.isinf(rows["log_p"])).any():
        return rows
    zeros, log_p = rows[is_zero], np.zeros(is_zero.sum())
    floor = rows["log_p"][~is_zero].to_numpy().max(initial=300) + 1
    if "z" in rows or "se" in rows:
        parts = [
            parse_optional_numbers(zeros[name], roles.table, name)
            for name in (["z"] if "z" in rows else ["effect", "se"])
        ]
        with np.errstate(divide="ignore", invalid="ignore"):
            z = parts[0] / parts[1] if parts[1:] else parts[0]
        log_p = np.nan_to_num(-log_ndtr(-np.abs(z)) / np.log(10), posinf=0)
    elif len(zeros) > 1 and "one_sided_z" not in rows:
        message = f"{len(zeros):,} rows have p = 0 and no z-score, so they are sorted by position."
        log.warning("p_value_underflow", message, count=len(zeros))
    # Keep their -log10 p above that of every row without underflow.
    rows.loc[is_zero, "log_p"] = log_p + max(0, floor - log_p.min())
    return rows
