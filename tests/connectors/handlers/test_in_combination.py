"""Slices, modifies, maintenance, delegations and changes of connector, where they meet."""

import pytest

from tenure.contract.clusters import MarkDown, MarkUp
from tenure.contract.delegations import ClaimDelegation, OfferDelegation
from tenure.contract.leases import ExtendLease, GrowLease, ReleaseLease
from tenure.contract.maintenance import AddMaintenance
from tenure.contract.provisioning import LiftQuarantine, ModifyLease
from tenure.contract.slices import RedeemSlice, ShowSlice
from tenure.core.refusal import Refusal
from tests.site import asking, at
from tests.testbed import machine, pair


@pytest.fixture
def site(puppet):
    return puppet.site


@pytest.fixture
def vm(site, puppet):
    lease = site.lease(cpus=2, on="w1", id="vm")
    puppet.settle()
    return site.show(lease)


def members(slice_):
    return [*slice_.machines, *slice_.networks]


def test_a_lease_that_ends_during_a_modify_pays_for_its_old_shape_and_holds_both(site, puppet, vm):
    site.call(ModifyLease(lease="vm", cpus=8))
    puppet.begin()
    site.advance(minutes=30)
    site.call(ExtendLease(lease="vm", by="1h"))
    site.advance(hours=2)
    assert (site.show(vm).state, site.show(vm).charged, site.balance().held) == ("ending", 4, 0)
    assert site.refusal(asking(cpus=1, on="w1")).code == "busy"
    puppet.settle()
    assert (puppet.calls[-1]["operation"], puppet.calls[-1]["amounts"]) == ("delete", {"cpu": 8})


def test_with_an_undo_handler_what_was_added_is_free_only_once_that_succeeds(site, puppet, vm):
    puppet.connect(undo=["true"])
    site.call(ModifyLease(lease="vm", cpus=8))
    for _ in range(3):
        puppet.settle("modify", "undo")
        site.advance(minutes=10)
    assert site.show(vm).error == "The undo handler failed: no."
    assert site.refusal(asking(cpus=1, on="w1")).code == "busy"

    puppet.settle()
    after = site.show(vm)
    assert (after.amounts, after.price, after.pending) == (vm.amounts, vm.price, None)
    assert after.error == "The modify handler failed: no."
    assert puppet.operations(vm) == ["create", "modify", *["undo"] * 4]


def test_a_size_that_is_named_settles_what_a_lease_was_short_of(site, puppet):
    lease, _ = site.lease(cpus=1, gpus=1), site.lease(gpus=1)
    puppet.settle()
    gpu = f"w1/{lease.devices[0].name}"
    site.call(MarkDown(cluster="hpc", resources=f"/cluster0/{gpu}"))
    assert site.call(ModifyLease(lease=lease.id, gpus=0)).short == {}
    site.call(MarkUp(cluster="hpc", resources=f"/cluster0/{gpu}"))
    assert site.show(lease).amounts == {"cpu": 1}


def test_a_lease_that_waits_for_a_quarantined_node_keeps_it_across_a_restart(site, puppet, vm):
    booked = site.lease(on="w1", start="+1h", duration="2h")
    site.advance(hours=1)
    puppet.settle("delete")
    site.restart()
    puppet.begin()
    assert (site.show(booked).state, site.problems()) == ("starting", [])


def test_a_ticket_that_is_put_off_in_its_term_pays_for_its_new_term_only(site):
    ticket = site.lease(nodes=1, ticket=True)
    site.lease(nodes=1)
    site.advance(minutes=5)
    site.call(MarkDown(cluster="hpc", nodes=ticket.nodes))
    assert (site.show(ticket).start, site.problems()) == (at(10), [])


def test_an_observer_forgets_no_instance(site, puppet, vm):
    other = site.lease(cpus=1, on="w2")
    puppet.settle()
    puppet.connect(mode="observe")
    assert site.show(vm).outputs == vm.outputs != {}
    assert "only observes" in site.refusal(ModifyLease(lease="vm", cpus=4)).message
    site.advance(days=1)
    puppet.settle()
    assert (site.show(vm).state, site.show(vm).charged) == ("ending", 2)
    assert site.refusal(asking(on="w1")).code == "busy"
    assert site.call(LiftQuarantine(lease=other.id)).state == "ended"

    puppet.connect()
    puppet.settle()
    assert (puppet.operations(vm), site.show(vm).state) == (["create", "delete"], "ended")


@pytest.mark.parametrize("connector", [None, {"kind": "slurm"}])
def test_handlers_are_not_taken_away_while_they_have_instances(site, vm, connector):
    with pytest.raises(Refusal, match="The connector of hpc is needed by lease vm"):
        site.apply({"clusters": [{"name": "hpc", "connector": connector}]})


def test_a_slice_of_tickets_is_moved_for_maintenance_and_then_created_in_order(site, puppet):
    machines = [machine("a", labels="address"), machine("b")]
    a, b, lan = members(site.call(pair(name="p", machines=machines, start="+1h", ticket=True)))
    site.call(AddMaintenance(cluster="hpc", nodes=a.nodes, start="+90m"))
    site.advance(minutes=65)
    assert puppet.begin() == {}
    site.call(RedeemSlice(slice="p"))
    assert puppet.begin() == {a.id: "create", b.id: "create"}
    puppet.answer(a.id)
    assert puppet.begin() == {}
    puppet.settle()

    assert site.call(ShowSlice(slice="p")).state == "active"
    moved, port = site.show(a), puppet.calls[-1]["interfaces"][0]
    assert (moved.labels, puppet.calls[-1]["id"]) == (a.labels, lan.id)
    assert (port["nodes"], port["outputs"]) == (moved.nodes, moved.outputs)
    assert moved.nodes != a.nodes


def test_a_machine_that_cannot_be_created_fails_its_network_for_nothing(site, puppet):
    a, b, lan = members(site.call(pair(machines=[machine("a"), machine("b", on="w2")])))
    puppet.begin()
    puppet.answer(a.id)
    site.advance(minutes=10)
    puppet.settle("create")
    failed = site.show(lan)
    assert (failed.state, failed.end_reason, failed.price) == ("ended", "failed", 0)
    assert failed.notes == [f"It ended with its machine, lease {b.id} (failed)."]
    assert (site.show(a).state, puppet.operations(lan)) == ("active", [])


def test_a_network_follows_a_machine_that_is_moved_lost_and_restored(site, puppet):
    machines = [machine("a", gpus=1, labels="address"), machine("b", cpus=1)]
    site.lease(cpus=8, on="w2", id="in-the-way")
    a, _, lan = members(site.call(pair(machines=machines)))
    site.call(ReleaseLease(lease="in-the-way"))
    puppet.settle()

    def nodes_last_told():
        puppet.settle()
        assert (puppet.calls[-1]["id"], puppet.calls[-1]["operation"]) == (lan.id, "create")
        return [interface["nodes"] for interface in puppet.calls[-1]["interfaces"]]

    site.call(MarkDown(cluster="hpc", nodes="w1"))
    assert nodes_last_told() == [[], ["w2"]]
    site.call(MarkUp(cluster="hpc", nodes="w1"))
    assert nodes_last_told() == [["w1"], ["w2"]]
    assert puppet.operations(a) == ["create", "delete", "create"]


@pytest.mark.parametrize("operation", ["create", "modify"])
def test_a_network_hears_of_a_machine_that_moved_while_its_handler_ran(site, puppet, operation):
    network = {"name": "lan", "machines": ["a"], "labels": ["subnet"]}
    a, lan = members(site.call(pair(machines=[machine("a")], networks=[network])))
    puppet.begin()
    puppet.answer(a.id)
    if operation == "modify":
        puppet.settle()
        site.call(GrowLease(lease=lan.id, labels="vlan"))
    assert puppet.begin() == {lan.id: operation}
    site.call(MarkDown(cluster="hpc", nodes=a.nodes))
    assert puppet.begin() == {a.id: "modify"}
    puppet.answer(a.id)
    puppet.settle()
    assert puppet.operations(lan)[-2:] == [operation, "create"]
    assert puppet.calls[-1]["interfaces"][0]["nodes"] == site.show(a).nodes != a.nodes


def test_a_network_is_not_created_again_until_all_of_its_machines_are_back(site, puppet):
    a, b, lan = members(site.call(pair()))
    puppet.settle()
    for mark in (MarkDown, MarkUp):
        puppet.settle()
        site.call(mark(cluster="hpc", nodes="w[1-2]"))
    assert puppet.begin() == {a.id: "create", b.id: "create"}
    puppet.answer(a.id)
    assert puppet.begin() == {}
    puppet.answer(b.id)
    assert puppet.begin() == {lan.id: "create"}


def test_a_network_cannot_grow_into_a_machine(site):
    (lan,) = site.call(pair()).networks
    assert "holds only labels" in site.refusal(GrowLease(lease=lan.id, cpus=1)).message
    assert len(site.call(GrowLease(lease=lan.id, labels="vlan")).labels) == 3


def test_an_exempt_lease_does_not_wait_for_its_neighbours_delete(site, puppet, vm):
    site.call(AddMaintenance(cluster="hpc", exempt_users="ana"))
    site.call(ReleaseLease(lease="vm"))
    lease = site.lease(cpus=1, on="w1")
    assert puppet.begin() == {"vm": "delete", lease.id: "create"}


@pytest.mark.parametrize("closing", [AddMaintenance, MarkDown])
def test_a_partners_lease_is_moved_within_its_delegation(site, closing):
    spares = {"names": "s[1-3]", "cpus": 4}
    site.apply({"clusters": [{"name": "hpc", "nodes": [spares]}]})
    caps = [{"on": "s1", "cpus": 2}, {"on": "s2", "cpus": 1}, {"on": "w1", "cpus": 2}]
    site.call(OfferDelegation(name="lent", cluster="hpc", allocation="yeast", caps=caps))
    site.call(ClaimDelegation(delegation="lent"))
    lease = site.lease(user="cho", cpus=2, start="+1h")
    site.call(closing(cluster="hpc", nodes="s1"))
    assert (lease.nodes, site.show(lease).nodes) == (["s1"], ["w1"])
