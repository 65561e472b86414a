"""The benchmark paper's methods against its reference implementation (gp-bench), and against their equations."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import shortest_path
from scipy.stats import chisquare, hypergeom

import kg
from kg.core.seeds import Seeds
from kg.methods import METHODS
from kg.methods.diamond import Diamond
from kg.methods.kernels import embedding
from kg.methods.node2vec import Node2vec
from kg.methods.union import Union
from loaders.sources import read_source
from tests.support.graphs import (
    make_edge_table,
    make_mixed_network,
    make_network,
    make_power_law_edges,
    read_expected_scores,
)


def build_dense_adjacency(network, *node_types):
    """The adjacency matrix of the layers among these node types, over all nodes."""
    matrix = np.zeros((len(network),) * 2)
    for layer in network.layers:
        if set(layer.between) <= set(node_types):
            sources, targets, _ = network.get_edges(layer)
            matrix[sources, targets] = matrix[targets, sources] = 1
    return matrix


def compute_scores_by_id(network, seeds, **options):
    return kg.rank(network, seeds, permutations=0, **options).set_index("id")["score"]


def assert_scores_close(actual, expected, network, tolerance=1e-10):
    assert np.abs(actual - pd.Series(expected, network.nodes["id"][: len(expected)])[actual.index]).max() < tolerance


@pytest.mark.parametrize(("method", "node_types"), [("rwr", ["gene"]), ("rwrh", ["gene", "phenotype"])])
def test_union_walks_match_a_dense_linear_solve(method, node_types):
    network = make_mixed_network()
    adjacency, seeds = build_dense_adjacency(network, *node_types), {"G3": 1, "G9": 2, "P1": 3}
    start = network.nodes["id"].map(seeds).fillna(0).to_numpy() * adjacency.any(axis=0)
    walk = adjacency / np.maximum(adjacency.sum(axis=0), 1)
    actual = compute_scores_by_id(network, seeds, method=method, restart=0.4)
    assert_scores_close(actual, np.linalg.solve(np.eye(len(network)) - 0.6 * walk, 0.4 * start / start.sum()), network)
    assert actual.index.str.startswith("P").any() == (method == "rwrh")


def load_reference(shared, size):
    genes = (shared / "reference/csvd_genes.txt").read_text().split()
    return kg.Network.from_tables(read_source(shared / "reference" / size / "input_file.txt")), genes


def run_diamond(network, genes, **parameters):
    scorer = Diamond(**parameters).prepare(network)
    seeds = scorer.union.localise_seeds(Seeds(network.ids["gene"].get_indexer(genes), np.ones(len(genes))))
    return scorer.union, seeds, *scorer.expand_module(seeds)


def test_diamond_matches_gp_bench(shared):
    *_, log_tails = run_diamond(*load_reference(shared, "human"), steps=50)
    assert np.exp(log_tails) == pytest.approx(
        pd.read_csv(shared / "reference/human/expected_diamond.tsv", sep="\t")["p"], rel=1e-8, abs=0
    )


@pytest.mark.parametrize("alpha", [1, 10])
def test_each_diamond_step_adds_the_node_with_the_smallest_p_value(alpha):
    union, seeds, added_nodes, log_tails = run_diamond(
        make_network(a=make_power_law_edges(80, 300)), ["G3", "G20", "G40"], alpha=alpha
    )
    adjacency, counts = union.adjacency.toarray(), np.ones(len(union.nodes))
    counts[seeds.nodes] = alpha
    module = np.isin(np.arange(len(counts)), seeds.nodes)
    for node, log_tail in zip(added_nodes, log_tails):
        links = adjacency @ (counts * module)
        tails = hypergeom.sf(links - 1, counts.sum(), counts[module].sum(), adjacency @ counts)
        assert np.exp(log_tail) == pytest.approx(tails[node]) == pytest.approx(tails[~module & (links > 0)].min())
        module[node] = True
    assert module.all()


def test_genepanda_matches_gp_bench(shared):
    actual, expected = (
        compute_scores_by_id(*load_reference(shared, "small"), method="genepanda"),
        read_expected_scores(shared / "reference/small/expected_genepanda.tsv"),
    )
    assert np.abs(actual[expected.index] - expected).max() < 1e-11


def test_genepanda_matches_shortest_paths_with_several_batches_and_components():
    network = make_network(a=pd.concat([make_power_law_edges(1300, 3000), make_edge_table("X Y", "Y Z")]).fillna(1))
    distances = pd.DataFrame(
        shortest_path(network["a"].matrix, unweighted=True), network.ids["gene"], network.ids["gene"]
    )
    component = distances.index[np.isfinite(distances["G0"])]
    distances = distances.loc[component, component]
    adjusted = distances / np.sqrt(np.outer(distances.mean(), distances.mean()))
    expected = (adjusted.mean() - adjusted[["G5", "G50"]].mean(axis=1)).drop(["G5", "G50"])
    actual = compute_scores_by_id(network, ["G5", "G50", "X"], method="genepanda")
    assert np.abs(actual[expected.index] - expected).max() < 1e-11
    assert actual.drop(expected.index).nunique() == 1
    assert actual["Y"] < expected.min()


@pytest.mark.parametrize(
    ("size", "seeds", "alpha", "gamma", "rounds"),
    [
        (40, ["G3", "G9"], 0.5, 0.5, 20),
        (40, ["G3", "P1", "P4"], 0.3, 2, 2),
        pytest.param(400, ["G3", "G30", "P1"], 0.8, 0.2, 20, marks=pytest.mark.slow),
    ],
)
def test_idlp_matches_its_dense_equations(size, seeds, alpha, gamma, rounds):
    network = make_mixed_network(size)
    genes, is_seed = len(network.ids["gene"]), network.nodes["id"].isin(seeds).to_numpy()
    adjacency = np.pad(build_dense_adjacency(network, "gene", "phenotype"), (0, 1))
    adjacency[:-1, -1] = adjacency[-1, :-1] = is_seed
    known, blocks = adjacency[:genes, genes:], (adjacency[:genes, :genes], adjacency[genes:, genes:])
    s1, s2 = (block / np.sqrt(np.maximum(np.outer(block.sum(0), block.sum(0)), 1)) for block in blocks)

    def compute_propagation(similarity, gram):
        return (1 - alpha) * np.linalg.inv(
            np.eye(len(gram)) - alpha * (similarity + gamma * gram / np.linalg.norm(gram, 2))
        )

    y = known
    for _ in range(rounds):
        after_genes = compute_propagation(s1, y @ y.T) @ known
        y = known @ compute_propagation(s2, after_genes.T @ after_genes)
    assert_scores_close(
        compute_scores_by_id(network, seeds, method="idlp", alpha=alpha, gamma=gamma, rounds=rounds),
        after_genes[:, -1],
        network,
        1e-9,
    )


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (4, 0.25)])
def test_node2vec_walks_follow_the_exact_transition_probabilities(p, q):
    union = Union(
        make_network(a=make_edge_table("A B", "A C", "B C", "B D", "C D", "D E", "B F", "B E")), heterogeneous=False
    )
    adjacency = union.adjacency.toarray()
    walks = embedding.sample_walks(
        *union.csr_arrays, np.arange(3000) % 6, 30, float(p), float(q), np.random.default_rng(0)
    )
    counts = Counter(zip(*(walks[:, offset : 28 + offset].ravel() for offset in range(3))))
    for previous, current in zip(*adjacency.nonzero()):
        options = np.flatnonzero(adjacency[current])
        weights = np.array(
            [1 / p if target == previous else 1 if adjacency[previous, target] else 1 / q for target in options]
        )
        observed = np.array([counts.pop((previous, current, target), 0) for target in options])
        assert len(options) == 1 or chisquare(observed, observed.sum() * weights / weights.sum()).pvalue > 1e-4
    assert not counts


def test_node2vec_separates_communities_and_caches_its_embedding(monkeypatch):
    network = make_network(
        a=pd.concat(
            [make_power_law_edges(60, 400, prefix="A"), make_power_law_edges(60, 400, 1, "B"), make_edge_table("A9 B9")]
        ).fillna(1)
    )
    first = kg.rank(network, ["A5"], method="n2v", dimensions=40, permutations=20)
    assert first["id"][:55].str.startswith("A").all()
    assert first["p_value"].notna().all()
    assert not kg.rank(network, ["A5"], method="n2v", dimensions=40, permutations=20, rng=1)["score"].equals(
        first["score"]
    )
    monkeypatch.setattr(Node2vec, Node2vec.train_embedding.__name__, None)
    assert kg.rank(network, ["B5"], method="n2v", dimensions=40)["id"][:55].str.startswith("B").all()


@pytest.mark.parametrize("method", [name for name in METHODS if name != "match"])
def test_equivalent_nodes_tie_and_ranks_are_invariant_to_ids(method):
    def compute_ranks(rename):
        rows = pd.concat(
            [make_power_law_edges(30, 90), make_edge_table("T1 G2", "T2 G2", "K1 K2", "K1 G4", "K2 G4", "X Y")]
        ).fillna(1)
        links = make_edge_table(*(f"G{n} P{n % 7}" for n in range(28)))
        network = kg.Network.from_edges(
            {"a": rows.replace(rename), "b": links.replace(rename)}, between={"b": ("gene", "phenotype")}
        )
        ranking = kg.rank(network, [rename.get("G3", "G3"), rename.get("G9", "G9")], method=method, permutations=0)
        return ranking.set_index("id")["rank"].rename({new: old for old, new in rename.items()}).sort_index()

    original_ranks = compute_ranks({})
    assert original_ranks["T1"] == original_ranks["T2"]
    assert original_ranks["K1"] == original_ranks["K2"]
    assert original_ranks["X"] == original_ranks["Y"]
    assert original_ranks.equals(compute_ranks({f"G{n}": f"Z{(7 * n) % 30}" for n in range(30)}))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"method": "idlp", "alpha": 0.7}, "below 1"), ({"method": "diamond", "alpha": 0.5}, "`alpha`"), ({"method": "n2v", "q": 0}, "`q`"), ({"method": "rwr", "delta": 0.1}, "`delta`")],
)  # fmt: skip
def test_invalid_method_parameters_are_rejected(options, message):
    with pytest.raises(kg.InputError, match=message) as caught:
        kg.rank(make_mixed_network(), ["G3"], **options)
    assert caught.value.code == "invalid_option"


def test_gene_only_method_rejects_phenotype_seeds():
    with pytest.raises(kg.InputError, match=r"rwr.*seeds"):
        kg.rank(make_mixed_network(), ["P1"], method="rwr")
