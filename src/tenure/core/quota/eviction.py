"""One plan that makes room for a newcomer, in every tree and on the machines."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from tenure.core.quota.candidates import Candidates, Lack, Victim, expendability
from tenure.core.quota.claim import Claim
from tenure.core.quota.forest import walk
from tenure.core.quota.node import Node
from tenure.core.quota.use import Use


class Machines(Protocol):
    """The hardware on which one newcomer must fit."""

    def try_out(self) -> tuple[Claim, Collection[str]]:
        """What it would claim if it were placed now, and the types for which there is no room."""

    def is_in_the_way(self, claim: Claim) -> bool: ...

    def vacate(self, claim: Claim) -> None: ...

    def restore(self, claim: Claim) -> None: ...


def plan_evictions(use: Use, claim: Claim, machines: Machines | None = None) -> list[Victim] | None:
    """Who must go, in order; or None if it cannot be done. Either way nothing is changed."""
    plan = _Plan(use, claim, machines)
    try:
        return plan.spare(victims) if (victims := plan.choose()) else victims
    finally:
        plan.put_all_back()


@contextmanager
def without(use: Use, claims: Iterable[Claim], machines: Machines) -> Iterator[None]:
    """For as long as this lasts, it is as if these had been evicted."""
    absent = _Absent(use, machines)
    try:
        for claim in claims:
            absent.take_out(claim)
        yield
    finally:
        absent.put_all_back()


def plan_trim(use: Use, now: int) -> list[tuple[Claim, Node, str]]:
    """Who must go for each node to be within its max, each with that node and type."""
    trimmed: list[tuple[Claim, Node, str]] = []
    for tree, root in use.forest.roots.items():
        for node in sorted(walk(root), key=lambda node: (-len(node.path), node.name)):
            for type_, limit in sorted(node.max.items()):
                while use.loads.load(node, type_, now) > limit and (
                    claim := min(
                        _borrowers(use, tree, node, type_, now), key=expendability, default=None
                    )
                ):
                    use.remove(claim)
                    trimmed.append((claim, node, type_))
    for claim, _, _ in trimmed:
        use.add(claim)
    return trimmed


def _borrowers(use: Use, tree: str, node: Node, type_: str, now: int) -> Iterator[Claim]:
    for leaf, claims in use.preemptable[tree].items():
        if (
            leaf
            and node in leaf.path
            and use.loads.load(leaf, type_, now) > leaf.guaranteed.get(type_, 0)
        ):
            yield from (c for c in claims.values() if type_ in c.amounts and c.start <= now < c.end)


class _Absent:
    """Works on use and the machines themselves, for a copy would cost as much as all the leases."""

    def __init__(self, use: Use, machines: Machines | None) -> None:
        self._use = use
        self._machines = machines
        self._out: dict[str, Claim] = {}

    def take_out(self, claim: Claim) -> None:
        self._out[claim.id] = claim
        self._use.remove(claim)
        if self._machines:
            self._machines.vacate(claim)

    def put_back(self, claim: Claim) -> None:
        del self._out[claim.id]
        self._use.add(claim)
        if self._machines:
            self._machines.restore(claim)

    def put_all_back(self) -> None:
        for claim in list(self._out.values()):
            self.put_back(claim)


class _Plan(_Absent):
    def __init__(self, use: Use, claim: Claim, machines: Machines | None) -> None:
        super().__init__(use, machines)
        self._claim = claim

    def choose(self) -> list[Victim] | None:
        victims = []
        while candidates := self._candidates():
            if not (victim := candidates.best()):
                return None
            self.take_out(victim.claim)
            victims.append(victim)
        return victims

    def spare(self, victims: list[Victim]) -> list[Victim]:
        needed: list[Victim] = []
        for victim in reversed(victims):
            self.put_back(victim.claim)
            if self._candidates() or (replayed := self._replay(needed)) is None:
                self.take_out(victim.claim)
                needed.insert(0, victim)
            else:
                needed = replayed
        return needed

    def _replay(self, victims: list[Victim]) -> list[Victim] | None:
        """Each judged again in its turn; None if one is no longer a candidate."""
        for victim in victims:
            self.put_back(victim.claim)
        judged = []
        for victim in victims:
            if (candidates := self._candidates()) and (again := candidates.judge(victim.claim)):
                judged.append(again)
            self.take_out(victim.claim)
        return judged if len(judged) == len(victims) else None

    def _candidates(self) -> Candidates | None:
        """None if the newcomer fits."""
        claim, types = self._machines.try_out() if self._machines else (self._claim, ())
        lacks = [*self._quota_lacks(claim), *self._hardware_lacks(claim, types)]
        return Candidates(self._use, claim, lacks) if lacks else None

    def _quota_lacks(self, claim: Claim) -> Iterator[Lack]:
        shortages = self._use.loads.shortages(claim)

        def is_open_then(other: Claim) -> bool:
            return other.start <= shortages[0].time < other.end

        for leaf, gauge, time, _ in shortages:
            yield Lack(leaf, gauge.node, gauge.type, is_open_then, time)

    def _hardware_lacks(self, claim: Claim, types: Collection[str]) -> Iterator[Lack]:
        """Full hardware is a shortage at each root."""
        if not self._machines:
            return
        forest, is_in_the_way = self._use.forest, self._machines.is_in_the_way
        for leaf in forest.leaves(claim.under):
            # Everyone borrows what a tree does not mention, which must not void a guarantee.
            for type_ in [t for t in types if t in forest.types[leaf.tree]] or types:
                yield Lack(leaf, leaf.root, type_, is_in_the_way, claim.start)
        if not claim.under:
            yield from (Lack(None, None, type_, is_in_the_way, claim.start) for type_ in types)
