"""The leases that a change of the trees has left over quota."""

from collections import defaultdict
from itertools import chain
from typing import NamedTuple

from tenure.authority.writing import Writing
from tenure.core.amounts import describe
from tenure.core.leases.quota import claim_of
from tenure.core.leases.tallies import QuotaTally
from tenure.core.placement import FOREVER
from tenure.core.quota.claim import Claim
from tenure.core.quota.node import Node
from tenure.core.quota.use import Use
from tenure.core.wording import some_of

_MOST_LEASES_NAMED = 10


class OverQuota(NamedTuple):
    leases: list[str]
    warnings: list[str]


def over_quota(tx: Writing, since: int = 0) -> OverQuota:
    """The leases that are, or will be, over a max or stuck in others' guarantees; and strays."""
    use, since = tx.tally(QuotaTally).use, max(since, tx.now)
    holders: defaultdict[tuple[Node, str | None], list[str]] = defaultdict(list)
    squatters: defaultdict[tuple[Node, str], list[str]] = defaultdict(list)
    for lease in sorted(tx.index.leases.values(), key=lambda lease: lease.serial):
        claim = claim_of(lease)
        start = max(claim.start, since)
        for leaf in use.forest.leaves(claim.under) if start < claim.end else ():
            if use.forest.is_stray(leaf):
                holders[leaf, None].append(lease.id)
            for node, type_ in ((n, t) for n in leaf.path for t in n.max if t in claim.amounts):
                gauge = use.loads.gauge(node, type_)
                if gauge.line.exceeds(node.max[type_] - gauge.idle, start, claim.end):
                    holders[node, type_].append(lease.id)
                elif _sits_in_a_guarantee(use, claim, leaf, node, type_, start):
                    squatters[leaf, type_].append(lease.id)
    states = [
        (node, f"holds {type_} that is guaranteed to others, and cannot be evicted", ids)
        for (node, type_), ids in squatters.items()
    ]
    for (node, short), ids in holders.items():
        if short:
            gauge = use.loads.gauge(node, short)
            load, limit = gauge.idle + gauge.line.peak(since, FOREVER), node.max[short]
            state = (
                f"is over its max of {short}: {describe(short, load)} > {describe(short, limit)}"
            )
        else:
            state = "is no longer a leaf, and guarantees nothing"
        states.append((node, state, ids))
    warnings = [
        f"{node} {state}. Leases in it: {some_of(ids, _MOST_LEASES_NAMED)}."
        for node, state, ids in states
    ]
    return OverQuota(list(dict.fromkeys(chain(*holders.values(), *squatters.values()))), warnings)


def _sits_in_a_guarantee(
    use: Use, claim: Claim, leaf: Node, node: Node, type_: str, start: int
) -> bool:
    own, above = use.pinned.gauge(leaf, type_), use.pinned.gauge(node, type_)
    return (
        not (claim.preemptable or claim.beyond_quota)
        and own.line.exceeds(leaf.guaranteed.get(type_, 0), start, claim.end)
        and above.line.exceeds(node.max[type_] - above.idle, start, claim.end)
    )
