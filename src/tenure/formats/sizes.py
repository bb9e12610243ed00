"""Amounts as people write them: `128GiB`, `1.5` CPUs, `4` GPUs."""

import re
from decimal import Decimal
from fractions import Fraction

from tenure.core.amounts import CPU, DISK, MEMORY, MILLI
from tenure.core.refusal import invalid, quoted

MAX_AMOUNT = (1 << 63) - 1

_PREFIXES = list(enumerate("KMGTPE", 1))
_WRITTEN_UNITS = (
    {"B": 1}
    | {f"{letter}iB": 1024**power for power, letter in _PREFIXES}
    | {f"{letter}B": 1000**power for power, letter in _PREFIXES}
)
_UNITS = {unit.lower(): size for unit, size in _WRITTEN_UNITS.items()} | {
    f"{letter.lower()}{i}": 1024**power for power, letter in _PREFIXES for i in ("", "i")
}
_QUANTITY = re.compile(r"([0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})\s*([A-Za-z]*)")


def parse_size(value: object) -> int:
    """Bytes, rounded down. `G`, `Gi` and `GiB` are binary, as in Slurm; `GB` is decimal."""
    number, unit = _quantity(value, "a size, such as 128GiB or 512M")
    if not unit and number:
        raise invalid(f"The size {value} needs a unit: write {value}MiB or {value}GiB.")
    if unit and unit.lower() not in _UNITS:
        raise invalid(f"{quoted(value)} has an unknown unit. Use B, KiB, MiB, GiB, TiB or PiB.")
    return _in_range(int(number * _UNITS.get(unit.lower(), 1)), value)


def format_size(size: int) -> str:
    """The size in the largest unit that gives it exactly."""
    if not size:
        return "0"
    step, unit = max((step, unit) for unit, step in _WRITTEN_UNITS.items() if size % step == 0)
    return f"{size // step}{unit}"


def parse_cpus(value: object) -> int:
    """Thousandths of a CPU, from `2`, `1.5` or `500m`."""
    expected = "a number of CPUs, such as 2, 1.5 or 500m"
    number, unit = _quantity(value, expected)
    if unit not in ("", "m"):
        raise invalid(f"{quoted(value)} is not {expected}.")
    thousandths = number if unit else number * MILLI
    if thousandths.denominator != 1:
        raise invalid(f"{quoted(value)} is finer than a thousandth of a CPU.")
    return _in_range(int(thousandths), value)


def parse_count(value: object) -> int:
    expected = "a whole number, 0 or more"
    number, unit = _quantity(value, expected)
    if unit or number.denominator != 1:
        raise invalid(f"{quoted(value)} is not {expected}.")
    return _in_range(int(number), value)


def parse_amount(type_: str, value: object) -> int:
    """An amount of any type, as a site file writes it."""
    if type_ == CPU:
        return parse_cpus(value)
    return parse_size(value) if type_ in (MEMORY, DISK) else parse_count(value)


def format_amount(type_: str, amount: int) -> int | str:
    """What `parse_amount` reads back exactly: a whole number where it can be, and else text."""
    if type_ == CPU:
        whole, rest = divmod(amount, MILLI)
        return f"{whole}.{rest:03}".rstrip("0") if rest else whole
    return format_size(amount) if type_ in (MEMORY, DISK) and amount else amount


def _quantity(value: object, expected: str) -> tuple[Fraction, str]:
    match = _QUANTITY.fullmatch(str(value).strip())
    if not match:
        raise invalid(f"{quoted(value)} is not {expected}.")
    return Fraction(Decimal(match[1])), match[2]


def _in_range(amount: int, value: object) -> int:
    if amount > MAX_AMOUNT:
        raise invalid(f"{quoted(value)} is too large.")
    return amount
