"""Explanations: shares and paths against brute force on the dense matrix, and verdicts."""

import numpy as np
import pandas as pd
import pytest

import kg
from kg.core.explanations import Reason
from kg.explanation.explainer import Explainer
from kg.explanation.formatting import summarise_reasons
from kg.methods.rwr_mh import RwrMh
from tests.support.graphs import BETWEEN, make_edge_table, make_mixed_layers, make_mixed_network
from tests.support.oracles import build_dense_transitions, compute_dense_scores

SEEDS = {"G3": 1, "G5": 2, "P1": 1}


def compute_expected_shares(network, node, mean):
    """Shares by seed, by last layer, and by simple path, from the matrix over all copies."""
    walk, states = build_dense_transitions(network)
    walk, copies = 0.3 * walk.toarray(), [row for node_type in network.ids for row in states[node_type].T]
    ids, node_types = network.nodes["id"].tolist(), network.nodes["type"].tolist()
    jumps = np.zeros_like(walk)
    for rows in copies:
        jumps[np.ix_(rows, rows)] = walk[np.ix_(rows, rows)]
    jump_closure, edges, starts = np.linalg.inv(np.eye(len(walk)) - jumps), walk - jumps, {}
    for name, weight in SEEDS.items():
        starts[name] = np.zeros(len(walk))
        starts[name][copies[ids.index(name)]] = (weight / 3 if name[0] == "G" else 1) / len(copies[ids.index(name)])
    visits = {name: np.linalg.solve(np.eye(len(walk)) - walk, start) for name, start in starts.items()}
    total, rows = sum(visits.values()), copies[node]

    def compute_share(part):
        return np.mean(part[rows] / total[rows]) if mean == "geometric" else part[rows].sum() / total[rows].sum()

    def generate_steps(source, target, state):
        within = network.get_layers_within(node_types[source])
        choices = (
            [(layer.name, [index]) for index, layer in enumerate(within)]
            if node_types[source] == node_types[target]
            else [("links", slice(None))]
        )
        for name, index in choices:
            inflow = np.zeros(len(walk))
            inflow[copies[target][index]] = (
                edges[np.ix_(copies[target][index], copies[source][index])] @ state[copies[source][index]]
            )
            if inflow.any():
                yield name, jump_closure @ inflow

    layers, paths = pd.Series(0.0, [layer.name for layer in network.layers]), {}
    for source in set(range(len(ids))) - {node}:
        for name, part in generate_steps(source, node, total):
            layers[name] += compute_share(part)

    def extend_path(path, names, state):
        if path[-1] == node:
            paths[path, names] = compute_share(state)
        elif len(path) < 6:
            for target in set(range(len(ids))) - set(path):
                for name, part in generate_steps(path[-1], target, state):
                    extend_path((*path, target), (*names, name), part)

    for name, start in starts.items():
        extend_path((ids.index(name),), (), jump_closure @ start)
    return (
        {ids.index(name): compute_share(part) for name, part in visits.items()},
        layers[layers > 1e-14].to_dict(),
        paths,
    )


@pytest.mark.parametrize(
    ("mean", "directed"),
    [("geometric", []), ("arithmetic", ["pathways", "similar"]), ("geometric", ["links", "similar"])],
)
def test_shares_and_paths_match_brute_force(mean, directed):
    layers = {name: rows.head(12) for name, rows in make_mixed_layers(8, 1).items()}
    network = kg.Network.from_edges(layers, between=BETWEEN, directed=directed)
    ranking = kg.rank(network, SEEDS, mean=mean, permutations=0)
    nodes = network.find_indices(ranking[ranking["score"] > 0])
    assert len(nodes) > 6
    for explanation in Explainer(network, ranking).explain_nodes(nodes, 3):
        seeds, by_layer, paths = compute_expected_shares(network, explanation.node, mean)
        assert explanation.seeds == pytest.approx({seed: share for seed, share in seeds.items() if share > 1e-14})
        assert explanation.layers == pytest.approx(by_layer)
        assert [sum(explanation.seeds.values()), sum(explanation.layers.values())] == pytest.approx([1, 1], abs=1e-10)
        assert [share for share, _ in explanation.paths] == pytest.approx(sorted(paths.values(), reverse=True)[:3])
        for share, steps in explanation.paths:
            key = (
                (steps[0].source, *(step.target for step in steps)),
                tuple(name for step in steps for name in step.layers),
            )
            assert share == pytest.approx(paths[key])


def test_seed_share_equals_the_elasticity_of_the_score():
    network = kg.Network.from_edges({name: make_mixed_layers()[name] for name in ("ppi", "pathways")})
    ranking = kg.rank(network, ["G3", "G9"], permutations=0)
    (explanation,) = Explainer(network, ranking).explain_nodes(network.find_indices(ranking[:1]), 1)
    before, after = (
        compute_dense_scores(network, {("gene", "G3"): weight, ("gene", "G9"): 1})["gene", ranking["id"][0]]
        * (1 + weight)
        for weight in (1, 1.0001)
    )
    assert explanation.seeds[network.ids["gene"].get_loc("G3")] == pytest.approx(
        (after / before - 1) / 0.0001, rel=1e-3
    )


@pytest.mark.parametrize("method", ["rwr", "rwrh"])
def test_union_walks_are_explained_by_seed_layer_and_path(method):
    network = make_mixed_network()
    ranking, single_seed = (kg.rank(network, seeds, method=method, permutations=0) for seeds in (["G3", "G9"], ["G3"]))
    (explanation,) = Explainer(network, ranking).explain_nodes(network.find_indices(ranking[:1]), 2)
    expected = single_seed.set_index("id")["score"][ranking["id"][0]] / 2 / ranking["score"][0]
    assert explanation.seeds[network.ids["gene"].get_loc("G3")] == pytest.approx(expected)
    assert sum(explanation.layers.values()) == pytest.approx(1)
    assert len(explanation.paths) == 2


def test_verdicts_cover_unranked_nodes_and_stale_runs_are_rejected(toy, kgrank, write):
    toy.load(make_edge_table("X Y"), layer="island")
    toy.load(make_edge_table("A Z"), layer="unused")
    toy.rank(["A"], layer=["ppi", "pathways", "island"], candidates=["B", "C", "X"], name="run")
    verdicts = toy.explain(["A", "D", "X", "Z", "b"]).verdicts
    for node, expected in {
        "A": "is a seed",
        "D": "not a candidate",
        "X": "no path",
        "Z": "selected layer",
        "B": "ranks",
    }.items():
        assert expected in verdicts[node]
    table = kgrank("explain", "B", "--run", "run").table
    assert table.groupby("part")["share"].sum()[["seed", "layer"]].tolist() == pytest.approx([1, 1])
    assert table["through"][table["part"] == "path"].iloc[0] == "A -[ppi 0.9]-> B"
    outcome = kgrank("explain", "nope")
    assert outcome.code != 0
    assert "nope" in outcome.err
    toy.query("MATCH ()-[r:INTERACTS_WITH {layer: 'island'}]->() SET r.weight = 0.5", write=True)
    error = kgrank("explain", "B").err
    assert "changed" in error
    earlier_runs = toy.runs()
    assert kgrank(*error.split(": kgrank ")[1].split()).code == 0
    assert toy.runs().head(-1).equals(earlier_runs)


def test_verdict_identifies_hubs_and_uncorrected_p_values():
    hub = make_edge_table(*(f"HUB L{n}" for n in range(600)), "L0 LEAF", *(f"L{n} F{n}" for n in range(1, 600)))
    network = kg.Network.from_edges({"a": hub})
    ranking = kg.rank(network, ["L0"], offset=1)
    hub_explanation, leaf_explanation = Explainer(network, ranking).explain_nodes(
        network.ids["gene"].get_indexer(["HUB", "LEAF"]), 1
    )
    assert "It is a hub" in hub_explanation.verdict
    assert "(p = 0.001) is not corrected" in leaf_explanation.verdict


def test_prepared_scorer_is_reused(monkeypatch):
    network = make_mixed_network()
    ranking = kg.rank(network, SEEDS, permutations=0)
    nodes, scorer = network.find_indices(ranking[:3]), RwrMh().prepare(network)
    expected = Explainer(network, ranking).explain_nodes(nodes, 2)
    monkeypatch.setattr(RwrMh, "prepare", None)
    assert Explainer(network, ranking, scorer).explain_nodes(nodes, 2) == expected


def test_verdict_distinguishes_a_zero_geometric_mean_from_a_disconnected_node():
    network = kg.Network.from_edges({"a": make_edge_table("A B", "B C", "X Y"), "b": make_edge_table("A B")})
    ranking = kg.rank(network, ["A"], delta=0, permutations=0)
    one_layer, disconnected = Explainer(network, ranking).explain_nodes(network.ids["gene"].get_indexer(["C", "X"]), 1)
    assert "geometric mean is zero" in one_layer.verdict
    assert "no path" in disconnected.verdict


def test_reason_summary_keeps_names_that_resemble_a_qualifier():
    reason = Reason("match", "Transport, through membranes", 1.0, qualifier=" (the disease has Seizure)")
    assert list(summarise_reasons([reason])) == ["Best-matching features: Transport, through membranes."]
