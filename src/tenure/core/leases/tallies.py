"""What follows from the open leases: the calendar, holds, and use of grants and quota.

Nothing here is stored, and nothing is released by hand. A tally is told of each lease that comes
or goes, and a changed lease does both.
"""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence

from tenure.core.leases.foreign import ForeignUse
from tenure.core.leases.lease import Lease, counted_amounts
from tenure.core.ledger.meter import between
from tenure.core.placement import FOREVER, Calendar, Graph
from tenure.core.quota.forest import LEASES, Forest, QuotaNode
from tenure.core.timeline import Timeline

# Where a user's id may stand, this stands for the whole allocation.
EVERYONE = ""


class Tally(ABC):
    @abstractmethod
    def covers(self, lease: Lease) -> bool: ...

    @abstractmethod
    def count(self, lease: Lease, sign: int) -> None:
        """Add the lease with a sign of 1, or take it away with -1."""

    @abstractmethod
    def is_empty(self, now: int) -> bool: ...

    def exchange(self, old: Lease | None, new: Lease | None) -> None:
        for lease, sign in ((old, -1), (new, 1)):
            if lease and self.covers(lease):
                self.count(lease, sign)


class ClusterTally(Tally):
    def __init__(self, cluster_id: str, graph: Graph, foreign: Sequence[ForeignUse] = ()) -> None:
        self.cluster_id = cluster_id
        self.calendar = Calendar(graph)
        self.foreign: Sequence[ForeignUse] = ()
        self.exchange_foreign(foreign)

    def exchange_foreign(self, foreign: Sequence[ForeignUse]) -> None:
        for use in self.foreign:
            self.calendar.free(*use.holding)
        for use in foreign:
            self.calendar.hold(*use.holding)
        self.foreign = foreign

    def covers(self, lease: Lease) -> bool:
        return lease.cluster_id == self.cluster_id

    def count(self, lease: Lease, sign: int) -> None:
        (self.calendar.hold if sign > 0 else self.calendar.free)(*lease.blocking)

    def is_empty(self, now: int) -> bool:
        foreign = self.foreign
        self.exchange_foreign(())
        is_empty = self.calendar.next_change(now) is None
        self.exchange_foreign(foreign)
        return is_empty

    def exchange(self, old: Lease | None, new: Lease | None) -> None:
        if not (old and new and old.blocking == new.blocking):
            super().exchange(old, new)


class AllocationTally(Tally):
    """What an allocation's open leases have yet to post, by user and for `EVERYONE`."""

    def __init__(self, allocation_id: str) -> None:
        self.allocation_id = allocation_id
        self.unposted: Counter[str] = Counter()
        self.quantities: Counter[tuple[str, str]] = Counter()
        self.use: defaultdict[tuple[str, str], Timeline] = defaultdict(Timeline)

    def covers(self, lease: Lease) -> bool:
        return lease.allocation_id == self.allocation_id

    def count(self, lease: Lease, sign: int) -> None:
        unposted = lease.price - lease.posted
        lines = between(lease.meter, lease.posted_until, FOREVER)
        for user in (EVERYONE, lease.user_id) if lease.user_id else (EVERYONE,):
            self.unposted[user] += sign * unposted
            for line in lines:
                self.quantities[user, line.resource_id] += sign * line.quantity
                self.use[user, line.resource_id].add(line.start, line.end, sign * line.amount)

    def is_empty(self, now: int) -> bool:
        return not any((*self.unposted.values(), *self.quantities.values(), *self.use.values()))


class QuotaTally(Tally):
    """Use under each quota node, of each type that the node limits."""

    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.use: defaultdict[tuple[QuotaNode, str], Timeline] = defaultdict(Timeline)

    def covers(self, lease: Lease) -> bool:
        return bool(lease.under)

    def count(self, lease: Lease, sign: int) -> None:
        amounts = counted_amounts(lease.placement) | {LEASES: 1}
        for node in self.forest.nodes_over(lease.under):
            for type_ in node.max:
                if amount := amounts.get(type_):
                    self.use[node, type_].add(lease.since, lease.blocking.end, sign * amount)

    def is_empty(self, now: int) -> bool:
        return not any(self.use.values())
