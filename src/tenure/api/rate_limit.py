"""The limit on how fast one caller may send requests."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from math import ceil
from threading import Lock

from tenure.core.refusal import Refusal

_SECOND = 10**9
_MINUTE = 60 * _SECOND


class RateLimit:
    """A minute's worth may come at once, and is then earned back evenly."""

    def __init__(self, per_minute: int, clock: Callable[[], int] = time.monotonic_ns) -> None:
        self._per_minute = per_minute
        self._clock = clock
        # When each caller will have earned all back. The one counted longest ago comes first.
        self._rested_at: OrderedDict[Hashable, int] = OrderedDict()
        self._lock = Lock()

    def count(self, caller: Hashable) -> None:
        """A request that is refused does not count, so asking too early delays nobody further."""
        with self._lock:
            now = self._clock()
            rested_at = max(self._rested_at.get(caller, now), now) + _MINUTE // self._per_minute
            if (early := rested_at - _MINUTE - now) > 0:
                wait = ceil(early / _SECOND)
                raise Refusal(
                    "rate_limit",
                    f"This server takes {self._per_minute:,} requests a minute from one token "
                    f"or session. Try again in {wait} s.",
                    retry_after=wait,
                )
            while self._rested_at and next(iter(self._rested_at.values())) <= now:
                self._rested_at.popitem(last=False)
            self._rested_at[caller] = rested_at
            self._rested_at.move_to_end(caller)
