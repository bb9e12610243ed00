"""What the clock alone brings about. Each change is journalled at the time it fell due."""

import heapq
from typing import Any

from sqlalchemy import bindparam, func, select

from tenure.authority.leases.back_end import is_driven
from tenure.authority.leases.queueing import wake_queue
from tenure.authority.leases.saving import save_lease
from tenure.authority.reading import Reading
from tenure.authority.records import find_lease_row
from tenure.authority.writing import Writing
from tenure.core.leases.lease import Lease
from tenure.core.leases.states import EndReason, State
from tenure.core.placement import FOREVER
from tenure.store.lease_rows import lease_of
from tenure.store.tables import allocations, clusters, leases
from tenure.store.tables.access import maintenance

_TIMED = (leases, allocations, maintenance)
_NEXT_DUE = select(*(select(func.min(table.c.due_at)).scalar_subquery() for table in _TIMED))
_DUE_LEASES, _DUE_ALLOCATIONS, _DUE_WINDOWS = (
    table.select().where(table.c.due_at <= bindparam("now")) for table in _TIMED
)
# The order of what falls due at one moment.
_LEASE_ENDS, _ALLOCATION_ENDS, _WINDOW_ENDS, _LEASE_STARTS = range(4)


def next_due(tx: Reading) -> int:
    return min((time for time in tx.execute(_NEXT_DUE).one() if time is not None), default=FOREVER)


def advance(tx: Writing) -> None:
    now = tx.now
    if tx.index.next_due > now:
        return
    due = _due_by(tx, now)
    while due:
        time, event, _, subject = heapq.heappop(due)
        tx.now = max(time, tx.index.head.at)
        if event == _ALLOCATION_ENDS:
            tx.change(allocations, subject, {"due_at": None})
            tx.record("allocation.expire", subject.name, allocation=subject)
        elif event == _WINDOW_ENDS:
            tx.change(maintenance, subject, {"due_at": None})
            tx.record("maintenance.end", subject.id, cluster_id=subject.cluster_id)
        elif (following := _event_of(_step(tx, subject, time, now)))[0] <= now:
            heapq.heappush(due, following)
        if (not due or due[0][0] > time) and wake_queue(tx):
            due = _due_by(tx, now)
    tx.now = now
    tx.index.next_due = next_due(tx)


def _due_by(tx: Writing, now: int) -> list[tuple[int, int, int, Any]]:
    due: list[tuple[int, int, int, Any]] = [
        (row.due_at, event, row.serial, row)
        for event, query in ((_ALLOCATION_ENDS, _DUE_ALLOCATIONS), (_WINDOW_ENDS, _DUE_WINDOWS))
        for row in tx.execute(query, {"now": now})
    ] + [_event_of(lease_of(row)) for row in tx.execute(_DUE_LEASES, {"now": now})]
    heapq.heapify(due)
    return due


def _event_of(lease: Lease) -> tuple[int, int, int, Lease]:
    starts = lease.state is State.RESERVED and not lease.is_ticket
    event = _LEASE_STARTS if starts else _LEASE_ENDS
    return FOREVER if lease.due_at is None else lease.due_at, event, lease.serial, lease


def _step(tx: Writing, lease: Lease, due_at: int, now: int) -> Lease:
    if lease.in_slice and (afresh := lease_of(find_lease_row(tx, lease.id))).due_at != due_at:
        return afresh  # A network that has just ended with its machine.
    if lease.redeem_by:
        lease = lease.noting("It was not redeemed in time, so nothing was charged.")
        return save_lease(tx, lease.ended(due_at, EndReason.LAPSED), "lease.lapse")
    if lease.state is State.RESERVED:
        needs_set_up = is_driven(tx.get(clusters, lease.cluster_id))
        return save_lease(tx, lease.started(needs_set_up=needs_set_up), "lease.start")
    if lease.state is State.ENDING:
        return save_lease(tx, lease.lingering(now), "lease.linger")
    if lease.state is State.STARTING:
        lease = lease.noting("The cluster never confirmed it, so nothing was charged.")
        return save_lease(tx, lease.ended(due_at, EndReason.FAILED), "lease.fail")
    if lease.policy.eviction:
        return save_lease(tx, lease.ended(due_at, EndReason.PREEMPTED), "lease.evict")
    return save_lease(tx, lease.ended(due_at, EndReason.EXPIRED), "lease.expire")
