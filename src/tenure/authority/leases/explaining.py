"""The queue as people see it: who waits, until when, and why.

These reads need the calendar, so they take a turn on the writer, and write nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import TypeVar

from tenure.authority import access
from tenure.authority.handlers import handler
from tenure.authority.leases.queueing import LeaseGate, application_of, why_not_allowed
from tenure.authority.records import by_id, find, find_lease_row, names_of
from tenure.authority.service import Snapshot
from tenure.authority.writing import Writing
from tenure.contract import leases as contract
from tenure.contract.operation import Page
from tenure.core.leases.lease import Lease
from tenure.core.leases.preemption import why_hopeless
from tenure.core.leases.states import State
from tenure.core.leases.tallies import QueueTally
from tenure.core.queue import Hold, Waiter
from tenure.core.refusal import Refusal
from tenure.core.times import moment, show_duration
from tenure.store.tables import allocations, clusters, users

T = TypeVar("T")

# Each estimate is a search of the calendar, made while writers wait.
MOST_ESTIMATES = 100
_MOST_HOLDS_NAMED = 5


@handler
def list_queue(tx: Snapshot, request: contract.ListQueue) -> Page[contract.Waiting]:
    after = int(request.after or 0)
    cluster_id = find(tx, clusters, request.cluster).id if request.cluster else None
    is_visible = access.in_visible_project(tx, allocations.c.project_id)
    visible = {row.id: row.name for row in tx.execute(allocations.select().where(is_visible))}

    def look(tx: Writing) -> tuple[list[Lease], dict[str, int]]:
        ranked = [tx.index.leases[waiter.id] for waiter in tx.tally(QueueTally).queue.ranked()]
        return ranked, _estimates(tx, ranked) if after < MOST_ESTIMATES else {}

    ranked, starts = _on_writer(tx, look)
    rest = [
        (position, lease)
        for position, lease in enumerate(ranked[after:], after + 1)
        if lease.allocation_id in visible and cluster_id in (None, lease.cluster_id)
    ]
    shown = rest[: request.limit]
    names = names_of(tx, users, [lease.user_id for _, lease in shown])
    items = [
        contract.Waiting(
            id=lease.id,
            position=position,
            cluster=by_id(tx, clusters)[lease.cluster_id].name,
            allocation=visible[lease.allocation_id],
            user=names.get(lease.user_id),
            priority=lease.policy.priority,
            owner=lease.gang and lease.gang.owner,
            asks=str(queued.want),
            duration=None if lease.gang else show_duration(queued.duration),
            arrived=moment(queued.arrival),
            estimated_start=moment(starts[lease.id]) if lease.id in starts else None,
        )
        for position, lease in shown
        if (queued := lease.policy.queued)
    ]
    return Page[contract.Waiting](items=items, next=str(shown[-1][0]) if rest != shown else None)


@handler
def explain_lease(tx: Snapshot, request: contract.ExplainLease) -> contract.Explanation:
    row = find_lease_row(tx, request.lease)

    def look(tx: Writing) -> tuple[State, list[Refusal], int | None]:
        queue = tx.tally(QueueTally).queue
        if row.id not in queue:
            return State(find_lease_row(tx, row.id).state), [], None
        ahead = [tx.index.leases[w.id] for w in queue.ranked() if w.rank <= queue[row.id].rank]
        start = _estimates(tx, ahead).get(row.id) if len(ahead) <= MOST_ESTIMATES else None
        return State.WAITING, list(reasons_for(tx, queue[row.id])), start

    state, reasons, start = _on_writer(tx, look)
    return contract.Explanation(
        lease=row.id,
        state=state,
        reasons=[refusal.to_json()["error"] for refusal in reasons],
        estimated_start=None if start is None else moment(start),
    )


def _on_writer(tx: Snapshot, look: Callable[[Writing], T]) -> T:
    def as_caller(writing: Writing) -> T:
        writing.caller = tx.caller
        return look(writing)

    return tx.writer.submit(as_caller).result()


def _estimates(tx: Writing, ranked: Sequence[Lease]) -> dict[str, int]:
    """Each in turn takes its earliest start, as if no lease ended early and none was evicted."""
    starts: dict[str, int] = {}
    ranked = ranked[:MOST_ESTIMATES]
    gate = LeaseGate(tx)
    round_, queue = gate.round(), tx.tally(QueueTally).queue
    held_by = {
        lease.id: [hold.by.id for hold in round_.holds(queue[lease.id], offer)]
        for lease in ranked
        if (offer := gate.offer(queue[lease.id]))
    }
    with ExitStack() as supposed:
        for waiting in ranked:
            lease, admission, want, term = application_of(tx, waiting)
            holders = held_by.get(lease.id, ())
            term = term._replace(start=max([tx.now, *(starts.get(id_, 0) for id_ in holders)]))
            if lease.gang:
                # It waits for other pods to end, and nobody knows when they will.
                continue
            if admission.standing.opens > tx.now:
                continue
            found = why_not_allowed(tx, lease) or admission.attempt(
                want, term._replace(or_later=True)
            )
            if not isinstance(found, Refusal):
                starts[lease.id] = found.start
                supposed.enter_context(tx.index.supposing(lease.id, lease.granted(found, 0)))
    return starts


def reasons_for(tx: Writing, waiter: Waiter) -> Iterator[Refusal]:
    gate = LeaseGate(tx)
    offer = gate.offer(waiter)
    holds = list(islice(gate.round().holds(waiter, offer), _MOST_HOLDS_NAMED)) if offer else []
    if holds:
        yield from (_held(tx, hold) for hold in holds)
        return
    lease, admission, want, term = application_of(tx, tx.index.leases[waiter.id])
    if refusal := why_not_allowed(tx, lease):
        yield refusal
    if refusal := why_hopeless(admission, want, term):
        give_up = "delete its pods" if lease.gang else f"release {lease.id}"
        advice = f"Waiting will not help. Have this changed, or {give_up}."
        if lease.gang and refusal.code == "unsatisfiable":
            # An autoscaler may add nodes, and a cordon or a host port may be given up.
            advice = "It waits for the nodes to change."
        yield refusal.adding(advice, waiting_helps=False)
    for other in admission.objections(want, term):
        if not refusal or other.message != refusal.message:
            yield other


def _held(tx: Writing, hold: Hold) -> Refusal:
    ahead, node = hold
    allocation = tx.get(allocations, tx.index.leases[ahead.id].allocation_id)
    who = f"Lease {ahead.id}" if access.sees(tx, allocation.project_id) else "Another project"
    return Refusal(
        "quota",
        f"{who} has waited since {tx.show(ahead.arrival)}, and needs what this would take. "
        f"The patience of {node} is {show_duration(node.patience or 0)}.",
        reason="held",
        node=str(node),
    )
