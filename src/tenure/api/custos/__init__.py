"""The routes of Apache Airavata Custos's allocation API, at the root as it has them."""

import logging
from collections import defaultdict
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from tenure.api.custos.paths import PATHS
from tenure.api.errors import headers_of, status_of
from tenure.api.observing import note_fault, note_refusal
from tenure.api.requests import (
    idempotency_key,
    json_object,
    read_body,
    result_of,
    verified_credentials,
)
from tenure.authority import Authority
from tenure.contract.custos.operations import Call, CollectionName, Create
from tenure.core.refusal import Refusal, Unreachable

ByMethod = dict[str, tuple[type[Call], CollectionName]]

log = logging.getLogger(__name__)


def routes(authority: Authority) -> list[Route]:
    by_path: dict[str, ByMethod] = defaultdict(dict)
    for path, collection, kinds in PATHS:
        by_path[path] |= {kind.route.method: (kind, collection) for kind in kinds}
    return [
        Route(path, _Handler(authority, calls), methods=calls, name=path)
        for path, calls in by_path.items()
    ]


class _Handler:
    """A plain ASGI application for the calls that share a path."""

    def __init__(self, authority: Authority, calls: ByMethod) -> None:
        self._authority = authority
        self._calls = calls

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        kind, collection = self._calls["GET" if request.method == "HEAD" else request.method]
        try:
            response = await self._answer(request, kind, collection)
        except Refusal as refusal:
            note_refusal(request, refusal.code)
            response = _refused(request, kind, refusal)
            response.headers.update(headers_of(refusal))
        except HTTPException as error:
            note_refusal(request, "invalid")
            response = _error(error.status_code, f"invalid input: {error.detail}")
        except Unreachable as error:
            note_fault(error)
            response = _error(503, str(error))
        except ClientDisconnect:
            return
        except Exception:
            log.exception("%s %r failed", request.method, scope["path"])
            response = _error(500, "internal server error")
        await response(scope, receive, send)

    async def _answer(self, request: Request, kind: type[Call], collection: str) -> Response:
        credentials = await verified_credentials(request, self._authority)
        key = None if kind.route.method == "GET" else idempotency_key(request)
        # Custos ignores the parameters that it does not know.
        fields: dict[str, Any] = {
            name: value
            for name, value in request.query_params.items()
            if value and name in kind.model_fields
        }
        fields |= {"collection": collection, "where": request.path_params}
        if kind.route.has_body:
            fields["body"] = json_object(await read_body(request, kind.route.max_body))
        answer = await result_of(self._authority.submit(kind.parse(fields), credentials, key))
        if answer.body is None:
            return Response(status_code=kind.route.status)
        return JSONResponse(answer.body, kind.route.status)


def _refused(request: Request, kind: type[Call], refusal: Refusal) -> Response:
    status, message = status_of(refusal), refusal.message
    if status == 401:
        code = "invalid_token" if request.headers.get("authorization") else "missing_bearer"
        return _error(status, message, code=code, message=message)
    if status == 403:
        return _error(status, message, code="insufficient_privilege", message=message)
    if status == 404:
        return _error(status, "record not found")
    if status == 400:
        return _error(status, f"invalid input: {message}")
    is_repeat = status == 409 and kind is Create
    return _error(status, f"record already exists: {message}" if is_repeat else message)


def _error(status: int, text: str, **later_fields: str) -> Response:
    return JSONResponse({"error": text, **later_fields}, status)
