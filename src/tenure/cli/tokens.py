"""`tenure token`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, each, identity
from tenure.cli.options import OnlyUser, argument, option
from tenure.cli.output import View, show, show_list
from tenure.contract.users import CreateToken, ListTokens, NewToken, RevokeToken, Token
from tenure.core.refusal import invalid

app = typer.Typer()


@app.command("create")
def create_token(
    user: Annotated[str | None, option("NAME", "Whom it acts as; by default, you.")] = None,
    label: Annotated[str | None, option("TEXT", "What it is for.")] = None,
    expires: Annotated[str | None, option("TIME", "Such as +90d; by default, never.")] = None,
) -> None:
    """Make a token. Only its hash is stored, so it is shown once."""
    user = identity().user if user is None else user
    if user is None:
        raise invalid("Say whose token it is, with --user.")
    token = call(CreateToken, user=user, label=label, expires=expires)
    show(token, _fields, f"Made a token for {token.user}. It is shown only this once.")


@app.command("list")
def list_tokens(user: OnlyUser = None) -> None:
    """List your tokens, or everyone's if you are an administrator."""
    show_list(each(ListTokens, user=user), _row, "There are no tokens.")


@app.command("revoke")
def revoke_token(token: Annotated[str, argument("ID", "As `tenure token list` shows it.")]) -> None:
    """Make a token stop working, at once."""
    revoked = call(RevokeToken, token=token)
    show(revoked, headline=f"Revoked the token {revoked.id} of {revoked.user}.")


def _row(token: Token) -> View:
    return {
        "id": token.id,
        "user": token.user,
        "created": token.created,
        "expires": "revoked" if token.revoked else token.expires or "never",
        "label": token.label,
    }


def _fields(token: NewToken) -> View:
    return {"token": token.token, **_row(token)}
