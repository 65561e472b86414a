"""The rules that find a table's statistic, with its scale and direction."""

import re

from loaders.tables.p_values import parse_p_value
from loaders.tables.profile import Column

from . import values
from .layouts import find_columns
from .roles import P_VALUE_ROLES, ROLES, STATISTIC_ROLES, Reader, RoleTable

FDR_TOKEN = r"(p|pval|pvalue)?(padj|fdr|q|qval|qvalue|adjp|adjpval|bonferroni)|p(val(ue)?)?adj(ust(ed)?)?"
P_VALUE_TOKEN = r"p|pv|\w*pval(ue)?s?"
LOG_TOKEN = r"(neg|m|n)?log(p|pval(ue)?)?"
COMBINED_TESTS = r"meta|combined|overall"  # these take precedence over the p-values of their stages
OTHER_TESTS = r"(?i)het|hwe|hardy|miss|batch|cond|interact"  # p-values that do not test the association


def classify_statistic(column: Column) -> str | None:
    """The role that a name such as `KO.padj` or `P_meta` suggests, if the values confirm it."""
    for role in ("fdr", "log10_p", "p"):
        if any(re.fullmatch(pattern, column.name_key) for pattern in ROLES[role].names):
            return role if is_confirmed_statistic(column, role) else None
    # Split camel case only after two lower-case letters, so that `pLI` yields no token `p`.
    tokens = re.findall("[a-z]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", column.name).lower())
    has_p, has_fdr, has_log = (
        any(re.fullmatch(pattern, token) for token in tokens)
        for pattern in (f"{P_VALUE_TOKEN}|\\w*logp", FDR_TOKEN, LOG_TOKEN)
    )
    has_fdr |= has_p and bool({"adj", "adjusted", "adjust", "corrected", "bh"} & set(tokens))
    if re.search(OTHER_TESTS, column.name) or not (has_p or has_fdr) or (has_fdr and has_log):
        return None
    role = "fdr" if has_fdr else "log10_p" if has_log else "p"
    return role if column.values and is_confirmed_statistic(column, role) else None


def has_statistic_name(column: Column) -> bool:
    """Test only the name, so that a column `P` with unparsable values is not silently ignored."""
    patterns = (*ROLES["fdr"].names, *ROLES["log10_p"].names, *ROLES["p"].names, "chisq(uared?)?|chi2|lod(score)?")
    is_named = any(re.fullmatch(pattern, column.name_key) for pattern in patterns)
    return is_named or "pval" in column.name_key or classify_statistic(column) is not None


def is_confirmed_statistic(column: Column, role: str) -> bool:
    """A negative `logP` could have any base, and flags of 0 and 1 are not p-values."""
    if role == "log10_p" and values.has_negative_values(column) and "10" not in column.name:
        return False
    return ROLES[role].is_confirmed(column) and set(column.values) != {"0", "1"}


def assign_statistic(roles: RoleTable) -> None:
    """Prefer an adjusted p-value to a raw one, and an unqualified name such as `P` to a qualified one."""
    for role_group in (("fdr",), P_VALUE_ROLES[:2]):
        if not (assignable_roles := [role for role in role_group if roles.is_assignable(role)]):
            continue
        for role in assignable_roles:
            columns = _find_unqualified(roles, role)
            if role == "fdr" and (raw := roles.find_by_name(ROLES["p"].names, values.is_probability)):
                columns = [column for column in columns if any(_is_adjustment(column, p_values) for p_values in raw)]
            if columns := [column for column in columns if column.values] or columns:
                # Repeated names come from a second header row, with one contrast under each heading.
                _assign_columns(roles, role, [column for column in columns if column.name_key == columns[0].name_key])
                return
        classified = {column: classify_statistic(column) for column in roles.list_unassigned()}
        for role in assignable_roles:
            qualified = [column for column, suggested in classified.items() if suggested == role]
            has_strata = any(re.search("male|women", column.name_key) for column in qualified)
            combined = [column for column in qualified if re.search(COMBINED_TESTS, column.name_key)]
            qualified = combined if len(combined) == 1 and role != "fdr" and not has_strata else qualified
            if qualified and not _has_alternative(qualified, role, classified):
                _assign_columns(roles, role, qualified)
                return


def assign_only_p_values(roles: RoleTable) -> None:
    """In a study, the only column whose values resemble p-values, if its name starts with `p` or there is no header."""
    if roles.reader is not Reader.STUDY or not roles.is_assignable("p") or roles.layout.name:
        return
    columns = [column for column in roles.list_unassigned() if values.has_small_probabilities(column)]
    columns = [column for column in columns if not is_frequency(column)]
    if len(columns) != 1:
        return
    is_genome_wide = not roles.profile.header and any(parse_p_value(value) > 8 for value in columns[0].values)
    if is_genome_wide or re.match("p(?!ip|li|rob|p|ost|ct|erc|rop|ow)", columns[0].name_key):
        roles.assign_role("p", *(column for column in columns if not _is_known_non_statistic(column)))


def _find_unqualified(roles: RoleTable, role: str) -> list[Column]:
    return roles.find_by_name(ROLES[role].names, lambda column: classify_statistic(column) == role)


def _assign_columns(roles: RoleTable, role: str, columns: list[Column]) -> None:
    if len(columns) > 1 and role != "fdr":
        raise roles.make_selection_error("several columns hold p-values.", role, columns[0])
    roles.assign_role(role, *columns)


def _has_alternative(qualified: list[Column], role: str, classified: dict[Column, str | None]) -> bool:
    """Whether the table's main statistic may be another column, so that the qualifier matters."""
    if role == "fdr" and (raw := [column for column, suggested in classified.items() if suggested == "p"]):
        return not any(_is_adjustment(column, p_values) for column in qualified for p_values in raw)
    return any(
        suggested is None and values.has_small_probabilities(column) and not _is_known_non_statistic(column)
        for column, suggested in classified.items()
    )


def _is_adjustment(adjusted: Column, raw: Column) -> bool:
    """Whether `adjusted` can derive from `raw`. It may be slightly lower, as Storey's q is.

    A significant value far below a raw p-value above 0.1 belongs to another test.
    """
    pairs = (
        (parse_p_value(first), parse_p_value(second)) for first, second in zip(adjusted.cells, raw.cells, strict=True)
    )
    return not any(raw_score < 1 and adjusted_score > max(raw_score + 0.7, 1.3) for adjusted_score, raw_score in pairs)


def _is_known_non_statistic(column: Column) -> bool:
    return bool(re.search(OTHER_TESTS, column.name)) or is_frequency(column)


def is_frequency(column: Column) -> bool:
    """Allele frequencies, imputation quality and map positions do not measure an association."""
    return bool(re.search(r"^(\w?\d?|alt|gnomad)af|fre?q|^info|^rsq|^r2$|^cm$", column.name_key))


def resolve_statistic(roles: RoleTable, column: Column) -> str:
    """The role of a statistic that the user named without its direction."""
    layout = roles.layout
    for role, names in layout.roles.items():
        is_named = column in find_columns([column], *([names] if isinstance(names, str) else names))
        if role in ("fdr", "p") and is_named and values.is_probability(column):
            return role
    for role, directed_names in (("lower_better", layout.lower_better), ("higher_better", layout.higher_better)):
        if find_columns([column], *directed_names):
            return role
    if (suggested := classify_statistic(column)) in ("fdr", "p"):
        return str(suggested)
    has_ambiguous_name = re.search("rank|pval|padj|fdr|qval", column.name_key) and "log" not in column.name_key
    if has_ambiguous_name or values.has_small_probabilities(column) or column.is_row_number:
        lower, higher = roles.format_columns(lower_better=column), roles.format_columns(higher_better=column)
        raise roles.make_error(
            f"the direction of {column} is unknown.", f"Pass {lower} if lower is better, or else {higher}."
        )
    return "higher_better"


def list_statistic_candidates(roles: RoleTable) -> list[Column]:
    """The unassigned columns that may hold a statistic, the most likely first."""
    columns = [*roles.list_unassigned(), *(roles[role] for role in ("effect", "z") if role in roles)]
    directed = find_columns(columns, *roles.layout.higher_better, *roles.layout.lower_better)
    candidates = [column for column in columns if _can_be_statistic(column) and not is_frequency(column)]
    candidates.sort(key=lambda column: (not classify_statistic(column), not values.has_small_probabilities(column)))
    return list(dict.fromkeys([*directed, *candidates]))


def _can_be_statistic(column: Column) -> bool:
    if values.is_measurement(column) or values.has_small_probabilities(column):
        return True
    is_score = (
        column.is_numeric and (column.hints.is_statistic or column.hints.is_weight) and not column.has_large_integers
    )
    return is_score or (bool(column.values) and has_statistic_name(column))


def has_layout_statistic(roles: RoleTable) -> bool:
    return any(role in STATISTIC_ROLES for role in roles.layout.roles)
