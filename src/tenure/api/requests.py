"""Reading who calls and what they sent."""

import asyncio
from concurrent.futures import Future
from typing import Any, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request

from tenure.api import munge
from tenure.api.errors import before_a_stranger
from tenure.authority import Authority, Credentials
from tenure.contract.keys import KEY_HEADER, parse_key
from tenure.contract.munge import SCHEME
from tenure.core.refusal import Refusal, invalid, quoted
from tenure.formats.documents import load_json
from tenure.formats.sizes import format_size

T = TypeVar("T")


async def result_of(future: Future[T]) -> T:
    # One that is done already is not worth a turn of the event loop.
    return future.result() if future.done() else await asyncio.wrap_future(future)


async def verified_credentials(request: Request, authority: Authority) -> Credentials:
    """Await this first, so that no stranger's body is ever read."""
    credentials = await _verified(request.headers.get("authorization", ""), authority)
    # Only now, so that strangers cannot fill its memory.
    if rate_limit := request.app.state.rate_limit:
        rate_limit.count(credentials)
    return credentials


async def _verified(authorization: str, authority: Authority) -> Credentials:
    scheme, _, secret = authorization.partition(" ")
    secret = secret.strip()
    if scheme.lower() == SCHEME.lower():
        return await result_of(munge.verify(authority, secret))
    if scheme.lower() != "bearer" or not secret:
        raise Refusal("unauthenticated", "Send a token, as `Authorization: Bearer TOKEN`.")
    with before_a_stranger():
        await result_of(authority.verify(secret))
    return secret


def idempotency_key(request: Request) -> str | None:
    header = request.headers.get(KEY_HEADER)
    if header is None:
        return None
    # Starlette decodes every header as Latin-1.
    return parse_key(header.encode("latin-1").decode(errors="surrogateescape"))


async def read_body(request: Request, limit: int) -> bytes:
    """The body, given up on as soon as it is known to be over the limit."""
    _check_size(int(request.headers.get("content-length", 0)), limit)
    chunks, size = [], 0
    async for chunk in request.stream():
        size += len(chunk)
        _check_size(size, limit)
        chunks.append(chunk)
    return b"".join(chunks)


def json_object(body: bytes) -> dict[str, Any]:
    document = load_json(body) if body else {}
    if not isinstance(document, dict):
        raise invalid(f"The body must be a JSON object, not {quoted(document)}.")
    return document


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(413, f"The body is over this route's limit of {format_size(limit)}.")
