"""The simulation is worth only what it catches."""

import pytest

from tenure.authority.idempotency import Key
from tenure.authority.index import Index
from tenure.authority.provisioning import finishing
from tenure.authority.writing import Writing
from tenure.connectors.kubernetes.mirror import Copy
from tenure.connectors.slurm.charging import Cursor
from tests.simulation.faults import Fault
from tests.simulation.simulation import Simulation, Violation

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("simulation")]


@pytest.fixture
def caught(store, monkeypatch):
    """What the first seed to fail says. With the bug taken out again, that seed passes."""

    def search(cluster=None, fault=None):
        for seed in range(300):
            simulation = Simulation(store, seed)
            if cluster not in (None, *simulation.topology.nodes):
                continue
            if fault and not simulation.faults.rates[fault]:
                continue
            try:
                simulation.run()
            except Violation as violation:
                monkeypatch.undo()
                Simulation(store, seed).run()
                return "\n".join([str(violation), *violation.__notes__])
        return pytest.fail("No seed caught it")

    return search


def test_an_answer_that_is_kept_only_in_memory(caught, monkeypatch):
    def keep(self, answer):
        self._tx.index.memo.derived[repr(self._identity)] = answer

    def earlier_answer(self):
        return self._tx.index.memo.derived.get(repr(self._identity))

    monkeypatch.setattr(Key, "keep", keep)
    monkeypatch.setattr(Key, "earlier_answer", earlier_answer)
    said = caught(fault=Fault.CRASH_AFTER_COMMIT)
    assert any(words in said for words in ("two different answers", "Nobody was told", "was given"))
    assert "python -m tests.simulation" in said


def test_a_server_that_overlooks_the_leases_of_another(caught, monkeypatch):
    reload = Index.reload

    def reload_all_but_new_leases(self, tx, entries):
        reload(self, tx, [entry for entry in entries if entry.action != "lease.create"])

    monkeypatch.setattr(Index, "reload", reload_all_but_new_leases)
    said = caught("plain")
    assert "which allows" in said or "differed from the tables" in said


def test_a_dry_run_that_is_undone_only_in_the_tables(caught, monkeypatch):
    def undo_request(self):
        self.batch.undo()
        self.index.head, self.entries = self._head_before, []

    monkeypatch.setattr(Writing, "undo_request", undo_request)
    said = caught()
    assert "which allows" in said or "differed" in said


def test_slurms_usage_read_only_from_the_last_poll(caught, monkeypatch):
    monkeypatch.setattr(Cursor, "advanced", lambda _, now: Cursor(now, now, {}))
    assert caught("slurm", Fault.LATE_USAGE).startswith("After 10 rounds: Job")


def test_a_failed_listing_of_pods_taken_for_an_empty_one(caught, monkeypatch):
    fail = Copy._fail

    def forget_the_pods(self, error, began):
        if self.source.plural == "pods":
            self.items = {}
        elif not self.source.is_essential:
            fail(self, error, began)

    monkeypatch.setattr(Copy, "_fail", forget_the_pods)
    assert "was freed while" in caught("kubernetes", Fault.OUTAGE)


def test_a_delete_that_is_given_up_taken_for_done(caught, monkeypatch):
    def clear(tx, lease, _):
        if lease.is_over:
            finishing.confirm_cleared(tx, lease)

    monkeypatch.setitem(finishing._ON_GIVING_UP, "delete", clear)
    assert "was freed while its instance was there" in caught("handlers", Fault.LOST_REQUEST)
