"""Introspect the schema of an existing Neo4j graph, and propose a mapping for it."""

import json
from collections import Counter
from typing import Any, NamedTuple

import pandas as pd
import tomli_w

from kg.errors import InputError, log
from kg.store.neo4j.session import Neo4jSession
from kg.store.schema import quote_name
from loaders import get_type_sort_key, schemas

# In order of preference.
KEY_PROPERTIES = ("identifier", "id", "node_index", "curie", "node_id", "key", "uid", "symbol", "name")
NAME_PROPERTIES = ("symbol", "name", "node_name", "preferred_name", "label", "title")
WEIGHT_PROPERTIES = ("weight", "score", "combined_score", "confidence")
DEFAULT_EXCLUSIONS = {"negated": [True, "true", "True"]}
MAX_SCANNED_RELATIONSHIPS = 5_000_000  # per type
MAPPING_HEADER = """# How kgrank reads this graph. Edit it as needed, and uncomment a layer to add it.
# A layer may also have: where, exclude, weight, min_weight, directed, from_links; or a query for its relationship.
"""


class GraphSchema(NamedTuple):
    table: pd.DataFrame  # counts of labels and relationship types
    mapping: str  # TOML


def introspect_graph(session: Neo4jSession) -> GraphSchema:
    labels = [row["label"] for row in session.run("CALL db.labels()") if not row["label"].startswith("Kgrank")]
    sizes = {name: session.run(f"MATCH (n:{quote_name(name)}) RETURN count(n) AS n")[0]["n"] for name in sorted(labels)}
    edge_counts, properties = Counter[tuple[str, str, str]](), dict[str, set[str]]()
    for link_type in sorted(row["relationshipType"] for row in session.run("CALL db.relationshipTypes()")):
        match = f"MATCH (a)-[r:{quote_name(link_type)}]->(b) WITH a, r, b LIMIT {MAX_SCANNED_RELATIONSHIPS}"
        for row in session.run(f"{match} RETURN labels(a) AS a, labels(b) AS b, keys(r) AS keys, count(*) AS n"):
            source, target = (schemas.select_most_specific_label(row[side], sizes) for side in "ab")
            edge_counts[link_type, source, target] += row["n"]
            properties.setdefault(link_type, set()).update(row["keys"])
    rows = [("label", label, "", "", count) for label, count in sizes.items() if count]
    rows += [("relationship", *group, count) for group, count in edge_counts.items()]
    endpoint_labels = {label for group in edge_counts for label in group[1:] if label}
    type_names = _assign_type_names(sorted(endpoint_labels, key=lambda label: -sizes.get(label, 0)))
    types = {name: entry for label, name in type_names.items() if (entry := _infer_mapped_type(session, label))}
    layers = sorted({
        (link_type, *(endpoints if schemas.is_directed(link_type) else sorted(endpoints, key=get_type_sort_key)))
        for link_type, *labels in edge_counts
        if all(type_names.get(label) in types for label in labels) and (endpoints := [type_names[n] for n in labels])
    })  # fmt: skip
    if not layers:
        message = (
            f"{session.location} has no relationships between labelled nodes with a key, so nothing can be mapped."
        )
        raise InputError(message, code="insufficient_data")
    if "INTERACTS_GiG" in properties or any(link_type.endswith("_DaG") for link_type in properties):
        log.info("graph_schema_detected", "This is a Hetionet graph.", schema="hetionet")
    elif any(label.startswith("biolink:") or label == "NamedThing" for label in labels):
        log.info("graph_schema_detected", "This is a Biolink graph (Monarch, KGX or BioCypher).", schema="biolink")
    table = pd.DataFrame(rows, columns=["kind", "name", "from", "to", "count"])
    return GraphSchema(table, _format_mapping(types, layers, properties))


def _assign_type_names(labels: list[str]) -> dict[str, str]:
    """A node type for each label. A name that repeats gets a numeric suffix."""
    names = [schemas.to_node_type(label) for label in labels]
    names = names if "gene" in names else ["gene" if name == "protein" else name for name in names]
    return {
        label: name + (str(names[:index].count(name) + 1) if name in names[:index] else "")
        for index, (label, name) in enumerate(zip(labels, names, strict=True))
    }


def _infer_mapped_type(session: Neo4jSession, label: str) -> dict[str, Any] | None:
    match = f"MATCH (n:{quote_name(label)})"
    sample = pd.DataFrame(row["p"] for row in session.run(f"{match} RETURN properties(n) AS p LIMIT 1000"))
    scalar_names = [name for name in sample if sample[name].map(lambda value: isinstance(value, str | int)).all()]
    if not scalar_names:
        return None

    def get_key_priority(name: str) -> tuple[bool, int, str]:
        has_duplicates = sample[name].nunique() < 0.9 * len(sample)
        return has_duplicates, (*KEY_PROPERTIES, name).index(name), name

    entry: dict[str, Any] = {"label": label, "key": min(scalar_names, key=get_key_priority)}
    if names := [name for name in NAME_PROPERTIES if name in sample and sample[name].notna().mean() > 0.5]:
        entry["name"] = names[0]
    if "in_taxon" in sample and schemas.to_node_type(label) in ("gene", "protein"):
        has_human_nodes = session.run(f"{match} WHERE 'NCBITaxon:9606' IN [] + n.in_taxon RETURN 1 LIMIT 1")
        entry |= {"where": {"in_taxon": "NCBITaxon:9606"}} if has_human_nodes else {}
    return entry | ({"exclude": {"vestige": True}} if "vestige" in sample else {})


def _format_mapping(types: dict[str, dict[str, Any]], layers: list[Any], properties: dict[str, set[str]]) -> str:
    """Layers that are unsuitable for gene ranking are commented out, unless all are."""
    enabled_mask = [schemas.is_default_relation(link_type, between, types) for link_type, *between in layers]
    blocks = [MAPPING_HEADER]
    blocks += [tomli_w.dumps({"types": {name: types[name]}}) for name in sorted(types, key=get_type_sort_key)]
    entries = zip(layers, schemas.make_layer_names(layers), enabled_mask, strict=True)
    for (link_type, *between), name, is_enabled in sorted(entries, key=lambda entry: not entry[2]):
        keys = properties[link_type]
        layer: dict[str, Any] = {"name": name, "relationship": link_type, "between": between}
        layer |= {"directed": True} if schemas.is_directed(link_type) else {}
        layer |= {"from_links": True} if schemas.is_derived_from_links(between, types) else {}
        layer |= next(({"weight": key} for key in WEIGHT_PROPERTIES if key in keys), {})
        layer |= {f"exclude.{key}": values for key, values in DEFAULT_EXCLUSIONS.items() if key in keys}
        lines = ["[[layer]]", *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in layer.items())]
        prefix = "" if is_enabled or not any(enabled_mask) else "# "
        blocks.append("".join(f"{prefix}{line}\n" for line in lines))
    return "\n".join(blocks)
