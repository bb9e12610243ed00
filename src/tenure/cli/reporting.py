"""What the commands that report on money share."""

import sys
from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from typing import Annotated

from tenure.cli.invocation import wants_json
from tenure.cli.options import flag, option
from tenure.cli.output import View, zone
from tenure.cli.terminal import note
from tenure.contract.operation import R
from tenure.core.refusal import invalid
from tenure.formats.spreadsheet import write_csv

Month = Annotated[str | None, option("MONTH", "2027-01, this or last.", "--month")]
From = Annotated[str | None, option("TIME", "From this time.")]
Until = Annotated[str | None, option("TIME", "Until this time. A bare date is included.")]
Csv = Annotated[bool, flag("--csv", "Print CSV, for a spreadsheet.")]
Last = Annotated[int | None, option("N", "Only this many of the latest.")]

_RECENT = 50


def print_csv(labels: Iterable[str], rows: Iterable[View]) -> None:
    if wants_json():
        raise invalid("Give --csv or --json, not both.")
    header = list(labels)
    write_csv(sys.stdout, [header])
    write_csv(sys.stdout, ([_cell(row.get(label)) for label in header] for row in rows))


def latest(rows: Iterable[R], last: int | None, *, is_for_program: bool) -> Iterable[R]:
    """Of rows that come newest first. People get a screenful unless they ask; programs get all."""
    if last is not None and last < 1:
        raise invalid("--last takes a number from 1 up.")
    if last or is_for_program:
        return islice(rows, last and min(last, sys.maxsize))
    recent = list(islice(rows, _RECENT + 1))
    if len(recent) > _RECENT:
        note(f"These are the latest {_RECENT}. --last N shows more, and --csv or --json all.")
    return recent[:_RECENT]


def day(time: datetime | None) -> str | None:
    return None if time is None else f"{time.astimezone(zone()):%Y-%m-%d}"


def _cell(value: object) -> object:
    if isinstance(value, dict):
        return ",".join(f"{key}={item}" for key, item in value.items())
    return value.astimezone(zone()).isoformat() if isinstance(value, datetime) else value
