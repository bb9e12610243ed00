"""A calendar and a ledger that try every possibility. They share no code with Tenure.

Times are seconds. Amounts are exact fractions of CPUs, GiB, GPUs and service units.
"""

from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations, pairwise, product
from math import floor
from typing import NamedTuple

HOUR = 3600
TYPES = ("cpu", "memory", "gpu")
_PLAIN = {"cpu": 4, "memory": 8}
NODES = {
    "n1": _PLAIN,
    "n2": _PLAIN,
    "n3": _PLAIN,
    "g1": {"cpu": 4, "memory": 16, "gpu0": 1, "gpu1": 1},
}


class Holding(NamedTuple):
    # Amounts by (node, pool), where a pool is `cpu`, `memory` or one GPU.
    parts: dict
    start: int
    end: int


class Shape(NamedTuple):
    nodes: int
    # Amounts by type on each node; empty for whole nodes.
    each: dict
    on: tuple = ()


class Rate(NamedTuple):
    per_hour: Fraction
    start: int
    end: int | None


@dataclass
class Allocation:
    granted: Fraction
    end: int | None = None
    # By type; absent or 0 is no limit.
    at_once: dict = field(default_factory=dict)
    minutes: dict = field(default_factory=dict)


@dataclass
class Lease:
    allocation: str
    rates: dict
    start: int
    holding: Holding
    past: list = field(default_factory=list)
    is_released: bool = False

    @property
    def end(self):
        return self.holding.end

    @property
    def holdings(self):
        return [*self.past, self.holding]

    def state(self, now):
        if self.is_released or self.end <= now:
            return "ended"
        return "reserved" if now < self.start else "active"

    def cost(self, until):
        return sum(cost_of(holding, self.rates, until) for holding in self.holdings)

    def charged(self, now):
        return to_millionths(self.cost(now))

    @property
    def price(self):
        return self.charged(self.end)

    def hold_instead(self, parts, now):
        since = max(now, self.start)
        self.past.append(self.holding._replace(end=since))
        self.holding = Holding(parts, since, self.end)

    def release(self, now):
        self.holding = self.holding._replace(end=max(now, self.start))
        self.is_released = True


def to_millionths(amount):
    return Fraction(floor(amount * 10**6), 10**6)


def type_of(pool):
    return pool.rstrip("01")


def by_type(parts):
    amounts = Counter()
    for (_, pool), amount in parts.items():
        amounts[type_of(pool)] += amount
    return amounts


def nodes_of(parts):
    return {node for node, _ in parts}


def rate_at(rates, time):
    """The latest start wins, and among equal starts the one set last."""
    winner = None
    for rate in rates:
        in_force = rate.start <= time and (rate.end is None or time < rate.end)
        if in_force and (winner is None or rate.start >= winner.start):
            winner = rate
    return winner.per_hour if winner else 0


def cost_of(holding, rates, until):
    start, end = holding.start, min(holding.end, until)
    cost = Fraction()
    for type_, amount in by_type(holding.parts).items():
        edges = {start, end} | {t for rate in rates[type_] for t in (rate.start, rate.end) if t}
        for first, last in pairwise(sorted(t for t in edges if start <= t <= end)):
            cost += amount * rate_at(rates[type_], first) * Fraction(last - first, HOUR)
    return cost


def choices(shape):
    """Every way to give the shape on an empty cluster."""
    for nodes in combinations(shape.on or NODES, shape.nodes):
        for ways in product(*(_ways_on(node, shape.each) for node in nodes)):
            yield {part: amount for way in ways for part, amount in way.items()}


def _ways_on(node, each):
    pools = NODES[node]
    if not each:
        return [{(node, pool): size for pool, size in pools.items()}]
    divided = {(node, type_): amount for type_, amount in each.items() if type_ != "gpu"}
    if any(amount > pools[pool] for (_, pool), amount in divided.items()):
        return []
    gpus = [(node, pool) for pool in pools if type_of(pool) == "gpu"]
    return [divided | dict.fromkeys(some, 1) for some in combinations(gpus, each.get("gpu", 0))]


@dataclass
class Model:
    now: int
    allocations: dict
    rates: dict
    # By quota node and type. `root` is over every allocation; each has a leaf of its own name.
    quota: dict
    leases: dict = field(default_factory=dict)

    def new_lease(self, allocation, holding):
        known = {type_: list(rates) for type_, rates in self.rates.items()}
        return Lease(allocation, known, holding.start, holding)

    def charged(self, allocation):
        return sum(lease.charged(self.now) for lease in self._leases_of(allocation))

    def held(self, allocation):
        return sum(lease.price for lease in self._leases_of(allocation)) - self.charged(allocation)

    def available(self, allocation):
        granted = self.allocations[allocation].granted
        return granted - self.charged(allocation) - self.held(allocation)

    def objections(self, allocation, more, lease=None):
        """The code of every rule that forbids holding more, in a new lease or the one given."""
        limits, asked = self.allocations[allocation], by_type(more.parts)
        own = self._leases_of(allocation)
        broken = {
            "term": limits.end is not None and more.end > limits.end,
            "busy": self._overbooks(more),
            "grant": self._exceeds(limits.at_once, own, more)
            or any(self._lacks_minutes(limits.minutes.get(t), t, own, more) for t in asked),
            "quota": self._exceeds(self.quota[allocation], own, more)
            or self._exceeds(self.quota["root"], self.leases.values(), more),
            "budget": self._overspends(allocation, more, lease),
        }
        return {code for code, is_broken in broken.items() if is_broken}

    def verdicts(self, allocation, shape, start, end, lease=None):
        """The objections to each way of giving the shape."""
        return [
            self.objections(allocation, Holding(parts, start, end), lease)
            for parts in choices(shape)
        ]

    def allows(self, allocation, shape, start, end, lease=None):
        return set() in self.verdicts(allocation, shape, start, end, lease)

    def starts(self, not_before):
        """Room appears only where a holding ends."""
        ends = {held.end for lease in self.leases.values() for held in lease.holdings}
        return sorted({not_before} | {end for end in ends if end > not_before})

    def earliest(self, allocation, shape, not_before, duration):
        for start in self.starts(not_before):
            if self.allows(allocation, shape, start, start + duration):
                return start
        return None

    def prices_change_after(self, time):
        edges = (t for rates in self.rates.values() for r in rates for t in (r.start, r.end) if t)
        return any(edge > time for edge in edges)

    def _leases_of(self, allocation):
        return [lease for lease in self.leases.values() if lease.allocation == allocation]

    def _overbooks(self, more):
        return any(
            use[node, pool] + amount > NODES[node][pool]
            for use in _uses(self.leases.values(), more)
            for (node, pool), amount in more.parts.items()
        )

    def _exceeds(self, limits, leases, more):
        return any(
            by_type(use)[type_] + amount > limits[type_]
            for type_, amount in by_type(more.parts).items()
            if limits.get(type_)
            for use in _uses(leases, more)
        )

    def _lacks_minutes(self, limit, type_, leases, more):
        holdings = [more, *(held for lease in leases for held in lease.holdings)]
        seconds = (by_type(parts)[type_] * (end - start) for parts, start, end in holdings)
        return bool(limit) and sum(seconds) > limit * 60

    def _overspends(self, allocation, more, lease):
        rates, so_far = (lease.rates, lease.cost(lease.end)) if lease else (self.rates, 0)
        price = to_millionths(so_far + cost_of(more, rates, more.end)) - to_millionths(so_far)
        is_spent = self.charged(allocation) >= self.allocations[allocation].granted
        return is_spent or (price > 0 and price > self.available(allocation))


def _uses(leases, during):
    """What the leases hold together, at each moment of a term at which that can have risen."""
    holdings = [
        held
        for lease in leases
        for held in lease.holdings
        if max(held.start, during.start) < min(held.end, during.end)
    ]
    for time in {during.start} | {max(held.start, during.start) for held in holdings}:
        use = Counter()
        for held in holdings:
            if held.start <= time < held.end:
                use.update(held.parts)
        yield use
