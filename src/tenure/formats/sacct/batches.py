"""A file of sacct's output, a batch of runs at a time."""

from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path
from typing import Any

from tenure.core.amounts import CPU
from tenure.formats.sacct import BadRow, read_jobs


@dataclass
class Batch:
    # The jobs that have started, as plain tuples, which pass between processes much faster.
    runs: list[tuple[Any, ...]] = field(default_factory=list)
    bad_rows: list[BadRow] = field(default_factory=list)
    not_started: int = 0
    millicpu_seconds: int = 0
    # Of the whole file, as it is on disk.
    bytes_read: int = 0


def read_batches(
    path: Path, zone: tzinfo, columns: Sequence[str] | None, dispensable: Collection[str], size: int
) -> Generator[Batch, None, None]:
    """There is always a last batch, even if it is empty."""

    def note_progress(bytes_read: int) -> None:
        batch.bytes_read = bytes_read

    batch = Batch()
    for row in read_jobs(path, zone, columns, note_progress, dispensable):
        if isinstance(row, BadRow):
            batch.bad_rows.append(row)
        elif row.has_started:
            batch.millicpu_seconds += row.seconds * row.amounts.get(CPU, 0)
            batch.runs.append(tuple(row))
        else:
            batch.not_started += 1
        if len(batch.runs) == size or len(batch.bad_rows) == size:
            yield batch
            batch = Batch(bytes_read=batch.bytes_read)
    yield batch
