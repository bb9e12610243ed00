"""From the fields of one row to a job run."""

import re
from collections.abc import Mapping
from datetime import tzinfo
from functools import lru_cache
from operator import itemgetter

from tenure.core.amounts import CPU, MILLI, Amounts
from tenure.core.ledger.jobs import JobRun
from tenure.core.refusal import invalid, quoted
from tenure.formats.places import located
from tenure.formats.sacct.columns import READ
from tenure.formats.sacct.times import Times, parse_duration
from tenure.formats.tres import parse_quantity, parse_tres

MAX_NAME_LENGTH = 255

_CACHED = 16_384
_JOB_ID = re.compile(r"[0-9]{1,20}(?:[_+][0-9]{1,10}|_\[[0-9,:%.-]+\]?)?")
_STEP_ID = re.compile(r"[0-9]+(?:[_+][0-9]+)?\.(?:[0-9]+|[A-Za-z_]+)(?:\+[0-9]*)?")
_NO_NODES = ("None assigned", "(null)")
_NO_LIMIT = ("", "unlimited", "partition_limit", "invalid")
_STATES = (
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "COMPLETING", "CONFIGURING", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "PENDING", "PREEMPTED", "REQUEUED", "RESIZING", "REVOKED"),
    *("RUNNING", "SUSPENDED", "TIMEOUT"),
)
_USER = list(READ).index("user")
_NAMES = ("Cluster", "Account", "User", "Partition", "QOS", "Reservation")


class RunReader:
    def __init__(self, names: list[str], zone: tzinfo) -> None:
        # A column that the file lacks reads the empty field that `read` adds to each row.
        self._pick = itemgetter(*(names.index(name) if name in names else -1 for name in READ))
        self._times = Times(zone)
        self._last_job = ""
        self._lacks = frozenset(READ).difference(names)
        self._has_all_times = self._lacks.isdisjoint(("submit", "start", "end"))
        self._has_elapsed = not self._lacks.issuperset(("elapsedraw", "elapsed"))

    def read(self, fields: list[str]) -> JobRun | None:
        """None for a step, whose use is part of its job's."""
        fields.append("")
        row = self._pick(fields)
        id_, label = row[0].strip(), row[1].strip()
        id_, label = id_ or label, label or id_
        if not _JOB_ID.fullmatch(id_):
            self._check_step(id_, user=row[_USER])
            return None
        if label != id_ and not _JOB_ID.fullmatch(label):
            raise invalid(f"{quoted(label)} is not a job id.")
        self._last_job = id_
        submit, start, end, elapsed = self._read_times(row[2:8])
        if len(id_ + label) > MAX_NAME_LENGTH and (start is not None or elapsed):
            raise invalid(f"{quoted(label)} is too long for the id of a job that ran.")
        tres, cpus, cpu_seconds, limit, limit_minutes, nodes = row[8:14]
        amounts, models = _amounts(tres, cpus)
        if elapsed and CPU not in amounts:
            amounts = {**amounts, CPU: _cpus_from(cpu_seconds, elapsed)}
        if not nodes.isprintable():
            raise invalid(f"NodeList is {quoted(nodes)}, which is not a host list.")
        run = JobRun._make(
            (
                id_,
                label,
                submit,
                start,
                end,
                elapsed,
                *_state_and_names(row[14:]),
                "" if nodes in _NO_NODES else nodes.strip(),
                _time_limit(limit, limit_minutes),
                amounts,
                models,
            )
        )
        return run if self._has_all_times else self._completed(run)

    def _check_step(self, id_: str, user: str) -> None:
        if not _STEP_ID.fullmatch(id_):
            raise invalid(f"{quoted(id_)} is not a job id.")
        # A step follows its job and has no user, unlike an id that was saved as a decimal.
        if id_.endswith(".0") and user and id_ != f"{self._last_job}.0":
            raise invalid(f"{id_} has a user, as no step does. If it is a job, take off the .0.")

    def _read_times(self, texts: tuple[str, ...]) -> tuple[int | None, int | None, int | None, int]:
        submitted, started, ended, raw, clock, suspended = texts
        times = self._times
        submit = times.read(submitted, "Submit")
        start = times.read(started, "Start")
        end = times.read(ended, "End")
        elapsed = None
        if self._has_elapsed:
            is_raw = raw or "elapsed" in self._lacks
            elapsed = _whole(raw, "ElapsedRaw", 9) if is_raw else parse_duration(clock, "Elapsed")
        if start is None:
            return submit, start, end, elapsed or 0
        if times.later and (start in times.later or end in times.later):
            start, end = times.settle(submit, start, end, elapsed)
        if end is not None and end < start:
            raise invalid(f"End, {quoted(ended)}, is before Start, {quoted(started)}.")
        if elapsed is None:
            paused = parse_duration(suspended, "Suspended") if suspended else 0
            elapsed = 0 if end is None else max(0, end - start - paused)
        return submit, start, end, elapsed

    def _completed(self, run: JobRun) -> JobRun:
        """The run, with what follows for a column of times that the file lacks."""
        is_undated = run.start is None and run.end is None
        if run.submit is None and (
            run.state == "RESIZING" or (run.state == "REQUEUED" and is_undated)
        ):
            raise invalid(f"The runs of job {run.label} cannot be told apart without Submit.")
        if "start" in self._lacks and run.end is not None and 0 < run.elapsed <= run.end:
            return run._replace(start=run.end - run.elapsed)
        if "end" in self._lacks and run.start is not None and run.is_finished:
            return run._replace(end=run.start + run.elapsed)
        return run


def _whole(text: str, column: str, digits: int) -> int:
    text = text.strip()
    if not (text.isdigit() and text.isascii() and len(text) <= digits):
        raise invalid(
            f"{column} is {quoted(text)}, where a whole number of up to {digits} digits belongs."
        )
    return int(text)


def _cpus_from(cpu_seconds: str, elapsed: int) -> int:
    if not cpu_seconds:
        raise invalid("The job ran, but neither AllocTRES nor AllocCPUS gives its CPUs.")
    return _whole(cpu_seconds, "CPUTimeRAW", 15) * MILLI // elapsed


@lru_cache(_CACHED)
def _amounts(tres: str, cpus: str) -> tuple[Amounts, Mapping[str, Mapping[str, int]]]:
    with located("AllocTRES"):
        amounts, models = parse_tres(tres.strip())
    if CPU not in amounts and cpus.strip():
        with located("AllocCPUS"):
            amounts[CPU] = parse_quantity(cpus.strip()) * MILLI
    return amounts, models


@lru_cache(_CACHED)
def _time_limit(clock: str, minutes: str) -> int | None:
    if (minutes or clock).strip().lower() in _NO_LIMIT:
        return None
    return (
        _whole(minutes, "TimelimitRaw", 8) * 60 if minutes else parse_duration(clock, "Timelimit")
    )


@lru_cache(_CACHED)
def _state_and_names(texts: tuple[str, ...]) -> tuple[str, str, str, str, str, str, str]:
    state, cluster, account, user, partition, qos, reservation = map(str.strip, texts)
    for column, text in zip(("State", *_NAMES), map(str.strip, texts), strict=True):
        if len(text) > MAX_NAME_LENGTH or not text.isprintable():
            raise invalid(f"{column} is {quoted(text)}, which is too long or is not UTF-8 text.")
    return _state(state), cluster, account, user, partition, qos, reservation


def _state(text: str) -> str:
    """The state's own name, from such as `CANCELLED by 0` or `OUT_OF_ME+`."""
    state = text.partition(" ")[0].upper()
    if not state.endswith("+"):
        return state
    return next((known for known in _STATES if known.startswith(state[:-1])), state)
