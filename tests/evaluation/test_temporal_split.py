import pytest

import kg
from tests.support.graphs import make_mixed_layers, make_mixed_network


def test_time_split_ranks_only_new_links(write):
    later_links = write("later.tsv", "G3\tP1\nG20\tP1\nG21\tP1\nG5\tP4\nNOPE\tP1\n")
    network = make_mixed_network()
    cases = kg.evaluate(network, "links", test_links=later_links).query("method == 'rwr-mh'")
    assert sorted(zip(cases["id"], cases["query"])) == [("G20", "P1"), ("G21", "P1"), ("G5", "P4")]
    links = make_mixed_layers()["links"]
    ranks = kg.rank(network, ["P1", *links["source"][links["target"] == "P1"]], permutations=0).set_index("id")["rank"]
    assert cases.set_index("id")["rank"][["G20", "G21"]].equals(ranks[["G20", "G21"]])


def test_time_split_reproduces_reference_metrics_on_human_network(shared):
    human = shared / "data/human"
    with kg.open("a.db") as graph:
        graph.load(*human.glob("m01*"))
        graph.load(human / "m02disease_disease_final.tsv.gz", between=("phenotype", "phenotype"))
        graph.load(human / "gene_disease_2014_0.5.gr", between=("gene", "phenotype"), columns="1,2")
        summary = graph.evaluate("links", test_links=human / "gene_disease_2020_0.5.gr.gz").summary.set_index("method")
    assert summary["median_rank"][:2].tolist() == pytest.approx([1505, 5796], rel=0.06)
    assert summary["recall_20"]["rwr-mh"] == pytest.approx(0.15, abs=0.015)
