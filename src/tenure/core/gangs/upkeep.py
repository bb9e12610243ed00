"""Bringing each granted lease in line with its pods. Recovery is only the first time."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain

from msgspec.structs import replace

from tenure.core.gangs.adopting import adoptions_of
from tenure.core.gangs.gang import Gang, Slot
from tenure.core.gangs.hardware import placement_of
from tenure.core.gangs.plan import Change, Plan, Refit, ending
from tenure.core.gangs.rules import LEASE_LABEL
from tenure.core.gangs.scene import Group, Scene, role_of
from tenure.core.gangs.world import Pod
from tenure.core.leases.lease import CLEARING_TIME, Lease
from tenure.core.leases.states import EndReason, State
from tenure.core.leases.want import size_in_words
from tenure.core.refusal import Refusal

_RUNS_ON = "Its pods could not be evicted, so they are charged again and are not preemptable."
_GROWN = "The pod {} was resized to {}, and is counted whatever the limits."


def review_leases(scene: Scene, plan: Plan) -> None:
    for lease in scene.leases.values():
        if lease.is_over:
            _clear(scene, plan, lease)
        elif not lease.gang:
            _hand_over(scene, plan, lease)
        elif lease.state is not State.WAITING:
            if lease.policy.eviction and not scene.must_go(lease):
                plan.wake_at(scene.leaves_at(lease))
            if not (lease.is_set_up and _is_steady(scene, lease.gang)):
                _Review(scene, plan, lease, lease.gang).run()


def _is_steady(scene: Scene, gang: Gang) -> bool:
    for slot in gang.slots:
        pod = scene.world.pods.get(slot.pod)
        if not pod or pod.outcome or pod.node != slot.node or pod.amounts != slot.amounts:
            return False
    return True


def _pods_seated(scene: Scene, lease: Lease, gang: Gang) -> list[Pod]:
    """Those that exist, less any whose seat is in another lease."""
    own = (slot.pod for slot in gang.slots if scene.seats.get(slot.pod) is lease)
    return [pod for uid in own if (pod := scene.world.pods.get(uid))]


def _hand_over(scene: Scene, plan: Plan, lease: Lease) -> None:
    """An advance lease is ready once the borrowers have left its nodes."""
    if lease.state is State.STARTING:
        leaving = (pod for pod in scene.running if pod.uid in scene.going)
        if not any(pod.node in lease.placement.shares for pod in leaving):
            plan.changes.append(Change(lease, lease.set_up(scene.now), "lease.ready"))


def _clear(scene: Scene, plan: Plan, lease: Lease) -> None:
    if lease.gang:
        pods = _pods_seated(scene, lease, lease.gang)
    else:
        pods = [scene.world.pods[uid] for uid, host in scene.guests.items() if host is lease]
    running = [pod for pod in pods if pod.is_running]
    is_overdue = scene.now >= lease.end + CLEARING_TIME

    def stays(pod: Pod) -> bool:
        was_refused = is_overdue and pod.uid in scene.past.unevictable and not pod.deleted_by
        return was_refused or not scene.rules.schedules(pod)

    if all(map(stays, running)):
        adoptions = adoptions_of(scene, running, lease.end, _RUNS_ON, may_evict=False)
        details = {"owner": lease.gang.owner} if lease.gang else {}
        plan.changes.append(Change(lease, lease.cleared(), "lease.clear", details, adoptions))
    elif not is_overdue:
        plan.wake_at(lease.end + CLEARING_TIME)


class _Review:
    """Of one lease whose pods are not simply all running in their slots."""

    def __init__(self, scene: Scene, plan: Plan, lease: Lease, gang: Gang) -> None:
        self._scene, self._plan, self._before, self._gang = scene, plan, lease, gang
        self._pods = _pods_seated(scene, lease, gang)
        self._lease = lease
        if not lease.is_set_up and (starts := [pod.bound_at for pod in self._pods if pod.node]):
            self._lease = lease.set_up(min(min(starts), scene.now))
        self._filled: list[Slot] = []
        self._free: list[Slot] = []
        # By the time at which they came free, the slots that it gives up.
        self._dropped: defaultdict[int, list[Slot]] = defaultdict(list)
        # The kinds of pod that no free slot suits.
        self._misfits: set[Hashable] = set()
        # The pods that have been resized beyond their slots.
        self._grown: list[Pod] = []
        self._is_crowded_out = False
        self._is_adopted = gang.is_adopted

    def run(self) -> None:
        scene, gang = self._scene, self._gang
        for slot in gang.slots:
            self._look_at(slot)
        if self._is_crowded_out:
            self._end(EndReason.LAPSED, "A node could no longer take its pod, so it asks again.")
            return
        if self._free:
            self._keep_placeholders()
        if not self._filled and not (self._free and self._awaits_pods()):
            self._end(*self._why_over())
            return
        after = replace(gang, slots=(*self._filled, *self._free), is_adopted=self._is_adopted)
        if scene.now < gang.deadline:
            if self._free:
                self._plan.wake_at(gang.deadline)
        elif not (self._lease.is_set_up or after.can_start or self._is_refitting()):
            self._end(EndReason.LAPSED, "Its pods did not all exist by its deadline.")
            return
        self._revise(after)

    def _look_at(self, slot: Slot) -> None:
        pod = self._scene.world.pods.get(slot.pod)
        if self._scene.seats.get(slot.pod) is not self._before:
            self._free.append(replace(slot, pod=""))
        elif pod and pod.is_running:
            self._seat_running(slot, pod)
        elif pod and self._is_to_be_bound(pod):
            if self._suits(slot, pod):
                self._filled.append(slot)
            else:
                self._is_crowded_out |= not self._lease.is_set_up
                self._free.append(replace(slot, pod=""))
        elif not self._lease.is_set_up:
            self._free.append(replace(slot, pod=""))
        elif self._awaits_pods():
            # A finished pod stays until it is replaced. If it never is, the charge ends with it.
            self._free.append(slot if pod and pod.outcome else replace(slot, pod=""))
        else:
            self._drop(slot)

    def _drop(self, slot: Slot) -> None:
        scene, pod = self._scene, self._scene.world.pods.get(slot.pod)
        # Nobody knows when a change came that nothing was watching, so the payer has the benefit.
        noticed = scene.now if pod or scene.past.was_watched else scene.past.looked_at
        freed = (pod and pod.finished_at) or noticed
        self._dropped[freed if slot.pod else min(freed, self._gang.deadline)].append(slot)

    def _seat_running(self, slot: Slot, pod: Pod) -> None:
        seat = Slot(pod.amounts, slot.role, pod.node, pod.uid)
        self._is_adopted |= seat.node != slot.node or not _is_within(seat, slot)
        if slot.pod == pod.uid and not _is_within(seat, slot):
            self._grown.append(pod)
        self._filled.append(seat)

    def _is_to_be_bound(self, pod: Pod) -> bool:
        scene, group = self._scene, self._scene.group_of(pod)
        is_member = (
            self._gang.key == pod.uid
            or (isinstance(group, Group) and group.key == self._gang.key)
            or (scene.seats.get(pod.uid) is self._before and scene.is_owner_unread(pod))
        )
        return (
            is_member
            and pod.is_pending
            and scene.may_bind(pod)
            and LEASE_LABEL not in pod.labels
            and scene.rules.payer(pod) == self._lease.allocation_id
            and not scene.must_go(self._before)
            and not isinstance(scene.nodes_for(pod), Refusal)
        )

    def _suits(self, slot: Slot, pod: Pod) -> bool:
        eligible = self._scene.nodes_for(pod)
        if isinstance(eligible, Refusal) or slot.node not in eligible.nodes:
            return False
        # Until it starts, those that it preempts are still entitled to the room.
        is_early = self._lease.state is State.RESERVED
        return _is_within(replace(slot, amounts=pod.amounts), slot) and (
            is_early or self._scene.room_to_come.take(slot.node, pod.amounts)
        )

    def _awaits_pods(self) -> bool:
        scene, gang = self._scene, self._gang
        is_in_time = scene.now < gang.deadline and scene.current.get(gang.key) is self._before
        return is_in_time and scene.expects_pods(gang.key) and scene.is_open(gang.namespace)

    def _keep_placeholders(self) -> None:
        """Seat the pods that have come, and give up the slots that no pod is expected for."""
        scene, gang = self._scene, self._gang
        is_current = scene.current.get(gang.key) is self._before
        free: defaultdict[str, list[Slot]] = defaultdict(list)
        for slot in self._free:
            free[slot.role].append(slot)
        offers = (self._offer(pod, free[role_of(pod)]) for pod in self._newcomers())
        self._free = list(filter(None, offers)) if is_current else []
        missing = scene.missing(gang.key)
        missing.subtract(s.role for s in (*self._filled, *self._free) if self._was_missing(s))
        is_late = scene.now >= gang.deadline and self._lease.is_set_up
        for slot in chain.from_iterable(free.values()):
            if is_current and not is_late and missing[slot.role] > 0:
                missing[slot.role] -= 1
                self._free.append(slot)
            else:
                self._drop(slot)

    def _was_missing(self, slot: Slot) -> bool:
        pod = self._scene.world.pods.get(slot.pod)
        return not pod or not (pod.node or pod.uid in self._scene.seats)

    def _newcomers(self) -> Iterator[Pod]:
        scene, group = self._scene, self._scene.group_with(self._gang.key)
        seated = {slot.pod for slot in self._filled}
        for pod in sorted(
            group.pods if group else (), key=lambda p: (not p.node, p.created, p.name)
        ):
            has_room = (
                pod.uid in seated or scene.seats.get(pod.uid, self._before) is not self._before
            )
            if has_room or pod.uid in scene.guests or pod.uid in scene.current:
                continue
            if pod.is_running:
                if scene.rules.payer_of_running(pod) == self._lease.allocation_id:
                    yield pod
            elif self._is_to_be_bound(pod):
                yield pod

    def _offer(self, pod: Pod, free: list[Slot]) -> Slot | None:
        """Takes one of the free slots. It is returned if it must first be changed for the pod."""
        if not free:
            return None
        self._plan.taken.add(pod.uid)
        if pod.node:
            at = next((at for at, slot in enumerate(free) if slot.node == pod.node), 0)
            self._seat_running(free.pop(at), pod)
            return None
        kind = (role_of(pod), pod.amounts, self._scene.nodes_for(pod))
        for at, slot in enumerate(() if kind in self._misfits else free):
            if self._suits(slot, pod):
                self._filled.append(replace(free.pop(at), amounts=pod.amounts, pod=pod.uid))
                return None
        self._misfits.add(kind)
        eligible = self._scene.nodes_for(pod, heeds_promises=True)
        assert not isinstance(eligible, Refusal)
        self._plan.refits.append(Refit(self._lease.id, pod, eligible))
        return replace(free.pop(0), pod="")

    def _is_refitting(self) -> bool:
        return any(refit.lease_id == self._lease.id for refit in self._plan.refits)

    def _why_over(self) -> tuple[EndReason, str]:
        if self._scene.must_go(self._before):
            return EndReason.PREEMPTED, "Its pods have left."
        return why_gone(self._scene, self._gang)

    def _without_dropped(self, *, is_ending: bool) -> tuple[Lease, int]:
        """Each slot that goes is paid for until it came free. Also the last such time."""
        scene, lease, time = self._scene, self._lease, self._scene.now
        earliest, nodes = max(lease.since, lease.posted_until), scene.world.nodes
        left, times = _rooms(self._gang.slots), sorted(self._dropped)
        for freed in times:
            time = min(max(freed, earliest), scene.now)
            if is_ending and freed == times[-1]:
                break
            # What stays keeps its start, unless a node has gone and taken its GPUs' model with it.
            if (
                freed == times[0]
                and (held := placement_of(left.elements(), nodes)) != lease.placement
            ):
                lease = lease.holding_instead(held, time)
            left -= _rooms(self._dropped[freed])
            released = placement_of(self._dropped[freed], nodes)
            lease = lease.without(released, placement_of(left.elements(), nodes), time)
        return lease, time

    def _end(self, reason: EndReason, why: str) -> None:
        for slot in self._free:
            self._drop(slot)
        lease, time = self._without_dropped(is_ending=True)
        self._plan.changes.append(ending(lease, time, reason, why, self._before))

    def _revise(self, gang: Gang) -> None:
        before, is_same = self._before, set(gang.slots) == set(self._gang.slots)
        if is_same and not self._dropped:
            if self._lease is not before:
                self._plan.changes.append(Change(before, self._lease, "lease.ready"))
            return
        lease = replace(self._without_dropped(is_ending=False)[0], gang=gang)
        if (placement := placement_of(gang.slots, self._scene.world.nodes)) != lease.placement:
            lease = lease.holding_instead(placement, self._scene.now)
        # The last note of a lease that is being evicted is what its pods are told.
        for pod in () if lease.policy.eviction else self._grown:
            lease = lease.noting(_GROWN.format(pod.name, size_in_words(pod.amounts)))
        action = "lease.grow" if self._grown else "lease.shrink" if self._dropped else "lease.seat"
        details = {"owner": gang.owner, "pods": len(self._filled), "placeholders": len(self._free)}
        self._plan.changes.append(Change(before, lease, action, details))


def why_gone(scene: Scene, gang: Gang) -> tuple[EndReason, str]:
    """Of a gang that has no pods left."""
    pods = [pod for slot in gang.slots if (pod := scene.world.pods.get(slot.pod))]
    outcomes = {pod.outcome for pod in pods if not pod.deleted_by}
    if not scene.is_open(gang.namespace):
        return EndReason.RELEASED, f"The namespace {gang.namespace} is gone, with {gang.owner}."
    if "" in outcomes:
        return EndReason.LAPSED, f"{gang.owner} no longer waits as it did."
    if "Failed" in outcomes:
        return EndReason.FAILED, f"{gang.owner} failed."
    if outcomes:
        return EndReason.FINISHED, f"{gang.owner} finished."
    if gang.key in scene.owners or gang.key == gang.owner:
        return EndReason.RELEASED, f"The pods of {gang.owner} are gone."
    return EndReason.RELEASED, f"{gang.owner} is gone."


def _rooms(slots: Iterable[Slot]) -> Counter[Slot]:
    return Counter(Slot(slot.amounts, node=slot.node) for slot in slots)


def _is_within(slot: Slot, other: Slot) -> bool:
    most = dict(other.amounts)
    return all(amount <= most.get(type_, 0) for type_, amount in slot.amounts)
