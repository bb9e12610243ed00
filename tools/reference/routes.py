"""Every route, and who may call it."""

import inspect
from collections import defaultdict

from tenure.api.custos.paths import PATHS
from tenure.contract import all_operations, promised_operations
from tenure.contract.operation import PATH_FIELD, Role
from tools.reference.markdown import prose, table

_HEADER = ["Route", "Operation", "Least role", "What it does"]


def blocks():
    yield "# Route reference"
    yield (
        "A server's `/openapi.json` has each route's fields and reply. The operation is also the "
        "name of [its class in Python](../api.md#python)."
    )
    yield table(["Least role", "It is for"], ([_name(role), role.value] for role in Role))
    yield "Where anyone may call, the answer or the action is narrowed to what is the caller's."
    by_subject = defaultdict(list)
    for kind in promised_operations():
        by_subject[kind.__module__.rpartition(".")[2]].append(kind)
    for subject, kinds in by_subject.items():
        yield f"## {subject.replace('_', ' ').capitalize()}"
        yield table(_HEADER, map(_row, kinds))
    yield "## Internal"
    yield (
        "These serve Tenure's own portal, command line or Custos routes, and "
        "[any release may change them](../api.md#what-is-promised)."
    )
    internal = [kind for kind in all_operations() if kind.route.internal]
    yield table(_HEADER, map(_row, internal))
    yield "## The server itself"
    yield (
        "`GET /healthz`, `/readyz` and `/openapi.json` need no token. "
        "[`GET /metrics`](../operations.md#metrics) takes anyone's."
    )
    yield "## Custos"
    yield "[Moving from Custos](../moving-from-custos.md) says who may call these."
    methods = defaultdict(list)
    for path, _, kinds in PATHS:
        methods[path] += [kind.route.method for kind in kinds]
    yield table(["Path", "Methods"], ([f"`{p}`", ", ".join(methods[p])] for p in sorted(methods)))


def _row(kind):
    path = PATH_FIELD.sub(r"{\1}", kind.route.path)
    summary = inspect.cleandoc(kind.__doc__).partition("\n\n")[0]
    route = f"`{kind.route.method} {path}`"
    return route, f"`{kind.__name__}`", _name(kind.access.role), prose(summary)


def _name(role):
    return role.name.lower()
