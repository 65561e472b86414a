"""The walk against PhenoGeneRanker's scores and against dense solves."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kg
from kg.core.seeds import Seeds
from kg.methods.rwr_mh import RwrMh
from kg.methods.walk.relaxation import Relaxation
from loaders.sources import read_source
from tests.support.graphs import (
    DISEASES,
    get_scores,
    make_edge_table,
    make_mixed_network,
    make_network,
    make_power_law_edges,
    read_expected_scores,
)
from tests.support.oracles import compute_dense_scores

TUNED = {"restart": 0.4, "eta": 0.3, "lambda_": 0.8, "delta": 0.2, "zeta": 0.9}
TUNED["layer_weight"] = {"ppi": 0.5, "pathways": 0.3, "complexes": 0.2, "shared_phenotypes": 0.8, "mimminer": 0.2}


@pytest.mark.parametrize(
    "file_name",
    [
        *(f"small/expected_{name}.tsv" for name in ("both_seeds", "gene_seeds", "phenotype_seeds", "tuned")),
        *(f"human/expected_{name}.tsv.gz" for name in ("both_seeds", "gene_seeds")),
    ],
)
def test_scores_match_phenogeneranker(shared, file_name):
    path, genes = shared / "reference" / file_name, (shared / "reference/csvd_genes.txt").read_text().split()
    seeds = {"both": genes + DISEASES, "gene": genes, "phen": DISEASES, "tune": ["NOTCH3", "OMIM:175780"]}[
        path.name[9:13]
    ]
    network = kg.Network.from_tables(read_source(path.with_name("input_file.txt")))
    actual = kg.rank(network, seeds, permutations=0, **(TUNED if "tuned" in file_name else {})).set_index("id")["score"]
    expected = read_expected_scores(path)
    assert len(actual) - len(expected) in (0, 3)  # that program alters three IDs
    assert np.abs(actual[expected.index] - expected).max() < 1e-9


def make_irregular_network(rng):
    """One to three types with up to three layers each: dead ends, bipartite-only nodes, several components."""
    node_types, layers, between = ["gene", "phenotype", "drug"][: rng.integers(1, 4)], {}, {}
    pairs = [(node_type, node_type) for node_type in node_types for _ in range(rng.integers(node_type == "gene", 4))]
    pairs += [(a, b) for a in node_types for b in node_types if a != b for _ in range(rng.integers(2))]
    for layer_index, (first, second) in enumerate(pairs):
        sources = rng.integers(12, size=rng.integers(1, 9))
        targets = (sources + rng.integers(1, 4, len(sources))) % 12
        rows = [f"{first}{a} {second}{b} {rng.uniform(0.05, 1)}" for a, b in zip(sources, targets)]
        layers[f"layer{layer_index}"], between[f"layer{layer_index}"] = make_edge_table(*rows), (first, second)
    return kg.Network.from_edges(layers, between=between, directed=[name for name in layers if rng.random() < 0.4])


@pytest.mark.parametrize("case", [*range(40), *(pytest.param(case, marks=pytest.mark.slow) for case in range(40, 150))])
def test_scores_match_a_dense_solve(case):
    rng = np.random.default_rng(case)
    network = make_irregular_network(rng)
    nodes = list(zip(network.nodes["type"], network.nodes["id"]))
    seeds = {
        nodes[index]: rng.uniform(0.5, 3) for index in rng.choice(len(nodes), min(4, len(nodes) - 1), replace=False)
    }
    node_types, is_extreme = list(network.ids), case % 3 == 0

    def draw_probability(max_probability=1.0):
        return float(max_probability * (rng.choice([0, 0.5, 1]) if is_extreme else rng.uniform(0.1, 0.9)))

    jump, eta = (
        {node_type: draw_probability() for node_type in node_types},
        {node_type: rng.uniform(0.1, 1) for node_type in node_types},
    )
    cross = {(a, b): draw_probability(1 / (len(node_types) - 1)) for a in node_types for b in node_types if a != b}
    options = {
        "restart": float(rng.choice([1e-5, 1e-3, 0.01, 0.1, 0.34, 0.35, 0.7, 0.9, 1])),
        "layer_weight": {layer.name: rng.uniform(0.1, 2) for layer in network.layers if not layer.is_bipartite},
        "eta": eta,
    }
    # A geometric mean amplifies the dense solve's rounding error near zero, so its tolerance is larger.
    for mean, tolerance in [("arithmetic", 1e-10), ("geometric", 1e-9)][: 1 if is_extreme else 2]:
        expected = compute_dense_scores(network, seeds, jump=jump, cross=cross, mean=mean, **options)
        lambdas = {":".join(pair): value for pair, value in cross.items()}
        seed_weights = {name: weight for (_, name), weight in seeds.items()}
        actual = get_scores(
            kg.rank(network, seed_weights, delta=jump, lambda_=lambdas, mean=mean, permutations=0, **options)
        )
        assert set(actual) == set(nodes) - set(seeds)
        assert max(abs(score - expected[node]) for node, score in actual.items()) < tolerance


@pytest.mark.parametrize("restart", [1e-6, 1e-12, 1e-200])
def test_scores_are_proportional_to_degree_at_a_tiny_restart(restart):
    network = make_network(a=make_edge_table("A B", "B C", "C D", "D A", "B D", "D E", "X Y"))
    actual = kg.rank(network, ["A"], restart=restart, permutations=0).set_index("id")["score"]
    expected = {"B": 3 / 12, "C": 2 / 12, "D": 4 / 12, "E": 1 / 12, "X": 0, "Y": 0}
    assert actual.to_dict() == pytest.approx(expected, abs=max(restart, 1e-11))


def test_a_directed_edge_is_walked_forwards_only():
    network = kg.Network.from_edges({"a": make_edge_table("A B", "C A")}, directed=["a"])
    assert get_scores(kg.rank(network, ["A"], permutations=0)) == pytest.approx(
        {("gene", "B"): 0.3 / 1.3, ("gene", "C"): 0}
    )


def test_equivalent_nodes_tie_and_tiny_scores_do_not():
    clique = [f"K{a} K{b}" for a in range(30) for b in range(a)] + [f"S K{a}" for a in range(30)]
    chain = ["S C0"] + [f"C{a} C{a + 1}" for a in range(60)]
    network = make_network(a=make_edge_table(*clique, *chain, "X Y", "Y Z"), b=make_edge_table(*clique))
    ranks = kg.rank(network, ["S"], permutations=0).set_index("id")["rank"]
    assert ranks.filter(like="K").nunique() == 1
    assert (np.diff(ranks[[f"C{a}" for a in range(61)]]) > 0).all()
    assert ranks[["X", "Y", "Z"]].tolist() == [len(ranks) - 1] * 3


@settings(max_examples=12)
@given(st.integers(0, 1000))
def test_ranks_and_p_values_are_independent_of_ids_and_row_order(seed):
    rng, rows = np.random.default_rng(seed), make_power_law_edges(40, 150, seed)
    rows["weight"] = rng.uniform(0.1, 1, len(rows))
    new_ids = {f"G{a}": f"N{b}" for a, b in enumerate(rng.permutation(40))}
    first = kg.rank(make_network(a=rows), ["G0", "G5"], permutations=50, skip_unknown=True).replace(new_ids)
    first = first.replace({f"seed {old}": f"seed {new}" for old, new in new_ids.items()})
    renamed = make_network(a=rows.replace(new_ids).sample(frac=1, random_state=seed))
    second = kg.rank(renamed, [new_ids["G5"], new_ids["G0"]], permutations=50, skip_unknown=True)
    pd.testing.assert_frame_equal(*(ranking.set_index("id").sort_index() for ranking in (first, second)), rtol=1e-10)


def test_zero_jump_with_geometric_mean_warns(caplog):
    kg.rank(
        make_network(a=make_edge_table("A B", "B C"), b=make_edge_table("A D", "D B")), ["A"], delta=0, permutations=0
    )
    assert "arithmetic" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"restart": 0}, "restart.* 0"),
        ({"restart": float("nan")}, "restart"),
        ({"delta": 1.5}, "delta.* 1"),
        ({"delta": {"drug": 0.5}}, "'drug'"),
        ({"zeta": -1}, "zeta"),
        ({"eta": 2}, "eta"),
        ({"lambda_": {"gene:drug": 0.5}}, "gene:drug"),
        ({"layer_weight": {"a": 0}}, "0 .*gene layer"),
        ({"layer_weight": {"b": 1}}, "'b'"),
        ({"layer_weight": {"a": -1}}, "layer.weight"),
        ({"permutations": 10**9}, "permutations"),
        ({"offset": -1}, "offset"),
        ({"damping": 0.3}, "'damping'"),
        ({"method": "pagerank"}, "'pagerank'"),
    ],
)
def test_invalid_parameter_is_named_in_the_error(options, message):
    with pytest.raises(kg.InputError, match=message):
        kg.rank(make_network(a=make_edge_table("A B")), ["A"], **options)


@pytest.mark.parametrize("restart", [0.7, 0.1, 0.01])
def test_scores_are_bit_identical_alone_and_in_a_block(restart):
    network = make_mixed_network(200)
    scorer = RwrMh(restart=restart).prepare(network)
    seed_sets = [Seeds.from_nodes([node, 3 * node]) for node in range(1, 80, 4)]
    assert scorer.compute_scores(seed_sets).tolist() == [
        scorer.compute_scores([seeds])[0].tolist() for seeds in seed_sets
    ]


def test_solve_restarts_when_over_relaxation_diverges(monkeypatch):
    network, compute_over_relaxation = make_mixed_network(), Relaxation.compute_over_relaxation

    def compute_divergent_factor(self, sweep_count):
        return 1.1 if sweep_count < self.max_over_relaxed_sweeps else compute_over_relaxation(self, sweep_count)

    monkeypatch.setattr(Relaxation, "compute_over_relaxation", compute_divergent_factor)
    expected = compute_dense_scores(network, {("gene", "G3"): 1}, restart=0.3)
    actual = get_scores(kg.rank(network, ["G3"], restart=0.3, permutations=0))
    assert actual == pytest.approx({node: expected[node] for node in actual}, rel=1e-9)
