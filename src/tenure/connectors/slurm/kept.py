"""The limits in Tenure's accounts that are the site's own, and so stay as they are.

In an adopted account, those are the ones that it had when it was handed over, until the records
state them; and any on a TRES that the cluster has no resource for. They are remembered, because a
suspension overwrites two of them.
"""

from collections.abc import Container, Mapping
from typing import Any

from tenure.connectors.slurm.values import Key, Limits, Tres
from tenure.connectors.slurm.wanted import Wanted
from tenure.core.amounts import CPU


def found_at_hand_over(present: Limits, wish: Wanted) -> Limits:
    """A suspension that the records call for is taken to be Tenure's."""
    if not (wish.is_suspended and present == present.suspended()):
        return present
    return _unsuspended(present, Limits())


def still_kept(present: Limits, earlier: Limits, wish: Wanted, tenures: Container[str]) -> Limits:
    """`tenures` has each TRES on which a new limit by hand is put back."""

    def own(now: Tres, before: Tres, stated: Container[str]) -> Tres:
        return {
            tres: count
            for tres, count in now.items()
            if tres not in stated and (tres in before or tres not in tenures)
        }

    at_once, minutes, submissions = _unsuspended(present, earlier)
    return Limits(
        own(at_once, earlier.at_once, wish.at_once),
        own(minutes, earlier.minutes, wish.minutes),
        submissions,
    )


def from_documents(documents: Mapping[str, Any]) -> dict[Key, Limits]:
    return {
        Key(account, user, partition): Limits(*limits)
        for account, rows in documents.items()
        for user, partition, *limits in rows
    }


def to_documents(kept: Mapping[Key, Limits]) -> dict[str, Any]:
    documents: dict[str, Any] = {}
    for (account, *place), limits in sorted(kept.items()):
        if limits != Limits():
            row = [*place, dict(limits.at_once), dict(limits.minutes), limits.submissions]
            documents.setdefault(account, []).append(row)
    return documents


def _unsuspended(present: Limits, earlier: Limits) -> Limits:
    at_once = dict(present.at_once)
    if at_once.get(CPU) == 0:
        del at_once[CPU]
        at_once |= {tres: count for tres, count in earlier.at_once.items() if tres == CPU}
    submissions = earlier.submissions if present.is_suspended else present.submissions
    return Limits(at_once, present.minutes, submissions)
