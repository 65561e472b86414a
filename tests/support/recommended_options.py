"""Check that the messages of a command recommend only options that the command accepts."""

import re
from functools import cache

import typer.main

from kg.cli import app

OPTION_PATTERN = r"(?<![\w-])--[a-z][a-z-]*[a-z]"


@cache
def get_root_command():
    return typer.main.get_command(app)


def list_accepted_options(arguments):
    command = root = get_root_command()
    for argument in arguments:
        command = getattr(command, "commands", {}).get(argument, command)
    return {
        "--help",
        *(
            name
            for parameter in (*root.params, *command.params)
            for name in (*parameter.opts, *parameter.secondary_opts)
        ),
    }


def assert_recommended_options_exist(arguments, messages):
    """Options in a command_pattern command, or in one that ends a line, belong to that command."""
    command_pattern = r"(?m)`kgrank ([^`]*)`|: kgrank (.*)$"
    for match in re.finditer(command_pattern, messages):
        quoted_command = match[1] or match[2]
        assert set(re.findall(OPTION_PATTERN, quoted_command)) <= list_accepted_options(quoted_command.split()), (
            messages
        )
    given_options = set(re.findall(OPTION_PATTERN, " ".join(arguments)))
    recommended = set(re.findall(OPTION_PATTERN, re.sub(command_pattern, "", messages))) - given_options
    assert recommended <= list_accepted_options(arguments), messages
