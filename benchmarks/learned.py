"""How well `learned` ranks, against `rwr-mh` on the same layers and the same hidden links.

Genes are split in two by a hash of their ID. The model was tuned on one half, and is tested here on the other.
"""

import zlib
from collections.abc import Callable

import numpy as np
import pandas as pd

import kg
from kg.evaluation import splits
from kg.evaluation.metrics import summarise_cases
from kg.evaluation.runner import CaseRunner
from kg.methods import make_method
from loaders.sources import read_source

from .workload import SHARED, load_human_network

DATA = SHARED / "data" / "human"


def load_network_of_2014() -> tuple[kg.Network, np.ndarray]:
    """Also return the links that the 2020 release added."""
    tables = [item for path in DATA.glob("m01*") for item in read_source(path)]
    tables += read_source(DATA / "m02disease_disease_final.tsv.gz", between=("phenotype", "phenotype"))
    node_ids = kg.Network.from_tables(tables).ids

    def read_links(name: str) -> pd.DataFrame:
        pairs = read_source(DATA / name, between=("gene", "phenotype"), columns="1,2")[0].to_pairs()
        return pairs[pairs["source"].isin(set(node_ids["gene"])) & pairs["target"].isin(set(node_ids["phenotype"]))]

    network = kg.Network.from_tables(
        tables + read_source(read_links("gene_disease_2014_0.5.gr"), "links", between=("gene", "phenotype"))
    )
    later_links = read_links("gene_disease_2020_0.5.gr.gz")
    genes = network.find_indices(pd.DataFrame({"type": "gene", "id": later_links["source"]}))
    diseases = network.find_indices(pd.DataFrame({"type": "phenotype", "id": later_links["target"]}))
    return network, splits.drop_existing_links(network, np.column_stack([genes, diseases]))


def select_half(network: kg.Network, links: np.ndarray, parity: int) -> np.ndarray:
    return links[[zlib.crc32(gene.encode()) % 2 == parity for gene in network.nodes["id"][links[:, 0]]]]


def build_protocols(parity: int) -> dict[str, tuple[kg.Network, list, bool]]:
    """By name: the network, the cases, and whether only unlinked genes are candidates."""
    network, (network_2014, later_links) = load_human_network(), load_network_of_2014()
    links, later_links = select_half(network, network.links, parity), select_half(network_2014, later_links, parity)
    by_link, by_gene = (splits.build_link_cases(network, links, holdout) for holdout in ("link", "gene"))
    gene_seed_cases = [
        case._replace(seeds=case.seeds.select_seeds(case.seeds.nodes != case.disease)) for case in by_gene
    ]
    return {
        "Held-out link": (network, by_link, False),
        "Held-out gene": (network, by_gene, False),
        "Held-out gene, among unlinked genes": (network, by_gene, True),
        "The same, from gene seeds only": (network, [case for case in gene_seed_cases if len(case.seeds.nodes)], True),
        "Time split, 2014 to 2020": (network_2014, splits.build_time_split_cases(network_2014, later_links), False),
    }


def compute_metrics(network: kg.Network, cases: list, unlinked_only: bool, method: str, folds: int = 5) -> pd.Series:
    """Five folds of half the links hide a tenth of all at a time."""
    rows = CaseRunner(network, make_method(method), method, folds, unlinked_only=unlinked_only).rank_cases(cases)
    return summarise_cases(rows.assign(method=method, unit=[cases[index].query for index in rows["case"]]), 0).iloc[0]


def format_metric_cells(metrics: pd.Series) -> str:
    formatters: list[Callable[..., str]] = ["{:,.0f} ({:,.0f}–{:,.0f})".format, "{:.1%} ({:.1%}–{:.1%})".format]
    return " | ".join(
        formatter(*metrics[[name, f"{name}_low", f"{name}_high"]])
        for formatter, name in zip(formatters, ("median_rank", "recall_20"), strict=True)
    )


def main() -> None:
    print(
        "\n| Protocol | Cases | `rwr-mh`: median | top 20 | `learned`: "
        "median | top 20 | Ratios |\n|---|---|---|---|---|---|---|"
    )
    for name, protocol in build_protocols(1).items():
        walk, learned = (compute_metrics(*protocol, method) for method in ("rwr-mh", "learned"))
        ratios = "; ".join(f"{learned[metric] / walk[metric]:.2f}x" for metric in ("median_rank", "recall_20"))
        metric_cells = " | ".join(map(format_metric_cells, (walk, learned)))
        print(f"| {name} | {walk['cases']:,} | {metric_cells} | {ratios} |", flush=True)
