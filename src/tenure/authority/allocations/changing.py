"""Adding, changing and removing allocations."""

from typing import Any

from msgspec.structs import replace
from sqlalchemy import select

from tenure.authority import records
from tenure.authority.allocations import history
from tenure.authority.allocations.grants import drop_grant
from tenure.authority.allocations.showing import detail_of
from tenure.authority.handlers import handler
from tenure.authority.leases.saving import save_lease
from tenure.authority.members.changing import drop_member
from tenure.authority.money import ledger
from tenure.authority.reading import Record
from tenure.authority.records import find
from tenure.authority.requests.events import drop_requests
from tenure.authority.usage.accounts import charge_waiting_jobs, keep_old_account
from tenure.authority.usage.terms import charge_newly_covered
from tenure.authority.writing import Writing
from tenure.contract import allocations as contract
from tenure.contract.operation import Removed, gives
from tenure.core.ledger.entries import Entry, Kind
from tenure.core.refusal import Refusal
from tenure.store import tables
from tenure.store.lease_rows import lease_of
from tenure.store.tables import (
    allocations,
    balances,
    clusters,
    consumption,
    grants,
    leases,
    members,
    projects,
    resources,
)
from tenure.store.tables.custos import diffs

# Journals that the budget was stated to be what deposits had already made it.
RESTATE = "allocation.restate"


@handler
def add_allocation(tx: Writing, request: contract.AddAllocation) -> contract.AllocationDetail:
    project = find(tx, projects, request.project)
    name = records.new_name(tx, allocations, request.name, request.title or project.name)
    return detail_of(tx, new_allocation(tx, project, name, request, request.id))


@handler
def change_allocation(tx: Writing, request: contract.ChangeAllocation) -> contract.AllocationDetail:
    allocation = find(tx, allocations, request.allocation)
    values = given_values(tx, request, allocation)
    update(tx, allocation, values | records.renamed(tx, allocations, allocation, request.name))
    if allocation.service_units is not None and values.get("service_units") is not None:
        # Like a deposit, this must outlast a site file that has not changed.
        stated = {"service_units": allocation.service_units}
        tx.change(allocations, tx.get(allocations, allocation.id), stated)
    return detail_of(tx, tx.get(allocations, allocation.id))


@handler
def remove_allocation(tx: Writing, request: contract.RemoveAllocation) -> Removed:
    allocation = find(tx, allocations, request.allocation)
    subject, advice = f"The allocation {allocation.name}", "Make it inactive instead."
    used_by = select(leases.c.id).filter_by(allocation_id=allocation.id)
    records.refuse_if_needed(tx, subject, "lease", used_by.order_by(leases.c.open.desc()), advice)
    if tx.rows(consumption, allocation_id=allocation.id):
        raise Refusal("conflict", f"{subject} is needed by its charges in the ledger. {advice}")
    transfers = tables.ledger.select().filter_by(
        allocation_id=allocation.id, kind=Kind.TRANSFER.value
    )
    if tx.execute(transfers.limit(1)).first():
        raise Refusal("conflict", f"{subject} is needed by its transfers in the ledger. {advice}")
    if ledger.posted_balance(tx, allocation.id).held_by_jobs:
        raise Refusal("conflict", f"{subject} is needed by its running jobs. {advice}")
    for member in tx.rows(members, allocation_id=allocation.id):
        drop_member(tx, member)
    for grant in tx.rows(grants, allocation_id=allocation.id):
        drop_grant(tx, grant)
    _post_difference(tx, allocation, 0, tx.now)
    drop_requests(tx, allocation_id=allocation.id)
    tx.remove(diffs, allocation_id=allocation.id)
    tx.remove(balances, allocation_id=allocation.id)
    tx.remove(allocations, id=allocation.id)
    tx.record("allocation.remove", allocation.name, allocation=allocation)
    return Removed(removed=allocation.name)


def new_allocation(
    tx: Writing,
    project: Record,
    name: str,
    fields: contract.AllocationFields,
    id_: str | None = None,
) -> Record:
    values = given_values(tx, fields, None)
    allocation = tx.add(
        allocations,
        id=records.new_id(tx, allocations, id_),
        name=name,
        lower_name=name.lower(),
        project_id=project.id,
        due_at=tx.schedule(values["end"]),
        first_deposit=values.get("service_units") or 0,
        **{"status": "active", "quota": {}} | values,
    )
    tx.append(balances, {"allocation_id": allocation.id, "granted": 0, "charged": 0})
    post_first_budget(tx, allocation, allocation.service_units or 0, allocation.start)
    details = {"project": project.name} | records.stated(values)
    tx.record("allocation.add", name, details, allocation=allocation)
    charge_waiting_jobs(tx, allocation)
    return allocation


def given_values(
    tx: Writing, fields: contract.AllocationFields, row: Record | None
) -> dict[str, Any]:
    values: dict[str, Any] = records.given(fields, "title", "status", "max_priority")
    values |= records.given_term(tx, fields, row)
    if gives(fields, "cluster"):
        values["cluster_id"] = fields.cluster and find(tx, clusters, fields.cluster).id
    if gives(fields, "quota"):
        if problem := tx.forest.problem_with(fields.quota or {}):
            raise problem.at("quota")
        values["quota"] = fields.quota or {}
    return values | records.given_su(fields, "service_units")


def update(tx: Writing, allocation: Record, values: dict[str, Any]) -> None:
    """Change columns, and keep the ledger, the open leases and the diffs in step."""
    before = history.budget_of(tx, allocation)
    changed = change_columns(tx, allocation, values)
    if changed & {"service_units", "status"}:
        type_ = history.BUDGET_CHANGE if "service_units" in changed else history.STATUS_CHANGE
        history.add_diff(tx, allocation.id, before, type_)


def change_columns(tx: Writing, allocation: Record, values: dict[str, Any]) -> set[str]:
    """Like `update`, without a diff. Gives the names of those that changed."""
    changed = tx.change(allocations, allocation, values)
    if "service_units" in values:
        changed.pop("service_units", None)
        was = _post_difference(tx, allocation, values["service_units"] or 0, tx.now)
        budgets = (None if allocation.service_units is None else was, values["service_units"])
        if budgets[0] != budgets[1]:
            changed["service_units"] = budgets
        elif not changed and allocation.service_units != was:
            tx.record(RESTATE, allocation.name, allocation=allocation)
    if changed:
        tx.record(
            "allocation.change",
            allocation.name,
            records.differences(changed),
            allocation=allocation,
        )
    if "name" in changed:
        keep_old_account(tx, allocation)
    former_start, allocation = allocation.start, tx.get(allocations, allocation.id)
    if changed.keys() & {"start", "end"}:
        _check_term_covers_leases(tx, allocation)
    if "start" in changed:
        charge_newly_covered(tx, allocation, former_start)
    if "end" in changed:
        due_at = tx.schedule(allocation.end)
        tx.change(allocations, allocation, {"due_at": due_at, "extended_from": None})
    if "quota" in changed:
        _move_leases_in_quota(tx, allocation)
    if "cluster_id" in changed:
        _check_no_grant_needs_cluster(tx, allocation)
    if "name" in changed:
        tx.change(allocations, allocation, {"lower_name": allocation.name.lower()})
        charge_waiting_jobs(tx, allocation)
    return set(changed)


def post_first_budget(tx: Writing, allocation: Record, total: int, start: int | None) -> None:
    """Dated from the start, so that statements of months already past have it too."""
    _post_difference(tx, allocation, total, min(tx.now, start or tx.now))


def _post_difference(tx: Writing, allocation: Record, total: int, dated: int) -> int:
    """What makes the budget this total. The caller journals. Gives the budget as it was."""
    was: int = ledger.posted_balance(tx, allocation.id).granted
    if total != was:
        deposit = Entry(allocation.id, Kind.DEPOSIT, total - was, dated, dated, reason=tx.reason)
        ledger.post(tx, [deposit])
    return was


def _check_term_covers_leases(tx: Writing, allocation: Record) -> None:
    outside = leases.c.start < (allocation.start or 0)
    if allocation.end is not None:
        outside |= leases.c.end > allocation.end
    names = (
        select(leases.c.id)
        .filter_by(allocation_id=allocation.id, open=True)
        .where(outside, leases.c.gang.is_(None))
    )
    subject = f"The present term of {allocation.name}"
    records.refuse_if_needed(tx, subject, "lease", names, "Release first, or keep the term.")


def _check_no_grant_needs_cluster(tx: Writing, allocation: Record) -> None:
    theirs = select(grants.c.resource_id).filter_by(allocation_id=allocation.id)
    names = select(resources.c.name).filter_by(cluster_id=None).where(resources.c.id.in_(theirs))
    subject = f"The present cluster of {allocation.name}"
    records.refuse_if_needed(tx, subject, "its grant of resource", names, "Remove those first.")


def _move_leases_in_quota(tx: Writing, allocation: Record) -> None:
    under = tx.forest.with_defaults(allocation.quota)
    for row in tx.execute(leases.select().filter_by(allocation_id=allocation.id, open=True)).all():
        if row.under != under:
            save_lease(tx, replace(lease_of(row), under=under), "lease.recount", {"quota": under})
