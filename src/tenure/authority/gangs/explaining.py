"""Why waiting leases wait, for their pods to show."""

from collections.abc import Hashable, Iterable

from tenure.authority.leases.explaining import reasons_for
from tenure.authority.reading import Caller
from tenure.authority.writing import Writing
from tenure.core.leases.tallies import QueueTally
from tenure.core.refusal import Refusal

# Whoever can read the pod reads this, so it names no other project's lease.
_ANYONE = Caller("(anyone)", None, False)


def why_waiting(tx: Writing, ids: Iterable[str]) -> dict[str, list[Refusal]]:
    queue = tx.tally(QueueTally).queue
    tx.caller = _ANYONE
    by_kind: dict[Hashable, list[Refusal]] = {}
    reasons = {}
    for waiter in (queue[id_] for id_ in ids if id_ in queue):
        if (kind := (waiter.place, waiter.kind)) not in by_kind:
            by_kind[kind] = list(reasons_for(tx, waiter))
        reasons[waiter.id] = by_kind[kind]
    return reasons
