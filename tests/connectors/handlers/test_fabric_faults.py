"""Cases that FABRIC's site authority gets wrong, each with the right result."""

import pytest

from tenure.contract.clusters import MarkDown
from tenure.contract.leases import ExtendLease, ReleaseLease
from tenure.contract.maintenance import AddMaintenance
from tenure.contract.provisioning import ModifyLease
from tenure.contract.site import ExportSite
from tenure.core.refusal import Refusal
from tests.connectors.handlers.puppet import COMMANDS
from tests.site import asking, at
from tests.testbed import pair


@pytest.fixture
def site(puppet):
    return puppet.site


@pytest.fixture
def vm(site, puppet):
    lease = site.lease(cpus=2, id="vm")
    puppet.settle()
    return site.show(lease)


def test_extending_modifying_and_removing_all_take_effect(site, puppet, vm):
    site.call(ExtendLease(lease="vm", by="1h"))
    site.call(ModifyLease(lease="vm", cpus=8))
    puppet.settle()
    assert (site.show(vm).end, puppet.calls[-1]["amounts"]) == (at(11), {"cpu": 8})
    assert site.refusal(asking(cpus=1, on=vm.nodes)).code == "busy"

    site.call(ReleaseLease(lease="vm"))
    puppet.settle()
    assert puppet.operations(vm) == ["create", "modify", "delete"]
    assert site.lease(cpus=8, on=vm.nodes).nodes == vm.nodes


def test_a_deficit_is_made_good(site, puppet, vm):
    site.call(MarkDown(cluster="hpc", nodes=vm.nodes))
    puppet.settle()
    after = site.show(vm)
    assert (after.state, after.amounts, after.short) == ("active", {"cpu": 2}, {})
    assert puppet.calls[-1]["nodes"] == after.nodes != vm.nodes


def test_recovery_keeps_a_machine_caught_in_an_extension_and_runs_its_modify_again(
    site, puppet, vm
):
    site.call(ExtendLease(lease="vm", by="1h"))
    site.call(ModifyLease(lease="vm", cpus=4))
    puppet.begin()
    puppet.crash()
    site.restart()
    puppet.begin()
    site.advance(minutes=90)
    puppet.settle()
    assert puppet.operations(vm) == ["create", "modify", "modify"]
    assert (site.show(vm).state, site.show(vm).amounts) == ("active", {"cpu": 4})


def test_a_type_that_collides_leaves_the_registered_handlers_as_they_were(site, puppet):
    before = site.call(ExportSite())
    with pytest.raises(Refusal, match="Machines have their handlers already"):
        puppet.connect(create=["other"], types={"machine": COMMANDS, "network": COMMANDS})
    assert site.call(ExportSite()) == before


def test_capacity_counts_holders_that_are_starting_ending_or_cannot_be_deleted(site, puppet):
    named = {"devices": "sharednic:vlan=2002", "labels": "vlan=100"}
    rivals = [asking(cpus=1, on="w1"), *(asking(**{key: named[key]}) for key in named)]
    lease = site.lease(cpus=8, **named)

    def state_if_rivals_are_refused():
        assert [site.refusal(rival).code for rival in rivals] == ["busy"] * 3
        return site.show(lease).state

    puppet.begin()
    assert state_if_rivals_are_refused() == "starting"
    puppet.settle()
    site.call(ReleaseLease(lease=lease.id))
    assert state_if_rivals_are_refused() == "ending"
    puppet.settle("delete")
    site.advance(days=1)
    assert state_if_rivals_are_refused() == "ending"
    puppet.settle()
    assert [site.call(rival).state for rival in rivals] == ["starting"] * 3


def test_two_leases_clash_over_one_function_of_a_shared_nic(site):
    (function,) = site.lease(components="sharednic=1", on="w1").devices
    rival = asking(devices=f"sharednic:pci={function.labels['pci']}", on="w1")
    assert site.refusal(rival).code == "busy"
    assert function not in site.lease(components="sharednic=2", on="w1").devices


def test_a_modify_is_checked_for_capacity_and_a_failed_one_is_not_adopted(site, puppet, vm):
    site.lease(cpus=4, on=vm.nodes, start="+30m")
    assert site.refusal(ModifyLease(lease="vm", cpus=5)).code == "busy"

    site.call(ModifyLease(lease="vm", cpus=4))
    puppet.settle("modify")
    after = site.show(vm)
    assert (after.state, after.amounts, after.price) == ("active", vm.amounts, vm.price)


def test_a_refused_extension_leaves_the_lease_running_and_an_end_must_be_later(site, vm):
    site.lease(on=vm.nodes, start="+90m")
    assert site.refusal(ExtendLease(lease="vm", by="1h")).code == "busy"
    assert [site.refusal(ExtendLease(lease="vm", end=t)).code for t in ("+30m", "+1h")] == [
        "term",
        "term",
    ]
    assert site.show(vm) == vm


def test_the_stale_result_of_a_handler_counts_for_nothing(site, puppet):
    lease = site.lease(cpus=2, id="vm")
    puppet.begin()
    stale = puppet.running["vm"]
    puppet.crash()
    puppet.begin()
    site.advance(seconds=5)
    assert puppet.begin() == {"vm": "create"}
    puppet.finish(stale)
    assert (site.show(lease).state, site.show(lease).outputs) == ("starting", {})
    puppet.answer("vm")
    assert site.show(lease).state == "active"


def test_a_network_does_not_outlive_its_machine(site, puppet):
    slice_ = site.call(pair())
    (a, b), (lan,) = slice_.machines, slice_.networks
    puppet.settle()
    site.call(ReleaseLease(lease=a.id))
    assert puppet.begin() == {lan.id: "delete"}
    puppet.settle()
    assert [site.show(lease).state for lease in (a, b, lan)] == ["ended", "active", "ended"]


def test_maintenance_stops_a_term_that_only_crosses_into_it(site, vm):
    site.call(AddMaintenance(cluster="hpc", start="+90m"))
    for crossing in (asking(cpus=1, duration="2h"), ExtendLease(lease="vm", by="1h")):
        assert site.refusal(crossing).details["latest_end"] == "2027-03-01T10:30:00Z"
