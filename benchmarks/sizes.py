"""The inputs of `everything`, at three sizes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import kg
from loaders.sources import read_source
from tests.support.graphs import make_power_law_edges

from .workload import HUMAN_MANIFEST, SEED_GENES_FILE, SHARED, load_human_network, write_queries


class Evidence(NamedTuple):
    """Generated, in proportion to the network."""

    annotations: Path  # a manifest: the diseases' terms with their ontology, and the genes' own terms
    attributes: Path
    study: Path
    features: list[str]  # a patient's
    cases: Path


class Inputs(NamedTuple):
    size: str
    manifest: Path
    seeds: list[str]
    layer: str  # the largest
    gene_list: Path
    gene_sets: Path
    expression: Path
    evidence: Evidence


def write_inputs(size: str, directory: Path) -> Inputs:
    rng = np.random.default_rng(0)
    manifests = {"small": SHARED / "reference/small/input_file.txt", "human": HUMAN_MANIFEST}
    manifest = manifests.get(size) or write_tenfold(directory)
    tables = read_source(manifest)
    ids = kg.Network.from_tables(tables).ids
    genes, largest = ids["gene"], max(tables, key=lambda table: len(table.edges[0]))
    seeds = [f"gene{index}" for index in range(100, 112)] if size == "tenfold" else SEED_GENES_FILE.read_text().split()
    files = directory / "genes.txt", directory / "sets.gmt", directory / "expression.csv"
    files[0].write_text("\n".join(rng.choice(genes, 30, replace=False)))
    write_queries(files[1], (rng.choice(genes, 20) for _ in range(64)))
    row_count = {"small": 200, "human": 2000, "tenfold": 20_000}[size]
    pd.DataFrame(rng.normal(size=(row_count, 50)).round(3), genes[:row_count]).add_prefix("s").to_csv(files[2])
    return Inputs(size, manifest, seeds, largest.name, *files, write_evidence(genes, ids["phenotype"], directory))


def write_evidence(genes: pd.Index, diseases: pd.Index, directory: Path) -> Evidence:
    rng, count = np.random.default_rng(1), len(genes) // 2
    terms = np.array([f"HP:{number:07}" for number in range(1, count + 1)])
    stanzas = (f"[Term]\nid: {term}\nis_a: {terms[(index - 1) // 4]}\n" for index, term in enumerate(terms) if index)
    (directory / "terms.obo").write_text("\n".join(["format-version: 1.2\n", f"[Term]\nid: {terms[0]}\n", *stanzas]))
    disease_terms = rng.choice(terms, (len(diseases), 8))
    features = pd.DataFrame({"phenotype": diseases.repeat(8), "term": disease_terms.ravel()})
    functions = pd.DataFrame({"gene": genes.repeat(4), "term": rng.integers(count, size=4 * len(genes))})
    features.to_csv(directory / "features.csv", index=False)
    functions.assign(term=functions["term"].map("GO:{:07}".format)).to_csv(directory / "functions.csv", index=False)
    (manifest := directory / "evidence.toml").write_text(
        '[[layer]]\nfile = "terms.obo"\n'
        '[[layer]]\nfile = "features.csv"\nbetween = ["phenotype", "term"]\n'
        '[[layer]]\nfile = "functions.csv"\nbetween = ["gene", "term"]\n'
    )
    traits = pd.DataFrame(rng.random((len(genes), 3)).round(3), genes.rename("gene")).add_prefix("trait")
    traits.to_csv(attributes := directory / "traits.csv")
    starts = np.arange(len(genes)) // 22 * 150_000 + 1
    coordinates = {"CHR": np.arange(len(genes)) % 22 + 1, "START": starts, "STOP": starts + 30_000}
    p_values = rng.random(len(genes)) * np.where(rng.random(len(genes)) < 0.01, 1e-9, 1)
    pd.DataFrame({"GENE": genes, **coordinates, "P": p_values}).to_csv(study := directory / "study.csv", index=False)
    patients = [(f"case{index}", ";".join(row[:5])) for index, row in enumerate(rng.choice(disease_terms, 100))]
    pd.DataFrame(patients, columns=["case", "observed"]).to_csv(cases := directory / "cases.csv", index=False)
    return Evidence(manifest, attributes, study, disease_terms[0, :5].tolist(), cases)


def write_tenfold(directory: Path) -> Path:
    """Heavy-tailed layers with ten times the nodes and edges of the standard network's."""
    network, lines = load_human_network(), ["type\tfile_name"]
    for number, layer in enumerate(network.layers):
        endpoints = [
            make_power_law_edges(10 * len(network.ids[node_type]), 10 * len(layer.edges[0]), number, node_type)[column]
            for node_type, column in zip(layer.between, ("source", "target"), strict=True)
        ]
        pd.concat(endpoints, axis=1).to_csv(directory / f"{number}.tsv", sep="\t", header=False, index=False)
        lines.append(f"{'bipartite' if layer.is_bipartite else layer.between[0]}\t{number}.tsv")
    (directory / "input_file.txt").write_text("\n".join(lines))
    return directory / "input_file.txt"
