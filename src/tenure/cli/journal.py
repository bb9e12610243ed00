"""`tenure log`."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Annotated

import typer

from tenure.cli.calls import each
from tenure.cli.invocation import wants_json
from tenure.cli.options import OnlyAllocation, OnlyCluster, OnlyProject, option
from tenure.cli.output import View, show_list, text_of
from tenure.cli.terminal import note
from tenure.contract.operation import MAX_PAGE
from tenure.contract.site import Change, JournalEntry, ListJournal

_RECENT = 50
_UTC_TIME = re.compile(r"[0-9-]{10}T[0-9:]{8}Z")

app = typer.Typer()


@app.command()
def log(
    start: Annotated[str | None, option("TIME", "All from then on, such as -2d.")] = None,
    end: Annotated[str | None, option("TIME", "Only what is before then.")] = None,
    last: Annotated[
        int | None, typer.Option(min=1, max=10**9, metavar="N", help="Only the last N.")
    ] = None,
    action: Annotated[str | None, option("NAME", "Such as lease.extend, or lease.")] = None,
    actor: Annotated[str | None, option("USER", "Only what this user did.")] = None,
    project: OnlyProject = None,
    allocation: OnlyAllocation = None,
    cluster: OnlyCluster = None,
    lease: Annotated[str | None, option("ID", "Only this lease's.")] = None,
) -> None:
    """Show the journal, oldest first. Without --start, --last or --json, the last 50 entries."""
    is_recent = start is None and last is None and not wants_json()
    last = _RECENT if is_recent else last
    newest = each(
        ListJournal,
        order="newest",
        limit=last and min(last, MAX_PAGE),
        start=start,
        end=end,
        action=action,
        actor=actor,
        project=project,
        allocation=allocation,
        cluster=cluster,
        lease=lease,
    )
    entries = list(islice(newest, last))
    show_list(reversed(entries), _row, "There are no such entries.")
    if is_recent and len(entries) == _RECENT:
        note(f"These are the last {_RECENT}. --start or --last shows more.")


def describe_details(change: Change) -> str:
    return "; ".join(
        f"{name} {text}" for name, value in change.details.items() if (text := _detail(value))
    )


def _detail(value: object) -> str:
    if isinstance(value, dict) and value.keys() == {"from", "to"}:
        return f"{_detail(value['from']) or 'none'} -> {_detail(value['to']) or 'none'}"
    if isinstance(value, str) and _UTC_TIME.fullmatch(value):
        with suppress(ValueError, OverflowError):  # A title can look like a time and not be one.
            return text_of(datetime.fromisoformat(value))
    return text_of(value)


def _row(entry: JournalEntry) -> View:
    reason = f" ({entry.reason})" if entry.reason else ""
    return {
        "at": entry.at,
        "actor": entry.actor,
        "action": entry.action,
        "subject": entry.subject,
        "details": (describe_details(entry) + reason).strip(),
    }
