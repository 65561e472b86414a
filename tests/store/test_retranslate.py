"""Identifier tables: ID resolution, and the remapping of stored layers, runs and user data."""

import re
from datetime import date
from itertools import permutations

import pytest

import kg
from benchmarks.harness import measure_peak_mib
from tests.support.environment import KGRANK
from tests.support.graphs import make_edge_table, read_stored_edges

HGNC = """hgnc_id\tsymbol\tprev_symbol\talias_symbol\tentrez_id\tensembl_gene_id\tuniprot_ids
HGNC:1\tAAA\tOLDA\t"BBB|TWIN"\t11\tENSG01\tP00001
HGNC:2\tBBB\t\tTWIN\t12\tENSG02\t"P00002|P00022"
HGNC:3\tCCC\t\tSEE|CADASIL\t13\tENSG03\t
HGNC:4\tLONELY\t\t\t14\t\t
"""
ONTOLOGY = """[Term]\nid: HP:1\nname: Stroke\nalt_id: HP:11\nsynonym: "Apoplexy" EXACT []\n
[Term]\nid: HP:2\nname: CADASIL\nis_a: HP:1\n\n[Term]\nid: HP:9\nname: obsolete Fit\nis_obsolete: true\nreplaced_by: HP:2\n"""


@pytest.fixture
def graph_with_identifiers(graph, write):
    graph.load(write("hgnc.txt", HGNC), write("hp.obo", ONTOLOGY), write("a.tsv", "AAA\tBBB\nBBB\tCCC\n"))
    graph.load(make_edge_table("CCC HP:9"), layer="links", between=("gene", "term"))
    return graph


def resolve_seed(graph, text):
    return graph.rank([text], permutations=0, save=False).run.seeds.id


def list_orders(graph, steps):
    """Each of the two stores tests half of the permutations."""
    return list(permutations(steps))["://" in graph.store.location :: 2]


@pytest.mark.slow
def test_layers_share_canonical_ids_in_any_load_order(graph, write):
    layers = [
        write("symbols.tsv", "OLDA\tBBB\t0.5\nAAA\tBBB\t0.7\nSEE\tOTHER\t1\n"),
        write("mixed.tsv", "ENSG01.7\t12\nP00022-2\tNCBIGene:13\n"),
        write("string.txt", "protein1 protein2 combined_score\n9606.ENSP1 9606.ENSP3 900\n"),
    ]
    info = write("info.txt", "#string_protein_id\tpreferred_name\n9606.ENSP1\tOLDA\n9606.ENSP3\tCCC\n")
    for order in list_orders(graph, [layers, info, write("hgnc.txt", HGNC)]):
        for files in order:
            graph.load(files)
        assert read_stored_edges(graph, "symbols") == {("HGNC:1", "HGNC:2"): 0.7, ("HGNC:3", "OTHER"): 1}
        assert read_stored_edges(graph, "mixed") == {("HGNC:1", "HGNC:2"): 1, ("HGNC:2", "HGNC:3"): 1}
        assert read_stored_edges(graph, "string") == {("HGNC:1", "HGNC:3"): 0.9}
        assert graph.query("MATCH (g:Gene) RETURN coalesce(g.name, g.id) AS n ORDER BY n")["n"].tolist() == [
            "AAA",
            "BBB",
            "CCC",
            "OTHER",
        ]
        assert set(graph.load(layers, info)["status"]) == {"unchanged"}
        graph.drop(*graph.layers()["name"])


@pytest.mark.slow
def test_seed_aliases_resolve_and_ranking_has_node_names(graph_with_identifiers):
    texts_by_id = {
        "HGNC:1": ["HGNC:1", "hgnc:1", "AAA", "aaa", "OldA", "11", "ENSG01.3", "uniprotkb:P00001"],
        "HGNC:2": ["BBB", "bbb"],  # also an alias of AAA
        "HGNC:3": ["see", "gene:CADASIL"],
        "HP:1": ["stroke", "Apoplexy", "HP:11"],
        "HP:2": ["HP:9", "term:cadasil"],
    }
    for node, texts in texts_by_id.items():
        assert [resolve_seed(graph_with_identifiers, text) for text in texts] == [[node]] * len(texts)
    assert graph_with_identifiers.rank(["AAA"], permutations=0)["name"].tolist() == ["BBB", "CCC", "CADASIL", "Stroke"]
    assert graph_with_identifiers.query("neighbours", {"gene": "olda"})["name"].tolist() == ["BBB"]


def test_ambiguous_and_unknown_seeds_are_rejected(graph_with_identifiers):
    for text, message in [
        ("TWIN", r"ambiguous.*HGNC:1 \(AAA\), HGNC:2 \(BBB\)"),
        ("CADASIL", r"ambiguous.*HGNC:3.*HP:2"),
        ("LONELY", r"HGNC:4 \(LONELY\).*layer"),
        ("2-Sep", "date"),
        ("Strok", "Did you mean 'Stroke'"),
    ]:
        with pytest.raises(kg.InputError, match=message):
            resolve_seed(graph_with_identifiers, text)


def test_ambiguous_id_in_layer_is_reported_and_not_translated(graph_with_identifiers, caplog):
    graph_with_identifiers.load(make_edge_table("TWIN CCC", "Aaa CCC"), layer="b")
    assert read_stored_edges(graph_with_identifiers, "b") == {("Aaa", "HGNC:3"): 1, ("HGNC:3", "TWIN"): 1}
    assert re.search(r"b: .*(several|ambiguous).*: TWIN", caplog.text)
    with pytest.raises(kg.InputError, match="ambiguous"):
        resolve_seed(graph_with_identifiers, "TWIN")


def test_hgnc_table_supersedes_ncbi_gene_info(graph, shared):
    graph.load(make_edge_table("4854 ENSG00000187498", "CECR1 HTRA1"), layer="a")
    graph.load(shared / "data/formats/genes/Homo_sapiens.gene_info")
    assert ("NCBIGene:1282", "NCBIGene:4854") in read_stored_edges(graph, "a")
    graph.load(shared / "data/formats/genes/hgnc_complete_set.txt")
    assert read_stored_edges(graph, "a") == {("HGNC:1839", "HGNC:9476"): 1, ("HGNC:2202", "HGNC:7883"): 1}


def test_string_aliases_resolve_to_preferred_name(graph, shared):
    directory = shared / "data/formats/string"
    graph.load(directory / "511145.protein.physical.links.v12.0.txt", directory / "511145.protein.aliases.v12.0.txt")
    assert resolve_seed(graph, "511145.b0002") == resolve_seed(graph, "thra") == ["thrA"]


def test_disjoint_gene_layers_require_allow_disjoint(graph):
    graph.load(make_edge_table(*(f"GENE{n} GENE{n + 1}" for n in range(50))), layer="human")
    graph.load(make_edge_table("GENE1 Gene1", *(f"Gene{n} Gene{n + 1}" for n in range(50))), layer="mouse")
    with pytest.raises(kg.InputError, match=r"gene nodes.*allow.disjoint"):
        graph.rank(["GENE1"])
    assert len(graph.rank(["GENE1"], allow_disjoint=True, permutations=0)) == 101
    assert len(graph.rank(["GENE1"], layer="human", permutations=0)) == 50


@pytest.mark.slow
def test_runs_are_remapped_to_new_gene_ids(graph, write):
    graph.load(make_edge_table("AAA BBB", "BBB CCC"), layer="ppi")
    graph.load(make_edge_table("AAA D1", "CCC D2"), layer="links", between=("gene", "disease"))
    first, second = graph.rank(["D1"], name="first"), graph.rank(["CCC"], name="second")
    graph.load(write("hgnc.txt", HGNC))
    assert graph.query("novel_genes", {"run": "first"})["name"].tolist() == ["BBB", "CCC"]
    assert graph.query("top_phenotypes")["id"].tolist() == ["D2", "D1"]
    assert graph.ranking("first")["score"].equals(first["score"])
    published = graph.query("MATCH (g:Gene) RETURN g.id AS id, g.score AS score ORDER BY id")
    assert published["score"].tolist()[:2] == second.sort_values("id")["score"].tolist()[:2]
    assert len(published) == 3
    graph.drop("hgnc")
    assert graph.repeat("second")["score"].equals(second["score"])


# AMN is an alias of ABCD1 here, and a separate gene in the second table.
PARTIAL_GENE_INFO = "#tax_id\tGeneID\tSymbol\tSynonyms\tdbXrefs\n9606\t215\tABCD1\tAMN\t-\n9606\t11\tAAA\t-\t-\n"
COMPLETE_HGNC = HGNC + "HGNC:61\tABCD1\t\tAMN\t215\t\t\nHGNC:14604\tAMN\t\t\t81693\t\t\n"


def read_gene_names(graph):
    return graph.query("MATCH (g:Gene) RETURN g.id AS id, g.name AS name ORDER BY id").fillna("").to_numpy().tolist()


@pytest.mark.slow
def test_conflicting_identifier_tables_give_same_graph_in_any_load_order(graph, write):
    layers = [
        write("alone.tsv", "AMN\tAAA\t0.5\n"),
        write("both.tsv", "AMN\tAAA\t0.2\nABCD1\tAAA\t0.9\nAMN\tABCD1\t0.4\nBBB\tAMN\t1\n"),
    ]
    results = []
    for order in list_orders(graph, [layers, write("sample.txt", PARTIAL_GENE_INFO), write("hgnc.txt", COMPLETE_HGNC)]):
        for files in order:
            graph.load(files)
        assert read_stored_edges(graph, "alone") == {("HGNC:1", "HGNC:14604"): 0.5}
        assert read_stored_edges(graph, "both") == {
            ("HGNC:1", "HGNC:14604"): 0.2,
            ("HGNC:1", "HGNC:61"): 0.9,
            ("HGNC:14604", "HGNC:61"): 0.4,
            ("HGNC:14604", "HGNC:2"): 1,
        }
        results.append(read_gene_names(graph))
        graph.drop(*graph.layers()["name"])
    assert all(result == results[0] for result in results)


@pytest.mark.slow
def test_node_split_preserves_user_edge_edits(graph, write):
    graph.load(
        write("a.tsv", "AMN\tAAA\t0.2\nABCD1\tAAA\t0.9\nAMN\tBBB\t1\nAMN\tCCC\t1\n"),
        write("sample.txt", PARTIAL_GENE_INFO),
    )
    graph.query("MATCH (:Gene {id: 'BBB'})-[r:INTERACTS_WITH]->() DELETE r", write=True)
    graph.query("MATCH (:Gene {id: 'CCC'})-[r:INTERACTS_WITH]->() SET r.weight = 0.1", write=True)
    graph.load(write("hgnc.txt", COMPLETE_HGNC))
    assert read_stored_edges(graph, "a") == {
        ("HGNC:1", "HGNC:14604"): 0.2,
        ("HGNC:1", "HGNC:61"): 0.9,
        ("HGNC:14604", "HGNC:3"): 0.1,
    }


@pytest.fixture
def edited_graph(graph, store):
    """A layer of gene symbols, with every kind of user-defined data."""
    graph.load(make_edge_table("AAA BBB 0.5", "OLDA BBB 0.8", "BBB CCC", "CCC OTHER", "AAA OLDA"), layer="ppi")
    graph.rank(["BBB"], name="run", permutations=0)
    schema = """ALTER TABLE Gene ADD note STRING; ALTER TABLE INTERACTS_WITH ADD `my papers` INT64[];
        ALTER TABLE INTERACTS_WITH ADD seen DATE; ALTER TABLE RANKED ADD checked BOOLEAN;
        CREATE NODE TABLE Lab(key INT64 PRIMARY KEY); CREATE REL TABLE STUDIES(FROM Lab TO Gene, since INT64);
        CREATE REL TABLE LIKE(FROM Gene TO Gene)"""
    changes = [
        schema if "://" not in store else "MATCH (g:Gene {id: 'AAA'}) SET g:Favourite",
        "MATCH (g:Gene {id: 'AAA'}) SET g.note = 'mine' CREATE (:Lab {key: 1})-[:STUDIES {since: 2020}]->(g)",
        "MATCH (a:Gene {id: 'AAA'}), (c:Gene {id: 'CCC'}) CREATE (a)-[:LIKE]->(c), (a)-[:INTERACTS_WITH]->(c)",
        "MATCH (:Gene {id: 'AAA'})-[r:INTERACTS_WITH {layer: 'ppi'}]->() SET r.`my papers` = [1, 2]",
        "MATCH (:Gene {id: 'BBB'})-[r:INTERACTS_WITH]->(:Gene {id: 'CCC'}) SET r.seen = date('2020-02-03')",
        "MATCH (:Gene {id: 'CCC'})-[r:INTERACTS_WITH]->(:Gene {id: 'OTHER'}) SET r.weight = 0.0",
        "MATCH (:Run)-[r:RANKED]->(:Gene {id: 'CCC'}) SET r.checked = true",
    ]
    for change in changes:
        graph.query(change, write=True)
    return graph


def read_sorted_rows(graph, cypher):
    return sorted(map(tuple, graph.query(cypher).to_numpy().tolist()))


def test_node_remapping_preserves_all_user_data(edited_graph, store, write):
    graph = edited_graph
    graph.load(write("hgnc.txt", HGNC))
    edges = "MATCH (a:Gene)-[r:INTERACTS_WITH]->(b:Gene) WHERE"
    assert read_stored_edges(graph, "ppi") == {("HGNC:1", "HGNC:2"): 0.8, ("HGNC:2", "HGNC:3"): 1}
    assert read_sorted_rows(graph, f"{edges} r.`my papers` IS NOT NULL RETURN a.id, b.id, r.weight, r.`my papers`") == [
        ("HGNC:1", "HGNC:1", 1, [1, 2]),
        ("HGNC:1", "HGNC:2", 0.5, [1, 2]),
    ]
    assert read_sorted_rows(graph, f"{edges} a.id = 'HGNC:2' AND b.id = 'HGNC:3' RETURN r.seen") == [
        (date(2020, 2, 3),)
    ]
    assert read_sorted_rows(graph, f"{edges} r.weight = 0 RETURN a.id, b.id") == [("HGNC:3", "OTHER")]
    assert read_sorted_rows(graph, f"{edges} r.layer IS NULL RETURN a.id, b.id") == [("HGNC:1", "HGNC:3")]
    assert read_sorted_rows(graph, "MATCH (a)-[:LIKE]->(b) RETURN a.id, b.id") == [("HGNC:1", "HGNC:3")]
    assert read_sorted_rows(graph, "MATCH (:Lab)-[r:STUDIES]->(g) RETURN g.id, g.note, r.since") == [
        ("HGNC:1", "mine", 2020)
    ]
    assert read_sorted_rows(graph, "MATCH ()-[r:RANKED]->(g:Gene) WHERE r.checked RETURN g.id") == [("HGNC:3",)]
    # The run ranked both merged nodes, so the lower-priority node OLDA remains.
    assert [node_id for node_id, _ in read_gene_names(graph)] == ["HGNC:1", "HGNC:2", "HGNC:3", "OLDA", "OTHER"]
    assert "://" not in store or read_sorted_rows(graph, "MATCH (g:Favourite) RETURN g.id") == [("HGNC:1",)]


def test_merge_of_conflicting_user_properties_is_rejected(edited_graph, write):
    edited_graph.query("MATCH (g:Gene {id: 'OLDA'}) SET g.note = 'also mine'", write=True)
    with pytest.raises(kg.InputError, match=r"property 'note' differs: (AAA, OLDA|OLDA, AAA)"):
        edited_graph.load(write("hgnc.txt", HGNC))
    assert edited_graph.layers()["name"].tolist() == ["ppi"]


@pytest.mark.slow
def test_replace_preserves_user_properties_of_retained_edges(edited_graph):
    edited_graph.load(make_edge_table("CCC BBB 0.3", "CCC OTHER"), layer="ppi", replace=True)
    assert read_stored_edges(edited_graph, "ppi") == {("BBB", "CCC"): 0.3, ("CCC", "OTHER"): 1}
    query = "MATCH (:Gene {id: 'BBB'})-[r:INTERACTS_WITH]->() RETURN r.seen, r.weight"
    assert read_sorted_rows(edited_graph, query) == [(date(2020, 2, 3), 0.3)]


@pytest.mark.slow
def test_remapping_large_run_uses_bounded_memory(write):
    with kg.open("a.db") as graph:
        graph.load(make_edge_table(*(f"N{n // 20} N{n}" for n in range(1, 6000))), layer="tree")
        before = graph.rank(["N1"], permutations=0)
    table = write("hgnc.txt", "hgnc_id\tsymbol\n" + "".join(f"HGNC:{n + 1}\tN{n}\n" for n in range(6000)))
    assert measure_peak_mib([KGRANK, "load", table, "--store", "a.db"]) < 1500
    after = kg.open("a.db").ranking()
    assert dict(zip(after["name"], after["score"])) == dict(zip(before["id"], before["score"]))
