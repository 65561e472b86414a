"""A load keeps the edges and values that a user added, and reports only what it changed."""

import pandas as pd
import pytest

import kg
from tests.support.graphs import get_scores, make_edge_table, read_stored_edges


def add_edge(graph, source, target, properties, relationship="INTERACTS_WITH", target_label="Gene"):
    match = f"MATCH (a:Gene {{id: '{source}'}}), (b:{target_label} {{id: '{target}'}})"
    graph.query(f"{match} CREATE (a)-[:{relationship} {{{properties}}}]->(b)", write=True)


def get_statuses(report):
    return dict(zip(report["layer"], report["status"]))


@pytest.mark.slow
def test_replace_keeps_user_edges_and_reports_only_changed_layers(toy, toy_files, write):
    add_edge(toy, "H", "A", "layer: 'ppi', weight: 0.25")
    assert set(toy.load(toy_files, replace=True)["status"]) == {"unchanged"}
    write("ppi.tsv", "A\tB\t0.7\n")
    statuses = get_statuses(toy.load(toy_files, replace=True))
    assert statuses == {"ppi": "replaced", "pathways": "unchanged", "similar": "unchanged", "links": "unchanged"}
    assert read_stored_edges(toy, "ppi") == {("A", "B"): 0.7, ("A", "H"): 0.25}

    toy.load(write("hgnc.tsv", "hgnc_id\tsymbol\nHGNC:1\tA\nHGNC:8\tH\n"))
    toy.load(make_edge_table("A C"), layer="ppi", replace=True)
    assert read_stored_edges(toy, "ppi") == {("C", "HGNC:1"): 1, ("HGNC:1", "HGNC:8"): 0.25}
    toy.drop("ppi")
    assert toy.query("MATCH ()-[r:INTERACTS_WITH {layer: 'ppi'}]->() RETURN r").empty


def test_replace_restores_edited_edges_and_keeps_retagged_ones(toy):
    original = read_stored_edges(toy, "ppi")
    match = "MATCH (:Gene {id: 'A'})-[r:INTERACTS_WITH {layer: 'ppi'}]->(:Gene {id: 'B'})"
    toy.query(f"{match} SET r.layer = 'reviewed'", write=True)
    assert toy.load("ppi.tsv", replace=True)["status"].item() == "replaced"
    assert read_stored_edges(toy, "ppi") == original
    assert read_stored_edges(toy, "reviewed") == {("A", "B"): 0.9}
    toy.query("MATCH ()-[r:INTERACTS_WITH {layer: 'reviewed'}]->() SET r.layer = 'pathways'", write=True)
    toy.query(f"{match} SET r.layer = 'pathways', r.weight = 0.95", write=True)
    toy.load(make_edge_table("C D"), layer="pathways", replace=True)
    assert read_stored_edges(toy, "pathways") == {("A", "B"): 0.95, ("C", "D"): 1}


def test_edge_with_new_layer_name_forms_a_layer(toy):
    tables = {table.name: table.to_pairs() for table in toy.export().to_layer_tables()}
    add_edge(toy, "H", "A", "layer: 'curated', weight: 0.5")
    add_edge(toy, "G", "P3", "layer: 'ppi'", "ASSOCIATED_WITH", "Phenotype")
    tables |= {"curated": make_edge_table("H A 0.5"), "ppi_gene_phenotype": make_edge_table("G P3")}
    between = dict.fromkeys(["links", "ppi_gene_phenotype"], ("gene", "phenotype")) | {"similar": ("phenotype",) * 2}
    expected = get_scores(kg.rank(kg.Network.from_edges(tables, between=between), ["A"], permutations=0))
    assert get_scores(toy.rank(["A"], permutations=0)) == pytest.approx(expected)
    assert "curated" in set(toy.explain("H")["through"])
    assert toy.layers().set_index("name").loc["curated", ["nodes", "edges"]].tolist() == [2, 1]
    toy.drop("curated", "ppi_gene_phenotype")
    assert toy.layers()["name"].tolist() == ["links", "pathways", "ppi", "similar"]
    assert len(read_stored_edges(toy, "ppi")) == 5


def test_replace_and_drop_preserve_user_attribute_values(toy):
    def load_values(**values):
        table = pd.DataFrame({"gene": list(values), "loeuf": list(values.values())})
        return toy.load(table, layer="constraint", format="attributes", replace=True)["status"].item()

    def get_values():
        return dict(toy.query("MATCH (g:Gene) WHERE g.loeuf IS NOT NULL RETURN g.id, g.loeuf").to_numpy())

    load_values(A=0.1, B=0.2, C=0.3)
    toy.query("MATCH (g:Gene) WHERE g.id IN ['B', 'G'] SET g.loeuf = 7.0", write=True)
    assert load_values(A=0.1, B=0.2, C=0.3) == "unchanged"
    assert load_values(A=0.5, B=0.6) == "replaced"
    assert get_values() == {"A": 0.5, "B": 7, "G": 7}
    toy.drop("constraint")
    assert get_values() == {"B": 7, "G": 7}


@pytest.mark.slow
def test_attribute_table_is_replaced_after_its_column_was_dropped(toy_files):
    table = pd.DataFrame({"gene": ["A", "B"], "loeuf": [0.1, 0.2]})
    (graph := kg.open()).load(toy_files)
    graph.load(table, layer="constraint", format="attributes")
    graph.query("ALTER TABLE Gene DROP loeuf", write=True)
    assert graph.load(table, layer="constraint", format="attributes", replace=True)["status"].item() == "replaced"
    assert graph.export().attributes[0].values["loeuf"].dropna().to_dict() == {"A": 0.1, "B": 0.2}


def test_loading_again_with_other_flags_updates_the_layer(toy):
    assert toy.load("pathways.tsv", from_links=True)["status"].item() == "updated"
    assert toy.load("pathways.tsv")["status"].item() == "unchanged"
    assert "pathways" not in toy.evaluate("seeds", ["A", "B", "C"]).run.layers
    assert toy.load("pathways.tsv", annotation=True)["status"].item() == "updated"
    assert "pathways" not in toy.rank(["A"], permutations=0).run.layers
