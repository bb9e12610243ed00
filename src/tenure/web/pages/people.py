"""An allocation's members, a project's managers, and those who leave."""

import csv
import io
from typing import Any, NamedTuple

from starlette.responses import Response

from tenure.contract.allocations import ListAllocations, ListGrants, ShowAllocation
from tenure.contract.members import (
    MAX_PEOPLE,
    ChangeMember,
    ImportedMembers,
    ImportMembers,
    RemoveMember,
    RemoveOverride,
    SetOverride,
)
from tenure.contract.operation import MAX_PAGE
from tenure.contract.people import ListPeople, RemoveLeaver
from tenure.contract.projects import AddProject, ChangeProject, ListProjects
from tenure.contract.users import AddUser, ChangeUser, ListUsers, ShowUser
from tenure.core.refusal import Refusal, invalid, quoted
from tenure.formats.class_list import ClassList, Person, parse_class_list
from tenure.web.page import page
from tenure.web.pages.allocations import show_tab
from tenure.web.rendering import url
from tenure.web.visit import Visit


class _Enrolment(NamedTuple):
    imported: ImportedMembers
    skipped: list[int]
    # The list as text, since no page can send an uploaded file again.
    text: str


@page("/allocations/{allocation}/people", "allocations")
def members(visit: Visit) -> Response:
    return show_tab(visit, "people.html", people=visit.rows(ListPeople, "search", **visit.path))


@members.action("They are members now.", previews=True)
def add_people(visit: Visit) -> _Enrolment:
    listed = _class_list(visit)
    if len(listed.people) > MAX_PEOPLE:
        raise invalid(f"This lists {len(listed.people):,} people. The most is {MAX_PEOPLE:,}.")
    people: list[dict[str, Any]] = [person._asdict() for person in listed.people]
    imported = visit.submit(ImportMembers, "cap", "end", "add_users", **visit.path, people=people)
    text = io.StringIO()
    csv.writer(text).writerows([Person._fields[1:], *(person[1:] for person in listed.people)])
    return _Enrolment(imported, listed.skipped, text.getvalue())


@page("/allocations/{allocation}/people/{user}", "allocations")
def member(visit: Visit) -> Response:
    if not (found := visit.ask(ListPeople, **visit.path).items):
        raise Refusal("not_found", f"{quoted(visit.path['user'])} is not a member.")
    grants = visit.ask(ListGrants, allocation=visit.path["allocation"], limit=MAX_PAGE).items
    return show_tab(visit, "member.html", person=found[0], grants=grants)


@member.action("The membership is changed.")
def change_member(visit: Visit) -> str:
    limits = {name: visit.typed(name) or None for name in ("cap", "end")}
    changed = visit.submit(ChangeMember, "status", **visit.path, **limits)
    return url("allocations", changed.allocation, "people")


@member.action("The limit is set.")
def set_override(visit: Visit) -> None:
    limits = {name: visit.typed(name) or "0" for name in ("amount", "minutes")}
    visit.submit(SetOverride, "resource", **visit.path, **limits)


@member.action("The limit is lifted.")
def remove_override(visit: Visit) -> None:
    visit.submit(RemoveOverride, "resource", **visit.path)


@member.action("They manage the project now.")
def add_manager(visit: Visit) -> None:
    visit.submit(ChangeProject, project=_project(visit), add_managers=[visit.path["user"]])


@member.action("They no longer manage the project.")
def remove_manager(visit: Visit) -> None:
    visit.submit(ChangeProject, project=_project(visit), remove_managers=[visit.path["user"]])


@member.action("They are no longer a member.", previews=True)
def remove_member(visit: Visit) -> object:
    if visit.is_preview:
        return visit.ask(ListPeople, **visit.path)
    visit.submit(RemoveMember, **visit.path)
    return url("allocations", visit.path["allocation"], "people")


@page("/people", "people")
def users(visit: Visit) -> Response:
    return visit.show("people.html", users=visit.rows(ListUsers, "search"))


@users.action("The user is added.")
def add_user(visit: Visit) -> str:
    return url("people", visit.submit(AddUser, "name", "full_name", "email").name)


@page("/people/{user}", "people")
def user(visit: Visit) -> Response:
    found = visit.ask(ShowUser, **visit.path)
    projects = visit.ask(ListProjects, limit=1 if visit.is_admin else MAX_PAGE).items
    return visit.show(
        "person.html",
        user=found,
        theirs=visit.rows(ListAllocations, **visit.path),
        manages=any(map(visit.manages, projects)),
    )


@user.action("They are removed. Their past use stays on record.", previews=True)
def remove_leaver(visit: Visit) -> object:
    departures = visit.submit(RemoveLeaver, "reason", **visit.path)
    return departures if visit.is_preview else url("people")


@user.action("The user is changed.")
def change_user(visit: Visit) -> None:
    visit.submit(ChangeUser, "active", **visit.path)


@user.action("The project is added. Its PI can ask for an allocation, or you can do so here.")
def add_project(visit: Visit) -> str:
    project = visit.submit(AddProject, "name", "title", pi=visit.path["user"])
    return url("ask", project=project.name)


def _project(visit: Visit) -> str:
    return visit.ask(ShowAllocation, allocation=visit.path["allocation"]).project


def _class_list(visit: Visit) -> ClassList:
    uploaded, pasted = visit.form.get("file"), visit.typed("list")
    if isinstance(uploaded, bytes) and uploaded:
        if pasted:
            raise invalid("Paste a list or choose a file, but not both.")
        return parse_class_list(uploaded)
    if not pasted:
        raise invalid("list: Paste a list, or choose a file.")
    try:
        # As it came, since a header may begin with an empty cell.
        return parse_class_list(str(visit.form.get("list")).encode())
    except Refusal:
        # A file's first line may be a title, but what is typed here one to a line is people.
        lines = [line.strip() for line in pasted.splitlines()]
        if any(len(line.replace(",", " ").split()) > 1 for line in lines):
            raise
    people = [
        Person(row, None, line, None) if "@" in line else Person(row, line, None, None)
        for row, line in enumerate(lines, 1)
        if line
    ]
    return ClassList(people, [])
