from contextlib import ExitStack, closing
from itertools import count

import psycopg
import pytest

from tenure.authority import Authority
from tests.labs.postgres import postgres_server
from tests.labs.servers import Server
from tests.site import Site


class Deployment:
    """A database, and servers on it. `site` opens the database itself, and goes by its clock."""

    def __init__(self, location, folder, stack):
        self.location, self._folder, self._stack = location, folder, stack
        self._token = Authority.create(location)
        self._numbers = count()
        self.site = stack.enter_context(closing(Site(location)))
        self.site.clock = None
        self.site.restart()
        self.servers = []

    def start(self, **options):
        log = self._folder / f"server{next(self._numbers)}.log"
        server = Server(self.location, self._token, log, **options)
        self._stack.callback(server.kill)
        self.servers.append(server)
        return server

    def query(self, statement, *values):
        with psycopg.connect(self.location, autocommit=True) as connection:
            return connection.execute(statement, values).fetchall()

    def run(self, statement):
        with psycopg.connect(self.location, autocommit=True) as connection:
            connection.execute(statement)


@pytest.fixture
def deploy(tmp_path):
    """Every story ends with `tenure check`, in each server that is left and outside them."""
    with ExitStack() as stack:
        made = []

        def deploy(location, description):
            made.append(Deployment(location, tmp_path, stack))
            made[-1].site.apply(description)
            return made[-1]

        yield deploy
        for deployment in made:
            assert deployment.site.problems() == []
            for server in deployment.servers:
                assert "Traceback" not in server.log
                if server.is_running:
                    assert server.get("/v1/check").body["problems"] == []


@pytest.fixture
def own_postgres():
    """One that the test may stop. Ask for it before `deploy`."""
    with postgres_server() as server:
        yield server
