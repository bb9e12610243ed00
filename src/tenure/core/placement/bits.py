"""Sets of small numbers, each kept as the bits of one integer."""

from collections.abc import Collection, Iterator
from itertools import chain

_WINDOW = 240
_WINDOW_BITS = (1 << _WINDOW) - 1


def set_of(numbers: Collection[int]) -> int:
    if len(numbers) <= 2:
        return 1 << min(numbers) | 1 << max(numbers) if numbers else 0
    lowest = min(numbers)
    digits = bytearray(b"0") * (max(numbers) - lowest + 1)
    for number in numbers:
        digits[number - lowest] = 49  # "1"
    return int(digits[::-1], 2) << lowest


def span(first: int, last: int) -> int:
    return ((2 << (last - first)) - 1) << first


def minus(bits: int, others: int) -> int:
    # Quicker than `bits & ~others`, for which Python converts to and from two's complement.
    return bits ^ (bits & others) if others else bits


def lowest(bits: int) -> int:
    return (bits ^ (bits - 1)).bit_length() - 1


def without_lowest(bits: int, count: int) -> int:
    for _ in range(count):
        bits &= bits - 1
    return bits


def members(bits: int) -> Iterator[int]:
    """The numbers in ascending order. Taking only the first few is cheap."""
    return chain.from_iterable(_runs(bits))


def descending(bits: int) -> Iterator[int]:
    while bits:
        highest = bits.bit_length() - 1
        yield highest
        bits ^= 1 << highest


def _runs(bits: int) -> Iterator[range]:
    offset = 0
    while bits:
        if not (window := bits & _WINDOW_BITS):
            gap = lowest(bits)
            bits >>= gap
            offset += gap
            continue
        while window:
            first = window & -window
            carried = window + first
            after = carried & -carried
            yield range(offset + first.bit_length() - 1, offset + after.bit_length() - 1)
            window = carried ^ after
        bits >>= _WINDOW
        offset += _WINDOW
