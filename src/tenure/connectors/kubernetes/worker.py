"""Keeping a scheduler running: it holds its claim and its watches from one pass to the next."""

import logging
import time
from contextlib import suppress
from threading import Event, Thread

from tenure.authority import Authority
from tenure.authority.connectors import passes
from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.connectors.claims import Claim
from tenure.connectors.kubernetes.connector import KubernetesConnector
from tenure.connectors.kubernetes.scheduler import Scheduler, Superseded
from tenure.contract.connectors import PassReport
from tenure.core.refusal import Refusal, Unreachable

INTERVAL_SECONDS = 10
_RETRY_SECONDS = 2
_LOOK_SECONDS = 0.2
# Changes that come together are taken together.
_SHORTEST_REST_SECONDS = 0.02
_LONGEST_REST_SECONDS = 0.5

log = logging.getLogger(__name__)


class Watcher:
    def __init__(self, authority: Authority, stopped: Event) -> None:
        self.thread: Thread | None = None
        self._authority, self._stopped = authority, stopped
        self._woken = Event()
        self._seen: int | None = None
        self._not_before = 0.0
        self._complaint = ""

    def look(self, tx: Reading, cluster: Record) -> None:
        self._seen, has_news = passes.news_after(tx, cluster.id, self._seen)
        if has_news:
            self._woken.set()
        if not (self.thread and self.thread.is_alive()) and time.monotonic() >= self._not_before:
            self.thread = Thread(target=self._run, args=[cluster], name="tenure-pass", daemon=True)
            self.thread.start()

    def _run(self, cluster: Record) -> None:
        try:
            if claim := Claim.take(self._authority, cluster.id):
                with claim:
                    self._schedule(claim, cluster)
        except (Superseded, Refusal):
            # Its settings have changed, or another process has taken over.
            return
        except Unreachable as error:
            self._complain(cluster, str(error))
        self._not_before = time.monotonic() + _RETRY_SECONDS

    def _schedule(self, claim: Claim, cluster: Record) -> None:
        connector = KubernetesConnector(self._authority, cluster)
        try:
            with connector.scheduler(self._woken.set) as scheduler:
                self._run_passes(claim, cluster, scheduler)
        except Superseded:
            raise
        except Exception as error:
            claim.check()
            message = str(error)
            if not isinstance(error, Unreachable):
                message = f"The connector has a bug: {error!r}"
                if message != self._complaint:
                    log.exception("The connector of %s has a bug.", cluster.name)
            claim.write(lambda tx: passes.store_failure(tx, cluster.id, message))
            raise Unreachable(message) from None

    def _run_passes(self, claim: Claim, cluster: Record, scheduler: Scheduler) -> None:
        stored: tuple[PassReport | None, float] = (None, 0)

        def store(tx: Writing) -> None:
            passes.store_report(tx, cluster.id, report)
            passes.store_cursor(tx, cluster.id, scheduler.looked_at)

        while not self._stopped.is_set():
            self._woken.clear()
            began = time.monotonic()
            report = scheduler.run_pass(claim)
            if report != stored[0] or began >= stored[1] + INTERVAL_SECONDS / 2:
                claim.write(store)
                stored = report, began
            self._complain(
                cluster, "" if report.ok else "Not all is enforced. See `tenure status`."
            )
            self._rest(time.monotonic() - began, min(claim.more_in, INTERVAL_SECONDS))
        if stored[0]:
            with suppress(Unreachable):
                claim.write(store)

    def _rest(self, took: float, longest: float) -> None:
        """Under steady change, other writers get their share of the time."""
        until = time.monotonic() + longest
        self._stopped.wait(min(max(took / 2, _SHORTEST_REST_SECONDS), _LONGEST_REST_SECONDS))
        while not self._stopped.is_set() and (left := until - time.monotonic()) > 0:
            if self._woken.wait(min(left, _LOOK_SECONDS)):
                return

    def _complain(self, cluster: Record, complaint: str) -> None:
        if complaint and complaint != self._complaint:
            log.warning("%s: %s", cluster.name, complaint)
        self._complaint = complaint
