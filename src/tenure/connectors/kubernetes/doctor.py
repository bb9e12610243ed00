"""What `tenure doctor` checks on a Kubernetes cluster. None of it changes anything there."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import msgspec

from tenure.connectors.kubernetes.api import Api
from tenure.connectors.kubernetes.mirror import Mirror
from tenure.connectors.kubernetes.sources import SOURCES
from tenure.core.gangs.rules import Rules
from tenure.core.wording import counted

_APPLY_RBAC = "Apply deploy/kubernetes/rbac.yaml, and bind its role to the user that Tenure is."
_WRITES = (
    ("create", "", "pods/binding"),
    ("create", "", "pods/eviction"),
    ("patch", "", "pods/status"),
    ("patch", "", "persistentvolumeclaims"),
    ("create", "events.k8s.io", "events"),
)
# deploy/kubernetes/policy.yaml guards the namespaces that have it.
MANAGED_LABEL = "tenure/managed"


class Check(NamedTuple):
    check: str
    result: Literal["ok", "warning", "problem"]
    message: str
    remedy: str | None = None


def checks(api: Api, rules: Rules) -> Iterator[Check]:
    version = msgspec.json.decode(api.call("GET", "/version")).get("gitVersion", "")
    yield Check("connection", "ok", f"Kubernetes {version} answers at {api.server}.")
    reads = [(verb, s.group, s.plural) for s in SOURCES for verb in ("list", "watch")]
    needed = dict.fromkeys([*reads, *(() if rules.is_observing else _WRITES)])
    if denied := [f"{each[0]} {each[2]}" for each in needed if not _is_allowed(api, *each)]:
        yield Check("rights", "problem", f"Tenure may not {', '.join(denied)}.", _APPLY_RBAC)
    else:
        yield Check("rights", "ok", "Tenure has every right that it needs.")
    world = Mirror(api).world()
    yield Check(
        "nodes", "ok" if world.nodes else "warning", f"It has {counted(len(world.nodes), 'node')}."
    )
    if not rules.namespaces:
        remedy = "Add `namespaces: {NAMESPACE: ALLOCATION}` to the connector."
        yield Check("namespaces", "problem", "No namespace has an allocation.", remedy)
    for name, tenancy in rules.namespaces.items():
        check, found = f"namespace {name}", world.namespaces.get(name)
        if unknown := [allocation for allocation, id_ in tenancy.allocations.items() if not id_]:
            yield Check(
                check, "problem", f"There is no allocation {unknown[0]}.", "Correct the site file."
            )
        elif not found:
            yield Check(check, "warning", "The cluster has no such namespace.")
        elif not rules.observes(name) and found.labels.get(MANAGED_LABEL) != "true":
            label = f"kubectl label namespace {name} {MANAGED_LABEL}=true"
            remedy = f"Apply deploy/kubernetes/policy.yaml, and run `{label}`."
            yield Check(
                check, "warning", "Its pods can escape quota by naming another scheduler.", remedy
            )


def _is_allowed(api: Api, verb: str, group: str, resource: str) -> bool:
    plural, _, part = resource.partition("/")
    asked = {"verb": verb, "group": group, "resource": plural, "subresource": part}
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    answer = msgspec.json.decode(api.call("POST", path, {"spec": {"resourceAttributes": asked}}))
    return bool(answer["status"]["allowed"])
