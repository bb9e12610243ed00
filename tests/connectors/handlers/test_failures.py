"""Creates and deletes that fail, and results that come too late."""

import pytest

from tenure.authority.provisioning.finishing import MOST_MOVES
from tenure.contract.clusters import MarkDown
from tenure.contract.leases import ReleaseLease
from tenure.contract.provisioning import LiftQuarantine, ListQuarantine
from tests.site import asking

pytestmark = pytest.mark.services

FAILS = "exit 1"


@pytest.fixture
def stuck(site, rig):
    """A lease of two CPUs of n1 that has been released, and cannot be deleted."""
    rig.after("create", r"""printf '%s\n' '{"unprintable": "\u0000"}'""")
    lease = rig.running(cpus=2, on="n1", id="stuck")
    rig.before("delete", '[ "$id" != stuck ] || exit 1')
    site.call(ReleaseLease(lease=lease.id))
    rig.settle()
    return site.show(lease)


def test_a_create_that_fails_once_is_tried_again_after_a_wait(site, rig):
    rig.before("create", FAILS)
    lease = site.lease(nodes=1)
    rig.step()
    rig.before("create")
    assert rig.step() == 1
    assert rig.outcomes(lease) == [("create", "failed")]
    rig.settle()
    assert [(run.attempt, run.outcome) for run in rig.runs(lease)] == [(1, "failed"), (2, "done")]
    assert (site.show(lease).state, site.show(lease).nodes) == ("active", ["n1"])


def test_a_failed_create_is_cleaned_up_and_tried_on_a_node_that_has_not_failed(site, rig):
    rig.after("create", '[ "$nodes" = n3 ] || exit 1')
    lease = rig.running(nodes=1, id="vm")
    assert (lease.state, lease.nodes, lease.price, rig.live()) == ("active", ["n3"], 8, ["vm@n3"])
    assert [call["nodes"] for call in rig.calls("delete")] == [["n1"], ["n2"]]
    assert lease.notes[0] == (
        "On n1: The create handler failed: it exited with status 1. It was moved to n2."
    )
    assert lease.error is None


def test_a_lease_that_can_be_created_nowhere_fails_and_costs_nothing(site, rig):
    rig.connect(retries=0)
    rig.after("create", FAILS)
    lease = site.lease(cpus=1)
    site.advance(minutes=10)
    rig.settle()
    failed = site.show(lease)
    assert (failed.state, failed.end_reason, rig.live()) == ("ended", "failed", [])
    assert len({call["nodes"][0] for call in rig.calls("create")}) == 1 + MOST_MOVES
    assert (site.balance().available, failed.notes[-1][-20:]) == (1000, "Nothing was charged.")


def test_a_lease_that_named_its_node_is_not_moved(site, rig):
    rig.before("create", FAILS)
    lease = rig.running(on="n2")
    assert (lease.end_reason, len(rig.calls("create"))) == ("failed", 2)
    assert "Nothing else was free." in lease.notes[-1]


def test_a_failed_create_that_cannot_be_cleaned_up_is_refunded_and_quarantined(site, rig):
    rig.after("create", FAILS)
    rig.before("delete", FAILS)
    lease = rig.running(nodes=1)
    assert (lease.state, lease.end_reason, lease.price) == ("ending", "failed", 0)
    assert [entry.nodes for entry in site.all(ListQuarantine())] == [["n1"]]


def test_a_failed_delete_keeps_its_node_from_everyone_until_it_succeeds(site, rig, stuck):
    assert (stuck.state, stuck.error) == (
        "ending",
        "The delete handler failed: it exited with status 1.",
    )
    (entry,) = site.all(ListQuarantine(cluster="hpc"))
    assert (entry.lease, entry.nodes, entry.error) == ("stuck", ["n1"], stuck.error)
    assert rig.status().errors == [f"machine stuck: {stuck.error}"]

    site.advance(days=2)
    site.restart()
    assert site.refusal(asking(cpus=1, on="n1")).code == "busy"
    assert "n1: quarantined" in site.refusal(asking(cpus=1, on="n1", start="+30d")).message
    assert site.show(stuck).charged == stuck.charged

    rig.before("delete")
    rig.settle()
    assert (site.show(stuck).state, site.all(ListQuarantine()), rig.live()) == ("ended", [], [])
    assert site.lease(on="n1").nodes == ["n1"]
    assert rig.status().ok


def test_an_administrator_may_free_what_cannot_be_deleted(site, rig, stuck):
    lift = LiftQuarantine(lease="stuck", reason="Reinstalled")
    assert [site.call(lift).state for _ in range(2)] == ["ended", "ended"]
    successor = rig.running(on="n1")
    assert successor.state == "active"
    assert site.refusal(LiftQuarantine(lease=successor.id)).code == "conflict"


def test_a_lease_booked_on_a_quarantined_node_is_moved_or_waits_uncharged(site, rig):
    rig.running(nodes=1, id="first")
    movable = site.lease(nodes=1, cpus=4, on="n[1-2]", start="+1h", duration="2h")
    bound = site.lease(cpus=4, on="n1", start="+1h", duration="2h")
    assert movable.nodes == bound.nodes == ["n1"]
    rig.before("delete", FAILS)
    site.advance(hours=1)
    rig.settle()
    assert (site.show(movable).state, site.show(movable).nodes) == ("active", ["n2"])
    assert (site.show(bound).state, rig.runs(bound)) == ("starting", [])

    site.advance(hours=1)
    rig.before("delete")
    rig.settle()
    assert site.show(bound).state == "active"
    assert site.show(bound).price <= 4


def test_a_lease_that_loses_its_node_is_modified_onto_the_replacement(site, rig):
    lease = rig.running(nodes=1, id="vm")
    site.call(MarkDown(cluster="hpc", nodes="n1"))
    rig.before("modify", FAILS)
    rig.settle()
    assert (site.show(lease).pending, rig.status().ok) == ("modify", False)

    rig.before("modify")
    site.advance(minutes=1)
    rig.settle()
    modify = rig.calls("modify")[-1]
    assert (modify["previous"]["nodes"], modify["nodes"], rig.live()) == (["n1"], ["n2"], ["vm@n2"])
    assert (site.show(lease).pending, site.show(lease).error) == (None, None)


def test_a_lease_moved_during_a_failing_create_is_cleaned_up_where_it_was(site, rig):
    rig.after("create", FAILS)
    site.lease(nodes=1, id="vm")
    rig.step()
    site.call(MarkDown(cluster="hpc", nodes="n1"))
    rig.after("create")
    rig.settle()
    assert rig.live() == ["vm@n2"]


def test_the_result_of_a_run_that_was_given_up_counts_for_nothing(site, rig):
    rig.before("create", """gate; echo '{"name": "stale"}'; exit 0""")
    rig.close_gate("vm")
    lease = site.lease(nodes=1, id="vm")
    rig.one_pass()
    site.advance(minutes=11)
    rig.one_pass()
    rig.open_gate("vm")
    rig.wait_for_handlers()
    assert (site.show(lease).state, site.show(lease).outputs) == ("starting", {})

    rig.before("create")
    rig.settle()
    assert rig.outcomes(lease) == [("create", "interrupted"), ("create", "done")]
    assert site.show(lease).outputs == {"name": "vm-vm"}


def test_only_the_latest_runs_are_kept(site, rig, stuck, monkeypatch):
    monkeypatch.setattr("tenure.authority.provisioning.runs._MOST_KEPT", 3)
    last = rig.runs(stuck)[-1].attempt
    site.advance(minutes=5)
    rig.step()
    assert [run.attempt for run in rig.runs(stuck)] == [last - 1, last, last + 1]
