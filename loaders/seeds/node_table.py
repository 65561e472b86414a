"""Convert a table of seeds, candidates or queries to entries."""

from dataclasses import replace

import pandas as pd

from loaders.formats.endpoints import drop_invalid_ids, expand_id_lists
from loaders.inference.groups import make_group_error
from loaders.inference.infer import infer_roles
from loaders.inference.roles import PATIENT_NAMES, STATISTIC_ROLES, Reader, RoleTable, TableSchema
from loaders.layer import LoadStatistics
from loaders.studies.associations import COORDINATE_ROLES
from loaders.tables.numbers import is_number, parse_weights
from loaders.tables.profile import Column, TableProfile
from loaders.tables.table import NodeResolver, Table
from loaders.utils.messages import format_list, format_usage
from loaders.utils.notices import log

from .entries import Entry
from .selection import SeedTable, assign_requested_statistic, select_seed_rows

SEED_STATISTICS = [role for role in STATISTIC_ROLES if role != "p_mantissa"]
SEEDS = TableSchema(
    Reader.SEEDS,
    required=("id",),
    optional=("type", "weight", "group", "status", *SEED_STATISTICS, "effect", *COORDINATE_ROLES),
    checks=("statistic", "status", "group"),
    group_names=("query", PATIENT_NAMES, r"(seurat)?clusters?(id|name)?|contrast|comparison|bait|traits?"),
    repeated_group_names=(
        r"group|celltype|cellline|tissue|condition|treatment|timepoint|(gene)?set(id|name)?|dataset|experiment|cohort"
        r"|disease|phenotype|screen|test|(brain)?region|dose|day"
    ),
)
QUERIES = replace(SEEDS, reader=Reader.QUERIES, repeated_group_names=f"{SEEDS.repeated_group_names}|pathway(id|name)?")
CANDIDATES = TableSchema(
    Reader.CANDIDATES,
    required=("id",),
    optional=("type", "weight", "group"),
    checks=("group",),
    group_names=("query", PATIENT_NAMES, "family(id|number|no)"),
    repeated_group_names="family|kindred|pedigree",
)
# A list that is used without row selection, such as the genes of `within`.
PLAIN_LIST = TableSchema(Reader.PLAIN_LIST, required=("id",), optional=("type", "status"), checks=("status",))


def read_node_table(profile: TableProfile, schema: TableSchema, options: SeedTable) -> list[Entry]:
    """Unless the schema expects several queries, the table must hold one group."""
    table = profile.table
    if profile.first_row is None:
        if table.path:
            raise table.make_error("there are no IDs in this file.")
        return []
    cells = profile.first_row.cells
    if profile.header is None and len(profile.columns[0].cells) == 1 and not (_is_weighted(cells) or options.column):
        table.reject_column_options("a list on one line")
        return _make_entries(
            pd.DataFrame({"id": cells}, [profile.first_row.line] * len(cells)), table, LoadStatistics()
        )

    if schema.reader is Reader.QUERIES and _has_list_columns(profile):
        return _read_list_columns(profile, options)
    roles = infer_roles(profile, schema, has_row_selection=schema.is_seed_table and options.has_row_selection)
    if schema.is_seed_table:
        assign_requested_statistic(roles, options)
    ids, statistic = roles["id"], roles.statistic_role
    if schema.reader is Reader.QUERIES and "group" not in roles and len(roles.list_keys("fdr")) < 2:
        seeds_usage = format_usage("--seeds", "rank()")
        advice = f"Name it with {roles.format_columns(group='NAME')}. Pass a single seed set to {seeds_usage}."
        raise roles.make_error("no column has the role group, which names each row's query.", advice)
    used_roles = ["id", "type", "group", "weight", *([statistic] if statistic else [])]
    statistics = LoadStatistics(column_description=roles.describe_roles(used_roles))
    if profile.title_rows:
        statistics.notes.append(f"skipped titles {format_list(repr(row.cells[0]) for row in profile.title_rows)}")
    rows = roles.read([*used_roles, *(COORDINATE_ROLES if statistic else ())], statistics)
    rows["id"] = roles.parse_ids(rows["id"])
    if ids.is_numeric and not ids.prefix and ids.hints.namespace and ids.hints.namespace.type == "gene":
        rows["type"] = "gene"
    rows = drop_invalid_ids(rows, "id", "", statistics, table.resolve_nodes)
    if "group" in rows:
        _check_groups(rows, roles)
    if "weight" in rows:
        advice = f"Correct it, or pass {roles.format_columns(weight='none')} for equal weights."
        rows["weight"] = parse_weights(rows["weight"], table, advice)
    if statistic:
        rows, rule = select_seed_rows(rows, roles, options)
        statistics.column_description += f"; {rule}"
    names = [rows[name] for name in ("group", "contrast") if name in rows]
    if names and (schema.reader is Reader.QUERIES or schema.group_values):
        rows["query"] = names[0].str.cat(names[1], sep=" / ") if names[1:] else names[0]
    is_filtered = bool(statistic or roles.conditions)
    if not table.path and not (is_filtered or roles.list_unused()):
        statistics.column_description = ""  # a DataFrame that is used in full needs no notice
    return _make_entries(rows, table, statistics, is_optional=is_filtered)


def _has_list_columns(profile: TableProfile) -> bool:
    """Whether each column is a list of nodes, headed by its name."""
    columns = [column for column in profile.columns if column.values]
    if not profile.header or len(columns) < 2 or profile.table.options.column:
        return False
    return not columns[0].is_equivalent_to(columns[1]) and all(map(_is_list_column, columns))


def _is_list_column(column: Column) -> bool:
    is_named = bool(column.name) and not column.hints.is_recognised
    return is_named and column.is_resolvable and len(column.distinct_items) > 0.7 * len(column.values)


def _read_list_columns(profile: TableProfile, options: SeedTable) -> list[Entry]:
    if options.has_row_selection or options.conditions:
        raise profile.table.make_error("row selection does not apply to columns of seed lists.", code="invalid_option")
    columns = {column.name: column for column in profile.columns if column.values}
    summary = profile.describe_roles([("a query's seeds", column) for column in columns.values()])
    statistics, indices = (
        LoadStatistics(column_description=summary),
        {name: column.index for name, column in columns.items()},
    )
    rows = profile.table.read(indices, statistics, skip_lines=profile.preamble_length)
    seeds = rows.melt(var_name="query", value_name="id", ignore_index=False)
    return _make_entries(seeds[seeds["id"] != ""], profile.table, statistics)


def _check_groups(rows: pd.DataFrame, roles: RoleTable) -> None:
    groups, schema = roles["group"], roles.schema
    names = rows["group"].unique().tolist()
    if schema.reader is Reader.QUERIES or schema.group_values:
        is_shared = schema.group_values and groups.name_key == "query"  # candidates for every query
        if not is_shared and (is_blank := rows["group"] == "").any():
            raise roles.table.make_error(f"this row has no value in {groups}. Fill it in.", rows.index[is_blank][0])
    elif len(names) > 1 and not roles.has_condition(groups):
        raise make_group_error(roles, groups, names)


def _is_weighted(cells: list[str]) -> bool:
    return len(cells) == 2 and is_number(cells[1]) and not (cells[0].isdigit() and cells[1].isdigit())


def _strip_entrez_suffixes(ids: pd.Series, resolve_nodes: NodeResolver) -> pd.Series:
    """ClinVar writes `OR4F5:79501`. Both parts must name one gene, since `HP:0001250` has the same form."""
    pairs = pd.Series(ids.unique(), dtype="str").str.extract(r"^(([A-Z][\w-]*):([1-9]\d*))$").dropna()
    if pairs.empty or pairs[1].duplicated().mean() > 0.5:
        return ids
    by_symbol, by_number = resolve_nodes(pairs[1].tolist()), resolve_nodes(("NCBIGene:" + pairs[2]).tolist())
    pairs = pairs[[node is not None and node == other for node, other in zip(by_symbol, by_number, strict=True)]]
    return ids if pairs.empty else ids.map(pairs.set_index(0)[1]).fillna(ids)


def _make_entries(
    rows: pd.DataFrame, table: Table, statistics: LoadStatistics, *, is_optional: bool = False
) -> list[Entry]:
    """Each ID in a cell gets the row's weight, except that the genes of one locus divide it equally."""
    rows = drop_invalid_ids(expand_id_lists(rows, "id", "", statistics), "id", "", statistics, table.resolve_nodes)
    rows["id"] = _strip_entrez_suffixes(rows["id"], table.resolve_nodes)
    if "is_locus" in rows:
        rows["weight"] = rows.get("weight", 1.0) / rows.groupby(level=0)["id"].transform("size")
    if rows.empty and table.path:
        raise table.make_error("there are no IDs in this file.")
    name = table.display_name
    if statistics.column_description:
        log.info("table_read", f"{name}: {statistics.column_description}.", table=name)
    if statistics.skipped:
        summary = format_list(f"{count:,} ({reason})" for reason, count in statistics.skipped.items())
        log.warning("rows_skipped", f"{name}: skipped {summary}.", table=name, counts=dict(statistics.skipped))
    for note in statistics.notes:
        log.warning("table_note", f"{name}: {note}.", table=name)
    rows = rows.rename(columns={"id": "text"})
    rows["location"] = [f"{table.path}:{line}" if table.path else "" for line in rows.index]
    records = rows[[field for field in Entry._fields if field in rows]].to_dict("records")
    return [Entry(**record, is_optional=is_optional) for record in records]
