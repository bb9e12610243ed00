"""An OpenAPI description of the Custos routes, for Schemathesis. The server publishes none."""

import re
from collections import defaultdict

from tenure.api.custos.paths import PATHS
from tenure.authority.custos.operations import COLLECTIONS
from tenure.contract.custos import operations as calls
from tenure.contract.custos.bodies import MembershipStatus

_TEXT = {"type": "string"}
_INTEGER = {"type": "integer"}
_ERROR = {"type": "object", "required": ["error"], "additionalProperties": _TEXT}
_FAILURES = ("400", "401", "403", "404", "409", "413")


def describe_custos():
    paths = defaultdict(dict)
    for path, collection, kinds in PATHS:
        for kind in kinds:
            paths[path][kind.route.method.lower()] = _describe(path, collection, kind)
    return dict(paths)


def _describe(path, name, kind):
    collection = COLLECTIONS[name]
    in_path = re.findall(r"\{(\w+)\}", path)
    in_query = kind.model_json_schema()["properties"]
    parameters = [{"name": n, "in": "path", "required": True, "schema": _TEXT} for n in in_path]
    parameters += [
        {"name": field, "in": "query", "schema": _not_null(schema)}
        for field, schema in in_query.items()
        if field not in ("collection", "where", "body")
    ]
    responses = {status: _response(_ERROR) for status in _FAILURES}
    responses[str(kind.route.status)] = _response(_reply(kind, _record(collection.body)))
    described = {"tags": [name], "parameters": parameters, "responses": responses}
    if kind.route.has_body:
        body = MembershipStatus if kind is calls.UpdateStatus else collection.body
        schema = body.model_json_schema()
        if kind is calls.Create:
            schema["required"] = list(collection.required)
        described["requestBody"] = {"content": {"application/json": {"schema": schema}}}
    return described


def _record(body):
    """A record has the fields that can be sent. Go's types take no null."""
    fields = body.model_json_schema()["properties"]
    types = {name: {"type": _not_null(schema)["type"]} for name, schema in fields.items()}
    return {"type": "object", "required": ["id"], "properties": types}


def _reply(kind, record):
    records = {"type": "array", "items": record}
    lists = {
        calls.Delete: None,
        calls.GetAll: records,
        calls.GetPage: _having(items=records, total=_INTEGER),
        calls.GetTotal: _having(compute_allocation_id=_TEXT, total_su_amount=_INTEGER),
    }
    return lists.get(kind, record)


def _having(**properties):
    return {"type": "object", "required": list(properties), "properties": properties}


def _not_null(schema):
    return schema.get("anyOf", [schema])[0]


def _response(schema):
    content = {"content": {"application/json": {"schema": schema}}} if schema else {}
    return {"description": "", **content}
