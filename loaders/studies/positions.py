"""Gene positions, from a GTF or a table."""

import numpy as np
import pandas as pd

from loaders.inference.infer import build_profile, infer_roles
from loaders.inference.roles import Reader, TableSchema
from loaders.inference.values import INTERVAL
from loaders.layer import LoadStatistics
from loaders.tables.cells import MISSING
from loaders.tables.opening import open_table
from loaders.tables.source import Source
from loaders.tables.table import NodeResolver, Table, resolve_no_nodes
from loaders.utils.notices import log

from .builds import GenePositions, find_comment_build, find_stated_build
from .regions import normalise_chromosomes, parse_coordinates

POSITIONS = TableSchema(Reader.POSITIONS, required=("chromosome", "start", "end", "id"), optional=("symbol",))


def read_gene_positions(source: Source, resolve_nodes: NodeResolver = resolve_no_nodes) -> GenePositions:
    table = open_table(source, resolve_nodes=resolve_nodes)
    table_name = str(table.path or "The positions")
    if any("gene_id" in row.get_cell(8) and row.get_cell(3).isdecimal() for row in table.head):
        rows, build = _read_gtf(table), find_comment_build(table)
    else:
        roles = infer_roles(build_profile(table), POSITIONS)
        log.info("table_read", f"{table_name}: {roles.describe_roles(POSITIONS.roles)}.", table=table_name)
        rows, build = roles.read(POSITIONS.roles, LoadStatistics()), find_stated_build(roles)
        if roles["start"] is roles["end"]:
            rows = rows.assign(**rows["start"].str.extract(f"^{INTERVAL}$").fillna(""))
        rows = rows.assign(id=roles.parse_ids(rows["id"]), symbol=rows.get("symbol", rows["id"]))
    rows["id"] = rows["id"].mask(rows["id"].isin(MISSING), rows["symbol"])
    if (is_incomplete := rows[["id", "start", "end"]].isin(MISSING).any(axis=1)).any():
        count, rows = int(is_incomplete.sum()), rows[~is_incomplete]
        log.warning("positions_skipped", f"{table_name}: skipped {count:,} rows without ID or position.", count=count)
    if rows.empty:
        raise table.make_error("no row has a gene and its position.")
    bounds = np.sort([parse_coordinates(rows[name], table) for name in ("start", "end")], axis=0)
    genes = rows[["id", "symbol"]].assign(
        chromosome=normalise_chromosomes(rows["chromosome"]), start=bounds[0], stop=bounds[1]
    )
    return GenePositions(_merge_transcripts(genes), build, table.path)


def _read_gtf(table: Table) -> pd.DataFrame:
    table.reject_column_options("a GTF file")
    columns = {"chromosome": 0, "feature": 2, "start": 3, "end": 4, "attributes": 8}
    rows = table.read(columns, LoadStatistics(), refine=lambda rows, _: rows[rows["feature"] == "gene"])
    for column, tag in (("id", "gene_id"), ("symbol", "gene_name")):
        rows[column] = rows["attributes"].str.extract(rf'{tag}[ =]"?([^";]*)', expand=False).fillna("")
    return rows


def _merge_transcripts(genes: pd.DataFrame) -> pd.DataFrame:
    """Merge a gene's overlapping rows, and sort its copies on alternative contigs last."""
    if genes["id"].is_unique:
        return genes
    rows = genes.reset_index(names="line").sort_values(["id", "chromosome", "start"])
    keys = [rows["id"], rows["chromosome"]]
    previous_stop = rows["stop"].groupby(keys).cummax().groupby(keys).shift()
    merged = rows.groupby((~(rows["start"] <= previous_stop)).cumsum()).agg(
        {"line": "min", "id": "first", "symbol": "first", "chromosome": "first", "start": "min", "stop": "max"}
    )
    return merged.iloc[np.lexsort((merged["line"], merged["chromosome"].str.len() > 2))].set_index("line")
