"""Projects, and who runs them."""

from datetime import datetime

from pydantic import Field

from tenure.contract.fields import Id, Line, Name, Ref
from tenure.contract.operation import (
    ADMINISTRATORS,
    SIGNED_IN,
    Access,
    Listing,
    Operation,
    Removed,
    Reply,
    Role,
    Route,
)


class Project(Reply):
    id: str
    name: str
    title: str | None
    pi: str
    managers: list[str]
    created: datetime


class AddProject(Operation[Project]):
    """Add a project."""

    route = Route("POST", "/v1/projects", 201)
    access = ADMINISTRATORS

    name: Name | None = Field(None, description="Derived from the title if absent.")
    id: Id | None = None
    title: Line | None = None
    pi: Ref
    managers: list[Ref] = []


class ListProjects(Listing[Project]):
    """List one's own projects, or all for an administrator."""

    route = Route("GET", "/v1/projects")
    access = SIGNED_IN


class ShowProject(Operation[Project]):
    """Show a project."""

    route = Route("GET", "/v1/projects/{project}")
    access = Access(Role.MEMBER, of="project")

    project: Ref


class ChangeProject(Operation[Project]):
    """Change a project. Its name and its PI are for administrators to change."""

    route = Route("PATCH", "/v1/projects/{project}")
    access = Access(Role.MANAGER, of="project")

    project: Ref
    name: Name | None = None
    title: Line | None = None
    pi: Ref | None = None
    add_managers: list[Ref] = []
    remove_managers: list[Ref] = []


class RemoveProject(Operation[Removed]):
    """Remove a project that has no allocations."""

    route = Route("DELETE", "/v1/projects/{project}")
    access = ADMINISTRATORS

    project: Ref


class RemoveFromProject(Operation[Removed]):
    """Take a user off every allocation of the project, and off its managers."""

    route = Route("DELETE", "/v1/projects/{project}/members/{user}")
    access = Access(Role.MANAGER, of="project")

    project: Ref
    user: Ref
