"""Making requests. None of this changes an allocation."""

from typing import Any

from tenure.authority import records
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find, find_resource
from tenure.authority.requests.events import record_event
from tenure.authority.requests.showing import reply_for
from tenure.authority.writing import Writing
from tenure.contract import requests as contract
from tenure.core.refusal import Refusal, invalid
from tenure.store.tables import allocations, projects
from tenure.store.tables.requests import requests


@handler
def request_allocation(tx: Writing, request: contract.RequestAllocation) -> contract.Request:
    project = find(tx, projects, request.project)
    asked = records.given_term(tx, request) | _given_amount(request, "service_units")
    records.check_is_ahead(tx, "end", asked["end"])
    row = add_request(
        tx,
        kind="new",
        project_id=project.id,
        allocation_name=records.new_name(tx, allocations, request.name),
        title=request.title,
        resource_ids=list({find_resource(tx, ref).id: None for ref in request.resources}),
        **asked,
    )
    return reply_for(tx, row.id)


@handler
def request_change(tx: Writing, request: contract.RequestChange) -> contract.Request:
    allocation = find(tx, allocations, request.allocation)
    asked = _given_amount(request, "more")
    end = tx.optional_time(request.end, "end", end=True)
    if not asked and end is None:
        raise invalid("Ask for more service units, a later end, or both.")
    if asked:
        check_is_metered(allocation)
    if end is not None:
        _check_is_later(tx, allocation, end)
    where = {"project_id": allocation.project_id, "allocation_id": allocation.id}
    return reply_for(tx, add_request(tx, kind="more", end=end, **where, **asked).id)


def add_request(tx: Writing, id_: str | None = None, /, **values: Any) -> Record:
    short_id = f"R{tx.next_seq}"
    defaults = {
        "id": records.new_id(
            tx, requests, id_ or (None if tx.row(requests, id=short_id) else short_id)
        ),
        "state": "pending",
        "created": tx.now,
        "requester_id": tx.caller.user_id,
        "requester": tx.caller.name,
        "reason": tx.reason,
        "resource_ids": [],
    }
    row = tx.add(requests, **defaults | values)
    amount = "more" if row.kind == "more" else "service_units"
    details = {
        "name": row.allocation_name,
        amount: row.service_units,
        "end": row.end,
        "status": row.status,
    }
    record_event(tx, "request.add", row, records.stated(details))
    return row


def check_is_metered(allocation: Record) -> None:
    if allocation.service_units is None:
        raise Refusal("conflict", f"{allocation.name} is unmetered, so it needs no more.")


def _check_is_later(tx: Reading, allocation: Record, end: int) -> None:
    if allocation.end is None:
        raise Refusal("conflict", f"{allocation.name} has no end, so it needs no later one.")
    if end <= allocation.end:
        raise invalid(f"end: {allocation.name} already lasts until {tx.show(allocation.end)}.")
    records.check_is_ahead(tx, "end", end)


def _given_amount(
    request: contract.RequestAllocation | contract.RequestChange, field: str
) -> dict[str, Any]:
    amount = records.given_su(request, field).get(field)
    if amount == 0:
        raise invalid(f"{field}: Ask for more than 0.")
    return {} if amount is None else {"service_units": amount}
