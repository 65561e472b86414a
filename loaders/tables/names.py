"""Derive hints about a column's role from its name."""

import re
from functools import cache
from typing import NamedTuple


class IdNamespace(NamedTuple):
    type: str
    prefix: str = ""  # added to IDs that are bare numbers
    digit_count: int = 0  # zero-padded length of those numbers


def _expand_keys[Value](values_by_tokens: dict[str, Value]) -> dict[str, Value]:
    """Map each space-delimited token of a key to that key's value."""
    return {token: value for tokens, value in values_by_tokens.items() for token in tokens.split()}


def _split_tokens(tokens: str) -> set[str]:
    return set(tokens.split())


SOURCE_TOKENS = "source from src subject bait tf regulator ligand mirna kinase head left first upstream"
TARGET_TOKENS = "target to dst dest destination object prey regulated receptor substrate tail right second downstream"
ENDPOINT_TOKENS = _expand_keys({SOURCE_TOKENS: 0, TARGET_TOKENS: 1})
ENDPOINT_SUFFIXES = _expand_keys({"1 a x u i": 0, "2 b y v j": 1})
ID_NAMESPACES = _expand_keys(
    {
        "entrez ncbi ensembl uniprot symbol string locuslink swissprot": IdNamespace("gene"),
        "hgnc": IdNamespace("gene", "HGNC:"),
        "mgi": IdNamespace("gene", "MGI:"),
        "rgd": IdNamespace("gene", "RGD:"),
        "omim mim": IdNamespace("phenotype", "OMIM:"),
        "orpha orphanet": IdNamespace("phenotype", "ORPHA:"),
        "mondo": IdNamespace("phenotype", "MONDO:", 7),
        "doid": IdNamespace("phenotype", "DOID:"),
        "umls cui": IdNamespace("phenotype"),
        "hpo hp": IdNamespace("term", "HP:", 7),
        "mp": IdNamespace("term", "MP:", 7),
        "go": IdNamespace("term", "GO:", 7),
        "drugbank": IdNamespace("drug"),
    }
)
NODE_TYPE_TOKENS = _expand_keys({"gene protein": "gene", "disease disorder phenotype trait syndrome": "phenotype"})
NODE_TYPE_TOKENS |= _expand_keys({"drug compound chemical": "drug", "term": "term", "pathway set": "gene_set"})
GENERIC_TOKENS = _split_tokens(
    "id identifier name label node vertex interactor partner accession code number seed candidate official approved "
    "preferred primary external all entity molecule feature member strain participant"
)
WEIGHT_TOKENS = _split_tokens("weight score confidence similarity correlation w wt value strength sim")
STATISTIC_TOKENS = _split_tokens(
    "p pval pvalue padj fdr q qval qvalue adj adjusted fc lfc logfc fold z zstat stat t beta log"
)
ANNOTATION_TOKENS = _split_tokens(
    "evidence mode type interaction relation predicate effect sign direction method pmid pubmed reference publication "
    "species organism taxon tax taxid date year chr chrom chromosome strand position pos location biotype description "
    "comment note database db provenance tissue category class classification status synonym alias length width probe "
    "probeset ref index idx row rank suid moi inheritance mor transcript query unnamed edge layer gc"
)
COORDINATE_TOKENS = _split_tokens("start end stop")  # annotations, if they hold numbers
ID_TOKENS = {*GENERIC_TOKENS, *ID_NAMESPACES, *NODE_TYPE_TOKENS}
VOCABULARY = {*ENDPOINT_TOKENS, *ID_TOKENS, *WEIGHT_TOKENS, *STATISTIC_TOKENS, *ANNOTATION_TOKENS, *COORDINATE_TOKENS}
VOCABULARY |= _split_tokens(
    "patient case proband individual observed excluded present absent symptom cluster variant snp rsid"
)
_TOKEN_PATTERN = "|".join(sorted((token for token in VOCABULARY if len(token) > 1), key=len, reverse=True))


@cache
def tokenise_name(name: str) -> tuple[str, ...]:
    """`GeneSymbol_A`, `gene symbols A` and `genesymbola` all give `gene symbol a`."""
    name = re.sub(r"(?i)^\d+:|\(s\)|^unnamed: \d+$", "", name.lstrip("#! "))
    tokens: list[str] = []
    for token in re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()):
        if token not in VOCABULARY and (match := re.fullmatch(rf"((?:(?:{_TOKEN_PATTERN})s??)+?)([ab]?)", token)):
            tokens += [*re.findall(_TOKEN_PATTERN, match[1]), *match[2]]
        else:
            tokens.append(token)
    return tuple(tokens)


class ColumnNameHints(NamedTuple):
    endpoint: int | None  # 0 for an edge's source, and 1 for its target
    namespace: IdNamespace | None
    type: str | None
    qualifiers: frozenset[str]  # the tokens that distinguish it from a column about another node
    is_node_name: bool
    is_weight: bool
    is_statistic: bool
    is_annotation: bool
    is_recognised: bool  # every token is in VOCABULARY


@cache
def parse_name_hints(name: str) -> ColumnNameHints:
    tokens = tokenise_name(name)
    token_set = set(tokens)

    def find_last[Value](values: dict[str, Value], skipped_token: str = "") -> Value | None:
        return next((values[token] for token in reversed(tokens) if token in values and token != skipped_token), None)

    endpoint, namespace = find_last(ENDPOINT_TOKENS), find_last(ID_NAMESPACES, "symbol")
    is_statistic = bool(token_set & STATISTIC_TOKENS) and not token_set & {"score", "weight"}
    return ColumnNameHints(
        endpoint=find_last(ENDPOINT_SUFFIXES) if endpoint is None else endpoint,
        namespace=namespace,
        type=find_last(NODE_TYPE_TOKENS) or (namespace.type if namespace else "gene" if "symbol" in tokens else None),
        qualifiers=frozenset(token_set - ID_TOKENS),
        is_node_name=endpoint is not None or bool(token_set & ID_TOKENS),
        is_weight=not is_statistic and bool(token_set & WEIGHT_TOKENS) and ("value" not in tokens or len(tokens) == 1),
        is_statistic=is_statistic,
        is_annotation=bool(token_set & ANNOTATION_TOKENS) and tokens[-1] not in WEIGHT_TOKENS,
        is_recognised=bool(token_set & VOCABULARY) and token_set - VOCABULARY <= ENDPOINT_SUFFIXES.keys(),
    )
