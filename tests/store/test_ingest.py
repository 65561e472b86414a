"""Loading, replacing, exporting and dropping layers."""

import numpy as np
import pandas as pd
import pytest

import kg
from tests.support.graphs import make_edge_table, make_power_law_edges, read_stored_edges

SPECIAL_IDS = ["NA", "007", "HP_1", "a'b", 'c"d', "e`f", "g\\h", "=1+1", "[b]x[/b]", '{"a":1}', "[1,2]", "$x", "é漢"]

SWAPPED = "wrong way round|swap|reverse"


def read_node_ids(graph, label="Gene"):
    return set(graph.query(f"MATCH (n:{label}) RETURN n.id AS id")["id"])


def test_layers_become_typed_nodes_and_tagged_relationships(toy):
    def count_edges(pattern):
        return dict(toy.query(f"MATCH {pattern} RETURN r.layer, count(*)").to_numpy())

    assert count_edges("(:Gene)-[r:INTERACTS_WITH]->(:Gene)") == {"ppi": 5, "pathways": 4}
    assert count_edges("(:Phenotype)-[r:SIMILAR_TO]->(:Phenotype)") == {"similar": 3}
    assert count_edges("(:Gene)-[r:ASSOCIATED_WITH]->(:Phenotype)") == {"links": 4}
    assert toy.layers().set_index("name")["edges"].to_dict() == {"links": 4, "pathways": 4, "ppi": 5, "similar": 3}


def test_export_contains_only_selected_layers(toy):
    network = toy.export(["pathways"])
    assert list(network.ids) == ["gene"]
    dense = pd.DataFrame(network["pathways"].matrix.toarray(), network.ids["gene"], network.ids["gene"])
    assert dense.index.tolist() == list("ABCEFG")
    assert (dense.loc["C", "A"], dense.loc["A", "C"], dense.to_numpy().sum()) == (1, 1, 8)
    with pytest.raises(kg.InputError, match=r"no layer 'nope'.*links, pathways"):
        toy.export("nope")


def test_reloading_same_files_is_idempotent(toy, toy_files):
    before = toy.layers(), toy.export().checksum
    assert set(toy.load(toy_files)["status"]) == {"unchanged"}
    assert toy.layers().equals(before[0])
    assert toy.export().checksum == before[1]


def test_changed_layer_requires_replace(toy):
    with pytest.raises(kg.InputError, match="replace=True"):
        toy.load(make_edge_table("A Z"), layer="pathways")
    assert toy.load(make_edge_table("A Z"), layer="pathways", replace=True)["status"].tolist() == ["replaced"]
    assert toy.load(make_edge_table("A B"), layer="absent", replace=True)["status"].tolist() == ["loaded"]
    assert read_stored_edges(toy, "pathways") == {("A", "Z"): 1}
    assert read_node_ids(toy) == set("ABCDEFHZ")


def test_invalid_file_aborts_entire_load(graph, write):
    with pytest.raises(kg.InputError, match="negative"):
        graph.load(write("good.tsv", "A\tB\n"), write("bad.tsv", "A\tB\t-1\n"))
    assert graph.layers().empty


def test_swapped_bipartite_columns_are_rejected(toy, toy_files, write):
    with pytest.raises(kg.InputError, match=SWAPPED):
        toy.load(make_edge_table("P1 C", "P2 E"), layer="more", between=("gene", "phenotype"))
    with pytest.raises(kg.InputError, match=SWAPPED):
        toy.load(make_edge_table("OMIM:100100 X", "OMIM:100200 Y"), layer="more", between=("gene", "phenotype"))
    write("links.tsv", "P1\tA\nP2\tD\n")
    with pytest.raises(kg.InputError, match=rf"links\.tsv.*({SWAPPED})"):
        toy.load(toy_files, replace=True)
    toy.load(make_edge_table("P1 C"), layer="more", between=("phenotype", "gene"))
    assert read_stored_edges(toy, "more") == {("C", "P1"): 1}


@pytest.mark.slow
def test_special_characters_in_ids_and_names_round_trip(graph):
    name = "x'`\"}) DETACH DELETE n //"
    graph.load(pd.DataFrame({"from": SPECIAL_IDS[:-1], "to": SPECIAL_IDS[1:]}), layer=name, keep=["NA", "[1,2]"])
    graph.load(make_edge_table("007 z"), layer="[1]")
    assert read_node_ids(graph) == {*SPECIAL_IDS, "z"}
    for run, seed in [(name, '{"a":1}'), ('{"a": 1}', "[1,2]")]:
        assert set(graph.rank([seed], layer=name, name=run)["id"]) == set(SPECIAL_IDS) - {seed}
        assert graph.ranking(run).run.seeds.id == [seed]
    assert graph.runs()["seeds"].tolist() == [['{"a":1}'], ["[1,2]"]]
    graph.drop(layer=[name, "[1]"], run=[name, '{"a": 1}'])
    assert not read_node_ids(graph)


@pytest.mark.slow
def test_custom_node_types_and_directed_layers_are_ranked(toy):
    toy.load(make_edge_table("d1 A", "d2 C"), layer="targets", between=("drug", "gene"), directed=True)
    toy.load(make_edge_table("d1 d2"), layer="alike", between=("drug", "drug"))
    toy.load(make_edge_table("d1 o1"), layer="orders", between=("drug", "order"))
    assert read_node_ids(toy, "Drug") == {"d1", "d2"}
    assert toy.rank(["A"], permutations=0).query("type == 'drug'")["score"].tolist() == [0, 0]
    assert (toy.rank(["d1"], permutations=0)["score"] > 0).all()
    with pytest.raises(kg.InputError, match=r"a`b.*node type|node type.*a`b"):
        toy.load(make_edge_table("a b"), layer="x", between=("gene", "a`b"))


def test_cypher_edge_edit_changes_next_ranking(toy):
    toy.query(
        "MATCH (:Gene {id: 'A'})-[r:INTERACTS_WITH {layer: 'ppi'}]->(:Gene {id: 'B'}) SET r.weight = 0.1", write=True
    )
    toy.query("MATCH (:Gene {id: 'C'})-[r:INTERACTS_WITH]->(:Gene {id: 'D'}) DELETE r", write=True)
    toy.query("MATCH (e:Gene {id: 'E'}) CREATE (:Gene {id: 'N'})-[:INTERACTS_WITH {layer: 'ppi'}]->(e)", write=True)
    edited = kg.Network.from_edges({"ppi": make_edge_table("A B 0.1", "B C 0.4", "D E 0.3", "A F 0.5", "N E")})
    assert toy.rank(["A"], layer="ppi").equals(kg.rank(edited, ["A"]))
    toy.load(make_edge_table("A B"), layer="ppi", replace=True)
    assert read_stored_edges(toy, "ppi") == {("A", "B"): 1, ("E", "N"): 1}
    toy.query("MATCH ()-[r:SIMILAR_TO]->() SET r.weight = -1.0", write=True)
    with pytest.raises(kg.InputError, match="'similar' has a weight that is negative"):
        toy.rank(["A"])


@pytest.mark.slow
def test_drop_deletes_only_unreferenced_nodes(toy):
    toy.rank(["A"], layer="pathways", name="links", permutations=0)
    with pytest.raises(kg.InputError, match="both a layer and a run"):
        toy.drop("links")
    with pytest.raises(kg.InputError, match="no layer or run 'nope'"):
        toy.drop("ppi", "nope")
    toy.drop("pathways", layer="links")
    assert toy.layers()["name"].tolist() == ["ppi", "similar"]
    assert read_node_ids(toy) == set("ABCDEFG")  # the run still references G
    toy.drop("links")
    assert read_node_ids(toy) == set("ABCDEF")


def test_newer_store_format_is_rejected(toy, store):
    toy.query("MATCH (s:KgrankStore) SET s.format = 99", write=True)
    for action in (toy.layers, lambda: toy.load(make_edge_table("A B"), layer="x"), lambda: toy.rank(["A"])):
        with pytest.raises(kg.StoreError, match="format 99"):
            action()


def test_large_layer_loads_in_batches_on_small_neo4j_heap(server):
    rows = make_power_law_edges(20_000, 600_000)  # in one transaction, these exhaust this server's heap
    with kg.open() as graph:
        (edge_count,) = graph.load(rows, layer="large")["kept"]
        assert edge_count > 500_000
        assert np.array_equal(graph.export().degrees, kg.Network.from_edges({"large": rows}).degrees)
        graph.drop("large")
        assert not read_node_ids(graph)


def test_bipartite_edges_loaded_as_gene_layer_are_rejected(toy):
    prefixed = make_edge_table("X OMIM:100100", "Y OMIM:100200")
    for rows, between in ((make_edge_table("A P1", "C P2"), None), (prefixed, ("gene", "gene"))):
        with pytest.raises(kg.InputError, match=r"between.*gene.*phenotype"):
            toy.load(rows, layer="more", between=between)
    assert toy.load(prefixed, layer="more")["between"].item() == "gene-phenotype"
