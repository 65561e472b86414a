"""The column `known`, and `without_known`."""

from tests.support.graphs import get_scores


def test_known_links_are_marked_and_excluded_by_without_known(toy):
    ranking, remaining = toy.rank(["P1", "D"], name="all"), toy.rank(["P1", "D"], without_known=True, save=False)
    assert set(ranking["id"][ranking["known"]]) == {"A", "B", "P2"} == set(ranking["id"]) - set(remaining["id"])
    assert get_scores(remaining).items() <= get_scores(ranking).items()
    assert remaining["rank"].min() == 1
    marked = toy.query("MATCH (:Run {name: 'all'})-[r:RANKED]->(n) WHERE r.known RETURN n.id AS id")
    assert set(marked["id"]) == {"A", "B", "P2"}
