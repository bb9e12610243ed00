"""The writer must not decide by what it remembers wrongly, or be stuck after a fault."""

import sqlite3
from contextlib import closing

from tenure.authority import LOCAL
from tenure.authority.index import Index
from tenure.contract.leases import ReleaseLease
from tenure.core.leases.tallies import AllocationTally, QuotaTally
from tenure.store.database import Database
from tests.authority.racing import code_of, outcome
from tests.site import SMALL_SITE, Site, asking


def test_a_node_is_granted_once_after_the_clock_is_set_back_from_a_dry_run(site):
    site.advance(days=1)
    site.lease(on="n1", dry_run=True)
    site.advance(days=-1)
    site.lease(on="n1")
    assert site.refusal(asking(on="n1")).code == "busy"


def test_a_server_notices_an_older_copy_whose_journal_has_grown_as_long(initialised_file, tmp_path):
    """As after `pg_restore --clean`, no connection breaks."""

    def copy(source, target):
        with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
            one.backup(other)

    location, older = str(tmp_path / "site.db"), tmp_path / "older.db"
    copy(initialised_file, location)
    with closing(Site(location)) as site, closing(Site(location, site.clock)) as other:
        site.apply(SMALL_SITE)
        copy(location, older)
        site.lease(on="n1")
        copy(older, location)
        site.advance(minutes=1)
        other.lease(on="n2")
        other.lease(on="n3")

        assert site.refusal(asking(on="n2")).code == "busy"
        assert site.lease(on="n1").state == "active"
        assert site.problems() == []


def test_a_check_leaves_the_writer_no_large_tally_to_load(site):
    site.lease(on="n1")
    loaded = site.authority.write(lambda tx: dict(tx.index.tallies))
    assert site.problems() == []
    afresh = site.authority.write(lambda tx: dict(tx.index.tallies))
    large = [scope for scope in loaded if scope.kind is not AllocationTally]
    assert large
    assert all(afresh[scope] is not loaded[scope] for scope in large)
    assert site.refusal(asking(on="n1")).code == "busy"


def test_what_is_written_while_a_check_loads_is_not_forgotten(site, monkeypatch):
    leaving, load = site.lease(on="n1"), Index.load

    def load_while_others_write(*arguments):
        monkeypatch.undo()
        site.call(ReleaseLease(lease=leaving.id))
        site.lease(on="n2")
        return load(*arguments)

    monkeypatch.setattr(Index, "load", load_while_others_write)
    assert site.problems() == []
    assert Index.load is load
    assert site.refusal(asking(on="n2")).code == "busy"
    assert site.lease(on="n1").state == "active"


def test_a_check_names_and_mends_a_tally_that_has_missed_a_lease(site):
    lease = site.lease(on="n1", preemptable=True)
    site.authority.write(lambda tx: tx.tally(QuotaTally).exchange(tx.index.leases[lease.id], None))
    assert ["QuotaTally" in problem for problem in site.problems()] == [True]


def test_requests_that_wait_together_are_all_answered_if_no_turn_can_begin(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Database, "writing", lambda _: 1 / 0)
        with site.authority._writer._arrived:
            futures = [site.authority.submit(asking(nodes=1), LOCAL) for _ in range(3)]
        assert [code_of(outcome(future)) for future in futures] == ["ZeroDivisionError"] * 3
    assert site.lease(nodes=1).nodes == ["n1"]
