"""Requests to the API server, on one kept-alive connection for each thread."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from threading import Event, local
from typing import Any
from urllib.parse import urlsplit

import msgspec

from tenure.connectors.kubernetes.credentials import Credentials
from tenure.core.refusal import Unreachable

TIMEOUT_SECONDS = 30
MERGE = "application/merge-patch+json"
STRATEGIC_MERGE = "application/strategic-merge-patch+json"
_MOST_TRIES = 5
_LONGEST_PAUSE_SECONDS = 10


class Rejected(Unreachable):
    """The server answered, with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"Kubernetes answered {status}: {message}")
        self.status = status


class _Status(msgspec.Struct):
    message: str = ""
    code: int = 0


class Api:
    """The standard library's client takes a quarter of the CPU that httpx does for a binding."""

    def __init__(self, credentials: Credentials) -> None:
        self.server = credentials.server
        self._credentials = credentials
        self._url = urlsplit(credentials.server)
        self._own = local()
        self._connections: list[HTTPConnection] = []
        self._closed = Event()

    def call(
        self, method: str, path: str, body: Any = None, kind: str = "application/json"
    ) -> bytes:
        """It is repeated if the connection had gone stale, so it must be safe to repeat."""
        response = self._open(method, path, body, kind, TIMEOUT_SECONDS)
        try:
            return response.read()
        except (OSError, HTTPException) as error:
            raise self._broken(error) from None

    def lines(self, path: str, patience: float) -> Iterator[bytes]:
        """A stream that is silent for longer than `patience` is taken to be broken."""
        try:
            yield from self._open("GET", path, None, "", patience)
        except (OSError, HTTPException) as error:
            raise self._broken(error) from None
        finally:
            self._connection().close()

    def close(self) -> None:
        """Whatever waits for an answer is woken, and fails."""
        self._closed.set()
        for connection in self._connections:
            if sock := connection.sock:
                with suppress(OSError):
                    socket.socket.shutdown(sock, socket.SHUT_RDWR)

    def release(self) -> None:
        """After `close`, once no thread is using it."""
        for connection in self._connections:
            connection.close()

    def _open(self, method: str, path: str, body: Any, kind: str, timeout: float) -> HTTPResponse:
        encoded = None if body is None else msgspec.json.encode(body)
        for tries_left in reversed(range(_MOST_TRIES)):
            was_open = self._connection().sock is not None
            try:
                response = self._send(method, path, encoded, kind, timeout)
                if response.status < 300:
                    return response
                rejection = rejection_in(response.read(), response.status)
            except (OSError, HTTPException) as error:
                broken = self._broken(error)
                if was_open and tries_left and not isinstance(error, TimeoutError):
                    continue
                raise broken from None
            # A disruption budget answers 429 too, but only overload does so in plain text.
            is_overload = response.status == 429 and "json" not in response.getheader(
                "Content-Type", ""
            )
            if is_overload and tries_left:
                pause = response.getheader("Retry-After", "1")
                self._closed.wait(min(int(pause) if pause.isdigit() else 1, _LONGEST_PAUSE_SECONDS))
            elif not (response.status == 401 and tries_left and self._credentials.renew()):
                break
        raise rejection

    def _send(
        self, method: str, path: str, body: bytes | None, kind: str, timeout: float
    ) -> HTTPResponse:
        if self._closed.is_set():
            raise Unreachable("The connector is stopping.")
        connection = self._connection()
        headers = {"User-Agent": "tenure", **self._credentials.headers}
        if body is not None:
            headers["Content-Type"] = kind
        connection.request(method, self._url.path.rstrip("/") + path, body, headers)
        if timeout != TIMEOUT_SECONDS:
            connection.sock.settimeout(timeout)
        return connection.getresponse()

    def _connection(self) -> HTTPConnection:
        if not hasattr(self._own, "connection"):
            host, tls = self._url.netloc, self._credentials.tls
            self._own.connection = (
                HTTPSConnection(host, timeout=TIMEOUT_SECONDS, context=tls)
                if self._url.scheme == "https"
                else HTTPConnection(host, timeout=TIMEOUT_SECONDS)
            )
            self._connections.append(self._own.connection)
        connection: HTTPConnection = self._own.connection
        return connection

    def _broken(self, error: Exception) -> Unreachable:
        self._connection().close()
        return Unreachable(f"Kubernetes at {self.server} did not answer: {error or repr(error)}.")


def rejection_in(body: bytes | msgspec.Raw, status: int = 0) -> Rejected:
    try:
        said = msgspec.json.decode(body, type=_Status)
    except msgspec.DecodeError:
        said = _Status(bytes(body)[:200].decode(errors="replace").strip())
    return Rejected(status or said.code, said.message)
