"""What pods with no slot ask for: one lease for a gang's minimum, and one for each pod more."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from tenure.core.gangs.adopting import notice_of, terms_of
from tenure.core.gangs.eligibility import Eligible
from tenure.core.gangs.gang import Gang, Slot
from tenure.core.gangs.plan import Application, Plan, ending, part_for
from tenure.core.gangs.rules import LEASE_LABEL
from tenure.core.gangs.scene import Group, Scene, role_of
from tenure.core.gangs.upkeep import why_gone
from tenure.core.gangs.world import Declaration, Pod
from tenure.core.leases.lease import Lease
from tenure.core.leases.states import EndReason, State
from tenure.core.placement import Shape
from tenure.core.placement.placement import AmountPairs
from tenure.core.refusal import Refusal, invalid
from tenure.core.wording import counted

_ALONE = Declaration()
# What makes slots alike: their size, their nodes and their host ports.
_Kind = tuple[AmountPairs, Eligible, tuple[str, ...]]


class Arrivals:
    def __init__(self, scene: Scene, plan: Plan) -> None:
        self._scene, self._plan = scene, plan
        self._waiting = {
            lease.gang.key: lease
            for lease in scene.leases.values()
            if lease.gang and lease.state is State.WAITING
        }
        self._ports_asked_for: set[str] = set()

    def apply(self) -> None:
        scene, plan = self._scene, self._plan
        by_gang: defaultdict[str, list[Pod]] = defaultdict(list)
        for pod in scene.pending:
            if pod.uid in scene.seats or pod.uid in plan.taken or LEASE_LABEL in pod.labels:
                continue
            group = scene.group_of(pod)
            if refusal := obstacle_to(scene, pod):
                plan.reasons[pod.uid] = refusal
            elif isinstance(group, Group):
                by_gang[group.key].append(pod)
            else:
                self._alone(pod)
        for key, pods in by_gang.items():
            group = scene.group_with(key)
            assert group
            self._together(group, pods)
        for lease in self._waiting.values():
            assert lease.gang
            plan.changes.append(ending(lease, scene.now, *why_gone(scene, lease.gang)))
        plan.applications.sort(key=lambda each: (-each.terms.priority, each.arrival))

    def _together(self, group: Group, pods: list[Pod]) -> None:
        scene = self._scene
        declaration, lease = group.declaration, scene.current.get(group.key)
        if isinstance(declaration, Refusal):
            self._refuse(pods, declaration)
        elif len({scene.rules.payer(pod) for pod in pods}) > 1:
            self._refuse(pods, invalid(f"The pods of {group.title} name different allocations."))
        elif lease and lease.state is not State.WAITING:
            self._extras(group, pods, has_started=lease.is_set_up)
        elif declaration.is_soft and not lease and any(p.uid in scene.current for p in group.pods):
            self._extras(group, pods, has_started=True)
        else:
            missing = scene.missing(group.key) if declaration.roles else Counter(map(role_of, pods))
            members, extras = chosen(pods, missing)
            if members:
                self._minimum(group, declaration, members, missing)
            self._extras(group, extras, has_started=not missing or any(p.node for p in group.pods))

    def _minimum(
        self, group: Group, declaration: Declaration, pods: list[Pod], missing: Counter[str]
    ) -> None:
        scene, waiting = self._scene, self._waiting.get(group.key)
        application = self._application(group.key, group.title, declaration, pods, missing)
        gang, overdue_at = application.gang, application.arrival + declaration.timeout
        if scene.now < overdue_at:
            self._plan.wake_at(overdue_at)
        elif declaration.is_soft and (waiting or not gang.can_start):
            if self._waiting.pop(group.key, None) and waiting:
                why = "It is a soft gang and its time ran out, so its pods go on one by one."
                self._plan.changes.append(ending(waiting, scene.now, EndReason.LAPSED, why))
            self._extras(group, pods, has_started=True)
            return
        elif not (waiting or gang.can_start):
            sentence = "Its time to fill ran out, so no room is held until they all exist."
            self._refuse(pods, incomplete(gang).adding(sentence))
            return
        self._submit(application, pods)

    def _extras(self, group: Group, pods: list[Pod], *, has_started: bool) -> None:
        if has_started:
            for pod in pods:
                self._alone(pod)
        else:
            sentence = f"It is more than {group.title} needs in order to start, and waits for that."
            self._refuse(pods, Refusal("conflict", sentence))

    def _alone(self, pod: Pod) -> None:
        self._submit(self._application(pod.uid, f"Pod {pod.title}", _ALONE, [pod], None), [pod])

    def _application(
        self,
        key: str,
        title: str,
        declaration: Declaration,
        pods: Sequence[Pod],
        missing: Counter[str] | None,
    ) -> Application:
        scene = self._scene
        slots: defaultdict[_Kind, list[Slot]] = defaultdict(list)
        for pod in pods:
            slots[self._kind_of(pod)].append(Slot(pod.amounts, role_of(pod), pod=pod.uid))
        absent = missing - Counter(map(role_of, pods)) if missing else {}
        for role in (role for role in declaration.roles if absent.get(role.name)):
            like = next((pod for pod in pods if role_of(pod) == role.name), None)
            kind = self._kind_of(like or pods[0])
            if role.amounts and role.needs and (declaration.starts_by_role or not like):
                kind = (role.amounts, scene.eligibility.of_needs(role.needs), ())
            slots[kind] += [Slot(kind[0], role.name)] * absent[role.name]
        gang = Gang(
            key=key,
            owner=title,
            namespace=pods[0].namespace,
            slots=tuple(slot for alike in slots.values() for slot in alike),
            timeout=declaration.timeout,
            is_soft=declaration.is_soft,
            starts_by_role=declaration.starts_by_role,
            notice=notice_of(pods),
            may_preempt=all(pod.may_preempt for pod in pods),
        )
        allocation_id = scene.rules.payer(pods[0])
        assert isinstance(allocation_id, str)
        shape = _shape_of(tuple((kind, len(alike)) for kind, alike in slots.items()))
        arrival = min(pods[0].created, scene.now)
        return Application(gang, terms_of(scene, allocation_id, pods), shape, arrival, None)

    def _kind_of(self, pod: Pod) -> _Kind:
        eligible = self._scene.nodes_for(pod, heeds_promises=True)
        assert not isinstance(eligible, Refusal)
        return pod.amounts, eligible, tuple(port.name for port in pod.ports)

    def _submit(self, application: Application, pods: Sequence[Pod]) -> None:
        gang, plan = application.gang, self._plan
        waiting = self._waiting.get(gang.key)
        if waiting and waiting.allocation_id == application.terms.allocation_id:
            del self._waiting[gang.key]
            plan.reasons |= dict.fromkeys((pod.uid for pod in pods), waiting.id)
            if not _asks_the_same(waiting, application):
                plan.applications.append(application._replace(waiting=waiting))
            return
        # The calendar knows no ports, so the next to want one sees first where this has gone.
        ports = {port.name for pod in pods for port in pod.ports}
        if self._ports_asked_for.isdisjoint(ports):
            self._ports_asked_for |= ports
            plan.applications.append(application)

    def _refuse(self, pods: Sequence[Pod], refusal: Refusal) -> None:
        self._plan.reasons |= dict.fromkeys((pod.uid for pod in pods), refusal)


def obstacle_to(scene: Scene, pod: Pod) -> Refusal | None:
    """What keeps a pod from even asking for room."""
    answers = (scene.rules.payer(pod), scene.nodes_for(pod), scene.group_of(pod))
    return next((answer for answer in answers if isinstance(answer, Refusal)), None)


def incomplete(gang: Gang) -> Refusal:
    ready, size = sum(bool(slot.pod) for slot in gang.slots), counted(len(gang.slots), "pod")
    return Refusal(
        "conflict", f"{gang.owner} starts with {size}, and has {ready:,} that can be bound."
    )


def chosen(pods: list[Pod], wanted: Counter[str]) -> tuple[list[Pod], list[Pod]]:
    """The oldest of each role, and the rest."""
    members, extras, left = [], [], wanted.copy()
    for pod in pods:
        left[role_of(pod)] -= 1
        if left[role_of(pod)] >= 0:
            members.append(pod)
        else:
            extras.append(pod)
    return members, extras


def _asks_the_same(lease: Lease, application: Application) -> bool:
    is_preemptable = application.terms.is_preemptable
    asked = (application.gang, application.shape, is_preemptable)
    return (lease.gang, lease.shape, lease.policy.is_preemptable) == asked


@lru_cache(maxsize=1024)
def _shape_of(kinds: tuple[tuple[_Kind, int], ...]) -> Shape:
    parts = (part_for(amounts, nodes, count, ports) for (amounts, nodes, ports), count in kinds)
    return Shape((), parts=tuple(parts))
