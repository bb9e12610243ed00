"""Pools of labels: VLAN tags, subnets and addresses. A range is numbered, and never written out."""

import ipaddress
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from msgspec import Struct

from tenure.core.placement import idset
from tenure.core.refusal import invalid, quoted

VLAN, SUBNET, ADDRESS = LABEL_TYPES = ("vlan", "subnet", "address")
FIRST_VLAN, LAST_VLAN = 1, 4094
MAX_POOLS = 10_000
# A placement holds a label under the key `/pools/POOL/VALUE`.
POOLS_PATH = "/pools/"

Block = ipaddress.IPv4Network | ipaddress.IPv6Network

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,127}")
_USUAL_PREFIXES = {4: 24, 6: 64}
# The first address of a block names it, and the second is its gateway's.
_GATEWAY, _FIRST_HOST = 1, 2


class Label(NamedTuple):
    type: str
    pool: str
    # A subnet or an address has its prefix: `10.0.1.0/24`, `192.0.2.2/28`.
    value: str

    @property
    def key(self) -> str:
        return f"{POOLS_PATH}{self.pool}/{self.value}"

    @property
    def gateway(self) -> str | None:
        return None if self.type == VLAN else str(self._block[_GATEWAY])

    def host(self, position: int) -> str | None:
        """Of a subnet, the address for its first machine (0), its second…; None if it is full."""
        block, offset = self._block, _FIRST_HOST + position
        return f"{block[offset]}/{block.prefixlen}" if offset <= _last_host(block) else None

    @property
    def _block(self) -> Block:
        return ipaddress.ip_network(self.value, strict=False)


class Pool(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, dict=True):
    """`range` is tags such as `100-199,300`, or the block that subnets or addresses come from."""

    name: str
    type: Literal["vlan", "subnet", "address"]
    range: str
    # The length of each subnet's prefix.
    prefix: int | None = None
    reserved: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise invalid(f"{quoted(self.name)} cannot name a pool. Use letters, digits and _ . -")
        if self.prefix is not None and self.type != SUBNET:
            raise invalid(f"The pool {self.name} gives no subnets, so it has no prefix.")
        if self.size < 1:
            raise invalid(f"The pool {self.name} has no {self.type} to give.")

    @property
    def size(self) -> int:
        return idset.count(self._runs) - len(self._reserved)

    @cached_property
    def block(self) -> Block:
        try:
            return ipaddress.ip_network(self.range)
        except ValueError as error:
            raise invalid(f"The range of the pool {self.name} is no block: {error}.") from None

    @cached_property
    def subnet_prefix(self) -> int:
        block = self.block
        prefix = _USUAL_PREFIXES[block.version] if self.prefix is None else self.prefix
        longest = block.max_prefixlen - 2
        if not block.prefixlen <= prefix <= longest:
            raise invalid(
                f"The pool {self.name} cannot cut /{prefix} subnets from {block}. "
                f"Give a prefix from {block.prefixlen} to {longest}."
            )
        return prefix

    def numbers(self) -> Iterator[int]:
        """Of its labels, the lowest first."""
        every = (number for first, last in self._runs for number in range(first, last + 1))
        return (number for number in every if number not in self._reserved)

    def label(self, number: int) -> Label:
        if self.type == VLAN:
            value = str(number)
        elif self.type == SUBNET:
            value = f"{self.block[number << self._host_bits]}/{self.subnet_prefix}"
        else:
            value = f"{self.block[number]}/{self.block.prefixlen}"
        return Label(self.type, self.name, value)

    def number_of(self, value: str) -> int | None:
        """None if the pool does not give this label. The prefix may be left out."""
        number = self._in_range(value)
        return None if number in self._reserved else number

    @property
    def _host_bits(self) -> int:
        return self.block.max_prefixlen - self.subnet_prefix if self.type == SUBNET else 0

    @cached_property
    def _runs(self) -> idset.Runs:
        if self.type == SUBNET:
            return ((0, (self.block.num_addresses >> self._host_bits) - 1),)
        if self.type == ADDRESS:
            return ((_FIRST_HOST, _last_host(self.block)),)
        runs = sorted(idset.runs(self.range))
        if any(first < FIRST_VLAN or last > LAST_VLAN for first, last in runs):
            raise invalid(f"The pool {self.name} has a tag outside {FIRST_VLAN}-{LAST_VLAN}.")
        if any(earlier[1] >= later[0] for earlier, later in pairwise(runs)):
            raise invalid(f"The pool {self.name} lists a tag twice.")
        return tuple(runs)

    @cached_property
    def _reserved(self) -> frozenset[int | None]:
        numbers = list(map(self._in_range, self.reserved))
        if None in numbers:
            stray = quoted(self.reserved[numbers.index(None)])
            raise invalid(f"The pool {self.name} reserves {stray}, which is no {self.type} of it.")
        return frozenset(numbers)

    def _in_range(self, value: str) -> int | None:
        try:
            number = int(value) if self.type == VLAN else self._place_in_block(value)
        except ValueError:
            return None
        return number if any(first <= number <= last for first, last in self._runs) else None

    def _place_in_block(self, value: str) -> int:
        written, block = ipaddress.ip_interface(value), self.block
        prefix = self.subnet_prefix if self.type == SUBNET else block.prefixlen
        number, rest = divmod(int(written.ip) - int(block.network_address), 1 << self._host_bits)
        has_other_prefix = "/" in value and written.network.prefixlen != prefix
        if rest or has_other_prefix or written.version != block.version:
            raise ValueError(value)
        return number


def pools_by_name(pools: Iterable[Pool]) -> dict[str, Pool]:
    """Tags may repeat, as on two ports. An address in two pools could get two holders."""
    named: dict[str, Pool] = {}
    for pool in pools:
        if pool.name in named:
            raise invalid(f"The pool {pool.name} is listed twice.")
        named[pool.name] = pool
    if len(named) > MAX_POOLS:
        raise invalid(f"A cluster has at most {MAX_POOLS:,} pools.")
    of_blocks = (pool for pool in named.values() if pool.type != VLAN)
    in_order = sorted(of_blocks, key=lambda pool: (pool.block.version, pool.block))
    for one, other in pairwise(in_order):
        if other.block.network_address in one.block:
            raise invalid(f"The pools {one.name} and {other.name} overlap.")
    return named


def _last_host(block: Block) -> int:
    has_broadcast = block.version == 4
    return block.num_addresses - 1 - has_broadcast
