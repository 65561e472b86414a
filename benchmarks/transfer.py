"""Loading into Neo4j and exporting, against direct use of the driver. The runs are interleaved on one warm server."""

import subprocess
import sys
from collections import defaultdict
from statistics import median

import kg

from .harness import measure_seconds, print_timing, start_neo4j
from .workload import HUMAN_MANIFEST

PEERS = {"load": "`UNWIND`, `MATCH`, `MERGE`", "export": "a record per edge, `to_df`"}


def main() -> None:
    times = defaultdict(list)
    with start_neo4j() as server, kg.open(server.uri) as graph:
        for _ in range(4):
            for client in ("kgrank", "plain", "rust"):
                graph.query("MATCH ()-[r]->() CALL (r) { DELETE r } IN TRANSACTIONS", write=True)
                graph.query("MATCH (n) DELETE n", write=True)
                if client == "kgrank":
                    times["load", client].append(measure_seconds(lambda: graph.load(HUMAN_MANIFEST), 1, warmups=0))
                    times["export", client].append(measure_seconds(graph.export, 3, warmups=0))
                    continue
                for operation in PEERS:
                    command = [sys.executable, "-m", "benchmarks.plain_driver", operation, client]
                    times[operation, client].append(float(subprocess.check_output(command)))
    for operation, peer in PEERS.items():
        kgrank_seconds, plain, rust = (median(times[operation, client][1:]) for client in ("kgrank", "plain", "rust"))
        print_timing(f"Neo4j {operation}", kgrank_seconds, peer, plain)
        print_timing(f"Neo4j {operation}", kgrank_seconds, "the same, with `neo4j-rust-ext`", rust)
