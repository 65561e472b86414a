"""Run the `sh` and `python` blocks of the docs unmodified, and check their output."""

import gzip
import re
import shlex
import shutil
import sys
import tomllib
import types
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
import typer.main
from xopen import xopen

from kg.cli import app
from kg.methods import METHODS
from kg.store import queries
from loaders.derived import RECIPES
from loaders.formats import FORMATS
from scripts import references
from tests.support import mirror
from tests.support.environment import ROOT
from tests.support.foreign_graphs import create_graph, read_hetionet

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def extract_code_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


# The real file, under ../shared/data, for each input file that the manual expects the reader to supply.
INPUT_FILES = {
    "alzheimer.genes.out": "gwas/alzheimer.genes.out.gz",
    "stroke.tsv": "csvd/gwas_catalog_stroke.tsv.gz",
    "gene_positions.tsv": "evidence/gene_positions_grch38_2022.tsv.gz",
    "summary_statistics.h.tsv": "formats/gwas/GCST006090.h.tsv",
    "gencode.gtf.gz": "formats/genes/gencode.v43.gtf.gz",
    "gnomad.v2.1.1.lof_metrics.by_gene.txt.bgz": "evidence/gnomad_v2.1_constraint_canonical.tsv.gz",
    "ppi.tsv": "human/m01ppi.tsv.gz",
    "complexes.tsv": "human/m01complexes.tsv.gz",
    "gene_disease.tsv": "human/gene_disease_2014_0.5.gr",
    "hgnc_complete_set.txt": "csvd/hgnc_ids.tsv.gz",
    "string.tsv": "csvd/string_v12_entrez.tsv.gz",
    "expression.tsv": "formats/expression/Leukemia_hgu95av2.txt",
    "phenotype.hpoa": "formats/hpo/phenotype.hpoa",
    "hp.obo": "formats/hpo/hp.obo.gz",
    "rattus_genes_rdo": "rat/rattus_genes_do.gz",
    "RDO.obo": "rat/rgd_do.obo.gz",
    "hetionet-v1.0-nodes.tsv": "formats/kg/hetionet-v1.0-nodes.tsv.gz",
    "hetionet-v1.0-edges.sif.gz": "formats/kg/hetionet-v1.0-edges.sif",
    "monarch-kg_nodes.tsv": "formats/kg/monarch_kg_nodes.tsv.gz",
    "monarch-kg_edges.tsv": "formats/kg/monarch_kg_edges.tsv.gz",
    "kg.csv": "formats/kg/primekg_kg.csv.gz",
}


RANKING_COLUMNS = {"type", "id", "name", "rank", "score", "p_value", "q_value", "known"}
LOADING_COLUMNS = {"layer", "kept", "reasons"}
EXPECTED_COLUMNS = {
    "load": LOADING_COLUMNS,
    "build": LOADING_COLUMNS,
    "fetch": LOADING_COLUMNS,
    "rank": RANKING_COLUMNS,
    "loci": {"locus", "id", "name", "rank", "score"},
    "explain": {"id", "part", "through", "share"},
    "enrich": {"part", "set", "size", "found", "expected", "fold", "p_value", "q_value", "genes"},
}


def get_option_values(arguments, flag):
    return [value for name, value in pairwise(arguments) if name == flag]


def read_output_table(arguments):
    (path,) = get_option_values(arguments, "--out")
    return pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path, sep="\t", low_memory=False)


def list_stored_names(kgrank, listing, arguments):
    store_options = [f"--store={store}" for store in get_option_values(arguments, "--store")]
    return set(kgrank(listing, *store_options).table["name"])


def assert_has_rows(table, expected_columns=()):
    assert set(expected_columns) <= set(table)
    assert len(table) > 0


def check_report(arguments):
    (path,) = get_option_values(arguments, "--out") or ["report.html"]
    html = Path(path).read_text()
    assert html.rstrip().endswith("</html>")
    assert "<table" in html
    assert len(html) > 10_000
    for directory in get_option_values(arguments, "--plots"):
        root_tags = {ElementTree.parse(plot).getroot().tag for plot in Path(directory).iterdir()}
        assert root_tags == {"{http://www.w3.org/2000/svg}svg"}


def check_ranking(kgrank, arguments, outcome):
    full_table = read_output_table(arguments) if "--out" in arguments else outcome.table
    for table in (outcome.table, full_table):
        assert_has_rows(table, EXPECTED_COLUMNS[arguments[0]])
        assert table["rank"].ge(1).all()
        assert table["score"].nunique() > 1
    assert set(outcome.table["id"]) <= set(full_table["id"])
    if {"--no-save", "--mapping"}.isdisjoint(arguments):
        run_names = {*get_option_values(arguments, "--name"), re.search(r"Saved as run '(.+)'", outcome.err)[1]}
        assert run_names <= list_stored_names(kgrank, "runs", arguments)


def check_command(kgrank, arguments, outcome):
    """Check what the command printed, wrote and stored. A command without a case here fails."""
    assert outcome.code == 0, outcome.err
    match arguments:
        case _ if "--preview" in arguments:
            assert_has_rows(outcome.table, {"column", "role"})
        case ["load" | "build" | "fetch" as command, *_]:
            assert_has_rows(outcome.table, EXPECTED_COLUMNS[command])
            assert outcome.table["kept"].sum() > 0
            layer_names = {*get_option_values(arguments, "--layer"), *outcome.table.query("kept > 0")["layer"]}
            assert layer_names <= list_stored_names(kgrank, "layers", arguments)
        case ["rank", "--queries", *_] if "--out" in arguments:
            assert_has_rows(read_output_table(arguments), {"query", *RANKING_COLUMNS})
        case ["rank", "--queries", *_]:
            assert_has_rows(outcome.table, {"query", "run"})
            assert set(outcome.table["run"]) <= list_stored_names(kgrank, "runs", arguments)
        case ["rank" | "loci", *_]:
            check_ranking(kgrank, arguments, outcome)
        case ["explain" | "enrich" as command, *_]:
            assert_has_rows(outcome.table, EXPECTED_COLUMNS[command])
        case ["evaluate", *_]:
            assert_has_rows(outcome.table)
            if "--table" not in arguments:
                assert set(get_option_values(arguments, "--method") or ["degree"]) <= set(outcome.table["method"])
            if "--out" in arguments:
                assert_has_rows(read_output_table(arguments), {"method", "id"})
        case ["query", query, *_]:
            table = read_output_table(arguments) if "--out" in arguments else outcome.table
            assert_has_rows(table, re.findall(r"g\.\w+", query.partition("RETURN")[2].partition("ORDER BY")[0]))
        case ["report", *_]:
            check_report(arguments)
        case ["drop", name]:
            run_names = list_stored_names(kgrank, "runs", arguments)
            assert name not in {run_name.partition("/")[0] for run_name in run_names}  # batch runs are BATCH/QUERY
        case ["attach"]:
            assert_has_rows(outcome.table)
            assert tomllib.loads(Path("mapping.toml").read_text())
        case _:
            raise AssertionError(f"check_command has no case for {arguments}")


@pytest.fixture
def page_runner(kgrank, shared, monkeypatch):
    """Runs and checks the commands of pages, with `examples` in the working directory and a local download mirror."""
    Path("examples").symlink_to(ROOT / "examples")

    def run_pages(*pages, served=None):
        lines = [
            line for page in pages for block in extract_code_blocks(ROOT / page, "sh") for line in block.splitlines()
        ]
        lines = list(dict.fromkeys(lines))  # the tutorial repeats the README
        commands = [tokens[1:] for line in lines if (tokens := shlex.split(line, comments=True))[0] == "kgrank"]
        for name in {argument for arguments in commands for argument in arguments} & set(INPUT_FILES):
            content = xopen(shared / "data" / INPUT_FILES[name], "rb").read()
            Path(name).write_bytes(gzip.compress(content, 1) if name.endswith("gz") else content)
        with mirror.serve_files(served) as server:
            monkeypatch.setenv("KGRANK_MIRROR", server.address)
            outcomes = []
            for arguments in commands:
                outcomes.append(kgrank(*arguments))
                check_command(kgrank, arguments, outcomes[-1])
        assert outcomes
        return outcomes

    return run_pages


def test_readme_and_tutorial_commands_produce_the_documented_output(page_runner, shared):
    served = mirror.make_small_human_graph(shared, (ROOT / "examples/csvd_genes.txt").read_text().split())
    _, ranked, _, explained, _, consensus, evaluated, novel_genes, compared = page_runner(
        "README.md", "docs/tutorial.md", served=served
    )
    # A trained model's p-values vary with the processor's rounding, so only their range is checked.
    assert ranked.table["p_value"].between(1 / 1001, 1).all()
    assert ranked.table["p_value"].nunique() > 10
    assert {"source", "known gene"} <= set(explained.table["part"])
    assert len(novel_genes.table)
    assert len(compared.table)
    assert {"rank_learned", "rank_rwr-mh", "module"} <= set(consensus.table)
    assert evaluated.table["method"].tolist() == ["rwr-mh", "rwr", "degree", "chance"]


def test_commands_on_the_reference_graph_produce_the_documented_output(page_runner, kgrank, shared):
    kgrank("load", shared / "reference/human/input_file.txt")
    pages = (
        f"docs/{name}.md" for name in ("ranking", "evaluation", "explaining", "cypher", "batches", "evidence", "tables")
    )
    for outcome in page_runner(*pages):
        assert outcome.out.count("\n") > 1 or outcome.err.splitlines()[-1].startswith(("Wrote", "Dropped"))
    assert min(Path(name).stat().st_size for name in ("csvd.html", "report.html", "all.parquet")) > 10_000


def test_loci_page_ranks_known_causal_genes(page_runner, kgrank, shared):
    kgrank("load", shared / "data/csvd/hgnc_ids.tsv.gz", shared / "reference/human/ppi.tsv.gz")
    alzheimer, *_, stroke = page_runner("docs/loci.md")
    assert {"APOE", "BIN1", "CLU"} <= set(alzheimer.table["name"])
    assert "PITX2" in set(stroke.table["name"])


def test_other_species_page_ranks_a_rat_hypertension_gene(page_runner, shared):
    *_, rat = page_runner("docs/other-species.md", served=mirror.read_rat_files(shared))
    assert "Agtr2" in rat.table["id"].tolist()


def test_patients_page_ranks_the_marfan_gene_first(page_runner, shared):
    _, ranked, explained, *_ = page_runner("docs/patients.md", served=mirror.read_hpo_files(shared))
    assert ranked.table["id"][0] == "FBN1"
    assert "check next" in set(explained.table["part"])


def test_only_two_pages_mention_the_reference_data():
    mentions = {page.name for page in [*PAGES, *ROOT.glob("examples/*")] if "/shared" in page.read_text()}
    assert mentions == {"benchmarks.md", "contributing.md"}


def test_loading_page_loads_nonempty_layers(page_runner):
    assert all((outcome.table["kept"] > 100).all() for outcome in page_runner("docs/loading.md"))


def test_existing_graphs_page_attaches_and_loads_knowledge_graphs(server, shared, page_runner):
    create_graph(server, *read_hetionet(shared / "data/formats/kg")[1:3])
    assert all(len(outcome.table) for outcome in page_runner("docs/existing-graphs.md"))


def test_contributing_page_adds_a_method_a_format_and_a_query(kgrank, write, monkeypatch):
    page = ROOT / "docs/contributing.md"
    lines = re.findall(r'`"(\w+)": "((\w+):\w+)",`', page.read_text())
    for registry, code, (name, import_path, file) in zip(
        (METHODS, FORMATS), extract_code_blocks(page, "python"), lines
    ):
        module = types.ModuleType(f"{registry.package}.{file}")
        monkeypatch.setitem(sys.modules, module.__name__, module)
        exec(code, vars(module))
        monkeypatch.setattr(registry, "paths", {name: import_path} | registry.paths)
    monkeypatch.setattr(queries, "CYPHER_DIRECTORY", shutil.copytree(queries.CYPHER_DIRECTORY, Path("cypher")))
    write("cypher/queries/hubs.cypher", *extract_code_blocks(page, "cypher"))
    rows = write("a.tsv", "TF\tTarget\tMode\nA\tB\tUp\nA\tC\tUp\nB\tC\tUp\nC\tD\tUp\nA\tE\tUnknown\n")
    assert kgrank("load", rows).table["reasons"].item() == "unknown mode: 1"
    ranked = kgrank("rank", "A", "--method", "neighbours", "--param", "power=1").table
    assert ranked["score"].tolist() == pytest.approx([1 / 2, 1 / 3])
    assert ranked["p_value"].notna().all()
    assert "neighbours" in kgrank("evaluate", "seeds", "A", "B", "--method", "neighbours").out
    assert kgrank("query", "hubs", "--param", "top=1").out == "id\tedges\nC\t3\n"


def test_python_page_examples_run(capsys):
    exec("\n".join(extract_code_blocks(ROOT / "docs/python.md", "python")), {})
    assert "p_value" in capsys.readouterr().out


def test_every_command_format_and_kind_is_documented():
    manual = "".join(page.read_text() for page in PAGES if "reference" not in page.name)
    names = [
        *(f"kgrank {name}" for name in typer.main.get_command(app).commands),
        *(f"`{name}`" for name in [*FORMATS, *RECIPES, *METHODS]),
    ]
    assert [name for name in names if name not in manual] == []


def test_generated_references_are_up_to_date():
    stale = [path.name for path, text in references.generate_pages().items() if path.read_text() != text]
    assert stale == [], "run scripts/references.py"


def test_relative_links_resolve():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert links
    assert [link for page, link in links if not Path(page.parent, link).exists()] == []
