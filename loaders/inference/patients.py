"""The rule that finds a patient table's features, and whether each is present."""

import re

from loaders.tables.profile import Column, TableProfile

from . import values
from .groups import is_nested_in_group
from .roles import PATIENT_NAMES, TERM_NAMES, Reader, RoleTable

OBSERVED_NAMES = rf"(observed|present|positive)?{TERM_NAMES}\d*|{TERM_NAMES}(observed|present)"
STATUS_NAMES = r"(is)?(present|observed|presence)|(feature|term|hpo|phenotype)?(status|presence)|qualifier|value"
LABEL_NAMES = rf"{TERM_NAMES}(label|description)?"
SAMPLE_GROUP_NAMES = r"family(id)?|fid|pedigree|kindred|cohort|study"
NUMBERED_PATIENT = rf"({PATIENT_NAMES}|p|pt|ind|family|f)[ ._#-]*(\d+|[ivx]+[.:-]\d+)\b.*"
PRESENCE_VALUES = {"present", "absent", "observed", "excluded"}
MODIFIER_NAMES = "onset|severity|modifier|frequency|inheritance|resolution|course"


def has_term_codes(column: Column) -> bool:
    return values.matches_values(column, f"(?s).*{values.TERM_CODE}.*", 0.5)


def has_term_names(column: Column) -> bool:
    if column.is_numeric or values.is_status(column):
        return False
    items = [item.strip() for value in column.values[:20] for item in re.split("[;|,]", value)[:5]]
    nodes = column.table.resolve_nodes([f"term:{item}" for item in items]) if items else []
    return 3 * sum(node is not None and node.type == "term" for node in nodes) > len(items)


def is_named_features(column: Column) -> bool:
    is_generic = re.fullmatch(r"(ids?|codes?|names?|list|clinical|feature)?\d*", column.name_key)
    is_named = not is_generic and re.fullmatch(OBSERVED_NAMES, column.name_key)
    return bool(is_named) and values.is_text(column) and not values.is_status(column)


def is_term_header(column: Column) -> bool:
    """Whether the column's name is a term, and its cells are each patient's status for that term."""
    if re.search(values.TERM_CODE, column.name.replace(".", ":")):
        return True
    if not column.name or re.fullmatch(STATUS_NAMES, column.name_key):
        return False
    has_statuses = {*map(values.normalise_status, column.cells)} & values.STATUS_VALUES and len(set(column.cells)) < 6
    node = column.table.resolve_nodes([f"term:{column.name}"])[0] if has_statuses else None
    return node is not None and node.type == "term"


def assign_patient_columns(roles: RoleTable) -> None:
    if roles.reader is not Reader.PATIENTS:
        return
    unassigned = [column for column in roles.list_unassigned() if not re.search(MODIFIER_NAMES, column.name_key)]
    if roles.is_assignable("observed"):
        coded = [*filter(has_term_codes, unassigned)] or [*filter(is_term_header, unassigned)]
        # `check_features` rejects the other columns of codes.
        recognised = [
            column for column in coded if is_term_header(column) or is_named_features(column) or not column.name
        ]
        named = [column for column in unassigned if is_named_features(column)]
        recognised += named if recognised and is_term_header(recognised[0]) else []
        observed = recognised or coded[:1] or _select_series(named) or [*filter(has_term_names, unassigned)][:1]
        if coded and not observed[0].name:
            observed += [column for column in unassigned if column.index > observed[0].index and not column.values]
        roles.assign_role("observed", *observed)
    if "observed" not in roles:
        return
    if roles.is_assignable("label") and has_term_codes(roles["observed"]):
        labels = [column for column in roles.list_unassigned() if values.is_text(column) and not has_term_codes(column)]
        labels = [column for column in labels if re.fullmatch(LABEL_NAMES, column.name_key) or has_term_names(column)]
        roles.assign_role("label", *[column for column in labels if _is_label_of(column, roles["observed"])][:1])
    if roles.is_assignable("status") and not is_term_header(roles["observed"]):
        # Next to a list of features, `positive` or `yes` more likely describes the patient.
        statuses = values.STATUS_VALUES if _has_single_terms(roles) else PRESENCE_VALUES
        flags = roles.find_by_name([STATUS_NAMES], lambda column: bool(values.get_statuses(column) & statuses))
        unnamed_flags = [
            column
            for column in roles.list_unassigned()
            if values.get_statuses(column) & PRESENCE_VALUES and roles.profile.header is None
        ]
        roles.assign_role("status", *(flags or unnamed_flags)[:1])
    if roles.is_assignable("group"):
        preceding_columns = [column for column in roles.list_unassigned() if column.index < roles["observed"].index]
        labels = [column for column in preceding_columns if values.is_label(column) and not has_term_names(column)]
        labels = [column for column in labels if not column.is_row_number or len(labels) == 1]
        named = roles.find_by_name(["id|name", r"fam(ily)?(id|no|number)?"], values.is_label)
        if not roles.profile.header and labels and _is_row_key(labels[0], labels[1:]):
            labels = labels[:1]
        roles.assign_role("group", *(named[:1] or (labels if len(labels) == 1 else [])))


def _is_row_key(first: Column, others: list[Column]) -> bool:
    """Whether the first column has a unique code per row, and the rows cannot be one patient's features."""
    is_distinct = first.index == 0 and len(set(first.values)) == len(first.cells) and not first.is_resolvable
    is_code = all(re.search(r"\d", cell) for cell in first.cells)
    return is_distinct and is_code and not any(map(values.has_contiguous_blocks, others))


def list_patient_columns(profile: TableProfile) -> list[Column]:
    """Find the numbered patient columns of a clinical table that has one row per feature."""
    numbered = [column for column in profile.columns[1:] if re.fullmatch(NUMBERED_PATIENT, column.name.lower())]
    has_statuses = all(
        2 * sum(values.normalise_status(value) in values.STATUS_VALUES for value in column.values) >= len(column.values)
        for column in numbered
    )
    return numbered if len(numbered) > 1 and has_statuses and not profile.table.options.column else []


def _select_series(columns: list[Column]) -> list[Column]:
    """The first column, with those that share its name apart from a number: `symptom1`, `symptom2`."""
    stems = [column.name_key.rstrip("0123456789") for column in columns]
    return [column for column, stem in zip(columns, stems, strict=True) if stem == stems[0]]


def _is_label_of(labels: Column, codes: Column) -> bool:
    """Whether `labels` holds the names of the terms in `codes`, rather than a diagnosis, for example."""
    pairs = {(label, code) for label, code in zip(labels.cells, codes.cells, strict=True) if label and code}
    return len({label for label, _ in pairs}) >= 0.9 * len(pairs) > 0 and (
        has_term_names(labels) or labels.name_key not in ("", "id", "name")
    )


def check_features(roles: RoleTable) -> None:
    """Reject unassigned term columns, flags that vary within a patient, and non-unique patient names."""
    is_long_format = "group" not in roles or len(set(roles["group"].values)) < len(roles["group"].cells)
    for column in roles.list_unused():
        is_modifier = re.search(MODIFIER_NAMES, column.name_key)
        if not is_modifier and "observed" not in roles.table.options.column and _has_other_features(column):
            names = ",".join(map(roles.profile.format_reference, [*roles.columns["observed"], column]))
            raise roles.make_error(
                f"{column} holds terms that may be observed or excluded.",
                f"Pass {roles.format_columns(excluded=column)}, or {roles.format_columns(observed=names)}.",
            )
        is_varying = is_long_format and len(set(column.cells)) > 1 and not is_nested_in_group(column, roles)
        is_negative = values.get_statuses(column) & values.ABSENT_VALUES and _has_single_terms(roles)
        is_status_assignable = roles.is_assignable("status") and not is_term_header(roles["observed"])
        if is_status_assignable and (is_varying or is_negative) and _has_negative_status(column):
            raise roles.make_error(
                f"{column} ({column.format_sample(4)}) may mark features as present or absent.",
                f"Pass {roles.format_columns(status=column)} if true means present, "
                f"{roles.format_columns(excluded=column)} if it means absent, "
                f"or {roles.format_columns(status='none')}.",
            )
        is_patient = re.fullmatch(f"{SAMPLE_GROUP_NAMES}|{PATIENT_NAMES}", column.name_key)
        groups = None if "group" in roles.table.options.column else roles.get("group")
        if is_varying and is_patient and groups and all(groups.cells):
            names = ",".join(map(roles.profile.format_reference, [column, groups]))
            raise roles.make_error(
                f"rows with the same value in {groups} differ in {column}, and may be different patients.",
                f"Pass {roles.format_columns(group=names)}, or else {roles.format_columns(group=groups)}.",
            )


def _has_other_features(column: Column) -> bool:
    is_diagnosis = re.search("diagnos|disease|syndrome|disorder|condition|label|name|descr|defin", column.name_key)
    return has_term_codes(column) or (
        not is_diagnosis and len(column.values) < len(column.cells) and has_term_names(column)
    )


def _has_negative_status(column: Column) -> bool:
    """Whether any value is a negation. In a numeric column such as age, 0 is not one."""
    statuses = values.get_statuses(column)
    if re.search("sex|gender", column.name_key) or (column.is_numeric and not values.is_status(column)):
        return False
    has_zero_frequency = any(re.fullmatch(r"0/\d+|0 ?%", status) for status in statuses)
    has_negation = len(statuses) < 12 and bool(statuses & values.NEGATIVE_VALUES - {"f"})
    return values.is_status(column) or has_zero_frequency or has_negation


def _has_single_terms(roles: RoleTable) -> bool:
    return all(len(re.findall(values.TERM_CODE, cell)) <= 1 and ";" not in cell for cell in roles["observed"].cells)
