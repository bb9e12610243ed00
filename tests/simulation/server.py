"""One life of a server process: a real authority, on a database that can fail it."""

from concurrent.futures import wait
from contextlib import ExitStack, contextmanager

import pytest

from tenure.authority import LOCAL, Authority
from tenure.core.refusal import Unreachable
from tenure.store.database import Database
from tests.simulation.faults import Fault
from tests.simulation.isolation import substitute


class Crash(Exception):
    """It is raised again by all that the dead server attempts, so no clean-up has any effect."""


class Server:
    def __init__(self, simulation, name):
        self.name, self.is_dead = name, False
        # What its connectors keep from one pass to the next.
        self.memory, self.exits = {}, ExitStack()
        self._simulation = simulation
        with pytest.MonkeyPatch.context() as patch:
            substitute(
                patch, Database, lambda *_, **__: _Link(self, simulation), "tenure.authority"
            )
            self.authority = _Interruptible(simulation)

    def answer(self, requests):
        """They come by key, and all are waiting when the writer takes its turn."""
        with self.authority._writer._arrived:
            outcomes = [self.authority.submit(each, LOCAL, key) for key, each in requests.items()]
        wait(outcomes)
        return outcomes

    def check_alive(self):
        if self.is_dead:
            raise Crash

    def may_crash(self, fault):
        if not self.is_dead and self._simulation.faults.strikes(fault):
            self.is_dead = True
        self.check_alive()

    def close(self):
        self.is_dead = True
        try:
            self.exits.close()
        except Crash:
            pass
        finally:
            self.authority.close()


class _Interruptible(Authority):
    def __init__(self, simulation):
        super().__init__(simulation.store.location, simulation.server_time)
        self._meanwhile = simulation.meanwhile

    def write(self, decide):
        self._meanwhile()
        return super().write(decide)


class _Link:
    """The server's `Database`."""

    def __init__(self, server, simulation):
        self._server, self._simulation = server, simulation
        self._database = simulation.store.database

    def __getattr__(self, name):
        return getattr(self._database, name)

    def reading(self):
        self._server.check_alive()
        return self._database.reading()

    @contextmanager
    def writing(self):
        server, strikes = self._server, self._simulation.faults.strikes
        server.check_alive()
        with self._database.writing() as connection:
            yield connection
            server.may_crash(Fault.CRASH_BEFORE_COMMIT)
            if strikes(Fault.FAILED_COMMIT):
                raise Unreachable("The database was lost before the commit.")
        self._simulation.auditor.after_commit()
        server.may_crash(Fault.CRASH_AFTER_COMMIT)
        if strikes(Fault.UNCONFIRMED_COMMIT):
            raise Unreachable("The database was lost during the commit.")

    def close(self):
        pass
