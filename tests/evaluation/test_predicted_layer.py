"""Link prediction on a layer that `predict` names."""

import kg
from tests.support.graphs import make_edge_table, make_power_law_edges


def test_the_links_of_any_layer_can_be_held_out():
    treats = make_edge_table(*(f"D{n} P{n % 5}" for n in range(15)))
    layers = {
        "drug_similarity": make_power_law_edges(20, 60, prefix="D"),
        "similar": make_edge_table("P0 P1", "P1 P2", "P3 P4"),
        "treats": treats,
    }
    between = {
        "drug_similarity": ("drug", "drug"),
        "similar": ("phenotype", "phenotype"),
        "treats": ("drug", "phenotype"),
    }
    cases = kg.evaluate(kg.Network.from_edges(layers, between=between), "links", predict="treats").query(
        "method == 'rwr-mh'"
    )
    assert len(cases) == 15
    for case in cases.itertuples():
        remaining = treats[treats["source"] != case.id]
        seeds = [case.query, *remaining["source"][remaining["target"] == case.query]]
        ranking = kg.rank(kg.Network.from_edges(layers | {"treats": remaining}, between=between), seeds, permutations=0)
        assert ranking.set_index("id")["rank"][case.id] == case.rank
