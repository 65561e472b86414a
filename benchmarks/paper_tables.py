"""Tables 4 and 5 of Zhang et al.'s benchmark, on the nearest public data: `uv run benchmarks/paper_tables.py`."""

import sys
import tempfile
from pathlib import Path

import pandas as pd

import kg

BENCHMARK_DIRECTORY = Path(__file__).parent
DATA = BENCHMARK_DIRECTORY / "../../shared/data/csvd"
METHODS = sys.argv[1:] or ["rwr", "n2v", "diamond", "genepanda", "rwrh", "n2vh", "idlp", "rwr-mh"]

catalog = pd.read_csv(DATA / "gwas_catalog_stroke.tsv.gz", sep="\t")
small_vessel = catalog[(catalog["PUBMEDID"] == 29531354) & catalog["DISEASE/TRAIT"].str.contains("small-vessel")]
confirmed = small_vessel["REPORTED GENE(S)"].str.split(", ").explode().unique()
seeds = DATA / "seed_genes.tsv"

with tempfile.TemporaryDirectory() as directory, kg.open(Path(directory, "csvd.db")) as graph:
    graph.load(BENCHMARK_DIRECTORY / "csvd.toml")
    table_4 = graph.evaluate("seeds", seeds, method=METHODS, holdout="link")
    unlinked = graph.evaluate("seeds", seeds, method=["rwr", "rwrh", "rwr-mh"])
    table_5 = graph.evaluate("gwas", seeds, method=METHODS, confirmed=confirmed)

for title, result, table in (
    ("Table 4: each seed's rank when it is left out", table_4, "seeds"),
    ("The same, when the gene also loses all its disease links", unlinked, "seeds"),
    ("Table 5: the genes of MEGASTROKE's small-vessel hits", table_5, "summary"),
):
    print(f"\n{title}\n{result.tables[table].round(1).to_string(index=False)}\n{result.verdict}")
