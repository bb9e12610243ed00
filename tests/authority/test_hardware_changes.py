import pytest

from tenure.contract.clusters import (
    AttachHardware,
    DetachHardware,
    ImportCluster,
    MarkDown,
    MarkUp,
    ShowCalendar,
    ShowCluster,
)
from tenure.contract.leases import ReleaseLease
from tenure.formats.node_groups import graph_of
from tests.site import SMALL_SITE, asking, at

GPU_NODE = {"names": "g1", "cpus": 8, "memory": "64GiB", "gpus": 2, "features": ["fast"]}


def graph(names, cpus=8, *more):
    return graph_of([{"names": names, "cpus": cpus, "memory": "32GiB"}, *more]).to_document()


def outcomes(change):
    return {affected.lease: affected.outcome for affected in change.affected}


def test_a_lease_that_loses_a_node_gets_another_at_the_same_price(site):
    lease = site.lease(nodes=2, duration="2h")
    site.advance(hours=1)
    change = site.call(MarkDown(cluster="hpc", nodes="n1"))
    assert (outcomes(change), change.down) == ({lease.id: "replaced"}, ["n1"])
    mended = site.show(lease)
    assert (mended.nodes, mended.short, mended.price) == (["n2", "n3"], {}, lease.price)


def test_with_no_spare_it_runs_short_and_pays_less_until_the_node_returns(site):
    lease = site.lease(nodes=5, duration="4h")
    site.advance(hours=1)
    assert outcomes(site.call(MarkDown(cluster="hpc", nodes="n1"))) == {lease.id: "short"}
    short = site.show(lease)
    assert (short.short["node"], short.price) == (1, lease.price - 8 * 3)

    site.advance(hours=1)
    assert outcomes(site.call(MarkUp(cluster="hpc", nodes="n1"))) == {lease.id: "restored"}
    whole = site.show(lease)
    assert (whole.short, whole.nodes, whole.price) == ({}, lease.nodes, lease.price - 8)


def test_as_many_nodes_are_replaced_as_fit(site):
    site.lease(on="g1")
    lease = site.lease(nodes=3)
    site.call(MarkDown(cluster="hpc", nodes="n[1-2]"))
    assert (site.show(lease).nodes, site.show(lease).short["node"]) == (["n3", "n4"], 1)


def test_a_replacement_must_be_granted_like_anything_else(site):
    lease = site.lease(user="cho", nodes=4)
    assert outcomes(site.call(MarkDown(cluster="hpc", nodes="n4"))) == {lease.id: "short"}


@pytest.mark.parametrize("start", ["now", "+1h"])
def test_a_lost_node_is_not_replaced_by_one_whose_gpus_it_would_have_to_pay_for(site, start):
    lease = site.lease(nodes=4, start=start)
    assert outcomes(site.call(MarkDown(cluster="hpc", nodes="n4"))) == {lease.id: "short"}
    assert site.show(lease).price == 3 * 8


def test_a_failed_gpu_is_replaced_within_its_node(site):
    lease = site.lease(cpus=1, gpus=1)
    change = site.call(MarkDown(cluster="hpc", resources="g1/gpu0"))
    assert (outcomes(change), change.down) == ({lease.id: "replaced"}, ["g1/gpu0"])
    assert site.show(lease).amounts == {"cpu": 1, "gpu": 1}
    assert site.refusal(asking(gpus=1)).code == "busy"


def test_a_future_lease_moves_to_other_nodes_or_else_to_a_later_time(site):
    site.lease(on="n[3-4],g1", duration="3h")
    first, second = (site.lease(nodes=1, start="10:00") for _ in range(2))
    site.call(ReleaseLease(lease=second.id))
    assert outcomes(site.call(MarkDown(cluster="hpc", nodes="n1"))) == {first.id: "moved"}
    assert (site.show(first).nodes, site.show(first).start) == (["n2"], at(10))

    assert outcomes(site.call(MarkDown(cluster="hpc", nodes="n2"))) == {first.id: "moved"}
    moved = site.show(first)
    assert (moved.nodes, moved.start, moved.end, moved.price) == (["n3"], at(12), at(13), 8)


def test_a_future_lease_that_loses_part_of_a_node_moves_to_a_sound_one(site):
    site.call(ImportCluster(cluster="hpc", graph=graph("n1", 8, GPU_NODE | {"names": "g[1-2]"})))
    lease = site.lease(cpus=1, gpus=2, start="+1d")
    assert outcomes(site.call(MarkDown(cluster="hpc", resources="g1/gpu0"))) == {lease.id: "moved"}
    moved = site.show(lease)
    assert (moved.nodes, moved.start, moved.price) == (["g2"], lease.start, lease.price)


def test_an_import_can_be_previewed_and_then_does_the_same(site):
    lease = site.lease(nodes=2)
    changed = ImportCluster(cluster="hpc", graph=graph("n[2-6]"))

    preview = site.call(changed.model_copy(update={"dry_run": True}))

    assert (preview.gained, preview.lost) == (["n5", "n6"], ["n1", "g1"])
    assert outcomes(preview) == {lease.id: "replaced"}
    assert (site.show(lease), site.call(ShowCluster(cluster="hpc")).gpus) == (lease, 2)
    assert site.refusal(asking(on="n1")).code == "busy"
    assert site.call(changed) == preview.model_copy(update={"dry_run": False})


def test_taking_all_that_a_lease_holds_needs_force(site):
    lease = site.lease(on="n1")
    refusal = site.refusal(DetachHardware(cluster="hpc", nodes="n1"))
    assert (refusal.code, refusal.details["needed_by"]) == ("conflict", [lease.id])
    assert site.show(lease) == lease

    site.call(DetachHardware(cluster="hpc", nodes="n1", force=True))
    assert (site.show(lease).nodes, site.show(lease).held) == ([], 0)
    site.call(AttachHardware(cluster="hpc", graph=graph("n1")))
    assert site.show(lease).model_copy(update={"version": lease.version}) == lease


def test_a_node_that_shrinks_is_not_left_overbooked(site):
    first, second = site.lease(cpus=4), site.lease(cpus=4)
    change = site.call(ImportCluster(cluster="hpc", graph=graph("n[1-4]", 4, GPU_NODE)))
    assert (change.changed, outcomes(change)) == (["n1", "n2", "n3", "n4"], {second.id: "replaced"})
    assert (site.show(first).nodes, site.show(second).nodes) == (["n1"], ["n2"])


def test_what_is_marked_down_stays_down_through_an_unchanged_site_file(site):
    site.call(MarkDown(cluster="hpc", nodes="n[1-3]"))
    assert site.apply(SMALL_SITE) == []
    site.restart()
    assert site.lease(nodes=1).nodes == ["n4"]
    assert "down" in site.refusal(asking(nodes=3, start="earliest")).message


def test_the_calendar_shows_everyone_when_nodes_are_taken_but_not_by_whom(site):
    theirs = site.lease(on="n[1-2]", duration="3h")
    own = site.lease(user="cho", on="n3", cpus=2)
    site.advance(minutes=30)
    site.call(ReleaseLease(lease=theirs.id, nodes="n2"))
    site.call(MarkDown(cluster="hpc", nodes="g1"))

    calendar = site.call(ShowCalendar(cluster="hpc", start="2027-03-01"), by="cho")

    assert calendar.down == ["g1"]
    assert sorted((b.nodes, b.end, b.whole, b.lease, b.user) for b in calendar.busy) == [
        (["n1"], at(12), True, None, None),
        (["n2"], at(9, 30), True, None, None),
        (["n3"], at(10), False, own.id, "cho"),
    ]
