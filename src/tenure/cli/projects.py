"""`tenure project`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, change, each
from tenure.cli.old_records import import_projects
from tenure.cli.options import Clear, Id, NewName, Rename, Title, argument, clear_option, option
from tenure.cli.output import View, show, show_list, show_removed
from tenure.contract.projects import (
    AddProject,
    ChangeProject,
    ListProjects,
    Project,
    RemoveProject,
    ShowProject,
)

app = typer.Typer()

ProjectName = Annotated[str, argument("PROJECT")]
Managers = Annotated[list[str] | None, option("USER", "A manager runs it with the PI; repeatable.")]


@app.command("add")
def add_project(
    name: NewName,
    pi: Annotated[str, option("USER", "The principal investigator.")],
    title: Title = None,
    manager: Managers = None,
    id: Id = None,
) -> None:
    """Add a project."""
    project = call(AddProject, name=name, pi=pi, title=title, managers=manager, id=id)
    show(project, _fields, f"Added the project {project.name}.")


app.command("import")(import_projects)


@app.command("show")
def show_project(project: ProjectName) -> None:
    """Show a project."""
    show(call(ShowProject, project=project), _fields)


@app.command("list")
def list_projects() -> None:
    """List your projects, or all if you are an administrator."""
    show_list(each(ListProjects), _row, "There are no projects.")


@app.command("change")
def change_project(
    project: ProjectName,
    name: Rename = None,
    title: Title = None,
    pi: Annotated[str | None, option("USER", "A new principal investigator.")] = None,
    add_manager: Managers = None,
    remove_manager: Annotated[list[str] | None, option("USER", "Repeatable.")] = None,
    clear: Annotated[Clear, clear_option("title")] = None,
) -> None:
    """Change a project, or who runs it."""
    changed = change(
        ChangeProject,
        clear,
        project=project,
        name=name,
        title=title,
        pi=pi,
        add_managers=add_manager,
        remove_managers=remove_manager,
    )
    show(changed, _fields, f"Changed the project {changed.name}.")


@app.command("remove")
def remove_project(project: ProjectName) -> None:
    """Remove a project that has no allocations."""
    show_removed(call(RemoveProject, project=project), f"the project {project}")


def _row(project: Project) -> View:
    return {
        "name": project.name,
        "pi": project.pi,
        "managers": project.managers,
        "title": project.title,
    }


def _fields(project: Project) -> View:
    return {**_row(project), "created": project.created, "id": project.id}
