"""Read patients from a directory of phenopackets, a Cohort phenopacket or a table of cases."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd

from loaders.inference import values
from loaders.inference.groups import make_group_error
from loaders.inference.infer import build_list_profile, infer_roles
from loaders.inference.layouts import find_layout
from loaders.inference.patients import (
    has_term_codes,
    has_term_names,
    is_named_features,
    is_term_header,
    list_patient_columns,
)
from loaders.inference.roles import PATIENT_NAMES, Reader, RoleTable, TableSchema
from loaders.inference.statistics import classify_statistic
from loaders.layer import LoadStatistics
from loaders.tables.cells import MISSING
from loaders.tables.opening import open_table
from loaders.tables.profile import Column, TableProfile
from loaders.tables.source import Source, to_table_source
from loaders.tables.table import NodeResolver, TransposedTable, resolve_no_nodes
from loaders.tables.text import get_file_stem
from loaders.utils.errors import InputError
from loaders.utils.messages import format_count
from loaders.utils.notices import log

from .entries import Case, Patient
from .features import CODE, Feature, FeatureParser, list_codes
from .phenopackets import SUFFIXES, is_phenopacket, read_phenopacket_cases

PATIENT = TableSchema(
    Reader.PATIENTS,
    required=("observed",),
    optional=("excluded", "status", "label", "group", "gene", "disease", "pmid"),
    group_names=("case|query", PATIENT_NAMES),
)
COHORT = replace(PATIENT, required=("observed", "group"))
UNASSESSED_VALUES = {"unknown", "notassessed", "notexamined", "notevaluated", "notreported", "notavailable", "nd", "nr"}


def is_directory(source: Source) -> bool:
    return (path := to_table_source(source).path) is not None and path.is_dir()


def read_cases(source: Source, resolve_nodes: NodeResolver = resolve_no_nodes) -> list[Case]:
    if is_directory(source):
        cases = _read_directory(source)
    elif is_phenopacket(table := open_table(source, resolve_nodes=resolve_nodes)):
        cases = read_phenopacket_cases(table)
    else:
        cases = read_patient_table(build_list_profile(table), is_cohort=True)
    return check_unique_names(cases)


def check_unique_names(cases: list[Case]) -> list[Case]:
    counts = Counter(case.patient.name for case in cases)
    if duplicates := [case for case in cases if counts[case.patient.name] > 1]:
        raise InputError(f"duplicate patient name {duplicates[0].patient.name!r}. Rename one.", duplicates[-1].location)
    return cases


def _read_directory(source: Source) -> list[Case]:
    options = to_table_source(source)
    directory, cases = Path(str(options.source)), []
    for path in sorted(path for path in directory.rglob("[!.]*") if path.suffix.lower() in SUFFIXES):
        file_cases = read_phenopacket_cases(open_table(replace(options, source=path)))
        file_name = str(path.relative_to(directory).with_name(get_file_stem(path)))
        for patient, location in file_cases:
            name = file_name if len(file_cases) == 1 else f"{file_name}/{patient.name}"
            cases.append(Case(patient._replace(name=name), location))
    return cases


def is_patient_table(profile: TableProfile, *, is_cohort: bool) -> bool:
    """Whether a table of seeds or queries lists features, and has no weights, statistics or genes to rank from."""
    options, columns = profile.table.options, [column for column in profile.columns if any(column.cells)]
    if "observed" in options.column or "id" in options.column:
        return "observed" in options.column
    if list_patient_columns(profile):
        return any(has_term_codes(column) or has_term_names(column) for column in columns)
    if find_layout(profile) or options.is_query_result or profile.find_column("weight", "score"):
        return False
    if any(
        classify_statistic(column)
        or (column.is_numeric and column.index and not (profile.header or column.has_large_integers))
        for column in columns
    ):
        return False
    has_patients = any(re.fullmatch(f"query|{PATIENT_NAMES}", column.name_key) for column in columns)
    if not has_patients and any(column.types == ("gene",) for column in columns):
        return False
    if any(has_term_codes(column) or is_term_header(column) for column in columns):
        return True
    named = [column for column in columns if is_named_features(column)]
    if any(not column.name_key.startswith("phenotype") or has_patients for column in named):
        return True
    return len(columns) > 1 and (is_cohort or has_patients or bool(named)) and any(map(has_term_names, columns))


def read_patient_table(profile: TableProfile, *, is_cohort: bool) -> list[Case]:
    """A patient may have several rows."""
    if patient_columns := list_patient_columns(profile):
        profile = _transpose_patients(profile, patient_columns)
    roles, table = infer_roles(profile, COHORT if is_cohort else PATIENT), profile.table
    log.info("table_read", f"{table.display_name}: {roles.describe_roles(PATIENT.roles)}.", table=table.display_name)
    rows = roles.read(PATIENT.roles, statistics := LoadStatistics())
    feature_keys = [*roles.list_keys("observed"), *roles.list_keys("excluded")]
    rows = rows[(rows[[*feature_keys, *roles.list_keys("label"), *roles.list_keys("group")[:1]]] != "").any(axis=1)]
    rows["group"] = _forward_fill_names(rows, roles) if "group" in rows else ""
    if not is_cohort and len(names := rows["group"].unique().tolist()) > 1:
        raise make_group_error(roles, roles["group"], names)
    rows["item"] = _join_labels_and_codes(rows, roles) if "label" in rows else ""
    parser = FeatureParser(table, rows[feature_keys].to_numpy().ravel(), rows["item"].unique())
    term_columns = {
        column: (list_codes(column.name.replace(".", ":")) or [column.name])[0]
        for column in roles.columns["observed"]
        if is_term_header(column)
    }
    cases: dict[str, Case] = {}
    for line, row in zip(rows.index, rows.to_dict("records"), strict=True):
        name, location = row["group"], f"{table.path or 'table'}:{line}"
        patient = cases.setdefault(name, Case(Patient(name, [], [], [], [], []), location)).patient
        for feature in _parse_row(row, line, roles, parser, term_columns, statistics):
            (patient.excluded if feature.is_negated else patient.observed).append(feature.text)
        for items, role in ((patient.genes, "gene"), (patient.diseases, "disease"), (patient.papers, "pmid")):
            items += _split_list_cell(row.get(role, ""))
    if count := statistics.skipped["unassessed"]:
        message = f"{table.display_name}: skipped {format_count(count, 'feature')} without a status."
        log.warning("unassessed_features_skipped", message, count=count)
    for case in cases.values():
        for items in case.patient[1:]:
            items[:] = dict.fromkeys(items)
    return list(cases.values())


def _transpose_patients(profile: TableProfile, patients: list[Column]) -> TableProfile:
    """Transpose to one row per patient. Each feature is named by its code, or else by its label."""
    leading = [column for column in profile.columns[: patients[0].index] if column.values]
    codes, labels = ([*filter(predicate, leading)][:1] for predicate in (has_term_codes, has_term_names))
    if not (terms := codes + labels):
        advice = "Put each row's HPO code or term name before the patients' columns."
        raise profile.make_error("the columns are patients, and none holds features.", profile.columns, advice)
    indices = {str(column.index): column.index for column in (*terms, *leading[:1], *patients)}
    rows = profile.table.read(indices, LoadStatistics(), skip_lines=profile.preamble_length)
    names = rows[[str(column.index) for column in (*terms, *leading[:1])]].replace(MISSING, None).bfill(axis=1)
    statuses = rows[[str(column.index) for column in patients]].set_axis(names.iloc[:, 0].fillna("").array).T
    statuses.insert(0, "patient", [column.name for column in patients], allow_duplicates=True)
    table = TransposedTable(statuses, profile.table)
    return TableProfile.from_table(table, table.head[0])


def _forward_fill_names(rows: pd.DataFrame, roles: RoleTable) -> pd.Series:
    """With one feature per row, an empty name is a merged cell and takes the preceding row's patient."""
    if not (is_blank := rows["group"] == "").any():
        return rows["group"]
    has_lists = rows["observed"].str.contains(r"[;|]|\d{7}.*\d{7}").any() or len(roles.columns["observed"]) > 1
    if has_lists or is_blank.iloc[0]:
        raise roles.table.make_error(f"this row has no value in {roles['group']}. Fill it in.", rows.index[is_blank][0])
    count = int(is_blank.sum())
    message = f"Assigned {format_count(count, 'row')} without a value in {roles['group']} to the preceding patient."
    log.info("patient_names_filled", message, count=count)
    return rows["group"].mask(is_blank).ffill()


def _join_labels_and_codes(rows: pd.DataFrame, roles: RoleTable) -> pd.Series:
    """Join a row's single code with its label, which may hold a negation or replace a missing code."""
    code_counts = rows["observed"].str.count(CODE.pattern)
    if (is_ambiguous := (code_counts > 1) & rows["label"].str.contains(r"(?:^|[;,|] *)(?:no|not|NOT?) ")).any():
        raise roles.table.make_error(
            f"{roles['label']} negates a feature, and its code in {roles['observed']} does not. "
            "Put excluded features in a column `excluded`.",
            rows.index[is_ambiguous][0],
        )
    rows.loc[rows["observed"].isin(MISSING), "observed"] = rows["label"]
    return (rows["label"] + " (" + rows["observed"] + ")").where(rows["observed"].str.fullmatch(CODE.pattern), "")


def _parse_row(
    row: dict[str, str],
    line: int,
    roles: RoleTable,
    parser: FeatureParser,
    term_columns: dict[Column, str],
    statistics: LoadStatistics,
) -> list[Feature]:
    observed, excluded = list[Feature](), list[Feature]()
    for name, column in zip(roles.list_keys("observed"), roles.columns["observed"], strict=True):
        if column in term_columns:
            if (is_present := _parse_status(row[name], column, line, is_matrix=True)) is not None:
                observed.append(Feature(term_columns[column], not is_present))
        else:
            has_item = row["item"] and name == "observed"
            observed += parser.parse_item(row["item"], line) if has_item else parser.parse_cell(row[name], line)
    statuses = [_parse_status(row["status"], roles["status"], line)] if observed and "status" in row else []
    for name in roles.list_keys("excluded"):
        if values.normalise_status(row[name]) in values.STATUS_VALUES - {"-"}:  # a flag, not a list of features
            is_true = values.normalise_status(row[name]) in values.TRUE_VALUES | values.ABSENT_VALUES
            statuses.append(not is_true)
        else:
            excluded += [feature._replace(is_negated=True) for feature in parser.parse_cell(row[name], line)]
    if None in statuses and False not in statuses:
        statistics.count_skipped("unassessed", len(observed))
        return excluded
    return [feature._replace(is_negated=feature.is_negated or not all(statuses)) for feature in observed] + excluded


def _parse_status(cell: str, column: Column, line: int, *, is_matrix: bool = False) -> bool | None:
    """Whether the feature is present, or None if it was not assessed."""
    status, positive_values = values.normalise_status(cell), values.TRUE_VALUES | values.PRESENT_VALUES
    if status in positive_values or status in values.FALSE_VALUES | values.ABSENT_VALUES:
        return status in positive_values
    if not cell and not is_matrix and not values.get_statuses(column) & positive_values:
        return True  # the column marks only the absent features
    if cell in MISSING or status in UNASSESSED_VALUES:
        return None
    raise column.table.make_error(f"invalid status {cell!r} in {column}. Write present, absent or unknown.", line)


def _split_list_cell(cell: str) -> list[str]:
    """Extract the codes, whatever their delimiter; or else split names at semicolons, pipes or commas."""
    if codes := CODE.findall(cell):
        return codes
    items = re.split("[;|]" if re.search("[;|]", cell) else ",", cell)
    return [item for item in map(str.strip, items) if item not in MISSING]
