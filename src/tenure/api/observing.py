"""Counting each request, and logging it if asked or if it met a fault."""

import logging
from functools import lru_cache
from time import monotonic, perf_counter

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tenure.core.refusal import Code, Unreachable
from tenure.core.times import MINUTE

_REFUSAL = "tenure.refusal"
_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"))
_OTHER = "other"
_LONGEST_PATH = 500

log = logging.getLogger(__name__)
access_log = logging.getLogger("tenure.access")


def note_refusal(request: Request, code: Code) -> None:
    request.scope[_REFUSAL] = code


def note_fault(error: Unreachable) -> None:
    """Logs why a request got no sure answer, in full even if its caller was told less."""
    cause = error.__cause__ if isinstance(error.__cause__, Unreachable) else error
    _log_once(str(cause), monotonic() // MINUTE)


@lru_cache(maxsize=64)
def _log_once(message: str, in_minute: float) -> None:
    log.warning("A request failed. %s", message)


class Observer:
    """Plain ASGI, since every grant passes through it."""

    def __init__(self, app: ASGIApp, *, logs: bool) -> None:
        self._app = app
        self._logs = logs

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        # Only a caller who has hung up gets no answer.
        began, status = perf_counter(), 400

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, send_noting_status)
        except BaseException:
            status = 500
            raise
        finally:
            self._record(scope, status, perf_counter() - began)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method, refusal, metrics = scope["method"], scope.get(_REFUSAL), scope["app"].state.metrics
        if "route" in scope and status != 405 and method in _METHODS:
            metrics.count_request(method, scope["route"].path_format, status, seconds)
        else:
            metrics.count_request(_OTHER, _OTHER, status, seconds)
        if refusal:
            metrics.count_refusal(refusal)
        if self._logs:
            # The query is left out, since a sign-in's holds secrets.
            fields = {
                "client": (scope.get("client") or [""])[0],
                "method": method,
                "path": scope["path"][:_LONGEST_PATH],
                "status": status,
                "seconds": round(seconds, 4),
            } | ({"refusal": refusal} if refusal else {})
            access_log.info(" ".join(map(str, fields.values())), extra={"fields": fields})
