"""What a server tells Prometheus. No label's value comes from a request."""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple, get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Metric,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from tenure.api.requests import verified_credentials
from tenure.authority import Authority, Credentials
from tenure.authority.gauges import Gauges, read_gauges
from tenure.core.refusal import Code

_TEXT_FORMAT = "text/plain; version=0.0.4"
_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 5, 30)


class Metrics:
    def __init__(self, authority: Authority) -> None:
        self._authority = authority
        # Prometheus would store the start time of each series as one more.
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._counted = CollectorRegistry()
        durations = Histogram(
            "tenure_request_duration_seconds",
            "Requests, and how long each took to answer.",
            ["method", "route", "outcome"],
            buckets=_SECONDS,
            registry=self._counted,
        )
        self._durations_of = cache(durations.labels)
        self._refusals = Counter(
            "tenure_refusals", "Refusals by the API.", ["code"], registry=self._counted
        )
        # Prometheus sees no increase in a series that begins at 1.
        for code in get_args(Code):
            self._refusals.labels(code)
        ProcessCollector(registry=self._counted)

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        outcome = "done" if status < 400 else "refused" if status < 500 else "failed"
        self._durations_of(method, route, outcome).observe(seconds)

    def count_refusal(self, code: Code) -> None:
        self._refusals.labels(code).inc()

    async def answer(self, request: Request) -> Response:
        credentials = await verified_credentials(request, self._authority)
        return Response(await run_in_threadpool(self._text, credentials), media_type=_TEXT_FORMAT)

    def _text(self, credentials: Credentials) -> bytes:
        # A glance never waits for the writer, whose queue is worth seeing most when it is stuck.
        gauges = self._authority.glance(partial(read_gauges, credentials=credentials))
        return generate_latest(_Scrape(self._counted, gauges, self._authority.waiting_writes))


class _Scrape(NamedTuple):
    counted: CollectorRegistry
    gauges: Gauges
    waiting_writes: int

    def collect(self) -> Iterator[Metric]:
        yield from self.counted.collect()
        yield GaugeMetricFamily(
            "tenure_waiting_writes", "Writes that wait for their turn.", self.waiting_writes
        )
        leases = GaugeMetricFamily("tenure_leases", "Open leases.", labels=["state"])
        for state, count in self.gauges.open_leases.items():
            leases.add_metric([state], count)
        yield leases
        last_good = GaugeMetricFamily(
            "tenure_connector_last_good_pass_timestamp_seconds",
            "When a pass last went without an error; 0 if none has.",
            labels=["cluster", "kind"],
        )
        drift = GaugeMetricFamily(
            "tenure_connector_drift",
            "Differences that the last pass left.",
            labels=["cluster", "kind"],
        )
        for connector in self.gauges.connectors:
            labels, good = [connector.cluster, connector.kind], connector.last_good_pass
            last_good.add_metric(labels, good.timestamp() if good else 0)
            drift.add_metric(labels, connector.drift)
        yield from (last_good, drift)
