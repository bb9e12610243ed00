"""The OpenAPI 3.1 description, made from the contract."""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, get_args

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema

from tenure.contract import all_operations
from tenure.contract.keys import KEY_HEADER, MAX_KEY_LENGTH
from tenure.contract.operation import Operation, reply_type
from tenure.core.refusal import Code
from tenure.formats.sizes import format_size

Json = dict[str, Any]

_SCHEMAS = "#/components/schemas/"
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "description": "A refusal adds fields with its numbers, and with what would succeed.",
            "required": ["code", "message"],
            "properties": {
                "code": {
                    "type": "string",
                    "description": "For programs to branch on. Later releases may add codes.",
                    "examples": [*get_args(Code), "unreachable", "internal"],
                },
                "message": {"type": "string", "description": "For people."},
            },
            "additionalProperties": True,
        }
    },
}
_FAILURES = {
    "400": "Bad input.",
    "401": "The token is missing, unknown, expired or revoked.",
    "403": "The caller may not do this.",
    "404": "Something named does not exist.",
    "409": "Refused by a rule, which `code` names.",
    "413": "The body is over the route's limit.",
    "429": "The token is over the server's rate limit. `Retry-After` says how long to wait.",
    "503": "The database did not answer. A write may or may not have happened.",
}
_INTERNAL = (
    "Internal: it serves Tenure's own portal or command line, and any release may change it."
)
_KEY = {
    "name": KEY_HEADER,
    "in": "header",
    "description": "A write repeated with the same key happens once.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_KEY_LENGTH},
}


def describe_api() -> Json:
    operations = all_operations()
    models: list[tuple[Any, JsonSchemaMode]] = [(kind, "validation") for kind in operations]
    models += [(reply_type(kind), "serialization") for kind in operations]
    references, definitions = models_json_schema(
        models, ref_template=_SCHEMAS + "{model}", schema_generator=_Untitled
    )
    schemas = definitions["$defs"]
    paths: dict[str, Json] = defaultdict(dict)
    for kind in operations:
        request = schemas.pop(references[kind, "validation"]["$ref"].removeprefix(_SCHEMAS))
        reply = references[reply_type(kind), "serialization"]
        path = kind.route.path.replace(":path}", "}")
        paths[path][kind.route.method.lower()] = _describe(kind, request, reply)
    paths["/healthz"] = _probe("Health", "Say that the server is running.")
    paths["/readyz"] = _probe("Readiness", "Say that the database answers.", "503")
    paths["/metrics"] = _metrics()
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tenure", "version": version("tenure")},
        "security": [{"bearer": []}],
        "paths": dict(paths),
        "components": {
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas | {"Error": _ERROR},
            "responses": {
                status: _response(meaning, {"$ref": _SCHEMAS + "Error"})
                for status, meaning in _FAILURES.items()
            },
        },
    }


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _describe(kind: type[Operation[Any]], request: Json, reply: Json) -> Json:
    route = kind.route
    responses = {str(route.status): _response("Done.", reply)}
    if "dry_run" in kind.model_fields:
        responses.setdefault("200", _response("What a dry run would do.", reply))
    described: Json = {
        "operationId": kind.__name__,
        "tags": [kind.__module__.rpartition(".")[2]],
        "summary": inspect.cleandoc(kind.__doc__ or "").partition("\n")[0],
        "description": f"Who may call: {kind.access.role.value}.",
        "parameters": list(_parameters(kind, request)),
        "responses": responses | _failures(*_FAILURES),
    }
    if route.internal:
        described |= {"x-internal": True, "description": f"{_INTERNAL} {described['description']}"}
    return described | ({"requestBody": _body(kind, request)} if route.has_body else {})


def _parameters(kind: type[Operation[Any]], request: Json) -> Iterator[Json]:
    for name, schema in request["properties"].items():
        in_path = name in kind.route.path_fields
        if in_path or not kind.route.has_body:
            yield {
                "name": name,
                "in": "path" if in_path else "query",
                "required": in_path or name in request.get("required", ()),
                "schema": _not_null(schema),
            }
    if kind.route.method != "GET":
        yield _KEY


def _not_null(schema: Json) -> Json:
    """A query has no way to say null."""
    choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) != 1:
        return schema
    return {**choices[0], **{k: v for k, v in schema.items() if k not in ("anyOf", "default")}}


def _body(kind: type[Operation[Any]], request: Json) -> Json:
    in_path = kind.route.path_fields
    properties = {k: v for k, v in request["properties"].items() if k not in in_path}
    if kind.route.method == "PATCH":
        # An absent field is kept. A generated client that sent the defaults would reset it.
        for schema in properties.values():
            schema.pop("default", None)
    required = [name for name in request.get("required", ()) if name not in in_path]
    schema = request | {"properties": properties, "required": required}
    return {
        "description": f"At most {format_size(kind.route.max_body)}.",
        "required": bool(required),
        "content": {"application/json": {"schema": schema}},
    }


def _probe(name: str, summary: str, *failures: str) -> Json:
    ok = {"type": "object", "required": ["status"], "properties": {"status": {"const": "ok"}}}
    responses = {"200": _response("Yes.", ok)} | _failures(*failures)
    return {
        "get": {"operationId": name, "summary": summary, "security": [], "responses": responses}
    }


def _metrics() -> Json:
    text = {"description": "Done.", "content": {"text/plain": {"schema": {"type": "string"}}}}
    described = {"operationId": "Metrics", "summary": "Give metrics, as Prometheus scrapes them."}
    return {"get": described | {"responses": {"200": text} | _failures("401", "403", "429", "503")}}


def _failures(*statuses: str) -> Json:
    return {status: {"$ref": f"#/components/responses/{status}"} for status in statuses}


def _response(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
