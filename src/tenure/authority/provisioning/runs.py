"""The record of each run of a handler. A lease has at most one that is unfinished."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import select

from tenure.authority.provisioning.registry import Registered
from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.core.leases.lease import Lease
from tenure.core.placement import Placement
from tenure.store.tables import allocations
from tenure.store.tables.provisioning import handler_runs

_MOST_KEPT = 50
# A handler whose server has died is asked to stop at once, and killed a second later.
_TIME_TO_DIE = 3

# Names a server process. Only connectors know how to read it.
Runner = list[Any]


class Step(NamedTuple):
    """A run that is still to begin."""

    operation: str
    attempt: int = 1
    not_before: int = 0
    # For an undo: what went wrong with the modify.
    cause: str | None = None


class Run(NamedTuple):
    """A run that has begun."""

    serial: int
    lease_id: str
    step: Step
    placement: Placement
    handlers: Registered
    document: dict[str, Any]


class Result(NamedTuple):
    # None is success.
    error: str | None
    stdout: str = ""
    stderr: str = ""
    outputs: dict[str, str] | None = None


def unfinished(tx: Reading, cluster_id: str) -> Sequence[Record]:
    return tx.execute(handler_runs.select().filter_by(cluster_id=cluster_id, outcome=None)).all()


def sequel_of(tx: Reading, lease: Lease) -> Step | None:
    """What its last run left to be done."""
    own = select(handler_runs.c.sequel).filter_by(lease_id=lease.id)
    sequel = tx.execute(own.order_by(handler_runs.c.serial.desc()).limit(1)).scalar()
    return Step(*sequel) if sequel else None


def begin(tx: Writing, lease: Lease, step: Step, runner: Runner, timeout: int) -> int:
    serial = handler_runs.c.serial
    own = select(serial).filter_by(lease_id=lease.id).order_by(serial.desc())
    if newest_surplus := tx.execute(own.offset(_MOST_KEPT - 1).limit(1)).scalar():
        tx.execute(
            handler_runs.delete().filter_by(lease_id=lease.id).where(serial <= newest_surplus)
        )
    row = tx.add(
        handler_runs,
        lease_id=lease.id,
        cluster_id=lease.cluster_id,
        operation=step.operation,
        attempt=step.attempt,
        runner=runner,
        started=tx.now,
        deadline=tx.now + timeout,
    )
    return int(row.serial)


def interrupt(tx: Writing, row: Record) -> None:
    """Nothing is known of how it went, so it is run again, and has used up no retry."""
    why = "The server that ran it stopped, or lost touch."
    again = Step(row.operation, row.attempt, tx.now + _TIME_TO_DIE)
    _close(tx, row.serial, outcome="interrupted", error=why, sequel=again)


def close(tx: Writing, lease: Lease, run: Run, result: Result, sequel: Step | None) -> bool:
    """False if the run had been given up, in which case its result counts for nothing."""
    outcome = "failed" if result.error else "done"
    printed = {"stdout": result.stdout, "stderr": result.stderr}
    if not _close(tx, run.serial, outcome=outcome, error=result.error, sequel=sequel, **printed):
        return False
    tx.record(
        "handler.run",
        lease.id,
        {"operation": run.step.operation, "attempt": run.step.attempt, "outcome": outcome},
        allocation=tx.get(allocations, lease.allocation_id),
        cluster_id=lease.cluster_id,
        lease_id=lease.id,
    )
    return True


def _close(tx: Writing, serial: int, **values: Any) -> bool:
    still_open = handler_runs.update().filter_by(serial=serial, outcome=None)
    closing = still_open.values(finished=tx.now, **values).returning(handler_runs.c.serial)
    return tx.execute(closing).first() is not None
