"""Signing in to a server."""

import os
import sys
from typing import Annotated

import typer

from tenure.cli import state
from tenure.cli.calls import identity
from tenure.cli.invocation import wants_json
from tenure.cli.options import argument
from tenure.cli.output import print_fields
from tenure.cli.terminal import note, print_json, say
from tenure.contract.users import WhoAmI
from tenure.core.refusal import invalid

app = typer.Typer()


@app.command()
def login(
    url: Annotated[str | None, argument("URL", "By default, the server in use.")] = None,
) -> None:
    """Sign in to a server, and remember it for later commands.

    The token is read from TENURE_TOKEN, else from standard input or a prompt. It is checked, then
    saved in a file that only you can read.
    """
    from tenure.client import Client

    url, token = url or _server_in_use(), _read_token()
    with Client(url, token) as client:
        me = client.call(WhoAmI())
    state.save_login(state.Remote(client.url, token))
    if wants_json():
        print_json(me.model_dump(mode="json") | {"server": client.url})
    else:
        say(f"Signed in to {client.url} as {me.user}.")
    target = state.target()
    if str(target).rstrip("/") != client.url:
        variable = "TENURE_URL" if isinstance(target, state.Remote) else "TENURE_DB"
        note(f"While {variable} is set, commands go to {target} instead.")


@app.command()
def logout() -> None:
    """Forget the saved server and token. The token works until `tenure token revoke`."""
    was_saved = state.login_file().exists()
    state.login_file().unlink(missing_ok=True)
    if wants_json():
        print_json({"forgotten": was_saved})
    else:
        say("Forgot the saved server and token." if was_saved else "No login was saved.")


@app.command()
def whoami() -> None:
    """Say who you are, where your commands go, and the site's time."""
    me, target = identity(), state.target()
    place = {"server" if isinstance(target, state.Remote) else "database": str(target)}
    if wants_json():
        print_json(me.model_dump(mode="json") | place)
    else:
        who = {"user": me.user or "none: the database is opened directly", "admin": me.admin}
        print_fields(who | place | {"time zone": me.timezone, "now": me.now})


def _server_in_use() -> str:
    target = state.target()
    if isinstance(target, state.Database):
        raise invalid("Name the server: `tenure login https://tenure.example.org`.")
    return target.url


def _read_token() -> str:
    if token := os.environ.get("TENURE_TOKEN"):
        return token.strip()
    if sys.stdin.isatty():
        return str(typer.prompt("Token", hide_input=True, err=True)).strip()
    return sys.stdin.readline().strip()
