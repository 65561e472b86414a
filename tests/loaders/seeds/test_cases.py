"""Patient tables, phenopackets and Exomiser jobs."""

import json

import pytest

from kg import InputError
from loaders import read_cases, read_queries, read_seeds
from loaders.tables.table import Node
from tests.support.table_examples import write_table

TERMS = {
    "HP:0001250": "Seizure",
    "HP:0001251": "Ataxia",
    "HP:0001344": "Absent speech",
    "HP:0001256": "Intellectual disability, mild",
    "HP:0001166": "Arachnodactyly",
}


def resolve_terms(texts, *, exactly=False):
    by_name = {name.lower(): code for code, label in TERMS.items() for name in (code, label)}
    codes = (by_name.get(text.lower().removeprefix("term:")) for text in texts)
    return [code and Node("term", code) for code in codes]


@pytest.mark.parametrize(
    "text",
    [
        "patient hpo_id status / P1 HP:0001250 present / P1 HP:0001344 Present / P1 HP:0001251 absent / P1 HP:0001166 unknown",
        "patient hpo_id excluded / P1 HP:0001250 FALSE /  HP:0001344 FALSE /  HP:0001251 TRUE",
        "patient hpo_id qualifier / P1 HP:0001250  / P1 HP:0001344  / P1 HP:0001251 NOT",
        "patient hpo_id label / P1 HP:0001250 Fits / P1 HP:0001344 Absent~speech / P1 HP:0001251 no~ataxia",
        "case observed / P1 Seizure~(HP:0001250);~Absent~speech;~no~Ataxia~(HP:0001251)",
        "case observed / P1 HP:0001250~Seizure,~HP:0001344~Absent~speech,~HP:0001251~(absent)",
        "case observed excluded / P1 ['HP:0001250',~'HP:0001344'] Ataxia",
        "patient hpo present absent / P1 HP:0001250 x  / P1 HP~0001344 x  / P1 HP:0001251  x",
        "patient Seizure Absent~speech Ataxia / P1 + + -",
        "famID HPO / P1 HP:0001250;HP:0001344;!HP:0001251",
        "patient features Ataxia status / P1 Seizure;~Absent~speech no negative",
        "P1 Seizure;~Absent~speech;~Ataxia:~no",
        "individual symptoms / P1 Seizure,~absent~speech,~without~ataxia",
        "id Seizure~(HP:0001250) HP:0001344 HP:0001251 HP:0001166 / P1 + yes - NA",
    ],
)
def test_absent_features_are_excluded(text):
    ((patient, _),) = read_cases(write_table(text), resolve_terms)
    assert patient.name == "P1"
    assert [node.id for node in resolve_terms(patient.observed)] == ["HP:0001250", "HP:0001344"]
    assert [node.id for node in resolve_terms(patient.excluded)] == ["HP:0001251"]


def test_headerless_cohort_is_not_read_as_gmt():
    path = write_table("205415 Marfan 154700 SOLVED HP:0001250 / 205436 Moebius 157900 OPEN HP:0001251,HP:0001166")
    assert [entry.query for entry in read_queries(path, resolve_terms)] == ["205415", "205436", "205436"]


@pytest.mark.parametrize(
    "text",
    [
        "Feature Patient~1 Patient~2 / Sex F M / Seizure + - / Ataxia NA yes / Arachnodactyly + +",
        "Feature HPO Patient~1 Patient~2 / Sex  F M / Fits HP:0001250 + - / Ataxia   + / Long~fingers HP:0001166 + +",
    ],
)
def test_patient_columns_are_transposed(text):
    entries = read_queries(write_table(text), resolve_terms)
    assert {(entry.query, TERMS[resolve_terms([entry.text])[0].id], entry.is_excluded) for entry in entries} == {
        ("Patient 1", "Seizure", False),
        ("Patient 1", "Arachnodactyly", False),
        ("Patient 2", "Seizure", True),
        ("Patient 2", "Ataxia", False),
        ("Patient 2", "Arachnodactyly", False),
    }


def test_term_name_with_comma_is_not_split(write):
    path = write("cohort.csv", 'patient,features\nP1,Seizure; Ataxia\nP2,"Intellectual disability, mild; Ataxia"\n')
    observed = [case.patient.observed for case in read_cases(path, resolve_terms)]
    assert observed == [["Seizure", "Ataxia"], ["Intellectual disability, mild", "Ataxia"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patient hpo_id zork / P1 HP:0001250 1 / P1 HP:0001251 0", "may mark features as present or absent"),
        ("patient hpo_id zork / P1 HP:0001250 HP:0001251", "may be observed or excluded"),
        ("patient hpo severity / P1 HP:0001250 severe / P1 HP:0001251 absent", "may mark features"),
        ("patient hpo zork / P1 HP:0001250 Y / P1 HP:0001251 N / P1 HP:0001166 not~examined", "may mark features"),
        ("case observed / P1 family~history~of~HP:0001250", "may be present or absent"),
        ("case observed / P1 Seizure;~Absent:~Ataxia;~Arachnodactyly", "may also negate"),
        ("case observed / P1 no~words~(HP:0001344)", "may be present or absent"),
        ("case observed / P1 HP:0001250;HP:0001251 /  HP:0001166;HP:0001344", "has no value in column 'case'"),
        ("family patient hpo / F1 II-1 HP:0001250 / F2 II-1 HP:0001251", "may be different patients"),
    ],
)
def test_ambiguous_patient_table_is_rejected(text, message):
    with pytest.raises(InputError, match=message):
        read_cases(write_table(text), resolve_terms)


def test_phenopacket_yields_only_causal_genes_and_evidence_pmids(write):
    feature = {"type": {"id": "HP:0001250"}, "evidence": [{"reference": {"id": "PMID:7"}}]}
    statuses = {"GEN1": "REJECTED", "GEN2": "CAUSATIVE", "GEN3": "CANDIDATE"}
    findings = [{"interpretationStatus": status, "gene": {"symbol": gene}} for gene, status in statuses.items()]
    for answer in (
        {"interpretations": [{"diagnosis": {"genomicInterpretations": findings}}]},
        {"genes": [{"symbol": "GEN2"}]},
    ):
        ((patient, _),) = read_cases(write("packet.json", json.dumps({"phenotypicFeatures": [feature], **answer})))
        assert (patient.genes, patient.papers) == (["GEN2"], ["PMID:7"])


@pytest.mark.parametrize(
    "text",
    [
        "analysis:\n  proband: me\n  hpoIds: ['HP:0001250']\n",
        "sample:\n  hpoIds:\n  - HP:0001250\npreset: EXOME\n",
        "family:\n  proband:\n    phenotypicFeatures:\n    - type:\n        id: HP:0001250\n",
    ],
)
def test_exomiser_job_terms_are_read_as_seeds(write, text):
    assert [entry.text for entry in read_seeds(write("job.yml", text))] == ["HP:0001250"]
