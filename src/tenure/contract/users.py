"""People, and the tokens with which they sign in."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from tenure.contract.fields import EMPTY_MAP, Email, Id, Line, Name, Ref, When
from tenure.contract.operation import (
    ADMINISTRATORS,
    SIGNED_IN,
    Access,
    Input,
    Listing,
    Operation,
    Removed,
    Reply,
    Role,
    Route,
)


class User(Reply):
    """Only the user and administrators are given `email`, `admin` and `logins`."""

    id: str
    name: str
    email: str | None
    full_name: str | None
    admin: bool | None
    active: bool
    logins: dict[str, str] = Field(description="By cluster.")
    name_is_login: bool = Field(description="On the clusters that `logins` leaves out.")


class Token(Reply):
    id: str
    user: str
    label: str | None
    created: datetime
    expires: datetime | None
    revoked: datetime | None


class NewToken(Token):
    token: str = Field(description="The secret. Only its hash is stored, so it is shown once.")


class Identity(Reply):
    user: str | None = Field(description="Null for someone who opened the database directly.")
    admin: bool
    timezone: str
    now: datetime


class UserFields(Input):
    email: Email | None = Field(None, description="Where notices go.")
    full_name: Line | None = Field(None, description="The person's name.")
    admin: bool = Field(False, description="An administrator may do anything.")
    active: bool = Field(True, description="An inactive user can neither sign in nor lease.")
    name_is_login: bool = Field(
        True, description="Where they have no other. By default, not if the name was derived."
    )
    logins: Annotated[dict[Ref, Name | None], EMPTY_MAP] = Field(
        {}, description="By cluster. Null removes one; clusters left out keep theirs."
    )


class WhoAmI(Operation[Identity]):
    """Say who is calling, and the site's time."""

    route = Route("GET", "/v1/me")
    access = SIGNED_IN


class AddUser(UserFields, Operation[User]):
    """Add a user."""

    route = Route("POST", "/v1/users", 201)
    access = ADMINISTRATORS

    name: Name | None = Field(None, description="Derived from the email address if absent.")
    id: Id | None = None


class ListUsers(Listing[User]):
    """List users: all for an administrator, and otherwise those who share a project."""

    route = Route("GET", "/v1/users")
    access = SIGNED_IN

    search: Line | None = Field(None, description="Part of a name or an email address.")


class ShowUser(Operation[User]):
    """Show oneself, or someone who shares a project."""

    route = Route("GET", "/v1/users/{user}")
    access = Access(Role.MEMBER, of="user")

    user: Ref


class ChangeUser(UserFields, Operation[User]):
    """Change a user."""

    route = Route("PATCH", "/v1/users/{user}")
    access = ADMINISTRATORS

    user: Ref
    name: Name | None = None


class RemoveUser(Operation[Removed]):
    """Remove a user whom no project, lease or charge needs."""

    route = Route("DELETE", "/v1/users/{user}")
    access = ADMINISTRATORS

    user: Ref


class CreateToken(Operation[NewToken]):
    """Make a token that acts as the user."""

    route = Route("POST", "/v1/users/{user}/tokens", 201)
    access = Access(Role.OWNER, of="user")

    user: Ref
    label: Line | None = None
    expires: When | None = None


class ListTokens(Listing[Token]):
    """List one's own tokens, or everyone's for an administrator."""

    route = Route("GET", "/v1/tokens")
    access = SIGNED_IN

    user: Ref | None = None


class RevokeToken(Operation[Token]):
    """Revoke one's own token, or anyone's for an administrator."""

    route = Route("DELETE", "/v1/tokens/{token}")
    access = SIGNED_IN

    token: Ref = Field(description="The token's id, not its secret.")
