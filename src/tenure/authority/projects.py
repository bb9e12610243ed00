"""Projects, and who runs them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import select

from tenure.authority import access, records
from tenure.authority.handlers import handler
from tenure.authority.members.changing import drop_member
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find
from tenure.authority.requests.events import drop_requests
from tenure.authority.writing import Writing
from tenure.contract import projects as contract
from tenure.contract.operation import Page, Removed
from tenure.core.refusal import Refusal
from tenure.core.times import moment
from tenure.store.tables import allocations, managers, members, projects, users


@handler
def add_project(tx: Writing, request: contract.AddProject) -> contract.Project:
    pi = find(tx, users, request.pi)
    project = tx.add(
        projects,
        id=records.new_id(tx, projects, request.id),
        name=records.new_name(tx, projects, request.name, request.title),
        title=request.title,
        pi_id=pi.id,
        created=tx.now,
    )
    details = records.stated({"title": request.title, "pi": pi.name})
    tx.record("project.add", project.name, details, project_id=project.id)
    _add_managers(tx, project, request.managers)
    return _present(tx, [project])[0]


@handler
def list_projects(tx: Reading, request: contract.ListProjects) -> Page[contract.Project]:
    query = projects.select().where(access.in_visible_project(tx, projects.c.id))
    return records.page(tx, request, query, projects.c.serial, lambda rows: _present(tx, rows))


@handler
def show_project(tx: Reading, request: contract.ShowProject) -> contract.Project:
    return _present(tx, [find(tx, projects, request.project)])[0]


@handler
def change_project(tx: Writing, request: contract.ChangeProject) -> contract.Project:
    project = find(tx, projects, request.project)
    old_pi = tx.get(users, project.pi_id)
    pi = find(tx, users, request.pi) if request.pi else old_pi
    if pi.id != old_pi.id or request.name not in (None, project.name):
        access.require_admin(tx, "rename a project or change its PI")
    values = records.given(request, "title") | records.renamed(tx, projects, project, request.name)
    if changed := tx.change(projects, project, values | {"pi_id": pi.id}):
        if changed.pop("pi_id", None):
            changed["pi"] = (old_pi.name, pi.name)
        tx.record(
            "project.change", project.name, records.differences(changed), project_id=project.id
        )
    _add_managers(tx, project, request.add_managers)
    for ref in request.remove_managers:
        user = find(tx, users, ref)
        if not drop_manager(tx, project, user):
            raise Refusal("not_found", f"{user.name} is not a manager of {project.name}.")
    return _present(tx, [tx.get(projects, project.id)])[0]


@handler
def remove_project(tx: Writing, request: contract.RemoveProject) -> Removed:
    project = find(tx, projects, request.project)
    names = select(allocations.c.name).filter_by(project_id=project.id)
    subject = f"The project {project.name}"
    records.refuse_if_needed(tx, subject, "allocation", names, "Remove its allocations first.")
    drop_requests(tx, project_id=project.id)
    tx.remove(managers, project_id=project.id)
    tx.remove(projects, id=project.id)
    tx.record("project.remove", project.name, project_id=project.id)
    return Removed(removed=project.name)


@handler
def remove_from_project(tx: Writing, request: contract.RemoveFromProject) -> Removed:
    project, user = find(tx, projects, request.project), find(tx, users, request.user)
    theirs = [
        member
        for member in tx.rows(members, user_id=user.id)
        if tx.get(allocations, member.allocation_id).project_id == project.id
    ]
    if not drop_manager(tx, project, user) and not theirs:
        raise Refusal("not_found", f"{user.name} is not a member of {project.name}.")
    for member in theirs:
        drop_member(tx, member)
    return Removed(removed=user.name)


def _add_managers(tx: Writing, project: Record, refs: Iterable[str]) -> None:
    for ref in refs:
        user = find(tx, users, ref)
        if not tx.row(managers, project_id=project.id, user_id=user.id):
            tx.add(managers, project_id=project.id, user_id=user.id)
            tx.record("manager.add", f"{user.name} in {project.name}", project_id=project.id)


def drop_manager(tx: Writing, project: Record, user: Record) -> bool:
    if not tx.row(managers, project_id=project.id, user_id=user.id):
        return False
    tx.remove(managers, project_id=project.id, user_id=user.id)
    tx.record("manager.remove", f"{user.name} in {project.name}", project_id=project.id)
    return True


def _present(tx: Reading, rows: Sequence[Record]) -> list[contract.Project]:
    managing = records.rows_among(tx, managers.c.project_id, [row.id for row in rows])
    user_ids = [row.pi_id for row in rows] + [manager.user_id for manager in managing]
    names = records.names_of(tx, users, user_ids)
    by_project = defaultdict(list)
    for manager in managing:
        by_project[manager.project_id].append(names[manager.user_id])
    return [
        contract.Project(
            id=row.id,
            name=row.name,
            title=row.title,
            pi=names[row.pi_id],
            managers=by_project[row.id],
            created=moment(row.created),
        )
        for row in rows
    ]
