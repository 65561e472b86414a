"""Generate the manual's two reference pages from the code: `uv run scripts/references.py`."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import typer.main

import kg
from kg.api.evaluation import EvaluationMethods
from kg.api.explanation import ExplanationMethods
from kg.api.loading import LoadingMethods
from kg.api.loci import LociMethods
from kg.api.ranking import RankingMethods
from kg.cli import app

DOCS = Path(__file__).parents[1] / "docs"
GENERATED_NOTE = "This page is generated from the code by `scripts/references.py`.\n"
RESULT_TYPES = (
    kg.Ranking,
    kg.LociRanking,
    kg.Batch,
    kg.Evaluation,
    kg.Explanation,
    kg.Table,
    kg.Subnetwork,
    kg.Network,
    kg.RunRecord,
    kg.Notice,
)


class Docstring(NamedTuple):
    text: str
    keywords: dict[str, str]
    example: str


def parse_docstring(call: Callable[..., Any]) -> Docstring:
    text, *example = re.split(r"(?m)^(?=>>> )", inspect.getdoc(call) or "", maxsplit=1)
    text, _, remainder = text.partition("\nArgs:\n")
    arguments, _, suffix = remainder.partition("\n\n")
    keywords = re.findall(r"(?ms)^    (\w+): (.*?)(?=^    \w|\Z)", arguments)
    paragraphs = [" ".join(block.split()) for block in f"{text}\n\n{suffix}".split("\n\n") if block.strip()]
    return Docstring("\n\n".join(paragraphs), {key: " ".join(line.split()) for key, line in keywords}, "".join(example))


def list_parameters(call: Callable[..., Any]) -> list[inspect.Parameter]:
    return [value for name, value in inspect.signature(call).parameters.items() if name not in ("self", "graph")]


def read_source_annotations(call: Callable[..., Any]) -> dict[str, str]:
    """The annotations as source text, because an alias such as `NodeList` is more readable than its expansion."""
    definition = ast.parse(textwrap.dedent(inspect.getsource(call))).body[0]
    types = {
        node.arg: node.annotation for node in ast.walk(definition) if isinstance(node, ast.arg) and node.annotation
    }
    return {name: ast.unparse(node).strip("'") for name, node in (types | {"return": definition.returns}).items()}


def list_public_calls() -> dict[str, Callable[..., Any]]:
    calls: dict[str, Callable[..., Any]] = {"kg.open": kg.open}
    classes = (LoadingMethods, RankingMethods, LociMethods, EvaluationMethods, ExplanationMethods, kg.Graph)
    methods = {name: method for owner in classes for name, method in vars(owner).items()}
    calls |= {f"graph.{name}": method for name, method in methods.items() if not name.startswith("_")}
    calls |= {f"ranker.{name}": getattr(kg.Ranker, name) for name in ("rank", "rank_many", "explain")}
    return calls | {"kg.Network.from_edges": kg.Network.from_edges}


def format_table(header: str, rows: list[list[str]]) -> str:
    lines = [header.split(", "), ["---"] * len(header.split(", ")), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def generate_python_page() -> Iterator[str]:
    yield f"# Python reference\n\n{GENERATED_NOTE}"
    yield "The examples use a `graph` with the genes A to E in a row, two phenotypes, and a run called `first`.\n"
    for name, call in list_public_calls().items():
        doc, types = parse_docstring(call), read_source_annotations(call)
        returns = "" if types["return"] == "None" else f" It returns a `{types['return']}`."
        yield f"## `{name}`\n\n{doc.text}{returns}\n"
        rows = [
            [
                f"`{parameter.name}`",
                f"`{types[parameter.name]}`",
                "" if parameter.default is parameter.empty else f"`{parameter.default!r}`",
                doc.keywords[parameter.name],
            ]
            for parameter in list_parameters(call)
        ]
        if rows:
            yield format_table("Argument, Type, Default, Meaning", rows)
        if doc.example:
            yield f"```pycon\n{doc.example}\n```\n"
    yield "## Results\n"
    yield format_table(
        "Type, What it is",
        [[f"`kg.{cls.__name__}`", " ".join(parse_docstring(cls).text.split())] for cls in RESULT_TYPES],
    )


def generate_command_sections(name: str, command: Any) -> Iterator[str]:
    if children := getattr(command, "commands", None):
        for child_name, child in children.items():
            yield from generate_command_sections(f"{name} {child_name}", child)
        return
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    yield f"## `{name}`\n\n{parse_docstring(command.callback).text}\n"
    rows = [[f"`{parameter.metavar or parameter.name.upper()}`", parameter.help] for parameter in arguments]
    for parameter in (parameter for parameter in command.params if parameter not in arguments and not parameter.hidden):
        flags = " ".join([" / ".join([*parameter.opts, *parameter.secondary_opts]), parameter.metavar or ""]).strip()
        rows.append([f"`{flags}`", parameter.help + (" It may be repeated." if parameter.multiple else "")])
    yield format_table("Argument, Meaning", rows)


def generate_pages() -> dict[Path, str]:
    commands = [
        f"# Command reference\n\n{GENERATED_NOTE}",
        *generate_command_sections("kgrank", typer.main.get_command(app)),
    ]
    return {
        DOCS / "python-reference.md": "\n".join(generate_python_page()),
        DOCS / "command-reference.md": "\n".join(commands),
    }


if __name__ == "__main__":
    for path, text in generate_pages().items():
        path.write_text(text, "utf-8")
