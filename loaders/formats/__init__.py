"""The supported formats. To add one, subclass `Format` and register it in `FORMATS`."""

from typing import Any

from loaders.tables.table import Table
from loaders.utils.registry import Registry

from .base import Format

# In detection order. The last one matches any table.
FORMATS: Registry[Format] = Registry(
    "format",
    __name__,
    {
        "obo": "obo:Obo",
        "graphml": "graphs:Graphml",
        "gml": "graphs:Gml",
        "cx2": "graphs:Cx2",
        "gmt": "ragged:Gmt",
        "sif": "ragged:Sif",
        "networkx": "ragged:Networkx",
        "gaf": "gaf:Gaf",
        "mitab": "interactions:Mitab",
        "biogrid": "interactions:Biogrid",
        "reactome": "interactions:Reactome",
        "disgenet": "disgenet:Disgenet",
        "hpoa": "hpo:Hpoa",
        "hpo-phenotypes": "hpo:GenesToPhenotype",
        "hpo-diseases": "hpo:GenesToDisease",
        "string": "string:StringLinks",
        "string-info": "string:StringInfo",
        "string-aliases": "string:StringAliases",
        "hgnc": "gene_tables:Hgnc",
        "hgnc-groups": "gene_tables:HgncGroups",
        "gene-info": "gene_tables:GeneInfo",
        "mgi-phenotypes": "mouse:MgiPhenotypes",
        "mgi-orthologs": "mouse:MgiOrthologs",
        "sssom": "sssom:Sssom",
        "sssom-names": "sssom:SssomNames",
        "gnomad": "attribute_tables:Gnomad",
        "expression": "attribute_tables:Expression",
        "attributes": "attribute_tables:Attributes",
        "cytoscape": "square:CytoscapeEdges",
        "adjacency": "square:Adjacency",
        "edges": "edge_table:EdgeTable",
    },
)


def select_format(table: Table, name: str | None = None, **options: Any) -> Format:
    if name and name.lower() == "attributes" and not options.get("columns"):
        name = next((key for key in ("gnomad", "expression") if FORMATS[key].matches_table(table)), name)
    # Explicit column names disable format detection.
    if name := name or ("edges" if options.get("columns") or "source" in table.options.column else None):
        return FORMATS.get_by_name(name)(**options)
    return next(format_class for format_class in FORMATS.values() if format_class.matches_table(table))(**options)
