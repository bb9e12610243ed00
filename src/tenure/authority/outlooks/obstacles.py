"""What stops the caller from starting anything at all, whatever its size."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tenure.authority import records
from tenure.authority.money.caps import committed
from tenure.authority.reading import Reading, Record
from tenure.contract.connectors import Reason
from tenure.contract.reports import Balance
from tenure.core.ledger.meter import UNIT_MINUTE
from tenure.core.ledger.money import show_su
from tenure.core.refusal import Code
from tenure.store.tables import clusters, consumption, grants, members, overrides, resources

_Found = Iterator[tuple[Code, str]]


@dataclass(frozen=True)
class OwnLimits:
    """What bounds the caller in one allocation."""

    member: Record | None
    committed: int
    lacks_grants: bool
    # A sentence for each limit on minutes that has been reached.
    used_up: Sequence[str]

    @property
    def cap(self) -> int | None:
        return self.member.cap if self.member else None

    @property
    def cap_left(self) -> int | None:
        return None if self.cap is None else self.cap - self.committed

    def obstacles(self, tx: Reading, allocation: Record, balance: Balance) -> Iterator[Reason]:
        found = (*_term(tx, allocation), *self._membership(tx), *self._limits(balance))
        return (Reason(code=code, message=message) for code, message in found)

    def _membership(self, tx: Reading) -> _Found:
        member = self.member
        if not member:
            yield "membership", "You are not a member. Its PI or a manager can add you."
        elif member.status != "active":
            yield "membership", "Your membership is inactive. Its PI or a manager can restore it."
        elif member.start is not None and tx.now < member.start:
            yield "membership", f"Your membership begins {tx.show(member.start)}."
        elif member.end is not None and member.end <= tx.now:
            yield "membership", f"Your membership ended {tx.show(member.end)}."

    def _limits(self, balance: Balance) -> _Found:
        if self.lacks_grants:
            yield "grant", "It has no grant of any resource. An administrator can add one."
        yield from (("grant", sentence) for sentence in self.used_up)
        if balance.granted is not None and balance.charged >= balance.granted:
            yield "budget", "Its budget is spent."
        elif balance.available is not None and balance.available <= 0:
            yield "budget", "All that is left is held for leases and running jobs."
        if self.cap is not None and self.committed >= self.cap:
            raising = "Its PI or a manager can raise it."
            yield "budget", f"You have reached your cap of {show_su(self.cap)}. {raising}"


def own_limits(tx: Reading, allocations: Sequence[Record]) -> dict[str, OwnLimits]:
    ids, user_id = [row.id for row in allocations], tx.caller.user_id
    own = {row.allocation_id: row for row in tx.rows(members, user_id=user_id)}
    spent = committed(tx, ids, [user_id] if user_id else [])
    granted = records.rows_among(tx, grants.c.allocation_id, ids)
    lacking = set(ids) - {grant.allocation_id for grant in granted} if _needs_grants(tx) else set()
    used_up = _used_up(tx, granted, [own[id_] for id_ in ids if id_ in own])
    return {
        id_: OwnLimits(own.get(id_), spent[id_, user_id or ""], id_ in lacking, used_up[id_])
        for id_ in ids
    }


def _needs_grants(tx: Reading) -> bool:
    """A cluster that charges for nothing can be leased without one."""
    charging = {resource.cluster_id for resource in records.by_id(tx, resources).values()}
    return charging.issuperset(row.id for row in tx.rows(clusters) if row.totals["nodes"])


def _term(tx: Reading, allocation: Record) -> _Found:
    if allocation.end is not None and allocation.end <= tx.now:
        yield "term", f"It expired {tx.show(allocation.end)}."
    elif allocation.status != "active":
        yield "term", "An administrator has made it inactive."
    elif allocation.start is not None and tx.now < allocation.start:
        yield "term", f"It begins {tx.show(allocation.start)}."


def _used_up(
    tx: Reading, granted: Sequence[Record], own: Sequence[Record]
) -> defaultdict[str, list[str]]:
    allocation_of = {member.id: member.allocation_id for member in own}
    limits: list[tuple[str, str | None, Record]]
    limits = [(grant.allocation_id, None, grant) for grant in granted if grant.minutes]
    limits += [
        (allocation_of[override.member_id], tx.caller.user_id, override)
        for override in records.rows_among(tx, overrides.c.member_id, allocation_of)
        if override.minutes
    ]
    used: Counter[tuple[str, str | None, str]] = Counter()
    for row in records.rows_among(tx, consumption.c.allocation_id, [id_ for id_, *_ in limits]):
        for who in (None, row.user_id):
            used[row.allocation_id, who, row.resource_id] += row.quantity
    known, sentences = records.by_id(tx, resources), defaultdict(list)
    for id_, who, limit in limits:
        if used[id_, who, limit.resource_id] >= limit.minutes * UNIT_MINUTE:
            name = records.resource_name(tx, known[limit.resource_id])
            whose = "Your" if who else "Its"
            sentences[id_].append(f"{whose} {limit.minutes:,} minutes of {name} are used up.")
    return sentences
