"""One look at a cluster beside its open leases: which pod is whose."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from tenure.core.gangs.eligibility import Eligibility, Eligible
from tenure.core.gangs.room import Room
from tenure.core.gangs.rules import LEASE_LABEL, Rules
from tenure.core.gangs.world import Declaration, Owner, Pod, World
from tenure.core.leases.lease import Lease
from tenure.core.leases.states import State
from tenure.core.placement import FOREVER
from tenure.core.quota.forest import Forest
from tenure.core.refusal import Refusal, invalid

# Its pods are a gang even where no AppWrapper can exist to say how many they are.
APP_WRAPPER = "AppWrapper"


class Group(NamedTuple):
    """The pods that name one gang."""

    key: str
    title: str
    pods: list[Pod]
    declaration: Declaration | Refusal


class Past(NamedTuple):
    """What is known from earlier passes."""

    # When the cluster was last looked at. 0 if it never was.
    looked_at: int = 0
    # Whether it has been watched since, so that what is gone went only now.
    was_watched: bool = False
    # The UIDs of pods whose eviction was refused.
    unevictable: Container[str] = ()


class Scene:
    def __init__(
        self,
        world: World,
        rules: Rules,
        leases: Mapping[str, Lease],
        forest: Forest,
        now: int,
        past: Past,
    ) -> None:
        self.world, self.rules, self.leases = world, rules, leases
        self.forest, self.now, self.past = forest, now, past
        #: The granted lease of each pod that has a slot, by UID.
        self.seats: dict[str, Lease] = {}
        #: By the key of its gang, the lease that is not on its way out.
        self.current: dict[str, Lease] = {}
        for lease in leases.values():
            if gang := lease.gang:
                if lease.state is not State.WAITING:
                    for slot in gang.slots:
                        # The queue may have granted it another in the middle of a pass.
                        if (other := self.seats.setdefault(slot.pod, lease)) is not lease:
                            self.seats[slot.pod] = min(other, lease, key=_seniority)
                if not self.is_leaving(lease):
                    self.current[gang.key] = lease
        self.seats.pop("", None)
        self.running = [pod for pod in world.pods.values() if pod.node and not pod.outcome]

    def leaves_at(self, lease: Lease) -> int:
        """When its pods are to be evicted, so as to be gone by its end."""
        if lease.is_over:
            return 0
        if not (lease.gang and (eviction := lease.policy.eviction)):
            return FOREVER
        # Where pods wait for pods, the grace period is the notice that the victims get.
        is_for_pods = (by := self.leases.get(eviction.by or "")) and by.gang
        grace = 0 if is_for_pods else self.forest.grace(lease.under)
        return lease.end - max(lease.gang.notice, grace)

    def is_leaving(self, lease: Lease) -> bool:
        if self.must_go(lease):
            return True
        if not (lease.gang and lease.is_set_up):
            return False
        pods, is_stopping = self.world.pods, False
        for slot in lease.gang.slots:
            if (pod := pods.get(slot.pod)) and not pod.outcome:
                if not pod.deleted_by:
                    return False
                is_stopping = True
        # With no pods at all, only an owner can send more.
        return is_stopping or not self.expects_pods(lease.gang.key)

    def host_of(self, pod: Pod) -> Lease | None:
        """The advance lease that its label names, if its namespace may use that."""
        lease = self.leases.get(pod.labels.get(LEASE_LABEL, ""))
        tenancy = self.rules.namespaces.get(pod.namespace)
        is_allowed = lease and tenancy and lease.allocation_id in tenancy.allocations.values()
        return lease if lease and is_allowed and not lease.gang else None

    @cached_property
    def unseated(self) -> list[Pod]:
        """Running pods with no slot."""
        return [pod for pod in self.running if pod.uid not in self.seats]

    @cached_property
    def guests(self) -> dict[str, Lease]:
        """By UID, the advance lease on whose nodes each of these pods runs."""
        return {
            pod.uid: host
            for pod in self.unseated
            if (host := self.host_of(pod))
            and host.state is not State.RESERVED
            and pod.node in host.placement.shares
        }

    @cached_property
    def foreign(self) -> list[Pod]:
        pods = (pod for pod in self.unseated if pod.uid not in self.guests)
        return [pod for pod in pods if not self.rules.payer_of_running(pod)]

    @cached_property
    def pending(self) -> list[Pod]:
        """Those that are Tenure's to bind, oldest first."""
        pods = [pod for pod in self.world.pods.values() if pod.is_pending and self.may_bind(pod)]
        return sorted(pods, key=lambda pod: (pod.created, pod.name))

    def is_open(self, namespace: str) -> bool:
        found = self.world.namespaces.get(namespace)
        return bool(found and not found.is_terminating)

    def may_bind(self, pod: Pod) -> bool:
        namespace = self.world.namespaces.get(pod.namespace)
        return self.rules.schedules(pod) and not (namespace and namespace.is_terminating)

    @cached_property
    def going(self) -> set[str]:
        """The UIDs of running pods whose room is about to come free."""
        leaving = {id_ for id_, lease in self.leases.items() if self.must_go(lease)}
        holders = self.seats | self.guests
        return {
            pod.uid
            for pod in self.running
            if pod.deleted_by or (pod.uid in holders and holders[pod.uid].id in leaving)
        }

    @cached_property
    def room_to_come(self) -> Room:
        return Room(self.world.nodes, (pod for pod in self.running if pod.uid not in self.going))

    @cached_property
    def eligibility(self) -> Eligibility:
        return Eligibility(self.world, self._placed())

    def nodes_for(self, pod: Pod, *, heeds_promises: bool = False) -> Eligible | Refusal:
        if pod.problem:
            return invalid(pod.problem)
        return self.eligibility.of_pod(pod, heeds_promises=heeds_promises)

    @cached_property
    def owners(self) -> dict[str, Owner]:
        """By UID, those that are not being deleted."""
        kinds = self.world.owners.values()
        return {o.uid: o for by_name in kinds for o in by_name.values() if not o.is_going}

    def group_of(self, pod: Pod) -> Group | Refusal | None:
        return self._groups[1].get(pod.uid)

    def group_with(self, key: str) -> Group | None:
        return self._groups[0].get(key)

    def is_owner_unread(self, pod: Pod) -> bool:
        """Its owner's kind could not be listed, which does not show that the owner is gone."""
        unread = self.world.unread.get(pod.membership.kind) if pod.membership else None
        return bool(unread and not unread.is_absent)

    def missing(self, key: str) -> Counter[str]:
        """By role, how many more pods the gang declares than have room or are done."""
        group, owner = self.group_with(key), self.owners.get(key)
        declaration = group.declaration if group else owner and owner.declaration
        if not isinstance(declaration, Declaration):
            return Counter()
        counts = Counter({role.name: role.count for role in declaration.roles})
        for pod in group.pods if group else ():
            if pod.outcome:
                counted = pod.outcome == "Succeeded" and not (owner and owner.counts_successes)
            elif pod.node:
                counted = pod.uid not in self.going
            else:
                counted = pod.is_pending and pod.uid in self.seats
            counts[role_of(pod)] -= counted
        return +counts

    def expects_pods(self, key: str) -> bool:
        return key in self.owners and self.owners[key].makes_pods

    @cached_property
    def _groups(self) -> tuple[dict[str, Group], dict[str, Group | Refusal]]:
        named: defaultdict[tuple[str, str, str, str], list[Pod]] = defaultdict(list)
        for pod in self.world.pods.values():
            if member := pod.membership:
                named[member.kind, pod.namespace, member.name, member.uid].append(pod)
        by_key: dict[str, Group] = {}
        by_pod: dict[str, Group | Refusal] = {}
        for (kind, namespace, name, uid), pods in named.items():
            group = self._group(kind, f"{namespace}/{name}", uid, pods)
            by_pod |= dict.fromkeys((pod.uid for pod in pods), group)
            if isinstance(group, Group):
                by_key[group.key] = group
        return by_key, by_pod

    def _group(self, kind: str, name: str, uid: str, pods: list[Pod]) -> Group | Refusal:
        title, unread = f"{kind} {name}", self.world.unread.get(kind)
        if pods[0].membership and pods[0].membership.declaration:
            return Group(title, title, pods, _declared_by(pods, title))
        owner = self.world.owners.get(kind, {}).get(name)
        if owner and uid in ("", owner.uid) and not owner.is_going:
            declaration = (
                invalid(f"{title}: {owner.problem}") if owner.problem else owner.declaration
            )
            return Group(owner.uid, title, pods, declaration)
        is_absent = unread and unread.is_absent and unread.at > min(pod.created for pod in pods)
        if kind == APP_WRAPPER and is_absent:
            return Group(title, title, pods, Declaration())
        return Refusal(
            "not_found", f"{title} was not found. {unread.message if unread else ''}".strip()
        )

    def must_go(self, lease: Lease) -> bool:
        return bool(lease.policy.eviction or lease.is_over) and self.leaves_at(lease) <= self.now

    def _placed(self) -> Iterator[tuple[Pod, str]]:
        yield from ((pod, pod.node) for pod in self.running)
        for pod in self.pending:
            if pod.ports and (lease := self.seats.get(pod.uid)) and lease.gang:
                yield from ((pod, slot.node) for slot in lease.gang.slots if slot.pod == pod.uid)


def _declared_by(pods: list[Pod], title: str) -> Declaration | Refusal:
    memberships = (pod.membership for pod in pods if not (pod.outcome or pod.deleted_by))
    declared = {m.declaration for m in memberships if m and m.declaration and m.declaration.roles}
    if len(declared) > 1:
        return invalid(f"The pods of {title} do not all declare the same gang.")
    return declared.pop() if declared else Declaration()


def _seniority(lease: Lease) -> tuple[bool, int]:
    return not lease.is_set_up, lease.serial


def role_of(pod: Pod) -> str:
    return pod.membership.role if pod.membership else ""
