"""Change requests, which are Tenure's requests about an allocation, and their events."""

from typing import Any

from sqlalchemy import Select, select

from tenure.authority import access, records
from tenure.authority.custos.collection import (
    Collection,
    View,
    perform,
    refuse_move,
    status_in,
    time_out,
    whole_su,
)
from tenure.authority.reading import Reading, Record
from tenure.authority.requests import deciding
from tenure.authority.requests.asking import add_request
from tenure.authority.requests.events import EVENT_TYPES, journal, record_event
from tenure.authority.writing import Writing
from tenure.contract.custos import bodies
from tenure.contract.requests import WithdrawRequest
from tenure.core.ledger.money import SU
from tenure.core.refusal import invalid, quoted
from tenure.store.tables import allocations, balances, users
from tenure.store.tables.requests import request_events, requests

_STATES = {"PENDING": "pending", "APPROVED": "approved", "REJECTED": "denied"}
_CHANGE_STATUSES = {state: status for status, state in _STATES.items()}


def _select_requests(tx: Reading) -> Select[Any]:
    """One for a new allocation has nothing to belong to here until it is approved."""
    return (
        select(requests, balances.c.granted)
        .join(balances, balances.c.allocation_id == requests.c.allocation_id)
        .where(~requests.c.hidden, requests.c.state != "withdrawn", requests.c.kind != "lease")
        .where(access.in_visible_project(tx, requests.c.project_id))
    )


def _view_request(tx: Reading, row: Record) -> View:
    return {
        "compute_allocation_id": row.allocation_id,
        "requested_su_amount": _total_of(row),
        "requested_status": (row.status or "").upper(),
        "reason": row.reason,
        "change_status": _CHANGE_STATUSES[row.state],
        "requester_id": row.requester_id or row.requester,
        "approver_id": row.decider_id or row.decider,
        "timestamp": time_out(row.created),
    }


def _total_of(row: Record) -> int:
    """Custos's figure is the new total, or 0 to leave the budget alone."""
    if row.service_units is None:
        return 0
    if row.state == "approved":
        return whole_su(row.approved_total)
    return whole_su(row.service_units + (row.granted if row.kind == "more" else 0))


def _create_request(tx: Writing, body: bodies.ChangeRequest) -> str:
    allocation = tx.get(allocations, body.compute_allocation_id)
    access.require_manager(tx, allocation.project_id)
    if _state_in(body) not in (None, "pending"):
        raise invalid("change_status: A new request is PENDING. Decide it with a PUT.")
    user = records.lookup(tx, users, body.requester_id)
    if not user or user.id != tx.caller.user_id:
        access.require_admin(tx, "ask in someone else's name")
    tx.reason = body.reason
    row = add_request(
        tx,
        body.id,
        kind="total",
        project_id=allocation.project_id,
        allocation_id=allocation.id,
        created=tx.time(body.timestamp or "now", "timestamp"),
        requester_id=user.id if user else body.requester_id,
        requester=user.name if user else body.requester_id,
        service_units=body.requested_su_amount * SU or None,
        status=status_in(body.requested_status) if body.requested_status else None,
    )
    return str(row.id)


def _update_request(tx: Writing, row: Record, body: bodies.ChangeRequest) -> None:
    access.require_manager(tx, row.project_id)
    requester_id = row.requester_id or row.requester
    refuse_move(body, compute_allocation_id=row.allocation_id, requester_id=requester_id)
    state, edits = _state_in(body) or row.state, _edits(row, body)
    shown_reason = (row.as_sent or {}).get("reason", [row.reason])[0]
    tx.reason = None if body.reason == shown_reason else body.reason
    if state == row.state and not edits and not tx.reason:
        return
    deciding.check_is_pending(tx, row)
    if state == "pending":
        if "status" in edits or body.requested_su_amount > _total_of(row):
            # Else an administrator could approve more than they had read.
            access.require_admin(tx, "raise a pending request. Withdraw it, and ask again")
        _edit(tx, row, edits | ({"reason": tx.reason} if tx.reason else {}))
    elif state == "denied":
        deciding.deny(tx, row)
    else:
        # A request for a total stays as it was asked, and a lower figure here trims it.
        amount = edits.get("service_units", row.service_units)
        if row.kind == "total" and row.service_units is not None:
            edits.pop("service_units", None)
        _edit(tx, row, edits)
        deciding.approve(tx, tx.get(requests, row.id), amount, row.end)


def _edits(row: Record, body: bodies.ChangeRequest) -> dict[str, Any]:
    """A Go client sends 0 for a figure that it leaves out, so 0 keeps the figure too."""
    edits: dict[str, Any] = {}
    if body.requested_su_amount not in (0, _total_of(row)):
        edits["service_units"] = body.requested_su_amount * SU
        if row.kind != "total":
            edits["kind"] = "total"
    if body.requested_status and status_in(body.requested_status) != row.status:
        edits["status"] = status_in(body.requested_status)
    return edits


def _edit(tx: Writing, row: Record, edits: dict[str, Any]) -> None:
    if changed := tx.change(requests, row, edits):
        record_event(tx, "request.change", row, records.differences(changed))


def _delete_request(tx: Writing, row: Record) -> None:
    if row.state == "pending":
        perform(tx, WithdrawRequest, request=row.id)
    else:
        access.require_admin(tx, "delete a request that was decided")
        record_event(tx, "request.hide", row, {})
    tx.change(requests, row, {"hidden": True})


def _state_in(body: bodies.ChangeRequest) -> str | None:
    if body.change_status and body.change_status.upper() not in _STATES:
        known = ", ".join(_STATES)
        raise invalid(f"change_status: {quoted(body.change_status)} is not one of {known}.")
    return _STATES.get(body.change_status.upper())


def _select_events(tx: Reading) -> Select[Any]:
    is_visible = access.in_visible_project(tx, requests.c.project_id)
    return request_events.select().join(requests).where(~request_events.c.hidden, is_visible)


def _view_event(tx: Reading, row: Record) -> View:
    return {
        "compute_allocation_change_request_id": row.request_id,
        "event_type": row.type,
        "description": row.description,
        "timestamp": time_out(row.at),
    }


def _create_event(tx: Writing, body: bodies.Event) -> str:
    request = tx.get(requests, body.compute_allocation_change_request_id)
    access.require_manager(tx, request.project_id)
    if body.event_type.upper() in (EVENT_TYPES["request.approve"], EVENT_TYPES["request.deny"]):
        access.require_admin(tx, "note a decision")
    id_ = records.new_id(tx, request_events, body.id)
    tx.add(
        request_events,
        id=id_,
        request_id=request.id,
        at=tx.time(body.timestamp or "now", "timestamp"),
        type=body.event_type,
        description=body.description,
    )
    tx.reason = body.description
    journal(tx, "request.note", request, {"event": id_, "type": body.event_type})
    return id_


def _delete_event(tx: Writing, row: Record) -> None:
    access.require_admin(tx, "delete an event")
    tx.change(request_events, row, {"hidden": True})
    journal(tx, "request.hide_event", tx.get(requests, row.request_id), {"event": row.id})


CHANGE_REQUESTS = Collection(
    requests,
    bodies.ChangeRequest,
    required=["compute_allocation_id", "requester_id"],
    query=_select_requests,
    view=_view_request,
    create=_create_request,
    update=_update_request,
    delete=_delete_request,
    order=["timestamp"],
    filters={"user_id": lambda id_: requests.c.requester_id == id_},
    as_sent={"requested_status": "status", "reason": "reason"},
    for_managers=True,
)

EVENTS = Collection(
    request_events,
    bodies.Event,
    required=["compute_allocation_change_request_id", "event_type"],
    query=_select_events,
    view=_view_event,
    create=_create_event,
    delete=_delete_event,
    order=["timestamp"],
    for_managers=True,
)
