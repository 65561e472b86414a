"""Neo4j graphs that kgrank did not load."""

import neo4j
import pandas as pd


def quote_name(name):
    return "`" + name.replace("`", "``") + "`"


def create_graph(server, nodes, edges):
    """`nodes` is {handle: (labels, properties)}, and each edge is (handle, type, handle, properties)."""
    with neo4j.GraphDatabase.driver(server.uri, auth=("neo4j", server.password)) as driver, driver.session() as session:
        node_ids = {}
        for labels in {tuple(labels) for labels, _ in nodes.values()}:
            rows = [[handle, values] for handle, (node_labels, values) in nodes.items() if tuple(node_labels) == labels]
            cypher = f"UNWIND $rows AS row CREATE (n:{':'.join(map(quote_name, labels))}) SET n = row[1] RETURN row[0], id(n)"
            node_ids |= dict(session.run(cypher, rows=rows).values())
        for link_type in {edge[1] for edge in edges}:
            rows = [[node_ids[a], node_ids[b], values] for a, edge_type, b, values in edges if edge_type == link_type]
            match = "UNWIND $rows AS row MATCH (a) WHERE id(a) = row[0] MATCH (b) WHERE id(b) = row[1]"
            session.run(f"{match} CREATE (a)-[r:{quote_name(link_type)}]->(b) SET r = row[2]", rows=rows).consume()


def read_hetionet(directory):
    files = [directory / "hetionet-v1.0-nodes.tsv.gz", directory / "hetionet-v1.0-edges.sif"]
    verbs = {
        "GiG": "INTERACTS",
        "GcG": "COVARIES",
        "GrG": "REGULATES",
        "DaG": "ASSOCIATES",
        "DrD": "RESEMBLES",
        "DpS": "PRESENTS",
        "GpPW": "PARTICIPATES",
        "DuG": "UPREGULATES",
        "DdG": "DOWNREGULATES",
    }
    nodes = {}
    for handle, name, node_type in pd.read_csv(files[0], sep="\t", keep_default_na=False).to_numpy():
        key = handle.split("::")[1]
        nodes[handle] = (
            [node_type.replace(" ", "")],
            {"identifier": int(key) if node_type == "Gene" else key, "name": name},
        )
    rows = pd.read_csv(files[1], sep="\t").replace({"Gr>G": "GrG"}).to_numpy()
    return (
        files,
        nodes,
        [(a, f"{verbs.get(link_type, 'OTHER')}_{link_type}", b, {}) for a, link_type, b in rows],
        nodes[rows[rows[:, 1] == "GiG"][0, 0]][1]["name"],
    )
