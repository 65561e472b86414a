import numpy as np
import pandas as pd

import kg

DISEASES = ["OMIM:125310", "OMIM:175780"]


def make_edge_table(*rows):
    """An edge table from rows such as "A B" or "A B 0.5"."""
    cells = [[*row.split(), "1"][:3] for row in rows]
    return pd.DataFrame(cells, columns=["source", "target", "weight"]).astype({"weight": float})


def get_edge_weights(table):
    """A loader's layer as {(source, target): weight}."""
    return {(source, target): weight for source, target, weight, *_ in table.to_pairs().itertuples(index=False)}


def read_stored_edges(graph, layer):
    return get_edge_weights(graph.export(layer).to_layer_tables()[0])


def get_scores(ranking):
    return dict(zip(zip(ranking["type"], ranking["id"]), ranking["score"]))


def read_expected_scores(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False).set_index("node")["score"]


def make_power_law_edges(nodes, count, seed=0, prefix="G"):
    """Random edges whose endpoints are drawn from a power law."""
    rng = np.random.default_rng(seed)
    probabilities = 1 / np.arange(3, nodes + 3) ** 0.8
    endpoints = rng.choice(nodes, (count, 2), p=probabilities / probabilities.sum())
    return pd.DataFrame(endpoints, columns=["source", "target"]).map(lambda number: f"{prefix}{number}")


def make_network(**layers):
    return kg.Network.from_edges(layers)


def make_mixed_layers(size=40, seed=0):
    """Two weighted gene layers, a phenotype layer and links, some to nodes that no other layer holds."""
    rng = np.random.default_rng(seed)
    layers = {"ppi": make_power_law_edges(size, 3 * size, seed), "pathways": make_power_law_edges(size, size, seed + 1)}
    layers["similar"] = make_power_law_edges(size // 2, size // 2, seed + 2, "P")
    layers["links"] = make_edge_table(
        *(f"G{rng.integers(size + 3)} P{rng.integers(size // 2 + 2)}" for _ in range(size)), "G3 P1", "G9 P1", "G3 P4"
    )
    return {name: rows.assign(weight=rng.uniform(0.1, 1, len(rows))) for name, rows in layers.items()}


BETWEEN = {"similar": ("phenotype", "phenotype"), "links": ("gene", "phenotype")}


def make_mixed_network(size=40, seed=0):
    return kg.Network.from_edges(make_mixed_layers(size, seed), between=BETWEEN)
