"""The learned ranker on networks with a planted signal."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kg
from kg.methods.learned import perceptron
from loaders import cancel_on
from tests.support.graphs import make_edge_table, make_mixed_network, make_power_law_edges


def make_planted_network(extra_links=()):
    """Sixty diseases, each with three genes of one sparse module. A far denser layer is noise."""
    rng = np.random.default_rng(0)
    modules = rng.permutation(480).reshape(60, 8)
    layers = {
        "modules": make_edge_table(*(f"G{module[n]} G{module[(n + step) % 8]}" for module in modules for n in range(8) for step in (1, 2))),
        **{f"noise{n}": make_power_law_edges(480, 900, n) for n in range(3)},
        "links": make_edge_table(*(f"G{gene} P{n}" for n, module in enumerate(modules) for gene in rng.choice(module, 3, False)), *extra_links),
    }  # fmt: skip
    return kg.Network.from_edges(layers, between={"links": ("gene", "phenotype")}), modules


@pytest.mark.slow
def test_learned_outperforms_the_walk_when_one_layer_is_informative():
    cases = kg.evaluate(make_planted_network()[0], "links", method=["rwr-mh", "learned"], folds=5, members=1)
    means = cases.groupby("method")["rank"].mean()
    assert means["learned"] < 0.75 * means["rwr-mh"]
    assert means["learned"] < 6


def test_model_is_cached_as_plain_arrays_until_the_network_changes(tmp_path, monkeypatch):
    network, modules = make_planted_network()
    seeds = [f"G{gene}" for gene in modules[0][:3]]
    first = kg.rank(network, seeds, method="learned", members=1, permutations=50)
    assert set(first["id"][:5]) == {f"G{gene}" for gene in modules[0][3:]}
    assert first["p_value"][0] < 0.1
    (cache_file,) = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    assert {array.dtype.kind for array in np.load(cache_file, allow_pickle=False).values()} == set("bfiU")
    monkeypatch.setattr("kg.methods.learned.model.train_model", lambda *_: 1 / 0)
    pd.testing.assert_frame_equal(
        kg.rank(make_planted_network()[0], seeds, method="learned", members=1, permutations=50), first
    )
    with pytest.raises(ZeroDivisionError):
        kg.rank(make_planted_network(["G1 P99"])[0], seeds, method="learned", members=1)
    # A truncated or corrupt model is retrained, never used.
    content, middle = cache_file.read_bytes(), cache_file.stat().st_size // 2
    for corrupted in (b"", content[:middle], content[:middle] + b"damage" * 500 + content[middle + 3000 :]):
        cache_file.write_bytes(corrupted)
        with pytest.raises(ZeroDivisionError):
            kg.rank(make_planted_network()[0], seeds, method="learned", members=1)


def test_too_few_training_links_are_rejected():
    with pytest.raises(kg.InputError, match="at least 100 gene-phenotype links") as error:
        kg.rank(make_mixed_network(), ["G3"], method="learned")
    assert error.value.code == "insufficient_data"


def test_link_weights_distinguish_genes_with_equal_neighbours():
    network = make_planted_network(["X P0 1", "Y P0 0.01", "Z P0 1"])[0]
    ranks = kg.rank(network, ["P0"], method="learned", members=1, permutations=0).set_index("id")["rank"]
    assert ranks["X"] == ranks["Z"] != ranks["Y"]


def load_graph_with_evidence(write):
    """Twenty disease classes, each with its own terms and twelve genes, of which six are known.

    The interactions are noise. Half of the classes have a signal in GO, as terms with one parent, and half in expression.
    """
    rng = np.random.default_rng(1)
    groups = rng.permutation(400)[:240].reshape(20, 12)
    links, terms, go, ontology = ["gene\tdisease"], ["disease\tterm"], ["gene\tterm"], []
    expression = rng.normal(size=(400, 12))
    for group, genes in enumerate(groups):
        for gene in genes[:6]:
            links.append(f"G{gene}\tOMIM:{100_000 + gene}")
            terms += [f"OMIM:{100_000 + gene}\tHP:{5 * group + offset:07}" for offset in rng.choice(5, 3, False)]
        if group < 10:
            go += [f"G{gene}\tGO:{1000 + gene:07}" for gene in genes]
            ontology += [
                f"id: GO:{group:07}\nname: process {group}",
                *(f"id: GO:{1000 + gene:07}\nis_a: GO:{group:07}" for gene in genes),
            ]
        else:
            expression[genes] = 0.3 * expression[genes] + 2 * rng.normal(size=12)
    make_power_law_edges(400, 1500).to_csv("ppi.csv", index=False)
    pd.DataFrame(expression, [f"G{n}" for n in range(400)]).add_prefix("tissue ").rename_axis("gene").to_csv(
        "tissues.csv"
    )
    graph = kg.open()
    files = {
        "links.tsv": links,
        "terms.tsv": terms,
        "process.tsv": go,
        "go.obo": [f"[Term]\n{stanza}\n" for stanza in ontology],
    }
    graph.load("ppi.csv", *(write(name, "\n".join(lines)) for name, lines in files.items()))
    graph.load("tissues.csv", format="expression")
    return graph, [{f"G{gene}" for gene in genes[6:]} for genes in groups], groups


def test_planted_signal_in_annotations_and_attributes_is_found_and_attributed(write):
    graph, unlinked_genes, groups = load_graph_with_evidence(write)
    candidates = sorted({f"G{n}" for n in range(400)} - {f"G{gene}" for gene in groups[:, :6].ravel()})
    queries = {str(group): [f"HP:{5 * group + offset:07}" for offset in (0, 1, 2)] for group in range(20)}

    def compute_precision(method, queries):
        rows = graph.rank_many(
            queries, method=method, candidates=candidates, top=6, permutations=0, save=False, skip_unknown=True
        )
        return np.mean([row.id in unlinked_genes[int(row.query)] for row in rows.itertuples()])

    assert compute_precision("learned", queries) > 0.85
    assert compute_precision("rwr-mh", queries) < 0.2
    assert (
        compute_precision(
            "learned", {str(group): [f"G{gene}" for gene in genes[:3]] for group, genes in enumerate(groups)}
        )
        > 0.85
    )
    assert compute_precision("learned", {"3": ["process 3"]}) == 1

    for group, source in ((2, "process"), (12, "tissues")):
        ranking = graph.rank(queries[str(group)], method="learned", candidates=candidates, permutations=100, offset=0)
        assert ranking["p_value"][0] < 0.1
        assert ranking.run.attributes == ["tissues"]
        assert "tissues" in ranking.run.sources
        reasons = graph.explain(top=1).groupby("part")
        assert reasons["share"].sum()["source"] == pytest.approx(1)
        assert reasons["through"].first()["source"] == source
        assert reasons["through"].first()["known gene"] in {f"G{gene}" for gene in groups[group, :6]}
        assert group > 10 or reasons["through"].first()["annotation"] == "process 2"
    assert "Similar known genes" in graph.report().read_text()
    assert graph.repeat(ranking.run.name, method="rwr-mh").run.layers == ["links", "ppi", "terms"]

    test_links = write(
        "later.tsv",
        "gene\tdisease\n"
        + "".join(f"{min(genes)}\tOMIM:{900_000 + group}\n" for group, genes in enumerate(unlinked_genes)),
    )
    terms = write(
        "later_terms.tsv",
        "disease\tterm\n" + "".join(f"OMIM:{900_000 + group}\tHP:{9000 + group:07}\n" for group in range(20)),
    )
    test_ontology = write(
        "hp.obo",
        "".join(
            f"[Term]\nid: HP:{9000 + group:07}\nis_a: HP:{5 * group:07}\n\n[Term]\nid: HP:{5 * group:07}\n\n"
            for group in range(20)
        ),
    )
    cases = graph.evaluate(
        "links", method=["learned", "rwr-mh"], test_links=test_links, test_terms=terms, test_ontology=test_ontology
    )
    medians = cases.groupby("method")["rank"].median()
    assert medians["learned"] <= 6
    assert medians["rwr-mh"] > 40
    assert cases["candidates"].nunique() == 1


def test_cancellation_stops_training_after_the_current_step(monkeypatch):
    event, compute_gradients, calls = threading.Event(), perceptron._compute_gradients, []

    def compute_gradients_and_cancel(*arguments):
        calls.append(arguments)
        event.set()
        return compute_gradients(*arguments)

    monkeypatch.setattr(perceptron, "_compute_gradients", compute_gradients_and_cancel)
    with cancel_on(event), pytest.raises(kg.KgrankError) as error:
        kg.rank(make_planted_network()[0], ["P0"], method="learned", members=1, permutations=0)
    assert error.value.code == "cancelled"
    assert len(calls) == 1
    assert not list(Path("cache").rglob("*.npz"))


def test_blas_limit_covers_the_library_that_scipy_loads_later():
    script = """
import threadpoolctl
from kg.methods.learned.blocks import limit_blas_threads
with limit_blas_threads():
    import scipy.linalg
    print(*{library["num_threads"] for library in threadpoolctl.threadpool_info() if library["user_api"] == "blas"})
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split() == ["1"]
