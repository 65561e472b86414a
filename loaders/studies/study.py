"""Group a study's genes, variants or intervals into loci."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from scipy.special import ndtri_exp

from loaders.inference.roles import RoleTable
from loaders.tables.cells import MISSING, parse_optional_numbers
from loaders.tables.p_values import is_below_threshold
from loaders.tables.source import Source
from loaders.tables.table import NodeResolver, Table
from loaders.utils.messages import format_count, format_list, format_option
from loaders.utils.notices import log

from .associations import FAMILY_WISE_ERROR_RATE, GENOME_WIDE_THRESHOLD, infer_study_roles, read_associations
from .builds import check_same_build
from .positions import read_gene_positions
from .regions import DEFAULT_REACH_BASES, find_lead_indices, is_in_mhc

GENE_COLUMNS = ["id", "symbol", "chromosome", "start", "stop", "z", "distance", "locus"]


@dataclass(frozen=True)
class StudyFile:
    source: Source
    positions: Source | None = None
    snp_build: str | None = None
    gene_build: str | None = None
    threshold: float | None = None
    reach: int = DEFAULT_REACH_BASES
    trait: str | None = None

    def read(self, resolve_nodes: NodeResolver) -> pd.DataFrame:
        """A row for each gene with a position, outside the MHC.

        The columns are `id`, `symbol`, `chromosome`, `start`, `stop`, `locus` (empty outside all loci), and either the
        gene's `z` or its `distance` from the lead variant; the other one is NaN.
        """
        roles = infer_study_roles(self.source, resolve_nodes)
        has_intervals = all(role in roles for role in ("chromosome", "start", "end"))
        if self.threshold and not roles.statistic_role:
            message = f"{format_option('threshold')} needs a column with the role p."
            raise roles.table.make_error(message, code="invalid_option")
        if "position" in roles or (has_intervals and not _has_gene_rows(roles)):
            return self._read_regions(roles)[GENE_COLUMNS]
        if "id" in roles and roles.statistic_role and "variant" not in roles:
            return self._read_genes(roles)[GENE_COLUMNS]
        if has_intervals:
            problem = "its rows are genes, and no column has the role p."
            advice = f"Name it with {roles.format_columns(p='NAME')}. "
            advice += f"To read them as intervals, pass {roles.format_columns(id='none')}."
        else:
            problem = (
                "a study needs genes with p-values, or chromosomes with positions, and no columns have those roles."
            )
            advice = f"Name them with {roles.format_columns(chromosome='NAME', position='NAME')}, or with "
            advice += f"{roles.format_columns(id='NAME', p='NAME')}."
            if "variant" in roles:
                advice += " Variants that have only an rsID need their positions added."
        raise roles.make_error(problem, advice)

    def _read_genes(self, roles: RoleTable) -> pd.DataFrame:
        table, has_positions = roles.table, "chromosome" in roles and "start" in roles
        if self.positions is None and not has_positions:
            raise table.make_error(f"its genes have no positions. Pass {format_option('positions')}.")
        if self.snp_build:
            message = f"{format_option('snp_build')} does not apply to gene-level results, which are joined by ID."
            log.info("option_ignored", message, option="snp_build")
        if self.positions is not None:
            roles.columns.pop("start", None)
        rows = read_associations(roles, trait=self.trait)
        rows["id"] = roles.parse_ids(rows["id"])
        if (rows := rows[~rows["id"].isin(MISSING)]).empty:
            raise table.make_error("no row has both a gene and a p-value.")
        if self.positions is not None:
            positions = read_gene_positions(self.positions, table.resolve_nodes).genes
            rows = _join_positions(rows.drop(columns="chromosome", errors="ignore"), positions, table)
        default = roles.layout.threshold
        threshold = self.threshold or (default if isinstance(default, float) else FAMILY_WISE_ERROR_RATE / len(rows))
        z = pd.Series(-ndtri_exp(-np.log(10) * rows["log_p"].clip(lower=1e-9)), rows.index)
        if "one_sided_z" in rows:
            z = pd.Series(parse_optional_numbers(rows["one_sided_z"], roles.table, "z-score"), rows.index).fillna(z)
        genes = _drop_mhc(rows.assign(z=z, symbol=rows.get("symbol", ""), distance=np.nan))
        genes = genes.sort_values(["log_p", "z", "chromosome", "start"], ascending=[False, False, True, True])
        genes = genes.drop_duplicates("id")  # a gene with several tests keeps its strongest
        lead_indices = find_lead_indices(
            genes, np.flatnonzero(is_below_threshold(genes["log_p"], threshold)), self.reach
        )
        if (lead_indices < 0).all():
            message = f"no gene outside the MHC has p below {threshold:.3g}. Increase {format_option('threshold')}."
            raise table.make_error(message, code="insufficient_data")
        message = f"A locus is a gene with p below {threshold:.3g}, and the genes within {self.reach:,} bases of it."
        log.info("locus_definition", message, threshold=threshold, reach=self.reach)
        names = _format_positions(genes).to_numpy()
        names = pd.Series(names[np.unique(lead_indices[lead_indices >= 0])], np.unique(lead_indices[lead_indices >= 0]))
        return genes.assign(locus=_make_unique(names).reindex(lead_indices).fillna("").array)

    def _read_regions(self, roles: RoleTable) -> pd.DataFrame:
        table = roles.table
        if self.positions is None:
            raise table.make_error(f"variants and intervals need gene positions. Pass {format_option('positions')}.")
        positions = read_gene_positions(self.positions, table.resolve_nodes)
        check_same_build(roles, self.snp_build, positions, self.gene_build)
        genes, threshold = positions.genes, self.threshold or GENOME_WIDE_THRESHOLD
        rows = read_associations(roles, threshold, trait=self.trait, reference_chromosomes=set(genes["chromosome"]))
        rows = rows.rename(columns={"variant": "name"} if "name" not in rows else {})
        has_point_variants = "position" in roles and bool((rows["start"] == rows["stop"]).any())
        if not has_point_variants and self.reach != DEFAULT_REACH_BASES:
            message = f"{format_option('reach')} does not apply to intervals, whose bounds define their loci."
            log.warning("option_ignored", message, option="reach")
        if (rows := _drop_mhc(rows) if has_point_variants else rows).empty:
            threshold_option, trait, where = map(format_option, ("threshold", "trait", "where"))
            message = f"no row passes the filters. Increase {threshold_option}, or change {trait} or {where}."
            raise table.make_error(message, code="insufficient_data")
        genes = genes[~(genes["id"].duplicated() | (is_in_mhc(genes) & has_point_variants))].assign(z=np.nan)
        regions = _clump_variants(rows, self.reach) if has_point_variants else _merge_intervals(rows)
        genes = _assign_genes(genes, regions, self.reach if has_point_variants else 0)
        if empty_loci := sorted(set(regions["name"]) - set(genes["locus"])):
            if len(empty_loci) == len(regions):
                raise table.make_error("no locus contains a gene. Check that both files use the same chromosome names.")
            log.warning("empty_loci", f"No gene was assigned to the loci {format_list(empty_loci)}.", loci=empty_loci)
        return genes if has_point_variants else genes.assign(distance=np.nan)


def _has_gene_rows(roles: RoleTable) -> bool:
    """Whether each interval is one gene, and not a region that lists its genes or is named after one."""
    if not (ids := roles.get("id")) or "variant" in roles or roles.layout.order:
        return False
    is_list = any(len(re.split("[,;| ]", value)) > 1 for value in ids.values)
    return not is_list and not re.search("near|closest|candidate|locus|genes$", ids.name_key)


def _join_positions(rows: pd.DataFrame, positions: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Join on the resolved node ID where there is one, because the two files may use different identifiers."""

    def resolve_ids(texts: pd.Series) -> pd.Series:
        return pd.Series(
            [node.id if node else text for text, node in zip(texts, table.resolve_nodes(texts.tolist()), strict=True)],
            texts.index,
        )

    keyed = pd.concat(positions.assign(key=resolve_ids(positions[name])) for name in ("id", "symbol"))
    joined = rows.assign(key=resolve_ids(rows["id"])).merge(keyed.drop(columns="id").drop_duplicates("key"))
    if joined.empty:
        raise table.make_error("none of its genes has a position. Load an identifier table, such as HGNC's.")
    if len(joined) < len(rows):
        count = len(rows) - len(joined)
        log.warning("genes_without_position", f"Skipped {format_count(count, 'gene')} without a position.", count=count)
    return joined.drop(columns="key")


def _drop_mhc(rows: pd.DataFrame) -> pd.DataFrame:
    if count := int((is_inside := is_in_mhc(rows)).sum()):
        message = f"Skipped {format_count(count, 'row')} in the MHC, where long-range linkage cannot separate genes."
        log.info("mhc_rows_skipped", message, count=count)
    return rows[~is_inside]


def _format_positions(regions: pd.DataFrame) -> pd.Series:
    return regions["chromosome"] + ":" + regions["start"].astype(int).astype("str")


def _fill_missing_names(regions: pd.DataFrame, defaults: pd.Series) -> pd.Series:
    return regions["name"].where(~regions["name"].isin(MISSING), defaults) if "name" in regions else defaults


def _make_unique(names: pd.Series) -> pd.Series:
    repeats = names.groupby(names).cumcount()
    return names.mask(repeats > 0, names + " (" + (repeats + 1).astype("str") + ")")


def _clump_variants(variants: pd.DataFrame, reach: int) -> pd.DataFrame:
    """The lead variants, strongest first."""
    strengths = [name for name in ("log_p", "pip") if name in variants]
    variants = variants.sort_values(
        [*strengths, "chromosome", "start"], ascending=[False] * len(strengths) + [True] * 2
    )
    lead_variants = variants[find_lead_indices(variants, np.arange(len(variants)), reach) == np.arange(len(variants))]
    return lead_variants.assign(name=_make_unique(_fill_missing_names(lead_variants, _format_positions(lead_variants))))


def _merge_intervals(intervals: pd.DataFrame) -> pd.DataFrame:
    """Merge overlapping intervals into one locus."""
    rows = intervals.sort_values(["chromosome", "start"])
    rows["name"] = _fill_missing_names(rows, _format_positions(rows) + "-" + rows["stop"].astype(int).astype("str"))
    previous_stops = rows.groupby("chromosome")["stop"].transform(lambda stops: stops.cummax().shift())
    groups = rows.groupby((~(rows["start"] < previous_stops)).cumsum())
    if groups.ngroups < len(rows):
        message = f"Merged {len(rows):,} intervals into {groups.ngroups:,} non-overlapping loci."
        log.info("intervals_merged", message, interval_count=len(rows), locus_count=groups.ngroups)
    merged = groups.agg(
        {"chromosome": "first", "start": "min", "stop": "max", "name": lambda names: format_list(names, 3)}
    )
    return merged.assign(name=_make_unique(merged["name"]))


def _assign_genes(genes: pd.DataFrame, regions: pd.DataFrame, reach: int) -> pd.DataFrame:
    """Assign each gene to the nearest region within `reach` bases, preserving the order of `regions`."""
    nearest_indices, distances = np.full(len(genes), len(regions)), np.full(len(genes), reach + 1.0)
    for index, region in enumerate(regions.itertuples()):
        gaps = np.maximum(np.maximum(genes["start"] - region.stop, region.start - genes["stop"]), 0).to_numpy()
        is_nearer = (genes["chromosome"] == region.chromosome).to_numpy() & (gaps < distances)
        nearest_indices[is_nearer], distances[is_nearer] = index, gaps[is_nearer]
    names = np.append(regions["name"].to_numpy(object), "")[nearest_indices]
    genes = genes.assign(locus=pd.array(names, dtype="str"), distance=np.where(names == "", np.nan, distances))
    return genes.iloc[np.argsort(nearest_indices, kind="stable")]
