"""Tables that list the contents of a store and the result of a load."""

from collections.abc import Sequence

import pandas as pd

from kg.errors import format_list, format_usage, log
from loaders import AttributeTable, LayerTable, LoadItem, find_annotation_layers

from .plan import Plan
from .schema import Catalog, StoredAttributes, StoredLayer

LAYER_COLUMNS = ["name", "between", "nodes", "edges", "file", "release", "licence", "loaded"]


def list_layers(catalog: Catalog) -> pd.DataFrame:
    rows = []
    for name, source in sorted(catalog.sources.items()):
        if isinstance(source, StoredLayer):
            between, edges = format_type_pair(source.between, source.directed), source.edges
        else:
            between, edges = f"{source.node_type} {'attributes' if isinstance(source, StoredAttributes) else 'IDs'}", 0
        release, licence = source.provenance.release, source.provenance.licence
        rows.append((name, between, source.nodes, edges, source.file, release, licence, source.loaded))
    return pd.DataFrame(rows, columns=LAYER_COLUMNS).astype({"release": "str", "licence": "str"})


def build_load_report(items: Sequence[LoadItem], plan: Plan, *, preview: bool) -> pd.DataFrame:
    """One row per source. The notes of each source are logged."""
    # A layer precedes the vocabulary of the same name, and its row covers both.
    written = {item.name: item for item in reversed(plan.new)}
    items_by_name = {item.name: item for item in reversed(items)}
    rows = []
    for name in dict.fromkeys(item.name for item in items):
        if name in written:
            status = "replaced" if name in plan.catalog.sources else "loaded"
        else:
            status = "updated" if any(item.name == name for item, _ in plan.updates) else "unchanged"
        if reading := _describe_parsing(items_by_name[name]):
            log.info("source_parsed", f"{name}: {reading}.", layer=name)
        rows.append(_build_row(written.get(name, items_by_name[name]), status))
    translated_items: list[LoadItem] = [*plan.retranslation.layers]
    translated_items += [resolved.table for resolved in plan.attributes if resolved.previous_nodes is not None]
    report = pd.DataFrame(rows + [_build_row(table, "translated") for table in translated_items])
    new = {table.name: table for table in plan.tables}
    if annotation_layers := sorted(find_annotation_layers([*(plan.catalog.layers | new).values()]) & set(new)):
        usage = format_usage("`kgrank rank --method learned`", "method='learned'")
        log.info(
            "annotation_layers_loaded",
            f"Annotations ({format_list(annotation_layers, 30)}) are evidence for {usage}. "
            "Other methods use them only if their `layer` option names them.",
            layers=annotation_layers,
        )
    return report.assign(status="would be " + report["status"]) if preview else report


def _describe_parsing(item: LoadItem) -> str:
    """The role of each column, with an example."""
    if item.statistics.has_example or not isinstance(item, LayerTable):
        return item.statistics.column_description
    (first, second), (sources, targets, weights) = item.between, item.edges
    edge = f"{first} {item.ids[first][sources[0]]} to {second} {item.ids[second][targets[0]]}, weight {weights[0]:.3g}"
    description = item.statistics.column_description or f"read as {item.provenance.format or item.provenance.graph}"
    return f"{description}; one edge is {edge}"


def _build_row(item: LoadItem, status: str) -> dict[str, object]:
    for note in item.statistics.notes if status not in ("unchanged", "updated") else ():
        log.warning("load_note", f"{item.name}: {note}.", layer=item.name)
    if isinstance(item, LayerTable):
        between, kept_count = format_type_pair(item.between, item.directed), len(item.edges.weights)
    elif isinstance(item, AttributeTable):
        between, kept_count = f"{item.node_type} attributes", len(item.values)
    else:
        between, kept_count = f"{item.node_type} IDs", item.entries["id"].nunique()
    return {
        "layer": item.name,
        "between": between,
        "status": status,
        "kept": kept_count,
        "merged": item.statistics.merged,
        "skipped": item.statistics.skipped.total(),
        "reasons": "; ".join(f"{reason}: {count}" for reason, count in item.statistics.skipped.items()),
    }


def format_type_pair(between: tuple[str, str], directed: bool) -> str:
    return (">" if directed else "-").join(between)
