"""Usages and diffs."""

from typing import Any

from sqlalchemy import Select

from tenure.authority import access, records
from tenure.authority.allocations import changing, history
from tenure.authority.custos.collection import (
    Collection,
    View,
    perform,
    su_in,
    su_out,
    time_out,
    whole_su,
)
from tenure.authority.money.budgets import deposit
from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.contract.custos import bodies
from tenure.contract.usage import PostUsage, RemoveUsage
from tenure.core.ledger.money import SU, show_su
from tenure.core.refusal import Refusal
from tenure.store.tables import allocations
from tenure.store.tables.custos import diffs
from tenure.store.tables.usage import usages


def _view_usage(tx: Reading, row: Record) -> View:
    return {
        "compute_allocation_id": row.allocation_id,
        "used_raw_amount": su_out(row.raw_amount),
        "used_su_amount": su_out(row.amount),
        "last_updated": time_out(row.time),
        "user_id": row.user_id or row.user,
        "job_id": row.job_id,
        "compute_allocation_resource_id": row.resource_id,
    }


def _create_usage(tx: Writing, body: bodies.Usage) -> str:
    return perform(
        tx,
        PostUsage,
        id=body.id,
        allocation=body.compute_allocation_id,
        user=body.user_id,
        job=body.job_id,
        resource=body.compute_allocation_resource_id,
        raw_amount=su_in(body.used_raw_amount),
        amount=su_in(body.used_su_amount),
        at=body.last_updated,
    ).id


def _delete_usage(tx: Writing, row: Record) -> None:
    perform(tx, RemoveUsage, usage=row.id)


def _select_diffs(tx: Reading) -> Select[Any]:
    is_visible = access.in_visible_allocation(tx, diffs.c.allocation_id)
    return diffs.select().where(~diffs.c.hidden, is_visible)


def _view_diff(tx: Reading, row: Record) -> View:
    return {
        "compute_allocation_id": row.allocation_id,
        "diff_type": row.type,
        "new_su_amount": whole_su(row.after),
        "status": row.status,
        "timestamp": time_out(row.at),
        "description": row.description,
    }


def _create_diff(tx: Writing, body: bodies.Diff) -> str:
    allocation, id_ = (
        tx.get(allocations, body.compute_allocation_id),
        records.new_id(tx, diffs, body.id),
    )
    tx.add(
        diffs,
        id=id_,
        allocation_id=allocation.id,
        at=tx.time(body.timestamp or "now", "timestamp"),
        type=body.diff_type,
        status=body.status,
        description=body.description,
        before=body.new_su_amount * SU,
        after=body.new_su_amount * SU,
    )
    tx.record("diff.add", id_, {"type": body.diff_type}, allocation=allocation)
    return id_


def _delete_diff(tx: Writing, row: Record) -> None:
    allocation = tx.get(allocations, row.allocation_id)
    tx.reason = f"The diff {row.id} was deleted"
    if row.before != row.after:
        _reverse(tx, allocation, row)
    tx.change(diffs, row, {"hidden": True})
    tx.record("diff.remove", row.id, {"type": row.type}, allocation=allocation)


def _reverse(tx: Writing, allocation: Record, diff: Record) -> None:
    budget = history.budget_of(tx, allocation)
    if diff.before is None and budget == diff.after:
        changing.change_columns(tx, allocation, {"service_units": None})
        return
    moved = (diff.after or 0) - (diff.before or 0)
    if moved > (budget or 0) or (budget is None) != (diff.after is None):
        raise Refusal(
            "conflict",
            f"The diff moved {show_su(moved)}, and the budget of {allocation.name} has changed "
            "too much since for that to be undone.",
        )
    deposit(tx, allocation, -moved)


USAGES = Collection(
    usages,
    bodies.Usage,
    required=["compute_allocation_id"],
    query=lambda tx: usages.select().where(
        access.in_visible_allocation(tx, usages.c.allocation_id)
    ),
    view=_view_usage,
    create=_create_usage,
    delete=_delete_usage,
    order=["last_updated"],
    filters={"user_id": lambda id_: (usages.c.user_id == id_) | (usages.c.user == id_)},
)

DIFFS = Collection(
    diffs,
    bodies.Diff,
    required=["compute_allocation_id", "diff_type", "status"],
    query=_select_diffs,
    view=_view_diff,
    create=_create_diff,
    delete=_delete_diff,
    order=["timestamp"],
)
