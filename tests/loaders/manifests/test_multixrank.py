"""A MultiXrank configuration gives the scores of MultiXrank."""

from pathlib import Path

import multixrank
import numpy as np
import pandas as pd
import pytest
import yaml

import kg

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # MultiXrank's


def assert_scores_match_multixrank(graph, config):
    summary = graph.load(config)
    scores_by_node = (
        multixrank.Multixrank(config=str(config), wdir=str(config.parent)).random_walk_rank().groupby("node")["score"]
    )
    scores = graph.rank(permutations=0).set_index("id")["score"]
    assert len(scores) == scores_by_node.ngroups - len(graph.ranking().run.seeds.id)
    assert (
        np.abs(scores - scores_by_node.agg(lambda values: values.prod() ** (1 / len(values)))[scores.index]).max()
        < 1e-9
    )
    return summary


@pytest.mark.parametrize(
    "name",
    [
        "config_minimal.yml",
        pytest.param("config_full.yml", marks=pytest.mark.slow),
        pytest.param("tuned", marks=pytest.mark.slow),
    ],
)
@pytest.mark.alternate_stores
def test_scores_match_multixrank_on_its_example(graph, name):
    multixrank.Example().write(path="airport")
    config = yaml.load(Path("airport", name.replace("tuned", "config_full.yml")).read_text(), yaml.BaseLoader) | {
        "self_loops": 0
    }
    if name == "tuned":
        config |= {"r": 0.4, "lamb": [["1/2", 0.1, 0.3], [0.4, 0.7, 0.1], [0.1, 0.2, 0.6]]}
        config["multiplex"]["1"] |= {"delta": 0.2, "tau": [0.5, 0.3, 0.2]}
    Path("airport/config.yml").write_text(yaml.safe_dump(config))
    assert_scores_match_multixrank(graph, Path("airport/config.yml").absolute())


def test_scores_match_multixrank_on_genes_diseases_and_drugs(shared):
    def copy_columns(name, columns=(0, 1)):
        rows = pd.read_csv(shared / "data/human" / name, sep="\t", header=None, keep_default_na=False)
        rows[list(columns)].to_csv(file_name := name.split(".")[0] + ".tsv", sep="\t", header=False, index=False)
        return file_name

    multiplex = {
        "gene": ["m01ppi.tsv.gz", "m01complexes.tsv.gz"],
        "disease": ["m02disease_disease_final.tsv.gz"],
        "drug": [
            "m03clinical_drug_interactions.tsv.gz",
            "m03experimental_drug_combinations.tsv",
            "m03predicted_drug_combinations.tsv",
        ],
    }
    config = {
        "seed": "seeds.txt",
        "self_loops": 0,
        "multiplex": {node_type: {"layers": [*map(copy_columns, files)]} for node_type, files in multiplex.items()},
    }
    config["bipartite"] = {
        copy_columns("gene_disease_2020_0.5.gr.gz"): {"source": "gene", "target": "disease"},
        copy_columns("b_drug_protein.tsv.gz"): {"source": "drug", "target": "gene"},
    }
    Path("seeds.txt").write_text("NOTCH3\nHTRA1\nCOL4A1\nDB00945\n")
    Path("config.yml").write_text(yaml.safe_dump(config))
    summary = assert_scores_match_multixrank(kg.open("a.db"), Path("config.yml").absolute())
    assert summary["reasons"][-2:].str.contains("cut: an end is in no layer").all()
