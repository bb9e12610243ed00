"""Service units (SU) are integer millionths, never floats."""

import re
from decimal import Decimal

from tenure.core.refusal import invalid, quoted

SU = 1_000_000
# Nine of these still fit the 64-bit integers of the store.
MAX_SU = 10**12 * SU

_NUMBER = re.compile(
    r"[-+]?(?:(?:[0-9]{1,30}|[1-9][0-9]{0,2}(?:_[0-9]{3}){1,9})(?:\.[0-9]{0,30})?|\.[0-9]{1,30})"
    r"(?:[eE][-+]?[0-9]{1,2})?"
)


def parse_su(text: str, *, signed: bool = False) -> int:
    if not _NUMBER.fullmatch(text.strip()):
        raise invalid(
            f"{quoted(text)} is not an amount of service units. Write it like 1536.5, "
            "with a point for decimals and no commas."
        )
    numerator, denominator = Decimal(text).as_integer_ratio()
    millionths, finer = divmod(numerator * SU, denominator)
    if finer:
        raise invalid(f"{quoted(text)} is finer than a millionth of a service unit.")
    if millionths < 0 and not signed:
        raise invalid(f"Service units cannot be negative, as {quoted(text)} is.")
    if abs(millionths) > MAX_SU:
        raise invalid(f"{quoted(text)} is over the limit of {show_su(MAX_SU)}.")
    return millionths


def decimal_su(millionths: int) -> Decimal:
    """The exact amount, without trailing zeros."""
    if not millionths % SU:
        return Decimal(millionths // SU)
    whole, rest = divmod(abs(millionths), SU)
    return Decimal(f"{'-' * (millionths < 0)}{whole}.{rest:06}".rstrip("0"))


def plain_su(millionths: int) -> str:
    """As JSON has it, and as `parse_su` reads it."""
    return f"{decimal_su(millionths):f}"


def show_su(millionths: int) -> str:
    return f"{decimal_su(millionths):,f} SU"
