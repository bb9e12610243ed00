"""What each waiting pod is told, without flooding the API server as the numbers change."""

import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

from tenure.connectors.kubernetes.acting import Actor
from tenure.core.gangs.plan import Plan
from tenure.core.gangs.scene import Group, Scene, role_of
from tenure.core.gangs.world import Declaration, Pod
from tenure.core.leases.want import size_in_words
from tenure.core.refusal import Refusal

# An autoscaler adds nodes for this reason, so it is given only where nodes would help.
UNSCHEDULABLE = "Unschedulable"
NOT_ADMITTED = "NotAdmitted"
_OF_HARDWARE = ("busy", "unsatisfiable")
_MOST_IN_A_PASS = 200
# How soon a pod is told again of the same thing with other numbers, or of the same lease at all.
_NUMBERS_SECONDS = 30
_LEASE_SECONDS = 2
_NUMBER = re.compile(r"[0-9][0-9.,]*")

WhyWaiting = Callable[[Iterable[str]], Mapping[str, Sequence[Refusal]]]


class Teller:
    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._considered: dict[str, float] = {}
        self._told: dict[str, float] = {}

    def tell(self, scene: Scene, plan: Plan, why_waiting: WhyWaiting) -> bool:
        """Whether any pod has been left for a later pass."""
        now, reasons = time.monotonic(), plan.reasons
        self._told = {uid: at for uid, at in self._told.items() if uid in reasons}
        considered = self._considered = {
            u: at for u, at in self._considered.items() if u in reasons
        }
        due = [
            uid for uid in reasons if now >= considered.get(uid, -_LEASE_SECONDS) + _LEASE_SECONDS
        ]
        due = sorted(due, key=lambda uid: considered.get(uid, 0))
        ids = {id_ for uid in due if isinstance(id_ := reasons[uid], str)}
        of_leases, sent = why_waiting(ids) if ids else {}, 0
        for uid in due:
            if sent == _MOST_IN_A_PASS:
                return True
            pod, why = scene.world.pods[uid], reasons[uid]
            considered[uid] = now
            if isinstance(why, Refusal):
                sent += self._send(pod, *_wording(scene, pod, [why]), now)
            elif refusals := of_leases.get(why):
                reason, message = _wording(scene, pod, refusals)
                sent += self._send(
                    pod, reason, f"{_oversize(scene, pod)}{message} See `tenure why {why}`.", now
                )
        return len(due) < len(reasons)

    def _send(self, pod: Pod, reason: str, message: str, now: float) -> bool:
        if (reason, message) == pod.shown:
            return False
        is_news = reason != pod.shown[0] or _NUMBER.sub("", message) != _NUMBER.sub(
            "", pod.shown[1]
        )
        if not is_news and pod.uid in self._told and now < self._told[pod.uid] + _NUMBERS_SECONDS:
            return False
        self._told[pod.uid] = now
        self._actor.explain(pod, reason, message, is_news=is_news)
        return True


def _wording(scene: Scene, pod: Pod, refusals: Sequence[Refusal]) -> tuple[str, str]:
    sentences = [refusal.message for refusal in refusals]
    of_hardware = [refusal.code in _OF_HARDWARE for refusal in refusals]
    if any(of_hardware) and not isinstance(eligible := scene.nodes_for(pod), Refusal):
        sentences.append(eligible.exclusions)
    return UNSCHEDULABLE if all(of_hardware) else NOT_ADMITTED, " ".join(sentences).strip()


def _oversize(scene: Scene, pod: Pod) -> str:
    group = scene.group_of(pod)
    declaration = group.declaration if isinstance(group, Group) else None
    for role in declaration.roles if isinstance(declaration, Declaration) else ():
        declared = dict(role.amounts or pod.amounts)
        if role.name == role_of(pod) and any(n > declared.get(t, 0) for t, n in pod.amounts):
            sizes = map(size_in_words, (pod.amounts, tuple(declared.items())))
            return "It asks for {}; its group declares {}. ".format(*sizes)
    return ""
