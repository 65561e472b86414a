"""A baseline that uses the Neo4j driver directly, in a separate process. `load|export [rust]` prints the seconds."""

import os
import sys
import time

if "rust" not in sys.argv:
    sys.modules["neo4j._rust"] = None  # as after a plain `pip install neo4j`

import neo4j

from kg.store.schema import format_label, get_relationship_type
from loaders.sources import read_source

from .workload import HUMAN_MANIFEST


def load_network(session: neo4j.Session) -> None:
    for table in read_source(HUMAN_MANIFEST):
        for node_type, ids in table.ids.items():
            session.run(f"UNWIND $ids AS id MERGE (:{format_label(node_type)} {{id: id}})", ids=ids.tolist()).consume()
        rows, (source, target) = table.to_pairs().to_dict("records"), map(format_label, table.between)
        for start in range(0, len(rows), 10_000):
            session.run(
                f"UNWIND $rows AS row MATCH (a:{source} {{id: row.source}}), (b:{target} {{id: row.target}}) "
                f"MERGE (a)-[r:{get_relationship_type(table.between)} {{layer: $layer}}]->(b) "
                "SET r.weight = row.weight",
                rows=rows[start : start + 10_000],
                layer=table.name,
            ).consume()


def export_network(session: neo4j.Session) -> None:
    session.run("MATCH (a)-[r]->(b) RETURN a.id, b.id, r.layer, r.weight").to_df()


driver = neo4j.GraphDatabase.driver(os.environ["KGRANK_STORE"], auth=("neo4j", os.environ["NEO4J_PASSWORD"]))
with driver, driver.session(database="neo4j") as session:
    start = time.perf_counter()
    {"load": load_network, "export": export_network}[sys.argv[1]](session)
    print(time.perf_counter() - start)
