"""Runs as the table `jobs` holds them."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from sqlalchemy import func, select

from tenure.authority.bulk import Insert, is_among
from tenure.authority.reading import Reading, Record
from tenure.authority.usage.zones import zones_of
from tenure.authority.writing import Writing, update_by_serial
from tenure.core.ledger.billing import Meter, Payer
from tenure.core.ledger.jobs import JobRun, as_if_read_in, is_same_run
from tenure.core.ledger.meter import Line
from tenure.core.times import DAY
from tenure.store.tables.usage import jobs

_COLUMNS = jobs.c.keys()
_INSERT = Insert(jobs, _COLUMNS)
_LAST_SERIAL = select(func.coalesce(func.max(jobs.c.serial), 0))
_encode = msgspec.json.Encoder(enc_hook=dict).encode
_decode_meter = msgspec.json.Decoder(list[Line]).decode


class RecordedJob(msgspec.Struct, gc=False):
    serial: int
    cluster_id: str
    run: JobRun
    tres: str
    allocation_id: str | None
    user_id: str | None
    since: int
    until: int
    meter: Meter = []
    # Before any refund.
    charged: int = 0
    held: int = 0
    refunded: bool = False

    @property
    def payer(self) -> Payer:
        login = None if self.user_id else self.run.user or None
        return Payer(self.allocation_id or "", self.user_id, login, self.serial)


def tres_of(run: JobRun) -> str:
    return _encode((run.amounts, run.models)).decode()


def job_of(row: Record) -> RecordedJob:
    amounts, models = msgspec.json.decode(row.tres)
    run = JobRun(
        row.id,
        row.label or row.id,
        row.submit,
        row.start,
        row.end,
        row.elapsed,
        row.state,
        account=row.account,
        user=row.login,
        partition=row.partition,
        qos=row.qos,
        reservation=row.reservation,
        nodes=row.nodes,
        time_limit=row.time_limit,
        amounts=amounts,
        models=models,
    )
    return RecordedJob(
        row.serial,
        row.cluster_id,
        run,
        row.tres,
        row.allocation_id,
        row.user_id,
        row.since,
        row.until,
        _decode_meter(row.meter),
        row.charged,
        row.held,
        row.refunded,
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
        self._serials: dict[str, dict[int | None, list[int]]] = {}
        self._zone, self._former_zones = zones_of(tx, cluster_id)
        query = jobs.select().filter_by(cluster_id=cluster_id)
        submits = [run.submit for run in reports if run.submit is not None]
        if submits and len(submits) == len(reports):
            slack = 2 * DAY if self._former_zones else 0
            first, last = min(submits) - slack, max(submits) + slack
            query = query.where(func.coalesce(jobs.c.submit, first).between(first, last))
        names = {run.id for run in reports} | {run.label for run in reports}
        for column in (jobs.c.id, jobs.c.label):
            named = query.where(column.is_not(None), is_among(tx, column, names))
            for row in tx.execute(named).all():
                self.put(job_of(row))

    def find(self, run: JobRun) -> RecordedJob | None:
        job = self._find_exactly(run)
        for zone in self._former_zones:
            job = job or self._find_exactly(as_if_read_in(zone, run, self._zone))
        return job

    def _find_exactly(self, run: JobRun) -> RecordedJob | None:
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
        for name in (run.id,) if run.label == run.id else (run.id, run.label):
            if name not in self._serials:
                self._serials[name] = {run.submit: [job.serial]}
            elif job.serial not in (serials := self._serials[name].setdefault(run.submit, [])):
                serials.append(job.serial)


def _row_of(job: RecordedJob) -> tuple[Any, ...]:
    """In the order of the table's columns."""
    run = job.run
    return (
        job.serial,
        job.cluster_id,
        run.id,
        None if run.label == run.id else run.label,
        run.submit,
        run.start,
        run.end,
        run.elapsed,
        run.state,
        run.account,
        run.user,
        run.partition,
        run.qos,
        run.reservation,
        run.nodes,
        run.time_limit,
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
