"""An allocation's right to a resource."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import select

from tenure.authority import records
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find, find_resource, resource_name
from tenure.authority.resources.changing import refuse_if_leased
from tenure.authority.writing import Writing
from tenure.contract import allocations as contract
from tenure.contract.operation import Page, Removed
from tenure.core.amounts import in_units
from tenure.core.refusal import Refusal, invalid
from tenure.formats.places import parsed
from tenure.formats.sizes import parse_amount
from tenure.store.tables import allocations, clusters, grants, leases, members, overrides, resources

NO_LIMITS = {"amount": 0, "minutes": 0}


@handler
def add_grant(tx: Writing, request: contract.AddGrant) -> contract.Grant:
    allocation = find(tx, allocations, request.allocation)
    resource = find_resource(tx, request.resource)
    subject = _subject(tx, allocation, resource)
    if tx.row(grants, allocation_id=allocation.id, resource_id=resource.id):
        raise Refusal("conflict", f"The grant of {subject} already exists. Change it instead.")
    limits = NO_LIMITS | given_limits(request, resource)
    grant = tx.add(
        grants,
        id=records.new_id(tx, grants),
        allocation_id=allocation.id,
        cluster_id=resource.cluster_id or _settle_cluster(tx, allocation, resource),
        qos=request.qos,
        resource_id=resource.id,
        **limits,
    )
    details = shown_limits(limits, resource) | records.stated({"qos": request.qos})
    tx.record("grant.add", subject, details, allocation=allocation)
    return present_grants(tx, allocation, [grant])[0]


@handler
def list_grants(tx: Reading, request: contract.ListGrants) -> Page[contract.Grant]:
    allocation = find(tx, allocations, request.allocation)
    query = grants.select().filter_by(allocation_id=allocation.id)
    return records.page(
        tx, request, query, grants.c.serial, lambda rows: present_grants(tx, allocation, rows)
    )


@handler
def show_grant(tx: Reading, request: contract.ShowGrant) -> contract.Grant:
    allocation = find(tx, allocations, request.allocation)
    return present_grants(tx, allocation, [find_grant(tx, allocation, request.resource)])[0]


@handler
def change_grant(tx: Writing, request: contract.ChangeGrant) -> contract.Grant:
    allocation = find(tx, allocations, request.allocation)
    grant = find_grant(tx, allocation, request.resource)
    resource = tx.get(resources, grant.resource_id)
    values = given_limits(request, resource) | records.given(request, "qos")
    if changed := tx.change(grants, grant, values):
        details = limit_differences(changed, resource)
        tx.record(
            "grant.change", _subject(tx, allocation, resource), details, allocation=allocation
        )
    return present_grants(tx, allocation, [tx.get(grants, grant.id)])[0]


@handler
def remove_grant(tx: Writing, request: contract.RemoveGrant) -> Removed:
    allocation = find(tx, allocations, request.allocation)
    return Removed(removed=drop_grant(tx, find_grant(tx, allocation, request.resource)))


def find_grant(tx: Reading, allocation: Record, resource_ref: str) -> Record:
    resource = find_resource(tx, resource_ref)
    if grant := tx.row(grants, allocation_id=allocation.id, resource_id=resource.id):
        return grant
    raise Refusal("not_found", f"{allocation.name} has no grant of {resource_name(tx, resource)}.")


def drop_grant(tx: Writing, grant: Record) -> str:
    """Its members' overrides go with it. Gives the grant's name."""
    allocation = tx.get(allocations, grant.allocation_id)
    subject = _subject(tx, allocation, tx.get(resources, grant.resource_id))
    of_allocation = leases.c.allocation_id == allocation.id
    refuse_if_leased(tx, f"The grant of {subject}", grant.resource_id, of_allocation)
    theirs = overrides.c.member_id.in_(select(members.c.id).filter_by(allocation_id=allocation.id))
    tx.execute(overrides.delete().filter_by(resource_id=grant.resource_id).where(theirs))
    tx.remove(grants, id=grant.id)
    tx.record("grant.remove", subject, allocation=allocation)
    return subject


def given_limits(limits: contract.Limits, resource: Record) -> dict[str, int]:
    values = records.given(limits, *NO_LIMITS)
    if "amount" in values:
        values["amount"] = parsed("amount", parse_amount, resource.type, values["amount"])
    return values


def shown_limits(limits: dict[str, int], resource: Record) -> dict[str, Any]:
    return {k: in_units(resource.type, n) if k == "amount" else n for k, n in limits.items()}


def limit_differences(changed: dict[str, tuple[int, int]], resource: Record) -> dict[str, Any]:
    old, new = (shown_limits({k: pair[n] for k, pair in changed.items()}, resource) for n in (0, 1))
    return records.differences({key: (old[key], new[key]) for key in changed})


def present_grants(tx: Reading, allocation: Record, rows: Sequence[Record]) -> list[contract.Grant]:
    known = records.by_id(tx, resources)
    return [
        contract.Grant(
            id=row.id,
            allocation=allocation.name,
            resource=resource_name(tx, known[row.resource_id]),
            amount=in_units(known[row.resource_id].type, row.amount),
            minutes=row.minutes,
            qos=row.qos,
        )
        for row in rows
    ]


def _settle_cluster(tx: Writing, allocation: Record, resource: Record) -> str:
    """A resource without a cluster takes the allocation's, which may go without saying."""
    if allocation.cluster_id is not None:
        return str(allocation.cluster_id)
    granted = {grant.cluster_id for grant in tx.rows(grants, allocation_id=allocation.id)}
    choices = granted or set(records.by_id(tx, clusters))
    if len(choices) != 1:
        raise invalid(
            f"{resource.name} has no cluster, and takes that of its allocation. "
            f"Give {allocation.name} a cluster first."
        )
    cluster_id: str = choices.pop()
    tx.change(allocations, allocation, {"cluster_id": cluster_id})
    return cluster_id


def _subject(tx: Reading, allocation: Record, resource: Record) -> str:
    return f"{resource_name(tx, resource)} to {allocation.name}"
