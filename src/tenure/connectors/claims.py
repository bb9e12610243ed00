"""One process at a time runs a cluster's connector."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Self, TypeVar

from tenure.authority import Authority
from tenure.authority.connectors import passes
from tenure.authority.writing import Writing
from tenure.core.refusal import Refusal, Unreachable

# How long a process that was killed keeps the others waiting.
LASTS_SECONDS = 10
_RENEWED_EVERY_SECONDS = 2.5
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
        self._renewal = renewing(self._renew)

    @classmethod
    def take(cls, authority: Authority, cluster_id: str, patience: float = 0) -> Self | None:
        deadline = time.monotonic() + patience
        # Looking first spares the writers' lock.
        while authority.glance(lambda tx: passes.turns_at(tx, cluster_id)).is_claimed or not (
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
        self._renewal.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._renewal.__exit__(None, None, None)
        # If this fails the claim runs out.
        with suppress(Refusal, Unreachable):
            self.write(lambda tx: passes.give_up_claim(tx, self.cluster_id))

    def _renew(self) -> None:
        self.write(lambda tx: passes.keep_claim(tx, self.cluster_id, LASTS_SECONDS))


@contextmanager
def renewing(renew: Callable[[], object]) -> Iterator[None]:
    """Keeps a claim from running out for as long as the block lasts and the process runs."""
    done = Event()

    def keep() -> None:
        while not done.wait(_RENEWED_EVERY_SECONDS):
            # If the claim is lost, its holder is stopped at its next write or check.
            with suppress(Refusal, Unreachable):
                renew()

    renewer = Thread(target=keep, name="tenure-claim", daemon=True)
    renewer.start()
    try:
        yield
    finally:
        done.set()
        renewer.join()
