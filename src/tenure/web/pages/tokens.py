"""Personal tokens, for the command line and the API."""

from starlette.responses import Response

from tenure.contract.sessions import SignOut
from tenure.contract.users import CreateToken, ListTokens, NewToken, RevokeToken
from tenure.web.page import page
from tenure.web.visit import Visit


@page("/tokens", "tokens")
def tokens(visit: Visit) -> Response:
    return _show(visit, None)


@tokens.action("The token is made.")
def create_token(visit: Visit) -> Response:
    # Its secret is shown in this answer, and so never stands in an address.
    return _show(visit, visit.submit(CreateToken, "label", "expires", user=visit.user))


@tokens.action("The token is revoked.")
def revoke_token(visit: Visit) -> None:
    visit.submit(RevokeToken, "token")


@tokens.action("You are signed out.")
def sign_out_everywhere(visit: Visit) -> None:
    visit.submit(SignOut, user=visit.user)


def _show(visit: Visit, new: NewToken | None) -> Response:
    return visit.show("tokens.html", tokens=visit.rows(ListTokens, user=visit.user), new=new)
