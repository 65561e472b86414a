"""Each derived layer is compared with a pairwise computation of its definition."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import loaders.derived.sparsify
from kg import InputError
from loaders import KnownNodes, derive_layer
from tests.support.graphs import get_edge_weights
from tests.support.hgnc_genes import ENTREZ


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(loaders.derived.sparsify, "BLOCK_SIZE", 70)


def derive_edges(kind, source, **options):
    return get_edge_weights(derive_layer(kind, source, "layer", **options)[0])


def scale_weights(similarities, threshold=1e-5):
    selected = {pair: value for pair, value in similarities.items() if value >= threshold}
    low, high = min(selected.values()), max(selected.values())
    return pytest.approx(
        {pair: 0.001 + 0.999 * (value - low) / (high - low) for pair, value in selected.items()}, abs=1e-5
    )


@pytest.fixture
def matrix():
    values = np.random.default_rng(0).normal(size=(90, 12)) * np.arange(1, 13)
    return pd.DataFrame(values, [f"G{n:02}" for n in range(90)], [f"sample{n}" for n in range(12)])


def get_pair_values(similarities):
    return {(a, b): similarities.at[a, b] for a, b in combinations(similarities.index, 2)}


@pytest.mark.parametrize("correlation", ["pearson", "spearman"])
def test_coexpression_matches_absolute_correlation(matrix, correlation):
    expected = get_pair_values(matrix.T.corr(correlation).abs())
    assert derive_edges("coexpression", matrix, threshold=0.51, correlation=correlation) == scale_weights(
        expected, 0.51
    )


def test_coexpression_handles_missing_values_constant_rows_and_decimal_commas(matrix):
    matrix = matrix.mask(np.random.default_rng(1).random(matrix.shape) < 0.1)
    with_constant_row = pd.concat([matrix, pd.DataFrame(1.0, ["FLAT"], matrix.columns)])
    with_constant_row.insert(0, "Description", "some text")
    with open("a.csv", "w") as file:
        file.write("Expression levels\n\n" + with_constant_row.to_csv(sep=";", decimal=",", na_rep="NA"))
    assert derive_edges("coexpression", "a.csv", threshold=0.6) == scale_weights(
        get_pair_values(matrix.T.corr().abs()), 0.6
    )


def test_neighbours_keeps_nearest_of_either_endpoint(matrix):
    similarities = matrix.T.corr().abs()
    nearest = {
        tuple(sorted((gene, other)))
        for gene in similarities
        for other in similarities[gene].drop(gene).nlargest(3).index
    }
    assert derive_edges("coexpression", matrix, neighbours=3) == scale_weights(
        {pair: similarities.at[pair] for pair in nearest}
    )


def test_coexpression_of_real_matrix_matches_pandas(shared):
    path = shared / "data/formats/expression/Leukemia_hgu95av2.txt"
    genes = pd.read_csv(path, sep="\t").drop(columns="NAME").groupby("Gene").mean()
    assert derive_edges("coexpression", path, threshold=0.8) == scale_weights(
        get_pair_values(genes.T.corr().abs()), 0.8
    )


def test_measurements_match_z_score_distance(matrix):
    z = (matrix - matrix.mean()) / matrix.std(ddof=0)
    expected = {(a, b): 1 / (1 + np.linalg.norm(z.loc[a] - z.loc[b])) for a, b in combinations(z.index, 2)}
    matrix.to_csv("strains.tsv", sep="\t", index_label="strain")
    (table,) = derive_layer("measurements", "strains.tsv", type="strain", threshold=0.2)
    assert (table.name, table.between, get_edge_weights(table)) == (
        "strains_measurements",
        ("strain", "strain"),
        scale_weights(expected, 0.2),
    )


def test_non_numeric_value_error_has_line_and_value(write):
    with pytest.raises(InputError, match=r"a\.tsv:3: .*'oops'.*number"):
        derive_edges("coexpression", write("a.tsv", "gene\ta\tb\tc\nA\t1\t2\t3\nB\t1\toops\t3\nC\t1\t5\t3\n"))


class RandomOntology:
    """A random ontology with several parents and two roots, and nodes annotated to it."""

    def __init__(self, write):
        self.rng, self.ancestors = np.random.default_rng(0), {}
        stanzas = ["[Term]\nid: T:old\nis_obsolete: true\nreplaced_by: T:30\n"]
        for term in range(40):
            parents = set(self.rng.integers(term, size=2).tolist()) if term > 1 else set()
            self.ancestors[f"T:{term}"] = {f"T:{term}"}.union(*(self.ancestors[f"T:{parent}"] for parent in parents))
            stanzas.append(f"[Term]\nid: T:{term}\n" + "".join(f"is_a: T:{parent} ! up\n" for parent in parents))
        self.ontology = write("t.obo", "\n".join(stanzas))

    def make_annotations(self, prefix, count):
        terms = {
            f"{prefix}{n:03}": {f"T:{t}" for t in self.rng.integers(1, 40, self.rng.integers(1, 5))}
            for n in range(count)
        }
        rows = [(node, term.replace("T:30", "T:old")) for node in terms for term in terms[node]]
        pd.DataFrame(rows, columns=["from", "to"]).to_csv(f"{prefix}.csv", index=False)
        return terms, f"{prefix}.csv"

    def compute_lin(self, nodes):
        closures = [set().union(*(self.ancestors[term] for term in terms)) for terms in nodes.values()]
        ic = {
            term: -np.log(max(1, sum(term in closure for closure in closures)) / len(closures))
            for term in self.ancestors
        }
        ancestor_ic = {
            (s, t): max((ic[a] for a in self.ancestors[s] & self.ancestors[t]), default=0)
            for s, t in product(self.ancestors, repeat=2)
        }
        return {(s, t): common_ic and 2 * common_ic / (ic[s] + ic[t]) for (s, t), common_ic in ancestor_ic.items()}


def test_semantic_matches_lin_best_match_average(write):
    random_ontology = RandomOntology(write)
    genes, path = random_ontology.make_annotations("G", 150)
    lin = random_ontology.compute_lin(genes)

    def average_best_matches(a, b):
        return np.mean([max(lin[s, t] for t in genes[b]) for s in genes[a]])

    expected = {
        (a, b): (average_best_matches(a, b) + average_best_matches(b, a)) / 2 for a, b in combinations(genes, 2)
    }
    assert derive_edges("semantic", path, ontology=random_ontology.ontology, threshold=0.3) == scale_weights(
        expected, 0.3
    )


def test_context_matches_dot_product_within_and_between_types(write):
    random_ontology, context = RandomOntology(write), ["T:12", "T:25", "T:39"]
    (genes, path), (strains, other) = (
        random_ontology.make_annotations("G", 80),
        random_ontology.make_annotations("S", 30),
    )
    vectors = {}
    for nodes in (genes, strains):
        lin = random_ontology.compute_lin(nodes)
        vectors |= {node: np.array([max(lin[c, t] for t in terms) for c in context]) for node, terms in nodes.items()}
    options = {"ontology": random_ontology.ontology, "terms": context, "threshold": 0.3}
    assert derive_edges("context", path, **options) == scale_weights(
        {(a, b): vectors[a] @ vectors[b] for a, b in combinations(genes, 2)}, 0.3
    )
    from_file = options | {"terms": [str(write("terms.txt", "\n".join(context)))]}
    assert derive_edges("context", path, **from_file) == derive_edges("context", path, **options)
    between = {(a, b): vectors[a] @ vectors[b] for a, b in product(genes, strains)}
    assert derive_edges("context", path, other=other, other_type="strain", **options) == scale_weights(between, 0.3)
    options |= {"threshold": None, "neighbours": 1}
    assert {strain for _, strain in derive_edges("context", path, other=other, other_type="strain", **options)} == {
        s for s in strains if vectors[s].any()
    }
    with pytest.raises(InputError, match="no term T:99"):
        derive_edges("context", path, **options | {"terms": ["T:99", "T:1"]})


def test_comembership_matches_jaccard_index_with_borrowed_annotations(write):
    sets = write("a.gmt", "S1\tna\tA\tB\tC\nS2\tna\tA\tB\nS3\tna\tA\tD\n")
    assert derive_edges("comembership", sets) == scale_weights(
        {("A", "B"): 2 / 3, ("A", "C"): 1 / 3, ("A", "D"): 1 / 3, ("B", "C"): 1 / 2}
    )
    mouse, orthologs = write("m.gmt", "S3\tna\tmc\tmx\n"), write("o.tsv", "mc\tC\n")
    expected = {("A", "B"): 2 / 3, ("A", "C"): 2 / 3, ("A", "D"): 1 / 3, ("B", "C"): 1 / 3, ("C", "D"): 1 / 2}
    assert derive_edges("comembership", sets, borrow=mouse, through=orthologs) == scale_weights(expected)
    assert set(derive_edges("comembership", sets, type="gene_set")) == {("S1", "S2"), ("S1", "S3"), ("S2", "S3")}


def test_ties_at_cutoff_are_all_kept_or_all_dropped(write):
    small_set, large_set = "\t".join(f"A{n}" for n in range(5)), "\t".join(f"B{n}" for n in range(300))
    (table,) = derive_layer("comembership", write("a.gmt", f"S1\tna\t{small_set}\nS2\tna\t{large_set}\n"), neighbours=2)
    assert set(get_edge_weights(table)) == set(combinations(small_set.split(), 2))
    assert "300 nodes" in table.statistics.notes[0]


def test_semantic_rejects_terms_of_another_ontology(write):
    with pytest.raises(InputError, match="not in this ontology"):
        derive_edges("semantic", write("a.tsv", "A\tGO:1\nB\tGO:2\n"), ontology=RandomOntology(write).ontology)


def test_matrix_id_column_is_found_at_any_index(matrix):
    expected = derive_edges("coexpression", matrix)
    matrix.rename_axis("gene").reset_index().to_csv("numbered.csv")
    matrix.assign(gene=matrix.index).to_csv("last.csv", index=False)
    assert derive_edges("coexpression", "numbered.csv") == derive_edges("coexpression", "last.csv") == expected


def test_all_tied_similarities_require_threshold():
    members = pd.DataFrame({"source": [f"G{number}" for number in range(300)], "target": "set"})
    with pytest.raises(InputError, match="Select edges with `threshold`"):
        derive_layer("comembership", members, "a")
    assert len(derive_layer("comembership", members, "a", threshold=1)[0].edges.weights) == 300 * 299 / 2


@pytest.mark.parametrize("extra", [{"gene_length": 1}, {"mystery": 1}, {"entrez": 1}, {"start": 1, "end": 2}])
def test_coexpression_ignores_annotation_columns(write, extra):
    rng = np.random.default_rng(0)
    matrix = pd.DataFrame(rng.normal(8, 1, (12, 9)).round(2), [*ENTREZ][:12]).add_prefix("S").rename_axis("gene")
    annotated = matrix.assign(**{name: rng.integers(2000, 9000, 12) * factor for name, factor in extra.items()})
    annotated = annotated.reset_index().set_axis(7_892_501 + np.arange(12)).rename_axis("probe")
    (plain_layer,) = derive_layer("coexpression", write("m.csv", matrix.to_csv()), neighbours=2)
    (resolve_nodes := KnownNodes()).add_items([plain_layer])
    (annotated_layer,) = derive_layer(
        "coexpression", write("m.csv", annotated.to_csv()), None, resolve_nodes, neighbours=2
    )
    assert get_edge_weights(annotated_layer) == get_edge_weights(plain_layer)
