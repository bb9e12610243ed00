"""A lease as the quota forest sees it."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct

from tenure.core.amounts import Amounts
from tenure.core.placement.timeline import FOREVER
from tenure.core.quota.forest import LEASES, Forest, Under
from tenure.core.quota.node import Node


class Claim(Struct, frozen=True, kw_only=True):
    id: str
    under: Under
    # As `claimed` gives them.
    amounts: Amounts
    start: int = 0
    end: int = FOREVER
    user: str | None = None
    priority: int = 0
    preemptable: bool = False
    # It may sit in others' guarantees even if it is not preemptable.
    beyond_quota: bool = False
    # It is for pods, which were promised no term.
    is_open_ended: bool = False
    # It is a booking for later, to which those give way.
    is_ahead: bool = False
    # It is being cleared already, so evicting it would gain nothing.
    is_leaving: bool = False
    # Greater for a lease admitted later.
    admitted: int = 0
    # Those that evicted it, and that evicted them. It never evicts any of these.
    displaced_by: frozenset[str] = frozenset()


def claimed(amounts: Amounts) -> dict[str, int]:
    return {type_: amount for type_, amount in amounts.items() if amount} | {LEASES: 1}


def recount(forest: Forest, claims: Iterable[Claim]) -> defaultdict[Node, Counter[str]]:
    """The sum of the claims beneath each node."""
    by_leaf: defaultdict[Node, Counter[str]] = defaultdict(Counter)
    for claim in claims:
        for leaf in forest.leaves(claim.under):
            by_leaf[leaf].update(claim.amounts)
    used: defaultdict[Node, Counter[str]] = defaultdict(Counter)
    for leaf, amounts in by_leaf.items():
        for node in leaf.path:
            used[node].update(amounts)
    return used
