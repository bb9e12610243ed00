"""Modifying a lease on a cluster with no connector, where the change is made at once."""

import pytest

from tenure.contract.clusters import ImportCluster, MarkDown
from tenure.contract.leases import ExtendLease, GrowLease, ReleaseLease
from tenure.contract.provisioning import ModifyLease
from tenure.core.placement import Graph, Vertex


def modify(lease, **sizes):
    return ModifyLease(lease=lease.id, **sizes)


def test_each_node_gets_the_sizes_named_and_keeps_the_rest(site):
    lease = site.lease(nodes=2, cpus=2, memory="8GiB")
    site.advance(minutes=30)
    larger = site.call(modify(lease, cpus=6), by="ana")
    assert (larger.nodes, larger.amounts) == (lease.nodes, {"cpu": 12, "memory": 16})
    assert larger.price == 2 + 6
    smaller = site.call(modify(lease, cpus="0.5", memory="1GiB"))
    assert (smaller.amounts, smaller.pending) == ({"cpu": 1, "memory": 2}, None)


def test_nodes_of_unequal_size_come_out_equal(site):
    lease = site.lease(cpus=2, on="n1")
    site.call(GrowLease(lease=lease.id, cpus=6, on="n2"))
    assert site.call(modify(lease, cpus=4)).amounts == {"cpu": 8}
    assert site.lease(cpus=4, on="n2").nodes == ["n2"]


def test_devices_are_added_kept_and_removed(site):
    lease = site.lease(cpus=1, gpus=1)
    assert [d.name for d in site.call(modify(lease, gpus=2)).devices] == ["gpu0", "gpu1"]
    assert site.call(modify(lease, gpus=1)).devices == lease.devices
    assert site.call(modify(lease, components="gpu=0")).amounts == {"cpu": 1}


def test_a_device_is_exchanged_for_one_of_another_model(site):
    node = "/cluster0/n1"
    vertices = {"/cluster0": Vertex("cluster", "cluster0"), node: Vertex("node", "n1")}
    for name, model in (("gpu0", "T4"), ("gpu1", "A100")):
        vertices[f"{node}/{name}"] = Vertex("gpu", name, model=model)
    site.call(ImportCluster(cluster="hpc", graph=Graph.of_vertices(vertices).to_document()))
    lease = site.lease(components="gpu:t4=1")
    assert [d.model for d in site.call(modify(lease, components="gpu:a100=1")).devices] == ["A100"]


@pytest.mark.parametrize(
    ("limits", "code"),
    [
        pytest.param({"service_units": 5}, "budget", id="budget"),
        pytest.param({"grants": {"hpc/cpu": {"amount": 4}}}, "grant", id="grant"),
        pytest.param({"quota": {"org": "small"}}, "quota", id="quota"),
    ],
)
def test_what_is_added_is_within_every_limit(site, limits, code):
    allocation = {"name": "tight", "grants": {"hpc/cpu": {}}, "members": ["ana"]} | limits
    site.apply(
        {
            "quota": {"org": {"name": "small", "max": {"cpu": 4}}} if code == "quota" else {},
            "projects": [{"name": "ocean", "pi": "ana", "allocations": [allocation]}],
        }
    )
    lease = site.lease(allocation="tight", cpus=2)
    assert site.refusal(modify(lease, cpus=6)).code == code
    assert site.show(lease) == lease
    assert site.call(modify(lease, cpus=4)).amounts == {"cpu": 4}


def test_what_is_added_must_be_free_on_the_same_node_for_the_rest_of_the_term(site):
    lease = site.lease(cpus=2, on="n1", duration="2h")
    site.lease(cpus=4, on="n1", start="+1h")
    assert site.refusal(modify(lease, cpus=5)).code == "busy"
    assert site.refusal(modify(lease, gpus=1)).code == "unsatisfiable"
    assert site.show(lease) == lease


def test_a_booking_that_is_moved_keeps_its_new_size(site):
    lease = site.lease(cpus=2, start="+1h")
    site.call(modify(lease, cpus=6))
    site.call(MarkDown(cluster="hpc", nodes=lease.nodes))
    assert site.show(lease).amounts == {"cpu": 6}


def test_a_request_that_rests_on_an_old_version_changes_nothing(site):
    lease = site.lease(cpus=2)
    later = site.call(modify(lease, cpus=6, version=lease.version))
    for late in (
        modify(lease, cpus=4, version=lease.version),
        ExtendLease(lease=lease.id, by="1h", version=lease.version),
        ReleaseLease(lease=lease.id, version=lease.version),
    ):
        refusal = site.refusal(late)
        assert (refusal.code, refusal.details) == ("conflict", {"version": later.version})
    assert site.show(lease) == later


def test_what_cannot_be_modified_says_what_to_do_instead(site):
    whole, part = site.lease(nodes=1), site.lease(cpus=2)
    assert "Grow it, or release a part" in site.refusal(modify(whole, cpus=4)).message
    assert "Release it instead" in site.refusal(modify(part, cpus=0)).message
    assert "Say what to change" in site.refusal(modify(part)).message
    site.call(ReleaseLease(lease=part.id))
    assert "has ended" in site.refusal(modify(part, cpus=4)).message
