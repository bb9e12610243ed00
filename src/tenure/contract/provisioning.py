"""Changing a lease while it runs, and what its handlers did."""

import re
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tenure.contract.fields import Ref, Text
from tenure.contract.handler_settings import ActionName
from tenure.contract.leases import ChangeLease, Lease, SizeFields
from tenure.contract.operation import (
    ADMINISTRATORS,
    Access,
    Listing,
    Operation,
    Reply,
    Role,
    Route,
)

# No options come before the type, since they could run a command on the machine.
_PUBLIC_KEY = re.compile(r"(sk-)?(ssh|ecdsa)-[a-z0-9@.-]+ AAAA[A-Za-z0-9+/]+={0,2}( .*)?")


def _public_key(text: str) -> str:
    # The text is not repeated, as it may be a private key.
    if not (text.isprintable() and _PUBLIC_KEY.fullmatch(text)):
        raise ValueError("This is no public key. One looks like `ssh-ed25519 AAAA… comment`.")
    return text


PublicKey = Annotated[str, Field(max_length=4096), AfterValidator(_public_key)]


class HandlerRun(Reply):
    operation: str = Field(description="`create`, `modify`, `undo`, `delete`, or an action.")
    attempt: int
    started: datetime
    finished: datetime | None
    outcome: Literal["running", "done", "failed", "interrupted"]
    error: str | None
    stdout: str = Field(description="The last 16 KiB.")
    stderr: str = Field(description="The last 16 KiB.")


class Quarantine(Reply):
    lease: str = Field(description="The lease that could not be deleted.")
    cluster: str
    nodes: list[str]
    since: datetime = Field(description="When the lease's term closed.")
    error: str | None


class SshKeys(Reply):
    user: str
    public_keys: list[str]


class ModifyLease(SizeFields, ChangeLease):
    """Give each node of a lease a new size, or other devices. What is not named stays as it is."""

    route = Route("POST", "/v1/leases/{lease}/modify")


class RunAction(ChangeLease):
    """Have an active lease's handler carry out an action, such as `reboot`."""

    route = Route("POST", "/v1/leases/{lease}/actions")

    action: ActionName
    arguments: dict[ActionName, Text] = Field({}, max_length=20)


class ListHandlerRuns(Listing[HandlerRun]):
    """List the latest runs of a lease's handlers, oldest first, with what they printed."""

    route = Route("GET", "/v1/leases/{lease}/logs")
    access = Access(Role.OWNER, of="lease")

    lease: Ref


class ListQuarantine(Listing[Quarantine]):
    """List the nodes that take no new lease, because an old one could not be deleted."""

    route = Route("GET", "/v1/quarantine")
    access = ADMINISTRATORS

    cluster: Ref | None = None


class LiftQuarantine(Operation[Lease]):
    """End a lease that could not be deleted, and free its hardware whatever is left on it."""

    route = Route("POST", "/v1/quarantine/{lease}/lift")
    access = ADMINISTRATORS

    lease: Ref
    reason: Text | None = None


class ShowSshKeys(Operation[SshKeys]):
    """Show the public keys that handlers are given with a user's leases."""

    route = Route("GET", "/v1/users/{user}/ssh-keys")
    access = Access(Role.OWNER, of="user")

    user: Ref


class SetSshKeys(Operation[SshKeys]):
    """Replace a user's public keys."""

    route = Route("PUT", "/v1/users/{user}/ssh-keys")
    access = Access(Role.OWNER, of="user")

    user: Ref
    public_keys: list[PublicKey] = Field(max_length=20)
