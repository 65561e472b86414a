"""Read many seed sets: a GMT file, a table with a query column, or a cohort of patients."""

from collections.abc import Mapping
from contextlib import suppress

from loaders.formats.ragged import Gmt, is_from_reactome, read_gmt_sets
from loaders.inference.infer import build_list_profile, build_profile
from loaders.inference.patients import has_term_codes
from loaders.inference.values import is_measurement
from loaders.layer import LoadStatistics
from loaders.tables.opening import open_table
from loaders.tables.profile import TableProfile
from loaders.tables.source import Source
from loaders.tables.table import NodeResolver, Table, resolve_no_nodes
from loaders.tables.text_table import TextTable
from loaders.utils.errors import InputError
from loaders.utils.messages import format_list, format_option
from loaders.utils.notices import log

from .cases import check_unique_names, is_directory, is_patient_table, read_cases, read_patient_table
from .entries import Case, Entry, list_cohort_features
from .node_list import NodeList, NoFeaturesError, read_seeds
from .node_table import QUERIES, read_node_table
from .phenopackets import is_phenopacket, read_phenopacket_cases
from .selection import SeedTable, to_seed_table

type Queries = Source | Mapping[str, NodeList]


def read_queries(source: Queries, resolve_nodes: NodeResolver = resolve_no_nodes) -> list[Entry]:
    """The seeds of all queries, each with its query's name."""
    if isinstance(source, Mapping):
        entries = []
        for name, seeds in source.items():
            with suppress(NoFeaturesError):
                entries += [entry._replace(query=str(name)) for entry in read_seeds(seeds, resolve_nodes)]
        return _check_empty_queries(entries, [*map(str, source)])
    options = to_seed_table(source)
    if is_directory(options):
        _reject_row_selection(options)
        return _list_case_features(read_cases(options))
    table = open_table(options, resolve_nodes=resolve_nodes)
    if is_phenopacket(table):
        _reject_row_selection(options)
        return _list_case_features(read_phenopacket_cases(table))
    is_text = isinstance(table, TextTable)  # only text can be GMT
    if not Gmt.matches_table(table):
        profile = build_profile(table)  # a line of GMT may have spaces between its cells
        if profile.header or len(profile.columns) < 2:
            profile = build_list_profile(table)
        has_patients = not options.has_row_selection and is_patient_table(profile, is_cohort=True)
        if has_patients and not (is_text and _has_set_rows(profile, 3)):
            return _list_case_features(read_patient_table(profile, is_cohort=True))
        if options.column or not (is_text and _has_set_rows(profile, 1)):
            return read_node_table(profile, QUERIES, options)
    _reject_row_selection(options)
    table.reject_column_options("a GMT file")
    return _read_gmt_queries(table)


def _reject_row_selection(options: SeedTable) -> None:
    if options.has_row_selection:
        keywords = ", ".join(map(format_option, ("statistic", "threshold", "best", "transform")))
        raise InputError(f"The options {keywords} apply only to a table of statistics.", code="invalid_option")


def _has_set_rows(profile: TableProfile, min_width: int) -> bool:
    """Whether it is GMT under another extension: no header, no measurements, and a distinct name on each line."""
    names = profile.columns[0].cells if len(profile.columns) >= min_width else []
    members = [column for column in profile.columns[2:] if column.values]
    # A column of terms next to one of statuses or numbers is a patient table. GMT may mix terms and genes.
    other_columns = [column for column in members if not has_term_codes(column)]
    has_mixed_members = len(other_columns) < len(members) and any(not column.is_resolvable for column in other_columns)
    if profile.header or has_mixed_members or any(map(is_measurement, profile.columns)):
        return False
    return len(set(names)) == len(names) > 0


def _list_case_features(cases: list[Case]) -> list[Entry]:
    entries = list_cohort_features(cases)
    return _check_empty_queries(entries, [case.patient.name for case in check_unique_names(cases)])


def _read_gmt_queries(table: Table) -> list[Entry]:
    rows = read_gmt_sets(table, statistics := LoadStatistics())
    for note in statistics.notes:
        log.warning("table_note", f"{table.path}: {note}.", table=table.display_name)
    if (is_duplicate := rows["set"][~rows.index.duplicated()].duplicated()).any():
        raise table.make_error("duplicate query name. Rename one.", is_duplicate.idxmax())
    names = rows["set"].unique().tolist()
    if is_from_reactome(table):  # a pathogen's gene may have the name of a human gene's alias
        members = rows["member"].unique().tolist()
        nodes = table.resolve_nodes(members, exactly=True)
        unresolved = [member for member, node in zip(members, nodes, strict=True) if not node]
        if 0 < len(unresolved) < len(members):
            problem = f"skipped {len(unresolved):,} members that are not current symbols: {format_list(unresolved)}"
            log.warning("members_skipped", f"{table.path}: {problem}.", ids=unresolved)
            rows = rows[~rows["member"].isin(unresolved)]
    entries = [
        Entry(text, query=query, location=f"{table.path}:{line}") for line, query, text in rows.itertuples() if text
    ]
    if not entries:
        raise table.make_error("no queries found. Each line of a GMT file has a name, a description and seeds.")
    return _check_empty_queries(entries, names)


def _check_empty_queries(entries: list[Entry], names: list[str]) -> list[Entry]:
    if not entries:
        raise InputError("No query has a seed. A query directory must hold JSON or YAML phenopackets with features.")
    non_empty_queries = {entry.query for entry in entries}
    if empty_queries := [name for name in names if name not in non_empty_queries]:
        message = f"Skipped queries without seeds: {format_list(empty_queries, len(empty_queries))}."
        log.warning("empty_queries_skipped", message, queries=empty_queries)
    return entries
