import pytest
from scipy.stats import fisher_exact

import kg
from tests.support.graphs import make_mixed_network


def test_enrichment_matches_fisher_test_on_ranked_genes(mixed_graph, write):
    genes = mixed_graph.rank(["G3"], permutations=0).query("type == 'gene'")["id"].tolist()
    sets = {"near": [*genes[:6], genes[30], "G3", "ELSEWHERE"], "far": genes[-8:], "spread": genes[::5]}
    path = write("a.gmt", "".join("\t".join([name, "na", *members]) + "\n" for name, members in sets.items()))
    table = mixed_graph.enrich(path, top=10).set_index("set")
    expected = fisher_exact([[6, 4], [1, len(genes) - 11]], alternative="greater").pvalue
    assert table.loc["near", ["size", "found", "p_value", "q_value"]].tolist() == pytest.approx(
        [7, 6, expected, 3 * expected]
    )
    assert mixed_graph.enrich(path, part="bottom")["set"][0] == "far"
    assert mixed_graph.enrich(path, part="quartiles").groupby("set")["found"].sum().to_dict() == {
        "far": 8,
        "near": 7,
        "spread": len(sets["spread"]),
    }


def test_enrichment_propagates_genes_to_ancestor_terms(write):
    ranking = kg.rank(make_mixed_network(), ["G3"], permutations=0)
    ontology = write(
        "a.obo", "[Term]\nid: T:1\nname: broad\n\n[Term]\nid: T:2\nis_a: T:1\n\n[Term]\nid: T:3\nis_a: T:1\n"
    )
    annotations = write("a.tsv", "G1\tT:2\nG2\tT:2\nG2\tT:3\nG4\tT:3\n")
    with kg.open("empty.db") as graph:
        table = graph.enrich(annotations, run=ranking, ontology=ontology)
    assert table[["set", "name", "size"]].to_numpy().tolist() == [["T:1", "broad", 3]]
