"""`tenure user`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, change, each
from tenure.cli.options import Clear, Id, NewName, Rename, argument, clear_option, flag, option
from tenure.cli.output import View, show, show_list, show_removed
from tenure.contract.users import AddUser, ChangeUser, ListUsers, RemoveUser, ShowUser, User
from tenure.core.refusal import invalid, quoted

app = typer.Typer()

UserName = Annotated[str, argument("USER")]
Email = Annotated[str | None, option("ADDRESS", "An email address.")]
FullName = Annotated[str | None, option("TEXT", "The person's name.")]
Admin = Annotated[bool | None, flag("--admin/--no-admin", "An administrator may do anything.")]
Login = Annotated[
    list[str] | None,
    option("CLUSTER=NAME", "Their login there, if not their name; CLUSTER= removes it."),
]


@app.command("add")
def add_user(
    name: NewName,
    email: Email = None,
    full_name: FullName = None,
    admin: Admin = None,
    login: Login = None,
    id: Id = None,
) -> None:
    """Add a user."""
    user = call(
        AddUser,
        name=name,
        email=email,
        full_name=full_name,
        admin=admin,
        logins=_logins(login),
        id=id,
    )
    show(user, _fields, f"Added the user {user.name}.")


@app.command("show")
def show_user(user: UserName) -> None:
    """Show a user."""
    show(call(ShowUser, user=user), _fields)


@app.command("list")
def list_users() -> None:
    """List the users whom you may see."""
    show_list(each(ListUsers), _row, "There are no users.")


@app.command("change")
def change_user(
    user: UserName,
    name: Rename = None,
    email: Email = None,
    full_name: FullName = None,
    admin: Admin = None,
    active: Annotated[
        bool | None, flag("--active/--inactive", "An inactive user can neither sign in nor lease.")
    ] = None,
    login: Login = None,
    clear: Annotated[Clear, clear_option("email", "full-name")] = None,
) -> None:
    """Change a user."""
    changed = change(
        ChangeUser,
        clear,
        user=user,
        name=name,
        email=email,
        full_name=full_name,
        admin=admin,
        active=active,
        logins=_logins(login),
    )
    show(changed, _fields, f"Changed the user {changed.name}.")


@app.command("remove")
def remove_user(user: UserName) -> None:
    """Remove a user whom no project, lease or charge needs."""
    show_removed(call(RemoveUser, user=user), f"the user {user}")


def _logins(pairs: list[str] | None) -> dict[str, str | None] | None:
    logins: dict[str, str | None] = {}
    for pair in pairs or ():
        cluster, equals, login = pair.partition("=")
        if not equals or cluster in logins:
            raise invalid(f"--login takes CLUSTER=NAME, once for each cluster, not {quoted(pair)}.")
        logins[cluster] = login or None
    return logins or None


def _row(user: User) -> View:
    return {
        "name": user.name,
        "admin": user.admin,
        "active": user.active,
        "email": user.email,
        "full name": user.full_name,
        "logins": user.logins,
    }


def _fields(user: User) -> View:
    return {**_row(user), "id": user.id}
