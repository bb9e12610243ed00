"""Amounts are integers by type: CPU in thousandths, memory and disk in bytes, the rest in units."""

from collections.abc import Iterable, Mapping
from decimal import Decimal

Amounts = Mapping[str, int]

CPU = "cpu"
MEMORY = "memory"
DISK = "disk"
GPU = "gpu"
# A Kubernetes node has room for so many, whatever their size.
PODS = "pods"
# Charged and limited like the others, though no vertex holds an amount of them.
NODE = "node"
BILLING = "billing"

MILLI = 1000
MIB = 1 << 20
GIB = 1 << 30

_UNITS = {CPU: MILLI, MEMORY: GIB, DISK: GIB}
_OTHER_SPELLINGS = {
    "cpus": CPU,
    "core": CPU,
    "cores": CPU,
    "gpus": GPU,
    "mem": MEMORY,
    "nodes": NODE,
}


def canonical_type(written: str) -> str:
    """The type that people and Slurm mean by `CPUs`, `mem` or `gres/gpu`."""
    type_ = written.strip().lower().removeprefix("gres/")
    return _OTHER_SPELLINGS.get(type_, type_)


def unit_of(type_: str) -> int:
    """The amount that people count as one, and that a rate prices: a CPU, a GiB, a device."""
    return _UNITS.get(type_, 1)


def in_units(type_: str, amount: int) -> int | float:
    whole, rest = divmod(amount, unit_of(type_))
    return amount / unit_of(type_) if rest else whole


def all_in_units(amounts: Amounts) -> dict[str, int | float]:
    return {type_: in_units(type_, amount) for type_, amount in amounts.items()}


def describe(type_: str, amount: int) -> str:
    """The amount as people write it: `1.5`, or `512 GiB`."""
    number = f"{round(Decimal(amount) / unit_of(type_), 3).normalize():f}"
    return f"{number} GiB" if unit_of(type_) == GIB else number


def total(parts: Iterable[Amounts]) -> dict[str, int]:
    summed: dict[str, int] = {}
    for part in parts:
        for type_, amount in part.items():
            summed[type_] = summed.get(type_, 0) + amount
    return summed
