import pytest

from tenure.contract.clusters import DetachHardware, MarkDown, ShowCluster
from tenure.contract.leases import ExtendLease, GrowLease, ReleaseLease
from tenure.contract.provisioning import ModifyLease
from tenure.contract.site import ApplySite, ExportSite
from tenure.core.times import iso, seconds_of
from tests.site import asking, at
from tests.testbed import TESTBED


@pytest.fixture
def site(blank_site):
    blank_site.apply(TESTBED)
    return blank_site


def names(lease):
    return [f"{device.node}/{device.name}" for device in lease.devices]


def values(lease):
    return [label.value for label in lease.labels]


def with_pools(*pools):
    return {"clusters": [{"name": "hpc", "pools": list(pools)}]}


def test_a_shared_card_counts_once_and_a_pool_shows_its_size(site):
    cluster = site.call(ShowCluster(cluster="hpc"))
    assert cluster.components == {"gpu": 2, "sharednic": 2, "smartnic": 1}
    assert (cluster.gpus, cluster.disk_gb) == (2, 200)
    assert {p.name: p.size for p in cluster.pools} == {"tags": "2", "private": "255", "public": "5"}


def test_a_lease_shows_its_devices_with_their_labels_also_after_a_restart(site):
    lease = site.lease(components=["GPU:t4=1", "sharednic=1"], disk="40GiB")
    site.restart()
    gpu, function = site.show(lease).devices
    assert (gpu.node, gpu.type, gpu.model, gpu.labels) == (
        "w1",
        "gpu",
        "T4",
        {"pci": "0000:25:00.0"},
    )
    assert function.labels == {"pci": "0000:e2:00.2", "mac": "02:00:00:00:01:02", "vlan": "2000"}
    assert lease.amounts == {"disk": 40, "gpu": 1, "sharednic": 1}


def test_a_whole_node_shows_all_of_its_functions(site):
    assert names(site.lease(on="w2")) == ["w2/slot3", "w2/sharednic0/0000:e2:00.2"]


def test_one_more_function_than_a_card_has_is_refused_by_name(site):
    never = site.refusal(asking(cpus=1, components="sharednic=4"))
    assert (never.code, never.details["short_of"]) == ("unsatisfiable", ["sharednic"])
    assert never.details["fits"] == {"sharednic": 3}

    held = [names(site.lease(components="sharednic=1", on="w1"))[0] for _ in range(3)]
    assert len(set(held)) == 3
    busy = site.refusal(asking(cpus=1, components="sharednic=1", on="w1"))
    assert (busy.code, busy.details["short_of"]) == ("busy", ["sharednic"])


def test_a_refusal_names_the_holder_of_the_device_and_not_its_neighbour(site):
    site.lease(cpus=1, on="w1")
    holder = site.lease(devices="gpu:name=gpu1")
    assert f"Lease {holder.id} has w1" in site.refusal(asking(gpus=2, on="w1")).message


def test_a_card_with_two_addresses_has_one_holder(site):
    assert names(site.lease(devices="smartnic:pci=0000:41:00.1")) == ["w2/slot3"]
    assert site.refusal(asking(devices="smartnic:pci=0000:41:00.0")).code == "busy"


@pytest.mark.parametrize("label", ["pci=0000:e2:00.4", "vlan=2002", "mac=02:00:00:00:01:0a"])
def test_a_named_function_is_given_once_and_then_refused_by_name(site, label):
    """FABRIC once compared an address with an object, and so never saw this clash."""
    assert names(site.lease(devices="sharednic:vlan=2002")) == ["w1/sharednic0/0000:e2:00.4"]
    refusal = site.refusal(asking(cpus=1, devices=f"sharednic:{label}"))
    assert refusal.code == "busy"
    assert refusal.details["short_of"] == [f"the sharednic with {label.replace('=', ' ')}"]
    assert refusal.details["earliest_start"] == iso(seconds_of(at(10)))
    assert site.lease(devices=f"sharednic:{label}", start="earliest").start == at(10)


def test_an_address_that_two_workers_have_is_two_functions(site):
    leases = [site.lease(devices="sharednic:pci=0000:e2:00.2") for _ in range(2)]
    assert {lease.nodes[0] for lease in leases} == {"w1", "w2"}


def test_a_named_device_comes_on_top_of_those_counted(site):
    lease = site.lease(components="sharednic=2", devices="sharednic:vlan=2000")
    assert [device.labels["vlan"] for device in lease.devices] == ["2000", "2001", "2002"]


def test_a_device_that_no_node_has_is_refused_by_name(site):
    refusal = site.refusal(asking(devices="sharednic:vlan=2999"))
    assert refusal.code == "unsatisfiable"
    assert "the sharednic with vlan 2999" in refusal.message


def test_a_failed_device_is_replaced_unless_it_was_named(site):
    counted = site.lease(cpus=1, components="sharednic=1", on="w1")
    named = site.lease(cpus=1, devices="gpu:name=gpu0")
    site.call(MarkDown(cluster="hpc", resources=names(counted) + names(named)))
    assert names(site.show(counted)) == ["w1/sharednic0/0000:e2:00.3"]
    assert (names(site.show(named)), site.show(named).short) == ([], {"gpu": 1})


def test_a_resized_machine_keeps_its_address_and_the_function_that_it_named(site):
    lease = site.lease(
        cpus=1, components="sharednic=1", devices="sharednic:vlan=2002", labels="address"
    )
    resized = site.call(ModifyLease(lease=lease.id, cpus=4, components="sharednic=1"))
    assert (names(resized), values(resized)) == (["w1/sharednic0/0000:e2:00.4"], values(lease))


def test_labels_are_given_lowest_first_with_their_gateway_and_charged(site):
    lease = site.lease(labels=["vlan", "subnet", "address"])
    assert (lease.type, lease.nodes, lease.price) == ("network", [], 2)
    assert [(label.pool, label.value, label.gateway) for label in lease.labels] == [
        ("tags", "100", None),
        ("private", "10.7.1.0/24", "10.7.1.1"),
        ("public", "192.0.2.2/29", "192.0.2.1"),
    ]
    machine = site.lease(cpus=1, labels="address")
    assert (machine.type, values(machine)) == ("machine", ["192.0.2.3/29"])


def test_a_named_vlan_is_given_once_and_then_refused_by_name(site):
    assert values(site.lease(labels="vlan=101")) == ["101"]
    site.restart()
    refusal = site.refusal(asking(cpus=1, labels="vlan:tags=101"))
    assert (refusal.code, refusal.details["short_of"]) == ("busy", ["vlan 101 of the pool tags"])
    assert values(site.lease(labels="vlan=101", start="+1h")) == ["101"]


def test_a_lease_waits_for_a_label_as_for_hardware(site):
    first, _ = site.lease(labels="vlan", duration="2h"), site.lease(labels="vlan", duration="3h")
    assert site.call(asking(cpus=1, labels="vlan", start="earliest", dry_run=True)).start == at(11)
    waiting = site.lease(cpus=1, labels="vlan", queue=True)
    site.restart()
    site.call(ReleaseLease(lease=first.id))
    assert (site.show(waiting).state, values(site.show(waiting))) == ("active", ["100"])


def test_an_extension_is_refused_if_its_label_is_promised_to_another(site):
    lease = site.lease(labels="vlan=100")
    site.lease(labels="vlan=100", start="+2h")
    refusal = site.refusal(ExtendLease(lease=lease.id, by="2h"))
    assert (refusal.code, refusal.details["latest_end"]) == ("busy", iso(seconds_of(at(11))))


def test_a_label_is_added_and_released_by_itself_but_never_kept_without_its_node(site):
    lease = site.lease(cpus=1, labels="address")
    assert values(site.call(GrowLease(lease=lease.id, labels="vlan"))) == ["192.0.2.2/29", "100"]
    assert values(site.call(ReleaseLease(lease=lease.id, resources="/pools/tags/100"))) == [
        "192.0.2.2/29"
    ]
    assert site.call(ReleaseLease(lease=lease.id, nodes=lease.nodes)).state == "ended"


def test_a_mistaken_label_or_device_is_explained(site):
    for fields, code, message in [
        ({"labels": "vlan=4095"}, "unsatisfiable", "hpc gives no vlan '4095': tags has 100-101."),
        ({"labels": "subnet=10.7.0.0/24"}, "unsatisfiable", "gives no subnet '10.7.0.0/24'"),
        ({"labels": "vlan:tag"}, "not_found", "no vlan pool 'tag'. Did you mean 'tags'?"),
        ({"labels": "tag"}, "invalid", "TYPE[:POOL][=VALUE]"),
        ({"labels": ["vlan=100", "vlan:tags=100"]}, "invalid", "is asked for twice"),
        ({"devices": "0000:25:00.0"}, "invalid", "TYPE:LABEL=VALUE"),
    ]:
        refusal = site.refusal(asking(**fields))
        assert refusal.code == code, fields
        assert message in refusal.message


def test_a_choice_of_pools_is_left_to_the_user_unless_the_value_settles_it(site):
    site.apply(with_pools({"name": "six", "type": "subnet", "range": "2001:db8::/32"}))
    assert site.refusal(asking(labels="subnet")).details["choices"] == ["private", "six"]
    assert values(site.lease(labels="subnet=2001:DB8:ffff:ffff::")) == ["2001:db8:ffff:ffff::/64"]


def test_devices_and_pools_survive_an_export(site):
    exported = site.call(ExportSite()).site
    (cluster,) = exported["clusters"]
    assert [pool["name"] for pool in cluster["pools"]] == ["tags", "private", "public"]
    assert cluster["nodes"][0]["devices"][2]["functions"][0]["vlan"] == "2000"
    assert site.apply(exported, prune=True) == []


def test_a_site_file_keeps_unlisted_pools_and_devices_and_takes_no_label_from_a_lease(site):
    lease = site.lease(labels="vlan=101", devices="gpu:name=gpu1")
    site.apply({"clusters": [{"name": "hpc", "nodes": [{"names": "w3", "cpus": 1}]}]})
    assert site.show(lease).short == {}
    smaller = with_pools({"name": "tags", "type": "vlan", "range": 100})
    assert site.refusal(ApplySite(site=smaller)).details["needed_by"] == [lease.id]


def test_an_address_does_not_hide_that_a_machine_would_lose_its_node(site):
    lease = site.lease(cpus=1, on="w2", labels="address")
    assert site.refusal(DetachHardware(cluster="hpc", nodes="w2")).details["needed_by"] == [
        lease.id
    ]


def test_a_lease_is_short_of_a_label_whose_pool_is_gone_and_gets_the_same_one_back(site):
    lease = site.lease(cpus=1, labels="vlan=101")
    assert site.call(DetachHardware(cluster="hpc", resources="/pools/tags")).lost == ["/pools/tags"]
    assert (values(site.show(lease)), site.show(lease).short) == ([], {"vlan": 1})
    site.apply(TESTBED)
    assert (values(site.show(lease)), site.show(lease).short) == (["101"], {})
