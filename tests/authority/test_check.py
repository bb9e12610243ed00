"""Each test damages the tables behind the authority's back, and expects `check` to say so."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select

from tenure.contract.leases import ReleaseLease
from tenure.contract.site import CheckSite
from tenure.core.refusal import Unreachable
from tenure.store.database import Database
from tenure.store.tables import balances, consumption, journal, leases, ledger
from tests.site import SMALL_SITE, Site

SU = 1_000_000
IS_CHARGE = ledger.c.kind == "charge"


@pytest.fixture
def site(location):
    """At 10:00, `done` has been charged 8 SU, `left` has n1 and `right` has n2."""
    with closing(Site(location)) as site:
        site.apply(SMALL_SITE)
        site.lease(id="done", on="n4")
        site.lease(id="left", on="n1", duration="4h")
        site.lease(id="right", on="n2", duration="4h")
        site.advance(hours=1)
        assert site.problems() == []
        yield site


def run(site, statement):
    with closing(Database(site.location)) as database, database.writing() as connection:
        result = connection.execute(statement)
        if result.returns_rows:
            return result.scalars().first()
        assert result.rowcount
        return None


def change_lease(site, id_, **values):
    run(site, leases.update().filter_by(id=id_).values(**values))


def column_of(site, id_, column):
    return run(site, select(leases.c[column]).filter_by(id=id_))


def expect_named(site, *words):
    findings = site.call(CheckSite())
    assert not findings.ok
    assert any(all(word in problem for word in words) for problem in findings.problems), findings


def test_a_balance_that_is_a_millionth_off(site):
    run(site, balances.update().filter_by(charged=8 * SU).values(charged=8 * SU + 1))
    expect_named(site, "tides", "8.000001 SU charged", "8 SU")


def test_a_budget_that_nobody_deposited(site):
    run(site, balances.update().filter_by(granted=100 * SU).values(granted=500 * SU))
    expect_named(site, "yeast", "500 SU granted", "100 SU")


def test_a_missing_balance(site):
    run(site, balances.delete().filter_by(granted=100 * SU))
    expect_named(site, "yeast", "granted")


def test_a_charge_that_has_left_the_ledger(site):
    run(site, ledger.delete().where(IS_CHARGE))
    expect_named(site, "tides", "charged")
    expect_named(site, "Lease done", "8 SU")


def test_a_charge_that_was_lowered_along_with_every_total(site):
    run(site, ledger.update().where(IS_CHARGE).values(amount=SU))
    run(site, balances.update().filter_by(charged=8 * SU).values(charged=SU))
    run(site, consumption.update().values(charged=SU))
    change_lease(site, "done", posted=SU)
    expect_named(site, "Lease done", "8 SU", "1 SU")


def test_a_charge_that_went_to_another_allocation(site):
    yeast = run(site, select(balances.c.allocation_id).filter_by(granted=100 * SU))
    run(site, ledger.update().where(IS_CHARGE).values(allocation_id=yeast))
    run(site, consumption.update().values(allocation_id=yeast))
    run(site, balances.update().values(charged=8 * SU - balances.c.charged))
    expect_named(site, "done")


def test_a_charge_for_a_lease_that_has_vanished(site):
    run(site, leases.delete().filter_by(id="done"))
    expect_named(site, "done")


@pytest.mark.parametrize("column", ["charged", "quantity"])
def test_consumption_that_differs_from_the_ledger(site, column):
    run(site, consumption.update().values({column: consumption.c[column] + 1}))
    expect_named(site, "tides", "by user and resource")


def test_missing_consumption(site):
    run(site, consumption.delete())
    expect_named(site, "tides", "by user and resource")


def test_a_price_that_is_not_what_the_holdings_cost(site):
    change_lease(site, "left", price=31 * SU)
    expect_named(site, "Lease left", "31 SU", "32 SU")


def test_a_meter_that_runs_at_another_rate_than_the_lease_was_given(site):
    halved = [[*line[:-1], line[-1] // 2] for line in column_of(site, "left", "meter")]
    change_lease(site, "left", meter=halved, price=16 * SU)
    expect_named(site, "Lease left", "16 SU", "32 SU")


def test_a_node_held_by_two_leases(site):
    change_lease(site, "right", hardware=column_of(site, "left", "hardware"))
    site.restart()
    expect_named(site, "n1", "overbooked", "left", "right")


def test_a_node_that_will_be_held_by_two_leases(site):
    site.lease(id="later", on="n3", start="+2h")
    placement = column_of(site, "left", "hardware")["placement"]
    hardware = column_of(site, "later", "hardware") | {"placement": placement}
    change_lease(site, "later", hardware=hardware)
    expect_named(site, "n1", "overbooked at 2027-03-01T12:00:00Z", "left", "later")


def test_parts_of_a_node_that_add_up_to_more_than_it_has(site):
    site.lease(id="first", on="n3", cpus=5)
    site.lease(id="second", on="n4", cpus=5)
    change_lease(site, "second", hardware=column_of(site, "first", "hardware"))
    expect_named(site, "n3", "overbooked", "first", "second")


def test_one_gpu_held_twice_while_the_other_is_idle(site):
    site.lease(id="first", gpus=1)
    site.lease(id="second", gpus=1)
    change_lease(site, "second", hardware=column_of(site, "first", "hardware"))
    expect_named(site, "g1", "overbooked", "first", "second")


def test_a_lease_that_would_never_expire(site):
    change_lease(site, "left", due_at=None)
    expect_named(site, "Lease left")


def test_a_running_lease_that_the_calendar_would_not_load(site):
    change_lease(site, "left", open=False)
    expect_named(site, "Lease left")


@pytest.mark.parametrize("damage", [{"hardware": {}}, {"state": "paused"}], ids=str)
def test_a_lease_that_cannot_be_read(site, damage):
    change_lease(site, "left", **damage)
    expect_named(site, "left")


def test_a_gap_in_the_journal(site):
    run(site, journal.delete().where(journal.c.seq.in_([5, 6])))
    expect_named(site, "journal", "5 to 6")


def test_a_journal_that_goes_back_in_time(site):
    run(site, journal.update().filter_by(seq=7).values(at=1))
    expect_named(site, "entry 7", "before")


def test_memory_that_differs_from_sound_tables_is_named_once_and_then_mended(site):
    lease = site.lease(id="moved", on="n3")
    elsewhere = site.lease(id="spare", on="n4")
    hardware = column_of(site, elsewhere.id, "hardware")
    site.call(ReleaseLease(lease=elsewhere.id))
    change_lease(site, lease.id, hardware=hardware)

    expect_named(site, "moved", "memory")
    assert site.problems() == []
    assert site.lease(nodes=1).nodes == ["n3"]


def test_checking_mends_no_table(site):
    change_lease(site, "left", price=0)
    assert site.problems() == site.problems() != []


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_page_of_the_file_that_was_wiped(location):
    with closing(sqlite3.connect(location)) as connection:
        query = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?"
        page, size = connection.execute(query, ["tokens"]).fetchone()
    with Path(location).open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    with closing(Site(location)) as site, pytest.raises(Unreachable, match="malformed"):
        site.problems()


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_file_that_miscounts_its_free_pages(location):
    with Path(location).open("r+b") as file:
        file.seek(36)
        file.write((7).to_bytes(4))
    with closing(Site(location)) as site:
        expect_named(site, "file is damaged", "7")
