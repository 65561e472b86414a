"""A small HGNC table, and a store that contains it."""

import numpy as np
import pandas as pd

import kg
from tests.support.graphs import read_stored_edges

# Symbol, HGNC number and Entrez ID. Some HGNC numbers collide with another gene's Entrez ID.
GENES = [
    ("TP53", 11998, 7157), ("MDM2", 6973, 4193), ("ATM", 795, 472), ("CHEK2", 16627, 11200), ("BRCA1", 1100, 672),
    ("BRCA2", 1101, 675), ("EGFR", 3236, 1956), ("MYC", 7553, 4609), ("BAX", 959, 581), ("CHAD", 1909, 1101),
    ("S100G", 1436, 795), ("A1BG", 5, 1), ("A2M", 7, 2), ("MT-TP", 7494, 4571), ("TRNP1", 34348, 388610),
    ("XK", 12811, 7504), ("SMN1", 11117, 6606), ("SMN2", 11118, 6607),
]  # fmt: skip
ENTREZ = {symbol: entrez for symbol, _, entrez in GENES}
FORMER = {"XK": "NA", "TRNP1": "TRNP"}
ACCESSIONS = {"SMN1": "Q16637", "SMN2": "Q16637", "TP53": "P04637", "MDM2": "Q00987"}
HGNC = "hgnc_id\tsymbol\tprev_symbol\tentrez_id\tuniprot_ids\n" + "".join(
    f"HGNC:{number}\t{symbol}\t{FORMER.get(symbol, '')}\t{entrez}\t{ACCESSIONS.get(symbol, '')}\n"
    for symbol, number, entrez in GENES
)
RING = pd.DataFrame({"source": list(ENTREZ), "target": np.roll(list(ENTREZ), 1)})


def make_gene_store(directory):
    """A store with the HGNC table, and a ring of its genes."""
    (directory / "hgnc.txt").write_text(HGNC)
    with kg.open(directory / "kgrank.db") as graph:
        graph.load(directory / "hgnc.txt")
        graph.load(RING, layer="ring")
    return directory / "kgrank.db"


def read_symbol_pairs(graph, layer):
    network = graph.export(layer)
    names = dict(zip(network.nodes["id"], network.labels))
    return {frozenset(names[endpoint] for endpoint in pair) for pair in read_stored_edges(graph, layer)}


def parse_pairs(text):
    return {frozenset(pair.split("-", 1)) for pair in text.split()}
