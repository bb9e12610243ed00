"""The sections of the site file that set up the portal and the notices."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from tenure.contract.fields import Duration, Line
from tenure.contract.operation import Input, Reply
from tenure.core.refusal import Refusal, quoted
from tenure.core.times import DAY
from tenure.formats.times import parse_duration

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8750
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def _url(text: str) -> str:
    parts = urlsplit(text)
    is_plain = not (parts.query or parts.fragment or parts.username or " " in text)
    if parts.scheme not in ("http", "https") or not parts.hostname or not is_plain:
        raise ValueError(f"{quoted(text)} is not an address such as https://example.org.")
    return text


def _origin(text: str) -> str:
    if urlsplit(text).path.strip("/"):
        raise ValueError(f"{quoted(text)} has a path, but Tenure is served at the root of a host.")
    return text.rstrip("/")


def _protected(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme != "https" and parts.hostname not in _LOOPBACK:
        raise ValueError(f"{quoted(text)} must begin with https://.")
    return text


def _mailbox(text: str) -> str:
    from email.policy import default

    with suppress(IndexError, AttributeError):  # The parser trips over some malformed text.
        header = default.header_factory("From", text)
        if len(header.addresses) == 1 and header.addresses[0].domain and not header.defects:
            return text
    raise ValueError(f"{quoted(text)} is not one address, such as `Tenure <hpc@example.org>`.")


def _duration(text: str) -> str:
    try:
        if parse_duration(text) > DAY:
            raise ValueError(f"{quoted(text)} is over the limit of 1d.")
    except Refusal as refusal:
        raise ValueError(refusal.message) from None
    return text


Url = Annotated[Line, AfterValidator(_url)]
Origin = Annotated[Url, AfterValidator(_origin)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=255)]


class OidcSettings(Input):
    name: Line = Field("your institution", description='As in "Sign in with CILogon".')
    issuer: Annotated[Url, AfterValidator(_protected)] = Field(
        description="The provider's URL, such as https://cilogon.org."
    )
    client_id: Line = Field(description="Tenure's id at the provider.")
    secret_env: Variable | None = Field(
        None, description="The variable that has the client's secret."
    )
    secret_file: Line | None = Field(None, description="Or the file that has it.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.secret_env and self.secret_file:
            raise ValueError("Give secret_env or secret_file, not both.")
        return self


class PortalSettings(Input):
    url: Origin | None = Field(None, description="Where people reach the portal.")
    banner: Line | None = Field(None, description="Shown on every page.")
    oidc: OidcSettings | None = Field(None, description="Lets people sign in by OpenID Connect.")

    @model_validator(mode="after")
    def _provider_can_send_people_back(self) -> Self:
        if self.oidc and not self.url:
            raise ValueError("`oidc` needs `url`, to which the provider sends people back.")
        return self


class MailSettings(Input):
    host: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]+$", max_length=253)] = Field(
        description="The SMTP server."
    )
    port: int | None = Field(None, ge=1, le=65535, description="By default 587, 465 or 25.")
    security: Literal["starttls", "tls", "none"] = Field(
        "starttls", description="How the connection is encrypted."
    )
    sender: Annotated[Line, AfterValidator(_mailbox)] = Field(description="The From address.")
    username: Line | None = Field(None, description="If the server wants a login.")
    password_env: Variable | None = Field(None, description="The variable that has the password.")
    password_file: Line | None = Field(None, description="Or the file that has it.")
    gather: Annotated[Duration, AfterValidator(_duration)] = Field(
        "2m", description="How long a notice waits for others to the same person."
    )
    budget_percents: list[Annotated[int, Field(ge=1, le=100)]] = Field(
        [80, 95, 100], max_length=20, description="Warn when this much of a budget is charged."
    )
    expiry_days: list[Annotated[int, Field(ge=1, le=366)]] = Field(
        [30, 7, 1], max_length=20, description="Warn this many days before an allocation ends."
    )

    @model_validator(mode="after")
    def _can_log_in(self) -> Self:
        if bool(self.username) != bool(self.password_env) + bool(self.password_file):
            raise ValueError("`username` goes with one of password_env and password_file.")
        if self.username and self.security == "none" and self.host not in _LOOPBACK:
            raise ValueError("With `security: none` the password would travel in the clear.")
        return self


class MailStatus(Reply):
    ok: bool = Field(description="False while the mail server cannot be used.")
    error: str | None
    waiting: int = Field(description="Notices that have not been sent yet.")
    last_sent: datetime | None
    refused: dict[str, str] = Field(description="Why mail to a user was refused, by user.")
