from tests.support.graphs import make_edge_table


def make_clique_edges(genes):
    return make_edge_table(*(f"{first} {second}" for first in genes for second in genes if first < second))
