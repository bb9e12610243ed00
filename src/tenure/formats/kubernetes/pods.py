"""A pod."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw

from tenure.core.gangs.world import Pod
from tenure.core.refusal import Refusal
from tenure.formats.kubernetes import specs
from tenure.formats.kubernetes.memberships import membership_of
from tenure.formats.kubernetes.objects import Condition, Fields, Metadata, seconds
from tenure.formats.kubernetes.quantities import tally_of
from tenure.formats.kubernetes.specs import ContainerStatus, Spec


class _Status(Fields, frozen=True):
    phase: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class _Pod(Fields, frozen=True):
    metadata: Metadata
    spec: Spec
    status: _Status = _Status()


_NO_CONDITION = Condition()
_decode = msgspec.json.Decoder(_Pod).decode


def read_pod(document: bytes | Raw) -> Pod:
    pod = _decode(document)
    metadata, spec, status = pod.metadata, pod.spec, pod.status
    conditions = {condition.type: condition for condition in status.conditions}
    scheduled = conditions.get("PodScheduled", _NO_CONDITION)
    is_infeasible = conditions.get("PodResizePending", _NO_CONDITION).reason == "Infeasible"
    statuses = {s.name: s for s in (*status.init_container_statuses, *status.container_statuses)}
    outcome = status.phase if status.phase in ("Succeeded", "Failed") else ""
    ends = [
        seconds(s.state.terminated.finished_at) for s in statuses.values() if s.state.terminated
    ]
    created, controller = seconds(metadata.creation_timestamp), metadata.controller
    membership, problem = None, ""
    try:
        request = specs.effective_request(spec, statuses, is_infeasible)
    except Refusal as refusal:
        request, problem = specs.effective_request(Spec()), f"resources: {refusal.message}"
    try:
        membership = membership_of(metadata)
    except Refusal as refusal:
        problem = refusal.message
    if field := specs.unsupported_field(spec):
        problem = f"Tenure does not support {field}. Remove it, or use another scheduler."
    return Pod(
        uid=metadata.uid,
        namespace=metadata.namespace,
        name=metadata.name,
        version=metadata.resource_version,
        labels=metadata.labels,
        scheduler=spec.scheduler_name,
        created=created,
        node=spec.node_name,
        bound_at=(scheduled.status == "True" and seconds(scheduled.last_transition_time))
        or created,
        outcome=outcome,
        finished_at=(max(ends, default=0) or None) if outcome else None,
        deleted_by=seconds(metadata.deletion_timestamp) or None,
        is_gated=bool(spec.scheduling_gates),
        is_fixture=bool(controller and controller.kind in ("DaemonSet", "Node")),
        amounts=_shared(tally_of(request)),
        needs=_shared(specs.needs_of(spec, request)),
        ports=specs.ports_of(spec),
        claims=tuple(specs.claims_of(spec, metadata.name)),
        repulsions=tuple(specs.repulsions_of(spec, metadata.namespace)),
        priority=spec.priority,
        may_preempt=spec.preemption_policy != "Never",
        notice=spec.termination_grace_period_seconds,
        membership=membership,
        problem=problem,
        shown=(scheduled.reason, scheduled.message),
    )


@lru_cache(maxsize=4096)
def _shared(value: Hashable) -> Any:
    """Most pods are like many others, and can share one copy."""
    return value
