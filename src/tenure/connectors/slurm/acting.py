"""Carrying out changes to accounts, in as few commands as will do."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from tenure.connectors.slurm.commands import Slurm
from tenure.connectors.slurm.running import Failed
from tenure.connectors.slurm.values import AssociationChange, DefaultChange, Key
from tenure.core.batches import batched

# Past this many, one `load` changes accounts sooner than a command for each.
_FEW = 5
_MOST_USERS_NAMED = 500
# After so many failures in a row the fault is not with the items, and the pass gives up.
_MOST_FAILURES = 24

T = TypeVar("T", AssociationChange, DefaultChange)


class Actor:
    def __init__(self, slurm: Slurm, may_act: Callable[[], None]) -> None:
        self._slurm, self._may_act = slurm, may_act
        self._failures_in_a_row = 0
        # What Slurm said, by association or user. Only reading back tells what was done.
        self.complaints: dict[Key | str, str] = {}

    def apply(self, changes: Sequence[AssociationChange | DefaultChange]) -> None:
        """Access is added, then defaults are moved, and only then is access removed."""
        own = [change for change in changes if isinstance(change, AssociationChange)]
        altered = [c for c in own if None not in (c.before, c.after) and c.before != c.after]
        # In a `load`, a change to a user would reach all of their partitions.
        in_bulk = sum(not change.key.user for change in altered) > _FEW
        loaded = [c for c in own if c.before is None]
        loaded += [c for c in altered if in_bulk and not c.key.user]
        self._attempt(self._slurm.load, loaded)
        for alike in _grouped((c for c in own if c.former_parent), _place):
            self._attempt(self._slurm.move, alike)
        for alike in _grouped((c for c in altered if c.key.user or not in_bulk), _all_but_user):
            self._attempt(self._slurm.modify, alike)
        defaults = (change for change in changes if isinstance(change, DefaultChange))
        for users in _grouped(defaults, lambda change: change.after):
            self._attempt(self._set_default, users)
        for alike in _grouped((c for c in own if c.after is None), _place):
            self._attempt(self._slurm.delete, alike)

    def _set_default(self, changes: Sequence[DefaultChange]) -> None:
        self._slurm.set_default_account([change.user for change in changes], changes[0].after)

    def _attempt(self, act: Callable[[Sequence[T]], None], changes: Sequence[T]) -> None:
        """What fails is tried again in halves, so that one bad item does not block the rest."""
        if not changes:
            return
        if self._failures_in_a_row >= _MOST_FAILURES:
            for change in changes:
                self.complaints.setdefault(change[0], "It was not tried, after many failures.")
            return
        self._may_act()
        try:
            act(changes)
            self._failures_in_a_row = 0
        except Failed as failure:
            self._failures_in_a_row += 1
            self.complaints |= {change[0]: str(failure) for change in changes}
            if middle := len(changes) // 2:
                self._attempt(act, changes[:middle])
                self._attempt(act, changes[middle:])


def _all_but_user(change: AssociationChange) -> Hashable:
    return _place(change), repr(change.before), repr(change.after)


def _place(change: AssociationChange) -> Hashable:
    return change.key.account, change.key.partition, bool(change.key.user)


def _grouped(changes: Iterable[T], key: Callable[[T], Hashable]) -> list[Sequence[T]]:
    groups = defaultdict(list)
    for change in changes:
        groups[key(change)].append(change)
    return [batch for group in groups.values() for batch in batched(group, _MOST_USERS_NAMED)]
