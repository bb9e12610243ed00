"""Workloads that say how many pods their gang has."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import Raw, field

from tenure.core.gangs.world import DEFAULT_TIMEOUT, Declaration, Owner, Role
from tenure.core.refusal import Refusal
from tenure.formats.kubernetes import specs
from tenure.formats.kubernetes.memberships import (
    MAX_MEMBERS,
    MAX_TIMEOUT,
    RAY_HEAD,
    checked_size,
    whole_number,
)
from tenure.formats.kubernetes.objects import Condition, Fields, Metadata
from tenure.formats.kubernetes.quantities import tally_of
from tenure.formats.places import located

_Count = Annotated[int, msgspec.Meta(ge=0)]
_LEAST_PARALLELISM = "kueue.x-k8s.io/job-min-parallelism"
_FINAL = {"Complete", "Completed", "Succeeded", "Failed", "FailureTarget", "SuccessCriteriaMet"}


class _Template(Fields, frozen=True):
    spec: specs.Spec | None = None


class _Replicas(Fields, frozen=True):
    replicas: _Count = 1
    template: _Template = _Template()

    def role(self, name: str, count: int) -> Role:
        if not (spec := self.template.spec):
            return Role(name, count)
        request = specs.effective_request(spec)
        return Role(name, count, tally_of(request), specs.needs_of(spec, request))


class _Component(Fields, frozen=True):
    pod_sets: tuple[_Replicas, ...] | None = None
    custompodresources: tuple[_Replicas, ...] = ()

    @property
    def count(self) -> int:
        return sum(each.replicas for each in self.pod_sets or self.custompodresources)


class _Status(Fields, frozen=True):
    succeeded: int = 0
    # Of a Job, such as `1,3-5`. They are never tried again.
    failed_indexes: str = ""
    # Of an AppWrapper, with the pod sets that its controller has inferred.
    component_status: tuple[_Component, ...] = ()
    phase: str = ""
    state: str = ""
    conditions: tuple[Condition, ...] | None = None

    @property
    def is_final(self) -> bool:
        reached = (c.type for c in self.conditions or () if c.status == "True")
        return not _FINAL.isdisjoint((self.phase, self.state, *reached))

    @property
    def done(self) -> int:
        runs = (run.split("-") for run in self.failed_indexes.split(",") if run)
        return self.succeeded + sum(int(run[-1]) - int(run[0]) + 1 for run in runs)


class Workload(Fields, frozen=True):
    metadata: Metadata
    status: _Status | None = None

    def roles(self) -> Sequence[Role]:
        raise NotImplementedError

    def timeout(self) -> int | None:
        return None


class _JobSpec(Fields, frozen=True):
    parallelism: int = 1
    completions: int | None = None
    suspend: bool = False


class Job(Workload, frozen=True):
    spec: _JobSpec = _JobSpec()

    def roles(self) -> Sequence[Role]:
        spec, done = self.spec, self.status.done if self.status else 0
        if spec.completions is None:
            count = 0 if done else spec.parallelism
        else:
            count = max(min(spec.parallelism, spec.completions - done), 0)
        if (least := self.metadata.annotations.get(_LEAST_PARALLELISM)) is not None:
            with located(_LEAST_PARALLELISM):
                count = min(count, whole_number(least, MAX_MEMBERS))
        return [Role("", 0 if spec.suspend else count)]


class _PodGroupSpec(Fields, frozen=True):
    min_member: _Count = 1
    schedule_timeout_seconds: _Count | None = None


class PodGroup(Workload, frozen=True):
    spec: _PodGroupSpec = _PodGroupSpec()

    def roles(self) -> Sequence[Role]:
        return [Role("", self.spec.min_member)]

    def timeout(self) -> int | None:
        return self.spec.schedule_timeout_seconds


class _Items(Fields, frozen=True):
    items: tuple[_Component, ...] = field(default=(), name="GenericItems")


class _Scheduling(Fields, frozen=True):
    min_available: _Count = 0


class _AppWrapperSpec(Fields, frozen=True):
    components: tuple[_Component, ...] = ()
    resources: _Items = _Items()
    scheduling_spec: _Scheduling = _Scheduling()


class AppWrapper(Workload, frozen=True):
    spec: _AppWrapperSpec = _AppWrapperSpec()

    def roles(self) -> Sequence[Role]:
        spec, inferred = self.spec, self.status.component_status if self.status else ()
        components = inferred or spec.components or spec.resources.items
        count = spec.scheduling_spec.min_available or sum(each.count for each in components)
        return [Role("", count)] if count else []


class _Elastic(Fields, frozen=True):
    min_replicas: _Count | None = None


class _RunPolicy(Fields, frozen=True):
    suspend: bool = False


class _PyTorchSpec(Fields, frozen=True):
    pytorch_replica_specs: dict[str, _Replicas] = {}
    elastic_policy: _Elastic = _Elastic()
    run_policy: _RunPolicy = _RunPolicy()


class PyTorchJob(Workload, frozen=True):
    spec: _PyTorchSpec = _PyTorchSpec()

    def roles(self) -> Sequence[Role]:
        roles, least = [], self.spec.elastic_policy.min_replicas
        for name, each in self.spec.pytorch_replica_specs.items():
            is_elastic = name.lower() == "worker" and least is not None
            count = min(each.replicas, least or 0) if is_elastic else each.replicas
            roles.append(each.role(name.lower(), 0 if self.spec.run_policy.suspend else count))
        return roles


class _Workers(_Replicas, frozen=True):
    group_name: str = ""
    replicas: _Count = 0
    min_replicas: _Count = 0
    num_of_hosts: _Count = 1


class _RaySpec(Fields, frozen=True):
    head_group_spec: _Replicas = _Replicas()
    worker_group_specs: tuple[_Workers, ...] = ()
    enable_in_tree_autoscaling: bool = False
    suspend: bool = False


class RayCluster(Workload, frozen=True):
    spec: _RaySpec = _RaySpec()

    def roles(self) -> Sequence[Role]:
        spec, wanted = self.spec, not self.spec.suspend
        roles = [spec.head_group_spec.role(RAY_HEAD, int(wanted))]
        for group in spec.worker_group_specs:
            count = max(
                group.min_replicas, 0 if spec.enable_in_tree_autoscaling else group.replicas
            )
            roles.append(group.role(group.group_name, count * group.num_of_hosts * wanted))
        return roles


def read_owner(kind: type[Workload], document: bytes | Raw) -> Owner:
    """One that makes no sense has a `problem`, which its pods then show."""
    try:
        workload = msgspec.json.decode(document, type=kind)
        roles = workload.roles()
        checked_size(sum(role.count for role in roles))
    except (msgspec.ValidationError, Refusal) as error:
        metadata = msgspec.json.decode(document, type=_Bare).metadata
        problem = f"{str(error).rstrip('.')}."
        return Owner(metadata.uid, Declaration(), bool(metadata.deletion_timestamp), problem)
    if workload.status and workload.status.is_final:
        roles = [Role(role.name, 0) for role in roles]
    timeout = min(workload.timeout() or DEFAULT_TIMEOUT, MAX_TIMEOUT)
    metadata = workload.metadata
    return Owner(
        metadata.uid,
        Declaration(tuple(roles), timeout),
        bool(metadata.deletion_timestamp),
        makes_pods=kind in (Job, PyTorchJob, RayCluster),
        counts_successes=kind is Job,
    )


class _Bare(Fields, frozen=True):
    metadata: Metadata
