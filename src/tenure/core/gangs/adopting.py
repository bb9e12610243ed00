"""Pods that are found running with no lease. What runs is a fact."""

from collections import defaultdict
from collections.abc import Sequence

from tenure.core.gangs.gang import Gang, Slot
from tenure.core.gangs.hardware import placement_of
from tenure.core.gangs.plan import Adoption, Plan, Terms
from tenure.core.gangs.scene import Group, Scene, role_of
from tenure.core.gangs.world import LONGEST_NOTICE, Pod
from tenure.core.leases.lease import Holding
from tenure.core.placement import FOREVER

FOUND = "Its pods were found running, and adopted whatever the limits."


def adopt_the_rest(scene: Scene, plan: Plan) -> None:
    pods = [p for p in scene.unseated if p.uid not in scene.guests and p.uid not in plan.taken]
    # What ran at the last look and was not adopted then was not to be charged then.
    plan.adoptions += adoptions_of(scene, pods, scene.past.looked_at, FOUND)


def adoptions_of(
    scene: Scene, pods: Sequence[Pod], not_before: int, note: str, *, may_evict: bool = True
) -> list[Adoption]:
    together: defaultdict[tuple[str, str, str], list[Pod]] = defaultdict(list)
    for pod in sorted(pods, key=lambda pod: (pod.bound_at, pod.name)):
        if allocation_id := scene.rules.payer_of_running(pod):
            group = scene.group_of(pod)
            if isinstance(group, Group) and group.key not in scene.current:
                together[group.key, group.title, allocation_id].append(pod)
            else:
                together[pod.uid, f"Pod {pod.title}", allocation_id].append(pod)
    found = []
    for (key, title, allocation_id), some in together.items():
        slots = tuple(Slot(pod.amounts, role_of(pod), pod.node, pod.uid) for pod in some)
        gang = Gang(
            key=key,
            owner=title,
            namespace=some[0].namespace,
            slots=slots,
            timeout=0,
            notice=notice_of(some),
            is_adopted=True,
        )
        # The last pod of each second tells how many were there by then.
        counts = {min(max(p.bound_at, not_before), scene.now): n for n, p in enumerate(some, 1)}
        holdings = [
            Holding(placement_of(slots[:count], scene.world.nodes), start, FOREVER)
            for start, count in counts.items()
        ]
        terms = terms_of(scene, allocation_id, some)
        is_ours = may_evict and all(map(scene.rules.schedules, some))
        terms = terms._replace(is_preemptable=terms.is_preemptable and is_ours)
        found.append(Adoption(gang, terms, holdings, note))
    return found


def terms_of(scene: Scene, allocation_id: str, pods: Sequence[Pod]) -> Terms:
    is_protected = bool(scene.rules.protect) and any(map(scene.rules.protects, pods))
    return Terms(allocation_id, min(pod.priority for pod in pods), not is_protected)


def notice_of(pods: Sequence[Pod]) -> int:
    return min(max(pod.notice for pod in pods), LONGEST_NOTICE)
