"""Each public format is compared with a naive parser, on a real sample where there is one."""

import csv
import gzip
import json
import re
from pathlib import Path

import networkx
import networkx as nx
import pytest

from kg import InputError
from loaders.sources import read_source
from tests.support.graphs import get_edge_weights, read_stored_edges


@pytest.fixture
def sample(shared):
    return lambda name: shared / "data" / "formats" / name


def read_sample_text(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return file.read()


def read_sample_rows(path, skip=1, delimiter="\t"):
    return [
        line.split(delimiter) for line in read_sample_text(path).splitlines()[skip:] if not line.startswith(("!", "#"))
    ]


def merge_edges(triples, is_undirected=True):
    edges = {}
    for source, target, weight in triples:
        pair = tuple(sorted((source, target))) if is_undirected else (source, target)
        if source != target and weight:
            edges[pair] = max(weight, edges.get(pair, 0))
    return edges


def read_edges(path, **options):
    return get_edge_weights(read_source(path, **options)[0])


def test_string_filters_by_score_channel_and_species(sample):
    path = sample("string/9606.protein.links.detailed.v12.0.txt.gz")
    rows = read_sample_rows(path, delimiter=" ")
    assert read_edges(path) == merge_edges((r[0], r[1], int(r[9]) / 1000) for r in rows)
    high = merge_edges((r[0], r[1], int(r[9]) / 1000) for r in rows if int(r[9]) >= 700)
    assert read_edges(path, min_score=0.7) == read_edges(path, min_score=700, species="human") == high
    assert read_edges(path, channel="experiments,database") == merge_edges(
        (r[0], r[1], max(int(r[6]), int(r[7])) / 1000) for r in rows
    )
    full = sample("string/9606.protein.links.full.v11.0.txt")
    assert read_edges(full, channel="experiments") == merge_edges(
        (r[0], r[1], max(int(r[9]), int(r[10])) / 1000) for r in read_sample_rows(full, 1, " ")
    )
    with pytest.raises(InputError, match="no channel 'experiments'"):
        read_edges(sample("string/9606.protein.links.v12.0.txt"), channel="experiments")
    with pytest.raises(InputError, match="5,000 other species"):
        read_edges(path, species="rat")


def test_biogrid_filters_by_species_and_evidence(sample):
    path = sample("interactions/biogrid.tab3.txt")
    rows = read_sample_rows(path)
    assert read_edges(path) == merge_edges((r[7], r[8], 1) for r in rows if r[15] == r[16] == "9606")
    physical = merge_edges((r[7], r[8], 1) for r in rows if r[15] == r[16] == "559292" and r[12] == "physical")
    assert read_edges(path, species="yeast", evidence="Physical") == physical


def test_mitab_filters_by_score_and_negation(sample, write):
    path = sample("interactions/intact.mitab27.txt")
    rows = [r for r in read_sample_rows(path) if "9606" in r[9] and "9606" in r[10]]
    expected = merge_edges((*(re.split("[:-]", cell)[1] for cell in r[:2]), float(r[14].split(":")[1])) for r in rows)
    assert read_edges(path) == expected
    assert read_edges(path, min_score=0.5) == {pair: weight for pair, weight in expected.items() if weight >= 0.5}
    headerless = write("a.txt", "\n".join("\t".join([*r[:35], str(r[1] == rows[0][1]).lower()]) for r in rows))
    assert set(expected) - set(read_edges(headerless)) == {("O43426", "P49418")}


def test_reactome_keeps_only_protein_pairs(sample):
    path = sample("interactions/reactome.homo_sapiens.interactions.tab-delimited.txt")
    proteins = [r for r in read_sample_rows(path) if r[0].startswith("uniprot") and r[3].startswith("uniprot")]
    assert read_edges(path) == merge_edges((re.split("[:-]", r[0])[1], re.split("[:-]", r[3])[1], 1) for r in proteins)


def test_networkx_edge_list_keeps_weights(shared):
    path = shared / "data/csvd/dsim_mimminer.edgelist.gz"
    assert read_edges(path, between=("phenotype", "phenotype")) == merge_edges(
        networkx.read_edgelist(path).edges(data="weight")
    )
    networkx.write_edgelist(networkx.Graph([("A", "B", {"note": "x, y", "weight": 0.25}), ("B", "C", {})]), "a.txt")
    assert read_edges("a.txt") == {("A", "B"): 0.25, ("B", "C"): 1}


def test_bipartite_rows_in_mixed_orientation_are_swapped(shared):
    path = shared / "data/csvd/gda_disgenet_05.edgelist.gz"
    expected = {
        tuple(sorted(r[:2], key=lambda cell: not cell.startswith("ENSG"))): 1 for r in read_sample_rows(path, 0, " ")
    }
    assert (
        read_edges(path, between=("gene", "phenotype")) == read_edges(path, between=("phenotype", "gene")) == expected
    )


def test_sif_reads_multiple_targets_and_filters_by_relation(write):
    assert read_edges(write("a.sif", "A pp B C\nD\nC pd E\n")) == {("A", "B"): 1, ("A", "C"): 1, ("C", "E"): 1}
    assert read_edges(write("a.sif", "A 1\tbinds to\tB 2\nA 1\tpp\tC\n"), relation="binds to") == {("A 1", "B 2"): 1}


def test_gmt_links_genes_to_sets(sample):
    path = sample("genesets/h.all.v7.0.symbols.gmt")
    assert read_edges(path) == {(gene, r[0]): 1 for r in read_sample_rows(path, 0) for gene in r[2:]}


def test_gaf_filters_by_evidence_and_aspect(sample):
    path = sample("genesets/goa_human.gaf.gz")
    rows = [r for r in read_sample_rows(path) if "NOT" not in r[3] and r[6] != "ND" and r[2]]
    assert read_edges(path) == {(r[2], r[4]): 1 for r in rows}
    assert read_edges(path, exclude_evidence="IEA", aspect="P") == {
        (r[2], r[4]): 1 for r in rows if r[6] != "IEA" and r[8] == "P"
    }
    assert read_edges(path, evidence=["IDA", "IMP"]) == {(r[2], r[4]): 1 for r in rows if r[6] in ("IDA", "IMP")}


def test_rgd_gaf_1_links_genes_to_phenotypes(sample):
    path = sample("disease/rgd_rattus_genes_do")
    (table,) = read_source(path)
    rows = csv.reader(read_sample_text(path).splitlines(), delimiter="\t")
    assert get_edge_weights(table) == {(r[2], r[4]): 1 for r in rows if r[3].lower() not in ("not", "no_association")}
    assert table.between == ("gene", "phenotype")


def test_no_dominant_species_requires_species_option(write):
    line = "DB\t1\t{}\t\tGO:1\tref\tIDA\t\tP\t\t\tgene\ttaxon:{}\t2020\tDB\n"
    path = write("a.gaf", line.format("Abc", 10090) + line.format("Def", 10116))
    with pytest.raises(InputError, match="Select one with `species`"):
        read_edges(path)
    assert read_edges(path, species="Rattus norvegicus") == {("Def", "GO:1"): 1}


def test_hpo_files_drop_negated_rows_and_apply_filters(sample):
    path = sample("hpo/phenotype.hpoa")
    rows = [r for r in read_sample_rows(path, 5) if r[2] != "NOT" and r[10] == "P" and not r[7].startswith("0/")]
    assert read_edges(path) == {(r[0], r[3]): 1 for r in rows}
    assert read_edges(path, database="omim", evidence="PCS") == {
        (r[0], r[3]): 1 for r in rows if r[0][:4] == "OMIM" and r[5] == "PCS"
    }
    path = sample("hpo/genes_to_phenotype.txt")
    assert read_edges(path) == {(r[1], r[2]): 1 for r in read_sample_rows(path) if not r[4].startswith("0/")}
    path = sample("hpo/genes_to_disease.txt")
    assert read_edges(path, evidence="mendelian") == {
        (r[1], r[3]): 1 for r in read_sample_rows(path) if r[2] == "MENDELIAN"
    }


def test_obo_links_terms_to_parents(sample):
    path = sample("hpo/hp.obo.gz")
    stanzas = [stanza for stanza in read_sample_text(path).split("\n\n") if stanza.startswith("[Term]")]
    links = [
        (re.search(r"id: (\S+)", stanza)[1], parent, 1)
        for stanza in stanzas
        for parent in re.findall(r"is_a: (\S+)", stanza)
    ]
    assert read_edges(path) == merge_edges(links, is_undirected=False)  # from each term to its parent


def test_disgenet_versions_3_and_6_keep_scores(sample):
    path = sample("disease/disgenet_v3_curated.tsv")
    assert read_edges(path, min_score=0.75) == merge_edges(
        ((r[1], r[3].upper(), float(r[5])) for r in read_sample_rows(path) if float(r[5]) >= 0.75), False
    )
    path = sample("disease/disgenet_v6_curated.tsv")
    assert read_edges(path) == merge_edges(((r[1], f"UMLS:{r[4]}", float(r[9])) for r in read_sample_rows(path)), False)


@pytest.mark.parametrize(
    "name",
    ["disease/disgenet_v3_curated.tsv", "disease/rgd_rattus_genes_do", "interactions/biogrid.tab3.txt", "interactions/intact.mitab27.txt",
     "hpo/genes_to_disease.txt", "hpo/genes_to_phenotype.txt", "genesets/h.all.v7.0.symbols.gmt"],
)  # fmt: skip
def test_semicolon_delimiter_and_decimal_comma_give_the_same_edges(sample, name):
    rows = list(csv.reader(read_sample_text(sample(name)).splitlines(), delimiter="\t"))
    width = max(map(len, rows))
    with open(saved := name.split("/")[1], "w", encoding="utf-8-sig", newline="") as file:
        for row in [*rows[:3], [], *rows[3:]]:
            cells = [cell.replace(".", ",") if re.fullmatch(r"\d\.\d+", cell) else cell for cell in row]
            csv.writer(file, delimiter=";").writerow(cells + [""] * (width - len(row)))
    assert read_edges(saved) == read_edges(sample(name))


def test_unsupported_option_and_mismatched_format_are_rejected(sample):
    with pytest.raises(InputError, match="`min_score` does not apply to the format biogrid"):
        read_edges(sample("interactions/biogrid.tab3.txt"), min_score=0.5)
    with pytest.raises(InputError, match="this is not disgenet"):
        read_edges(sample("interactions/biogrid.tab3.txt"), format="disgenet")


def test_mitab_reads_listed_and_alternative_ids(write):
    id_cells = [
        ["dip:DIP-328N|refseq:NP_000537|uniprotkb:P04637", "dip:DIP-392N|uniprotkb:Q00987", "-", "-"],
        ["intact:EBI-1", "flybase:FBgn0000490", "uniprotkb:P07713", "-"],
    ]
    text = "".join("\t".join([*row, *"-----", "taxid:9606", "taxid:9606"]) + "\n" for row in id_cells)
    assert set(get_edge_weights(read_source(write("a.txt", text))[0])) == {
        ("P04637", "Q00987"),
        ("FBgn0000490", "P07713"),
    }


def test_obo_skips_imported_terms_and_unescapes_names(write):
    stanzas = [
        'id: MONDO:1\nname: Marfan\\, classic {source="x"} ! a comment\nis_a: MONDO:2 {source="y"} ! disease',
        "id: MONDO:2\nname: disease\nis_a: BFO:1",
        *(f"id: BFO:{number}\nname: thing\nis_a: BFO:0" for number in range(3)),
    ]
    layer, names = read_source(
        write("mondo.obo", "ontology: mondo\n" + "".join(f"\n[Term]\n{stanza}\n" for stanza in stanzas))
    )
    assert layer.between == ("phenotype", "phenotype")
    assert set(get_edge_weights(layer)) == {("MONDO:1", "MONDO:2")}
    assert "Marfan, classic" in set(names.entries["key"])


def test_graphml_gml_and_cx2_round_trip(toy, write, tmp_path):
    written = nx.Graph([("TP53", "MDM2", {"weight": 0.5}), ("MDM2", "ATM", {"weight": 0.25})])
    nx.write_graphml(written, "a.graphml"), nx.write_gml(written, "a.gml")
    aspects = [
        {"CXVersion": "2.0"},
        {"attributeDeclarations": [{"nodes": {"name": {"a": "n"}}, "edges": {"weight": {"v": 0.25}}}]},
        {"nodes": [{"id": 7 + index, "v": {"n": name}} for index, name in enumerate(written)]},
        {"edges": [{"s": 7, "t": 8, "v": {"weight": 0.5}}, {"s": 8, "t": 9}]},
    ]
    for path in ("a.graphml", "a.gml", write("a.cx2", json.dumps(aspects))):
        assert get_edge_weights(read_source(path)[0]) == {("MDM2", "TP53"): 0.5, ("ATM", "MDM2"): 0.25}
    toy.subnetwork(toy.rank(["A"]), out="own.graphml")
    for table in read_source("own.graphml"):
        assert get_edge_weights(table) == read_stored_edges(toy, table.name.removeprefix("own_"))


def test_gmt_accepts_weights_missing_descriptions_and_duplicate_names(write):
    members = {("TP53", "ONE"), ("MDM2", "ONE"), ("BRCA1", "TWO"), ("TP53", "TWO")}
    for text in ("ONE\t\tTP53,1.0\tMDM2,0.5\nTWO\t\tBRCA1,1.0\tTP53,1.0\n", "ONE\tTP53\tMDM2\nTWO\tBRCA1\tTP53\n"):
        assert set(get_edge_weights(read_source(write("a.gmt", text))[0])) == members
    assert "same name (ONE)" in read_source(write("a.gmt", "ONE\tna\tA\nONE\tna\tB\n"))[0].statistics.notes[0]


def test_hpo_2022_header_with_literal_tabs_is_read(write):
    header = "#Format: entrez-gene-id<tab>entrez-gene-symbol<tab>HPO-Term-ID<tab>HPO-Term-Name<tab>Frequency-Raw\n"
    rows = "4854\tNOTCH3\tHP:0002076\tMigraine\t3/4\n2200\tFBN1\tHP:0001166\tArachnodactyly\t0/5\n"
    layer, *_ = read_source(write("genes_to_phenotype.txt", header + rows))
    assert (layer.between, get_edge_weights(layer)) == (("gene", "term"), {("NOTCH3", "HP:0002076"): 1})


def test_string_web_export_supports_channels(write):
    text = "#node1\tnode2\tcoexpression\texperimentally_determined_interaction\tcombined_score\n"
    text += "TP53\tMDM2\t0.1\t0.9\t0.999\nATM\tTP53\t0.8\t0.2\t0.85\n"
    assert get_edge_weights(read_source(write("a.tsv", text))[0]) == {("MDM2", "TP53"): 0.999, ("ATM", "TP53"): 0.85}
    assert get_edge_weights(read_source(Path("a.tsv"), channel="experiments", min_score=0.4)[0]) == {
        ("MDM2", "TP53"): 0.9
    }
