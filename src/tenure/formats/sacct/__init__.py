"""The output of `sacct`, parsable or fixed-width, read as a stream of job runs."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import TextIO

from tenure.core.ledger.jobs import JobRun
from tenure.core.refusal import Refusal
from tenure.formats import files
from tenure.formats.sacct.columns import COMMAND
from tenure.formats.sacct.layout import open_table
from tenure.formats.sacct.rows import BadRow
from tenure.formats.sacct.runs import RunReader

__all__ = ["COMMAND", "BadRow", "parse_jobs", "read_jobs"]


def read_jobs(
    path: Path | str,
    zone: tzinfo,
    columns: Sequence[str] | None = None,
    progress: Callable[[int], object] | None = None,
    dispensable: Collection[str] = (),
) -> Iterator[JobRun | BadRow]:
    """Each record of the file that is not a step, whether or not its job has started.

    Times without an offset are in `zone`. `columns` names the fields of a file with no header.
    `progress` is told how many of the file's bytes on disk have been read. A file that lacks what
    charging needs is refused before any record is given.

    A fixed-width row with a value cut short is a bad row, unless the caller can do without that
    column: `dispensable` may name `partition`, `qos`, `reservation`, `user` and `cluster`.
    """
    # Job names hold any bytes at all, and fixed-width columns are measured in bytes.
    with files.open_text(path, errors="surrogateescape", progress=progress) as stream:
        yield from parse_jobs(stream, zone, columns, dispensable, str(path))


def parse_jobs(
    stream: TextIO,
    zone: tzinfo,
    columns: Sequence[str] | None = None,
    dispensable: Collection[str] = (),
    source: str = "sacct",
) -> Iterator[JobRun | BadRow]:
    """As `read_jobs`, for text that is already open. Refusals call it `source`."""
    names, rows = open_table(stream, columns, dispensable, source)
    read = RunReader(names, zone).read
    for row in rows:
        if isinstance(row, BadRow):
            yield row
            continue
        try:
            run = read(row[1])
        except Refusal as refusal:
            yield BadRow(row[0], refusal.message)
        else:
            if run:
                yield run
