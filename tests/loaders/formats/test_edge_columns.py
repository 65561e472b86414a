"""An edge table is read correctly or rejected, whatever the order and names of its columns."""

import io
import random
import re
import shlex
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kg
from loaders import Identifiers, KnownNodes, check_node_types, read_sources, translate_layer
from loaders.sources import read_source
from tests.support.graphs import get_edge_weights, read_stored_edges
from tests.support.hgnc_genes import (
    ENTREZ,
    HGNC,
    RING,
    parse_pairs,
)


@pytest.fixture(scope="module")
def gene_items(tmp_path_factory):
    """The HGNC vocabulary and the ring layer, in memory."""
    (path := tmp_path_factory.mktemp("hgnc") / "hgnc.txt").write_text(HGNC)
    return read_source(path) + read_source(RING, "ring")


ENDPOINT_NAMES = [
    ("source", "target"), ("from", "to"), ("Gene A", "Gene B"), ("gene1", "gene2"), ("TF", "Target"), ("bait", "prey"),
    ("protein_a", "protein_b"), ("node1", "node2"), ("SYMBOL_1", "SYMBOL_2"), ("regulator", "regulated"),
]  # fmt: skip
ANNOTATIONS = {
    "evidence": lambda rng: rng.choice(["IEA", "IDA", "TAS"]),
    "mode": lambda rng: rng.choice(["Activation", "Repression"]),
    "pmid": lambda rng: rng.randrange(10**7, 4 * 10**7),
    "year": lambda rng: rng.randrange(1995, 2025),
    "taxid": lambda rng: 9606,
    "database": lambda rng: rng.choice(["BioGRID", "IntAct"]),
    "comment": lambda rng: rng.choice(["seen in two screens", "from a review", "weak signal"]),
    "reference": lambda rng: f"PMID:{rng.randrange(10**7, 4 * 10**7)}",
}


def make_random_table(rng):
    """A random table's text, its edges, its load options, and whether its header has conventional names."""
    is_bipartite, uses_entrez, is_weighted = rng.random() < 0.3, rng.random() < 0.25, rng.random() < 0.5
    symbols = [*ENTREZ][:9] + [f"ZNF{number}" for number in range(100, 130)]
    nodes = (
        [str(ENTREZ.get(symbol, 7000 + 13 * index)) for index, symbol in enumerate(symbols)] if uses_entrez else symbols
    )
    diseases = [f"OMIM:{100_000 + 977 * number}" for number in range(20)]
    count = rng.choice([6, 30, 300])
    rows = {
        (rng.choice(nodes), rng.choice(diseases)) if is_bipartite else tuple(sorted(rng.sample(nodes, 2)))
        for _ in range(count)
    }
    rows = sorted(rows) if rng.random() < 0.5 else rng.sample(sorted(rows), len(rows))
    expected = {row: round(rng.uniform(0.1, 0.99), 3) if is_weighted else 1.0 for row in rows}
    names = rng.choice([("gene", "disease"), ("gene_id", "disease_id")]) if is_bipartite else rng.choice(ENDPOINT_NAMES)
    columns = dict(zip(names, zip(*rows)))
    if is_weighted:
        columns[rng.choice(["weight", "score", "confidence"])] = list(expected.values())
    for name in rng.sample(sorted(ANNOTATIONS), rng.randrange(4)):
        columns[name] = [ANNOTATIONS[name](rng) for _ in rows]
    table = pd.DataFrame(columns)[rng.sample(list(columns), len(columns))]
    if rng.random() < 0.4:
        table.insert(0, rng.choice(["", "index", "id"]), np.arange(len(rows)) + rng.randrange(2))
    header = rng.choice(["conventional", "conventional", "arbitrary", "numbered", "none"])
    if header == "arbitrary":
        table.columns = rng.sample(["foo", "bar", "qux", "thing", "stuff", "other", "blah", "misc"], table.shape[1])
    elif header == "numbered":
        table.columns = [f"V{number + 1}" for number in range(table.shape[1])]
    text = table.to_csv(sep=rng.choice("\t,;"), index=False, header=header != "none")
    if header == "conventional" and table.columns[0]:
        text = rng.choice(["", "#", "Supplementary table 2\n\n"]) + text
    return text, expected, {"between": ("gene", "phenotype")} if is_bipartite else {}, header == "conventional"


@pytest.mark.parametrize("seeds", [range(30), pytest.param(range(30, 150), marks=pytest.mark.slow)], ids=str)
def test_random_column_layout_is_read_correctly_or_rejected(write, seeds):
    outcomes = Counter()
    for seed in seeds:
        text, expected, options, is_conventional = make_random_table(random.Random(seed))
        try:
            edges = get_edge_weights(read_source(write("table.txt", text), **options)[0])
        except kg.InputError as error:
            assert not is_conventional, f"{error}\n{text[:400]}"
            outcomes["rejected"] += 1
        else:
            swapped = {(target, source): weight for (source, target), weight in edges.items()}
            assert expected == edges or (options and not is_conventional and expected == swapped), text[
                :400
            ]  # check_types rejects swapped columns
            outcomes["conventional" if is_conventional else "read"] += 1
    assert outcomes["read"] > outcomes["rejected"] / 2 > 0
    assert outcomes["conventional"] > 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("TF\tTarget\tSource\nTP53\tMDM2\tTRRUST\nMYC\tBAX\tENCODE\n", "TP53-MDM2 MYC-BAX"),
        ("TF\tMode\tTarget\nMYC\tActivation\tBAX\nMYC\tRepression\tATM\n", "MYC-BAX MYC-ATM"),
        ("tf,confidence,target,mor\nTP53,A,MDM2,1\nMYC,B,BAX,-1\n", "TP53-MDM2 MYC-BAX"),
        ("a_symbol\ta_id\tb_symbol\tb_id\nMYC\t4609\tBAX\t581\nTP53\t7157\tATM\t472\n", "MYC-BAX TP53-ATM"),
        ("4609\tMYC\tBAX\n7157\tTP53\tATM\n", "MYC-BAX TP53-ATM"),
        ("hgnc_id_1,hgnc_id_2\n1101,795\n", "BRCA2-ATM"),
        ("0,1,2\n7157,4193,0.9\n472,11200,0.7\n", "TP53-MDM2 ATM-CHEK2"),
        ("1\t7157\t4193\n2\t7157\t11200\n3\t4609\t1956\n", "TP53-MDM2 TP53-CHEK2 MYC-EGFR"),
        ('"from","to"\n"TP53","MDM2"\n"TP53",NA\nnan,"ATM"\n', "TP53-MDM2"),
        ("source\ttarget\tweight\n7157\t4193\t1\n1.01E+08\t472\t1\nTotal\t\t2\n", "TP53-MDM2"),
        ("ALPHA\tOMEGA\nTP53\tMDM2\nMYC\tBAX\nATM\tEGFR\n", "TP53-MDM2 MYC-BAX ATM-EGFR"),
        ("A\tB\nTP53\tMDM2\nMYC\tBAX\n", "TP53-MDM2 MYC-BAX"),
        ("BRCA1\tBRCA2\nTP53\tMDM2\nMYC\tBAX\nATM\tEGFR\n", "BRCA1-BRCA2 TP53-MDM2 MYC-BAX ATM-EGFR"),
        (
            '"MY TABLE",""\n"++++","++++"\n"this","that"\n"++++","++++"\n"TP53","MDM2"\n"MYC","BAX"\n',
            "TP53-MDM2 MYC-BAX",
        ),
        ("regulator\ttargets\nTP53\tMDM2;BAX\nMYC\t['ATM', 'EGFR']\n", "TP53-MDM2 TP53-BAX MYC-ATM MYC-EGFR"),
        (",TP53,MDM2,ATM\nTP53,0,1,1\nMDM2,1,0,0\nATM,1,0,0\n", "TP53-MDM2 TP53-ATM"),
        ("SUID,interaction,name,weight\n101,pp,TP53 (pp) MDM2,0.9\n", "TP53-MDM2"),
        ("P04637\tQ16637\n", "TP53-SMN1 TP53-SMN2"),
    ],
)
def test_endpoint_columns_are_inferred(gene_items, write, text, expected):
    (resolve_nodes := KnownNodes()).add_items(gene_items)
    identifiers = Identifiers(gene_items[:1])
    (table,) = read_sources([write("new.txt", text)], None, resolve_nodes)
    table, ring = (translate_layer(layer, {"gene": identifiers}) for layer in (table, gene_items[1]))
    check_node_types([table], ring.ids)
    assert {frozenset(identifiers.names[list(pair)]) for pair in get_edge_weights(table)} == parse_pairs(expected)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.tsv",
            "TP53\tMDM2\tATM\nMYC\tBAX\tEGFR\n",
            r"endpoint columns are ambiguous.* 1 \(TP53, MYC\), 2 \(MDM2, BAX\), 3 ",
        ),
        ("a.tsv", "entrez_id\tgene_symbol\n7157\tTP53\n472\tATM\n", "identify the same node"),
        ("a.tsv", "TP53\tMDM2\t21873635\nMYC\tBAX\t16189514\n", "weight column is ambiguous"),
        ("a.tsv", "gene\ts1\ts2\ts3\nTP53\t1.5\t2\t3\nATM\t2.5\t1\t0\n", "a matrix of numbers"),
        ("a.tsv", "<!DOCTYPE html>\n<html> <body> Not found </body> </html>", "web page|HTML"),
        ("a.tsv", "version https://git-lfs.github.com/spec/v1\noid sha256:12\nsize 5\n", "Git LFS"),
        ("a.txt", "##fileformat=VCFv4.2\n#CHROM\tPOS\n1\t5\n", "VCF"),
        ("a.fa", ">sp|P04637|P53_HUMAN one\nMEEPQSDPSVEPPLSQETFSDLWKLL\n", "FASTA"),
        ("a.xml", '<?xml version="1.0" encoding="UTF-8"?>\n<entrySet/>', "XML"),
        ("a.rds", "", "R data"),
        ("flist.tsv", "layers/ppi.tsv\tppi\t1\n", "a list of layers"),
    ],
)
def test_rejected_table_error_names_the_cause(genes, write, name, text, message):
    with pytest.raises(kg.InputError, match=message):
        genes.load(write(name, text))


def test_columns_option_from_error_message_loads_the_table(kgrank, write):
    path = write("a.csv", "pvalue,tf,kind,target\n0.01,TP53,up,MDM2\n0.2,MYC,down,BAX\n")
    advice = re.search(r"Pass (--columns \S+)", kgrank("load", path).err)[1]
    assert kgrank("load", path, *shlex.split(advice)).code == 0
    assert read_stored_edges(kg.open(), "a") == {("MDM2", "TP53"): 1, ("BAX", "MYC"): 1}


def test_preview_shows_column_roles_and_stores_nothing(kgrank, store, write):
    outcome = kgrank("load", write("a.tsv", "pmid\tdisease\tgene\n123\tOMIM:154700\tFBN1\n"), "--preview")
    assert (
        "column 'disease' as phenotype, column 'gene' as gene, as in (OMIM:154700, FBN1); not used: pmid" in outcome.err
    )
    assert outcome.table["status"].item() == "would be loaded"
    assert kg.open().layers().empty
    assert not Path(store).exists()


def test_shared_edge_cases_load_except_the_invalid_ones(kgrank, shared):
    index = pd.read_csv(io.StringIO((shared / "cases/INDEX.tsv").read_text()), sep="\t", quoting=3)
    rejected = set()
    for file, command in index[index["command"].str.endswith("new.db")][["file", "command"]].to_numpy():
        arguments = [
            shared / "cases" / argument if argument == file else argument for argument in shlex.split(command)[1:-2]
        ]
        if kgrank(*arguments, "--store", f"{file}.db").code:
            rejected.add(file)
    assert rejected == {
        "edges_rownames_no_header.tsv",
        "rwrtoolkit_flist.tsv",
        "edges_funcoup.tsv",
        "matrix_gene_length.tsv",
    }
