"""`tenure backup` and `tenure restore`."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from tenure.authority import backups
from tenure.cli import state
from tenure.cli.invocation import wants_json
from tenure.cli.options import argument
from tenure.cli.terminal import print_json, say
from tenure.core.refusal import invalid

app = typer.Typer()


@app.command()
def backup(file: Annotated[Path, argument("FILE", "A new file.")]) -> None:
    """Copy the whole database to a file, as it is at one moment. Servers may go on serving."""
    database = _database()
    with _reporting(database, file, f"Backed up {database} to {file}") as progress:
        backups.back_up(database.location, file, progress)


@app.command()
def restore(file: Annotated[Path, argument("FILE", "What `tenure backup` wrote.")]) -> None:
    """Make a new database in TENURE_DB, of either kind, from a backup."""
    database = _database()
    with _reporting(database, file, f"Restored {database} from {file}") as progress:
        backups.restore(file, database.location, progress)


def _database() -> state.Database:
    if isinstance(state.target(), state.Remote) and not os.environ.get("TENURE_DB"):
        raise invalid("This needs the database itself, not a server. Name it in TENURE_DB.")
    return state.database()


@contextmanager
def _reporting(database: state.Database, file: Path, done: str) -> Iterator[Callable[[int], None]]:
    rows = 0
    with _cleaning_up_on_sigterm(), Console(stderr=True).status("Copying") as status:

        def progress(more: int) -> None:
            nonlocal rows
            rows += more
            status.update(f"Copied {rows:,} rows")

        yield progress
    if wants_json():
        print_json({"database": str(database), "file": str(file), "rows": rows})
    else:
        say(f"{done}: {rows:,} rows.")


@contextmanager
def _cleaning_up_on_sigterm() -> Iterator[None]:
    """As on Ctrl-C, so that a job that is timed out leaves no copy of the database behind."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
