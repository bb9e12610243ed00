"""What `tenure status` says of a Kubernetes cluster."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from tenure.connectors.kubernetes.acting import Actor
from tenure.connectors.kubernetes.mirror import Mirror
from tenure.contract.connectors import PassReport
from tenure.core import hostlist
from tenure.core.gangs.scene import Scene
from tenure.core.leases.lease import CLEARING_TIME
from tenure.core.leases.states import State
from tenure.core.times import iso
from tenure.core.wording import counted


def report_of(cluster: str, scene: Scene, actor: Actor, mirror: Mirror) -> PassReport:
    errors = [
        *(message for message, _ in actor.failed.values()),
        *(message for copy in mirror.copies for message in copy.unreadable.copy().values()),
        *(
            f"The namespace {namespace} names the allocation {name}, which does not exist."
            for namespace, tenancy in scene.rules.namespaces.items()
            for name, id_ in tenancy.allocations.items()
            if not id_
        ),
    ]
    gaps = list(_gaps(scene))
    return PassReport(
        cluster=cluster, ok=not errors, changes=[], errors=errors, not_enforced=gaps, jobs=0
    )


def _gaps(scene: Scene) -> Iterator[str]:
    rules = scene.rules
    yield from (each.message for each in scene.world.unread.values() if not each.is_absent)
    for pod in scene.running:
        if pod.deleted_by and scene.now > pod.deleted_by + CLEARING_TIME:
            yield f"The pod {pod.title} was to stop by {iso(pod.deleted_by)}, and still counts."
    yield from _intrusions(scene)
    unpaid = Counter(
        pod.namespace
        for pod in scene.foreign
        if not pod.is_fixture
        and (pod.scheduler in rules.scheduler_names or pod.namespace in rules.namespaces)
    )
    for namespace, count in sorted(unpaid.items()):
        why = "another scheduler's" if namespace in rules.namespaces else "with no allocation"
        yield f"The namespace {namespace} runs {counted(count, 'pod')} free of charge: {why}."


def _intrusions(scene: Scene) -> Iterator[str]:
    """Other schedulers know nothing of bookings, and some pods cannot be evicted."""
    booked = {
        node: lease.id
        for lease in scene.leases.values()
        if lease.state is State.ACTIVE and not lease.gang
        for node in lease.placement.nodes
    }
    nodes = defaultdict(set)
    for pod in scene.running if booked else ():
        if pod.node in booked and not (pod.is_fixture or pod.uid in scene.guests):
            nodes[booked[pod.node]].add(pod.node)
    for id_, some in nodes.items():
        yield f"Pods that are not of lease {id_} run on its {hostlist.compress(sorted(some))}."
