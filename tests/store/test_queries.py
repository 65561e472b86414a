"""Named queries and user-supplied Cypher."""

import pytest

import kg
from kg.store.queries import read_named_queries


@pytest.fixture
def rankings(toy):
    return toy.rank(["C"], name="one").set_index("id"), toy.rank(["P1"], name="two").set_index("id")


def test_named_queries_agree_with_saved_rankings(toy, rankings):
    one, two = rankings
    genes, phenotypes = (two[two["type"] == node_type] for node_type in ("gene", "phenotype"))
    expected = {
        "top_genes": ({"run": "one", "top": 3}, one.index[:3]),
        "top_phenotypes": ({}, phenotypes.index),
        "significant_genes": ({"alpha": 0.5}, genes.index[genes["p_value"] <= 0.5]),
        "significant_phenotypes": ({"alpha": 0.7}, phenotypes.index[phenotypes["p_value"] <= 0.7]),
        "novel_genes": ({}, genes.index.drop(["A", "B"])),
        "neighbours": ({"gene": "b"}, ["P1", "E", "A", "C"]),
        "genes_of": ({"phenotype": "P1"}, ["A", "B"]),
        "compare_runs": ({"run_a": "one", "top": 1}, sorted({one.index[0], two.index[0]})),
    }
    assert set(read_named_queries()) - set(expected) == {
        "attributes",
        "locus_genes",
        "modules",
    }  # tested with their features
    for name, (parameters, ids) in expected.items():
        assert len(ids), name
        assert toy.query(name, parameters)["id"].tolist() == list(ids), name
    compared = toy.query("compare_runs", {"run_a": "one"}).set_index("id")
    assert compared["rank_a"].dropna().to_dict() == one["rank"][one["type"] == "gene"].to_dict()
    assert compared["rank_b"].to_dict() == genes["rank"].to_dict()


def test_invalid_query_errors_identify_the_cause(toy):
    toy.rank(["C"], permutations=0)
    for query, parameters, code, message in [
        ("top_genez", {}, "unknown_name", "choose from attributes, compare_runs"),
        ("top_genes", {"run": "nope"}, "unknown_name", "no run 'nope'"),
        ("top_genes", {"top": "many"}, "invalid_option", "top must be a number.*'many'"),
        ("top_genes", {"limit": 3}, "invalid_option", "no parameter limit"),
        ("neighbours", {}, "invalid_option", "needs param={'gene': 'VALUE'}"),
        ("neighbours", {"gene": "nope"}, "unknown_node", "'nope' is not in the graph"),
        ("MATCH (n RETURN n", {}, "invalid_input", "The query failed"),
    ]:
        with pytest.raises(kg.InputError, match=message) as error:
            toy.query(query, parameters)
        assert error.value.code == code


def test_queries_are_read_only_by_default(toy):
    change = "MATCH (g:Gene {id: $id}) SET g.name = 'alpha'"
    with pytest.raises(kg.InputError, match="write=True"):
        toy.query(change, {"id": "A"})
    assert toy.query("MATCH (g:Gene) WHERE g.name IS NOT NULL RETURN g").empty
    toy.query(change, {"id": "A"}, write=True)
    (node,) = toy.query("MATCH (g:Gene) WHERE g.name IS NOT NULL RETURN g")["g"]
    assert node == {"id": "A", "name": "alpha", "kgrank": True}


def test_undirected_write_is_complete_or_rejected(toy, store):
    change = "MATCH (:Gene {id: 'B'})-[r:INTERACTS_WITH]-(:Gene) SET r.weight = 0.01"
    if "://" in store:
        toy.query(change, write=True)
    else:
        with pytest.raises(kg.InputError, match="arrow"):
            toy.query(change, write=True)
    changed = toy.query("MATCH ()-[r:INTERACTS_WITH]->() WHERE r.weight = 0.01 RETURN r.layer")
    assert len(changed) == (3 if "://" in store else 0)
