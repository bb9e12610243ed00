"""Who is asking for a page, and whether a form really came from them."""

from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import partial
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from tenure.authority import Authority
from tenure.authority.access import Session, identify
from tenure.authority.reading import Reading
from tenure.authority.settings import portal_settings
from tenure.contract.settings import PortalSettings
from tenure.core.refusal import Refusal
from tenure.formats.sizes import format_size
from tenure.web.cookies import Cookie, derived, matches

MAX_FORM_BYTES = 2 << 20
SESSION_COOKIE = "tenure"
_MAX_FIELDS = 10_000
_MAX_FILES = 4
_FORGED = "This form is out of date, or came from another site. Go back, reload, and try again."


@dataclass(frozen=True)
class Visitor:
    credentials: Session
    user: str
    is_admin: bool
    zone: tzinfo
    now: int
    settings: PortalSettings
    # What a POST sent. An uploaded file is its bytes.
    form: FormData = field(default_factory=FormData)

    @property
    def csrf_token(self) -> str:
        """Every form that is posted has this in a field named `csrf`."""
        return derived(self.credentials.secret, "csrf")

    @property
    def banner(self) -> str | None:
        return self.settings.banner


def visitor_of(request: Request) -> Visitor:
    visitor = authority_of(request).glance(partial(_visitor, request))
    # Only now, so that strangers cannot fill the count's memory.
    if count := request.app.state.count:
        count(visitor.credentials)
    return visitor


async def admit(request: Request) -> Visitor:
    """Every form begins with this. No stranger's body is read, and no forged form gets past."""
    visitor = await run_in_threadpool(visitor_of, request)
    if request.method in ("GET", "HEAD"):
        return visitor
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise Refusal("forbidden", _FORGED)
    fields = await _read_form(request)
    if not matches(dict(fields).get("csrf"), visitor.csrf_token):
        raise Refusal("forbidden", _FORGED)
    return replace(visitor, form=FormData([item for item in fields if item[0] != "csrf"]))


async def settings_for(request: Request) -> PortalSettings:
    return await run_in_threadpool(authority_of(request).glance, portal_settings)


def authority_of(request: Request) -> Authority:
    authority: Authority = request.app.state.authority
    return authority


def _visitor(request: Request, tx: Reading) -> Visitor:
    settings = portal_settings(tx)
    session = Session(Cookie.named(SESSION_COOKIE, request, settings).read(request))
    caller = identify(tx, session)
    return Visitor(session, caller.name, caller.is_admin, tx.zone, tx.now, settings)


async def _read_form(request: Request) -> list[tuple[str, Any]]:
    _check_size(int(request.headers.get("content-length", 0)))
    size = 0

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        _check_size(size)
        return message

    limits = {"max_files": _MAX_FILES, "max_fields": _MAX_FIELDS, "max_part_size": MAX_FORM_BYTES}
    async with Request(request.scope, receive).form(**limits) as form:
        return [
            (name, await value.read() if isinstance(value, UploadFile) else value)
            for name, value in form.multi_items()
        ]


def _check_size(size: int) -> None:
    if size > MAX_FORM_BYTES:
        raise HTTPException(413, f"A form may hold at most {format_size(MAX_FORM_BYTES)}.")
