"""What is really free on each node. Nothing is bound without asking here, whatever leases say."""

from collections import Counter
from collections.abc import Iterable, Mapping

from tenure.core.gangs.hardware import by_node
from tenure.core.gangs.world import Node, Pod
from tenure.core.placement.placement import AmountPairs


class Room:
    def __init__(self, nodes: Mapping[str, Node], pods: Iterable[Pod]) -> None:
        self._nodes = nodes
        self._used = by_node((pod.node, pod.amounts) for pod in pods)

    def take(self, node: str, amounts: AmountPairs) -> bool:
        """Or else take nothing, and say so."""
        if node not in self._nodes:
            return False
        size, used = dict(self._nodes[node].amounts), self._used[node]
        if any(used[type_] + amount > size.get(type_, 0) for type_, amount in amounts):
            return False
        for type_, amount in amounts:
            used[type_] += amount
        return True

    def give_back(self, node: str, amounts: AmountPairs) -> None:
        self._used[node] -= Counter(dict(amounts))
