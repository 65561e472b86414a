"""The methods section of a report: the parameters, the data sources with their citations, and the command."""

import re
from typing import Any, NamedTuple

import pandas as pd

from kg.core.network import Network
from kg.core.records import RunRecord
from kg.methods.base import Method

CLI_OPTIONS = {"restart", "delta", "zeta", "lambda_", "eta", "layer_weight", "mean", "permutations", "rng", "offset"}
SYMBOLS = {"restart": "restart r", "delta": "delta δ", "zeta": "zeta ζ", "lambda_": "lambda λ", "eta": "eta η"}
# Each pattern is matched against the URL, format and file name of the sources.
CITATIONS = {
    "genenames|hgnc": "HGNC: Seal et al., Nucleic Acids Res 51:D1003 (2023)",
    r"\bstring": "STRING: Szklarczyk et al., Nucleic Acids Res 51:D638 (2023)",
    "biogrid": "BioGRID: Oughtred et al., Protein Sci 30:187 (2021)",
    "intact": "IntAct: del Toro et al., Nucleic Acids Res 50:D648 (2022)",
    "huri": "HuRI: Luck et al., Nature 580:402 (2020)",
    "bioplex": "BioPlex: Huttlin et al., Cell 184:3022 (2021)",
    r"\bhpoa?\b|\bhp\.obo|genes_to_(disease|phenotype)": "HPO: Gargano et al., Nucleic Acids Res 52:D1333 (2024)",
    r"geneontology|\bgoa_|\bgo-basic": "Gene Ontology: its consortium, Genetics 224:iyad031 (2023)",
    "reactome": "Reactome: Milacic et al., Nucleic Acids Res 52:D672 (2024)",
    r"informatics\.jax|\bmgi": "MGI: Baldarelli et al., Genetics 227:iyae031 (2024)",
    "gnomad": "gnomAD: Karczewski et al., Nature 581:434 (2020)",
    "gtex": "GTEx: its consortium, Science 369:1318 (2020)",
    "hetionet": "Hetionet: Himmelstein et al., eLife 6:e26726 (2017)",
    "primekg": "PrimeKG: Chandak et al., Sci Data 10:67 (2023)",
}


class MethodsSection(NamedTuple):
    methods: list[Method]
    parameters: str
    sources: pd.DataFrame
    citations: list[str]


def build_methods_section(network: Network, run: RunRecord, method: Method) -> MethodsSection:
    origins = " ".join(f"{source.url} {source.format} {source.file}" for source in run.sources.values()).lower()
    return MethodsSection(
        [method, *method.components] if method.is_composite else [method],
        _format_parameters(run, method.describe_defaults(network, run.seeds.type)),
        _build_source_table(network, run),
        [citation for pattern, citation in CITATIONS.items() if re.search(pattern, origins)],
    )


def build_repeat_command(run: RunRecord, method: Method) -> list[str]:
    """The full command if its arguments can express the run; otherwise one that refers to the run's name."""
    seeds = run.seeds
    has_simple_seeds = len(set(seeds.weight)) == 1 and len(set(seeds.id)) == len(seeds.id) <= 30
    if run.candidates or run.excluded or run.within or method.is_composite or not has_simple_seeds:
        return ["kgrank", "rank", f"--repeat={run.name or 'NAME'}"]
    command = ["kgrank", "rank", "--method", run.method, *(f"--layer={name}" for name in run.layers + run.attributes)]
    for key, value in run.parameters.items():
        prefix = f"--{key.strip('_').replace('_', '-')}=" if key in CLI_OPTIONS else f"--param={key}="
        values = [f"{name}={item}" for name, item in value.items()] if isinstance(value, dict) else [value]
        command += [f"{prefix}{item}" for item in values if item is not None]
    command += ["--allow-disjoint"] * run.allow_disjoint + ["--without-known"] * run.without_known
    return [*command, "--", *seeds.id]


def _format_parameters(run: RunRecord, defaults: dict[str, str]) -> str:
    values = {key: defaults.get(key) if value is None else value for key, value in run.parameters.items()}
    return ", ".join(
        f"{SYMBOLS.get(key, key.replace('_', ' '))} = {_format_parameter_value(value)}"
        for key, value in values.items()
        if value not in (None, {})
    )


def _format_parameter_value(value: Any) -> str:
    if isinstance(value, dict):
        return f"({', '.join(f'{key} {_format_parameter_value(item)}' for key, item in value.items())})"
    return " and ".join(map(str, value)) if isinstance(value, list) else str(value)


def _build_source_table(network: Network, run: RunRecord) -> pd.DataFrame:
    sizes: dict[str, dict[str, Any]] = {
        layer.name: {
            "between": " – ".join(map(network.get_type_noun, layer.between)),
            "edges": len(layer.edges.weights),
        }
        for layer in network.layers
    }
    sizes |= {table.name: {"between": f"{table.node_type} attributes"} for table in network.attributes}
    sources = {name: run.sources[name].to_dict() if name in run.sources else {} for name in [*sizes, *run.sources]}
    table = pd.DataFrame(
        [{"layer": name, "between": "identifiers", **fields, **sizes.get(name, {})} for name, fields in sources.items()]
    )
    columns = ["layer", "between", "edges", "built", "file", "release", "licence"]
    return table.reindex(columns=columns).dropna(axis="columns", how="all")
