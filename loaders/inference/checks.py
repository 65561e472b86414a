"""Reject a table in which an unassigned column could change the row selection."""

import re

from loaders.tables.profile import Column
from loaders.utils.errors import InputError
from loaders.utils.messages import format_usage

from . import values
from .groups import check_groups
from .patients import check_features
from .roles import Reader, RoleTable
from .statistics import classify_statistic, has_layout_statistic, has_statistic_name, list_statistic_candidates

QUALITY_FLAG_NAMES = (
    r"filter|qc|pass|fail|outlier|exclu|valid|converge|lowconf|^status$|flag|contaminant|reverse|decoy|remove|keep"
    r"|include"
)
ROLE_DESCRIPTIONS = {
    "id": " (the genes or other nodes)",
    "group": " (each row's patient)",
    "observed": " (the patient's features)",
}
# Flags whose true value marks the rows to exclude.
REJECTION_NAMES = r"fail|outlier|exclu|lowconf|contaminant|reverse|decoy|remove"
# Columns that classify a row, whatever their values.
CLASS_NAMES = r"status|^calls?$|class(ification)?$|result|rating|^sig|verdict|decision|validat|^hits?$|^include"


def run_checks(roles: RoleTable) -> None:
    for role in roles.schema.required:
        if role not in roles:
            raise make_missing_role_error(roles, role)
    if roles.table.options.is_query_result:
        return
    check_single_table(roles)
    for name, check in (("statistic", check_statistic), ("status", check_status), ("group", check_groups)):
        if name in roles.schema.checks and name not in roles.disabled_roles:
            check(roles)
    if "observed" in roles:
        check_features(roles)


def make_missing_role_error(roles: RoleTable, role: str) -> InputError:
    option = roles.format_columns(**{role: "NAME"})
    return roles.make_error(
        f"no column has the role {role}{ROLE_DESCRIPTIONS.get(role, '')}.", f"Name it with {option}."
    )


def check_statistic(roles: RoleTable) -> None:
    if roles.statistic_role or roles.has_user_threshold or {"status", "pip", "credible_set"} & roles.columns.keys():
        return
    candidates = list_statistic_candidates(roles)
    if "weight" in roles or "weight" in roles.disabled_roles or roles.layout.is_preselected:
        candidates = [column for column in candidates if column.hints.is_statistic or has_statistic_name(column)]
    if not candidates and not has_layout_statistic(roles):
        return
    all_rows_advice = f"To use every row, pass {roles.format_columns(statistic='none')}."
    if not candidates:
        problem = f"the {roles.layout.name} layout has a p-value column, and this table lacks it."
        raise roles.make_error(problem, f"Name it with {roles.format_columns(p='NAME')}. {all_rows_advice}")
    column = candidates[0]
    is_p_value = classify_statistic(column) in ("p", "fdr") or values.has_small_probabilities(column)
    if roles.reader is Reader.STUDY:
        role = "p" if values.is_probability(column) else "log10_p"
        example = column if is_p_value or classify_statistic(column) else "NAME"
        advice = f"Name it, as in {roles.format_columns(**{role if example is column else 'p': example})}"
        advice += f" (the role of -log10 p is log10_p). {all_rows_advice}"
        raise roles.make_error("no column is recognised as the p-value, and this table has statistics.", advice)
    sample = sorted(values.parse_sample(column))
    if not (is_p_value or (sample and column.is_numeric)):
        problem = f"{column} may be a statistic, and its values are not plain numbers."
        raise roles.make_error(problem, f"Write them as numbers. {all_rows_advice}")
    is_lower_better = is_p_value or column.name in roles.layout.lower_better
    threshold = "0.05" if is_p_value else f"{sample[len(sample) // 2]:g}"
    advice = format_selection_advice(roles, column, f"<{threshold}" if is_lower_better else f">={threshold}")
    problem = f"{column} may be a statistic, so the row selection is ambiguous."
    raise roles.make_error(problem, f"{advice} {all_rows_advice}")


def format_selection_advice(roles: RoleTable, column: Column, comparison: str) -> str:
    advice = f"Select rows by a condition such as {roles.format_where(column, comparison)}"
    usage = format_usage("--statistic NAME with --threshold or --best", "kg.SeedTable with `threshold` or `best`")
    return f"{advice}, or by {usage}." if roles.table.options.context.accepts_keyword("statistic") else f"{advice}."


def check_status(roles: RoleTable) -> None:
    """Reject an unused status column if nothing else selects rows; otherwise only a quality control flag."""
    is_selected = roles.statistic_role or roles.has_user_threshold or "status" in roles or "credible_set" in roles
    for column in roles.list_unused():
        statuses, is_flag = values.get_statuses(column), values.is_status(column)
        is_class = re.search(CLASS_NAMES, column.name_key) and not column.is_numeric and 1 < len(statuses) < 12
        if len(set(column.cells)) < 2 or not (is_flag or is_class) or statuses <= values.HIT_VALUES - {"sig", "hit"}:
            continue
        is_quality_flag = statuses & (values.PASS_VALUES | values.FAIL_VALUES) or (
            is_flag and re.search(QUALITY_FLAG_NAMES, column.name_key) and not statuses & values.NON_HIT_VALUES
        )
        if is_quality_flag or not (is_selected or re.search(r"strand|^n|count|sex|novel|known", column.name_key)):
            preferred = values.PASS_VALUES | values.TRUE_VALUES | values.PRESENT_VALUES
            value = min(column.values, key=lambda cell: values.normalise_status(cell) not in preferred)
            is_rejection = re.search(REJECTION_NAMES, column.name_key) and statuses & values.TRUE_VALUES
            example = roles.format_where(column, f"{'!=' if is_rejection else '='}{value}")
            advice = f"Select rows, as in {example}. To use every row, pass {roles.format_columns(status='none')}."
            raise roles.make_error(f"{column} ({column.format_sample(4)}) may be a row filter.", advice)


def check_single_table(roles: RoleTable) -> None:
    """Reject rows on several genome builds, and horizontally adjacent tables."""
    for column in roles.list_unused() if "chromosome" in roles and not roles.schema.is_seed_table else ():
        if len(set(column.values)) > 1 and values.is_genome_build(column):
            example = roles.format_where(column, f"={column.values[0]}")
            raise roles.make_error(f"{column} names several genome builds.", f"Select one, as in {example}.")
    if (ids := roles.get("id")) and ids.name_key and not roles.schema.has_one_row_per_node:
        others = (column for column in roles.list_unassigned() if column.name_key == ids.name_key)
        if any(column.cells != ids.cells for column in others):
            advice = f"Select one by its ID column, as in {roles.format_columns(id=str(ids.index + 1))}."
            raise roles.make_error("the file has several horizontally adjacent tables.", advice)
