"""Running every cluster's connector for as long as a server is up."""

import logging
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from threading import Event, Thread
from typing import Self

from tenure.authority import Authority
from tenure.authority.connectors import passes
from tenure.authority.connectors.asking import connected_clusters
from tenure.authority.reading import Reading, Record
from tenure.connectors.claims import Claim
from tenure.connectors.connector import connector_of, take_turn
from tenure.connectors.kubernetes.worker import Watcher
from tenure.core.refusal import Refusal, Unreachable

INTERVAL_SECONDS = 30
_FIRST_RETRY_SECONDS = 2
_LONGEST_RETRY_SECONDS = 120
_QUICK_SECONDS = 5
_REST_IF_UNREACHED_SECONDS = 10
_LOOK_SECONDS = 0.25
_SHUTDOWN_SECONDS = 10

log = logging.getLogger(__name__)


@dataclass
class Schedule:
    """When one cluster's next pass is due."""

    due: float = 0
    # News does not bring a pass forward to before this.
    not_before: float = 0
    failures: int = 0

    def wake(self) -> None:
        self.due = min(self.due, self.not_before)

    def after_pass(self, now: float, *, ok: bool, reached: bool = True, took: float = 0) -> None:
        """One bad item is retried ever more slowly, but delays no news of the others."""
        self.failures = 0 if ok else self.failures + 1
        longest = INTERVAL_SECONDS if reached else _LONGEST_RETRY_SECONDS
        retry = _FIRST_RETRY_SECONDS * 2 ** min(self.failures - 1, 10)
        self.due = now + (longest if ok else min(retry, longest))
        # Under steady change, a large cluster gets about as much rest as work.
        rest = max(0, took - _QUICK_SECONDS) if reached else _REST_IF_UNREACHED_SECONDS
        self.not_before = min(self.due, now + rest)


class _Worker:
    """One cluster's passes, each on a thread, so that a cluster that hangs delays no other."""

    def __init__(self, authority: Authority) -> None:
        self.thread: Thread | None = None
        self._authority = authority
        self._schedule = Schedule()
        self._seen: int | None = None
        self._complaint = ""

    def look(self, tx: Reading, cluster: Record) -> None:
        if self.thread and self.thread.is_alive():
            return
        self._seen, has_news = passes.news_after(tx, cluster.id, self._seen)
        if has_news:
            self._schedule.wake()
        if time.monotonic() >= self._schedule.due:
            self.thread = Thread(target=self._run, args=[cluster], name="tenure-pass", daemon=True)
            self.thread.start()

    def _run(self, cluster: Record) -> None:
        complaint, reached, began, more_in = "", False, time.monotonic(), math.inf
        try:
            # Whoever has the claim may have read the records before the news, so try again.
            if not (claim := Claim.take(self._authority, cluster.id)):
                return
            report = take_turn(claim, connector_of(self._authority, cluster))
            more_in = claim.more_in
            complaint, reached = (
                "" if report.ok else "Not all is enforced. See `tenure status`.",
                True,
            )
        except (Refusal, Unreachable) as error:
            complaint = str(error)
        except Exception as error:
            log.exception("The connector of %s has a bug.", cluster.name)
            complaint = repr(error)
        if complaint and complaint != self._complaint:
            log.warning("%s: %s", cluster.name, complaint)
        self._complaint = complaint
        now = time.monotonic()
        self._schedule.after_pass(now, ok=not complaint, reached=reached, took=now - began)
        self._schedule.due = min(self._schedule.due, now + more_in)


class Runner:
    """It watches the journal, so a change wakes a pass whichever process made it."""

    def __init__(self, authority: Authority) -> None:
        self._authority = authority
        self._workers: dict[tuple[str, str], _Worker | Watcher] = {}
        self._stopped = Event()
        self._thread = Thread(target=self._watch, name="tenure-connectors", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """A pass that takes too long is left behind: the next one makes up for it."""
        self._stopped.set()
        self._thread.join()
        deadline = time.monotonic() + _SHUTDOWN_SECONDS
        for worker in self._workers.values():
            if worker.thread:
                worker.thread.join(max(0, deadline - time.monotonic()))

    def _watch(self) -> None:
        while not self._stopped.wait(_LOOK_SECONDS):
            # The authority's own timer reports a database that is out of reach.
            with suppress(Unreachable):
                self._authority.read(self._look)

    def _look(self, tx: Reading) -> None:
        for cluster in connected_clusters(tx):
            key = cluster.id, cluster.connector["kind"]
            if key not in self._workers:
                self._workers[key] = (
                    Watcher(self._authority, self._stopped)
                    if cluster.connector["kind"] == "kubernetes"
                    else _Worker(self._authority)
                )
            self._workers[key].look(tx, cluster)
