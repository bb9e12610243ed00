"""Closing requests. An approval takes effect in the same transaction."""

from collections import Counter
from typing import Any

from tenure.authority import access, records
from tenure.authority.allocations import changing, history
from tenure.authority.allocations.grants import add_grant
from tenure.authority.handlers import handler
from tenure.authority.members.changing import new_member
from tenure.authority.money.budgets import bring_budget_to, deposit
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find
from tenure.authority.requests.asking import check_is_metered
from tenure.authority.requests.events import record_event
from tenure.authority.requests.leases import grant_requested
from tenure.authority.requests.showing import reply_for
from tenure.authority.writing import Writing
from tenure.contract import requests as contract
from tenure.contract.allocations import AddGrant, AllocationFields
from tenure.contract.members import MemberFields
from tenure.core.ledger.money import parse_su, plain_su, show_su
from tenure.core.refusal import Refusal, invalid
from tenure.core.times import iso
from tenure.formats.places import parsed
from tenure.store.tables import allocations, projects, resources, users
from tenure.store.tables.requests import requests


@handler
def approve_request(tx: Writing, request: contract.ApproveRequest) -> contract.Request:
    row = find(tx, requests, request.request)
    check_is_pending(tx, row)
    if row.kind == "lease" and (request.service_units or request.end):
        raise invalid(f"{row.id} asks for a lease, which is approved whole or denied.")
    amount, end = _trimmed_amount(row, request.service_units), _trimmed_end(tx, row, request.end)
    if (amount, end) != (row.service_units, row.end) and not request.reason:
        raise invalid("reason: Say why this is less than was asked for.", field="reason")
    if request.name and row.kind != "new":
        raise invalid("name: Only a new allocation can be named here.")
    approve(tx, row, amount, end, request.name)
    return reply_for(tx, row.id)


@handler
def deny_request(tx: Writing, request: contract.DenyRequest) -> contract.Request:
    row = find(tx, requests, request.request)
    deny(tx, row)
    return reply_for(tx, row.id)


@handler
def withdraw_request(tx: Writing, request: contract.WithdrawRequest) -> contract.Request:
    row = find(tx, requests, request.request)
    if row.requester_id != tx.caller.user_id:
        access.require_manager(tx, row.project_id)
    _close(tx, row, "request.withdraw", "withdrawn")
    return reply_for(tx, row.id)


def approve(
    tx: Writing, row: Record, amount: int | None, end: int | None, name: str | None = None
) -> None:
    access.require_admin(tx, "approve a request")
    check_is_pending(tx, row)
    records.check_is_ahead(tx, "end", end)
    if row.kind == "lease":
        _close(tx, row, "request.approve", "approved", lease_id=grant_requested(tx, row).id)
        return
    if row.kind == "new":
        allocation, before = _create(tx, row, amount or 0, end, name or row.allocation_name), None
    else:
        allocation = tx.get(allocations, row.allocation_id)
        before = history.budget_of(tx, allocation)
        _change(tx, row, allocation, amount, end)
    total = history.budget_of(tx, tx.get(allocations, allocation.id))
    # A new allocation's budget is its first deposit, which no diff moves.
    history.add_diff(tx, allocation.id, total if row.kind == "new" else before, history.APPROVAL)
    approved = {"approved_service_units": amount, "approved_end": end, "approved_total": total}
    _close(tx, row, "request.approve", "approved", allocation_id=allocation.id, **approved)


def deny(tx: Writing, row: Record) -> None:
    access.require_admin(tx, "deny a request")
    _close(tx, row, "request.deny", "denied")


def check_is_pending(tx: Reading, row: Record) -> None:
    if row.state != "pending":
        raise Refusal(
            "conflict",
            f"The request {row.id} was {row.state} by {row.decider}, {tx.show(row.decided)}.",
        )


def _close(tx: Writing, row: Record, action: str, state: str, **values: Any) -> None:
    check_is_pending(tx, row)
    who = {"decider_id": tx.caller.user_id, "decider": tx.caller.name}
    decision = {"state": state, "decided": tx.now, "decision_reason": tx.reason, **who}
    tx.change(requests, row, decision | values)
    record_event(tx, action, tx.get(requests, row.id), {})


def _create(tx: Writing, row: Record, amount: int, end: int | None, name: str) -> Record:
    """With the grants asked for, and the PI as its first member."""
    project = tx.get(projects, row.project_id)
    fields = AllocationFields(
        title=row.title,
        service_units=plain_su(amount),
        start=None if row.start is None else iso(row.start),
        end=None if end is None else iso(end),
        quota=_usual_leaves(tx, project),
    )
    name = records.new_name(tx, allocations, name)
    allocation = changing.new_allocation(tx, project, name, fields)
    for id_ in row.resource_ids:
        if tx.row(resources, id=id_):
            add_grant(tx, AddGrant(allocation=allocation.id, resource=id_))
    new_member(tx, allocation, tx.get(users, project.pi_id), MemberFields())
    return allocation


def _usual_leaves(tx: Writing, project: Record) -> dict[str, str]:
    """Where a project's allocations agree on a leaf, a new one is no way round its quota."""
    own = tx.rows(allocations, project_id=project.id)
    named = {pair for allocation in own for pair in allocation.quota.items()}
    leaves_in = Counter(tree for tree, _ in named)
    return {
        tree: leaf
        for tree, leaf in sorted(named)
        if leaves_in[tree] == 1 and not tx.forest.problem_with({tree: leaf})
    }


def _change(
    tx: Writing, row: Record, allocation: Record, amount: int | None, end: int | None
) -> None:
    values: dict[str, Any] = {"status": row.status} if row.status else {}
    # The term may have grown since the request, and approval never shortens it.
    if end is not None and allocation.end is not None and end > allocation.end:
        values["end"] = end
    if "end" in changing.change_columns(tx, allocation, values):
        stated = {"extended_from": allocation.extended_from or allocation.end}
        tx.change(allocations, tx.get(allocations, allocation.id), stated)
    if amount and row.kind == "more":
        check_is_metered(allocation)
        deposit(tx, allocation, amount)
    elif amount:
        bring_budget_to(tx, allocation, amount)


def _trimmed_amount(row: Record, text: str | None) -> int | None:
    asked: int | None = row.service_units
    if text is None:
        return asked
    amount = parsed("service_units", parse_su, text)
    if amount > (asked or 0):
        raise invalid(f"service_units: {row.id} asks for only {show_su(asked or 0)}.")
    if not amount and row.kind == "total":
        raise invalid(f"service_units: {row.id} asks for a whole budget, which cannot be 0.")
    return amount


def _trimmed_end(tx: Reading, row: Record, text: str | None) -> int | None:
    asked: int | None = row.end
    if text is None:
        return asked
    end = tx.time(text, "end", end=True)
    if asked is None and row.kind != "new":
        raise invalid(f"end: {row.id} asks for no later end.")
    if asked is not None and end > asked:
        raise invalid(f"end: {row.id} asks for only until {tx.show(asked)}.")
    present = tx.get(allocations, row.allocation_id).end if row.allocation_id else None
    if present is not None and end < present:
        raise invalid(f"end: It lasts until {tx.show(present)}, and approval never shortens it.")
    return end
