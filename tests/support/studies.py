"""A small association study with known causal genes."""

import numpy as np
import pandas as pd

CAUSAL = [f"G{25 * chromosome + 11}" for chromosome in range(12)]


def make_gene_positions():
    """Twelve chromosomes of 25 genes, 200 kb apart."""
    numbers = np.arange(300)
    starts = 1_000_000 + 200_000 * (numbers % 25)
    return pd.DataFrame(
        {"gene": [f"G{n}" for n in numbers], "chr": 1 + numbers // 25, "start": starts, "stop": starts + 20_000}
    )


def make_study():
    """The causal gene's neighbour has the smaller p-value at a third of the loci."""
    rows = make_gene_positions().assign(p=np.random.default_rng(0).uniform(0.01, 1, 300)).set_index("gene")
    for number, gene in enumerate(CAUSAL):
        rows.loc[[gene, f"G{int(gene[1:]) + 1}"], "p"] = [1e-9, 1e-8] if number % 3 else [1e-8, 1e-9]
    return rows.reset_index()
