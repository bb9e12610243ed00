"""Notices of what has happened, read from the journal."""

from collections.abc import Callable

from tenure.authority.index import latest
from tenure.authority.notices.notice import Notice, administrators, cited, managers_of, page
from tenure.authority.reading import Reading, Record
from tenure.core.ledger.money import parse_su, show_su
from tenure.core.wording import counted
from tenure.store.tables import allocations, journal, leases, projects, users
from tenure.store.tables.requests import requests

_MOST_AT_ONCE = 5000
_LEASE_NEWS = {
    "lease.start": "has started",
    "lease.admit": "has left the queue",
    "lease.expire": "has ended",
    "lease.release": "was released",
    "lease.shrink": "was partly released",
    "lease.preempt": "is preempted",
    "lease.fail": "has failed",
    "lease.lapse": "has lapsed",
    "lease.lose": "has lost hardware",
    "lease.replace": "has been given other hardware",
    "lease.move": "was moved",
    "lease.cut": "was cut back",
    "lease.warn": "overlaps maintenance",
    "lease.wait": "cannot start yet",
    "lease.revert": "could not be changed",
}
# After these, the lease's last note says why.
_NOTED = {f"lease.{verb}" for verb in ("preempt", "fail", "lapse", "cut", "warn", "wait", "revert")}


def events_after(tx: Reading, seq: int) -> tuple[list[Notice], int]:
    """The notices, and how far the journal has now been read."""
    wanted = journal.select().where(journal.c.seq > seq, journal.c.action.in_(_READERS))
    entries = tx.execute(wanted.order_by(journal.c.seq).limit(_MOST_AT_ONCE)).all()
    notices = [notice for entry in entries if (notice := _READERS[entry.action](tx, entry))]
    return notices, entries[-1].seq if len(entries) == _MOST_AT_ONCE else latest(tx).seq


def _of_lease(tx: Reading, entry: Record) -> Notice | None:
    lease = tx.row(leases, id=entry.lease_id)
    if not lease or not lease.user_id or tx.get(users, lease.user_id).name == entry.actor:
        return None
    if "with" in entry.details:
        return None  # A network that follows its machine is no news of its own.
    allocation = tx.get(allocations, lease.allocation_id)
    text = f"This happened at {tx.show(entry.at)}. Its allocation is {allocation.name}."
    if lease.open and lease.end > tx.now:
        text += f" Its term is {tx.show(lease.start)} to {tx.show(lease.end)}."
    if nodes := entry.details.get("nodes"):
        text += f" Nodes: {nodes}."
    if entry.action in _NOTED and lease.notes:
        text += cited(lease.notes[-1])
    elif entry.reason:
        text += f"\n{entry.actor} wrote:{cited(entry.reason)}"
    summary = f"Lease {lease.id} {_LEASE_NEWS[entry.action]}"
    return Notice([lease.user_id], entry.at, summary, text, page("leases", lease.id))


def _of_request(tx: Reading, entry: Record) -> Notice | None:
    request = tx.row(requests, id=entry.subject)
    if not request or request.state != "pending":
        return None
    summary = f"A request for {_subject_of(tx, request)} awaits a decision"
    text = f"{request.requester} asks{_terms(tx, request.service_units, request.end)}."
    text += cited(request.reason)
    return Notice(administrators(tx), entry.at, summary, text, page("requests", request.id))


def _of_decision(tx: Reading, entry: Record) -> Notice | None:
    if not (request := tx.row(requests, id=entry.subject)):
        return None
    summary = f"The request for {_subject_of(tx, request)} was {request.state}"
    text = f"{request.requester} asked{_terms(tx, request.service_units, request.end)}."
    terms = _terms(tx, request.approved_service_units, request.approved_end)
    text += f" {request.decider} {request.state} it{terms}.{cited(request.decision_reason)}"
    told = managers_of(tx, request.project_id) | {request.requester_id} - {None}
    return Notice(told, entry.at, summary, text, page("requests", request.id))


def _of_expiry(tx: Reading, entry: Record) -> Notice | None:
    allocation = tx.row(allocations, id=entry.allocation_id)
    if not allocation or allocation.due_at or allocation.end is None:
        return None  # It has been removed or renewed since.
    return Notice(
        managers_of(tx, allocation.project_id),
        entry.at,
        f"{allocation.name} has expired",
        f"Its term ended at {tx.show(allocation.end)}, and nothing new can start in it. "
        "Its PI or a manager can ask for a later end.",
        page("allocations", allocation.name, "requests"),
    )


def _of_refund(tx: Reading, entry: Record) -> Notice | None:
    if not (allocation := tx.row(allocations, id=entry.allocation_id)):
        return None
    amount = show_su(parse_su(entry.details["amount"]))
    return Notice(
        managers_of(tx, allocation.project_id),
        entry.at,
        f"{allocation.name} was refunded {amount}",
        f"{entry.actor} refunded {counted(entry.details['jobs'], 'job')}.{cited(entry.reason)}",
        page("allocations", allocation.name, "ledger"),
    )


def _subject_of(tx: Reading, request: Record) -> str:
    allocation = tx.row(allocations, id=request.allocation_id)
    name = allocation.name if allocation else request.allocation_name
    return str(name or tx.get(projects, request.project_id).name)


def _terms(tx: Reading, service_units: int | None, end: int | None) -> str:
    amount = f" for {show_su(service_units)}" if service_units else ""
    return amount + (f" until {tx.show(end)}" if end else "")


_READERS: dict[str, Callable[[Reading, Record], Notice | None]] = {
    **dict.fromkeys(_LEASE_NEWS, _of_lease),
    "request.add": _of_request,
    "request.approve": _of_decision,
    "request.deny": _of_decision,
    "allocation.expire": _of_expiry,
    "ledger.refund": _of_refund,
}
