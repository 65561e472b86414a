"""Column inference for seed files, and phenopackets."""

import json

import pytest

import kg
from kg import InputError
from loaders.seeds.node_list import read_seeds


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hgnc_id\thgnc_symbol\n1101\tBRCA2\n795\tATM\n", {"BRCA2": 1, "ATM": 1}),
        ("##panel\n#hgnc_id\n1101\n795\n", {"BRCA2": 1, "ATM": 1}),
        ("entrez\n1101\n795\n", {"CHAD": 1, "S100G": 1}),
        ('"x"\n"1" 7157\n"2" 4193\n', {"TP53": 1, "MDM2": 1}),
        ("id,symbol\n675,TP53\n672,MYC\n", {"TP53": 1, "MYC": 1}),
        ("TP53\t7157\nATM\t472\n", {"TP53": 1, "ATM": 1}),
        ("TP53\t7\nATM\t2\n", {"TP53": 7, "ATM": 2}),
        ("symbol,note\nTP53,a\nNA,b\n", {"TP53": 1}),
        ("setA\tTP53\t2\nsetA\tATM\t0.5\n", {"TP53": 2, "ATM": 0.5}),
        ("baseMean\tlog2FoldChange\tpadj\nTP53\t100\t2.1\t0.001\nATM\t50\t-1.5\t0.5\nMYC\t0\tNA\tNA\n", {"TP53": 1}),
        ("TP53;MDM2\nATM\nMYC\n", {"TP53": 1, "MDM2": 1, "ATM": 1, "MYC": 1}),
        ("HGNC_1101\nhgnc:795\n", {"BRCA2": 1, "ATM": 1}),
    ],
)
def test_seed_columns_are_inferred(genes, write, text, expected):
    ranking = genes.rank(write("seeds.txt", text), permutations=0, save=False)
    assert dict(zip(ranking.run.seed_names, ranking.run.seeds.weight)) == expected
    assert any(" as in (" in notice for notice in ranking.notices)


def test_yaml_phenopacket_and_cohort_are_read(toy, write):
    packet = write("a.yaml", "id: a\nphenotypicFeatures:\n- type:\n    id: P1\n- type:\n    id: P2\n  excluded: true\n")
    assert toy.rank(packet, permutations=0).run.seeds.id == ["P1"]
    members = [
        {"id": name, "phenotypicFeatures": [{"type": {"id": term}}]} for name, term in (("x", "P1"), ("y", "P2"))
    ]
    cohort = write("c.json", json.dumps({"members": members}))
    assert set(toy.rank_many(cohort, save=False, permutations=0)["query"]) == {"x", "y"}
    with pytest.raises(kg.InputError, match=r"2 patients.*(queries|rank_many)"):
        read_seeds(cohort)


@pytest.fixture
def sample(shared):
    return lambda name: shared / "data" / "formats" / name


def test_phenopackets_give_observed_features_as_seeds(sample, write):
    excluded = 0
    for path in sample("phenopackets").glob("*/*.json"):
        features = json.loads(path.read_text())["phenotypicFeatures"]
        assert [entry.text for entry in read_seeds(path) if not entry.is_excluded] == [
            feature["type"]["id"] for feature in features if "excluded" not in feature
        ]
        excluded += sum("excluded" in feature for feature in features)
    assert excluded
    with pytest.raises(InputError, match=r"a\.json:2: .*JSON"):
        read_seeds(write("a.json", '{"id":\n'))
    with pytest.raises(InputError, match="observed"):
        read_seeds(write("a.json", '{"phenotypicFeatures": [{"type": {"id": "HP:1"}, "excluded": true}]}'))
