"""Cutting a batch of runs into requests that keep no other write waiting for long."""

import time
from collections.abc import Iterator, Sequence
from math import ceil
from operator import itemgetter
from typing import Any

from tenure.core.batches import batched
from tenure.core.ledger.jobs import JobRun

LONGEST_TURN_SECONDS = 0.6
_MOST_PIECES = 10

# The fields of a `JobRun`, as a plain tuple.
_Run = tuple[Any, ...]
_ID, _LABEL, _ACCOUNT = (itemgetter(JobRun._fields.index(f)) for f in ("id", "label", "account"))


class Cutter:
    """Cuts each batch by how long the one before took."""

    def __init__(self, batch_size: int) -> None:
        self._batch_size = batch_size
        self._pieces = 2

    def pieces_of(self, runs: list[_Run]) -> Iterator[list[_Run]]:
        size, began = ceil(self._batch_size / self._pieces), time.monotonic()
        if len(runs) <= size:
            yield runs
        else:
            for places in batched(_places_by_account(runs), size):
                yield [runs[place] for place in sorted(places)]
        turns = int((time.monotonic() - began) / LONGEST_TURN_SECONDS)
        self._pieces = min(turns + 1, _MOST_PIECES)


def _places_by_account(runs: list[_Run]) -> Sequence[int]:
    """A request costs more for each account in it, whose totals and index pages it rewrites.

    The reports of one job must stay in order, so if they name two accounts nothing is moved.
    """
    accounts, places = list(map(_ACCOUNT, runs)), range(len(runs))
    names = [*map(_ID, runs), *map(_LABEL, runs)]
    if len(set(zip(names, 2 * accounts, strict=True))) > len(set(names)):
        return places
    return sorted(places, key=accounts.__getitem__)
