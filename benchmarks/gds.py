"""The whole `kgrank rank` process on Neo4j against the same walks in Neo4j's Graph Data Science library."""

import os
import shutil

import numpy as np

import kg
from scripts.neo4j_server import Neo4jServer, fetch_jars

from .harness import KGRANK, create_temp_directory, measure_seconds, print_timing, run_command
from .workload import HUMAN_MANIFEST, SEED_ARGUMENTS

GDS_ARTIFACTS = ("proc", "opengds-extension", "open-write-services", "open-model-catalog")
WALK_COUNT = 100
PROJECT_QUERY = """
CALL gds.graph.project('merged', ['Gene', 'Phenotype'], {
    INTERACTS_WITH: {orientation: 'UNDIRECTED'}, SIMILAR_TO: {orientation: 'UNDIRECTED'},
    ASSOCIATED_WITH: {orientation: 'UNDIRECTED'}
}) YIELD nodeCount RETURN nodeCount
"""
# The scores are neither ranked nor sent to the client.
WALK_QUERY = """
MATCH (n:Gene) WHERE n.id IN $ids WITH collect(n) AS seeds
CALL gds.pageRank.stats('merged', {sourceNodes: seeds, dampingFactor: 0.3, tolerance: 1e-10, concurrency: 2})
YIELD ranIterations RETURN ranIterations
"""


def main() -> None:
    with create_temp_directory() as home:
        jars = fetch_jars("gds-2.13.9", *(f"org.neo4j.gds:{artifact}:2.13.9" for artifact in GDS_ARTIFACTS))
        shutil.copytree(jars, home / "plugins", ignore=shutil.ignore_patterns("*slf4j*"))
        with Neo4jServer(home, heap="2g", settings={"dbms.security.procedures.unrestricted": "gds.*"}) as server:
            os.environ.update(server.environment)
            with kg.open() as graph:
                graph.load(HUMAN_MANIFEST)
                graph.query(PROJECT_QUERY, write=True)
                genes, rng = graph.export().ids["gene"], np.random.default_rng(0)

                def run_walk() -> None:
                    graph.query(WALK_QUERY, {"ids": rng.choice(genes, 12).tolist()}, write=True)

                walk_seconds = measure_seconds(run_walk, WALK_COUNT, warmups=20)
            elapsed = measure_seconds(lambda: run_command([KGRANK, "rank", *SEED_ARGUMENTS]), warmups=2)
    peer = f"1,000 `gds.pageRank` walks ({WALK_COUNT}, scaled)"
    print_timing("`kgrank rank`, Neo4j", elapsed, peer, 1000 * walk_seconds)
