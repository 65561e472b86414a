"""Small tables, and a graph of the genes that they name."""

from pathlib import Path

from tests.support.graphs import make_edge_table
from tests.support.layout_examples import GENES


def write_table(text, name="table.tsv"):
    """Write a TSV file in the working directory. ` / ` delimits rows, a space delimits cells, and `~` is a space."""
    rows = (row.replace(" ", "\t").replace("~", " ") for row in text.split(" / "))
    path = Path(name).absolute()
    path.write_bytes(("\n".join(rows) + "\n").encode())
    return path


def load_gene_path(graph):
    """Load the path graph from GEN1 to GEN7."""
    edges = (f"{source} {target}" for source, target in zip(GENES, [*GENES[1:], "GEN7"]))
    graph.load(make_edge_table(*edges), layer="ppi")
    return graph
