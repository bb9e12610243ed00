from tenure import (
    AddCluster,
    AddMaintenance,
    ChangeMaintenance,
    ExtendLease,
    ListMaintenance,
    RemoveCluster,
    RemoveMaintenance,
)
from tenure.formats.node_groups import graph_of
from tests.site import asking, at


def close(site, **fields):
    noon_to_two = {"start": "+3h", "duration": "2h"}
    return site.call(AddMaintenance(cluster="hpc", **noon_to_two | fields))


def test_a_term_that_only_crosses_a_later_window_is_refused(site):
    window = close(site)
    refusal = site.refusal(asking(nodes=1, duration="4h"))
    assert (refusal.code, refusal.details["maintenance"]) == ("busy", window.id)
    assert refusal.details["earliest_start"] == "2027-03-01T14:00:00Z"
    assert refusal.details["longest_duration"] == "3h"


def test_an_extension_stops_at_a_window(site):
    lease = site.lease(on="n1")
    window = close(site, nodes="n1")
    refusal = site.refusal(ExtendLease(lease=lease.id, by="3h"))
    assert f"maintenance {window.id}" in refusal.message
    assert refusal.details["latest_end"] == "2027-03-01T12:00:00Z"


def test_other_nodes_still_serve(site):
    close(site, nodes="n[1-3]")
    assert site.lease(nodes=1, duration="4h").nodes == ["n4"]


def test_the_exempt_lease_through_a_window_and_others_still_cannot(site):
    close(site, nodes="n1", exempt_users="ben", exempt_allocations="yeast")
    lease = site.lease(on="n1", user="ben", start="earliest", duration="3h30m")
    assert lease.start == at(9)
    site.call(ExtendLease(lease=lease.id, by="30m"))
    assert site.refusal(asking(on="n1", start="+4h")).code == "busy"
    assert site.lease(on="n1", user="cho", start="+4h").start == at(13)
    assert site.refusal(asking(on="n1", user="ben", start="+4h")).code == "busy"


def test_later_leases_move_and_running_ones_stay(site):
    running = site.lease(on="n1", duration="4h")
    later = site.lease(nodes=2, start="+3h")
    assert later.nodes == ["n2", "n3"]
    change = close(site, nodes="n[1-2]")
    assert [(a.lease, a.outcome) for a in change.affected] == [
        (running.id, "stays"),
        (later.id, "moved"),
    ]
    assert sorted(site.show(later).nodes) == ["n3", "n4"]
    assert (site.show(later).start, site.show(later).price) == (later.start, later.price)
    assert change.id in site.show(running).notes[0]


def test_a_lease_with_nowhere_to_go_keeps_its_nodes_and_is_told(site):
    later = site.lease(nodes=2, start="+3h")
    (affected,) = close(site).affected
    assert affected.outcome == "stays"
    assert site.show(later).nodes == later.nodes
    assert "Nothing else is free" in site.show(later).notes[0]


def test_a_preview_changes_nothing(site):
    later = site.lease(nodes=1, start="+3h")
    preview = close(site, nodes=later.nodes, dry_run=True)
    assert (preview.id, preview.affected[0].outcome) == (None, "moved")
    assert site.show(later) == later
    assert site.all(ListMaintenance()) == []
    assert len(site.lease(nodes=4, start="+4h").nodes) == 4


def test_a_rack_stands_for_its_nodes(site):
    graph = graph_of([{"names": "r[1-4]", "cpus": 8}])
    graph = graph.under_switches({"left": ["r1", "r2"], "right": ["r3", "r4"]})
    site.apply({"clusters": [{"name": "racks", "graph": graph.to_document()}]})
    rack = graph.path_of(*graph.locate("r3")).rpartition("/")[0]
    assert site.call(AddMaintenance(cluster="racks", resources=rack)).nodes == ["r3", "r4"]


def test_ending_a_window_wakes_the_queue(site):
    window = site.call(AddMaintenance(cluster="hpc"))
    waiting = site.lease(nodes=1, queue=True)
    assert waiting.state == "waiting"
    site.call(RemoveMaintenance(window=window.id))
    assert site.show(waiting).state == "active"


def test_a_window_that_runs_out_wakes_the_queue(site):
    close(site, start="now")
    waiting = site.lease(nodes=1, queue=True)
    site.advance(hours=2, minutes=10)
    assert (site.show(waiting).state, site.show(waiting).start) == ("active", at(11))


def test_a_window_can_be_made_longer(site):
    window = close(site, nodes="n1")
    later = site.lease(nodes=1, start="+5h")
    assert later.nodes == ["n1"]
    (affected,) = site.call(ChangeMaintenance(window=window.id, duration="3h")).affected
    assert affected.outcome == "moved"


def test_members_see_windows_but_not_who_is_exempt(site):
    close(site, exempt_users="cho", reason="New firmware.")
    (window,) = site.all(ListMaintenance(), by="ben")
    assert (window.reason, window.exempt_users) == ("New firmware.", [])


def test_windows_go_with_their_cluster(site):
    site.call(AddCluster(name="spare"))
    site.call(AddMaintenance(cluster="spare"))
    site.call(RemoveCluster(cluster="spare"))
    assert site.all(ListMaintenance(all=True)) == []


def test_an_end_on_a_weekday_or_at_a_bare_time_is_the_next_such_after_the_start(site):
    weekend = close(site, start="fri 18:00", duration=None, end="mon 12:00")
    assert (weekend.start, weekend.end) == (at(18, day=5), at(12, day=8))
    assert site.lease(nodes=1, start="thu 09:00", end="17:00").end == at(17, day=4)
    assert site.lease(nodes=1, start="tomorrow 09:00", end="tomorrow 10:00").end == at(10, day=2)
