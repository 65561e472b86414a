"""The TOML manifest."""

import pytest

import kg
from loaders.manifests.manifest import read_manifest

VALID_ENTRY = '[[layer]]\nfile = "ppi.tsv"\n\n'


def test_manifest_loads_filtered_and_derived_layers(graph, write, tmp_path):
    (tmp_path / "data").mkdir()
    write("data/ppi.tsv", "A\tB\t0.9\nB\tC\t0.1\n")
    write("data/sets.gmt", "S\tna\tA\tC\n")
    manifest = write(
        "data/graph.toml",
        VALID_ENTRY
        + 'min_score = 0.5\nrelease = 3\n[[layer]]\nname = "shared"\nbuild = "comembership"\nfile = "sets.gmt"\n',
    )
    assert graph.load(manifest)[["layer", "kept"]].to_numpy().tolist() == [["ppi", 1], ["shared", 1]]
    assert graph.layers()["release"][0] == "3"
    assert set(graph.load(manifest)["status"]) == {"unchanged"}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('[[layer]]\nname = "b"\nfile = "ppi.tsv"\nminscore = 1', r"g.toml:7: layer 2 \(b\): minscore does not apply"),
        (
            '[[layer]]\nfile = "ppi.tsv"\nmin_score = "high"',
            r"g.toml:6: layer 2 \(ppi.tsv\): min_score should be a valid number",
        ),
        ('[[layer]]\nname = "b"', r"g.toml:4: layer 2 \(b\): file is missing"),
        ('[[identifiers]]\nfile = "gone.tsv"', r"g.toml:5: identifiers 1 .*does not exist"),
        ('[[layer]]\nfile = "ppi.tsv"\nbuild = "semantic"', "ontology is missing"),
        ('[[layer]]\nfile = "ppi.tsv"\nbetween = ["gene"]', "between needs more values"),
        ('[[layer]]\nfile = "bad.tsv"', r"g.toml:4: layer 2 \(bad.tsv\): .*bad.tsv:1: .*weight.*-1"),
        ("[[layers]]", "'layers' is not a manifest section"),
        ("file = ppi", r"TOML.*line 4"),
    ],
)
def test_manifest_error_has_entry_and_line(write, entry, message):
    write("ppi.tsv", "A\tB\t0.9\n")
    write("bad.tsv", "A\tB\t-1\n")
    with pytest.raises(kg.InputError, match=message):
        read_manifest(write("g.toml", VALID_ENTRY + entry + "\n"))
