"""Whose lease it is, and on which cluster, where a request leaves that to be worked out."""

from collections.abc import Sequence

from sqlalchemy import Table

from tenure.authority import access
from tenure.authority.reading import Record
from tenure.authority.records import find
from tenure.authority.writing import Writing
from tenure.contract import leases as contract
from tenure.core.refusal import Refusal, invalid
from tenure.core.wording import some_of
from tenure.store.tables import allocations, clusters, grants, members, users

_MOST_CHOICES_NAMED = 8


def allocation_and_user(tx: Writing, request: contract.CreateLease) -> tuple[Record, Record]:
    caller_id = tx.caller.user_id
    user = find(tx, users, request.user) if request.user else None
    if request.allocation:
        allocation = find(tx, allocations, request.allocation)
    else:
        if user and user.id != caller_id and not tx.caller.is_admin:
            raise Refusal(
                "forbidden", "To lease for someone else, name an allocation that you manage."
            )
        allocation = _default_allocation(tx, user)
    manages = access.manages(tx, allocation.project_id)
    if user and user.id != caller_id and not manages:
        raise Refusal("forbidden", f"{tx.caller.name} may lease only as themselves.")
    if user:
        return allocation, user
    is_member = tx.row(members, allocation_id=allocation.id, user_id=caller_id)
    if caller_id and (is_member or not tx.caller.is_admin):
        return allocation, tx.get(users, caller_id)
    active = tx.rows(members, allocation_id=allocation.id, status="active")
    if not active:
        raise Refusal("membership", f"{allocation.name} has no members. Add one first.")
    return allocation, _only(tx, users, [member.user_id for member in active])


def _default_allocation(tx: Writing, user: Record | None) -> Record:
    user_id = user.id if user else tx.caller.user_id
    own = [member.allocation_id for member in tx.rows(members, user_id=user_id, status="active")]
    if not own and not user and tx.caller.is_admin:
        if not (candidates := tx.rows(allocations)):
            raise Refusal("not_found", "This site has no allocations yet.")
    else:
        candidates = [tx.get(allocations, id_) for id_ in own]
    if not candidates:
        who = user.name if user else tx.caller.name
        raise Refusal("membership", f"{who} is not a member of any allocation.")
    usable = [a for a in candidates if a.status == "active" and (a.end is None or a.end > tx.now)]
    return _only(tx, allocations, [allocation.id for allocation in usable or candidates])


def cluster_for(tx: Writing, request: contract.CreateLease, allocation: Record) -> Record:
    if request.cluster:
        return find(tx, clusters, request.cluster)
    granted = {grant.cluster_id: None for grant in tx.rows(grants, allocation_id=allocation.id)}
    if not (ids := list(granted) or [cluster.id for cluster in tx.rows(clusters)]):
        raise Refusal("not_found", "This site has no clusters yet.")
    return _only(tx, clusters, ids)


def _only(tx: Writing, table: Table, ids: Sequence[str]) -> Record:
    if len(ids) == 1:
        return tx.get(table, ids[0])
    names = [tx.get(table, id_).name for id_ in ids[:_MOST_CHOICES_NAMED]]
    noun = table.name.removesuffix("s")
    listed = some_of(ids, _MOST_CHOICES_NAMED, lambda id_: tx.get(table, id_).name)
    raise invalid(f"Name the {noun}: one of {listed}.", field=noun, choices=names)
