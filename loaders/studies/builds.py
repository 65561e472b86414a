"""Detect a file's genome build, and check that variants and genes use the same one."""

import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from loaders.inference.roles import RoleTable
from loaders.tables.table import Table
from loaders.tables.text import read_text
from loaders.utils.errors import InputError
from loaders.utils.messages import format_option
from loaders.utils.notices import log

BUILD = re.compile(r"(?i)(?<![a-z\d])(?:(?:GRCh|NCBI|build ?|b)(3[678])|hg(18|19|38))(?![a-z\d])")


class GenePositions(NamedTuple):
    genes: pd.DataFrame  # id, symbol, chromosome, start and stop
    stated_build: str | None
    path: Path | None


def find_build(text: str) -> str | None:
    match = BUILD.search(text)
    return match and "GRCh" + (match[1] or {"18": "36", "19": "37", "38": "38"}[match[2]])


def find_comment_build(table: Table) -> str | None:
    """None if the comments name several builds, as after a liftover."""
    comments = [row for row in table.head if row.is_comment or row.cells[0].startswith("track")]
    text = " ".join(cell for row in comments for cell in row.cells)
    builds = {find_build(match[0]) for match in BUILD.finditer(text)}
    return builds.pop() if len(builds) == 1 else None


def find_stated_build(roles: RoleTable) -> str | None:
    """From a column's name, GWAS-SSF metadata or comments. The GWAS Catalog's own files are GRCh38."""
    table = roles.table
    if (coordinates := roles.get("position") or roles.get("start")) and (build := find_build(coordinates.name)):
        return build
    if roles.profile.find_column("hm_code", "hm_pos", "DATE ADDED TO CATALOG"):
        return "GRCh38"
    for name in (table.path.name, table.path.name.removesuffix(".gz")) if table.path else ():
        if table.path and (metadata := table.path.with_name(f"{name}-meta.yaml")).exists():
            match = re.search(r"(?m)^genome_?[aA]ssembly:(.*)", read_text(metadata))
            return find_build(match[1]) if match else None
    return find_comment_build(table)


def resolve_build(stated_build: str | None, value: str | None, keyword: str, path: Path | None) -> str:
    """Reconcile the build that the file states with the `value` of the option `keyword`."""
    option, user_build = format_option(keyword), value and find_build(f"GRCh{value}" if value.isdigit() else value)
    if value and not user_build:
        raise InputError(f"{option} must be a genome build, GRCh37 or GRCh38, got {value!r}.", code="invalid_option")
    if stated_build and user_build and stated_build != user_build:
        raise InputError(f"the file is on {stated_build}, but {option} is {user_build}.", path, code="invalid_option")
    if not (build := stated_build or user_build):
        advice = f"Pass {format_option(keyword, 'GRCh37')} or {format_option(keyword, 'GRCh38')}."
        raise InputError(f"the file does not state its genome build. {advice}", path, option=keyword)
    return build


def check_same_build(variants: RoleTable, snp_build: str | None, genes: GenePositions, gene_build: str | None) -> None:
    """`snp_build` overrides a layout's default build, because such files are often lifted over."""
    stated_build, layout = find_stated_build(variants), variants.layout
    snp_build = snp_build or (None if stated_build else layout.build)
    snp_build = resolve_build(stated_build, snp_build, "snp_build", variants.table.path)
    if layout.build and not stated_build:
        message = f"The {layout.name} layout is normally on {layout.build}; its positions were read as {snp_build}."
        (log.info if snp_build == layout.build else log.warning)("genome_build_assumed", message, build=snp_build)
    if snp_build != (gene_build := resolve_build(genes.stated_build, gene_build, "gene_build", genes.path)):
        raise InputError(
            f"The SNPs are on {snp_build} and the genes on {gene_build}, so they cannot be joined. "
            f"Use gene positions on {snp_build}."
        )
