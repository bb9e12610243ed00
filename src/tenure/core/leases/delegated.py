"""What a partner may hold of each node of a cluster, by the delegations that it has claimed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from tenure.core.amounts import Amounts, total
from tenure.core.leases.lease import Holding, Lease
from tenure.core.leases.quota import over_limit
from tenure.core.placement import Placement
from tenure.core.placement.placement import Share
from tenure.core.refusal import Refusal
from tenure.core.timeline import Timeline

# By node. None is all of the node; otherwise a type that is left out is not delegated.
Caps = Mapping[str, Amounts | None]


def combined(delegations: Iterable[Caps]) -> Caps:
    summed: dict[str, Amounts | None] = {}
    for caps in delegations:
        for node, amounts in caps.items():
            before = summed.get(node, {})
            summed[node] = None if amounts is None or before is None else total([before, amounts])
    return summed


@dataclass(frozen=True)
class Delegated:
    allocation: str
    cluster: str
    caps: Caps
    # The partner's open leases on the cluster.
    leases: Collection[Lease]

    def objection(self, placement: Placement, start: int, end: int) -> Refusal | None:
        if not self.caps:
            message = f"{self.allocation} has no claimed delegation of {self.cluster}."
            return Refusal("grant", message)
        refusals = (self._on_node(n, placement.shares[n], start, end) for n in placement.nodes)
        return next(filter(None, refusals), None)

    def roomy_nodes(self, nodes: Iterable[str], refused: Holding) -> list[str]:
        """These nodes, but for those that would refuse as a node of the holding does."""
        placement, start, end = refused
        full = {n for n in placement.nodes if self._on_node(n, placement.shares[n], start, end)}
        parts = {share for n in full if (share := placement.shares[n]).parts is not None}
        least = min(parts, key=lambda share: share.amounts, default=None)
        return [
            node
            for node in nodes
            if node not in full and not (least and self._on_node(node, least, start, end))
        ]

    def _on_node(self, node: str, share: Share, start: int, end: int) -> Refusal | None:
        if node not in self.caps:
            return Refusal("grant", f"{node} is not delegated to {self.allocation}.", node=node)
        if (caps := self.caps[node]) is None:
            return None
        for type_, asked in share.amounts:
            in_use, cap = self._use[node, type_].peak(start, end), caps.get(type_, 0)
            if in_use + asked > cap:
                subject = f"{type_} of {node} delegated to {self.allocation}"
                refusal = over_limit("grant", subject, type_, in_use, asked, cap)
                return Refusal(refusal.code, refusal.message, node=node, **refusal.details)
        return None

    @cached_property
    def _use(self) -> Mapping[tuple[str, str], Timeline]:
        use: defaultdict[tuple[str, str], Timeline] = defaultdict(Timeline)
        for placement, start, end in (lease.blocking for lease in self.leases):
            for node, share in placement.shares.items():
                for type_, amount in share.amounts:
                    use[node, type_].add(start, end, amount)
        return use
