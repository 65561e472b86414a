"""Modules of a ranking: naming, storage and repeated runs."""

import pandas as pd
import pytest

import kg
from tests.support.cliques import make_clique_edges
from tests.support.graphs import make_edge_table, make_power_law_edges

PATHWAY = [f"G{n}" for n in range(300, 320)]


def test_modules_are_named_and_stored(graph, write):
    groups = {"clotting": PATHWAY[:8], "repair": PATHWAY[8:16]}
    edges = [
        make_power_law_edges(290, 600),
        *map(make_clique_edges, groups.values()),
        make_edge_table("G301 G1", "G309 G2"),
    ]
    graph.load(pd.concat(edges).fillna(1), layer="ppi")
    sets = write("sets.gmt", "".join("\t".join([name, "na", *genes]) + "\n" for name, genes in groups.items()))
    modules = graph.rank(["G300", "G308"], modules=14, gene_sets=sets).groupby("module")["id"].agg(set)
    assert [modules[name] for term in groups for name in modules.index if term in name] == [
        set(genes[1:]) for genes in groups.values()
    ]
    assert set(graph.query("modules")["module"]) == set(modules.index)


def test_repeat_keeps_modules_and_accepts_false_overrides(toy_files, write):
    (graph := kg.open()).load(toy_files)
    sets = write("sets.gmt", "core\tna\tB\tC\tD\tE\tF\n")
    first = graph.rank(["P1"], modules=True, gene_sets=sets, without_known=True, permutations=0, name="first")
    assert graph.repeat("first")["module"].dropna().tolist() == first["module"].dropna().tolist() != []
    assert "A" not in set(graph.repeat("first")["id"])
    changed = graph.repeat("first", without_known=False, modules=False)
    assert "A" in set(changed["id"])
    assert "module" not in changed
    sets.unlink()
    with pytest.raises(kg.InputError, match=r"gene.sets"):
        graph.repeat("first")
