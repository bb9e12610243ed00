"""How a lease fares against others: its priority, its place in the queue, and its eviction."""

from msgspec import Struct

from tenure.core.leases.want import Want


class Queued(Struct, frozen=True):
    """A lease that asked to wait, for its first start and after any eviction."""

    want: Want
    arrival: int
    # What is still owed to it. While it runs, that is only what an eviction has cut off.
    duration: int


class Eviction(Struct, frozen=True):
    """Its term has been cut short, and it will end as `preempted`."""

    # None if it was trimmed, or was granted only until a later lease needs its room.
    by: str | None


class LeasePolicy(Struct, frozen=True, omit_defaults=True):
    # The name under which `user_max` counts it.
    user: str | None = None
    priority: int = 0
    is_preemptable: bool = False
    is_beyond_quota: bool = False
    # The booking rules from which an administrator has freed it.
    waived: tuple[str, ...] = ()
    # The journal entry that last granted it, if it is preemptable.
    admitted: int = 0
    displaced_by: frozenset[str] = frozenset()
    # Those whom it evicted.
    preempts: tuple[str, ...] = ()
    queued: Queued | None = None
    eviction: Eviction | None = None
