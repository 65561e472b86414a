"""A generated graph with Hetionet's numbers of nodes and edges, loaded whole and ranked on both stores."""

import numpy as np
import pandas as pd

from .harness import KGRANK, create_temp_directory, measure_command, start_neo4j

NODES = {
    "G": ("Gene", 20945),
    "D": ("Disease", 137),
    "A": ("Anatomy", 402),
    "C": ("Compound", 1552),
    "S": ("Symptom", 438),
}
NODES |= {"BP": ("Biological Process", 15656), "PW": ("Pathway", 1822), "SE": ("Side Effect", 6079)}
EDGES = {"G i G": 147164, "G c G": 61690, "G r> G": 265672, "D a G": 12623, "D u G": 15354, "D r D": 543, "D p S": 3357}
EDGES |= {
    "A e G": 526407,
    "A u G": 200088,
    "G p BP": 730292,
    "G p PW": 84372,
    "C b G": 51429,
    "C c SE": 138944,
    "C r C": 12262,
}


def main() -> None:
    rng = np.random.default_rng(0)
    ids = {key: np.array([f"{name}::{index}" for index in range(count)]) for key, (name, count) in NODES.items()}

    def sample_nodes(abbreviation: str, count: int) -> np.ndarray:
        probabilities = np.arange(20, len(ids[abbreviation]) + 20) ** -0.5
        return rng.choice(ids[abbreviation], count, p=probabilities / probabilities.sum())

    edges = []
    for metaedge, count in EDGES.items():
        first, _, second = metaedge.split()
        sources, targets = sample_nodes(first, 2 * count), sample_nodes(second, 2 * count)
        rows = pd.DataFrame({"source": sources, "metaedge": metaedge.replace(" ", ""), "target": targets})
        edges.append(rows.drop_duplicates().head(count))
    with create_temp_directory() as directory, start_neo4j() as server:
        pd.concat(edges).to_csv(directory / "edges.sif", sep="\t", index=False)
        for label, store in (("embedded", directory / "a.db"), ("Neo4j", server.uri)):
            for arguments in (
                ["load", directory / "edges.sif", "--type", "all"],
                ["rank", "Gene::100", "Gene::200", "Disease::5"],
            ):
                warmups = 1 if arguments[0] == "rank" else 0
                elapsed, memory = measure_command([KGRANK, *arguments, "--store", store], warmups)
                title = f"`{arguments[0]}`, 47,031 nodes and 2.25M edges, {label} ({memory} MiB)"
                print(f"| {title} | {elapsed:.3g} s | | | |", flush=True)
