import re

import pytest

import kg
from tests.support.graphs import make_mixed_network

pytestmark = pytest.mark.usefixtures("small_bootstrap")
SEEDS = ["G3", "G9", "G12", "G20"]


def test_sweep_sets_aliased_and_nested_parameters():
    network = make_mixed_network()
    sweep = kg.evaluate(
        network, "links", method=["rwr-mh", "diamond"], sweep={"r": [0.3, 0.7], "tau.ppi": "1,9", "alpha": [1, 10]}
    )
    assert sweep["method"].nunique() == 4 + 2 + 2 + 1
    single = kg.evaluate(network, "links", restart=0.3, layer_weight={"ppi": 9})
    assert (
        sweep["rank"][sweep["method"] == "rwr-mh r=0.3 tau.ppi=9"].tolist()
        == single["rank"][single["method"] == "rwr-mh"].tolist()
    )
    with pytest.raises(kg.InputError, match="has a parameter 'q'"):
        kg.evaluate(network, "links", sweep={"q": [1, 2]})


def test_verdict_excludes_sweep_settings_and_reports_small_samples():
    network = make_mixed_network()
    sweep = kg.evaluate(network, "links", method=["rwr-mh", "rwr"], sweep={"delta": [0.2, 0.8]}, compare_layers=True)
    assert re.match(r"Best median rank: (rwr-mh tuned|rwr|degree) \(\d", sweep.verdict)
    assert "without a usable seed" in sweep.verdict
    assert "Too few" in kg.evaluate(network, "seeds", SEEDS).verdict
    assert "too few to compare" in kg.evaluate(network, "seeds", SEEDS, one_at_a_time=True, permutations=50).verdict
