"""Organizations, users and projects."""

from typing import Any

from sqlalchemy import Select, func

from tenure.authority import access, records
from tenure.authority.custos.collection import (
    Collection,
    View,
    containing,
    perform,
    refuse_repeat,
    time_out,
)
from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.contract.custos import bodies
from tenure.contract.projects import AddProject
from tenure.contract.users import AddUser
from tenure.store.tables import projects, users
from tenure.store.tables.custos import organizations

NAME_PARTS = ("first_name", "middle_name", "last_name")


def _create_organization(tx: Writing, body: bodies.Organization) -> str:
    _refuse_same_origin(tx, organizations.select(), body.originated_id)
    id_ = records.new_id(tx, organizations, body.id)
    tx.add(organizations, id=id_, name=body.name, originated_id=body.originated_id)
    tx.record("organization.add", body.name)
    return id_


def _view_user(tx: Reading, row: Record) -> View:
    first, _, last = (row.full_name or row.name).rpartition(" ")
    return {
        "organization_id": "",
        "first_name": first,
        "middle_name": "",
        "last_name": last,
        "email": row.email if access.sees_details_of(tx, row.id) else None,
        "status": "ACTIVE" if row.active else "INACTIVE",
        "type": "CLUSTER_LOCAL",
    }


def _create_user(tx: Writing, body: bodies.User) -> str:
    same_email = users.select().where(func.lower(users.c.email) == func.lower(body.email))
    refuse_repeat(tx, same_email, "email", body.email)
    return perform(
        tx,
        AddUser,
        id=body.id,
        email=body.email,
        full_name=" ".join(filter(None, (getattr(body, part) for part in NAME_PARTS))) or None,
        active=body.status.upper() in ("ACTIVE", "PENDING"),
    ).id


def _view_project(tx: Reading, row: Record) -> View:
    return {
        "title": row.title or row.name,
        "project_pi_id": row.pi_id,
        "origination": "",
        "originated_id": row.originated_id,
        "created_time": time_out(row.created),
        "status": "ACTIVE",
    }


def _create_project(tx: Writing, body: bodies.Project) -> str:
    _refuse_same_origin(tx, projects.select(), body.originated_id)
    id_ = perform(tx, AddProject, id=body.id, title=body.title, pi=body.project_pi_id).id
    created = tx.time(body.created_time or "now", "created_time")
    values = {"originated_id": body.originated_id, "created": created}
    tx.change(projects, tx.get(projects, id_), values)
    return id_


def _refuse_same_origin(tx: Reading, query: Select[Any], originated_id: str | None) -> None:
    if originated_id:
        same = query.filter_by(originated_id=originated_id)
        refuse_repeat(tx, same, "originated_id", originated_id)


ORGANIZATIONS = Collection(
    organizations,
    bodies.Organization,
    required=["name"],
    query=lambda tx: organizations.select(),
    view=lambda tx, row: {"name": row.name, "originated_id": row.originated_id},
    create=_create_organization,
)

USERS = Collection(
    users,
    bodies.User,
    required=["email", "organization_id"],
    query=lambda tx: users.select().where(access.is_visible_user(tx)),
    view=_view_user,
    create=_create_user,
    as_sent={
        "organization_id": "id",
        "type": "id",
        "status": "active",
        **dict.fromkeys(NAME_PARTS, "full_name"),
    },
)

_PROJECT_STATUS = func.coalesce(projects.c.as_sent[("status", 0)].as_string(), "ACTIVE")

PROJECTS = Collection(
    projects,
    bodies.Project,
    required=["title", "project_pi_id"],
    query=lambda tx: projects.select().where(access.in_visible_project(tx, projects.c.id)),
    view=_view_project,
    create=_create_project,
    filters={
        "q": containing(projects.c.name, projects.c.title, projects.c.originated_id),
        "status": lambda status: func.upper(_PROJECT_STATUS) == status.upper(),
    },
    as_sent={"origination": "id", "status": "id"},
)
