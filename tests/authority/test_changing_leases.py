from decimal import Decimal

import pytest

from tenure.contract.allocations import ChangeAllocation
from tenure.contract.clusters import ImportCluster
from tenure.contract.leases import ExtendLease, GrowLease, ReleaseLease, ShowPlacement
from tenure.contract.resources import AddRate, AddResource
from tenure.core.placement import Graph, Vertex
from tests.site import asking, at

SOCKETS_AND_GPUS = {
    "version": 1,
    "resources": [
        {
            "type": "node",
            "count": 1,
            "with": [
                {
                    "type": "slot",
                    "count": 2,
                    "label": "task",
                    "with": [
                        {
                            "type": "socket",
                            "count": 1,
                            "with": [{"type": "core", "count": 2}, {"type": "gpu", "count": 1}],
                        }
                    ],
                }
            ],
        }
    ],
    "tasks": [{"command": ["app"], "slot": "task", "count": {"per_slot": 1}}],
    "attributes": {"system": {"duration": 7200}},
}


@pytest.fixture
def racked_site(site):
    """One rack of one node, whose two sockets each have two cores and a GPU."""
    types = {"/c0": "cluster", "/c0/rack0": "rack", "/c0/rack0/node0": "node"}
    for n in (0, 1):
        socket = f"/c0/rack0/node0/socket{n}"
        types |= {socket: "socket", f"{socket}/gpu{n}": "gpu"}
        types |= {f"{socket}/core{2 * n + core}": "core" for core in (0, 1)}
    vertices = {
        path: Vertex(
            type_, path.rpartition("/")[2], int(path[-1]), rank=0 if "node" in path else -1
        )
        for path, type_ in types.items()
    }
    site.call(ImportCluster(cluster="hpc", graph=Graph.of_vertices(vertices).to_document()))
    return site


def paths_of(site, lease):
    return set(site.call(ShowPlacement(lease=lease.id)).placement)


def test_releasing_some_nodes_returns_exactly_their_price_and_frees_them(site):
    lease = site.lease(on="n[1-4]", duration="10h")
    site.advance(hours=1)
    before = site.balance().available

    kept = site.call(ReleaseLease(lease=lease.id, nodes="n[2-3]"))

    assert (kept.nodes, kept.charged, kept.held) == (["n1", "n4"], 32, 2 * 8 * 9)
    assert site.balance().available - before == 2 * 8 * 9
    assert site.lease(user="cho", nodes=2).nodes == ["n2", "n3"]


def test_a_release_that_names_anything_not_held_releases_nothing(site):
    lease = site.lease(on="n[1-2]")
    refusal = site.refusal(ReleaseLease(lease=lease.id, nodes="n[2-3]"))
    assert (refusal.code, refusal.details["not_held"]) == ("conflict", ["n3"])
    assert site.show(lease) == lease


def test_releasing_the_last_node_ends_the_lease_and_releasing_again_is_harmless(site):
    lease = site.lease(on="n1")
    site.advance(minutes=30)
    ended = site.call(ReleaseLease(lease=lease.id, nodes="n1"))
    assert (ended.state, ended.end_reason, ended.charged, ended.held) == ("ended", "released", 4, 0)
    site.advance(minutes=10)
    assert site.call(ReleaseLease(lease=lease.id)) == ended


def test_a_reservation_released_before_it_starts_costs_nothing(site):
    lease = site.lease(nodes=4, start="+1d")
    site.call(ReleaseLease(lease=lease.id))
    site.advance(days=2)
    assert (site.balance().charged, site.balance().available) == (0, 1000)


def test_a_refused_extension_gives_the_latest_end_and_leaves_the_lease_whole(site):
    lease = site.lease(on="n1")
    site.lease(user="cho", on="n1", start="12:00")

    into_another = site.refusal(ExtendLease(lease=lease.id, by="3h"))
    into_the_past = site.refusal(ExtendLease(lease=lease.id, end="2027-02-01"))

    assert (into_another.code, into_the_past.code) == ("busy", "term")
    for refusal in (into_another, into_the_past):
        assert refusal.details["latest_end"] == "2027-03-01T12:00:00Z"
    assert site.show(lease) == lease
    extended = site.call(ExtendLease(lease=lease.id, by="2h"))
    assert (extended.end, extended.held) == (at(12), 24)


def test_an_extension_stops_at_the_budget(site):
    lease = site.lease(user="cho", nodes=1)
    refusal = site.refusal(ExtendLease(lease=lease.id, by="1d"))
    assert (refusal.code, refusal.details["latest_end"]) == ("budget", "2027-03-01T21:30:00Z")


def test_a_lease_cannot_grow_or_stay_longer_once_its_allocation_is_inactive(site):
    lease = site.lease(nodes=1)
    site.call(ChangeAllocation(allocation="tides", status="inactive"))
    assert site.refusal(ExtendLease(lease=lease.id, by="1h")).code == "term"
    assert site.refusal(GrowLease(lease=lease.id, nodes=1)).code == "term"
    assert site.call(ReleaseLease(lease=lease.id)).state == "ended"


def test_a_price_is_split_at_a_rate_change_known_when_it_was_granted(site):
    site.call(AddRate(resource="hpc/cpu", rate="2.5", start="10:00"))
    lease = site.lease(cpus=1, duration="2h")
    site.call(AddRate(resource="hpc/cpu", rate=100, start="10:30"))
    assert site.show(lease).price == Decimal("3.5")
    assert site.call(ExtendLease(lease=lease.id, by="1h")).price == 6
    assert site.lease(cpus=1, start="10:30").price == 100


def test_a_rate_with_a_null_start_begins_now_and_so_wins(site):
    site.call(AddRate(resource="hpc/cpu", rate=2))
    site.call(AddRate(resource="hpc/cpu", rate=3, start=None))
    assert site.lease(cpus=1).price == 3


def test_an_old_lease_is_no_way_to_what_has_since_been_given_a_rate(site):
    with_memory, without = site.lease(cpus=1, memory="1GiB"), site.lease(cpus=1)
    site.call(AddResource(cluster="hpc", name="memory", type="memory", rate=1))
    assert site.refusal(GrowLease(lease=without.id, memory="1GiB")).code == "conflict"
    assert site.refusal(ExtendLease(lease=with_memory.id, by="1h")).code == "conflict"
    assert site.call(ExtendLease(lease=without.id, by="1h")).price == 2


def test_growth_is_charged_from_now_and_prefers_the_leases_own_nodes(site):
    site.lease(on="n1", cpus=4)
    lease = site.lease(on="n2", cpus=2, duration="2h")
    site.advance(minutes=30)
    grown = site.call(GrowLease(lease=lease.id, cpus=4))
    assert (grown.nodes, grown.amounts, grown.price) == (["n2"], {"cpu": 6}, 4 + 6)
    assert site.call(GrowLease(lease=lease.id, nodes=1)).nodes == ["n2", "n3"]
    assert site.refusal(GrowLease(lease=lease.id, nodes=4)).details["fits"] == {"nodes": 2}


def test_one_released_gpu_is_taken_by_another_lease_after_a_restart(racked_site):
    site, gpu = racked_site, "/c0/rack0/node0/socket1/gpu1"
    lease = site.lease(jobspec=SOCKETS_AND_GPUS, duration=None)
    assert (lease.amounts, lease.price) == ({"cpu": 4, "gpu": 2}, 48)
    assert site.refusal(asking(gpus=1)).code == "busy"

    site.advance(hours=1)
    assert site.call(ReleaseLease(lease=lease.id, resources=gpu)).price == 38
    site.restart()

    assert paths_of(site, site.lease(user="ben", gpus=1)) == {gpu}
    assert site.refusal(asking(gpus=1)).code == "busy"


def test_a_path_releases_all_that_is_held_beneath_it(racked_site):
    lease = racked_site.lease(nodes=1)
    socket = ReleaseLease(lease=lease.id, resources="/c0/rack0/node0/socket0")
    assert racked_site.call(socket).amounts == {"cpu": 2, "gpu": 1}
    assert racked_site.call(ReleaseLease(lease=lease.id, resources="/c0/rack0")).state == "ended"


@pytest.mark.parametrize("written_as", ["rv1", "jgf"])
def test_a_leases_written_placement_is_accepted_back_as_a_release(racked_site, written_as):
    lease = racked_site.lease(cpus=1, gpus=1)
    part = racked_site.call(ShowPlacement(lease=lease.id, format=written_as)).placement
    racked_site.call(GrowLease(lease=lease.id, cpus=2))
    rest = racked_site.call(ReleaseLease(lease=lease.id, placement=part))
    assert rest.amounts == {"cpu": 2}


def test_an_empty_list_releases_nothing_and_does_not_hinder_another(site):
    lease = site.lease(nodes=2)
    assert "is empty" in site.refusal(ReleaseLease(lease=lease.id, nodes=[])).message
    assert site.call(ReleaseLease(lease=lease.id, nodes=["n1"], resources=[])).nodes == ["n2"]
