"""KGX, Hetionet and PrimeKG files."""

import gzip
import json
import tarfile
from pathlib import Path

import networkx
import pandas as pd
import pytest

import kg
from loaders import read_sources
from loaders.layer import LayerTable
from tests.support.graphs import get_edge_weights


@pytest.fixture
def samples(shared):
    return shared / "data/formats/kg"


def read_layers(*paths, **options):
    return {item.name: item for item in read_sources(paths, **options) if isinstance(item, LayerTable)}


def get_undirected_pairs(table):
    return set(map(frozenset, get_edge_weights(table)))


def test_hetionet_tables_select_layers_by_type_and_relation(samples, caplog):
    files = [samples / "hetionet-v1.0-edges.sif", samples / "hetionet-v1.0-nodes.tsv.gz"]
    rows, selected = pd.read_csv(files[0], sep="\t"), read_layers(*files)
    assert sorted(name.split("_")[1] for name in selected) == ["DaG", "DpS", "DrD", "GcG", "GiG", "GpPW", "GrG"]
    assert "Selected the types gene, phenotype, disease, pathway" in caplog.text
    assert "treats_CtD" in caplog.text
    assert set(get_edge_weights(selected["regulates_GrG"])) == set(
        rows[rows["metaedge"] == "Gr>G"][["source", "target"]].itertuples(index=False)
    )
    assert len(read_layers(*files, type="all")) == 24
    assert set(read_layers(*files, type="compound,disease", relation="CtD,resembles")) == {
        "treats_CtD",
        "resembles_CrC",
        "resembles_DrD",
    }
    with pytest.raises(kg.InputError, match="no relation xyz"):
        read_layers(*files, relation="xyz")


def test_hetionet_json_gives_interaction_edges(samples):
    path = samples / "hetionet-random-subgraph.json.gz"
    rows = [edge for edge in json.loads(gzip.decompress(path.read_bytes()))["edges"] if edge["kind"] == "interacts"]
    assert get_undirected_pairs(read_layers(path)["interacts_GiG"]) == {
        frozenset(str(edge[endpoint][1]) for endpoint in ("source_id", "target_id")) for edge in rows
    }


def test_primekg_gives_one_layer_per_positive_relation(samples):
    rows, tables = (
        pd.read_csv(samples / "primekg_kg.csv.gz", dtype=str),
        read_layers(samples / "primekg_kg.csv.gz", type="all"),
    )
    assert set(tables) == set(rows["relation"]) - {"disease_phenotype_negative"}
    linked = rows[(rows["relation"] == "disease_protein") & (rows["x_type"] == "gene/protein")]
    assert set(get_edge_weights(tables["disease_protein"])) == set(zip(linked["x_id"], linked["y_id"]))


def test_kgx_tsv_jsonl_and_tar_give_the_same_layers(samples, graph):
    files = [samples / "monarch_kg_nodes.tsv.gz", samples / "monarch_kg_edges.tsv.gz"]
    with tarfile.open("kg.tar.gz", "w:gz") as archive:
        for file, part in zip(files, ("nodes", "edges")):
            rows = pd.read_csv(file, sep="\t", dtype=str)
            rows.assign(category=rows["category"].str.split("|")).to_json(f"{part}.jsonl", orient="records", lines=True)
            rows.to_csv(f"kg_{part}.tsv", sep="\t", index=False)
            archive.add(f"kg_{part}.tsv")
    checksums = [
        {name: table.checksum for name, table in read_layers(*paths).items()}
        for paths in (files, ["edges.jsonl", "nodes.jsonl"], ["kg.tar.gz"])
    ]
    assert checksums[0] == checksums[1] == checksums[2]
    assert "causes_gene_disease" in checksums[0]
    graph.load(files)
    assert graph.rank(["OMIM:154700"], permutations=0).iloc[0][["id", "name"]].tolist() == ["HGNC:3603", "FBN1"]
    assert len(read_layers(*samples.glob("kgx_valid*"))) == 1
    with pytest.raises(kg.InputError, match="nodes and the edges together"):
        read_layers(files[1])


def test_negated_edges_and_other_species_are_skipped(write):
    nodes = write(
        "n.tsv",
        "id\tcategory\tin_taxon\n"
        + "".join(
            f"{name}\tbiolink:Gene\tNCBITaxon:{taxon}\n" for name, taxon in zip("ABCmn", [9606] * 3 + [10090] * 2)
        ),
    )
    rows = [
        "A\tbiolink:interacts_with\tB\t",
        "B\tbiolink:interacts_with\tC\tTrue",
        "m\tbiolink:interacts_with\tn\t",
        "A\tbiolink:interacts_with\tm\t",
    ]
    links = write("e.tsv", "\n".join(["subject\tpredicate\tobject\tnegated", *rows]))
    assert get_edge_weights(read_layers(nodes, links)["interacts_with"]) == {("A", "B"): 1}
    assert get_edge_weights(read_layers(nodes, links, species="mouse")["interacts_with"]) == {("m", "n"): 1}


@pytest.mark.slow
def test_exported_subnetwork_round_trips(toy, kgrank):
    toy.load(pd.DataFrame({"from": ["A"], "to": ["<b>&"]}), layer="odd")
    ranking = toy.rank(["A"]).set_index("id")
    for out in ("a.graphml", "a.sif", "a.tsv", "a.jsonl"):
        assert kgrank("subnetwork", "--top", 3, "--out", out).code == 0
    exported = networkx.read_graphml("a.graphml")
    assert set(exported) == {"A", *ranking.groupby("type").head(3).index} >= {"<b>&"}
    assert exported.nodes["A"]["seed"]
    assert exported.nodes["P1"]["score"] == ranking["score"]["P1"]
    expected_pairs = {
        pair
        for table in toy.export().to_layer_tables()
        for pair in get_undirected_pairs(table)
        if pair <= set(exported)
    }
    assert set(map(frozenset, exported.edges())) == expected_pairs
    assert {
        frozenset(line.split("\t")[::2]) for line in Path("a.sif").read_text().splitlines() if "\t" in line
    } == expected_pairs
    for suffix in ("tsv", "jsonl"):
        assert (
            set().union(*map(get_undirected_pairs, read_layers(f"a_nodes.{suffix}", f"a_edges.{suffix}").values()))
            == expected_pairs
        )


def test_kgx_parses_cross_references_in_python_list_syntax(write):
    nodes = "id\tcategory\tname\txref\nMONDO:1\t['biolink:Disease']\tMarfan\t['DOID:14323', 'OMIM:154700']\nHGNC:1\tbiolink:Gene\tFBN1\t\n"
    graph = kg.open()
    graph.load(write("n.tsv", nodes), write("e.tsv", "subject\tpredicate\tobject\nHGNC:1\tbiolink:causes\tMONDO:1\n"))
    assert graph.rank(["OMIM:154700"], permutations=0).run.seeds.id == ["MONDO:1"]
