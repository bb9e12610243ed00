"""One process at a time runs a cluster's connector."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import Self, TypeVar

from tenure.authority import Authority
from tenure.authority.connectors import passes
from tenure.authority.writing import Writing
from tenure.core.refusal import Refusal, Unreachable

# How long a process that was killed keeps the others waiting.
LASTS_SECONDS = 15
_RETRY_SECONDS = 0.25

T = TypeVar("T")


class Claim:
    """Within `with`, it is renewed for as long as the pass takes."""

    def __init__(self, authority: Authority, cluster_id: str, epoch: int) -> None:
        self.cluster_id = cluster_id
        # A pass that has left something for later says in how many seconds it is due.
        self.more_in = math.inf
        self._authority = authority
        self._epoch = epoch
        self._done = Event()
        self._renewer = Thread(target=self._renew, name="tenure-claim", daemon=True)

    @classmethod
    def take(cls, authority: Authority, cluster_id: str, patience: float = 0) -> Self | None:
        deadline = time.monotonic() + patience
        while not (
            epoch := authority.write(lambda tx: passes.take_claim(tx, cluster_id, LASTS_SECONDS))
        ):
            if time.monotonic() >= deadline:
                return None
            time.sleep(_RETRY_SECONDS)
        return cls(authority, cluster_id, epoch)

    def write(self, decide: Callable[[Writing], T]) -> T:
        """Refused once another process has taken over."""

        def fenced(tx: Writing) -> T:
            passes.check_claim(tx, self.cluster_id, self._epoch)
            return decide(tx)

        return self._authority.write(fenced)

    def check(self) -> None:
        """For just before acting on the back end."""
        self._authority.read(lambda tx: passes.check_claim(tx, self.cluster_id, self._epoch))

    def __enter__(self) -> Self:
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._renewer.join()
        self._keep(0)

    def _renew(self) -> None:
        while not self._done.wait(LASTS_SECONDS / 3):
            self._keep(LASTS_SECONDS)

    def _keep(self, seconds: int) -> None:
        # If this fails the claim expires, and the pass is stopped at its next write or check.
        with suppress(Refusal, Unreachable):
            self.write(lambda tx: passes.keep_claim(tx, self.cluster_id, seconds))
