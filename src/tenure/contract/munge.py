"""How MUNGE identifies a caller: what a site sets, and what a credential must hold."""

import re
import secrets
from typing import Annotated

from pydantic import Field

from tenure.contract.fields import Line
from tenure.contract.operation import Input

SCHEME = "Munge"
LIFETIME_SECONDS = 60

_PAYLOAD = re.compile(r"tenure ([0-9a-f]{32}) (\S+)")


class MungeSettings(Input):
    url: Annotated[Line, Field(pattern=r"^https?://\S+$")] = Field(
        description="The server's URL, as the login nodes' client.yaml has it."
    )
    socket: Annotated[Line, Field(pattern=r"^/")] | None = Field(
        None, description="That of munged on the server's host, if it is not the usual one."
    )


def new_payload(url: str) -> str:
    """It names the server, so that no other service, or other site, can pass a credential on."""
    return f"tenure {secrets.token_hex(16)} {url}"


def nonce_of(payload: str, url: str) -> str | None:
    """What tells this credential from all others; or None if it is not meant for this server."""
    match = _PAYLOAD.fullmatch(payload)
    return match[1] if match and match[2].rstrip("/").lower() == url.rstrip("/").lower() else None
