"""The named rules that assign the roles still unassigned after the user's options and the known layout."""

import re
from collections.abc import Callable

from loaders.tables.profile import Column
from loaders.utils.messages import format_option

from . import values
from .conditions import Condition
from .groups import assign_group, assign_set_names
from .identifiers import assign_identifier, assign_symbol, can_hold_ids
from .patients import assign_patient_columns
from .roles import ROLES, STATISTIC_ROLES, Reader, RoleTable
from .statistics import assign_only_p_values, assign_statistic, list_statistic_candidates

GENE_LABEL = r"([A-Z][\w.@-]*?)(?: \(|\.\.)(\d+)[).]"  # DepMap's `TP53 (7157)`, and R's `TP53..7157.`
DEPMAP_MODEL_ID = r"ACH-\d{6}"
HIT_FLAG_NAMES = r"(is)?(significant|sig|significance|hit|de|deg|diffexpressed|regulation|regulated|change)"
CONTRAST_NAMES = r"contrast|comparison|condition|treatment"
MAX_VARIANT_LENGTH, MAX_GENE_LENGTH = 1000, 5_000_000


def assign_gene_columns(roles: RoleTable) -> None:
    """A matrix with a column for each gene, whose `id` column then names the samples."""
    if not roles.is_assignable("gene_values") or "value" in roles or len(roles.profile.columns) < 2:
        return
    first_column, *other_columns = roles.profile.columns
    genes = [column for column in other_columns if re.fullmatch(GENE_LABEL, column.name)]
    if 2 * len(genes) <= len(other_columns) and not first_column.types and not first_column.is_resolvable:
        nodes = roles.table.resolve_nodes([column.name for column in other_columns[:100]], exactly=True)
        is_transposed = 2 * sum(bool(node and node.type == "gene") for node in nodes) > max(len(nodes), 3)
        is_transposed |= values.matches_values(first_column, DEPMAP_MODEL_ID)
        genes = [column for column in other_columns if column.is_numeric] if is_transposed else []
    elif 2 * len(genes) <= len(other_columns):
        return
    if genes and not first_column.is_resolvable and first_column.types != ("gene",):
        roles.assign_role("gene_values", *genes)
        labels = [column for column in roles.list_unassigned() if values.is_text(column)]
        if roles.is_assignable("id"):
            roles.assign_role("id", (labels or [first_column])[0])


def assign_named_columns(roles: RoleTable) -> None:
    """Assign a column that has one of a role's conventional names, if its values confirm the role."""
    for role in roles.schema.roles:
        if role not in STATISTIC_ROLES and roles.is_assignable(role):
            columns = roles.find_by_name(ROLES[role].names, ROLES[role].is_confirmed)
            is_coordinate = role in ("position", "start", "end") and not roles.schema.is_seed_table
            if is_coordinate and len({tuple(column.cells) for column in columns}) > 1:
                raise roles.make_selection_error(f"several columns hold a {role}.", role, columns[0])
            roles.assign_role(role, *columns[:1])


def assign_vcf_sample(roles: RoleTable) -> None:
    """In GWAS-VCF, each sample column is a trait, and holds -log10 p in its field `LP`."""
    formats = roles.profile.find_column("FORMAT")
    if formats and roles.is_assignable("log10_p") and any("LP" in cell.split(":") for cell in formats.values):
        samples = roles.profile.columns[formats.index + 1 :]
        if len(samples) > 1:
            raise roles.make_selection_error("this GWAS-VCF has several traits.", "log10_p", samples[0])
        roles.assign_role("log10_p", *samples)


def assign_coordinates(roles: RoleTable) -> None:
    """The only column whose values fit a coordinate, if its name has the word, as in `Pos.ref`, or it has no name."""
    if roles.schema.is_seed_table:  # a list of seeds needs none
        return

    def find_columns(name_pattern: str, is_confirmed: Callable[[Column], bool]) -> list[Column]:
        named = (column for column in roles.list_unassigned() if re.search(name_pattern, column.name_key))
        return [column for column in named if is_confirmed(column) and not column.is_row_number]

    if roles.is_assignable("chromosome"):
        named = find_columns("chr" if roles.profile.header else "", values.is_chromosome)
        columns = named or find_columns("", lambda column: values.matches_values(column, r"chr(\d\d?|[XY])"))
        roles.assign_role("chromosome", *(columns if len(columns) == 1 else ()))
    if "chromosome" not in roles or any(role in roles for role in ("position", "start", "end")):
        return
    if roles.profile.header and roles.is_assignable("position"):
        columns = find_columns("^(bp|pos)|(bp|pos|position)$", values.is_coordinate_only)
        is_exact = len(columns) == 1 and not re.search("cum|dist|kb|mb|size|length|tss|gene", columns[0].name_key)
        roles.assign_role("position", *(columns if is_exact else ()))
    elif roles.reader is Reader.POSITIONS and len(columns := find_columns("", values.is_coordinate_only)) == 2:
        starts, ends = map(values.parse_sample, columns)
        if all(0 <= end - start < MAX_GENE_LENGTH for start, end in zip(starts, ends, strict=False)):
            roles.assign_role("start", columns[0])
            roles.assign_role("end", columns[1])


def assign_gene_intervals(roles: RoleTable) -> None:
    """One column such as `chr1:1000-5000` gives a gene's three coordinates."""
    if roles.reader is Reader.POSITIONS and roles.is_assignable("start") and roles.is_assignable("end"):
        intervals = [column for column in roles.list_unassigned() if values.matches_values(column, values.INTERVAL)]
        if len(intervals) > 1:
            raise roles.make_selection_error("several columns hold intervals.", "start", intervals[0])
        roles.assign_role("start", *intervals)
    if roles.reader is Reader.POSITIONS and "start" in roles and values.matches_values(roles["start"], values.INTERVAL):
        roles.assign_role("chromosome", roles["start"])
        roles.assign_role("end", roles["start"])


def assign_variant_position(roles: RoleTable) -> None:
    """Without a column for the position: the start of a short variant, or an ID such as `19:45411941:T:C`."""
    if roles.reader is not Reader.STUDY or roles.layout.id_pattern or roles.layout.is_stacked:
        return
    if roles.is_assignable("variant"):
        roles.assign_role("variant", *roles.find_by_name(["id|name"], values.is_variant_id)[:1])
    if roles.is_assignable("variant") and not roles.profile.header:
        roles.assign_role("variant", *[column for column in roles.list_unassigned() if values.is_rsid(column)][:1])
    if "chromosome" in roles and "position" in roles:
        return
    if "chromosome" in roles and "start" in roles:
        starts, ends = (values.parse_sample(roles.get(role) or roles["start"]) for role in ("start", "end"))
        is_short = all(end - start < MAX_VARIANT_LENGTH for start, end in zip(starts, ends, strict=False))
        has_genes = any(column.types == ("gene",) for column in roles.profile.columns)
        has_alleles = any(column.name and values.is_allele(column) for column in roles.list_unassigned())
        if is_short and ("variant" in roles or has_alleles or not ("end" in roles or has_genes)):
            roles.columns["position"] = roles.columns.pop("start")
        if "position" in roles or "variant" not in roles:
            return
    if "position" in roles and values.matches_values(roles["position"], values.VARIANT_POSITION):
        return
    embedded = [
        column
        for column in (*roles.columns.get("variant", ()), *roles.list_unassigned())
        if values.matches_values(column, values.VARIANT_POSITION, 0.5)
    ]
    points = [column for column in embedded if not values.matches_values(column, r"[^:]+:[\d,]+([-–]|\.\.)[\d,]+")]
    embedded = points or ([] if "start" in roles else embedded)
    first_positions = {re.findall(r"\d{3,}|$", column.cells[0])[0] for column in embedded}
    if len(first_positions) > 1 and embedded[0] is not roles.get("variant"):
        raise roles.make_selection_error("several columns hold positions.", "position", embedded[0])
    if embedded and "position" not in roles.disabled_roles and "id" not in roles:
        roles.assign_role("position", embedded[0])


def assign_locus_name(roles: RoleTable) -> None:
    if roles.is_assignable("name") and "variant" not in roles:
        roles.assign_role("name", *roles.find_by_name(["name", "locus(id|name)?", "id"], values.is_label)[:1])


def assign_weight(roles: RoleTable) -> None:
    """Assign a sole `score`, or the numbers after the IDs of a headerless list, unless they resemble p-values."""
    if not roles.is_assignable("weight") or "id" not in roles:
        return
    is_seed_list = roles.schema.is_seed_table
    if roles.profile.header:
        scores = roles.find_by_name(["score"], values.is_numeric)
        if not is_seed_list:
            roles.assign_role("weight", *(scores if "group" in roles and not roles.layout.is_preselected else ()))
        elif roles.layout.is_preselected or roles.table.options.is_query_result:
            roles.assign_role("weight", *scores)
        elif not roles.statistic_role and scores == list_statistic_candidates(roles):
            roles.assign_role("weight", *(column for column in scores if not values.has_small_probabilities(column)))
        return
    ids = roles["id"]
    numeric = [column for column in roles.list_unassigned() if column.is_numeric and not column.is_row_number]
    numeric = [column for column in numeric if not column.is_equivalent_to(ids)]
    if len(numeric) > 1 or any(
        column.has_large_integers or column.index < ids.index or values.has_small_probabilities(column)
        for column in numeric
    ):
        if not (roles.statistic_role or roles.conditions):
            raise roles.make_error(
                f"the numbers in {numeric[0]} may or may not be weights.",
                f"Pass {roles.format_columns(weight=numeric[0])} if they are, or else "
                f"{roles.format_columns(weight='none')} and select rows with {format_option('where')}.",
            )
    else:
        roles.assign_role("weight", *numeric)


def filter_additive_test(roles: RoleTable) -> None:
    """Keep the rows with `TEST=ADD`. The other values are covariates and secondary tests."""
    for column in roles.find_by_name(["test"], values.is_text) if roles.reader is Reader.STUDY else ():
        if not roles.has_condition(column) and "ADD" in column.values:
            roles.conditions.append(Condition(column, "=", "ADD"))


def filter_hits(roles: RoleTable) -> None:
    """Without a statistic, a flag such as `significant` selects the rows."""
    if "status" not in roles.schema.checks or "status" in roles.disabled_roles:
        return
    if "status" not in roles and not roles.statistic_role:
        named = roles.find_by_name([HIT_FLAG_NAMES], values.is_status)
        roles.assign_role("status", *[column for column in named if column in roles.list_unused()][:1])
    if flags := roles.get("status"):
        if not (statuses := values.get_statuses(flags)) <= values.STATUS_VALUES:
            advice = f"Name the values to keep, as in {roles.format_where(flags, f'={flags.values[0]}')}."
            raise roles.make_error(f"{flags} has the unknown status {min(statuses - values.STATUS_VALUES)!r}.", advice)
        positive = [cell for cell in flags.values if values.normalise_status(cell) not in values.NEGATIVE_VALUES]
        accepted = {*map(str.lower, positive), *(("up", "down") if statuses & {"up", "down"} else ())}
        roles.conditions.append(Condition(flags, "=", ",".join(sorted(accepted)) or "true"))


def filter_enriched_markers(roles: RoleTable) -> None:
    """Keep a cluster's positive markers: the genes with higher expression than in the other cells."""
    if not ((groups := roles.get("group")) and roles.schema.is_seed_table):
        return
    has_markers = "cluster" in groups.name_key or (roles.layout.has_markers and groups.name_key == "group")
    if not has_markers and (not roles.layout.has_markers or re.search(CONTRAST_NAMES, groups.name_key)):
        return
    fold_changes = roles.profile.find_column("logfoldchanges")
    # scanpy leaves them empty for scaled data, and its z-scores are signed.
    if fold_changes and not fold_changes.values and "effect" not in roles.disabled_roles:
        roles.assign_role("effect", *roles.find_by_name(["scores"], values.is_numeric))
    if effect := roles.get("effect"):
        if roles.has_condition(effect):
            return
        if not has_markers and values.has_negative_values(effect):
            raise roles.make_error(
                f"the groups of {groups} may have markers, or genes that change in both directions.",
                f"For markers, pass {roles.format_where(effect, '>0')}. "
                f"For both directions, pass {roles.format_columns(effect='none')}.",
            )
        is_ratio = re.search("^(avg)?(fc|fold)", effect.name_key) and not values.has_negative_values(effect)
        roles.conditions += [Condition(effect, ">", "1" if is_ratio else "0")] if has_markers else []
    elif "effect" not in roles.disabled_roles and (
        signed := [*filter(values.has_negative_values, roles.list_unassigned())]
    ):
        raise roles.make_error(
            "these are cluster markers, and no column is recognised as the log fold change.",
            f"Name it, as in {roles.format_columns(effect=signed[0])}, or keep depleted genes with "
            f"{roles.format_columns(effect='none')}.",
        )


def assign_only_label(roles: RoleTable) -> None:
    """If no ID column was found, use the group column, such as `sample`, as the IDs."""
    is_missing = roles.is_assignable("id") and "id" in roles.schema.required
    if is_missing and "group" in roles and can_hold_ids(roles["group"]):
        roles.columns["id"] = roles.columns.pop("group")


RULES = (
    assign_gene_columns,
    assign_named_columns,
    filter_additive_test,
    assign_group,
    assign_patient_columns,
    assign_vcf_sample,
    assign_statistic,
    assign_only_p_values,
    assign_coordinates,
    assign_gene_intervals,
    assign_variant_position,
    assign_identifier,
    assign_only_label,
    assign_symbol,
    assign_locus_name,
    assign_weight,
    assign_set_names,
    filter_hits,
    filter_enriched_markers,
)
