"""The portal as an application: its routes, the headers of every answer, and its last resort."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from tenure.authority import Authority
from tenure.core.refusal import Refusal, Unreachable
from tenure.web import pages, signing_in
from tenure.web.attempts import Attempts
from tenure.web.rendering import render, status_of
from tenure.web.sessions import settings_for

PATHS = ("/", "/portal", "/portal/{rest:path}")

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_OVER_HTTPS = _HEADERS | {"Strict-Transport-Security": "max-age=31536000"}


class Portal:
    """A plain ASGI application, for every path in `PATHS`."""

    def __init__(self, authority: Authority, count: Callable[[Hashable], None] | None) -> None:
        """`count` is told of each request in a session, and refuses one that is over its rate."""
        routes = [*signing_in.routes(), *pages.routes(authority)]
        self._app = Starlette(routes=routes, exception_handlers=_HANDLERS)
        self._app.state.authority = authority
        self._app.state.attempts = Attempts()
        self._app.state.count = count

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        defaults = _OVER_HTTPS if scope["scheme"] == "https" else _HEADERS

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in defaults.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._app({**scope, "path_params": {}}, receive, send_with_headers)


async def _refused(request: Request, refusal: Refusal) -> Response:
    if refusal.code == "unauthenticated":
        return signing_in.to_sign_in(request)
    wait = refusal.details.get("retry_after")
    headers = {"Retry-After": str(wait)} if wait else {}
    return await _problem(request, status_of(refusal), refusal.message, headers)


async def _unreachable(request: Request, error: Unreachable) -> Response:
    # Its message may name the database, and this page is shown to strangers too.
    return await _problem(request, 503, "Tenure cannot reach its database. Try again shortly.")


async def _not_served(request: Request, error: HTTPException) -> Response:
    message = "There is no such page." if error.status_code == 404 else error.detail
    return await _problem(request, error.status_code, message, error.headers)


async def _hung_up(request: Request, error: ClientDisconnect) -> Response:
    return Response(status_code=400)


async def _bug(request: Request, error: Exception) -> Response:
    """Starlette raises the error again afterwards, and the server logs it."""
    return await _problem(request, 500, "The server met a bug, and has logged it.")


async def _problem(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    banner = None
    with suppress(Unreachable):
        banner = (await settings_for(request)).banner
    heading = HTTPStatus(status).phrase.capitalize()
    page = render("sign_in/problem.html", status, banner=banner, heading=heading, message=message)
    page.headers.update(headers or {})
    return page


_HANDLERS: Mapping[Any, Any] = {
    Refusal: _refused,
    Unreachable: _unreachable,
    HTTPException: _not_served,
    ClientDisconnect: _hung_up,
    Exception: _bug,
}
