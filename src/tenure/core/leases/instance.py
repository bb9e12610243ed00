"""What a handler has made of a lease, and what it is still to be asked."""

from collections import Counter
from enum import StrEnum
from typing import Any, Self

import msgspec
from msgspec import Struct

from tenure.core.placement import Placement
from tenure.core.placement.placement import AmountPairs, Share


class Phase(StrEnum):
    ABSENT = "absent"
    # From here on, some of it may exist.
    CREATING = "creating"
    PRESENT = "present"
    # It could not be created, and what the attempts left is being deleted.
    DISCARDING = "discarding"
    # It could not be deleted, so its nodes are quarantined.
    STUCK = "stuck"


class Action(Struct, frozen=True):
    name: str
    arguments: dict[str, str]


class Instance(Struct, frozen=True, omit_defaults=True):
    phase: Phase = Phase.ABSENT
    # The hardware that the handler last gave it, or is creating it on.
    applied: Placement | None = None
    # During a modify that was asked for, the new shape. The lease holds the old one too meanwhile.
    wanted: Placement | None = None
    # What a pending modify was to provide before its hardware changed. Any of that may be there.
    overtaken: Placement | None = None
    action: Action | None = None
    outputs: dict[str, str] = msgspec.field(default_factory=dict)
    # Why the last thing that was asked of the handler failed.
    error: str | None = None
    # Each set of nodes on which it could not be created.
    failed_on: tuple[tuple[str, ...], ...] = ()

    @property
    def may_exist(self) -> bool:
        return self.phase is not Phase.ABSENT

    @property
    def may_undo(self) -> bool:
        """Once its hardware has changed, a modify has no old shape to go back to."""
        return self.wanted is not None and self.overtaken is None

    def pending(self, held: Placement, *, must_go: bool) -> str | None:
        """Which handler a lease that holds this is waiting for, once it has an instance."""
        is_misplaced = self.phase is Phase.CREATING and self.applied != held
        if must_go or is_misplaced or self.phase is Phase.DISCARDING:
            return "delete"
        if self.phase is Phase.CREATING:
            return "create"
        if self.wanted is not None or self.overtaken is not None or self.applied != held:
            return "modify"
        return self.action.name if self.action else None

    def to_document(self) -> dict[str, Any] | None:
        if self == NO_INSTANCE:
            return None
        document: dict[str, Any] = msgspec.to_builtins(self, enc_hook=Placement.to_document)
        return document

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        return msgspec.convert(document, cls, dec_hook=lambda _, d: Placement.from_document(d))


NO_INSTANCE = Instance()


def spanning(*placements: Placement | None) -> Placement:
    """All that any of them has. The graph cannot tell, since it may no longer have the node."""
    shares: dict[str, Share] = {}
    for placement in filter(None, placements):
        for key, share in placement.shares.items():
            shares[key] = _spanning(shares.get(key, share), share)
    return Placement(shares)


def _spanning(one: Share, other: Share) -> Share:
    if one == other or one.parts is None:
        return one
    if other.parts is None:
        return other
    devices = tuple(dict.fromkeys(one.devices + other.devices))
    return Share(_most(one.amounts, other.amounts), _most(one.parts, other.parts), devices=devices)


def _most(one: AmountPairs, other: AmountPairs) -> AmountPairs:
    return tuple(sorted((Counter(dict(one)) | Counter(dict(other))).items()))
