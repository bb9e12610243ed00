"""What follows from the open leases: the calendar, holds, use of grants and quota, and the queue.

Nothing here is stored, and nothing is released by hand. A tally is told of each lease that comes
or goes, and a changed lease does both.
"""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence

from tenure.core.amounts import MILLI, unit_of
from tenure.core.leases.foreign import ForeignUse
from tenure.core.leases.lease import HELD_AHEAD, Lease
from tenure.core.leases.maintenance import ExemptCalendar, Window
from tenure.core.leases.quota import claim_of
from tenure.core.leases.states import State
from tenure.core.ledger.accrual import Accrual
from tenure.core.ledger.meter import PARTS, between
from tenure.core.placement import FOREVER, Calendar, Graph
from tenure.core.queue import Queue, Waiter
from tenure.core.quota.forest import Forest
from tenure.core.quota.use import Use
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
    def __init__(
        self,
        cluster_id: str,
        graph: Graph,
        foreign: Sequence[ForeignUse] = (),
        windows: Sequence[Window] = (),
    ) -> None:
        self.cluster_id = cluster_id
        self.calendar = Calendar(graph)
        self.leases: dict[str, Lease] = {}
        self.preemptable_leases = 0
        self.ending: dict[str, Lease] = {}
        self.windows = windows
        for window in windows:
            self.calendar.hold(*window.use.holding)
        self.foreign: Sequence[ForeignUse] = ()
        self.exchange_foreign(foreign)

    def calendar_for(self, lease: Lease, now: int) -> Calendar:
        # Pods that cannot be evicted would otherwise wait out every window to come.
        heeds_later = not lease.gang or lease.policy.is_preemptable
        lifted = [
            w for w in self.windows if w.exempts(lease) or not (heeds_later or w.start <= now)
        ]
        return ExemptCalendar(self.calendar, lifted) if lifted else self.calendar

    def exchange_foreign(self, foreign: Sequence[ForeignUse]) -> None:
        for use in self.foreign:
            self.calendar.free(*use.holding)
        for use in foreign:
            self.calendar.hold(*use.holding)
        self.foreign = foreign

    def covers(self, lease: Lease) -> bool:
        return lease.cluster_id == self.cluster_id

    def count(self, lease: Lease, sign: int) -> None:
        self.preemptable_leases += sign * lease.policy.is_preemptable
        if lease.placement:
            (self.calendar.hold if sign > 0 else self.calendar.free)(*lease.blocking)

    def is_empty(self, now: int) -> bool:
        others = [use.holding for use in (*self.foreign, *(w.use for w in self.windows))]
        for holding in others:
            self.calendar.free(*holding)
        is_empty = self.calendar.next_change(now) is None
        for holding in others:
            self.calendar.hold(*holding)
        return is_empty

    def exchange(self, old: Lease | None, new: Lease | None) -> None:
        if new and self.covers(new):
            self.leases[new.id] = new
        elif old:
            self.leases.pop(old.id, None)
        if old:
            self.ending.pop(old.id, None)
        if new and new.is_over and self.covers(new):
            self.ending[new.id] = new
        if not (old and new and old.blocking == new.blocking):
            super().exchange(old, new)


class AllocationTally(Tally):
    """What an allocation's open leases have yet to post, by user and for `EVERYONE`."""

    def __init__(self, allocation_id: str) -> None:
        self.allocation_id = allocation_id
        self.unposted: Counter[str] = Counter()
        self.quantities: Counter[tuple[str, str]] = Counter()
        self.use: defaultdict[tuple[str, str], Timeline] = defaultdict(Timeline)
        # Of leases for pods, whose holds move with the clock: exact cost, and amounts by resource.
        self._pods_cost = Accrual()
        self._pods_amounts: defaultdict[str, Accrual] = defaultdict(Accrual)

    def unposted_by_pods(self, now: int) -> int:
        return self._pods_cost.until(now + HELD_AHEAD) // PARTS

    def quantity_of_pods(self, resource_id: str, type_: str, now: int) -> int:
        return self._pods_amounts[resource_id].until(now + HELD_AHEAD) * MILLI // unit_of(type_)

    def covers(self, lease: Lease) -> bool:
        return lease.allocation_id == self.allocation_id

    def count(self, lease: Lease, sign: int) -> None:
        lines = between(lease.meter, lease.posted_until, FOREVER)
        if lease.gang:
            for line in lines:
                resource_id, start, end, amount, _, _ = line
                self._pods_cost.add(start, end, sign * line.exact_cost // (end - start))
                self._pods_amounts[resource_id].add(start, end, sign * amount)
                self.use[EVERYONE, resource_id].add(start, end, sign * amount)
            return
        unposted = lease.price - lease.posted
        for user in (EVERYONE, lease.user_id) if lease.user_id else (EVERYONE,):
            self.unposted[user] += sign * unposted
            for line in lines:
                self.quantities[user, line.resource_id] += sign * line.quantity
                self.use[user, line.resource_id].add(line.start, line.end, sign * line.amount)

    def is_empty(self, now: int) -> bool:
        counts = (self.unposted, self.quantities, self.use, self._pods_amounts)
        return not self._pods_cost and not any(any(count.values()) for count in counts)


class QuotaTally(Tally):
    def __init__(self, forest: Forest) -> None:
        self.use = Use(forest)

    def covers(self, lease: Lease) -> bool:
        is_of_interest = bool(lease.under) or lease.policy.is_preemptable
        return is_of_interest and lease.state is not State.WAITING

    def count(self, lease: Lease, sign: int) -> None:
        (self.use.add if sign > 0 else self.use.remove)(claim_of(lease))

    def is_empty(self, now: int) -> bool:
        return self.use.is_empty()


class QueueTally(Tally):
    def __init__(self) -> None:
        self.queue = Queue()

    def covers(self, lease: Lease) -> bool:
        return lease.state is State.WAITING

    def count(self, lease: Lease, sign: int) -> None:
        if sign < 0:
            self.queue.remove(lease.id)
            return
        policy, queued = lease.policy, lease.policy.queued
        assert queued
        who = (lease.allocation_id, lease.user_id, policy.is_beyond_quota, policy.displaced_by)
        what = (lease.cluster_id, lease.partition, lease.shape, queued.duration)
        how = lease.gang and (lease.gang.notice, lease.gang.may_preempt)
        kind = (*who, *what, how, policy.priority, policy.is_preemptable, policy.waived)
        rank = (-policy.priority, queued.arrival, lease.serial)
        self.queue.add(Waiter(lease.id, frozenset(lease.under.items()), kind, rank))

    def is_empty(self, now: int) -> bool:
        return not self.queue
