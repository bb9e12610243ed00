"""Quantities, where `G` is decimal and `Gi` binary, and the resources that they are of."""

import re
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from math import ceil

from tenure.core.amounts import CPU, DISK, GPU, MILLI, canonical_type
from tenure.core.refusal import invalid, quoted

Quantities = Mapping[str, str | int | float]

_QUANTITY = re.compile(
    r"\+?([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})([KMGTPE]i|[numkMGTPE]?|[eE][-+]?[0-9]{1,2})"
)
_FACTORS: dict[str, int | Fraction] = {
    "": 1,
    **{letter: Fraction(1, 1000**power) for power, letter in enumerate("mun", 1)},
    **{letter: 1000**power for power, letter in enumerate("kMGTPE", 1)},
    **{f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)},
}
_TYPES = {"vcore": CPU, "ephemeral-storage": DISK, "nvidia.com/gpu": GPU, "amd.com/gpu": GPU}
# More than any node has, and little enough that the ledger can hold its price.
_MOST_BYTES = 1 << 52
_MOST_UNITS = 10**6


def parse_quantity(text: str) -> Fraction:
    if not (match := _QUANTITY.fullmatch(text.strip())):
        raise invalid(f"{quoted(text)} is not a quantity, such as 2, 500m or 4Gi.")
    number, suffix = match.groups()
    return Fraction(Decimal(number)) * (_FACTORS.get(suffix) or Fraction(Decimal(f"1{suffix}")))


@lru_cache(maxsize=256)
def type_of(resource: str) -> str:
    return _TYPES.get(resource) or canonical_type(resource)


def amounts_of(quantities: Quantities) -> dict[str, int]:
    """By the resource's own name, rounded up."""
    return {name: _amount(name, quantity) for name, quantity in quantities.items()}


def tally_of(amounts: Mapping[str, int]) -> tuple[tuple[str, int], ...]:
    """By type, without what there is none of."""
    by_type: dict[str, int] = {}
    for name, amount in amounts.items():
        by_type[type_of(name)] = by_type.get(type_of(name), 0) + amount
    return tuple(sorted(item for item in by_type.items() if item[1]))


def gpu_names(amounts: Mapping[str, int]) -> tuple[str, ...]:
    return tuple(sorted(name for name, n in amounts.items() if n and type_of(name) == GPU))


@lru_cache(maxsize=4096)
def _amount(resource: str, quantity: str | int | float) -> int:
    type_, value = type_of(resource), parse_quantity(str(quantity))
    if type_ == CPU:
        return min(ceil(value * MILLI), _MOST_UNITS * MILLI)
    return min(ceil(value), _MOST_UNITS if type_ == GPU else _MOST_BYTES)
