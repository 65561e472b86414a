"""The method `match`, which ranks diseases from a patient's features."""

import json
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest

import kg
from tests.support.environment import ROOT
from tests.support.graphs import get_scores

NAMES = ["All", "Seizure", "Focal seizure", "Absence seizure", "Cerebral palsy", "Short stature", "Cataract"]
PARENTS = {2: 1, 3: 2, 4: 2, 5: 1, 6: 1, 7: 1}
ANNOTATIONS = [
    (1, 3, "3/4"),
    (1, 3, "4/4"),
    (1, 6, "HP:0040281"),
    (1, 7, "60%"),
    (2, 4, "HP:0040283"),
    (2, 5, ""),
    (3, 7, "1/1"),
]
FREQUENCIES = {1: {3: 0.8, 6: 0.895, 7: 0.6}, 2: {4: 0.17, 5: 0.6}, 3: {7: 2 / 3}}


def format_term_id(number):
    return f"HP:{number:07}"


@pytest.fixture(scope="module")
def hpo_files(tmp_path_factory):
    stanzas = [
        f"[Term]\nid: {format_term_id(n)}\nname: {name}\n" + f"is_a: {format_term_id(PARENTS.get(n, 0))}\n" * (n > 1)
        for n, name in enumerate(NAMES, 1)
    ]
    stanzas[4] += 'synonym: "CP" EXACT abbreviation []\n'
    rows = [
        f"OMIM:{d}\tDisease {d}\t\t{format_term_id(t)}\tPMID:{d}\tPCS\t{frequency}\tP"
        for d, t, frequency in ANNOTATIONS
    ]
    header = "database_id\tdisease_name\tqualifier\thpo_id\treference\tevidence\tfrequency\taspect"
    links = "ncbi_gene_id\tgene_symbol\tassociation_type\tdisease_id\n1\tAAA\tM\tOMIM:1\n2\tBBB\tM\tOMIM:2\n2\tBBB\tM\tOMIM:3\n3\tCP\tM\tOMIM:4\n"
    contents = {
        "hp.obo": "\n".join(stanzas),
        "terms.hpoa": "\n".join([header, *rows]),
        "links.tsv": links,
        "ppi.tsv": "AAA\tMR\nMR\tNEW\n",
    }
    directory = tmp_path_factory.mktemp("hpo")
    for name, content in contents.items():
        (directory / name).write_text(content)
    return [directory / name for name in contents]


@pytest.fixture
def hpo_graph(graph, hpo_files):
    graph.load(*hpo_files)
    return graph


@pytest.fixture(scope="module")
def read_only_graph(hpo_files):
    """Shared by the tests that save nothing."""
    with kg.open(hpo_files[0].with_name("graph.db")) as graph:
        graph.load(*hpo_files)
        yield graph


def compute_expected_shares(patient_terms):
    """The documented formula, for terms whose only common ancestor is the root."""

    def get_lineage(t):
        return [t, *get_lineage(PARENTS[t])] if t > 1 else [1]

    probabilities = {
        d: {a: 1 - np.prod([1 - f**0.7 for t, f in frequencies.items() if a in get_lineage(t)]) for a in range(1, 8)}
        for d, frequencies in FREQUENCIES.items()
    }
    background = {a: np.mean([row[a] for row in probabilities.values()]) for a in range(1, 8)}
    odds = {}
    for d, frequencies in FREQUENCIES.items():
        prior_odds = 10 / (2 + sum(f**0.7 for f in frequencies.values())) ** 0.6
        ratios = [
            max(probabilities[d][a] / background[a] * (1 if a == t else 0.3) for a in get_lineage(t))
            for t in patient_terms
        ]
        odds[d] = np.prod([1 + prior_odds * ratio for ratio in ratios])
    return {d: value / sum(odds.values()) for d, value in odds.items()}


def test_term_seeds_select_match_and_scores_equal_the_formula(read_only_graph):
    ranking = read_only_graph.rank(["absence seizure", format_term_id(7)], save=False)
    expected = compute_expected_shares([4, 7])
    assert ranking.run.method == "match"
    assert any("`match`" in notice for notice in ranking.notices)
    scores = get_scores(ranking)
    assert [scores["phenotype", f"OMIM:{d}"] for d in expected] == pytest.approx(list(expected.values()), rel=1e-3)
    assert scores["gene", "BBB"] == pytest.approx(expected[2] + expected[3], rel=1e-3)
    assert scores["gene", "NEW"] == 0
    assert ranking.query("type == 'phenotype'")["name"].notna().all()


@pytest.mark.parametrize(
    ("seeds", "options"), [([format_term_id(7)], {"restart": 0.5}), ([format_term_id(7), "AAA"], {})]
)
def test_walk_parameter_or_gene_seed_selects_rwr_mh(read_only_graph, seeds, options):
    assert read_only_graph.rank(seeds, permutations=0, save=False, **options).run.method == "rwr-mh"


def test_frequencies_and_ontology_direction_persist_after_loading_identifiers(hpo_graph, write):
    before = get_scores(hpo_graph.rank([format_term_id(3)], save=False))
    newer = f"[Term]\nid: {format_term_id(8)}\nalt_id: {format_term_id(9)}\nis_a: {format_term_id(1)}\n\n[Term]\nid: {format_term_id(1)}\n"
    hpo_graph.load(write("more.obo", newer))
    assert get_scores(hpo_graph.rank([format_term_id(3)], save=False)) == pytest.approx(before)
    query = "MATCH (:Phenotype {id: 'OMIM:1'})-[r]->(t:Term {name: 'Focal seizure'})-[:SIMILAR_TO]->(up) RETURN r.term_frequency, up.name"
    assert hpo_graph.query(query).to_numpy().tolist() == [[0.8, "Seizure"]]


def test_an_excluded_feature_only_lowers_scores(hpo_graph):
    baseline, ranking = (
        get_scores(hpo_graph.rank([format_term_id(2)], save=False)),
        hpo_graph.rank([format_term_id(2)], excluded=["Short stature"], name="run"),
    )
    assert {node for node, score in get_scores(ranking).items() if score != baseline[node]} == {
        ("gene", "AAA"),
        ("phenotype", "OMIM:1"),
    }
    assert all(score <= baseline[node] for node, score in get_scores(ranking).items())
    assert get_scores(hpo_graph.repeat("run")) == get_scores(ranking)


def test_abbreviation_among_terms_resolves_to_a_term(hpo_graph):
    rank_seeds = partial(hpo_graph.rank, permutations=0, save=False)
    assert rank_seeds(["Seizure", "CP"]).run.seed_names == ["Seizure", "Cerebral palsy"]
    assert rank_seeds(["CP"], seed_type="term").run.seed_names == ["Cerebral palsy"]
    assert rank_seeds(["AAA", "CP"]).run.seeds.id == ["AAA", "CP"]
    with pytest.raises(kg.InputError, match=r"(?s)'MR'.*gene:MR.*'Cataract'"):
        rank_seeds(["Seizure", "MR", "Catarcat"])


def test_gene_candidates_keep_absent_genes_and_all_diseases(hpo_graph, write):
    exome = write(
        "exome.tsv", "query\tgene\tscore\none\tAAA\t0.01\none\tBBB\t0.9\none\tNEW\t1\none\tNOWHERE\t1\ntwo\tAAA\t1\n"
    )
    rows = hpo_graph.rank_many({"one": [format_term_id(3)], "two": [format_term_id(5)]}, candidates=exome, save=False)
    genes = rows.query("type == 'gene' and query == 'one'")
    assert dict(zip(genes["id"], genes["rank"])) == {"BBB": 1, "AAA": 2, "NEW": 3.5, "NOWHERE": 3.5}
    assert rows.query("type == 'phenotype'").groupby("query")["id"].first().to_dict() == {
        "one": "OMIM:1",
        "two": "OMIM:2",
    }
    ranking = hpo_graph.rank([format_term_id(3)], candidates=["AAA", "NOWHERE"], name="run")
    pd.testing.assert_frame_equal(hpo_graph.ranking("run"), ranking)
    page = hpo_graph.report().read_text()
    assert page.count("not a diagnosis") == 1
    assert "Genes with no known disease" in page


def test_the_explanation_compares_the_patient_with_the_disease(read_only_graph):
    ranking = read_only_graph.rank(["Focal seizure", "Cerebral palsy"], excluded=["Cataract"], save=False)
    rows = read_only_graph.explain("Disease 1", run=ranking).set_index("part")
    assert rows["through"].to_dict() == {
        "match": "Focal seizure",
        "unexplained": "Cerebral palsy",
        "excluded": "Cataract",
        "check next": "Short stature",
    }
    assert rows["frequency"].dropna().tolist() == [0.8, 0.6, 0.895]
    assert rows["share"].sum() == pytest.approx(1)


def test_gene_explanation_lists_diseases_and_qualifies_ancestor_matches(read_only_graph):
    explanation = read_only_graph.explain(["BBB", "NEW"], run=read_only_graph.rank(["Seizure"], save=False))
    assert "Best-matching features: Seizure." in explanation.verdicts["BBB"]
    assert "no disease with annotated features" in explanation.verdicts["NEW"]
    assert explanation["through"].tolist()[:3] == [
        "Disease 2",
        "Disease 3",
        "Seizure (the disease has Absence seizure)",
    ]


def test_solved_cases_cited_by_annotations_are_excluded_from_the_summary(hpo_graph, kgrank, write):
    def make_phenopacket(name, feature, gene, disease, paper):
        diagnosis = {"disease": {"id": disease}, "genomicInterpretations": [{"gene": {"symbol": gene}}]}
        return {
            "id": name,
            "phenotypicFeatures": [{"type": {"id": format_term_id(feature)}}],
            "interpretations": [{"diagnosis": diagnosis}],
            "metaData": {"externalReferences": [{"id": paper}]},
        }

    members = [
        make_phenopacket("a", 3, "AAA", "OMIM:1", "PMID:1"),
        make_phenopacket("b", 5, "BBB", "OMIM:2", "PMID:99"),
        make_phenopacket("c", 5, "ZZZ", "OMIM:1", "PMID:98"),
    ]
    summary = kgrank(
        "evaluate", "cases", write("cohort.json", json.dumps({"members": members})), "--out", "cases.tsv"
    ).table
    assert summary.set_index("method").loc["match", ["cases", "recall_1"]].tolist() == [2, 0.5]
    rows = pd.read_csv("cases.tsv", sep="\t").query("method == 'match' and target == 'gene'").set_index("query")
    assert rows["cited"].to_dict() == {"a": True, "b": False, "c": False}
    assert rows["rank"].tolist() == [1, 1, 5]
    assert kgrank("report", "--evaluation", "cases.tsv").code == 0


def test_recall_on_published_patients(shared):
    graph = kg.open()
    graph.load(ROOT / "benchmarks/patients.toml")
    metrics = graph.evaluate("cases", cases=shared / "data/patients/cases.tsv.gz").summary.iloc[0]
    assert metrics["cases"] == 565
    assert metrics["recall_1"] >= 0.34
    assert metrics["recall_10"] >= 0.65


def test_genes_of_a_disease_with_the_seed_term_are_known(hpo_graph):
    """Disease 1 has focal seizures and disease 2 absence seizures; both are subtypes of seizure."""
    for seed, expected in ((3, {"AAA"}), (2, {"AAA", "BBB"})):
        genes = hpo_graph.rank([format_term_id(seed)], method="rwr-mh", permutations=0).query("type == 'gene'")
        assert set(genes["id"][genes["known"]]) == expected
        assert set(hpo_graph.query("novel_genes")["id"]) == set(genes["id"][genes["score"] > 0]) - expected
        novel = hpo_graph.rank([format_term_id(seed)], method="rwr-mh", without_known=True, permutations=0, save=False)
        assert set(novel.query("type == 'gene'")["id"]) == set(genes["id"]) - expected


def test_match_omits_known_and_degree_columns(hpo_graph):
    assert hpo_graph.rank([format_term_id(3)])["known"].isna().all()
    assert hpo_graph.ranking()["known"].isna().all()
    page = hpo_graph.report().read_text()
    tables = json.loads(page.partition('type="application/json">')[2].partition("</script>")[0])["tables"]
    assert {"neighbours", "known"}.isdisjoint(column for table in tables for column in table["columns"])
    assert "number of neighbours" not in page
    with pytest.raises(kg.InputError, match="learned"):
        hpo_graph.rank([format_term_id(3)], without_known=True)


def test_candidates_omitted_from_the_output_are_counted(hpo_graph, kgrank, write):
    candidates = write("genes.txt", "AAA\nBBB\nMR\nNEW\nABSENT\n")
    outcome = kgrank("rank", format_term_id(3), "--candidates", candidates, "--top", 1)
    assert outcome.table.query("type == 'gene'")["id"].tolist() == ["AAA"]
    assert "3 of 5 listed candidates" in outcome.err
    assert "MR, NEW, ABSENT" in outcome.err
    assert re.search(r"omits 1 (\w+ )*candidate", outcome.err)
