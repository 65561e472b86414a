"""The prepared ranker, its cache, and cancellation."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import kg
from kg.ranking.engine import Engine
from loaders import Entry, log
from tests.support.graphs import make_edge_table, make_mixed_network


def count_calls(monkeypatch, owner, name):
    """Return the list that receives the arguments of each call. The real function still runs."""
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(
        owner, name, lambda *arguments, **options: calls.append(arguments) or function(*arguments, **options)
    )
    return calls


@pytest.mark.parametrize("permutations", [0, 200])
def test_concurrent_queries_equal_single_rankings(permutations):
    network, seed_sets = make_mixed_network(300), [[f"G{number}", "P1"] for number in range(24)]
    ranker = kg.ranker(network, permutations=permutations)
    with ThreadPoolExecutor(6) as executor:
        rankings = list(executor.map(ranker.rank, seed_sets))
    for seeds, ranking in zip(seed_sets, rankings):
        pd.testing.assert_frame_equal(ranking, kg.rank(network, seeds, permutations=permutations), check_exact=True)


def test_ranker_ignores_later_changes_and_saves_nothing(toy):
    ranker, expected = toy.ranker(), toy.rank(["A"], save=False)
    explanation = toy.explain("C", run=expected)
    toy.drop("pathways")
    ranking = ranker.rank(["A"])
    assert ranking.equals(expected)
    assert ranker.explain(ranking, "C").equals(explanation)
    assert toy.runs().empty
    toy.save(toy.ranker().rank(["A"]), name="kept")
    assert toy.ranking("kept").run.precision == "full"


def test_ranker_accepts_cypher_seeds_and_modules(toy):
    query = "MATCH (g:Gene {id: 'A'}) RETURN g"
    assert toy.ranker().rank(query, modules=True).equals(toy.rank(["A"], modules=True, save=False))


def test_saved_runs_and_explanations_reuse_the_export_and_the_scorer(toy, monkeypatch):
    exports, preparations = (
        count_calls(monkeypatch, toy.store, "export_network"),
        count_calls(monkeypatch, kg.methods.RwrMh, "prepare"),
    )
    first = toy.rank(["A"])
    toy.rank(["B"])
    toy.explain("C")
    assert toy.rank(["A"]).equals(first)
    assert (len(exports), len(preparations)) == (1, 1)


def test_cached_ranker_is_replaced_after_a_change_by_another_client(toy, store):
    before = toy.rank(["A"], permutations=0)
    with kg.open(store) as other:
        other.query("MATCH (:Gene {id: 'A'})-[r {layer: 'ppi'}]->(:Gene {id: 'F'}) SET r.weight = 0.01", write=True)
        expected = other.rank(["A"], permutations=0, save=False)
    assert not expected.equals(before)
    assert toy.rank(["A"], permutations=0).equals(expected)


@pytest.mark.parametrize(
    "options",
    [{"restart": 0.3}, {"method": "rwr"}, {"within": [*"ABCE"]}, {"layer": "ppi"}, {"without_known": True}, {"rng": 1}],
)
def test_cache_distinguishes_requests(toy_files, options):
    (graph := kg.open()).load(toy_files)
    graph.rank(["A"], save=False)
    first, second = (graph.rank(["A"], save=False, **options) for _ in range(2))
    expected = kg.open().rank(["A"], save=False, **options)
    assert first.equals(expected)
    assert first.run.parameters == expected.run.parameters
    assert second.notices == expected.notices


def test_strings_below_the_api_are_only_ids(write):
    names = ["seeds.txt", "-", "MATCH (n) RETURN n"]
    write("seeds.txt", "B\n")
    layer = pd.DataFrame({"source": ["A", "B", "C"], "target": ["B", "C", "D"]})
    prepared = kg.ranker(kg.Network.from_edges({"ppi": layer}), permutations=0).prepared
    for name in names:
        with pytest.raises(kg.InputError, match="is not in the graph") as raised:
            prepared.rank([Entry(name)])
        assert "is a file" not in str(raised.value)


def test_cancelled_batch_stops_and_the_ranker_still_works(monkeypatch):
    ranker, event = kg.ranker(make_mixed_network(), permutations=0), threading.Event()
    queries = {str(number): [f"G{number}"] for number in range(10)}
    expected, rank_chunk = ranker.rank_many(queries), Engine.rank_queries
    with monkeypatch.context() as patch:
        patch.setattr("kg.ranking.batch.MAX_CHUNK_QUERIES", 1)
        patch.setattr(
            Engine, "rank_queries", lambda *arguments, **options: [rank_chunk(*arguments, **options), event.set()][0]
        )
        chunks = count_calls(patch, Engine, "rank_queries")
        with kg.cancel_on(event), pytest.raises(kg.CancelledError):
            ranker.rank_many(queries)
    assert len(chunks) == 2
    assert ranker.rank_many(queries).equals(expected)


def test_cancelled_ranking_is_not_saved():
    (graph := kg.open()).load(make_edge_table("A B", "B C"), layer="ppi")
    (event := threading.Event()).set()
    with kg.cancel_on(event), pytest.raises(kg.CancelledError):
        graph.rank(["A"])
    assert graph.runs().empty


def test_ranking_does_not_depend_on_earlier_calls(write):
    (graph := kg.open()).load(make_edge_table("A B", "B C", "C D"), layer="ppi")
    terms = "[Term]\nid: GO:0000001\nname: root\n\n[Term]\nid: GO:0000002\nname: apoptosis\nis_a: GO:0000001\n"
    graph.load(write("go.obo", f"format-version: 1.2\n\n{terms}"))
    graph.load(make_edge_table("C GO:0000001", "D GO:0000002"), layer="go_genes", between=("gene", "term"))
    options = {"skip_unknown": True, "permutations": 0}
    expected = graph.rank(["A", "GO_0000002"], save=False, **options)
    assert "go_genes" in graph.rank(["GO:0000001"], save=False, **options).run.layers
    graph.ranker(**options)
    assert graph.rank(["A", "GO_0000002"], save=False, **options).equals(expected)


def test_notices_of_the_preparation_are_repeated_on_a_cache_hit(monkeypatch):
    (graph := kg.open()).load(make_edge_table("A B", "B C"), layer="ppi")
    prepare = kg.methods.Rwr.prepare
    monkeypatch.setattr(
        kg.methods.Rwr, "prepare", lambda *arguments: log.warning("prepared", "Prepared.") or prepare(*arguments)
    )
    for _ in range(2):
        assert graph.rank(["A"], method="rwr", permutations=0, save=False).notices == ["Prepared."]
