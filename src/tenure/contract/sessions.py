"""Signing in to the portal."""

from datetime import datetime

from pydantic import Field

from tenure.contract.fields import Ref, When
from tenure.contract.operation import Access, Operation, Reply, Role, Route
from tenure.contract.settings import Origin


class LoginLink(Reply):
    url: str = Field(description="Opening it signs the user in, once. It is shown once.")
    user: str
    expires: datetime


class SignedOut(Reply):
    user: str
    sessions: int = Field(description="How many were ended.")


class CreateLoginLink(Operation[LoginLink]):
    """Make a link that signs the user in to the portal, once."""

    route = Route("POST", "/v1/users/{user}/login-links", 201)
    access = Access(Role.OWNER, of="user")

    user: Ref
    expires: When = "+1h"
    server: Origin | None = Field(
        None, description="Where the link leads if the site file gives no `portal.url`."
    )


class SignOut(Operation[SignedOut]):
    """Sign the user out of the portal everywhere, and void their unused links."""

    route = Route("DELETE", "/v1/users/{user}/sessions")
    access = Access(Role.OWNER, of="user")

    user: Ref
    unlink: bool = Field(
        False, description="Also forget their OpenID Connect subject, so that another can link."
    )
