"""The package layout that docs/contributing.md describes."""

import ast
import graphlib
import re
import subprocess
import sys
from importlib.util import resolve_name

import pytest
import typer.main

import kg
import loaders
from benchmarks.everything import generate_fixed_size_steps, generate_steps
from benchmarks.sizes import Evidence, Inputs
from kg.cli import app
from kg.evaluation import PROTOCOLS
from kg.methods import METHODS
from loaders.derived import RECIPES
from loaders.formats import FORMATS
from tests.support.environment import ROOT

# Each package imports only from those before it.
PACKAGE_ORDER = "errors core output store methods studies ranking explanation evaluation report api cli".split()  # noqa: SIM905
DATABASE_MODULES = {"neo4j", "ladybug"}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("kg", "loaders")
    for path in (ROOT / package).rglob("*.py")
}


def list_imports(path):
    """Dotted names of all imports, including lazy ones and those inside functions."""
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


IMPORTS = {module: [*list_imports(path)] for module, path in MODULES.items()}


def test_loaders_import_neither_kg_nor_a_database():
    packages = {name.split(".")[0] for module in MODULES if module.startswith("loaders") for name in IMPORTS[module]}
    assert "pandas" in packages
    assert not packages & {"kg", *DATABASE_MODULES}


def test_packages_import_only_lower_packages():
    violations = []
    for module in (module for module in MODULES if module.startswith("kg.")):
        package = module.split(".")[1]
        higher_packages = PACKAGE_ORDER[PACKAGE_ORDER.index(package) + 1 :]
        for name in IMPORTS[module]:
            root, child, *_ = f"{name}.".split(".")
            uses_database = root in DATABASE_MODULES and package != "store" and name != "neo4j.Driver"
            if uses_database or (root == "kg" and child in higher_packages):
                violations.append((module, name))
    assert violations == []


def test_no_modules_import_each_other_in_a_cycle():
    dependencies = {
        module: {name if name in MODULES else name.rpartition(".")[0] for name in names} - {module}
        for module, names in IMPORTS.items()
    }
    assert set(graphlib.TopologicalSorter(dependencies).static_order()) >= set(MODULES)


def test_kg_imports_only_the_exported_names_of_loaders():
    names = {
        name for module in MODULES if module.startswith("kg") for name in IMPORTS[module] if name.startswith("loaders.")
    }
    assert names <= {f"loaders.{name}" for name in dir(loaders)}


def test_only_the_command_line_spells_options_in_messages():
    """Other code calls `format_option`, or passes both wordings to `format_usage`."""
    violations = []
    for module, path in MODULES.items():
        if (
            module.startswith(("kg.cli", "kg.report", "loaders.utils.messages")) or module == "kg.store.embedded"
        ):  # names options of uv
            continue
        nodes = list(ast.walk(ast.parse(path.read_text())))
        exempt = [node for node in nodes if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)]
        exempt += [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "format_usage"]
        exempt_nodes = {child for node in exempt for child in ast.walk(node)}
        texts = (str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in exempt_nodes)
        violations += [(module, text) for text in texts if re.search(r"(?<![\w!-])--[a-z]{2}", text)]
    assert violations == []


IMPORT_EACH_NAME_FIRST = """
import importlib, sys, kg, loaders
names = [(package.__name__, name) for package in (kg, loaders) for name in dir(package) if name[0] != '_']
for package, name in names:
    for module in [module for module in sys.modules if module.split(".")[0] in ("kg", "loaders")]:
        del sys.modules[module]
    getattr(importlib.import_module(package), name)
"""


def test_each_lazy_name_can_be_imported_first():
    """Other tests share a process, in which an earlier import could hide a missing one."""
    assert subprocess.run([sys.executable, "-c", IMPORT_EACH_NAME_FIRST]).returncode == 0


@pytest.mark.parametrize("registry", [METHODS, FORMATS, RECIPES, PROTOCOLS])
def test_registry_keys_equal_the_names_of_their_members(registry):
    assert [member.name for member in registry.values()] == list(registry)


def test_benchmark_covers_every_command_and_call():
    inputs = Inputs(*[""] * len(Inputs._fields))._replace(evidence=Evidence(*[""] * len(Evidence._fields)))
    all_steps = [*generate_steps(inputs, on_server=True), *generate_fixed_size_steps("")]
    calls = {name for name in dir(kg.Graph) if not name.startswith("_")} - {"close", "store"}
    assert {step.call for step in all_steps} == calls >= set(typer.main.get_command(app).commands)
    assert {step.arguments[0] for step in all_steps if step.call == "evaluate"} == set(PROTOCOLS)
