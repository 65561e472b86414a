import pytest

from kg.evaluation import metrics
from tests.support.graphs import BETWEEN, make_mixed_layers


@pytest.fixture
def mixed_graph(graph):
    for name, rows in make_mixed_layers().items():
        graph.load(rows, layer=name, between=BETWEEN.get(name))
    return graph


@pytest.fixture
def small_bootstrap(monkeypatch):
    """For tests that check ranks, not confidence intervals."""
    monkeypatch.setattr(metrics, "BOOTSTRAP_RESAMPLE_COUNT", 10)
