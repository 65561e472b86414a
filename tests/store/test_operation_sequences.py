"""Random sequences of loads, rankings and drops, compared with an in-memory model."""

import numpy as np
import pytest

import kg
from tests.support.graphs import make_power_law_edges
from tests.support.stores import assert_published

ID_PREFIXES = {"gene": "G", "phenotype": "P", "drug": "D"}


def make_random_layer(rng):
    between, size = rng.choice(list(ID_PREFIXES), 2, p=[0.6, 0.3, 0.1]).tolist(), rng.choice([20, 300, 3000])
    rows = make_power_law_edges(60, size, rng.integers(1000), "")
    for endpoint, node_type in zip(("source", "target"), between):
        rows[endpoint] = ID_PREFIXES[node_type] + rows[endpoint]
    return rows.assign(weight=rng.integers(1, 9, size) / 8), between


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.alternate_stores
@pytest.mark.slow
def test_store_matches_model_after_random_operations(graph, seed):
    rng, layers, runs = np.random.default_rng(seed), {}, {}
    for _ in range(20):
        action, name = rng.choice(["load", "load", "rank", "rank", "drop"]) if layers else "load", str(rng.integers(3))
        if action == "load":
            rows, between = layers[f"layer{name}"] = make_random_layer(rng)
            graph.load(rows, layer=f"layer{name}", between=between, replace=True)
        elif action == "rank":
            seeds, _ = rng.choice(graph.export().nodes["id"], 2), runs.pop(name, None)
            runs[name] = graph.rank(seeds, name=name, permutations=0, allow_disjoint=True)
        else:
            graph.drop(*(dropped_names := set(rng.choice([*layers, *runs], 2))))
            layers, runs = (
                {key: value for key, value in model.items() if key not in dropped_names} for model in (layers, runs)
            )
        if layers:
            tables, types = ({key: layer[index] for key, layer in layers.items()} for index in (0, 1))
            assert graph.export().checksum == kg.Network.from_edges(tables, between=types).checksum
        assert graph.runs()["name"].tolist() == list(runs)
        assert all(graph.ranking(key).equals(ranking) for key, ranking in runs.items())
    if runs:
        assert_published(graph, [*runs.values()][-1].query("type != 'drug'"))
