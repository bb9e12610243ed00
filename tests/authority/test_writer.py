"""Faults in one turn at writing, and what they may not do to the other requests in it."""

from contextlib import closing, contextmanager

import pytest
from sqlalchemy import event, text

from tenure.authority import LOCAL, Authority, writer
from tenure.authority.handlers import handler_of
from tenure.authority.index import Scope
from tenure.authority.records import find_lease_row
from tenure.contract.allocations import ChangeAllocation
from tenure.contract.leases import ExtendLease, ListLeases, ReleaseLease
from tenure.contract.resources import AddRate
from tenure.contract.site import ApplySite, ListJournal
from tenure.contract.users import AddUser, ListUsers, WhoAmI
from tenure.core.leases.tallies import EVERYONE, AllocationTally, ClusterTally
from tenure.core.refusal import Refusal, Unreachable
from tenure.store import tables
from tenure.store.lease_rows import lease_of
from tests.authority.racing import code_of, in_one_commit, outcome, writer_paused
from tests.site import SMALL_SITE, Site, asking, at


@pytest.fixture
def site(site, long_turns):
    """With its indexes loaded, since loading one ends a turn."""
    lease = site.lease(on="g1", start="+9d")
    site.refusal(asking(on="g1", start="+9d"))
    site.call(ReleaseLease(lease=lease.id))
    return site


def followed_by(fault, *requests):
    """A handler that really carries out the requests as an administrator, and then fails."""

    def decide(tx):
        for request in requests:
            handler_of(type(request))(tx, request)
        fault(tx)

    return decide


def a_bug(_):
    raise ZeroDivisionError


def a_bad_query(tx):
    tx.execute(tables.site.insert(), {"epoch": None})


def a_bad_queued_row(tx):
    tx.append(tables.balances, {"allocation_id": "none such", "granted": 0, "charged": 0})


def a_refusal(_):
    raise Refusal("conflict", "On second thoughts, no.")


def a_refusal_after_a_query(tx):
    tx.execute(text("SELECT 1").columns())
    a_refusal(tx)


CODES = {
    a_bug: "ZeroDivisionError",
    a_bad_query: "IntegrityError",
    a_bad_queued_row: "IntegrityError",
    a_refusal: "conflict",
    a_refusal_after_a_query: "conflict",
}


@contextmanager
def on_commit(site, act, when="before_cursor_execute"):
    """Calls `act` at each commit of the writer's."""
    engine = site.authority._database.engine

    def listen(connection, _cursor, statement, *_):
        if statement.startswith("BEGIN"):
            connection.info["writes"] = "IMMEDIATE" in statement or "lock" in statement
        elif statement.endswith("COMMIT") and connection.info["writes"]:
            act(engine.dialect.loaded_dbapi)

    event.listen(engine, when, listen)
    try:
        yield
    finally:
        event.remove(engine, when, listen)


def disk_error(driver):
    raise driver.OperationalError("disk I/O error")


def open_nodes(site):
    return [lease.nodes for lease in site.all(ListLeases())]


def test_requests_that_wait_together_share_a_commit_and_see_each_other(site):
    commits = []
    with on_commit(site, commits.append, "after_cursor_execute"):
        answers = in_one_commit(site, asking(on="n1"), asking(on="n1"), asking(nodes=1))
    assert list(map(code_of, answers)) == ["done", "busy", "done"]
    assert len(commits) == 1
    assert open_nodes(site) == [["n1"], ["n2"]]


def test_neither_a_lease_nor_a_refusal_is_answered_before_the_commit(site):
    futures, answered = [], []
    with on_commit(site, lambda _: answered.extend(future.done() for future in futures)):
        with writer_paused(site):
            futures += [site.authority.submit(asking(on="n1"), LOCAL) for _ in range(2)]
        assert [code_of(outcome(future)) for future in futures] == ["done", "busy"]
    assert answered == [False, False]


@pytest.mark.parametrize("fault", CODES)
def test_a_lease_that_fails_halfway_leaves_no_trace_and_spares_its_neighbours(site, fault):
    failing = followed_by(fault, asking(on="n2"))
    answers = in_one_commit(site, asking(on="n1"), failing, asking(on="n3"))
    assert list(map(code_of, answers)) == ["done", CODES[fault], "done"]
    assert open_nodes(site) == [["n1"], ["n3"]]
    assert site.balance().held == 16
    assert site.lease(on="n2").nodes == ["n2"]


@pytest.mark.parametrize("fault", [a_bad_queued_row, a_refusal_after_a_query])
def test_a_release_that_fails_halfway_frees_nothing_and_charges_nothing(site, fault):
    lease = site.lease(on="n1")
    site.advance(minutes=30)
    failing = followed_by(fault, ReleaseLease(lease=lease.id))
    answers = in_one_commit(site, ExtendLease(lease=lease.id, by="1h"), failing, asking(on="n1"))
    assert list(map(code_of, answers)) == ["done", CODES[fault], "busy"]
    assert site.show(lease).end == at(11)
    assert (site.balance().charged, site.balance().held) == (4, 12)


def test_a_neighbour_sees_no_rate_budget_or_user_from_a_request_that_was_undone(site):
    failing = followed_by(
        a_refusal,
        AddRate(resource="hpc/cpu", rate=2),
        ChangeAllocation(allocation="tides", service_units=16),
        AddUser(name="dee"),
        asking(on="n1"),
    )
    refused, lease, user = in_one_commit(site, failing, asking(nodes=4), AddUser(name="dee"))
    assert (code_of(refused), lease.price, user.name) == ("conflict", 32, "dee")
    assert site.balance().granted == 1000


def test_an_apply_that_is_refused_late_is_undone_between_its_neighbours(site):
    late = {"users": ["dee"], "projects": [{"name": "p", "pi": "nobody"}]}
    requests = AddUser(name="eve"), ApplySite.parse({"site": late}), asking(on="n1")
    before, refused, after = in_one_commit(site, *requests)
    assert isinstance(refused, Refusal)
    assert [user.name for user in site.all(ListUsers())][-2:] == ["cho", before.name]
    assert site.all(ListLeases()) == [after]


def test_a_dry_run_between_two_requests_takes_nothing_from_either(site):
    first, quote, second = in_one_commit(
        site, asking(nodes=1), asking(nodes=1, dry_run=True), asking(nodes=1)
    )
    assert (first.nodes, quote.nodes, second.nodes) == (["n1"], ["n2"], ["n2"])


@pytest.mark.parametrize("fault", [a_bug, a_refusal])
def test_what_fell_due_is_charged_once_though_the_turn_fails(site, fault):
    lease = site.lease(on="n1")
    site.advance(hours=2)
    assert code_of(outcome(site.authority._writer.submit(fault))) == CODES[fault]
    actions = [entry.action for entry in site.all(ListJournal(lease=lease.id))]
    assert (actions, site.balance().charged) == (["lease.create", "lease.expire"], 8)


def test_a_failed_commit_fails_even_the_refusal_that_rested_on_it_and_is_forgotten(site):
    with on_commit(site, disk_error):
        answers = in_one_commit(site, asking(on="n1"), asking(on="n1"))
    assert list(map(code_of, answers)) == ["Unreachable"] * 2
    assert site.lease(on="n1").nodes == ["n1"]
    assert (open_nodes(site), site.balance().held) == ([["n1"]], 8)


def test_after_a_failed_commit_memory_takes_in_what_another_wrote_in_its_place(site, replicas):
    with on_commit(site, disk_error), pytest.raises(Unreachable):
        site.lease(on="n1")
    replicas[1].lease(on="n2")
    assert site.refusal(asking(on="n2")).code == "busy"
    assert site.lease(on="n1").nodes == ["n1"]


def test_a_commit_whose_acknowledgement_was_lost_is_found_by_its_key(site):
    with on_commit(site, disk_error, "after_cursor_execute"), pytest.raises(Unreachable):
        site.call(asking(nodes=1), key="k")
    assert site.call(asking(nodes=1), key="k").nodes == ["n1"]
    assert site.lease(nodes=1).nodes == ["n2"]
    assert open_nodes(site) == [["n1"], ["n2"]]


def test_a_clock_that_steps_back_revives_no_lease_and_dates_nothing_in_the_past(site):
    expired = site.lease(on="n1")
    site.advance(hours=2)
    running = site.lease(on="n2")
    site.advance(hours=-5)
    site.restart()

    assert site.call(WhoAmI()).now == at(11)
    assert site.show(expired).state == "ended"
    assert site.lease(on="n1").start == at(11)
    assert site.call(ReleaseLease(lease=running.id)).charged == 0
    times = [entry.at for entry in site.all(ListJournal())]
    assert times == sorted(times)


def test_an_authority_whose_clock_is_behind_cannot_book_the_past(site):
    with closing(Site(site.location)) as behind:
        behind.lease(on="n1")
        site.advance(minutes=90)
        site.lease(on="n1")
        assert behind.refusal(asking(on="n1")).details["earliest_start"] == "2027-03-01T11:30:00Z"
        assert behind.lease(on="n2").start == at(10, 30)
        assert behind.problems() == []


def test_a_full_queue_turns_requests_away_unchanged(site, monkeypatch):
    monkeypatch.setattr(writer, "MAX_WAITING", 2)
    answers = in_one_commit(site, *[asking(nodes=1)] * 3)
    assert list(map(code_of, answers)) == ["done", "done", "Unreachable"]
    assert len(open_nodes(site)) == 2


def test_closing_answers_what_was_waiting_and_takes_no_more(site):
    closed = site.authority
    futures = [closed.submit(asking(nodes=1), LOCAL) for _ in range(3)]
    site.restart()
    assert [future.result(0).nodes for future in futures] == open_nodes(site)
    with pytest.raises(Unreachable, match="shutting down"):
        closed.call(asking(nodes=1), LOCAL)


@pytest.mark.services
def test_while_postgresql_is_down_it_is_unreachable_and_afterwards_all_is_as_it_was():
    from tests.labs.postgres import postgres_server

    with postgres_server() as server:
        location = server.new_database()
        Authority.create(location, lambda: 0)
        with closing(Site(location)) as site:
            site.apply(SMALL_SITE)
            site.lease(nodes=1)
            server.stop()
            try:
                for request in (asking(nodes=1), ListLeases()):
                    with pytest.raises(Unreachable, match="Cannot use the database"):
                        site.call(request)
            finally:
                server.start()
            assert site.lease(nodes=1).nodes == ["n2"]

            # This time nobody asks meanwhile, so every pooled connection is dead.
            server.stop()
            server.start()
            assert site.lease(nodes=1).nodes == ["n3"]
            assert site.problems() == []


def test_a_tally_that_is_loaded_while_a_lease_is_supposed_gone_counts_it_once_afterwards(site):
    lease = site.lease(nodes=1)

    def decide(tx):
        stored = lease_of(find_lease_row(tx, lease.id))
        tx.tally(ClusterTally, stored.cluster_id)
        tx.index.tallies.pop(Scope(AllocationTally, stored.allocation_id), None)
        with tx.index.supposing(lease.id, None):
            tally = tx.tally(AllocationTally, stored.allocation_id)
            without = tally.unposted[EVERYONE]
        return without, tally.unposted[EVERYONE] / stored.price

    assert site.authority.write(decide) == (0, 1)
