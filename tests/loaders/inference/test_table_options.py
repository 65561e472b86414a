"""The options `column`, `where`, `sheet` and `preview`, and the errors that recommend them."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import kg
from tests.support.layout_examples import GENES, POSITIONS
from tests.support.table_examples import load_gene_path, write_table


@pytest.fixture
def gene_graph():
    with kg.open() as graph:
        yield load_gene_path(graph)


@pytest.fixture(scope="module")
def preview_store(tmp_path_factory):
    """One store for all the tests that only preview, since a preview does not write."""
    path = tmp_path_factory.mktemp("preview") / "graph.db"
    with kg.open(path) as graph:
        load_gene_path(graph)
    return path


LOCI = "loci {} --positions positions.csv --snp-build GRCh38 --gene-build GRCh38"


SEED_COMMANDS = ["rank --seeds {}", "evaluate network --seeds {}", LOCI.format("study.tsv") + " --seeds {}"]


SEED_TABLES = [
    "gene pvalue / GEN1 1e-9 / GEN2 0.5",
    "gene zork / GEN1 2.5 / GEN2 -0.5",
    "gene cluster / GEN1 T~cell / GEN2 B~cell",
    "gene zork / GEN1 a / GEN2 a / GEN3 b / GEN4 b",
    "gene Status / GEN1 Definitive / GEN2 Refuted",
    "gene dose padj / GEN1 0.1 0.01 / GEN2 0.1 0.02 / GEN3 0.1 0.03 / GEN4 0.1 0.5 / GEN1 2.5 0.9 / GEN2 2.5 0.8 / GEN3 2.5 0.7 / GEN4 2.5 0.01",
    "gene Q-value p-value / GEN1 0 0.0001 / GEN2 0.001 0.93",
    "gene qc padj / GEN1 PASS 0.01 / GEN2 FAIL 0.01",
    "id neg|fdr pos|fdr / GEN1 0.01 1 / GEN2 1 0.01",
    "zork blip / GEN1 GEN4 / GEN2 GEN5",
]
AMBIGUOUS_TABLES = [
    *(
        # The default run has every table for the first command, and the first table for every command.
        pytest.param(command, text, marks=pytest.mark.slow if command_index and text_index else ())
        for command_index, command in enumerate(SEED_COMMANDS)
        for text_index, text in enumerate(SEED_TABLES)
    ),
    ("rank GEN7 --candidates {}", "patient gene / P1 GEN1 / P2 GEN2"),
    ("rank --seeds seeds.txt --candidates {}", "zork blip / GEN1 GEN4 / GEN2 GEN5"),
    ("rank --queries {}", "gene zork blip padj / GEN1 a 7 0.01 / GEN2 a 9 0.01 / GEN3 b 5 0.01 / GEN4 b 4 0.01"),
    (LOCI, "SNP CHR BP zork / rs1 1 2000000 1e-9 / rs2 2 2000000 0.5"),
    (LOCI, "SNP CHR BP P trait / rs1 1 2000000 1e-9 BMI / rs2 2 2000000 1e-9 LDL"),
    (LOCI, "SNP CHR BP P_EUR P_AFR / rs1 1 2000000 1e-9 0.5"),
    ("load {}", "gene1 gene2 zork blip / GEN1 GEN2 0.5 0.7 / GEN2 GEN3 0.1 0.2"),
    ("evaluate network --gene-sets {}", "gene set zork blip / GEN1 S1 0.5 0.7 / GEN2 S1 0.1 0.2"),
]


@pytest.mark.parametrize(("command", "text"), AMBIGUOUS_TABLES)
def test_recommended_option_resolves_the_error(preview_store, monkeypatch, kgrank, command, text):
    monkeypatch.setenv("KGRANK_STORE", str(preview_store))
    POSITIONS.to_csv("positions.csv", index=False)
    write_table("SNP CHR BP P / rs1 1 2000000 1e-9", "study.tsv")
    write_table("GEN7", "seeds.txt")
    arguments = [*shlex.split(command.format(write_table(text))), "--preview"]
    failure = kgrank(*arguments)
    assert failure.code == 1
    assert "The columns are: 1 " in failure.err
    option = re.search(r"--(?:columns?|where) (?:'[^']*'|\S*[^\s.,])", failure.err)[0]
    outcome = kgrank(*arguments, *shlex.split(option))
    assert outcome.code == 0, outcome.err


def test_prefixed_options_apply_per_table_and_preview_writes_nothing(gene_graph, kgrank):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"note": ["a legend"]}).to_excel(book, sheet_name="Legend", index=False)
        pd.DataFrame({"zork": GENES[:2], "blip": GENES[2:4], "q": [0.01, 0.5]}).to_excel(
            book, sheet_name="DE", index=False
        )
    arguments = "rank --seeds book.xlsx --candidates book.xlsx --sheet seeds=DE --sheet candidates=DE --column id=zork"
    arguments = [*arguments.split(), "--column", "candidates.id=blip", "--out", "out.tsv"]
    roles = kgrank(*arguments, "--preview").table.set_index(["table", "column"])["role"]
    assert roles[roles != "not used"].to_dict() == {
        ("seeds", "zork"): "id",
        ("seeds", "q"): "fdr",
        ("candidates", "blip"): "id",
    }
    assert gene_graph.runs().empty
    assert not Path("out.tsv").exists()
    assert kgrank(*arguments).table["id"].tolist() == ["GEN3", "GEN4"]
    ranking = gene_graph.rank("book.xlsx", sheet="DE", column={"id": "blip"}, where="q<0.9", permutations=0)
    assert ranking.run.seeds.id == ["GEN3", "GEN4"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--column id=nope", "no column 'nope'"),
        ("--column nope=gene", "no role 'nope'"),
        ("--column candidates.id=gene", "candidates"),
        ("--where gene=nope", "no row has gene = nope"),
        ("--where nope", "takes a condition"),
        ("--sheet DE", "--sheet applies only to Excel"),
    ],
)
def test_invalid_table_option_saves_no_run(gene_graph, kgrank, options, message):
    assert (
        message in kgrank("rank", "--seeds", write_table("gene note / GEN1 first / GEN2 second"), *options.split()).err
    )
    assert gene_graph.runs().empty
