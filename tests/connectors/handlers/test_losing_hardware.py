"""Hardware that fails, or comes back, while a modify is pending."""

import pytest

from tenure.contract.clusters import MarkDown, MarkUp
from tenure.contract.leases import GrowLease, ReleaseLease
from tenure.contract.provisioning import ListQuarantine, ModifyLease
from tests.connectors.handlers.puppet import Puppet
from tests.site import asking


@pytest.fixture
def puppet(site):
    puppet = Puppet(site)
    puppet.connect(undo=["true"])
    return puppet


def running(puppet, **fields):
    lease = puppet.site.lease(id="vm", **fields)
    puppet.settle()
    return lease


def lose(site, node):
    return site.call(MarkDown(cluster="hpc", nodes=node))


def last_told(puppet):
    call = puppet.calls[-1]
    return call["operation"], call["previous"] and sorted(call["previous"]["nodes"]), call["nodes"]


@pytest.fixture(params=["failing", "cut short"])
def half_grown(site, puppet, request):
    """It had n1. A modify may have done anything on n2, which then failed and was replaced."""
    lease = running(puppet, nodes=1)
    site.call(GrowLease(lease="vm", nodes=1))
    puppet.begin()
    lose(site, "n2")
    if request.param == "failing":
        puppet.answer("vm", fails=True)
    else:
        puppet.crash()
        site.restart()
        puppet.begin()
    site.advance(minutes=1)
    return lease


def test_a_delete_is_told_of_a_node_that_a_modify_may_have_reached(site, puppet, half_grown):
    site.call(ReleaseLease(lease="vm"))
    puppet.settle("delete")
    assert sorted(puppet.calls[-1]["nodes"]) == ["n1", "n2", "n3"]
    assert [sorted(entry.nodes) for entry in site.all(ListQuarantine())] == [["n1", "n2", "n3"]]


def test_the_next_modify_is_told_of_it_and_nothing_after_that(site, puppet, half_grown):
    puppet.settle()
    assert last_told(puppet) == ("modify", ["n1", "n2"], ["n1", "n3"])
    site.call(ReleaseLease(lease="vm"))
    puppet.settle()
    assert last_told(puppet) == ("delete", None, ["n1", "n3"])


def test_a_lease_that_is_back_where_it_began_is_still_cleared_from_where_it_was_going(site, puppet):
    running(puppet, nodes=1)
    lose(site, "n1")
    puppet.settle("modify")
    site.call(MarkUp(cluster="hpc", nodes="n1"))
    lose(site, "n2")
    site.advance(minutes=1)
    puppet.settle()
    assert last_told(puppet) == ("modify", ["n1", "n2"], ["n1"])


def test_a_delete_is_told_of_a_failed_device_and_of_its_replacement(site, puppet):
    running(puppet, gpus=1)
    site.call(MarkDown(cluster="hpc", resources="/cluster0/g1/gpu0"))
    site.call(ReleaseLease(lease="vm"))
    puppet.settle()
    assert {"/cluster0/g1/gpu0", "/cluster0/g1/gpu1"} <= puppet.calls[-1]["resources"].keys()


def test_a_lease_that_loses_its_node_during_a_resize_gets_only_the_new_size(site, puppet):
    lease = running(puppet, cpus=6)
    site.call(ModifyLease(lease="vm", cpus=2))
    site.advance(minutes=30)
    lose(site, "n1")
    puppet.settle()
    after = site.show(lease)
    assert (after.nodes, after.amounts, after.price) == (["n2"], {"cpu": 2}, 6 / 2 + 2 / 2)


@pytest.mark.parametrize("answered_late", [False, True])
def test_what_was_being_given_up_is_held_unpaid_until_it_is_cleared(site, puppet, answered_late):
    lease = running(puppet, nodes=2)
    site.call(ReleaseLease(lease="vm", nodes="n2"))
    if answered_late:
        puppet.begin()
    site.advance(minutes=30)
    lose(site, "n1")
    if answered_late:
        puppet.answer("vm")
    puppet.settle("modify")
    assert site.refusal(asking(on="n2")).code == "busy"

    site.advance(minutes=10)
    puppet.settle()
    after = site.show(lease)
    assert (after.nodes, after.pending, after.price) == (["n3"], None, 16 / 2 + 8 / 2)
    assert "undo" not in puppet.operations(lease)


def test_it_is_not_paid_for_even_if_the_lease_ends_first(site, puppet):
    lease = running(puppet, nodes=2)
    site.call(ReleaseLease(lease="vm", nodes="n2"))
    lose(site, "n1")
    site.advance(hours=1)
    puppet.settle()
    assert (site.show(lease).charged, sorted(puppet.calls[-1]["nodes"])) == (8, ["n1", "n2", "n3"])


def test_what_was_being_given_up_is_not_replaced(site, puppet):
    lease = running(puppet, nodes=2)
    site.call(ReleaseLease(lease="vm", nodes="n2"))
    puppet.settle("modify", "undo")
    assert lose(site, "n2").affected == []
    puppet.settle()
    assert last_told(puppet) == ("modify", ["n1", "n2"], ["n1"])
    assert (site.show(lease).short, site.show(lease).price) == ({}, 8)


def test_a_lease_with_nothing_left_of_its_new_shape_is_deleted_until_that_is_back(site, puppet):
    lease = running(puppet, on="n[1-2]")
    site.call(ReleaseLease(lease="vm", nodes="n2"))
    assert [each.outcome for each in lose(site, "n1").affected] == ["emptied"]
    puppet.settle()
    assert (last_told(puppet), site.show(lease).nodes) == (("delete", None, ["n1", "n2"]), [])
    site.call(MarkUp(cluster="hpc", nodes="n1"))
    puppet.settle()
    assert last_told(puppet) == ("create", None, ["n1"])


def test_a_node_that_comes_back_during_a_modify_is_added_to_the_new_shape(site, puppet):
    lease = running(puppet, on="n[1-3]")
    lose(site, "n1")
    puppet.settle()
    site.call(ReleaseLease(lease="vm", nodes="n2"))
    site.call(MarkUp(cluster="hpc", nodes="n1"))
    puppet.settle()
    assert site.show(lease).nodes == ["n1", "n3"]
