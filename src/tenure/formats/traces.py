"""Jobs to replay, from a Standard Workload Format trace or the output of `sacct`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from tenure.core.amounts import CPU, MILLI
from tenure.core.ledger.jobs import JobRun
from tenure.core.refusal import invalid, quoted
from tenure.core.simulation import Job
from tenure.formats import files, sacct
from tenure.formats.places import located
from tenure.formats.sacct.rows import numbered_lines

MAX_JOBS = 5_000_000

_SWF_FIELDS = 18
_SWF_COLUMNS = {"submit": 1, "run time": 3, "processors": 4, "user": 11, "group": 12}
_NUMBER = re.compile(r"-?[0-9]{1,12}(?:\.[0-9]*)?")
_MAX_PROCS = re.compile(r";\s*MaxProcs:\s*([0-9]{1,9})\b", re.IGNORECASE)
_LINES_TO_TELL = 20


class Trace(NamedTuple):
    # A job that never ran, or whose size is unknown, has no positive seconds or CPUs.
    jobs: list[Job]
    # How many CPUs the machine had, if the trace says.
    cpus: int | None = None


def read_trace(path: Path, zone: tzinfo, columns: Sequence[str] | None = None) -> Trace:
    """For `sacct`: the zone of times that have no offset, and the columns if it has no header."""
    with files.open_text(path, errors="replace") as stream:
        first_lines = list(islice(filter(str.strip, _lines(stream, path)), _LINES_TO_TELL))
    if not first_lines:
        raise invalid(f"{path} is empty.")
    if not any(map(_is_swf, first_lines)):
        return Trace(_listed(_job_of(run, path) for run in sacct.read_jobs(path, zone, columns)))
    with files.open_text(path, errors="replace") as stream, located(str(path)):
        return read_swf(_lines(stream, path))


def read_swf(lines: Iterable[str]) -> Trace:
    jobs, cpus = [], None
    for number, line in enumerate(lines, 1):
        if words := line.partition(";")[0].split():
            if problem := _problem_with(words):
                raise invalid(problem).at(f"line {number}")
            submit, seconds, size, user, group = (
                round(float(words[column])) for column in _SWF_COLUMNS.values()
            )
            jobs.append(Job(submit, seconds if submit >= 0 else 0, size, str(user), str(group)))
            _check_count(jobs)
        elif stated := _MAX_PROCS.match(line.lstrip()):
            cpus = int(stated[1])
    return Trace(jobs, cpus)


def _lines(stream: TextIO, path: Path) -> Iterator[str]:
    return (line for _, line in numbered_lines(stream, str(path)))


def _listed(jobs: Iterable[Job]) -> list[Job]:
    _check_count(listed := list(islice(jobs, MAX_JOBS + 1)))
    return listed


def _check_count(jobs: list[Job]) -> None:
    if len(jobs) > MAX_JOBS:
        raise invalid(f"A trace has at most {MAX_JOBS:,} jobs. Replay a part of it.")


def _is_swf(line: str) -> bool:
    words = line.split()
    return words[0].startswith(";") or (len(words) > 4 and all(map(_NUMBER.fullmatch, words)))


def _problem_with(words: list[str]) -> str | None:
    if len(words) < _SWF_FIELDS:
        return (
            f"A job has {_SWF_FIELDS} numbers with spaces between, and this has {len(words)}. "
            "A comment begins with a semicolon."
        )
    for name, column in _SWF_COLUMNS.items():
        if not _NUMBER.fullmatch(words[column]):
            return f"The {name} is {quoted(words[column])}, which is not a number."
    return None


def _job_of(run: JobRun | sacct.BadRow, path: Path) -> Job:
    if isinstance(run, sacct.BadRow):
        raise invalid(run.problem).at(f"{path}: line {run.line}")
    submit = run.start if run.submit is None else run.submit
    seconds = 0 if submit is None else run.seconds
    return Job(submit or 0, seconds, -(-run.amounts.get(CPU, 0) // MILLI), run.user, run.account)
