"""GA4GH phenopackets and Exomiser jobs, as JSON or YAML: one patient, a family's proband, or a cohort."""

import re
from typing import Any

from loaders.tables.documents import parse_json, parse_yaml
from loaders.tables.table import Table
from loaders.tables.text_table import TextTable, require_text_table

from .entries import Case, Patient

type Message = dict[str, Any]
SUFFIXES = (".json", ".yaml", ".yml")
YAML_KEYS = (
    r"(?m)^[ -]*(phenotypicFeatures|phenotypic_features|members|proband|subject|metaData|analysis):\s*$|^ *hpoIds:"
)
# Protobuf's JSON may write an enum as its number.
NON_CAUSAL_STATUSES = {"REJECTED", "CANDIDATE", "1", "2"}


def is_phenopacket(table: Table) -> bool:
    return isinstance(table, TextTable) and bool(
        table.head_text.lstrip().startswith("{") or re.search(YAML_KEYS, table.head_text)
    )


def read_phenopacket_cases(table: Table) -> list[Case]:
    table.reject_column_options("a phenopacket")
    text = "".join(require_text_table(table).iter_blocks())
    document = (parse_json if text.lstrip().startswith("{") else parse_yaml)(text, table.path)
    try:
        if "members" not in document:
            return [Case(_parse_document(document), str(table.path))]
        members = enumerate(document["members"], 1)
        return [Case(_parse_packet(packet, str(number)), str(table.path)) for number, packet in members]
    except AttributeError, KeyError, TypeError, RecursionError:
        raise table.make_error("not a phenopacket: each of its phenotypicFeatures needs a type with an id.") from None


def _get_field(message: Message, name: str, default: Any) -> Any:
    """Protobuf allows `phenotypicFeatures` and `phenotypic_features`."""
    return message.get(name) or message.get(re.sub("[A-Z]", lambda upper: f"_{upper[0].lower()}", name)) or default


def _parse_document(document: Message) -> Patient:
    """A packet or a family, alone or inside an Exomiser job or a version 1 Interpretation."""
    for sample in (document, _get_field(document, "sample", {}), _get_field(document, "analysis", {})):
        if terms := _get_field(sample, "hpoIds", []):
            terms = [terms] if isinstance(terms, str) else terms
            return Patient(str(sample.get("proband") or "1"), [*map(str, terms)], [], [], [], [])
    packet = document.get("phenopacket") or document.get("family") or document
    packet = packet["proband"] if isinstance(packet.get("proband"), dict) else packet
    if isinstance(diagnoses := document.get("diagnosis"), list):
        status = _get_field(document, "resolutionStatus", "")
        packet = packet | {"interpretations": [{"diagnosis": item, "progressStatus": status} for item in diagnoses]}
    return _parse_packet(packet, "1")


def _parse_packet(packet: Message, default_name: str) -> Patient:
    observed, excluded = list[str](), list[str]()
    references = [*_get_field(_get_field(packet, "metaData", {}), "externalReferences", [])]
    for feature in _get_field(packet, "phenotypicFeatures", []):
        (excluded if _is_excluded(feature) else observed).append(str(feature["type"]["id"]))
        references += [_get_field(evidence, "reference", {}) for evidence in _get_field(feature, "evidence", [])]
    genes, diseases = _list_genes_and_diseases(packet)
    return Patient(
        str(packet.get("id") or default_name),
        observed,
        excluded,
        list(dict.fromkeys(genes)),
        list(dict.fromkeys(diseases)),
        list(dict.fromkeys(filter(None, map(_get_paper_id, references)))),
    )


def _is_excluded(message: Message) -> bool:
    """Version 1 calls it `negated`."""
    return any(str(message.get(name)).lower() in ("true", "1", "yes") for name in ("excluded", "negated"))


def _get_paper_id(reference: Message) -> str:
    text = f"{reference.get('id', '')} {reference.get('reference', '')}"
    pmid = re.search(r"(?i)(?:pmid[:_ ]*|pubmed[\w.]*[/:])(\d+)", text)
    return f"PMID:{pmid[1]}" if pmid else str(reference.get("id", ""))


def _list_genes_and_diseases(packet: Message) -> tuple[list[str], list[str]]:
    """The causal genes and the diagnoses, without those that an interpretation rejects or leaves as candidates."""
    genes, diseases = list[Message](), list[Message]()
    interpretations = _get_field(packet, "interpretations", [])
    for interpretation in interpretations:
        diagnosis = _get_field(interpretation, "diagnosis", {})
        findings = _get_field(diagnosis, "genomicInterpretations", [])
        causal = [finding for finding in findings if _get_status(finding) not in NON_CAUSAL_STATUSES]
        causal = [finding for finding in causal if not _get_status(finding).startswith("UNKNOWN")] or causal
        is_rejected = findings and all(_get_status(finding) in ("REJECTED", "1") for finding in findings)
        if not is_rejected and _get_field(interpretation, "progressStatus", "") != "UNSOLVED":
            genes += map(_get_gene, causal)
            diseases.append(_get_field(diagnosis, "disease", {}))
    if not interpretations:
        genes = _get_field(packet, "genes", [])  # version 1
    diseases += [disease for disease in _get_field(packet, "diseases", []) if not _is_excluded(disease)]
    names = (gene.get("symbol") or _get_field(gene, "valueId", "") or gene.get("id") for gene in genes)
    terms = (disease.get("term", disease) for disease in diseases)
    return [str(name) for name in names if name], [str(term["id"]) for term in terms if "id" in term]


def _get_status(finding: Message) -> str:
    return str(_get_field(finding, "interpretationStatus", finding.get("status") or "UNKNOWN")).upper()


def _get_gene(finding: Message) -> Message:
    variant = _get_field(_get_field(finding, "variantInterpretation", {}), "variationDescriptor", {})
    return dict(_get_field(finding, "gene", _get_field(variant, "geneContext", {})))
