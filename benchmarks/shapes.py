"""A ranking with p-values, in memory, on networks and settings of other shapes."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import kg
from tests.support.graphs import make_power_law_edges

from .harness import measure_seconds
from .workload import SEED_GENES_FILE, load_human_network


def generate_workloads() -> Iterator[tuple[str, kg.Network, list[str], dict]]:
    network, rng = load_human_network(), np.random.default_rng(0)
    seeds, generated_seeds = SEED_GENES_FILE.read_text().split(), [f"G{number}" for number in range(100, 112)]
    yield "The standard network", network, seeds, {}
    yield "500 seeds", network, rng.choice(network.ids["gene"], 500, replace=False).tolist(), {}
    yield "r = 0.1", network, seeds, {"restart": 0.1}
    layers = {f"l{index}": make_power_law_edges(20_000, 150_000, index) for index in range(10)}
    yield "Ten layers", kg.Network.from_edges(layers), generated_seeds, {}
    names, (first, second) = np.array([f"G{number}" for number in range(3000)]), np.triu_indices(3000, 1)
    dense = pd.DataFrame({"source": names[first], "target": names[second], "weight": rng.uniform(0.1, 1, len(first))})
    yield "A complete weighted layer", kg.Network.from_edges({"dense": dense}), generated_seeds, {}


def main() -> None:
    logging.disable()
    print("\n| Shape | Edges | A ranking with p-values, in memory |\n|---|---|---|")
    for name, network, seeds, options in generate_workloads():
        elapsed = measure_seconds(partial(kg.rank, network, seeds, **options), 3)
        print(f"| {name} | {sum(len(layer.edges[0]) for layer in network.layers):,} | {elapsed:.2f} s |", flush=True)
