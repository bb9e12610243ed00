"""`tenure login-link` and `tenure sign-out`."""

from typing import Annotated

import typer

from tenure.cli import state
from tenure.cli.calls import call, identity
from tenure.cli.invocation import wants_json
from tenure.cli.options import flag, option
from tenure.cli.output import show, text_of
from tenure.cli.terminal import note
from tenure.contract.sessions import CreateLoginLink, SignOut
from tenure.core.refusal import invalid

User = Annotated[str | None, option("NAME", "By default, you.")]

app = typer.Typer()


@app.command("login-link")
def login_link(
    user: User = None,
    expires: Annotated[str | None, option("TIME", "By default +1h; at most +7d.")] = None,
) -> None:
    """Make a link that signs the user in to the portal, once."""
    target = state.target()
    server = target.url if isinstance(target, state.Remote) else None
    link = call(CreateLoginLink, user=_or_caller(user), expires=expires, server=server)
    if not wants_json():
        note(f"This link signs {link.user} in to the portal, once, until {text_of(link.expires)}:")
    show(link, headline=link.url)


@app.command("sign-out")
def sign_out(
    user: User = None,
    unlink: Annotated[
        bool, flag("--unlink", "Also forget who they are to the OpenID Connect provider.")
    ] = False,
) -> None:
    """Sign the user out of the portal in every browser, and void their unused links."""
    ended = call(SignOut, user=_or_caller(user), unlink=unlink)
    show(ended, headline=f"Signed {ended.user} out everywhere. Sessions ended: {ended.sessions}.")


def _or_caller(user: str | None) -> str:
    user = identity().user if user is None else user
    if user is None:
        raise invalid("Say for whom, with --user.")
    return user
