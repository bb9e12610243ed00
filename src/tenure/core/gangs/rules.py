"""Whose pods are Tenure's to schedule, and who pays for them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tenure.core.gangs.selectors import Labels
from tenure.core.gangs.world import Pod
from tenure.core.refusal import Refusal, quoted

ALLOCATION_LABEL = "tenure/allocation"
LEASE_LABEL = "tenure/lease"


class Tenancy(NamedTuple):
    """A namespace's allocations as the site names them, its default first, with their ids."""

    allocations: Mapping[str, str | None]
    is_observed: bool = False


class Rules(NamedTuple):
    namespaces: Mapping[str, Tenancy]
    scheduler_names: Sequence[str] = ("tenure",)
    protect: Sequence[Labels] = ()
    is_observing: bool = False

    def observes(self, namespace: str) -> bool:
        tenancy = self.namespaces.get(namespace)
        return self.is_observing or bool(tenancy and tenancy.is_observed)

    def schedules(self, pod: Pod) -> bool:
        return pod.scheduler in self.scheduler_names and not self.observes(pod.namespace)

    def protects(self, pod: Pod) -> bool:
        return any(labels.items() <= pod.labels.items() for labels in self.protect)

    def payer(self, pod: Pod) -> str | Refusal:
        """The id of the allocation that a pod may be admitted under."""
        if not (tenancy := self.namespaces.get(pod.namespace)):
            return Refusal(
                "membership",
                f"No allocation pays for the namespace {pod.namespace}. "
                "An administrator can add it to the connector's `namespaces`.",
            )
        allowed = tenancy.allocations
        name = pod.labels.get(ALLOCATION_LABEL) or next(iter(allowed))
        if name not in allowed:
            return Refusal(
                "membership",
                f"The label {ALLOCATION_LABEL} names {quoted(name)}, but the namespace "
                f"{pod.namespace} may use only {', '.join(allowed)}.",
            )
        return allowed[name] or Refusal("not_found", f"There is no allocation {name}.")

    def payer_of_running(self, pod: Pod) -> str | None:
        """None if it is foreign. No label makes a pod free."""
        tenancy = self.namespaces.get(pod.namespace)
        is_ours = pod.scheduler in self.scheduler_names
        if not tenancy or not (is_ours or (self.observes(pod.namespace) and not pod.is_fixture)):
            return None
        chosen = tenancy.allocations.get(pod.labels.get(ALLOCATION_LABEL, ""))
        return chosen or next(iter(tenancy.allocations.values()))
