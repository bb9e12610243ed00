"""One node of a quota tree, with its defaults worked out."""

from collections.abc import Mapping
from enum import IntEnum
from fractions import Fraction
from typing import Any

from tenure.core.amounts import Amounts, total
from tenure.core.refusal import invalid, quoted, suggestion

# A node as it is stored and sent, with amounts and seconds as integers.
Entry = Mapping[str, Any]

# In `user_max`, every user who has no entry of their own.
ANYONE = "*"


class Ground(IntEnum):
    """Why one lease may evict another, the strongest first."""

    RECLAIM = 1
    FAIR = 2
    OUTRANK = 3
    PRIORITY = 4

    def __str__(self) -> str:
        return self.name.lower()


GROUNDS = {str(ground): ground for ground in Ground}
USUAL_GROUNDS = frozenset({Ground.RECLAIM, Ground.PRIORITY})


class Node:
    def __init__(self, tree: str, entry: Entry, parent: "Node | None") -> None:
        self.tree = tree
        self.name: str = entry["name"]
        self.parent = parent
        #: This node, and then its ancestors.
        self.path: tuple[Node, ...] = (self, *parent.path) if parent else (self,)
        self.max: Amounts = entry.get("max", {})
        self.user_max: Mapping[str, Amounts] = entry.get("user_max", {})
        self.weight = Fraction(str(entry["weight"])) if "weight" in entry else Fraction(1)
        self.fence: bool = entry.get("fence", False)
        self.patience: int | None = entry.get("patience")
        self.fair_order: bool = entry.get("fair_order", False)
        self.priority_offset: int = entry.get("priority_offset", 0)
        self.grounds: frozenset[Ground] = parent.grounds if parent else USUAL_GROUNDS
        if "preempt" in entry:
            self.grounds = frozenset(map(self._ground, entry["preempt"]))
        self.children = [Node(tree, child, self) for child in entry.get("children", ())]
        self.promised = total(child.guaranteed for child in self.children)
        self.guaranteed: Amounts = {
            **{type_: min(n, self.max.get(type_, n)) for type_, n in self.promised.items()},
            **entry.get("guaranteed", {}),
        }
        lend: Amounts = entry.get("lend", {})
        #: The part of the guarantee that it never lends.
        self.kept: Amounts = {t: self.guaranteed.get(t, 0) - n for t, n in lend.items()}
        self._check(entry, lend)

    def __str__(self) -> str:
        return f"{self.tree}/{self.name}"

    __repr__ = __str__

    @property
    def root(self) -> "Node":
        return self.path[-1]

    def limits_of(self, user: str) -> Amounts:
        return self.user_max.get(user, self.user_max.get(ANYONE, {}))

    def _ground(self, word: str) -> Ground:
        if word not in GROUNDS:
            raise invalid(
                f"The quota node {self} preempts on {quoted(word)}, which is not one of "
                f"{', '.join(GROUNDS)}.{suggestion(word, GROUNDS)}"
            )
        return GROUNDS[word]

    def _check(self, entry: Entry, lend: Amounts) -> None:
        subject = f"The quota node {self}"
        numbers: list[int] = [self.weight.numerator, self.patience or 0, entry.get("grace", 0)]
        for amounts in (self.guaranteed, self.max, lend, *self.user_max.values()):
            numbers += amounts.values()
        if min(numbers) < 0:
            raise invalid(f"{subject} has a negative number.")
        for type_, guaranteed in self.guaranteed.items():
            if guaranteed > self.max.get(type_, guaranteed):
                raise invalid(f"{subject} is guaranteed more {type_} than its max.")
        for type_, kept in self.kept.items():
            if kept < 0:
                raise invalid(f"{subject} lends more {type_} than it is guaranteed.")
        if {Ground.FAIR, Ground.OUTRANK} <= self.grounds:
            raise invalid(f"{subject} preempts on both fair and outrank, which undo each other.")
        for key in ("default", "grace"):
            if self.parent and key in entry:
                raise invalid(f"Only a tree's root has a {key}, and {self} is not one.")
