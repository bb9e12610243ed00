"""Who borrows, and how much, at one moment and with a newcomer counted."""

from fractions import Fraction
from math import inf

from tenure.core.quota.claim import Claim
from tenure.core.quota.node import Node
from tenure.core.quota.use import Use

# Exact, but for the infinite share of a borrower whose weight is 0.
Share = Fraction | float


class Moment:
    def __init__(self, use: Use, newcomer: Claim, time: int) -> None:
        self._use = use
        self._newcomer = newcomer
        self._time = time
        self._rises = use.loads.rises(newcomer, time)
        self._shares: dict[Node, Share] = {}

    def borrows(self, node: Node, type_: str) -> bool:
        """Ask only of a node that has some of the type beneath it."""
        return type_ not in self._use.forest.types[node.tree] or self._borrowed(node, type_) > 0

    def share(self, node: Node) -> Share:
        if node not in self._shares:
            parts = [
                Fraction(borrowed, whole)
                for type_, whole in node.root.max.items()
                if whole and (borrowed := self._borrowed(node, type_)) > 0
            ]
            self._shares[node] = (max(parts) / node.weight if node.weight else inf) if parts else 0
        return self._shares[node]

    def is_borrower(self) -> bool:
        return any(
            type_ in self._newcomer.amounts and self._borrowed(leaf, type_) > 0
            for leaf in self._use.forest.leaves(self._newcomer.under)
            for type_ in leaf.root.max
        )

    def fair_order(self) -> list[Share]:
        """The shares by which the newcomer is ordered among those that wait."""
        leaves = self._use.forest.leaves(dict(sorted(self._newcomer.under.items())))
        return [
            self.share(node)
            for leaf in leaves
            for node in reversed(leaf.path)
            if node.parent and node.parent.fair_order
        ]

    def _borrowed(self, node: Node, type_: str) -> int:
        load = self._use.loads.load(node, type_, self._time) + self._rises.get((node, type_), 0)
        return load - node.guaranteed.get(type_, 0)
