"""Runs as the table `jobs` holds them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from sqlalchemy import func, select

from tenure.authority.bulk import Insert
from tenure.authority.reading import Reading, Record
from tenure.authority.usage.zones import zones_of
from tenure.authority.writing import Writing, update_by_serial
from tenure.core.ledger.billing import Meter, Payer
from tenure.core.ledger.jobs import JobRun, as_if_read_in, is_same_run
from tenure.core.ledger.meter import Line
from tenure.core.times import DAY
from tenure.store.among import is_among
from tenure.store.tables.usage import jobs

_COLUMNS = jobs.c.keys()
_INSERT = Insert(jobs, _COLUMNS)
_LAST_SERIAL = select(func.coalesce(func.max(jobs.c.serial), 0))
_encode = msgspec.json.Encoder(enc_hook=dict).encode


class RecordedJob(msgspec.Struct, gc=False):
    serial: int
    cluster_id: str
    run: JobRun
    payer: Payer
    since: int
    until: int
    meter: Meter = []
    # Before any refund.
    charged: int = 0
    held: int = 0
    refunded: bool = False


def job_of(row: Record) -> RecordedJob:
    *times, partition, qos, reservation, nodes, limit, amounts, models, meter = msgspec.json.decode(
        row.details
    )
    names = (row.state, "", row.account, row.login, partition, qos, reservation, nodes)
    run = JobRun._make(
        (row.id, row.label or row.id, row.submit, *times, *names, limit, amounts, models)
    )
    return RecordedJob(
        row.serial,
        row.cluster_id,
        run,
        payer_of(row.allocation_id, row.user_id, row.login),
        row.since,
        row.until,
        list(map(Line._make, meter)),
        row.charged,
        row.held,
        row.refunded,
    )


def payer_of(allocation_id: str | None, user_id: str | None, login: str) -> Payer:
    return Payer(allocation_id, user_id, None if user_id else login or None)


def last_serial(tx: Reading) -> int:
    serial: int = tx.execute(_LAST_SERIAL).scalar_one()
    return serial


def recorded_until(tx: Reading, cluster_id: str) -> int | None:
    """How far the run that was recorded last is known."""
    query = select(jobs.c.until).filter_by(cluster_id=cluster_id).order_by(jobs.c.serial.desc())
    return tx.execute(query.limit(1)).scalar()


class NewJobs:
    """Only their rows are kept until they are stored, which keeps a batch in the CPU's cache."""

    def __init__(self, tx: Writing) -> None:
        self._tx = tx
        self._values: list[Any] = []
        self.next_serial = last_serial(tx) + 1

    def add(self, job: RecordedJob) -> None:
        self._values += _row_of(job)
        self.next_serial += 1

    def insert(self) -> None:
        _INSERT.write(self._tx, self._values)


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
        names = Counter([run.id for run in reports])
        names.update([run.label for run in reports if run.label != run.id])
        for column in (jobs.c.id, jobs.c.label):
            named = query.where(column.is_not(None), is_among(column, names))
            for row in tx.execute(named).all():
                self.put(job_of(row))
        # A report with none of these is of a new run, which no other report here is of.
        self.shared_names = {name for name, count in names.items() if count > 1}
        self.shared_names.update(self._serials)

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
    id_, label, submit, start, end, elapsed, state, _, account, login, *rest = job.run
    return (
        job.serial,
        job.cluster_id,
        id_,
        None if label == id_ else label,
        submit,
        state,
        account,
        login,
        job.payer.allocation_id,
        job.payer.user_id,
        job.since,
        job.until,
        job.charged,
        job.held,
        job.refunded,
        _encode((start, end, elapsed, *rest, job.meter)).decode(),
    )
