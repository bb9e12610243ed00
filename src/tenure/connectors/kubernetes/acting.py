"""Binding, evicting and telling, several at once. One that fails holds up no other."""

import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from tenure.connectors.kubernetes.api import MERGE, STRATEGIC_MERGE, Api, Rejected
from tenure.core.gangs.acts import Binding, Selection
from tenure.core.gangs.world import LONGEST_NOTICE, Pod
from tenure.core.refusal import Unreachable
from tenure.formats.kubernetes.cluster import SELECTED_NODE
from tenure.formats.kubernetes.pods import read_pod

CONNECTIONS = 8
RETRY_SECONDS = 2
_LONGEST_NOTE = 1000
# The object has changed or gone, which the watch will tell.
_OVERTAKEN = (404, 409)


class Actor:
    """It remembers only what it has done and the watch has yet to show."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._pool = ThreadPoolExecutor(CONNECTIONS, "tenure-kubernetes")
        self._under_way: list[Future[None]] = []
        self._bound: dict[str, tuple[str, int]] = {}
        self._evicted: set[str] = set()
        self._asked: set[str] = set()
        #: What failed, why, and when it may be tried again.
        self.failed: dict[str, tuple[str, float]] = {}
        self.unevictable: set[str] = set()

    def corrected(self, pods: Mapping[str, Pod]) -> Mapping[str, Pod]:
        self._bound = {u: at for u, at in self._bound.items() if u in pods and not pods[u].node}
        self._evicted &= pods.keys()
        self.unevictable &= pods.keys()
        late = {u: replace(pods[u], node=n, bound_at=at) for u, (n, at) in self._bound.items()}
        return {**pods, **late} if late else pods

    def bind(self, bindings: Iterable[Binding], now: int) -> None:
        for pod, node in bindings:
            self._submit(f"bind {pod.title}", self._bind, pod, node, now)

    def evict(self, pod: Pod, why: str) -> None:
        if pod.uid not in self._evicted:
            self._submit(f"evict {pod.title}", self._evict, pod, why)

    def select_node(self, selection: Selection) -> None:
        pod, name, claim, node = selection
        namespace = pod.namespace
        metadata = {"resourceVersion": claim.version, "annotations": {SELECTED_NODE: node}}
        path = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims/{quote(name)}"
        what = f"select a node for the claim {namespace}/{name}"
        self._submit(what, self._api.call, "PATCH", path, {"metadata": metadata}, MERGE)

    def explain(self, pod: Pod, reason: str, message: str, *, is_news: bool) -> None:
        self._submit(f"explain to {pod.title}", self._explain, pod, reason, message, is_news)

    def finish(self) -> None:
        under_way, self._under_way = self._under_way, []
        for future in under_way:
            future.result()
        self.failed = {what: why for what, why in self.failed.items() if what in self._asked}
        self._asked.clear()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _submit(self, what: str, act: Callable[..., object], *arguments: Any) -> None:
        def attempt() -> None:
            try:
                act(*arguments)
                self.failed.pop(what, None)
            except Unreachable as error:
                if not (isinstance(error, Rejected) and error.status in _OVERTAKEN):
                    self.failed[what] = (
                        f"Could not {what}. {error}",
                        time.monotonic() + RETRY_SECONDS,
                    )

        self._asked.add(what)
        if what not in self.failed or time.monotonic() >= self.failed[what][1]:
            self._under_way.append(self._pool.submit(attempt))

    def _bind(self, pod: Pod, node: str, now: int) -> None:
        body = {"metadata": {"name": pod.name, "uid": pod.uid}, "target": {"name": node}}
        try:
            self._api.call("POST", f"{_path(pod)}/binding", body)
        except Unreachable:
            # It may have been bound all the same, by this or by an earlier try.
            found = read_pod(self._api.call("GET", _path(pod)))
            if found.uid != pod.uid or not (node := found.node):
                raise
        self._bound[pod.uid] = node, now

    def _evict(self, pod: Pod, why: str) -> None:
        options: dict[str, Any] = {"preconditions": {"uid": pod.uid}}
        if pod.notice > LONGEST_NOTICE:
            options["gracePeriodSeconds"] = LONGEST_NOTICE
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        try:
            self._api.call("POST", f"{_path(pod)}/eviction", eviction | {"deleteOptions": options})
        except Rejected:
            self.unevictable.add(pod.uid)
            raise
        self._evicted.add(pod.uid)
        self._tell(pod, "Normal", "Preempting", "Preempted", why)

    def _explain(self, pod: Pod, reason: str, message: str, is_news: bool) -> None:
        condition = {
            "type": "PodScheduled",
            "status": "False",
            "reason": reason,
            "message": message,
        }
        if not pod.shown[0]:
            condition["lastTransitionTime"] = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        # Without the version, a late patch would mark a bound pod unschedulable.
        patch = {
            "metadata": {"resourceVersion": pod.version},
            "status": {"conditions": [condition]},
        }
        self._api.call("PATCH", f"{_path(pod)}/status", patch, STRATEGIC_MERGE)
        if is_news:
            self._tell(pod, "Warning", "Scheduling", "FailedScheduling", message)

    def _tell(self, pod: Pod, type_: str, action: str, reason: str, note: str) -> None:
        regarding = {"apiVersion": "v1", "kind": "Pod", "namespace": pod.namespace}
        event = {
            "metadata": {"generateName": "tenure-"},
            "eventTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
            "reportingController": "tenure",
            "reportingInstance": "tenure",
            "type": type_,
            "action": action,
            "reason": reason,
            "regarding": regarding | {"name": pod.name, "uid": pod.uid},
            "note": note.encode()[:_LONGEST_NOTE].decode(errors="ignore"),
        }
        self._api.call("POST", f"/apis/events.k8s.io/v1/namespaces/{pod.namespace}/events", event)


def _path(pod: Pod) -> str:
    return f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"
