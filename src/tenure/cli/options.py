"""Options that many commands share, and short ways to declare others."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from tenure.core.refusal import invalid, quoted


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def flag(names: str, help: str) -> Any:
    return typer.Option(names, help=help, show_default=False)


def argument(metavar: str, help: str = "Its name or id.") -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


def clear_option(*options: str, metavar: str | None = None) -> Any:
    """`--clear OPTION`, for `calls.change`."""

    def check(values: list[str] | None) -> list[str] | None:
        for value in values or ():
            if value not in options:
                raise invalid(f"--clear takes {' or '.join(options)}, not {quoted(value)}.")
        return values

    return typer.Option(
        "--clear",
        metavar=metavar or "|".join(options),
        help="Remove a value; repeatable.",
        callback=check,
    )


Clear = list[str] | None
Reason = Annotated[str | None, option("TEXT", "Why, for the journal.")]
DryRun = Annotated[bool, flag("--dry-run", "Say what would happen, and change nothing.")]
Key = Annotated[str | None, option("TEXT", "Repeated with the same key, this happens once.")]
Id = Annotated[str | None, option("TEXT", "Its id, if you want to choose it.")]
LeaseId = Annotated[str, argument("ID", "The lease.")]
Version = Annotated[int | None, option("N", "Refuse unless the lease still has this version.")]
NewName = Annotated[str, argument("NAME", "What to call it.")]
Rename = Annotated[str | None, option("TEXT", "A new name.")]
Title = Annotated[str | None, option("TEXT", "A title for people.")]
Start = Annotated[str | None, option("TIME", "When it begins.")]
End = Annotated[str | None, option("TIME", "When it ends. A bare date is included.")]
For = Annotated[str | None, option("DURATION", "Such as 45m, 4h or 2d.", "--for")]
By = Annotated[str | None, option("DURATION", "How much longer, such as 2h.")]
OrEnd = Annotated[str | None, option("TIME", "When it ends, instead of a duration.")]
Status = Annotated[Literal["active", "inactive"] | None, typer.Option(help="Suspend or resume it.")]
OfAllocation = Annotated[str, option("NAME", "The allocation.")]
Amount = Annotated[str | None, option("N", "How much at once; 0 is no limit.")]
Minutes = Annotated[int | None, option("N", "Unit-minutes in all; 0 is no limit.")]
Cpus = Annotated[str | None, option("N", "CPUs on each node.")]
Memory = Annotated[str | None, option("SIZE", "Memory on each node, such as 64GiB.")]
Gpus = Annotated[int | None, option("N", "GPUs on each node.")]
Components = Annotated[
    list[str] | None, option("TYPE[:MODEL]=N", "Devices on each node; repeatable.")
]
Disk = Annotated[str | None, option("SIZE", "Disk on each node, such as 100GiB.")]
OnlyAllocation = Annotated[str | None, option("NAME", "Only this allocation's.")]
OnlyCluster = Annotated[str | None, option("NAME", "Only this cluster's.")]
OnlyProject = Annotated[str | None, option("NAME", "Only this project's.")]
OnlyUser = Annotated[str | None, option("NAME", "Only this user's.")]
Nodes = Annotated[list[str] | None, option("LIST", "A host list, such as n[01-04,09].")]
Paths = Annotated[list[str] | None, option("PATH...", "Each with all that is beneath it.")]


class TakesPaths(TyperCommand):
    """Lets `--resources` take several paths. No name or id has a slash."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            follows_path = spread[-2:-1] == ["--resources"] or (
                spread and spread[-1].startswith("--resources=")
            )
            spread += (
                ["--resources", word] if follows_path and "/" in word and word[0] != "-" else [word]
            )
        return super().parse_args(ctx, spread)


def read_document(path: Path | None, load: Callable[[str], object]) -> dict[str, Any] | None:
    """What the file holds, if one was named."""
    if path is None:
        return None
    from tenure.formats.files import read_text
    from tenure.formats.places import located

    text = read_text(path)
    with located(str(path)):
        document = load(text)
        if not isinstance(document, dict):
            raise invalid("Expected keys and values.")
    return document
