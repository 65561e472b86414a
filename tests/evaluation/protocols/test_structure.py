import networkx
import pytest

import kg
from tests.support.graphs import make_mixed_layers, make_mixed_network


def test_network_statistics_match_networkx(write):
    layers = make_mixed_layers()
    union = networkx.Graph(
        [
            pair
            for name in ("ppi", "pathways")
            for pair in layers[name][["source", "target"]].to_numpy().tolist()
            if pair[0] != pair[1]
        ]
    )
    members = ["G1", "G2", "G7", "G8"]
    tables = kg.evaluate(
        make_mixed_network(), "network", ["G3", "G9"], gene_sets=write("a.gmt", "\t".join(["S", "na", *members]))
    ).tables
    centralities = [
        dict(union.degree),
        networkx.eigenvector_centrality_numpy(union),
        networkx.betweenness_centrality(union),
        networkx.closeness_centrality(union),
        networkx.clustering(union),
    ]
    assert tables["centralities"].set_index("seed").loc["G9"].tolist() == pytest.approx(
        [centrality["G9"] for centrality in centralities]
    )
    assert tables["distances"].set_index("seed").loc["G3", "G9"] == networkx.shortest_path_length(union, "G3", "G9")
    assert tables["modularity"]["modularity"].item() == pytest.approx(
        networkx.community.modularity(union, [members, set(union) - set(members)])
    )
    assert abs(tables["modularity"]["random"].item()) < 0.01
    assert tables["degrees"]["genes"].sum() == len(union)
    shared_edges = tables["overlaps"].set_index(["first", "second"])["shared_edges"]["pathways", "ppi"]
    assert shared_edges == tables["summary"].set_index("layer")["edges"][["pathways", "ppi"]].sum() - len(union.edges)
