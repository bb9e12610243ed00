"""What is held of one element at one time."""

from functools import lru_cache
from itertools import zip_longest

from msgspec import Struct


class Use(Struct, frozen=True, cache_hash=True, gc=False):
    """`held` has a bit for each vertex of the element's template, `amounts` a number for each of
    its divisible pools. Work that is found running may overlap, so `again` has the vertices that
    are held at least twice, then at least three times, and so on.
    """

    held: int = 0
    amounts: tuple[int, ...] = ()
    again: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.held or self.amounts)

    def amount(self, pool: int) -> int:
        return self.amounts[pool] if pool < len(self.amounts) else 0


IDLE = Use()


def use_of(held: int, amounts: list[int], again: tuple[int, ...] = ()) -> Use:
    """The one spelling of a use, so that equal uses compare equal and no use is `IDLE` itself."""
    while amounts and not amounts[-1]:
        amounts.pop()
    return Use(held, tuple(amounts), again) if held or amounts else IDLE


@lru_cache(maxsize=8192)
def added(use: Use, claim: Use) -> Use:
    layers, carried = [], claim.held
    for layer in (use.held, *use.again, 0):
        layers.append(layer | carried)
        carried &= layer
    amounts = [a + b for a, b in zip_longest(use.amounts, claim.amounts, fillvalue=0)]
    return use_of(layers[0], amounts, tuple(filter(None, layers[1:])))


@lru_cache(maxsize=8192)
def subtracted(use: Use, claim: Use) -> Use:
    """Whatever of the claim is not in the use is ignored."""
    layers = [
        layer & ~claim.held | above & claim.held
        for layer, above in zip((use.held, *use.again), (*use.again, 0), strict=True)
    ]
    amounts = [max(a - b, 0) for a, b in zip_longest(use.amounts, claim.amounts, fillvalue=0)]
    return use_of(layers[0], amounts, tuple(filter(None, layers[1:])))


def peak(uses: list[Use]) -> Use:
    """All that is held at any of several times."""
    if len(uses) == 1:
        return uses[0]
    held, rows = 0, []
    for use in uses:
        held |= use.held
        if use.amounts:
            rows.append(use.amounts)
    if not rows:
        return Use(held) if held else IDLE
    return Use(held, tuple(map(max, zip_longest(*rows, fillvalue=0))))
