"""The files that `subnetwork` writes."""

from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

import kg


def test_control_characters_keep_graphml_and_sif_well_formed(kgrank):
    with kg.open("odd.db") as graph:
        graph.load(pd.DataFrame({"source": "A", "target": ["B\x01x", "B\x02x", "C\tD\nE"]}), layer="a")
        graph.rank(["A"])
    for path in ("a.graphml", "a.sif"):
        assert kgrank("subnetwork", "--out", path, "--store", "odd.db").code == 0
    nodes = ElementTree.parse("a.graphml").findall(".//{*}node")
    assert len({node.get("id") for node in nodes}) == 4
    assert [line.count("\t") for line in Path("a.sif").read_text().splitlines()] == [2, 2, 2]
