"""Runs as the table `jobs` holds them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import bindparam, func, select

from tenure.authority.bulk import Insert
from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing, update_by_serial
from tenure.core.ledger.billing import Meter, Payer
from tenure.core.ledger.jobs import JobRun, is_same_run
from tenure.core.ledger.meter import Line
from tenure.store.tables.usage import jobs

_COLUMNS = jobs.c.keys()
_INSERT = Insert(jobs, _COLUMNS)
_LAST_SERIAL = select(func.coalesce(func.max(jobs.c.serial), 0))
_MAY_BE_SAME = jobs.select().where(
    jobs.c.cluster_id == bindparam("cluster_id"),
    func.coalesce(jobs.c.submit, bindparam("first")).between(bindparam("first"), bindparam("last")),
)
_NAMED = [
    _MAY_BE_SAME.where(column.in_(bindparam("names", expanding=True)))
    for column in (jobs.c.id, jobs.c.label)
]
_encode = msgspec.json.Encoder().encode
_decode_meter = msgspec.json.Decoder(list[Line]).decode


class RecordedJob(NamedTuple):
    serial: int
    cluster_id: str
    run: JobRun
    tres: str
    allocation_id: str | None
    user_id: str | None
    since: int
    meter: Meter
    # Before any refund.
    charged: int
    held: int
    refunded: bool

    @property
    def until(self) -> int:
        return self.since + self.run.seconds

    @property
    def payer(self) -> Payer:
        login = None if self.user_id else self.run.user or None
        return Payer(self.allocation_id or "", self.user_id, login, self.serial)


def tres_of(run: JobRun) -> str:
    return _encode((dict(run.amounts), dict(run.models))).decode()


def job_of(row: Record) -> RecordedJob:
    serial, cluster_id, id_, label, submit, start, end, elapsed, state = row[:9]
    tres, allocation_id, user_id, since, _, meter = row[16:22]
    fields = (id_, label or id_, submit, start, end, elapsed, state, "", *row[9:16])
    run = JobRun._make((*fields, *msgspec.json.decode(tres)))
    return RecordedJob(
        serial,
        cluster_id,
        run,
        tres,
        allocation_id,
        user_id,
        since,
        _decode_meter(meter),
        *row[22:],
    )


def last_serial(tx: Reading) -> int:
    serial: int = tx.execute(_LAST_SERIAL).scalar_one()
    return serial


def insert(tx: Writing, new: Iterable[RecordedJob]) -> None:
    _INSERT.write(tx, [_row_of(job) for job in new])


def update(tx: Writing, changed: Iterable[RecordedJob]) -> None:
    for job in changed:
        row = dict(zip(("serial_", *_COLUMNS[1:]), _row_of(job), strict=True))
        tx.queue(update_by_serial(jobs), jobs, row)


class KnownJobs:
    """The recorded runs that some reports may be of, kept up to date as those are taken in."""

    def __init__(self, tx: Reading, cluster_id: str, reports: Sequence[JobRun]) -> None:
        self.by_serial: dict[int, RecordedJob] = {}
        # By id or label, then by Submit, since a job may be requeued any number of times.
        self._serials: defaultdict[str, dict[int | None, list[int]]] = defaultdict(dict)
        submits = [run.submit for run in reports if run.submit is not None]
        is_dated = submits and len(submits) == len(reports)
        wanted = {
            "cluster_id": cluster_id,
            "names": list({run.id for run in reports} | {run.label for run in reports}),
            "first": min(submits) if is_dated else 0,
            "last": max(submits) if is_dated else 2**62,
        }
        for query in _NAMED:
            for row in tx.execute(query, wanted).all():
                self.put(job_of(row))

    def find(self, run: JobRun) -> RecordedJob | None:
        for name in (run.id, run.label):
            if by_submit := self._serials.get(name):
                for submit in by_submit if run.submit is None else (run.submit, None):
                    for serial in by_submit.get(submit, ()):
                        if is_same_run(self.by_serial[serial].run, run):
                            return self.by_serial[serial]
        return None

    def put(self, job: RecordedJob) -> None:
        self.by_serial[job.serial] = job
        run = job.run
        self._serials[run.id].setdefault(run.submit, []).append(job.serial)
        if run.label != run.id:
            self._serials[run.label].setdefault(run.submit, []).append(job.serial)


def _row_of(job: RecordedJob) -> tuple[Any, ...]:
    run = job.run
    return (
        job.serial,
        job.cluster_id,
        run.id,
        None if run.label == run.id else run.label,
        *run[2:7],
        *run[8:15],
        job.tres,
        job.allocation_id,
        job.user_id,
        job.since,
        job.until,
        _encode(job.meter).decode(),
        job.charged,
        job.held,
        job.refunded,
    )
