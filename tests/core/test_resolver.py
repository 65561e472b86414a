"""Resolution of seed texts to nodes."""

import pandas as pd
import pytest

import kg
from tests.support.graphs import make_edge_table, make_network


@pytest.fixture
def annotated_graph(write):
    human = 'id: HP:0000252\nname: Microcephaly\nsynonym: "Small head" EXACT []\nis_a: HP:0000001'
    mouse = "id: MP:0000433\nname: microcephaly\nis_a: MP:0000002\n\n[Term]\nid: MP:0000002\nname: small head"
    (graph := kg.open()).load(
        write("hp.obo", f"[Term]\n{human}\n\n[Term]\nid: HP:0000001\nname: All\n"),
        write("mp.obo", f"[Term]\n{mouse}\n"),
        write("sets.gmt", "Microcephaly\t-\tA\tC\nDNA Repair\t-\tB\tD\n"),
        write("ppi.tsv", "A\tB\nB\tC\nC\tD\n"),
    )
    graph.load(make_edge_table("A OMIM:1"), layer="links", between=("gene", "phenotype"))
    graph.load(make_edge_table("OMIM:1 HP:0000252"), layer="terms", between=("phenotype", "term"))
    graph.load(make_edge_table("D MP:0000433", "C GO:0000001"), layer="annotations", between=("gene", "term"))
    return graph


def test_term_name_resolves_to_the_disease_ontology_case_insensitively(annotated_graph):
    for layers in (None, annotated_graph.layers()["name"]):
        ranker = annotated_graph.ranker(method="rwr-mh", layer=layers, permutations=0)
        for name in ("microcephaly", "Microcephaly", "MICROCEPHALY", "small head"):
            ranking = ranker.rank([name])
            assert ranking.run.seeds.id == ["HP:0000252"]
            assert any("as HP:0000252 (Microcephaly)" in notice for notice in ranking.notices)
        assert ranker.rank(["gene_set:Microcephaly"]).run.seeds.type == ["gene_set"]


def test_gene_set_name_resolves_case_insensitively(annotated_graph):
    for name in ("DNA Repair", "dna repair"):
        assert annotated_graph.rank([name], permutations=0, save=False).run.seeds.id == ["DNA Repair"]


def test_annotation_seed_is_used_with_skip_unknown_and_by_a_ranker(annotated_graph):
    seeds = ["gene:A", "GO:0000001"]
    expected = annotated_graph.rank(seeds, permutations=0)
    assert expected.run.seeds.id == ["A", "GO:0000001"]
    assert annotated_graph.rank([*seeds, "TYPO"], skip_unknown=True, permutations=0).equals(expected)
    ranker = annotated_graph.ranker(permutations=0)
    annotated_graph.drop("annotations")
    assert ranker.rank(seeds).equals(expected)


@pytest.fixture
def network():
    return make_network(ppi=make_edge_table("A B", "B C"))


def test_unknown_seed_error_has_the_texts_and_does_not_reveal_files(network, write):
    def get_error():
        with pytest.raises(kg.InputError) as raised:
            kg.rank(network, ["A", "seeds.txt", "NOPE"])
        return raised.value

    error = get_error()
    assert error.code == "unknown_node"
    assert error.fields["texts"] == ["seeds.txt", "NOPE"]
    write("seeds.txt", "A\n")
    assert str(get_error()) == str(error)


@pytest.mark.parametrize("text", ["X" * 300, "X\0"], ids=["long", "null byte"])
def test_seed_that_is_not_a_valid_path_is_reported_as_unknown(network, text):
    with pytest.raises(kg.InputError, match="not in the graph"):
        kg.rank(network, text)


def test_extra_text_column_of_a_seed_table_is_ignored(network):
    seeds = pd.DataFrame({"gene": ["A"], "place": ["Oslo"]})
    assert kg.rank(network, seeds).equals(kg.rank(network, ["A"]))
