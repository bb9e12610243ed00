"""Every command with its options, as `--help` has them."""

import re
import textwrap

import typer

from tenure.cli import main
from tools.reference.markdown import link, prose, table


def blocks():
    commands = all_commands()
    yield "# Command reference"
    yield "Each also takes `--json` and `--help`. See [what holds for all](../commands.md)."
    yield table(
        ["Command", "Subject"],
        ([link(f"tenure {e.name}", f"`{e.name}`"), prose(e.help)] for e in main.COMMANDS),
    )
    for words, command in commands.items():
        yield from _describe(words, command)


def all_commands():
    """By their words, from `("tenure",)` down."""
    root = typer.main.get_command(main.app)
    for entry in main.COMMANDS:
        root.resolve_command(root.context_class(root), [entry.name])
    return dict(_beneath(("tenure",), root))


def _beneath(words, command):
    yield words, command
    for name, subcommand in getattr(command, "commands", {}).items():
        if not subcommand.hidden:
            yield from _beneath((*words, name), subcommand)


def _describe(words, command):
    yield f"{'#' * max(2, len(words))} {' '.join(words)}"
    for paragraph in command.help.split("\n\n"):
        # Click keeps the lines of a paragraph that begins with a backspace.
        is_verbatim, lines = paragraph.startswith("\b"), paragraph.removeprefix("\b\n")
        yield f"```\n{textwrap.dedent(lines)}\n```" if is_verbatim else prose(paragraph)
    context = command.context_class(command)
    described = [(param, param.get_help_record(context)) for param in command.params]
    rows = [
        _row(param, *record) for param, record in described if record and "--json" not in param.opts
    ]
    yield table(["Takes", "Meaning"], rows)


def _row(param, spelling, meaning):
    if param.param_type_name == "argument":
        spelling = re.sub(r" <[\w\[\]]+>$", "", spelling)
        meaning = meaning.replace("[required]", "")
    # The range of a number is in Click's own notation.
    return f"`{spelling}`", prose(re.sub(r"; \S*x[<>]=\d+|\[\S*x[<>]=\d+\]", "", meaning))
