"""What the clock alone brings about. Each change is journalled at the time it fell due."""

import heapq
from typing import Any

from sqlalchemy import bindparam, func, select

from tenure.authority.leases.saving import save_lease
from tenure.authority.reading import Reading
from tenure.authority.writing import Writing
from tenure.core.leases.states import EndReason, State
from tenure.core.placement import FOREVER
from tenure.store.lease_rows import lease_of
from tenure.store.tables import allocations, leases

_NEXT_DUE = select(*(select(func.min(t.c.due_at)).scalar_subquery() for t in (leases, allocations)))
_DUE_LEASES, _DUE_ALLOCATIONS = (
    table.select().where(table.c.due_at <= bindparam("now")) for table in (leases, allocations)
)
# The order of what falls due at one moment.
_LEASE_ENDS, _ALLOCATION_ENDS, _LEASE_STARTS = range(3)


def next_due(tx: Reading) -> int:
    return min((time for time in tx.execute(_NEXT_DUE).one() if time is not None), default=FOREVER)


def advance(tx: Writing) -> None:
    now = tx.now
    if tx.index.next_due > now:
        return
    due: list[tuple[int, int, int, Any]] = [
        (row.due_at, _ALLOCATION_ENDS, row.serial, row)
        for row in tx.execute(_DUE_ALLOCATIONS, {"now": now})
    ] + [
        (
            row.due_at,
            _LEASE_STARTS if row.state == State.RESERVED else _LEASE_ENDS,
            row.serial,
            lease_of(row),
        )
        for row in tx.execute(_DUE_LEASES, {"now": now})
    ]
    heapq.heapify(due)
    while due:
        time, event, serial, subject = heapq.heappop(due)
        tx.now = max(time, tx.index.head.at)
        if event == _ALLOCATION_ENDS:
            tx.change(allocations, subject, {"due_at": None})
            tx.record("allocation.expire", subject.name, allocation=subject)
        elif event == _LEASE_ENDS:
            save_lease(tx, subject.ended(time, EndReason.EXPIRED), "lease.expire")
        else:
            started = save_lease(tx, subject.started(), "lease.start")
            if started.end <= now:
                heapq.heappush(due, (started.end, _LEASE_ENDS, serial, started))
    tx.now = now
    tx.index.next_due = next_due(tx)
