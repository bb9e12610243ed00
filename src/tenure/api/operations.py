"""The routes under /v1, made from the contract."""

from collections import defaultdict
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from tenure.api.requests import (
    idempotency_key,
    json_object,
    read_body,
    result_of,
    verified_credentials,
)
from tenure.authority import Authority, Credentials
from tenure.contract import all_operations
from tenure.contract.operation import ADMINISTRATORS, MAX_BODY, Operation
from tenure.contract.users import WhoAmI
from tenure.core.refusal import Refusal, invalid, quoted

ByMethod = dict[str, type[Operation[Any]]]


def routes(authority: Authority) -> list[Route]:
    by_path: dict[str, ByMethod] = defaultdict(dict)
    for operation in all_operations():
        by_path[operation.route.path][operation.route.method] = operation
    return [
        Route(path, _Handler(authority, by_path[path]), methods=by_path[path], name=path)
        for path in sorted(by_path, key=_matching_order)
    ]


def _matching_order(path: str) -> tuple[bool, list[bool]]:
    """Routes are tried in turn: the busiest first, and a fixed word before a field."""
    return not path.startswith("/v1/leases"), ["{" in part for part in path.split("/")]


class _Handler:
    """A plain ASGI application for the operations that share a path."""

    def __init__(self, authority: Authority, operations: ByMethod) -> None:
        self._authority = authority
        self._operations = operations

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        kind = self._operations["GET" if request.method == "HEAD" else request.method]
        credentials = await verified_credentials(request, self._authority)
        if kind.route.max_body > MAX_BODY and kind.access == ADMINISTRATORS:
            await self._require_administrator(credentials)
        key = None if kind.route.method == "GET" else idempotency_key(request)
        body = await read_body(request, kind.route.max_body)
        if len(body) > MAX_BODY:
            operation = await run_in_threadpool(_parse, kind, request, body)
        else:
            operation = _parse(kind, request, body)
        reply = await result_of(self._authority.submit(operation, credentials, key))
        status = 200 if vars(operation).get("dry_run") else kind.route.status
        response = Response(reply.model_dump_json(), status, media_type="application/json")
        await response(scope, receive, send)

    async def _require_administrator(self, credentials: Credentials) -> None:
        """The authority would refuse too, but only after a large body had been read."""
        caller = await result_of(self._authority.submit(WhoAmI(), credentials))
        if not caller.admin:
            raise Refusal("forbidden", f"{caller.user} may not do this. It is for administrators.")


def _parse(kind: type[Operation[Any]], request: Request, body: bytes) -> Operation[Any]:
    # A field in the wrong place is refused, lest `?dry_run=true` be ignored and a lease granted.
    fields = json_object(body)
    if kind.route.has_body:
        if request.scope["query_string"]:
            raise invalid(f"{request.method} takes its fields in a JSON body, not in the query.")
    elif fields:
        raise invalid(f"{request.method} takes its fields in the query, not in a body.")
    else:
        fields = _query_fields(request)
    for name, value in request.path_params.items():
        if fields.setdefault(name, value) != value:
            raise invalid(f"{name}: The path already gives this, as {quoted(value)}.", field=name)
    return kind.parse(fields)


def _query_fields(request: Request) -> dict[str, Any]:
    lists = defaultdict(list)
    for name, value in request.query_params.multi_items():
        lists[name].append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}
