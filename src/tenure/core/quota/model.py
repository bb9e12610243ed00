"""A forest with its leases and queue, in memory, for scenarios and simulations.

Its leases have no terms: each is open until it is released, and evictions are instant.
"""

from collections.abc import Hashable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from tenure.core.amounts import Amounts
from tenure.core.queue import Queue, Round, Waiter
from tenure.core.quota.candidates import Victim
from tenure.core.quota.claim import Claim
from tenure.core.quota.eviction import plan_evictions, plan_trim
from tenure.core.quota.forest import Forest
from tenure.core.quota.use import Reason, Use


class Grant(NamedTuple):
    claim: Claim
    victims: Sequence[Victim] = ()


class Model:
    def __init__(self, forest: Forest) -> None:
        self.now = 0
        self.use = Use(forest)
        self.open: dict[str, Claim] = {}
        self.queue = Queue()
        # What was submitted and has not ended, as it asked, with its time and order of arrival.
        self._submitted: dict[str, tuple[Claim, int, int]] = {}
        self._waiting: dict[str, Claim] = {}
        self._displaced_by: dict[str, frozenset[str]] = {}
        self._displacers: set[str] = set()
        self._serials = count()

    def request(self, claim: Claim) -> Grant | Reason:
        """Decide now, passing the queue by."""
        if claim.id in self.open:
            return Grant(self.open[claim.id])
        if isinstance(answer := self.preview(claim), Grant):
            self._admit(answer)
        return answer

    def preview(self, claim: Claim) -> Grant | Reason:
        return self.decide(self._completed(claim))

    def adopt(self, claim: Claim) -> None:
        if claim.id not in self.open:
            self._admit(Grant(self._completed(claim)))

    def submit(self, claim: Claim) -> None:
        if claim.id not in self.open and claim.id not in self.queue:
            self._submitted[claim.id] = claim, self.now, next(self._serials)
            self._enqueue(claim.id)

    def release(self, id_: str) -> None:
        if id_ in self.open:
            self._close(id_)
        self._dequeue(id_)
        self._submitted.pop(id_, None)
        self._displaced_by.pop(id_, None)
        if id_ in self._displacers:
            self._displacers.remove(id_)
            for other, ids in self._displaced_by.items():
                if id_ in ids:
                    self._displaced_by[other] = ids - {id_}
                    self._requeue(other)

    def shrink(self, id_: str, amounts: Amounts) -> bool:
        old = self.open.get(id_)
        if not old or any(amount > old.amounts.get(type_, 0) for type_, amount in amounts.items()):
            return False
        self.use.remove(old)
        self.open[id_] = replace(old, amounts=amounts)
        self.use.add(self.open[id_])
        if id_ in self._submitted:
            asked, arrival, serial = self._submitted[id_]
            self._submitted[id_] = replace(asked, amounts=amounts), arrival, serial
        return True

    def set_forest(self, forest: Forest) -> None:
        self.use = Use(forest)
        for claim in self.open.values():
            self.use.add(claim)
        self._displaced_by.clear()
        for id_ in list(self._waiting):
            self._requeue(id_)

    def trim(self) -> list[str]:
        ids = [claim.id for claim, _, _ in plan_trim(self.use, self.now)]
        for id_ in ids:
            self._evict(id_)
        return ids

    def schedule(self) -> Iterator[Grant]:
        """Admit from the queue until nothing more can be."""
        while self.queue and (grant := Round(self.queue, self.use, self, self.now).next()):
            self._admit(grant)
            yield grant

    def decide(self, claim: Claim) -> Grant | Reason:
        if not claim.under:
            return Reason.UNKNOWN
        if not (objection := self.use.objection(claim)):
            return Grant(claim)
        may_evict = objection.reason is Reason.QUOTA and self.use.could_evict(claim.under)
        victims = plan_evictions(self.use, claim) if may_evict else None
        return Grant(claim, victims) if victims else objection.reason

    def offer(self, waiter: Waiter) -> Grant | None:
        claim = self._waiting[waiter.id]
        if not self.use.could_evict(claim.under) and self.use.loads.shortages(claim):
            return None
        answer = self.decide(claim)
        return answer if isinstance(answer, Grant) else None

    def claim_of(self, waiter: Waiter) -> Claim | None:
        claim = self._waiting[waiter.id]
        objection = self.use.objection(claim)
        return claim if not objection or objection.reason in (Reason.PINNED, Reason.QUOTA) else None

    def crowds_out(self, offer: Grant, waiter: Waiter) -> bool:
        return False

    def _completed(self, claim: Claim) -> Claim:
        under = self.use.forest.with_defaults(claim.under)
        return replace(
            claim,
            under=under,
            priority=claim.priority + self.use.forest.priority_offset(under),
            displaced_by=self._displaced_by.get(claim.id, frozenset()),
        )

    def _admit(self, grant: Grant) -> None:
        claim = replace(grant.claim, admitted=next(self._serials))
        for victim in grant.victims:
            id_ = victim.claim.id
            known = self._displaced_by.get(id_, frozenset())
            self._displaced_by[id_] = known | claim.displaced_by | {claim.id}
            self._displacers.add(claim.id)
            self._evict(id_)
        self._dequeue(claim.id)
        self._open(claim)

    def _open(self, claim: Claim) -> None:
        self.open[claim.id] = claim
        self.use.add(claim)

    def _close(self, id_: str) -> None:
        self.use.remove(self.open.pop(id_))

    def _evict(self, id_: str) -> None:
        self._close(id_)
        if id_ in self._submitted:
            self._enqueue(id_)

    def _enqueue(self, id_: str) -> None:
        asked, arrival, serial = self._submitted[id_]
        claim = self._waiting[id_] = self._completed(asked)
        rank = (-claim.priority, arrival, serial)
        self.queue.add(Waiter(id_, frozenset(claim.under.items()), self._kind(claim), rank))

    def _dequeue(self, id_: str) -> None:
        if self._waiting.pop(id_, None):
            self.queue.remove(id_)

    def _requeue(self, id_: str) -> None:
        if id_ in self.queue:
            self._dequeue(id_)
            self._enqueue(id_)

    def _kind(self, claim: Claim) -> Hashable:
        user = claim.user if self.use.limits_users else None
        amounts = frozenset(claim.amounts.items())
        return amounts, user, claim.priority, claim.preemptable, claim.displaced_by
