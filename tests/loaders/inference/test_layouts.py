"""Each known layout yields the expected rows. With mutated columns, it yields the same rows or an InputError."""

import random

import pytest

from kg import InputError, TableSource
from loaders import StudyFile, read_candidates, read_gene_positions, read_queries, read_seeds, read_source
from loaders.inference.layouts import load_layouts
from tests.support.layout_examples import EXAMPLES, GENES, POSITIONS, VALUES, resolve_genes

HITS = set(GENES[:2])
EXPECTED = {
    "study": HITS,
    "genes": HITS,
    "seeds": HITS,
    "queries": {("0", gene) for gene in HITS},
    "candidates": set(GENES),
    "positions": {(gene, str(number + 1), 2_000_000 + number) for number, gene in enumerate(GENES)},
    "attributes": {(gene, float(value)) for name in ("count", "fraction") for gene, value in zip(GENES, VALUES[name])},
}
MUTATION_COUNT = 12
# The default run mutates one layout per reader.
FAST_LAYOUTS = {"PLINK", "MAGMA", "DESeq2", "Seurat", "VEP", "UCSC", "Human Protein Atlas"}


def resolve_gene(text):
    return node.id if (node := resolve_genes([text])[0]) else text


def read_result(reader, source):
    if reader in ("study", "genes"):
        genes = StudyFile(source, POSITIONS, "GRCh38" if reader == "study" else None, "GRCh38").read(resolve_genes)
        return {*map(resolve_gene, genes["id"][genes["locus"] != ""])}
    if reader == "queries":
        return {(entry.query, resolve_gene(entry.text)) for entry in read_queries(source, resolve_genes)}
    if reader == "positions":
        genes = read_gene_positions(source, resolve_genes).genes
        return {(resolve_gene(gene.id), gene.chromosome, gene.start) for gene in genes.itertuples()}
    if reader == "attributes":
        values = read_source(source, format="attributes", resolve_nodes=resolve_genes)[0].values
        return {(resolve_gene(gene), value) for (gene, _), value in values.stack().items()}
    return {
        resolve_gene(entry.text)
        for entry in (read_seeds if reader == "seeds" else read_candidates)(source, resolve_genes)
    }


def test_every_layout_with_a_header_has_an_example():
    tested_elsewhere = {"kgrank", "kgrank query", "MAGMA excerpt", "Open Targets associations", "DepMap expression"}
    tested_elsewhere.add("FINEMAP credible sets")
    assert {layout.name for layout in load_layouts() if not layout.order} - tested_elsewhere == set(EXAMPLES)


@pytest.mark.parametrize("name", EXAMPLES)
def test_known_layout_yields_expected_rows(name, write, caplog):
    caplog.set_level("INFO", "kgrank")
    example = EXAMPLES[name]
    rows = example.build_frame()
    rows.to_excel("table.xlsx", index=False, startrow=2)
    for path in (
        write("table.tsv", rows.to_csv(sep="\t", index=False)),
        write("table.csv", rows.to_csv()),
        "table.xlsx",
    ):
        assert read_result(example.reader, TableSource(path)) == EXPECTED[example.reader]
    assert example.reader == "attributes" or f"the {name} layout" in caplog.text


def mutate_columns(rows, example, rng):
    """Rename, reorder, add or remove columns. Removing a group or a flag would lose the information itself."""
    protected_columns = [item.split("=")[0].strip() for item in example.extra_rows.split(",")]
    for step in range(rng.randint(1, 2)):
        column = rng.choice(list(rows))
        match rng.choice(["rename", "rename", "recase", "reorder", "add", "remove"]):
            case "rename":
                rows = rows.rename(columns={column: f"zork{'ab'[step]}"})
            case "recase":
                rows = rows.rename(columns=rng.choice([str.lower, str.upper]))
                protected_columns += [*map(str.lower, protected_columns), *map(str.upper, protected_columns)]
            case "reorder":
                rows = rows[rng.sample(list(rows), len(rows.columns))]
            case "add" if example.reader != "attributes":
                values = VALUES[rng.choice(["text", "count", "real", "fraction", "decoy", "flag", "allele"])]
                rows.insert(rng.randint(0, len(rows.columns)), f"blip{'ab'[step]}", values * (len(rows) // 6))
            case "remove" if column not in protected_columns and not column.startswith("zork"):
                rows = rows.drop(columns=column)
    return rows


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in FAST_LAYOUTS else pytest.mark.slow) for name in EXAMPLES]
)
def test_mutated_columns_yield_same_result_or_input_error(name, write):
    example, read_count = EXAMPLES[name], 0
    for seed in range(MUTATION_COUNT):
        text = mutate_columns(example.build_frame(), example, random.Random(f"{name} {seed}")).to_csv(
            sep="\t", index=False
        )
        try:
            result = read_result(example.reader, write("table.tsv", text))
        except InputError:
            continue
        if not any(gene in repr(result).replace("'", " ").split() for gene in [*GENES, "TBXT"]) and result:
            continue  # no ID resolves, which ranking rejects
        read_count += 1
        assert result == EXPECTED[example.reader], text
    assert read_count >= MUTATION_COUNT / 4
