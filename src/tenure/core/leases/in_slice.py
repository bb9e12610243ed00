"""A lease's place in a slice."""

from msgspec import Struct


class InSlice(Struct, frozen=True, omit_defaults=True):
    slice_id: str
    name: str
    # Of a network: the name and the lease of each machine that it joins, and so depends on.
    machines: dict[str, str] = {}
