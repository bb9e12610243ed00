"""What runs on a cluster's hardware without a lease."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from tenure.core.leases.lease import Holding
from tenure.core.placement import Placement
from tenure.core.placement.placement import Share

_WHOLE = Share(())


class ForeignUse(NamedTuple):
    # Completes "n1: …". Anyone may read it, so it names no person and no project.
    what: str
    holding: Holding

    @classmethod
    def of_nodes(cls, what: str, nodes: Iterable[str], start: int, end: int) -> Self:
        return cls(what, Holding(Placement(dict.fromkeys(nodes, _WHOLE)), start, end))

    @classmethod
    def from_document(cls, document: list[Any]) -> Self:
        what, placement, start, end = document
        return cls(what, Holding(Placement.from_document(placement), start, end))

    def to_document(self) -> list[Any]:
        placement, start, end = self.holding
        return [self.what, placement.to_document(), start, end]

    def nodes_in_way_of(self, wanted: Holding) -> list[str]:
        placement, start, end = self.holding
        if start >= wanted.end or wanted.start >= end:
            return []
        return [node for node in placement.nodes if node in wanted.placement.shares]
