"""No data leakage: a held-out rank equals the rank on a graph that is rebuilt without the hidden links."""

import pandas as pd
import pytest

import kg
from kg.methods import METHODS
from tests.support.graphs import BETWEEN, make_edge_table, make_mixed_layers, make_mixed_network

pytestmark = pytest.mark.usefixtures("small_bootstrap")
SEEDS = ["G3", "G9", "G12", "G20"]
FAST_OPTIONS = {"n2v": {"walks": 2, "dimensions": 8}, "n2vh": {"walks": 2, "dimensions": 8}, "learned": {"members": 1}}
METHOD_CASES = [
    pytest.param(name, marks=pytest.mark.slow if name not in ("rwr-mh", "n2vh", "degree") else ())
    for name in METHODS
    if name != "match"
]
NETWORK_CACHE = {}  # all methods need the same networks, and building one takes longer than ranking on it


def rank_without_links(layers, is_hidden, seeds, gene, method, between=BETWEEN, directed=(), **options):
    """The gene's rank and the number of candidates; `None` if the rebuilt graph lacks the gene or usable seeds."""
    layers = layers | {"links": layers["links"][~is_hidden]}
    key = repr([{name: rows.to_numpy().tolist() for name, rows in layers.items()}, between, directed])
    if key not in NETWORK_CACHE:
        NETWORK_CACHE[key] = kg.Network.from_edges(layers, between=between, directed=directed)
    network = NETWORK_CACHE[key]
    try:
        ranking = kg.rank(network, seeds, method=method, skip_unknown=True, permutations=0, **options).query(
            "type == 'gene'"
        )
    except kg.InputError as error:
        assert "seed" in str(error)
        return None
    return next(((rank, len(ranking)) for rank in ranking["rank"][ranking["id"] == gene]), None)


def assert_link_ranks_match_rebuilt_graph(layers, method, holdout, sample=None, graph=None, **options):
    graph = graph or {"between": BETWEEN}
    network, links = kg.Network.from_edges(layers, **graph), layers["links"]
    cases = kg.evaluate(network, "links", method=method, holdout=holdout, sample=sample, **options)
    compared_count = 0
    for case in cases[cases["method"] == method].itertuples():
        is_hidden = (links["source"] == case.id) & ((links["target"] == case.query) | (holdout == "gene"))
        seeds = [case.query, *links["source"][~is_hidden & (links["target"] == case.query)]]
        if expected := rank_without_links(layers, is_hidden, seeds, case.id, method, **graph, **options):
            assert (case.rank, case.candidates) == expected, case
            compared_count += 1
    assert compared_count >= 3


@pytest.mark.parametrize("holdout", ["link", "gene"])
@pytest.mark.parametrize("method", METHOD_CASES)
def test_held_out_link_rank_matches_rebuilt_graph(method, holdout):
    assert_link_ranks_match_rebuilt_graph(
        make_mixed_layers(),
        method,
        holdout,
        5 if METHODS[method]().requires_training else None,
        **FAST_OPTIONS.get(method, {}),
    )


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"restart": 0.1, "lambda_": 0.3}, marks=pytest.mark.slow),
        pytest.param({"restart": 0.01}, marks=pytest.mark.slow),
        pytest.param({"delta": 0, "mean": "arithmetic"}, marks=pytest.mark.slow),
        pytest.param({"lambda_": {"gene:phenotype": 1, "gene:drug": 0}}, marks=pytest.mark.slow),
        {"restart": 0.3, "sample": 6},
    ],
)
def test_held_out_link_rank_matches_with_three_node_types_and_directed_layers(options):
    layers = make_mixed_layers(30, 3) | {"targets": make_edge_table(*(f"D{n % 4} G{n}" for n in range(0, 30, 2)))}
    layers["again"] = make_edge_table("G1 G2", "G2 G5")
    graph = {"between": BETWEEN | {"targets": ("drug", "gene")}, "directed": ["pathways"]}
    assert_link_ranks_match_rebuilt_graph(layers, "rwr-mh", "gene", graph=graph, **options)


@pytest.mark.parametrize("holdout", [None, "link"])
@pytest.mark.parametrize("method", METHOD_CASES)
def test_leave_one_out_hides_the_links_that_holdout_selects(method, holdout):
    layers, options = make_mixed_layers(), FAST_OPTIONS.get(method, {})
    cases = kg.evaluate(make_mixed_network(), "seeds", [*SEEDS, "P1"], method=method, holdout=holdout, **options)
    assert sorted(cases["id"][cases["method"] == method]) == sorted(SEEDS)
    for case in cases[cases["method"] == method].itertuples():
        is_hidden = (layers["links"]["source"] == case.id) & ((layers["links"]["target"] == "P1") | (not holdout))
        assert (case.rank, case.candidates) == rank_without_links(
            layers, is_hidden, [*set(SEEDS) - {case.id}, "P1"], case.id, method, **options
        )


@pytest.mark.parametrize("method", ["rwrh", "n2vh"])
def test_heterogeneous_methods_add_a_virtual_disease_node(method):
    layers, options = make_mixed_layers(), FAST_OPTIONS.get(method, {})
    layers["links"] = pd.concat(
        [layers["links"], make_edge_table(*(f"{gene} ZZZ" for gene in SEEDS))], ignore_index=True
    )
    cases = kg.evaluate(make_mixed_network(), "seeds", SEEDS, method=method, holdout="link", **options)
    for case in cases[cases["method"] == method].itertuples():
        is_hidden = (layers["links"]["source"] == case.id) & (layers["links"]["target"] == "ZZZ")
        assert (
            case.rank
            == rank_without_links(layers, is_hidden, [*set(SEEDS) - {case.id}, "ZZZ"], case.id, method, **options)[0]
        )


def test_fold_hides_the_links_of_all_its_cases(caplog):
    caplog.set_level("INFO")
    layers = make_mixed_layers() | {"links": make_edge_table("G3 P1", "G9 P1", "G4 P1", "G5 P2")}
    cases = kg.evaluate(kg.Network.from_edges(layers, between=BETWEEN), "links", folds=2).query("method == 'rwr-mh'")
    links = layers["links"]
    for case in cases.itertuples():
        possible_results = []
        for other in set(links["source"]) - {case.id}:
            is_hidden = links["source"].isin([case.id, other])
            seeds = [case.query, *links["source"][~is_hidden & (links["target"] == case.query)]]
            possible_results.append(rank_without_links(layers, is_hidden, seeds, case.id, "rwr-mh"))
        assert (case.rank, case.candidates) in possible_results
    kg.evaluate(make_mixed_network(), "links", method="n2vh", **FAST_OPTIONS["n2vh"])
    assert "trained once for each of 10 folds" in caplog.text


def test_one_at_a_time_ranks_genes_and_phenotypes_without_hidden_links():
    layers, seeds = make_mixed_layers(), [*SEEDS, "P1", "P4"]
    cases = kg.evaluate(make_mixed_network(), "seeds", seeds, one_at_a_time=True, method=["rwr-mh", "rwr"])
    assert cases.groupby("method").size().to_dict() == {"rwr-mh": 14, "degree": 14, "rwr": 12}
    for case in cases.query("method == 'rwr-mh' and id in @SEEDS").itertuples():
        genes, diseases = layers["links"]["source"], layers["links"]["target"]
        is_hidden = genes.isin(seeds) & (diseases.isin(seeds) | (genes != case.query))
        assert case.rank == rank_without_links(layers, is_hidden, [case.query, "P1"], case.id, "rwr-mh")[0]
    filtered = kg.evaluate(
        make_mixed_network(), "seeds", seeds, one_at_a_time=True, permutations=99, compare_layers=True
    )
    assert (filtered["method"] == "rwr-mh").sum() < 14
    assert filtered.tables["layers"]["p_value"].isna().all()


@pytest.mark.slow
def test_layers_derived_from_links_are_excluded(graph, write, caplog):
    for name, rows in make_mixed_layers().items():
        graph.load(rows, layer=name, between=BETWEEN.get(name))
    expected = graph.evaluate("links")
    graph.build("comembership", make_mixed_layers()["links"], layer="same_disease")
    graph.build(
        "comembership",
        make_mixed_layers()["links"][["target", "source"]].set_axis(["a", "b"], axis=1),
        layer="same_gene",
        type="phenotype",
    )
    graph.load(make_edge_table("G3 G9"), layer="user_derived", from_links=True)
    assert graph.evaluate("links").equals(expected)
    assert "same_disease, same_gene" in caplog.text
    graph.load(
        write("hgnc.txt", "hgnc_id\tsymbol\talias_symbol\n" + "".join(f"HGNC:{n}\tS{n}\tG{n}\n" for n in range(50)))
    )
    expected = graph.evaluate("links", layer=list(make_mixed_layers()))
    assert kg.evaluate(graph.export(), "links").equals(expected)
    graph.build("comembership", write("a.gmt", "S\tna\tG1\tG2\tG3\n"), layer="independent")
    assert "independent" in graph.evaluate("links").run.layers
