"""Oversized and deeply nested input is rejected with a short message."""

import json

import pyarrow
import pytest
import yaml

import kg
from loaders import read_seeds
from loaders.tables.text import MAX_LINE_CHARACTERS

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
MERGE_KEYS = "a0: &a0 {x: 1}\n" + "".join(f"a{n}: &a{n} {{<<: [{f'*a{n - 1}, ' * 9}]}}\n" for n in range(1, 12))
FEATURES = "phenotypicFeatures:\n- type: {id: *a11}\n"
NESTED = "[" * 5000 + "]" * 5000
DOCUMENTS = {
    "aliases": ("rank --seeds", "a.yaml", ALIASES + FEATURES),
    "merge keys": ("rank --seeds", "a.yaml", MERGE_KEYS + FEATURES),
    "alias cycle": ("rank --seeds", "a.yaml", "a: &a11 [*a11]\n" + FEATURES),
    "nested YAML": ("rank --seeds", "a.yaml", "phenotypicFeatures:\n- " + "[" * 120 + "]" * 120),
    "MultiXrank aliases": ("load", "config.yml", ALIASES + "multiplex: *a11\n"),
    "nested TOML": ("load", "a.toml", f"a = {NESTED}\n"),
    "dotted TOML keys": ("load", "a.toml", "[[layer]]\nfile" + ".a" * 500 + " = 1\n"),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_document_past_a_structural_limit_is_rejected(kgrank, toy_files, write, name):
    command, file_name, text = DOCUMENTS[name]
    kgrank("load", toy_files)
    outcome = kgrank(*command.split(), write(file_name, text))
    assert outcome.code == 1
    assert "past the limit" in outcome.err


def test_ordinary_yaml_aliases_are_read(write):
    onset = {"age": {"iso8601duration": "P3Y"}}
    packet = {"phenotypicFeatures": [{"type": {"id": f"HP:000000{n}"}, "onset": onset} for n in (1, 2)]}
    text = yaml.safe_dump(packet)
    assert "*id" in text
    from_yaml, from_json = read_seeds(write("a.yaml", text)), read_seeds(write("a.json", json.dumps(packet)))
    assert [entry.text for entry in from_yaml] == [entry.text for entry in from_json] == ["HP:0000001", "HP:0000002"]


@pytest.mark.parametrize("prefix", ["", "A\n" * 1000], ids=["first line", "later line"])
def test_line_just_past_the_limit_is_rejected(write, prefix):
    with pytest.raises(kg.InputError, match="16 MB per line"):
        read_seeds(write("seeds.txt", prefix + "x" * (MAX_LINE_CHARACTERS + 1) + "\n"))


@pytest.mark.parametrize("unit", ["x", "x_y-"])
def test_long_value_is_truncated_in_error_message(kgrank, toy_files, write, unit):
    kgrank("load", toy_files)
    outcome = kgrank("rank", "--seeds", write("seeds.txt", f"A\n{unit * 200_000}\n"))
    assert outcome.code == 1
    assert len(outcome.err) < 3000


def test_cell_with_many_ids_uses_linear_memory(write):
    pool = pyarrow.default_memory_pool()
    limit = max(pool.max_memory(), pool.bytes_allocated() + 100_000_000)
    assert len(read_seeds(write("seeds.txt", "G1\n" + "AB " * 30_000 + "\n"))) == 30_001
    assert pool.max_memory() <= limit
