"""The Typer application, and the behaviour that all commands share."""

import os
from collections.abc import Callable
from typing import Annotated, Any
lazy from importlib.metadata import version as get_package_version

import typer
from typer.core import TyperCommand, TyperGroup

from kg.errors import InputError

from .help import COMMAND_HELP, HideTypesMixin
from .option_groups import expand_option_groups
from .options import Store, make_option


class Group(HideTypesMixin, TyperGroup):
    pass


class Command(HideTypesMixin, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Reject a repeated single-valued option, of which Typer would silently keep the last value."""
        _, _, parameters = self.make_parser(ctx).parse_args(list(args))
        for parameter in dict.fromkeys(parameters):
            if parameters.count(parameter) > 1 and not parameter.multiple:
                raise InputError(
                    f"{parameter.opts[0]} is given twice, but takes one value. Remove one of the values.",
                    code="invalid_option",
                )
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Add a hint for an unknown SEED argument that is a file. The resolver does not access the file system."""
        try:
            return super().invoke(ctx)
        except InputError as error:
            unknown_texts = error.fields.get("texts", ()) if error.code == "unknown_node" else ()
            hints = [
                f"\n{seed!r} is a file. Put --seeds before it."
                for seed in ctx.params.get("seed") or ()
                if seed in unknown_texts and os.path.isfile(seed)  # noqa: PTH113  (any text, not only valid paths)
            ]
            if hints:
                raise InputError(f"{error}{''.join(hints)}", code=error.code) from error
            raise


class Application(typer.Typer):
    def register_command(self, name: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
        """A decorator for a command function, whose parameters may be option groups."""
        panel, example = COMMAND_HELP[name]
        register = self.command(name, cls=Command, rich_help_panel=panel, epilog=f"Example: kgrank {example}")
        return lambda function: register(expand_option_groups(function))


app = Application(
    cls=Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # its tracebacks can show local variables, such as a password
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"kgrank {get_package_version('kgrank')}")
        raise typer.Exit


@app.callback()
def _declare_root_options(
    store: Store = None,  # `StoreOptions` reads it from the root context
    version: Annotated[
        bool, make_option("Print the version.", flag="--version", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Rank genes and phenotypes by their network proximity to known ones. Start with: kgrank demo"""
