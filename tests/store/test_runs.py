"""Saving, reading, repeating and dropping runs."""

import pytest

import kg
from tests.support.graphs import make_edge_table
from tests.support.stores import assert_published, read_published_scores


@pytest.mark.slow
def test_node_properties_contain_only_latest_ranking(toy):
    first = toy.rank(["A", "P1"], name="first")
    assert_published(toy, first)
    second = toy.rank(["B"], layer="ppi", candidates=["A", "C"], permutations=0, name="second")
    assert_published(toy, second)
    assert toy.ranking("first").equals(first)
    assert toy.ranking().equals(second)
    toy.drop("second")
    assert_published(toy, first)
    toy.drop("first")
    assert read_published_scores(toy).empty


@pytest.mark.slow
def test_runs_get_default_names_and_same_name_replaces(toy):
    for seed, name in [("A", None), ("B", "mine"), ("C", "mine"), ("D", None)]:
        toy.rank([seed], name=name, permutations=0)
    toy.rank(["E"], save=False)
    assert toy.runs()[["name", "seeds"]].to_numpy().tolist() == [["run-1", ["A"]], ["mine", ["C"]], ["run-3", ["D"]]]
    assert len(toy.query("MATCH (:Run {name: 'mine'})-[r:RANKED]->() RETURN r.rank")) == 11


@pytest.mark.slow
def test_repeat_reproduces_run_and_warns_if_layers_changed(toy, caplog):
    options = {
        "restart": 0.4,
        "delta": 0.2,
        "lambda_": {"gene:phenotype": 0.9},
        "layer_weight": {"ppi": 3},
        "rng": 7,
        "offset": 1,
    }
    first = toy.rank({"A": 2, "C": 1, "P2": 1}, candidates=["B", "D", "P1"], permutations=77, name="first", **options)
    toy.load(make_edge_table("A B"), layer="later")
    assert toy.repeat("first").equals(first)
    assert "changed" not in caplog.text
    toy.load(make_edge_table("A B", "C D"), layer="ppi", replace=True)
    assert not toy.repeat("first").equals(first)
    assert "changed" in caplog.text


@pytest.mark.slow
def test_unknown_seed_aborts_run_with_suggestions(toy, write):
    toy.load(make_edge_table("BRCA1 A"), layer="more")
    seeds = write("seeds.txt", "A\nBRAC1\n")
    with pytest.raises(kg.InputError, match=r"seeds.txt:2: 'BRAC1'.*'BRCA1'"):
        toy.rank(seeds)
    with pytest.raises(kg.InputError, match=r"'G'.*selected layers"):
        toy.rank(["G"], layer="ppi")
    with pytest.raises(kg.InputError, match=r"(?i)no .*seed"):
        toy.rank(["nope"], skip_unknown=True)
    assert toy.runs().empty
    assert toy.rank(seeds, skip_unknown=True).equals(toy.rank(["a", "A"]))


def test_id_shared_by_two_node_types_requires_type_prefix(graph):
    graph.load(make_edge_table("1 1", "2 1", "2 3"), layer="links", between=("gene", "phenotype"))
    with pytest.raises(kg.InputError, match="gene:1, phenotype:1"):
        graph.rank(["1"])
    assert graph.rank(["phenotype:1"], permutations=0).run.seeds.type == ["phenotype"]


def test_saving_ranking_of_deleted_nodes_is_rolled_back(toy):
    saved = toy.rank(["A"], layer="ppi", name="saved")
    stale = toy.rank(["B"], save=False, name="saved")
    toy.drop("pathways")
    with pytest.raises(kg.StoreError, match="nothing was saved"):
        toy.save(stale)
    assert_published(toy, saved)
    assert toy.ranking("saved").equals(saved)


def test_replaced_run_retains_no_old_relationships(toy):
    toy.rank(["A"], name="x")
    for seeds, options in [(["B", "P1"], {"permutations": 0}), (["C"], {"candidates": ["A", "D"]}), (["P2"], {})]:
        ranking = toy.rank(seeds, name="x", **options)
        assert toy.ranking("x").equals(ranking)
        assert toy.runs()["seeds"].tolist() == [seeds]
        assert len(read_published_scores(toy)) == len(ranking)
        assert len(toy.query("MATCH ()-[r:SEEDED]->() RETURN 1")) == len(seeds)
