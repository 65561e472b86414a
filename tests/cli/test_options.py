"""Option groups, and the parsing that all commands share."""

from typing import Annotated

import pytest
import typer

from kg.cli.option_groups import OptionGroup, expand_option_groups
from kg.cli.options import make_option


def test_nested_option_groups_receive_their_values_and_defaults():
    class Inner(OptionGroup):
        size: Annotated[int, make_option("A size.")] = 3
        label: str | None = None

    class Outer(OptionGroup):
        inner: Inner
        limit: int = 1

    calls, app = [], typer.Typer()

    @app.command()
    @expand_option_groups
    def record_call(name: str, outer: Outer):
        calls.append((name, outer.limit, outer.inner.to_keywords()))

    app(["a", "--limit", "5"], standalone_mode=False)
    app(["b", "--size", "7", "--label", "x"], standalone_mode=False)
    assert calls == [("a", 5, {"size": 3}), ("b", 1, {"size": 7, "label": "x"})]


@pytest.mark.parametrize(
    "arguments",
    [
        "rank A --rng 1 --rng 2",
        "rank A --restart 0.1 --restart 0.9",
        "rank A --layer-weight ppi=1 --layer-weight ppi=2",
        "--store a.db rank A --store kgrank.db",
        "load ppi.tsv --layer a --layer b",
        "evaluate links --sweep r=0.1,0.2 --sweep r=0.3",
        "query top_genes --out a.tsv --out b.tsv",
    ],
)
def test_repeated_single_valued_option_is_rejected(kgrank, loaded_store, arguments):
    outcome = kgrank(*arguments.split())
    assert outcome.code == 1
    assert "twice" in outcome.err
