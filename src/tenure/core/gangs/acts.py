"""What to do to the cluster: which pods to bind, and which to evict."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from tenure.core.gangs.arrivals import chosen, incomplete, obstacle_to
from tenure.core.gangs.plan import Plan
from tenure.core.gangs.room import Room
from tenure.core.gangs.rules import LEASE_LABEL
from tenure.core.gangs.scene import Group, Scene, role_of
from tenure.core.gangs.volumes import unbound_claims
from tenure.core.gangs.world import Pod, VolumeClaim
from tenure.core.leases.lease import Lease
from tenure.core.leases.states import State
from tenure.core.refusal import Refusal, quoted
from tenure.core.times import iso


class Binding(NamedTuple):
    pod: Pod
    node: str


class Selection(NamedTuple):
    """The node for which a claim's volume is to be made."""

    pod: Pod
    name: str
    claim: VolumeClaim
    node: str


def evictions(scene: Scene) -> Iterator[tuple[Pod, Lease]]:
    for uid in sorted(scene.going):
        pod = scene.world.pods[uid]
        if not pod.deleted_by and scene.rules.schedules(pod):
            yield pod, scene.seats.get(uid) or scene.guests[uid]


class Dispatch:
    """Gives all of a gang's bindings or none, and only where the room is really free."""

    def __init__(self, scene: Scene, plan: Plan) -> None:
        self._scene, self._plan = scene, plan
        self._given: set[str] = set()
        self.selections: list[Selection] = []

    def of_lease(self, lease: Lease) -> Sequence[Binding]:
        scene, gang = self._scene, lease.gang
        if not gang or lease.state is State.WAITING or not lease.is_open:
            return ()
        bindings = [
            Binding(pod, slot.node)
            for slot in gang.slots
            if (pod := scene.world.pods.get(slot.pod))
            and pod.is_pending
            and pod.uid not in self._given
        ]
        if not bindings or scene.must_go(lease):
            return ()
        if not (lease.is_set_up or gang.can_start):
            sentence = f"Lease {lease.id} holds their room until {iso(gang.deadline)}."
            return self._refuse(bindings, incomplete(gang).adding(sentence))
        if lease.state is State.RESERVED or not self._take_all(bindings):
            sentence = f"It has lease {lease.id}, and waits for other pods to leave its nodes."
            return self._refuse(bindings, Refusal("conflict", sentence))
        return self._once_volumes_exist(bindings)

    def of_guests(self) -> Iterator[Binding]:
        """Pods that name an advance lease. Its nodes are theirs, so nothing is asked but room."""
        scene = self._scene
        together: defaultdict[tuple[str, str], list[Pod]] = defaultdict(list)
        for pod in scene.pending:
            if LEASE_LABEL in pod.labels and pod.uid not in scene.seats:
                if refusal := obstacle_to(scene, pod) or self._why_no_guest(pod):
                    self._plan.reasons[pod.uid] = refusal
                else:
                    group = scene.group_of(pod)
                    key = group.key if isinstance(group, Group) else pod.uid
                    together[key, pod.labels[LEASE_LABEL]].append(pod)
        for (key, host_id), pods in together.items():
            for some in self._in_turn(key, pods):
                if not (bindings := self._on_nodes_of(scene.leases[host_id], some)):
                    break
                yield from self._once_volumes_exist(bindings)

    @cached_property
    def _room(self) -> Room:
        return Room(self._scene.world.nodes, self._scene.running)

    def _take_all(self, bindings: Sequence[Binding]) -> bool:
        for at, (pod, node) in enumerate(bindings):
            if not self._take(pod, node):
                self._give_back(bindings[:at])
                return False
        return True

    def _take(self, pod: Pod, node: str) -> bool:
        eligible = self._scene.nodes_for(pod)
        is_allowed = not isinstance(eligible, Refusal) and node in eligible.nodes
        return is_allowed and self._scene.may_bind(pod) and self._room.take(node, pod.amounts)

    def _give_back(self, bindings: Sequence[Binding]) -> None:
        for pod, node in bindings:
            self._room.give_back(node, pod.amounts)

    def _once_volumes_exist(self, bindings: Sequence[Binding]) -> Sequence[Binding]:
        unbound = [
            Selection(pod, name, claim, node)
            for pod, node in bindings
            if pod.claims
            for name, claim in unbound_claims(pod, self._scene.world)
        ]
        if unbound:
            self.selections += (each for each in unbound if not each.claim.selected_node)
            sentence = f"It waits for a volume to be made for the claim {unbound[0].name}."
            return self._refuse(bindings, Refusal("conflict", sentence))
        for pod, node in bindings:
            self._given.add(pod.uid)
            self._plan.reasons.pop(pod.uid, None)
            if pod.ports or pod.claims:
                self._scene.eligibility.note(pod, node, is_bound=True)
        return bindings

    def _why_no_guest(self, pod: Pod) -> Refusal | None:
        host, named = self._scene.host_of(pod), quoted(pod.labels[LEASE_LABEL])
        if not host or host.is_over:
            what = f"no open advance lease of an allocation of the namespace {pod.namespace}"
            return Refusal("not_found", f"The label {LEASE_LABEL} names {named}, which is {what}.")
        if host.state is State.ACTIVE:
            return None
        if host.state is State.RESERVED and host.start > self._scene.now:
            return Refusal("term", f"Lease {host.id} starts at {iso(host.start)}.")
        return Refusal("term", f"Lease {host.id} is not active yet.")

    def _in_turn(self, key: str, pods: list[Pod]) -> list[list[Pod]]:
        """The gang's minimum together, and then each of the rest."""
        scene, group = self._scene, self._scene.group_with(key)
        declaration = group.declaration if group else None
        if isinstance(declaration, Refusal):
            self._plan.reasons |= {pod.uid: declaration for pod in pods}
            return []
        missing, present = scene.missing(key), Counter(map(role_of, pods))
        if group and declaration and declaration.starts_by_role:
            has_started = any(pod.is_running for pod in group.pods)
            full = Counter({role: n for role, n in missing.items() if present[role] >= n})
            missing = Counter() if has_started else full or missing
        if group and (absent := (missing - present).total()):
            refusal = Refusal("conflict", f"{group.title} lacks {absent:,} of its pods.")
            self._plan.reasons |= {pod.uid: refusal for pod in pods}
            return []
        members, extras = chosen(pods, missing)
        return [some for some in (members, *([pod] for pod in extras)) if some]

    def _on_nodes_of(self, host: Lease, pods: Sequence[Pod]) -> Sequence[Binding]:
        bindings: list[Binding] = []
        for pod in sorted(pods, key=lambda pod: pod.amounts, reverse=True):
            taken = {
                node
                for other, node in (bindings if pod.ports else ())
                if any(port.clashes_with(theirs) for port in pod.ports for theirs in other.ports)
            }
            nodes = (n for n in host.placement.nodes if n not in taken and self._take(pod, n))
            if not (node := next(nodes, None)):
                self._give_back(bindings)
                return self._refuse([Binding(p, "") for p in pods], self._why_not_on(host, pod))
            bindings.append(Binding(pod, node))
        return bindings

    def _why_not_on(self, host: Lease, pod: Pod) -> Refusal:
        eligible = self._scene.nodes_for(pod)
        if isinstance(eligible, Refusal):
            return eligible
        if eligible.nodes.isdisjoint(host.placement.nodes):
            sentence = f"{pod.name} may run on no node of lease {host.id}."
            return Refusal("conflict", f"{sentence} {eligible.exclusions}".strip())
        return Refusal("conflict", f"The nodes of lease {host.id} have no room for it.")

    def _refuse(self, bindings: Sequence[Binding], refusal: Refusal) -> Sequence[Binding]:
        self._plan.reasons |= {pod.uid: refusal for pod, _ in bindings}
        return ()
