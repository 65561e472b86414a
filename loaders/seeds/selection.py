"""Select seed rows from a table of statistics, and compute their weights."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from loaders.inference.checks import format_selection_advice
from loaders.inference.groups import format_queries_advice
from loaders.inference.layouts import find_columns
from loaders.inference.roles import Reader, RoleTable
from loaders.inference.statistics import classify_statistic, resolve_statistic
from loaders.studies.associations import FAMILY_WISE_ERROR_RATE, parse_log_p, select_significant
from loaders.studies.regions import find_lead_indices, is_in_mhc, normalise_chromosomes
from loaders.tables.cells import parse_optional_numbers
from loaders.tables.profile import Column
from loaders.tables.source import Source, TableSource, to_table_source
from loaders.utils.errors import InputError
from loaders.utils.messages import format_count, format_option

DEFAULT_FDR_THRESHOLD = 0.05
MAX_LOG_P_WEIGHT = 300
DIRECTED_ROLES = ("higher_better", "lower_better")


@dataclass(frozen=True)
class SeedTable(TableSource):
    """A table of seeds, with your own selection of its columns and rows.

    `ids` and `statistic` name columns. A p-value passes the `threshold` if it is below it, and any other statistic if
    it is at least that. `best` keeps only so many rows. `transform` is "abs" or "neglog10".
    """

    ids: str | None = None
    statistic: str | None = None
    threshold: float | None = None
    best: int | None = None
    transform: str | None = None

    def __post_init__(self) -> None:
        if self.transform not in (None, "abs", "neglog10"):
            message = f"{format_option('transform')} must be abs or neglog10, got {self.transform!r}."
            raise InputError(message, code="invalid_option")
        if self.best is not None and self.best < 1:
            raise InputError(f"{format_option('best')} must be at least 1, got {self.best}.", code="invalid_option")

    @property
    def has_row_selection(self) -> bool:
        return any(value is not None for value in (self.statistic, self.threshold, self.best, self.transform))


def to_seed_table(source: Source) -> SeedTable:
    """Convert `source`, and copy `ids` and `statistic` into `column`."""
    table = source if isinstance(source, SeedTable) else SeedTable(**vars(to_table_source(source)))
    named = {"id": table.ids, "p" if table.transform == "neglog10" else "statistic": table.statistic}
    if conflicts := [role for role, name in named.items() if name and table.column.get(role, name) != name]:
        raise InputError(f"The role {conflicts[0]} is set twice. Remove one of the two options.", code="invalid_option")
    return replace(table, column={role: name for role, name in named.items() if name} | dict(table.column))


def assign_requested_statistic(roles: RoleTable, options: SeedTable) -> None:
    """If `statistic` is unset but rows are selected, use the default statistic or the only numeric column."""
    is_ranking = roles.layout.is_ranked and not options.column.keys() - {"id"}
    if is_ranking and options.best and options.threshold is None and not options.transform:
        roles.columns.pop(roles.statistic_role or "", None)
    if not options.has_row_selection or (roles.statistic_role and (options.transform != "abs" or options.statistic)):
        return
    ranked = find_columns(roles.profile.columns, *roles.layout.higher_better[:1])
    numeric = [column for column in roles.profile.columns if column.is_numeric and not column.is_row_number]
    numeric = [column for column in numeric if column is not roles["id"] and not column.is_equivalent_to(roles["id"])]
    numeric = ranked or [column for column in numeric if column.hints.is_statistic or column.hints.is_weight] or numeric
    if len(numeric) != 1 or roles.statistic_role:
        advice = f"Name it with {format_option('statistic')}."
        raise roles.make_error("the statistic to select rows by is ambiguous.", advice)
    roles.assign_role("p" if options.transform == "neglog10" else resolve_statistic(roles, numeric[0]), numeric[0])


def select_seed_rows(rows: pd.DataFrame, roles: RoleTable, options: SeedTable) -> tuple[pd.DataFrame, str]:
    """Return the passing rows, sorted best first and with a `weight`, and a description of the rule.

    Several FDR columns are separate contrasts, whose names go into the column `contrast`.
    """
    role = str(roles.statistic_role)
    selections, rules = dict[Column, pd.DataFrame](), dict[Column, str]()
    for key, column in zip(roles.list_keys(role), roles.columns[role], strict=True):
        passing_rows, rules[column] = _select_by_column(rows, roles, options, key, column)
        selections |= {column: passing_rows} if len(passing_rows) else {}
    if not selections:
        advice = format_selection_advice(roles, roles[role], "<0.1")
        message = f"no row passes the rule: {rules[roles[role]]}. {advice}"
        raise roles.table.make_error(message, code="insufficient_data")
    if len(rules) > 1 and roles.reader is Reader.QUERIES:
        parts = (part.assign(contrast=_get_contrast_name(column, roles)) for column, part in selections.items())
        selected = pd.concat(parts)
    elif len({frozenset(part.index) for part in selections.values()}) > 1:
        counts = ", ".join(f"{column.name}: {len(part):,}" for column, part in selections.items())
        advice = f"Select one, as in {roles.format_columns(fdr=next(iter(selections)))}."
        advice += format_queries_advice() if options.context.accepts_keyword("queries") else ""
        raise roles.make_error(f"several contrasts have significant rows ({counts}), which are not pooled.", advice)
    else:
        selected = next(iter(selections.values()))
    description = "; ".join(rules[column] for column in selections)
    return selected, f"selected {len(selected):,} of {format_count(len(rows), 'row')}: {description}"


def _get_contrast_name(column: Column, roles: RoleTable) -> str:
    """Disambiguate duplicate column names by the heading above them, or else by the column number."""
    if sum(other.name == column.name for other in roles.columns["fdr"]) == 1:
        return column.name
    headings = roles.profile.title_rows[-1].cells if roles.profile.title_rows else []
    labels = {other: [*filter(None, headings[: other.index + 1])][-1:] for other in roles.columns["fdr"]}
    is_unique = labels[column] and list(labels.values()).count(labels[column]) == 1
    return labels[column][0] if is_unique else f"{column.name} {column.index + 1}"


def _select_by_column(
    rows: pd.DataFrame, roles: RoleTable, options: SeedTable, key: str, column: Column
) -> tuple[pd.DataFrame, str]:
    name, role = column.name or str(column), key.partition(" ")[0]
    if role in DIRECTED_ROLES:
        rows, steps = _filter_by_value(rows, roles, options, key, name)
    else:
        rows, steps = _filter_by_p_value(rows.assign(log_p=parse_log_p(rows, roles, key)), roles, options, key, column)
    groups = rows.get("group", pd.Series("", rows.index))
    if _has_linked_genes(roles) and len(rows):
        rows = pd.concat(_keep_locus_leads(group, roles) for _, group in rows.groupby(groups, sort=False))
        steps.append("the strongest of each locus")
    if options.best:
        rows = rows.groupby(groups.reindex(rows.index), sort=False).head(options.best)
        order = "highest" if role == "higher_better" else "lowest" if role in ("lower_better", "p", "fdr") else "best"
        steps.append(f"the {options.best:,} {order} by {name}")
    if options.transform == "neglog10" and "log_p" in rows:
        rows["weight"] = rows["log_p"].mask(np.isinf(rows["log_p"]), MAX_LOG_P_WEIGHT)
        steps.append(f"weighted by -log10 {name}")
    elif role == "higher_better":
        if not (np.isfinite(rows["value"]) & (rows["value"] >= 0)).all():
            advice = f"Pass {format_option('transform', 'abs')}, or {format_option('threshold', 0)}."
            advice = advice if options.context.accepts_keyword("statistic") else ""
            raise roles.table.make_error(f"{name} has negative or infinite values, which cannot be weights. {advice}")
        rows["weight"] = rows["value"]
        steps.append(f"weighted by {name}")
    elif "weight" not in rows:
        steps.append("all with the same weight")
    return rows, ", ".join(steps)


def _filter_by_value(
    rows: pd.DataFrame, roles: RoleTable, options: SeedTable, role: str, name: str
) -> tuple[pd.DataFrame, list[str]]:
    values, is_lower_better = parse_optional_numbers(rows[role], roles.table, name), role == "lower_better"
    if options.transform == "abs":
        values, name = np.abs(values), f"the absolute {name}"
    rows = (
        rows.assign(value=values).dropna(subset="value").sort_values("value", ascending=is_lower_better, kind="stable")
    )
    if (threshold := options.threshold) is not None:
        rows = rows[rows["value"] <= threshold if is_lower_better else rows["value"] >= threshold]
        return rows, [f"{name} of at {'most' if is_lower_better else 'least'} {threshold:.3g}"]
    if is_lower_better and not (options.best or roles.conditions):
        raise _make_threshold_error(roles, roles[role])
    return rows, []


def _filter_by_p_value(
    rows: pd.DataFrame, roles: RoleTable, options: SeedTable, key: str, column: Column
) -> tuple[pd.DataFrame, list[str]]:
    rows = rows.dropna(subset="log_p").sort_values("log_p", ascending=False, kind="stable")
    threshold, method = options.threshold, ""
    if threshold is not None and threshold > 1 and key == "log10_p":
        threshold = 10.0**-threshold
    if threshold is None and not options.best and not _is_selected_by_condition(roles, key):
        threshold_rule = DEFAULT_FDR_THRESHOLD if key.startswith("fdr") else roles.layout.threshold
        if isinstance(threshold_rule, str):
            test_count = max(rows["group"].value_counts().tolist(), default=1) if "group" in rows else len(rows)
            threshold, method = FAMILY_WISE_ERROR_RATE / max(test_count, 1), f" (Bonferroni, {test_count:,} tests)"
        elif (threshold := threshold_rule) is None and options.transform is None:
            raise _make_threshold_error(roles, column)
    if threshold is None:
        return rows, []
    if threshold <= 0:
        message = f"{format_option('threshold')} must be above 0 for a p-value, got {threshold:g}."
        raise InputError(message, code="invalid_option")
    name = column.name if key == "p" or key.startswith("fdr") else f"p from {column.name}"
    return select_significant(rows, roles, key, threshold), [f"{name} below {threshold:.3g}{method}"]


def _is_selected_by_condition(roles: RoleTable, key: str) -> bool:
    """A user's condition on a p-value replaces the default threshold. One on another column adds to it."""
    filtered_columns = [condition.column for condition in roles.conditions if condition.is_user_threshold]
    if not key.startswith("fdr") and not roles.layout.threshold:
        return bool(filtered_columns) or "status" in roles
    statistics = roles.columns[key.partition(" ")[0]]
    return any(column in statistics or classify_statistic(column) for column in filtered_columns)


def _make_threshold_error(roles: RoleTable, column: Column) -> InputError:
    advice = format_selection_advice(roles, column, ">3" if column is roles.get("log10_p") else "<0.001")
    advice += f" To use every row, pass {roles.format_columns(statistic='none')}."
    return roles.make_error(f"{column} has no default threshold, and no column holds adjusted p-values.", advice)


def _has_linked_genes(roles: RoleTable) -> bool:
    """Neighbouring genes share an association through linkage, but not a change in expression."""
    has_fold_change = any(re.search("fc$|fold", column.name_key) for column in roles.profile.columns)
    return "chromosome" in roles and ("start" in roles or "position" in roles) and not has_fold_change


def _keep_locus_leads(rows: pd.DataFrame, roles: RoleTable) -> pd.DataFrame:
    """Keep the lead gene of each locus, preferring genes that are in the graph. The MHC is one locus."""
    starts = rows["position"] if "position" in rows else rows["start"]
    stops = starts if "position" in rows else rows.get("end", starts)
    regions = pd.DataFrame({"start": starts, "stop": stops}).apply(pd.to_numeric, errors="coerce")
    regions["chromosome"] = normalise_chromosomes(rows["chromosome"])
    regions.loc[is_in_mhc(regions), ["start", "stop"]] = 29_500_000
    first_genes = rows["id"].str.replace(r"[ ,;].*", "", regex=True).tolist()
    is_absent = [node is None for node in roles.table.resolve_nodes(first_genes)]
    lead_indices = find_lead_indices(regions, np.argsort(is_absent, kind="stable"))
    return rows[lead_indices == np.arange(len(rows))].assign(is_locus=True)
