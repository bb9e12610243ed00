"""What has happened to a request."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select

from tenure.authority import records
from tenure.authority.reading import Record
from tenure.authority.writing import Writing
from tenure.store.tables import allocations
from tenure.store.tables.requests import request_events, requests

# Each action in the journal, as Custos names the event.
EVENT_TYPES = {
    "request.add": "CREATED",
    "request.change": "UPDATED",
    "request.approve": "APPROVED",
    "request.deny": "REJECTED",
    "request.withdraw": "DELETED",
    "request.hide": "DELETED",
}


def record_event(tx: Writing, action: str, request: Record, details: Mapping[str, Any]) -> None:
    event = {"request_id": request.id, "at": tx.now, "description": tx.reason}
    tx.add(request_events, id=records.new_id(tx, request_events), type=EVENT_TYPES[action], **event)
    journal(tx, action, request, details)


def journal(tx: Writing, action: str, request: Record, details: Mapping[str, Any]) -> None:
    allocation = tx.row(allocations, id=request.allocation_id)
    tx.record(action, request.id, details, project_id=request.project_id, allocation=allocation)


def drop_requests(tx: Writing, **equal: str) -> None:
    """They go with their allocation or project. The journal keeps their story."""
    theirs = select(requests.c.id).filter_by(**equal)
    tx.execute(request_events.delete().where(request_events.c.request_id.in_(theirs)))
    tx.remove(requests, **equal)
