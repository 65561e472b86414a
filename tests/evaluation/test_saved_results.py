import pandas as pd
import pytest

import kg
from kg.core.labels import Label, Variant
from kg.evaluation.saved_results import load_evaluation
from kg.output.files import write_table
from tests.support.graphs import make_mixed_network

pytestmark = pytest.mark.usefixtures("small_bootstrap")


@pytest.mark.parametrize(
    "label",
    [
        Label("degree"),
        Label("rwr-mh tuned"),
        Label("rwr-mh[restart: 0.3, delta: 0.2]", (("zeta", "0.1"),)),
        Label("rwr-mh", (("r", "0.3"), ("tau.ppi", "9")), Variant("aggregated")),
        Label("rwr-mh", (("tau.=my ppi)", "3"),), Variant("without", "=my ppi)")),
    ],
    ids=str,
)
def test_label_round_trips_through_text(label):
    assert Label.from_text(str(label)) == label


def test_output_file_restores_labels_summary_and_verdict(tmp_path):
    expected = kg.evaluate(make_mixed_network(), "links", sweep={"restart": [0.3, 0.7]}, sample=12)
    write_table(expected, tmp_path / "cases.tsv")
    loaded = load_evaluation(tmp_path / "cases.tsv")
    assert loaded.labels == expected.labels
    pd.testing.assert_frame_equal(loaded.summary, expected.summary)
    assert expected.verdict.startswith(loaded.verdict)
