"""Changing the hardware of a lease that has an instance."""

import pytest

from tenure.contract.leases import GrowLease, ReleaseLease, ShowPlacement
from tenure.contract.provisioning import ModifyLease, RunAction
from tests.site import asking

pytestmark = pytest.mark.services


@pytest.fixture
def vm(rig):
    return rig.running(cpus=2, gpus=1, id="vm")


def test_old_and_new_are_held_together_until_the_handler_answers(site, rig, vm):
    asked = site.call(ModifyLease(lease="vm", cpus=8, gpus=0))
    assert (asked.state, asked.pending, asked.amounts) == ("active", "modify", {"cpu": 8, "gpu": 1})
    assert site.refusal(asking(gpus=2)).code == site.refusal(asking(cpus=1, on="g1")).code == "busy"

    site.advance(minutes=30)
    rig.settle()
    (call,) = rig.calls("modify")
    assert (call["previous"]["amounts"], call["amounts"]) == ({"cpu": 2, "gpu": 1}, {"cpu": 8})
    after = site.show(vm)
    assert (after.pending, after.amounts, after.price) == (None, {"cpu": 8}, 8)
    assert site.lease(gpus=2).nodes == ["g1"]


def test_a_failed_modify_keeps_the_old_shape_and_the_old_price(site, rig, vm):
    held = site.call(ShowPlacement(lease="vm"))
    rig.before("modify", "exit 1")
    site.advance(minutes=10)
    site.call(ModifyLease(lease="vm", cpus=1, gpus=2))
    site.advance(minutes=10)
    rig.settle()

    after = site.show(vm)
    assert (after.state, after.pending, after.price) == ("active", None, vm.price)
    assert site.call(ShowPlacement(lease="vm")) == held
    assert after.error == "The modify handler failed: it exited with status 1."
    assert rig.outcomes(vm)[1:] == [("modify", "failed"), ("modify", "failed"), ("undo", "done")]
    assert rig.calls("undo")[0]["amounts"] == vm.amounts
    assert site.lease(gpus=1).nodes == ["g1"]


def test_the_old_shape_stays_even_if_the_undo_fails_and_a_later_modify_works(site, rig, vm):
    rig.before("modify", "exit 1")
    rig.before("undo", "exit 1")
    site.call(ModifyLease(lease="vm", cpus=4))
    rig.settle()
    assert site.show(vm).amounts == vm.amounts
    assert site.show(vm).notes[-1].endswith("Undoing the attempt failed too.")

    rig.before("modify")
    site.call(ModifyLease(lease="vm", cpus=4))
    rig.settle()
    assert (site.show(vm).amounts["cpu"], site.show(vm).error) == (4, None)


def test_a_repeated_modify_runs_once(site, rig, vm):
    modify = ModifyLease(lease="vm", cpus=4)
    assert site.call(modify) == site.call(modify)
    rig.settle()
    assert site.call(modify).pending is None
    assert len(rig.calls("modify")) == 1


def test_other_changes_are_refused_while_one_is_pending(site, rig, vm):
    asked = site.call(ModifyLease(lease="vm", cpus=4))
    for change in (
        ModifyLease(lease="vm", cpus=6),
        GrowLease(lease="vm", gpus=1),
        ReleaseLease(lease="vm", resources="/cluster0/g1/gpu0"),
        RunAction(lease="vm", action="reboot"),
    ):
        assert site.refusal(change).details == {"pending": "modify"}
    assert site.show(vm) == asked


def test_a_modify_that_was_asked_for_before_a_restart_is_carried_out_after_it(site, rig, vm):
    site.call(ModifyLease(lease="vm", cpus=4))
    site.restart()
    rig.settle()
    assert rig.outcomes(vm) == [("create", "done"), ("modify", "done")]


def test_a_release_during_a_modify_deletes_both_shapes(site, rig, vm):
    site.call(ModifyLease(lease="vm", cpus=4, gpus=0))
    site.call(ReleaseLease(lease="vm"))
    rig.settle()
    assert [call["amounts"] for call in rig.calls("delete")] == [{"cpu": 4, "gpu": 1}]
    assert (site.show(vm).state, rig.calls("modify")) == ("ended", [])


def test_growth_is_a_modify_and_is_taken_back_if_that_fails(site, rig):
    lease = rig.running(nodes=1)
    site.call(GrowLease(lease=lease.id, nodes=1))
    rig.settle()
    assert [call["nodes"] for call in rig.calls("modify")] == [["n1", "n2"]]

    rig.before("modify", "exit 1")
    site.call(GrowLease(lease=lease.id, nodes=1))
    rig.settle()
    assert (site.show(lease).nodes, site.show(lease).price) == (["n1", "n2"], 16)


def test_a_released_node_is_free_only_once_the_handler_has_cleared_it(site, rig):
    lease = rig.running(nodes=2)
    rig.before("modify", "exit 1")
    site.call(ReleaseLease(lease=lease.id, nodes="n2"))
    rig.settle()
    assert site.show(lease).nodes == ["n1", "n2"]

    rig.before("modify")
    site.call(ReleaseLease(lease=lease.id, nodes="n2"))
    assert site.refusal(asking(on="n2")).code == "busy"
    rig.settle()
    assert (site.show(lease).nodes, site.lease(on="n2").nodes) == (["n1"], ["n2"])


def test_a_lease_with_no_instance_yet_changes_at_once(site, rig):
    lease = site.lease(cpus=2, start="+1h")
    assert site.call(ModifyLease(lease=lease.id, cpus=1)).amounts == {"cpu": 1}
    site.advance(hours=1)
    rig.settle()
    assert [(c["operation"], c["amounts"]) for c in rig.calls()] == [("create", {"cpu": 1})]
