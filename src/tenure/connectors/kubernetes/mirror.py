"""A full copy of the cluster, kept by listing and watching. A failed read is never an empty one."""

import logging
import time
from collections.abc import Callable, Iterable
from threading import Event, Thread
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from tenure.connectors.kubernetes.api import Api, Rejected, rejection_in
from tenure.connectors.kubernetes.sources import NAMESPACE, NODE, OWNERS, POD, SOURCES, Source
from tenure.core.gangs.volumes import CLAIM, STORAGE_CLASS, VOLUME
from tenure.core.gangs.world import Pod, Unread, World
from tenure.core.refusal import Refusal, Unreachable
from tenure.formats.kubernetes.objects import Fields

PAGE = 500
WATCH_SECONDS = 60
STALL_SECONDS = 15
# However well the watch goes, everything is listed again this often.
RELIST_SECONDS = 300
_LOOK_FOR_KIND_SECONDS = 60
_LONGEST_RETRY_SECONDS = 15
_SHORTEST_WATCH_SECONDS = 1

log = logging.getLogger(__name__)


class _Marks(Fields, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    token: str = msgspec.field(default="", name="continue")


class _Marked(Fields, frozen=True):
    metadata: _Marks


class _Page(msgspec.Struct):
    metadata: _Marks
    items: list[Raw] | None = None


class _Event(msgspec.Struct):
    type: str
    object: Raw


_marked, _event = msgspec.json.Decoder(_Marked).decode, msgspec.json.Decoder(_Event).decode


class Copy:
    """Of one kind of object. Only its own thread changes `items`, one whole step at a time."""

    def __init__(self, api: Api, source: Source, on_change: Callable[[], None]) -> None:
        self.source = source
        self.items: dict[str, Any] = {}
        self.unread: Unread | None = None
        self.unreadable: dict[str, str] = {}
        self.has_tried = Event()
        self.nudged = Event()
        self._api = api
        self._on_change = on_change

    def list(self) -> str | None:
        """The version to watch from, unless it failed."""
        began = int(time.time())
        try:
            version = self._list_all()
            self.unread = None
            return version
        except Exception as error:
            # Whatever it was, the copy must not pass for complete.
            self._fail(error, began)
            return None
        finally:
            self.has_tried.set()
            self._on_change()

    def follow(self, stopped: Event) -> None:
        failures = 0
        while not stopped.is_set():
            began = time.monotonic()
            if version := self.list():
                self._watch_from(version, began + RELIST_SECONDS, stopped)
            is_brief = time.monotonic() < began + _LONGEST_RETRY_SECONDS
            failures = failures + 1 if is_brief else 0
            if failures and stopped.wait(min(2**failures / 8, 1)):
                return
            if self.unread:
                pause = min(2**failures / 4, _LONGEST_RETRY_SECONDS)
                self.nudged.wait(_LOOK_FOR_KIND_SECONDS if self.unread.is_absent else pause)
                self.nudged.clear()
            failures = min(failures, 10)

    def _list_all(self) -> str:
        items: dict[str, Any] = {}
        self.unreadable, token = {}, ""
        while True:
            answer = self._api.call(
                "GET", f"{self.source.path}?limit={PAGE}&continue={quote(token)}"
            )
            page = msgspec.json.decode(answer, type=_Page)
            for document in page.items or ():
                self._take(items, _marked(document).metadata, document)
            if not (token := page.metadata.token):
                self.items = items
                return page.metadata.resource_version

    def _watch_from(self, version: str, until: float, stopped: Event) -> None:
        """It returns when only a new listing can be trusted."""
        try:
            while not stopped.is_set() and (began := time.monotonic()) < until:
                query = f"watch=1&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}"
                path = f"{self.source.path}?{query}&resourceVersion={version}"
                for line in self._api.lines(path, WATCH_SECONDS + STALL_SECONDS):
                    version = self._apply(_event(line))
                if time.monotonic() < began + _SHORTEST_WATCH_SECONDS:
                    return
        except Exception as error:
            log.debug("The watch of %s ended: %s", self.source.plural, error)

    def _apply(self, event: _Event) -> str:
        if event.type == "ERROR":
            raise rejection_in(event.object)
        marks = _marked(event.object).metadata
        if event.type == "DELETED":
            self.items.pop(self._key(marks), None)
            self._on_change()
        elif event.type != "BOOKMARK" and self._take(self.items, marks, event.object):
            self._on_change()
        return marks.resource_version

    def _take(self, items: dict[str, Any], marks: _Marks, document: Raw) -> bool:
        """Whether it differs from what was known in any way that matters."""
        key = self._key(marks)
        old = self.items.get(key)
        try:
            new = items[key] = self.source.read(document)
        except (msgspec.ValidationError, Refusal) as error:
            self.unreadable[key] = f"{self.source.kind} {marks.name} cannot be read: {error}"
            if old is not None:
                items[key] = old
            return False
        return bool((replace(old, version=new.version) if isinstance(old, Pod) else old) != new)

    def _key(self, marks: _Marks) -> str:
        if self.source.kind == POD:
            return marks.uid
        return f"{marks.namespace}/{marks.name}" if marks.namespace else marks.name

    def _fail(self, error: Exception, began: int) -> None:
        plural = self.source.plural
        if isinstance(error, Rejected) and error.status == 404:
            self.items, self.unread = {}, Unread(f"The cluster has no {plural}.", True, began)
        else:
            self.unread = Unread(f"Tenure cannot list {plural}. {error}", False, began)


class Mirror:
    def __init__(self, api: Api, on_change: Callable[[], None] = lambda: None) -> None:
        self.copies = [Copy(api, source, on_change) for source in SOURCES]
        self._stopped = Event()
        self._threads: list[Thread] = []

    @property
    def is_following(self) -> bool:
        return bool(self._threads)

    def follow(self) -> None:
        for copy in self.copies:
            thread = Thread(
                target=copy.follow, args=[self._stopped], name="tenure-watch", daemon=True
            )
            self._threads.append(thread)
            thread.start()

    def stop(self) -> None:
        self._stopped.set()
        for copy in self.copies:
            copy.nudged.set()

    def join(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def look_again_for(self, kinds: Iterable[str]) -> None:
        """A pod needs one of these, which may have been installed since."""
        wanted = set(kinds)
        for copy in self.copies:
            if copy.unread and copy.source.kind in wanted:
                copy.nudged.set()

    def world(self) -> World:
        """Unless it is following, this lists everything. Pods first, as they need the rest."""
        items: dict[str, dict[str, Any]] = {}
        unread: dict[str, list[Unread | None]] = {}
        for copy in self.copies:
            if self.is_following:
                copy.has_tried.wait()
            else:
                copy.list()
            if (failure := copy.unread) and copy.source.is_essential:
                raise Unreachable(failure.message)
            items.setdefault(copy.source.kind, {}).update(copy.items)
            unread.setdefault(copy.source.kind, []).append(failure)
        return World(
            pods=items[POD],
            nodes=items[NODE],
            namespaces=items[NAMESPACE],
            owners={source.kind: items[source.kind] for source in OWNERS},
            claims=items[CLAIM],
            volumes=items[VOLUME],
            storage_classes=items[STORAGE_CLASS],
            unread={
                kind: min(filter(None, failures), key=lambda each: (each.is_absent, each.at))
                for kind, failures in unread.items()
                if all(failures)
            },
        )
