"""The limit on failed attempts to sign in."""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ipaddress import IPv6Address, IPv6Network
from math import ceil

from starlette.exceptions import HTTPException

from tenure.core.times import MINUTE

MAX_FAILURES = 20
WINDOW_SECONDS = 10 * MINUTE
_MAX_SOURCES = 10_000


class Attempts:
    """Each server counts for itself, in memory, so that strangers cannot fill the database."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failures: OrderedDict[str, list[float]] = OrderedDict()

    @contextmanager
    def by(self, address: str) -> Iterator[None]:
        """An attempt counts until it succeeds, so many at once gain nothing."""
        now = self._clock()
        failures = self._recent(_source(address), now)
        if len(failures) >= MAX_FAILURES:
            wait = ceil(failures[0] + WINDOW_SECONDS - now)
            raise HTTPException(
                429,
                f"Too many attempts from your address have failed. Wait {ceil(wait / MINUTE)} min.",
                {"Retry-After": str(wait)},
            )
        failures.append(now)
        yield
        if now in failures:
            failures.remove(now)

    def _recent(self, source: str, now: float) -> list[float]:
        failures = self._failures.setdefault(source, [])
        failures[:] = [at for at in failures if at > now - WINDOW_SECONDS]
        self._failures.move_to_end(source)
        if len(self._failures) > _MAX_SOURCES:
            self._failures.popitem(last=False)
        return failures


def _source(address: str) -> str:
    """Whoever has one IPv6 address has its whole /64."""
    try:
        host = IPv6Address(address)
    except ValueError:
        return address
    return str(host.ipv4_mapped or IPv6Network((int(host), 64), strict=False))
