"""`tenure ssh-key`."""

from pathlib import Path
from typing import Annotated

import typer

from tenure.cli.calls import call, identity
from tenure.cli.options import argument, option
from tenure.cli.output import show
from tenure.contract.provisioning import SetSshKeys, ShowSshKeys
from tenure.core.refusal import invalid
from tenure.core.wording import counted
from tenure.formats.files import read_text

app = typer.Typer()

Whose = Annotated[str | None, option("NAME", "Administrators: someone else's.")]


@app.command("set")
def set_keys(
    files: Annotated[list[Path], argument("FILE...", "Public keys, one on each line.")],
    user: Whose = None,
) -> None:
    """Replace the public keys that handlers put on your machines. An empty file removes them."""
    lines = (line.strip() for file in files for line in read_text(file).splitlines())
    keys = [" ".join(line.split()) for line in lines if line and not line.startswith("#")]
    stored = call(SetSshKeys, user=_who(user), public_keys=keys)
    show(stored, headline=f"{stored.user} has {counted(len(stored.public_keys), 'key')}.")


@app.command("show")
def show_keys(user: Whose = None) -> None:
    """Show your public keys."""
    stored = call(ShowSshKeys, user=_who(user))
    show(stored, headline="\n".join(stored.public_keys) or f"{stored.user} has no keys.")


def _who(user: str | None) -> str:
    if name := user or identity().user:
        return name
    raise invalid("Name the user, with --user.")
