"""Telling a PostgreSQL that has frozen from one that is busy.

A frozen one's kernel still acknowledges every packet, so no timeout of TCP's ends the wait for it.
But a busy one greets a new connection, and a frozen one does not.
"""

import os
import socket
from contextlib import suppress
from threading import Event, Thread
from time import monotonic
from typing import Any, NamedTuple

from sqlalchemy import Engine, event

# A connection that has been in use for this long is a reason to ask.
SUSPECT_SECONDS = 5


class _Use(NamedTuple):
    began: float
    driver: Any


class Pulse:
    """Breaks the connections to a frozen host, so that those who wait on them get an error."""

    def __init__(self, engine: Engine) -> None:
        _, self._parameters = engine.dialect.create_connect_args(engine.url)
        self._uses: dict[object, _Use] = {}
        self._closed = Event()
        event.listen(engine, "checkout", self._taken)
        event.listen(engine, "checkin", self._returned)
        # Not the watchdog's thread, which itself waits on open connections.
        Thread(target=self._watch, name="tenure-pulse", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _taken(self, driver: Any, record: object, _: object) -> None:
        self._uses[record] = _Use(monotonic(), driver)

    def _returned(self, _: object, record: object) -> None:
        self._uses.pop(record, None)

    def _watch(self) -> None:
        while not self._closed.wait(SUSPECT_SECONDS / 2):
            for address in self._suspects():
                if self._is_frozen(*address):
                    # Asked for again, since many may have ended or begun during that wait.
                    for driver in self._suspects().get(address, ()):
                        cut_off(driver)

    def _suspects(self) -> dict[tuple[str, str, int], list[Any]]:
        """By address, since a URL may also name a standby, which is well."""
        import psycopg

        found: dict[tuple[str, str, int], list[Any]] = {}
        for began, driver in self._uses.copy().values():
            if monotonic() - began > SUSPECT_SECONDS:
                with suppress(psycopg.Error):
                    address = driver.info.host, driver.info.hostaddr, driver.info.port
                    found.setdefault(address, []).append(driver)
        return found

    def _is_frozen(self, host: str, hostaddr: str, port: int) -> bool:
        import psycopg

        address: dict[str, Any] = {"host": host, "hostaddr": hostaddr, "port": port}
        try:
            psycopg.connect(**{**self._parameters, **address}).close()
        except psycopg.Error as error:
            # One that says no, as when it has too many clients, is alive.
            return isinstance(error, psycopg.errors.ConnectionTimeout)
        return False


def cut_off(driver: Any) -> None:
    """Closing it would not wake the thread that waits."""
    import psycopg

    with suppress(psycopg.Error, OSError), socket.socket(fileno=os.dup(driver.fileno())) as copy:
        copy.shutdown(socket.SHUT_RDWR)
