"""Node attributes and annotation layers in both stores, and their exclusion from the default selection."""

import numpy as np
import pandas as pd
import pytest

import kg
from loaders.sources import read_source
from tests.support.graphs import get_edge_weights, get_scores, make_edge_table

VALUES = "gene\tloeuf\tmis z\tscore\tnote\nA\t0.2\t3.5\t1\tx\nB\t0.9\tNA\t2\ty\nZ\t0.1\t-1\t3\tz\n"
TISSUES = "gene\tLiver\tBrain - Cortex\nA\t9\t0.5\nB\t7\t0\nC\t5\t8\nD\t0\t8\nE\t6\t1\nY\t1\t1\n"
HGNC = "hgnc_id\tsymbol\tprev_symbol\tensembl_gene_id\nHGNC:1\tA\t\tENSG00000000001\nHGNC:2\tB\tZ\tENSG00000000002\n"


def read_property(graph, name):
    rows = graph.query(f"MATCH (g:Gene) WHERE g.{name} IS NOT NULL RETURN g.id AS id, g.{name} AS value")
    return dict(rows.to_numpy().tolist())


def test_scalar_attributes_become_node_properties_and_matrices_do_not(toy, write):
    report = toy.load(write("mine.tsv", VALUES), format="attributes")
    toy.load(write("tissues.tsv", TISSUES), format="expression")
    assert any("'mis z' to mis_z, 'score' to mine_score" in notice for notice in report.notices)
    assert read_property(toy, "loeuf") == {"A": 0.2, "B": 0.9, "Z": 0.1}
    assert read_property(toy, "mis_z") == {"A": 3.5, "Z": -1}
    assert toy.query("attributes").groupby("source")["is_property"].sum().to_dict() == {"mine": 3, "tissues": 0}
    toy.query("MATCH (g:Gene {id: 'B'}) SET g.loeuf = 0.5", write=True)
    scalars, tissues = toy.export().attributes
    assert scalars.values["loeuf"].dropna().to_dict() == {"A": 0.2, "B": 0.5, "Z": 0.1}
    assert tissues.values["Liver"].dropna().to_dict() == {"A": 9, "B": 7, "C": 5, "D": 0, "E": 6}
    assert toy.load("mine.tsv", format="attributes")["status"].item() == "unchanged"

    toy.query("MATCH (g:Gene {id: 'B'}) SET g.loeuf = 0.9", write=True)
    toy.load(write("mine.tsv", "gene\tloeuf\nC\t0.3\n"), format="attributes", replace=True)
    assert read_property(toy, "loeuf") == {"C": 0.3}
    toy.drop("mine", "tissues")
    genes = toy.query("MATCH (g:Gene) RETURN g")["g"]
    assert {key for gene in genes for key in gene} == {"id", "kgrank"}
    assert len(genes) == 8


@pytest.mark.parametrize("table_first", [True, False])
def test_attributes_are_remapped_by_identifier_tables_in_any_load_order(graph, write, table_first):
    matrix = "#1.2\n2\t2\nName\tDescription\tLiver\tLung\nENSG00000000001.4\tOLD\t1\t2\nENSG00000000002.1\tB\t3\t4\n"
    steps = [
        lambda: graph.load(write("hgnc.tsv", HGNC)),
        lambda: graph.load(write("mine.tsv", VALUES), format="attributes"),
        lambda: graph.load(write("gtex.gct", matrix), write("ppi.tsv", "A\tB\n")),
    ]
    for step in steps if table_first else steps[::-1]:
        step()
    assert read_property(graph, "loeuf") == {"HGNC:1": 0.2, "HGNC:2": 0.9}  # the row of B's current symbol has priority
    assert read_property(graph, "mis_z") == {"HGNC:1": 3.5}
    assert graph.export().attributes[0].values["Lung"].to_dict() == {"HGNC:1": 2, "HGNC:2": 4}
    assert graph.query("MATCH (g:Gene) RETURN count(*)").iloc[0, 0] == 2


def test_attribute_load_is_atomic_and_preserves_user_property(toy, write):
    if "://" not in toy.store.location:
        toy.query("ALTER TABLE Gene ADD loeuf DOUBLE", write=True)
    toy.query("MATCH (g:Gene {id: 'A'}) SET g.loeuf = 7.0", write=True)
    with pytest.raises(kg.InputError, match=r"bad\.tsv:4: .*'x'"):
        toy.load(write("mine.tsv", VALUES), write("bad.tsv", "gene\tz\nA\t1\nB\t2\nC\tx\n"), format="attributes")
    assert not toy.export().attributes
    toy.load("mine.tsv", format="attributes")
    assert read_property(toy, "mine_loeuf")["A"] == 0.2
    toy.drop("mine")
    assert read_property(toy, "loeuf") == {"A": 7}


@pytest.mark.slow
def test_attributes_and_annotations_do_not_change_default_ranking(toy, write):
    before = toy.rank(["A"], permutations=20)
    toy.load(write("mine.tsv", VALUES), format="attributes")
    toy.load(write("sets.gmt", "one\t-\tA\tG\tQ\n"), write("go.tsv", "gene\tterm\nA\tGO:0000001\nE\tGO:0000001\n"))
    pd.testing.assert_frame_equal(toy.rank(["A"], permutations=20), before)
    assert get_scores(kg.rank(toy.export(), ["A"])) == get_scores(before)
    assert "Q" in set(toy.rank(["A"], layer=["ppi", "sets"])["id"])
    assert set(toy.rank(["GO:0000001"]).top(2).query("type == 'gene'")["id"]) == {"A", "E"}
    toy.load(make_edge_table("G T1", "H T1"), layer="included", between=("gene", "term"), annotation=False)
    assert "included" in toy.rank(["A"]).run.layers


def test_within_ranks_on_the_induced_subnetwork(toy, write):
    toy.load(write("tissues.tsv", TISSUES), format="expression")
    layers = {
        "ppi": make_edge_table("A B 0.9", "B C 0.4"),
        "pathways": make_edge_table("A C", "B E"),
        "links": make_edge_table("A P1", "B P1"),
    }
    layers["similar"] = make_edge_table("P1 P2", "P2 P3", "P3 P4")
    subnetwork = kg.Network.from_edges(layers, between={"links": ("gene", "phenotype"), "similar": ("phenotype",) * 2})
    expected = get_scores(kg.rank(subnetwork, ["A"]))
    for within in (["A", "B", "C", "E"], write("liver.txt", "A\nB\nC\nE\nY\n"), "liver >= 5"):
        assert get_scores(toy.rank(["A"], within=within, name="liver")) == pytest.approx(expected)
    assert get_scores(toy.repeat("liver")) == pytest.approx(expected)
    assert len(toy.explain("C", run="liver"))
    with pytest.raises(kg.InputError, match="'Lung'"):
        toy.rank(["A"], within="Lung > 1")


def test_gnomad_v2_and_v4_layouts_give_the_same_properties(shared, write):
    path = shared / "data/evidence/gnomad_v2.1_constraint_canonical.tsv.gz"
    (old,) = read_source(path)
    expected = (
        pd.read_csv(path, sep="\t", keep_default_na=False, na_values=["NA", "NaN"])
        .groupby("gene")["oe_lof_upper"]
        .mean()
    )
    assert np.allclose(old.values["oe_lof_upper"], expected[old.values.index], equal_nan=True)
    assert len(old.values) > 19_000
    rows = [
        "gene gene_id transcript canonical mane_select lof_hc_lc.pLI lof.oe_ci.upper lof.oe_ci.upper_rank lof.pLI mis.z_score",
        "AAA 11 NM_1.1 true true 0.5 0.3 NA 0.9 2",
        "AAA ENSG00000000011 ENST00000000001 true true 0.5 0.25 40 0.9 2",
        "AAA ENSG00000000011 ENST00000000002 false false 0.5 1.5 NA 0.1 0",
    ]
    (new,) = read_source(write("v4.tsv", "\n".join(rows).replace(" ", "\t")))
    assert new.values.to_dict("index") == {"AAA": {"oe_lof_upper": 0.25, "pLI": 0.9, "mis_z": 2}}


def test_mouse_phenotypes_map_to_human_orthologs_and_sssom_links_terms(shared, write):
    report, mappings = (
        shared / "data/evidence" / name for name in ("HMD_HumanPhenotype_2018.rpt.gz", "mp_hp_mgi_all.sssom.tsv.gz")
    )
    models = (
        "x\tx\tMGI:1\tB6\tMP:0000001\t9\tMGI:1917115\tMGI:3\nx\tx\tMGI:1\tB6\tMP:0000002\t9\tMGI:1917115|MGI:5\tMGI:3\n"
    )
    for orthologs in (report, write("now.rpt", "A1CF\t29974\tA1cf\tMGI:1917115\tMP:0003631, MP:0005387\t\n")):
        assert get_edge_weights(read_source(write("MGI_GenePheno.rpt", models), through=orthologs)[0]) == {
            ("A1CF", "MP:0000001"): 1
        }
        assert ("A1CF", "MP:0005387") in get_edge_weights(read_source(orthologs)[0])
    rows = pd.read_csv(mappings, sep="\t", comment="#", usecols=["object_id", "subject_id"])
    assert set(get_edge_weights(read_source(mappings)[0])) == set(zip(rows["object_id"], rows["subject_id"]))
