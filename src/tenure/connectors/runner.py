"""Running every cluster's connector for as long as a server is up."""

import logging
import time
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import partial
from threading import Event, Thread
from typing import Any, Self

from tenure.authority import Authority
from tenure.authority.connectors import passes
from tenure.authority.connectors.asking import connected_clusters
from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.connectors.claims import Claim
from tenure.connectors.connector import connector_of, run_and_report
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

    def shifted(self, seconds: float) -> "Schedule":
        """The same by a clock that is so far ahead."""
        return Schedule(self.due + seconds, self.not_before + seconds, self.failures)


class _Worker:
    """One cluster's passes, each on a thread, so that a cluster that hangs delays no other.

    Each pass leaves its schedule in the database. So all servers know when the next is due, the
    first to get to it runs it, and none is missed when a server goes.
    """

    def __init__(self, authority: Authority) -> None:
        self.thread: Thread | None = None
        self._authority = authority
        self._schedule = Schedule()
        # The schedule as it was last stored, and the journal's last number that it allows for.
        self._stored: Any = None
        self._seen: int | None = None
        self._complaint = ""

    def look(self, tx: Reading, cluster: Record) -> None:
        if self.thread and self.thread.is_alive():
            return
        turns = passes.turns_at(tx, cluster.id)
        # A server that has just started does not wait: it may be the cure of what went wrong.
        if turns.schedule and turns.schedule != self._stored and self._seen is not None:
            self._seen = turns.schedule["seen"]
            self._schedule = Schedule(*turns.schedule["next"]).shifted(time.monotonic() - tx.now)
        self._stored = turns.schedule
        self._seen, has_news = passes.news_after(tx, cluster.id, self._seen)
        if has_news or turns.is_abandoned:
            self._schedule.wake()
        if time.monotonic() >= self._schedule.due and not turns.is_claimed:
            self.thread = Thread(target=self._run, args=[cluster], name="tenure-pass", daemon=True)
            self.thread.start()

    def _run(self, cluster: Record) -> None:
        # The authority's own timer reports a database that is out of reach.
        with suppress(Refusal, Unreachable):
            if claim := Claim.take(self._authority, cluster.id):
                with claim:
                    self._run_pass(claim, cluster)
                    claim.write(partial(self._store_schedule, cluster_id=cluster.id))

    def _run_pass(self, claim: Claim, cluster: Record) -> None:
        reached, began = False, time.monotonic()
        try:
            report = run_and_report(claim, connector_of(self._authority, cluster))
            complaint = "" if report.ok else "Not all is enforced. See `tenure status`."
            reached = True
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
        if reached:
            self._schedule.due = min(self._schedule.due, now + claim.more_in)

    def _store_schedule(self, tx: Writing, cluster_id: str) -> None:
        shared = self._schedule.shifted(tx.now - time.monotonic())
        self._stored = {"seen": self._seen, "next": list(astuple(shared))}
        passes.store_schedule(tx, cluster_id, self._stored)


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
            try:
                self._authority.read(self._look)
            except Unreachable:
                pass  # The authority's own timer reports it.
            except Exception:
                log.exception("Running the connectors has a bug.")
                self._stopped.wait(_REST_IF_UNREACHED_SECONDS)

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
