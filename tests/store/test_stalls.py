"""Who may keep PostgreSQL's lock, and what a server does when the database is not as it left it."""

import socket
import time
from contextlib import closing

import psycopg
import pytest

from tenure.authority import LOCAL, Authority, writer
from tenure.contract.users import AddUser, ListUsers
from tenure.core.refusal import Unreachable
from tenure.store import pulse, watchdog
from tenure.store.database import Database
from tests.authority.racing import code_of, outcome, writer_paused
from tests.labs.postgres import postgres_server
from tests.labs.servers import until
from tests.site import SMALL_SITE, Site, asking

pytestmark = pytest.mark.services

STALL_SECONDS = 1


@pytest.fixture
def location(postgres):
    url = postgres.new_database()
    Authority.create(url, lambda: 0)
    return url


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(watchdog, "STALL_SECONDS", STALL_SECONDS)


def compute(seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        pass


def test_only_a_write_is_limited_to_ten_idle_seconds_whatever_the_url_says(location):
    show = "SHOW idle_in_transaction_session_timeout"
    with closing(
        Database(f"{location}?options=-cidle_in_transaction_session_timeout%3D2h")
    ) as opened:
        for transaction, limit in ((opened.writing, "10s"), (opened.reading, "2h")):
            with transaction() as connection:
                assert connection.exec_driver_sql(show).scalar() == limit


def test_a_turn_or_a_read_that_computes_for_long_is_left_alone(impatient, site):
    with closing(Site(site.location)) as rival, closing(Database(site.location)) as opened:
        waiting = []

        def long_turn(tx):
            waiting.append(rival.authority.submit(AddUser(name="dee"), LOCAL))
            compute(2 * STALL_SECONDS)
            assert not waiting[0].done()
            tx.record("site.change", "site")

        with opened.reading() as snapshot:
            site.authority.write(long_turn)
            assert snapshot.exec_driver_sql("SELECT 1").scalar() == 1
        assert outcome(waiting[0]).name == "dee"


def test_a_turn_that_computes_for_ever_loses_the_lock(impatient, site, monkeypatch):
    monkeypatch.setattr(watchdog, "_LONGEST_TURN_SECONDS", 0)
    with closing(Site(site.location)) as rival, pytest.raises(Unreachable):
        site.authority.write(lambda _: rival.call(AddUser(name="dee")))
    assert site.all(ListUsers())[-1].name == "dee"


def test_a_writer_that_stalls_halfway_through_a_batch_loses_the_lock(impatient, site):
    with closing(psycopg.connect(site.location)) as stalled:
        stalled.execute(f"SET idle_in_transaction_session_timeout = '{STALL_SECONDS}s'")
        stalled.execute("SELECT pg_advisory_xact_lock(%s)", [watchdog.WRITER_LOCK])
        stalled.pgconn.enter_pipeline_mode()
        stalled.pgconn.send_query_params(b"UPDATE site SET timezone = 'Mars'", None)
        stalled.pgconn.send_flush_request()
        stalled.pgconn.flush()
        assert site.lease(nodes=1).nodes == ["n1"]


def test_a_write_whose_error_was_swallowed_is_not_taken_for_committed(location):
    with closing(Database(location)) as opened, pytest.raises(Unreachable, match="undid"):  # noqa: SIM117
        with opened.writing() as connection, pytest.raises(Exception, match="by zero"):
            connection.exec_driver_sql("SELECT 1 / 0")


def test_those_who_wait_together_for_the_lock_wait_only_once(site, monkeypatch):
    attempts = []

    def locked():
        attempts.append(1)
        raise Unreachable("The lock was not to be had.")

    with monkeypatch.context() as patched:
        patched.setattr(writer, "_LONGEST_TURN_SECONDS", -1)
        with writer_paused(site):
            futures = [site.authority.submit(asking(nodes=1), LOCAL) for _ in range(5)]
            patched.setattr(site.authority._database, "writing", locked)
        assert {code_of(outcome(future)) for future in futures} == {"Unreachable"}
    assert attempts == [1]


def test_requests_do_not_each_wait_for_a_host_that_never_answers():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://tenure@127.0.0.1:{silent.getsockname()[1]}/site?connect_timeout=2"
        with closing(Database(url)) as opened:
            for _ in range(5):
                with pytest.raises(Unreachable, match="timeout"), opened.reading():
                    pass
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_a_frozen_database_is_given_up_on_and_a_slow_one_is_not(monkeypatch):
    monkeypatch.setattr(pulse, "SUSPECT_SECONDS", 0.2)
    with postgres_server() as server:
        url = f"{server.new_database()}?connect_timeout=2"
        Authority.create(url)
        with Authority(url) as authority:
            authority.read(lambda tx: tx.connection.exec_driver_sql("SELECT pg_sleep(0.7)"))
            authority.call(AddUser(name="ana"), LOCAL)
            with server.frozen():
                waiting = [authority.submit(r, LOCAL) for r in (AddUser(name="ben"), ListUsers())]
                for future in waiting:
                    assert isinstance(future.exception(timeout=20), Unreachable)
            until(lambda: not authority.submit(AddUser(name="cho"), LOCAL).exception())
            names = [user.name for user in authority.call(ListUsers(), LOCAL).items]
            assert names == ["admin", "ana", "cho"]


def test_after_a_failover_to_an_older_copy_nothing_is_decided_from_memory(postgres, location):
    name = location.rpartition("/")[2]
    with closing(Site(location)) as site:
        site.apply(SMALL_SITE)
    postgres.new_database(f"{name}_standby", copy_of=name)
    with closing(Site(location)) as site:
        site.lease(on="n1")
        postgres.drop_database(location)
        postgres.new_database(name, copy_of=f"{name}_standby")
        with closing(Site(location)) as other:
            other.lease(on="n2")
        assert site.refusal(asking(on="n2")).code == "busy"
        assert site.problems() == []
