"""Every failure answers in one JSON shape."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from tenure.api.observing import note_fault, note_refusal
from tenure.core.refusal import Refusal, Unreachable, invalid, quoted

_STATUSES = {
    "invalid": 400,
    "unauthenticated": 401,
    "forbidden": 403,
    "not_found": 404,
    "rate_limit": 429,
}


def status_of(refusal: Refusal) -> int:
    return _STATUSES.get(refusal.code, 409)


def headers_of(refusal: Refusal) -> dict[str, str]:
    if refusal.code == "rate_limit":
        return {"Retry-After": str(refusal.details["retry_after"])}
    return {"WWW-Authenticate": "Bearer"} if refusal.code == "unauthenticated" else {}


@contextmanager
def before_a_stranger() -> Iterator[None]:
    """A fault's own message names the database, its host and its user."""
    try:
        yield
    except Unreachable as error:
        raise Unreachable("The server cannot use its database. Its log says why.") from error


# The handlers are coroutines because Starlette would give a plain function a thread.
async def _refused(request: Request, refusal: Refusal) -> Response:
    note_refusal(request, refusal.code)
    return JSONResponse(refusal.to_json(), status_of(refusal), headers_of(refusal))


async def _unreachable(request: Request, error: Unreachable) -> Response:
    note_fault(error)
    return JSONResponse(error.to_json(), 503)


async def _not_served(request: Request, error: HTTPException) -> Response:
    path = quoted(request.scope["path"])
    if error.status_code == 404:
        refusal = Refusal("not_found", f"There is no route {path}. /openapi.json lists them.")
    elif error.status_code == 405:
        refusal = invalid(f"{path} does not take {request.method}.")
    else:
        refusal = invalid(error.detail)
    note_refusal(request, refusal.code)
    return JSONResponse(refusal.to_json(), error.status_code, error.headers)


async def _hung_up(request: Request, error: ClientDisconnect) -> Response:
    return await _refused(request, invalid("The connection closed before the body ended."))


async def _bug(request: Request, error: Exception) -> Response:
    """Starlette raises the error again afterwards, and the server logs it."""
    message = "The server met a bug, and has logged it."
    return JSONResponse({"error": {"code": "internal", "message": message}}, 500)


HANDLERS: Mapping[type[Exception], Callable[[Request, Any], Any]] = {
    Refusal: _refused,
    Unreachable: _unreachable,
    HTTPException: _not_served,
    ClientDisconnect: _hung_up,
    Exception: _bug,
}
