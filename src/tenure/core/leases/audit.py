"""Recounts leases from their holdings, sharing no arithmetic with the meter or the calendar."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import pairwise
from math import floor

from tenure.core.amounts import NODE, total, unit_of
from tenure.core.leases.lease import Lease, with_billing
from tenure.core.leases.states import State
from tenure.core.ledger.money import show_su
from tenure.core.placement import FOREVER, Graph, Placement
from tenure.core.times import HOUR, iso


def problems_of(lease: Lease, price: int, posted: int, in_ledger: int, now: int) -> Iterator[str]:
    cost = floor(_cost(lease, lease.posted_until if lease.gang and lease.is_open else lease.end))
    if {price, lease.price} != {cost}:
        yield f"has a price of {show_su(price)}, but its holdings cost {show_su(cost)}"
    due = floor(_cost(lease, lease.posted_until)) if lease.is_open else cost
    if {posted, in_ledger} != {due}:
        found = f"it records {show_su(posted)}, and the ledger {show_su(in_ledger)}"
        yield f"should have posted {show_su(due)}; {found}"
    if lease.is_open and not _agrees_with_clock(lease, now):
        end = iso(lease.end) if lease.end < FOREVER else "no end"
        yield f"is {lease.state}, but its term is {iso(lease.start)} to {end}"


def _agrees_with_clock(lease: Lease, now: int) -> bool:
    if lease.state is State.WAITING:
        return lease.start == lease.end and not lease.placement
    if lease.state is State.ENDING:
        return lease.end <= max(now, lease.start) and now < (lease.cleared_by or 0)
    begins = lease.redeem_by or lease.start
    expected = {State.RESERVED} if now < begins else {State.STARTING, State.ACTIVE}
    return lease.state in expected and now < lease.end


def hardware_problems(graph: Graph, leases: Iterable[Lease], now: int) -> Iterator[str]:
    """An ending lease is left out: it may overrun its successor, and is not mended."""
    by_element = defaultdict(list)
    for lease in (lease for lease in leases if not lease.is_over):
        # Pods are where they are, even if the node has gone or had no room for them.
        if lease.gang and lease.gang.is_adopted:
            continue
        if not lease.gang and (lost := graph.missing(lease.placement)[0]):
            yield f"lease {lease.id} holds what is down or gone of {', '.join(lost.shares)}"
        for key in lease.placement.shares:
            by_element[key].append(lease)
    for key, holders in by_element.items():
        running: list[Lease] = []
        for lease in sorted(holders, key=lambda lease: lease.since):
            time = max(lease.since, now)
            running = [other for other in running if other.end > time] + [lease]
            if len(running) > 1 and _is_overbooked(graph, key, running):
                ids = ", ".join(other.id for other in running)
                yield f"{key} is overbooked at {iso(time)} by leases {ids}"
                break


def _is_overbooked(graph: Graph, key: str, leases: list[Lease]) -> bool:
    shares = [lease.placement.shares[key] for lease in leases]
    if any(share.parts is None for share in shares):
        return True
    held: Counter[str] = Counter()
    for share in shares:
        held.update(graph.resources_of(Placement({key: share})))
    return any(size > graph.vertex_at(path).size for path, size in held.items())


def _cost(lease: Lease, until: int) -> Fraction:
    holdings = (*lease.past, lease.holding)
    edges = {time for holding in holdings for time in holding[1:]}
    edges |= {time for r in lease.tariff for rate in r.rates for time in rate[1:] if time}
    cost = Fraction()
    for start, end in pairwise(sorted({min(time, until) for time in edges})):
        held = [placement for placement, since, to in holdings if since <= start < to]
        amounts = total(placement.amounts for placement in held)
        amounts[NODE] = len({node for placement in held for node in placement.nodes})
        models = {type_: total(p.models.get(type_, {}) for p in held) for type_ in amounts}
        for resource, amount in lease.tariff.divide(with_billing(amounts), models):
            unit_hours = Fraction(amount * (end - start), unit_of(resource.type) * HOUR)
            cost += unit_hours * (resource.rate_at(start) or 0)
    return cost
