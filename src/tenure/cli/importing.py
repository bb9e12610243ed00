"""Reading a file of sacct's output, and sending its runs a batch at a time."""

import sqlite3
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from tenure.cli.ahead import ahead
from tenure.cli.calls import call, each, endpoint
from tenure.cli.output import zone
from tenure.cli.pieces import Cutter
from tenure.cli.terminal import note
from tenure.contract.clusters import ShowCluster
from tenure.contract.operation import Reply
from tenure.contract.resources import ListResources
from tenure.contract.usage import MAX_RUNS, RecordedJobs, RecordJobs
from tenure.core.amounts import MIB, MILLI
from tenure.core.ledger.jobs import JobRun
from tenure.core.ledger.money import SU, decimal_su
from tenure.core.refusal import Refusal, Unreachable, invalid
from tenure.formats.sacct import BadRow
from tenure.formats.sacct.batches import Batch, read_batches
from tenure.formats.times import parse_zone

BATCH = MAX_RUNS
MOST_BAD_ROWS_KEPT = 1000
# From this size, a process of its own for reading saves more than it costs to start.
LARGE_FILE = 8 * MIB


class LineProblem(Reply):
    line: int
    problem: str


class Imported(RecordedJobs):
    """What the batches add up to, and what only the reader of the file knows."""

    jobs: int
    cpu_seconds: int
    not_started: int
    bad: int
    bad_rows: list[LineProblem]
    dry_run: bool


def import_file(cluster: str, path: Path, columns: Sequence[str] | None, dry_run: bool) -> Imported:
    file, replies, cutter = _File(path), [], Cutter(BATCH)
    batches = _batches(cluster, path, columns)
    with _progress_bar(path) as progress, closing(batches), closing(_EarlierRuns()) as earlier:
        try:
            # Even an empty batch is sent, so that the right to import is checked for any file.
            for batch in batches:
                file.count(batch)
                for runs in cutter.pieces_of(batch.runs):
                    past = earlier.exchange(runs) if dry_run else []
                    replies.append(_send(cluster, runs, past, dry_run))
                progress(batch.bytes_read)
        except (Refusal, Unreachable, KeyboardInterrupt):
            if replies and not dry_run:
                note("Part of the file is recorded. Importing it again charges only the rest.")
            raise
    if file.bad and not file.jobs:
        first = file.bad_rows[0]
        raise invalid(f"No row of {path} could be read. Line {first.line}: {first.problem}")
    return _summed(file, replies, dry_run)


def _batches(
    cluster: str, path: Path, columns: Sequence[str] | None
) -> Generator[Batch, None, None]:
    own_zone = call(ShowCluster, cluster=cluster).timezone
    times_in = parse_zone(own_zone) if own_zone else zone()
    priced = list(each(ListResources, cluster=cluster))
    unused = [name for name in ("partition", "qos") if not any(getattr(r, name) for r in priced)]
    how = (times_in, columns, (*unused, "reservation"), BATCH)
    if (_size_of(path) or 0) < LARGE_FILE:
        return read_batches(path, *how)
    # To another process, /dev/stdin is another file.
    return ahead(partial(read_batches, path.resolve(), *how))


def _size_of(path: Path) -> int | None:
    """None for a pipe, or for what cannot be read."""
    with suppress(OSError):
        if path.is_file() and path.resolve().is_file():
            return path.stat().st_size
    return None


def _send(cluster: str, runs: list[Any], earlier: list[Any], dry_run: bool) -> RecordedJobs:
    # The reader has checked every field already.
    batch = RecordJobs.model_construct(cluster=cluster, runs=runs, earlier=earlier, dry_run=dry_run)
    return endpoint().call(batch)


class _File:
    """Counts the rows as they pass."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.jobs = self.not_started = self.millicpu_seconds = self.bad = 0
        self.bad_rows: list[LineProblem] = []

    def count(self, batch: Batch) -> None:
        self.jobs += len(batch.runs) + batch.not_started
        self.not_started += batch.not_started
        self.millicpu_seconds += batch.millicpu_seconds
        for row in batch.bad_rows:
            self._report(row)

    def _report(self, row: BadRow) -> None:
        self.bad += 1
        note(f"{self._path}, line {row.line}: {row.problem}")
        if self.bad <= MOST_BAD_ROWS_KEPT:
            self.bad_rows.append(LineProblem(line=row.line, problem=row.problem))


class _EarlierRuns:
    """A dry run's batches are each undone, so a job that comes again must bring its past along.

    They are kept in a temporary file, since a million would not fit in memory.
    """

    def __init__(self) -> None:
        self._file = sqlite3.connect("")
        self._file.executescript(
            "CREATE TABLE runs (id, label, submit, run);"
            "CREATE INDEX by_id ON runs (id, submit);"
            "CREATE INDEX by_label ON runs (label, submit)"
        )

    def exchange(self, batch: Iterable[Sequence[Any]]) -> list[JobRun]:
        """Keep the batch, and give the earlier reports that may be of the same runs."""
        (last,) = self._file.execute("SELECT coalesce(max(rowid), 0) FROM runs").fetchone()
        self._file.executemany(
            "INSERT INTO runs VALUES (?, ?, ?, ?)",
            ((*run[:3], msgspec.json.encode(run)) for run in batch),
        )
        alike = " UNION ".join(
            f"SELECT old.rowid, old.run FROM runs new CROSS JOIN runs old USING ({name}) "
            "WHERE new.rowid > :last AND +old.rowid <= :last AND ifnull(old.submit = new.submit, 1)"
            for name in ("id", "label")
        )
        rows = self._file.execute(f"{alike} ORDER BY 1", {"last": last})
        return [JobRun._make(msgspec.json.decode(run)) for _, run in rows]

    def close(self) -> None:
        self._file.close()


def _summed(file: _File, replies: Sequence[RecordedJobs], dry_run: bool) -> Imported:
    counts = ("new", "updated", "unmatched", "before_start", "unpriced", "in_future")
    by_name: dict[str, Counter[str]] = {"unknown_accounts": Counter(), "other_clusters": Counter()}
    for reply in replies:
        for field, counter in by_name.items():
            counter.update(getattr(reply, field))
    return Imported.model_validate(
        {field: sum(getattr(reply, field) for reply in replies) for field in counts}
        | {field: dict(counter.most_common()) for field, counter in by_name.items()}
        | {
            "too_large": [label for reply in replies for label in reply.too_large],
            "charged": decimal_su(sum(int(reply.charged * SU) for reply in replies)),
            "jobs": file.jobs,
            "cpu_seconds": file.millicpu_seconds // MILLI,
            "not_started": file.not_started,
            "bad": file.bad,
            "bad_rows": file.bad_rows,
            "dry_run": dry_run,
        }
    )


@contextmanager
def _progress_bar(path: Path) -> Iterator[Callable[[int], object]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Importing", total=_size_of(path))
        yield lambda done: bar.update(task, completed=done)
