"""`rwr-mh` on the same held-out links, with STRING and HPO layers added to the standard network."""

import kg

from .harness import create_temp_directory
from .learned import format_metric_cells
from .workload import HUMAN_MANIFEST, SHARED

DATA = SHARED / "data"
ADDED_LAYERS = {
    "nothing": [],
    "STRING": ["string"],
    "HPO disease similarity": ["hpo_similarity"],
    "both": ["string", "hpo_similarity"],
    "both, and HPO's terms as nodes": ["string", "hpo_similarity", "disease_terms", "hp"],
}


def main() -> None:
    print("\n| Added | Held-out link: median | top 20 | Held-out gene: median | top 20 |\n|---|---|---|---|---|")
    with create_temp_directory() as directory, kg.open(directory / "a.db") as graph:
        graph.load(DATA / "csvd/hgnc_ids.tsv.gz")
        standard_layers = graph.load(HUMAN_MANIFEST)["layer"].tolist()
        graph.load(DATA / "csvd/string_v12_entrez.tsv.gz", layer="string")
        annotations, ontology = DATA / "human/phenotype.hpoa.gz", DATA / "human/hp.obo.gz"
        graph.build("semantic", annotations, layer="hpo_similarity", ontology=ontology, database="OMIM", neighbours=10)
        graph.load(annotations, layer="disease_terms", database="OMIM")
        graph.load(ontology)
        for name, layers in ADDED_LAYERS.items():
            summaries = (
                graph.evaluate("links", layer=standard_layers + layers, holdout=holdout).summary.iloc[0]
                for holdout in ("link", "gene")
            )
            print(f"| {name} | {' | '.join(map(format_metric_cells, summaries))} |", flush=True)
