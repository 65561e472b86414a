"""Seeds from a table of gene statistics, from Cypher and from standard input."""

import subprocess

import pytest

import kg
from tests.support.environment import KGRANK
from tests.support.graphs import make_edge_table
from tests.support.studies import make_study


def test_gene_statistics_give_one_seed_per_locus():
    network = kg.Network.from_edges({"ppi": make_edge_table(*(f"G{n} G{n + 1}" for n in range(299)))})
    magma = make_study().rename(columns=str.upper).assign(NSNPS=5)
    assert len(kg.rank(network, magma, permutations=0).run.seeds.id) == 12
    run = kg.rank(network, kg.SeedTable(make_study(), statistic="p", best=3, transform="neglog10"), permutations=0).run
    assert run.seeds.weight == pytest.approx([9] * 3)


def test_cypher_selects_seeds_candidates_and_the_subnetwork(toy, kgrank):
    linked = "MATCH (g:Gene)-[:ASSOCIATED_WITH]-(:Phenotype {id: 'P1'}) RETURN "
    expected = kgrank("rank", "A", "B", "--permutations", 0, "--no-save").out
    assert {
        kgrank("rank", "--seeds", linked + columns, "--permutations", 0, "--no-save").out
        for columns in ("g", "g.id", "g.id, g.name")
    } == {expected}
    assert set(toy.rank(["C"], candidates=linked + "g.id", permutations=0, save=False)["id"]) == {"A", "B"}
    assert set(toy.rank(["A"], within=linked + "g", permutations=0, save=False).query("type == 'gene'")["id"]) == {"B"}
    assert "--write" in kgrank("rank", "--seeds", "MATCH (g:Gene) SET g.name = 'x' RETURN g.id").err


@pytest.mark.slow
def test_query_output_is_read_as_seeds_from_stdin(toy_files):
    (graph := kg.open()).load(toy_files)
    best = graph.rank(["A"]).top(2)["id"][:2].tolist()
    subprocess.run(
        f"{KGRANK} query top_genes --param top=2 | {KGRANK} rank --seeds - --name piped", shell=True, check=True
    )
    assert graph.ranking("piped").run.seeds.id == sorted(best)
