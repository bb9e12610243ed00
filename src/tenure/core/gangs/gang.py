"""What a lease knows of the pods that it is for."""

from collections.abc import Iterable
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from tenure.core.placement.placement import AmountPairs


class Slot(Struct, frozen=True, omit_defaults=True, gc=False):
    """Room for one pod. With no pod in it, or one that has finished, it is a placeholder."""

    amounts: AmountPairs
    role: str = ""
    # Empty while the lease waits.
    node: str = ""
    # The pod's UID.
    pod: str = ""


class Gang(Struct, frozen=True, kw_only=True, omit_defaults=True):
    # Unique on its cluster. It has a UID in it wherever there is one, so a name can be used again.
    key: str
    # Such as `Job ocean/train`.
    owner: str
    namespace: str
    slots: tuple[Slot, ...]
    # How long it may take to fill, and when that is over. The deadline is set at admission.
    timeout: int
    deadline: int = 0
    # As its declaration says.
    is_soft: bool = False
    starts_by_role: bool = False
    # The seconds that its pods take to stop.
    notice: int = 0
    may_preempt: bool = True
    # It was found running, so its nodes may have more on them than fits.
    is_adopted: bool = False

    def admitted(self, nodes: Iterable[str], start: int) -> Self:
        slots = (replace(slot, node=node) for slot, node in zip(self.slots, nodes, strict=True))
        return replace(self, slots=tuple(slots), deadline=start + self.timeout)

    @property
    def can_start(self) -> bool:
        """Whether enough of its pods exist for them to be bound."""
        unfilled = {slot.role for slot in self.slots if not slot.pod}
        is_any_role_full = any(slot.role not in unfilled for slot in self.slots)
        return not unfilled or (self.starts_by_role and is_any_role_full)
