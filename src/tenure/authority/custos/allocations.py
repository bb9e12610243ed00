"""Allocations, mappings (which are grants), memberships and overrides."""

from typing import Any

from sqlalchemy import Select, case, func, select

from tenure.authority import access, records
from tenure.authority.custos.clusters import size_of
from tenure.authority.custos.collection import (
    Collection,
    View,
    amount_in,
    amount_out,
    containing,
    perform,
    refuse_move,
    status_in,
    term_out,
    whole_su,
)
from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.contract.allocations import AddAllocation, AddGrant, ChangeGrant, RemoveGrant
from tenure.contract.custos import bodies
from tenure.contract.members import (
    AddMember,
    ChangeMember,
    RemoveMember,
    RemoveOverride,
    SetOverride,
)
from tenure.core.refusal import Refusal, invalid
from tenure.store.tables import (
    allocations,
    clusters,
    grants,
    managers,
    members,
    overrides,
    projects,
    resources,
    users,
)


def _select_allocations(tx: Reading) -> Select[Any]:
    """One made outside Custos is on the cluster of its first grant, or on the only cluster."""
    granted = select(grants.c.cluster_id).filter_by(allocation_id=allocations.c.id)
    first = granted.order_by(grants.c.serial).limit(1).scalar_subquery()
    only = select(func.min(clusters.c.id)).having(func.count() == 1).scalar_subquery()
    shown = func.coalesce(allocations.c.cluster_id, first, only).label("shown_cluster_id")
    return select(allocations, shown).where(access.in_visible_project(tx, allocations.c.project_id))


def _view_allocation(tx: Reading, row: Record) -> View:
    return {
        "project_id": row.project_id,
        "name": row.name,
        "status": row.status.upper(),
        "compute_cluster_id": row.shown_cluster_id,
        "initial_su_amount": whole_su(row.first_deposit),
        **term_out(row),
    }


def _create_allocation(tx: Writing, body: bodies.Allocation) -> str:
    name = records.free_name(tx, allocations, body.name)
    return perform(
        tx,
        AddAllocation,
        id=body.id,
        name=name,
        title=None if name == body.name else body.name,
        project=body.project_id,
        cluster=body.compute_cluster_id,
        status=status_in(body.status),
        service_units=body.initial_su_amount or None,
        start=body.start_time,
        end=body.end_time,
    ).id


def _view_mapping(tx: Reading, row: Record) -> View:
    return {
        "compute_allocation_id": row.allocation_id,
        "compute_allocation_resource_id": row.resource_id,
        "resource_amount": amount_out(_type_of(tx, row.resource_id), row.amount),
        "resource_time": row.minutes,
    }


def _create_mapping(tx: Writing, body: bodies.Mapping) -> str:
    if body.id:
        raise invalid("id: A mapping's id cannot be chosen.")
    fields = _grant(tx, body.compute_allocation_id, body.compute_allocation_resource_id, body)
    return perform(tx, AddGrant, **fields).id


def _update_mapping(tx: Writing, row: Record, body: bodies.Mapping) -> None:
    refuse_move(
        body,
        compute_allocation_id=row.allocation_id,
        compute_allocation_resource_id=row.resource_id,
    )
    perform(tx, ChangeGrant, **_grant(tx, row.allocation_id, row.resource_id, body))


def _delete_mapping(tx: Writing, row: Record) -> None:
    perform(tx, RemoveGrant, allocation=row.allocation_id, resource=row.resource_id)


def _grant(tx: Reading, allocation_id: str, resource_id: str, body: bodies.Mapping) -> View:
    resource = tx.get(resources, resource_id)
    if 0 < (size := size_of(tx, resource)) < body.resource_amount:
        raise invalid(f"resource_amount: {resource.name} has only {size}.")
    return {
        "allocation": allocation_id,
        "resource": resource_id,
        "amount": amount_in(resource.type, body.resource_amount),
        "minutes": body.resource_time,
    }


def _select_memberships(tx: Reading) -> Select[Any]:
    is_manager = managers.select().filter_by(project_id=projects.c.id, user_id=members.c.user_id)
    role = case(
        (projects.c.pi_id == members.c.user_id, "PI"),
        (is_manager.exists(), "ALLOCATION_MANAGER"),
        else_="MEMBER",
    )
    display_name = func.coalesce(users.c.full_name, users.c.name).label("display_name")
    return (
        select(members, role.label("role"), display_name, users.c.email)
        .join_from(members, users)
        .join_from(members, allocations)
        .join(projects, projects.c.id == allocations.c.project_id)
        .where(access.in_visible_project(tx, projects.c.id))
    )


def _view_membership(tx: Reading, row: Record) -> View:
    return {
        "compute_allocation_id": row.allocation_id,
        "user_id": row.user_id,
        **term_out(row),
        "membership_status": row.status.upper(),
        "role": row.role,
        "display_name": row.display_name,
        "email": row.email,
    }


def _create_membership(tx: Writing, body: bodies.Membership) -> str:
    who = {"allocation": body.compute_allocation_id, "user": body.user_id}
    return perform(tx, AddMember, id=body.id, **who, **_member_fields(body)).id


def _update_membership(tx: Writing, row: Record, body: bodies.Membership) -> None:
    refuse_move(body, compute_allocation_id=row.allocation_id, user_id=row.user_id)
    perform(tx, ChangeMember, **_member(tx, row.id), **_member_fields(body))


def _delete_membership(tx: Writing, row: Record) -> None:
    perform(tx, RemoveMember, **_member(tx, row.id))


def _member_fields(body: bodies.Membership) -> View:
    status = status_in(body.membership_status) if body.membership_status else None
    return {"start": body.start_time, "end": body.end_time, "status": status}


def _member(tx: Reading, id_: str) -> View:
    member = tx.get(members, id_)
    return {"allocation": member.allocation_id, "user": member.user_id}


def _select_overrides(tx: Reading) -> Select[Any]:
    is_visible = access.in_visible_allocation(tx, members.c.allocation_id)
    return overrides.select().join(members).where(is_visible)


def _view_override(tx: Reading, row: Record) -> View:
    amount = amount_out(_type_of(tx, row.resource_id), row.amount)
    return {
        "compute_allocation_membership_id": row.member_id,
        "compute_allocation_resource_id": row.resource_id,
        "overridden_resource_amount": amount,
        "override_resource_amount": amount,
        "override_resource_time": row.minutes,
    }


def _create_override(tx: Writing, body: bodies.Override) -> str:
    member = tx.get(members, body.compute_allocation_membership_id)
    resource_id = body.compute_allocation_resource_id
    access.require_manager(tx, tx.get(allocations, member.allocation_id).project_id)
    if not tx.row(grants, allocation_id=member.allocation_id, resource_id=resource_id):
        raise invalid("compute_allocation_resource_id: It is not attached to the allocation.")
    if tx.row(overrides, member_id=member.id, resource_id=resource_id):
        raise Refusal("conflict", "The membership already has an override of this resource.")
    id_ = records.new_id(tx, overrides, body.id)
    _set_override(tx, id_, member.id, resource_id, _amount_of(body, 0), body.override_resource_time)
    return id_


def _update_override(tx: Writing, row: Record, body: bodies.Override) -> None:
    refuse_move(
        body,
        compute_allocation_membership_id=row.member_id,
        compute_allocation_resource_id=row.resource_id,
    )
    amount = _amount_of(body, amount_out(_type_of(tx, row.resource_id), row.amount))
    _set_override(tx, row.id, row.member_id, row.resource_id, amount, body.override_resource_time)


def _set_override(
    tx: Writing, id_: str, member_id: str, resource_id: str, amount: int, minutes: int | None
) -> None:
    limits = {"amount": amount_in(_type_of(tx, resource_id), amount), "minutes": minutes}
    perform(tx, SetOverride, id=id_, resource=resource_id, **_member(tx, member_id), **limits)


def _delete_override(tx: Writing, row: Record) -> None:
    perform(tx, RemoveOverride, resource=row.resource_id, **_member(tx, row.member_id))


def _amount_of(body: bodies.Override, present: int) -> int:
    """A client that sends a reply back has changed only the spelling that it knows."""
    given = {body.overridden_resource_amount, body.override_resource_amount}
    amounts = {amount for amount in given if amount is not None}
    if len(amounts) > 1:
        amounts.discard(present)
    if len(amounts) > 1:
        raise invalid("overridden_resource_amount and override_resource_amount disagree.")
    return max(amounts, default=0)


def _type_of(tx: Reading, resource_id: str) -> str:
    return str(records.by_id(tx, resources)[resource_id].type)


ALLOCATIONS = Collection(
    allocations,
    bodies.Allocation,
    required=["name", "project_id", "compute_cluster_id"],
    query=_select_allocations,
    view=_view_allocation,
    create=_create_allocation,
    order=["name"],
    filters={
        "q": containing(allocations.c.name, allocations.c.title),
        "status": lambda status: allocations.c.status == status.lower(),
        "resource_id": lambda id_: allocations.c.id.in_(
            select(grants.c.allocation_id).filter_by(resource_id=id_)
        ),
    },
    as_sent={"name": "name", "status": "status"},
)

MAPPINGS = Collection(
    grants,
    bodies.Mapping,
    required=["compute_allocation_resource_id"],
    query=lambda tx: grants.select().where(
        access.in_visible_allocation(tx, grants.c.allocation_id)
    ),
    view=_view_mapping,
    create=_create_mapping,
    update=_update_mapping,
    delete=_delete_mapping,
)

MEMBERSHIPS = Collection(
    members,
    bodies.Membership,
    required=["compute_allocation_id", "user_id"],
    query=_select_memberships,
    view=_view_membership,
    create=_create_membership,
    update=_update_membership,
    delete=_delete_membership,
    order=["start_time"],
    as_sent={"membership_status": "status"},
    for_managers=True,
)

OVERRIDES = Collection(
    overrides,
    bodies.Override,
    required=["compute_allocation_membership_id", "compute_allocation_resource_id"],
    query=_select_overrides,
    view=_view_override,
    create=_create_override,
    update=_update_override,
    delete=_delete_override,
    order=["compute_allocation_resource_id", "compute_allocation_membership_id"],
    for_managers=True,
)
