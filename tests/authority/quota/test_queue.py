import pytest

from tenure.contract.allocations import ChangeAllocation, ChangeGrant
from tenure.contract.clusters import MarkDown
from tenure.contract.leases import ExtendLease, ListQueue, ReleaseLease
from tests.authority.quota.halves import borrow, reasons, states, trees
from tests.site import Site, asking, at


def test_a_queued_lease_starts_at_once_if_it_can(site):
    assert site.lease(nodes=1, queue=True).state == "active"


def test_a_waiting_lease_holds_nothing_survives_a_restart_and_wakes_on_a_release(site):
    first = site.lease(nodes=2)
    second = site.lease(nodes=2, queue=True)
    assert (second.state, second.start, second.nodes, second.held) == ("waiting", None, [], 0)
    assert site.refusal(ExtendLease(lease=second.id, by="1h")).code == "conflict"
    site.restart()
    site.advance(minutes=10)
    site.call(ReleaseLease(lease=first.id))
    assert (site.show(second).start, site.show(second).held) == (at(9, 10), 16)


def test_a_release_by_another_process_wakes_the_queue(site):
    first = site.lease(nodes=2)
    other = Site(site.location, site.clock)
    other.call(ReleaseLease(lease=other.lease(user="cho", nodes=1).id))
    second = site.lease(nodes=2, queue=True)
    other.call(ReleaseLease(lease=first.id))
    other.close()
    assert states(site, second) == ["active"]


def test_turns_that_came_while_nothing_ran_are_taken_at_their_own_times(site):
    leases = [site.lease(nodes=2, queue=True, priority=priority) for priority in (0, 0, 1, 0)]
    estimates = {waiting.id: waiting.estimated_start for waiting in site.all(ListQueue(limit=2))}
    site.advance(days=1)
    starts = {lease.id: site.show(lease).start for lease in leases}
    assert list(starts.values()) == [at(9), at(11), at(10), at(12)]
    assert list(estimates.items()) == [(leases[n].id, starts[leases[n].id]) for n in (2, 1, 3)]


def test_a_change_of_quota_wakes_the_queue(site):
    site.lease(nodes=2)
    waiting = site.lease(nodes=1, queue=True)
    site.apply(trees(life={"guaranteed": {"cpu": 8}}))
    assert states(site, waiting) == ["active"]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"nodes": 5}, "unsatisfiable"),
        ({"nodes": 3}, "quota"),
        ({"nodes": 2, "duration": "30d"}, "budget"),
        ({"nodes": 1, "start": "+1h"}, "invalid"),
    ],
    ids=["too large", "never within quota", "over budget", "with a start"],
)
def test_what_waiting_cannot_cure_is_refused(site, fields, code):
    assert site.refusal(asking(queue=True, **fields)).code == code


def test_a_waiting_lease_can_be_released(site):
    site.lease(nodes=2)
    waiting = site.lease(nodes=1, queue=True)
    assert site.call(ReleaseLease(lease=waiting.id)).end_reason == "released"
    assert site.all(ListQueue()) == []


def test_a_lease_lapses_once_its_allocation_would_end_first(site):
    site.call(ChangeAllocation(allocation="tides", end="2027-03-01 12:00"))
    site.lease(nodes=2, duration="2h")
    waiting = site.lease(nodes=1, duration="2h", queue=True)
    site.advance(hours=2)
    assert states(site, waiting) == ["lapsed"]


def test_why_gives_every_reason(site):
    site.call(ChangeGrant(allocation="tides", resource="hpc/cpu", amount=16))
    site.lease(nodes=2)
    site.lease(user="cho", nodes=2)
    waiting = site.lease(nodes=1, queue=True)
    assert [reason["code"] for reason in reasons(site, waiting)] == ["grant", "quota", "busy"]


@pytest.mark.parametrize("root", [{}, {"max": {}}], ids=["for quota", "for hardware"])
def test_a_small_lease_overtakes_a_large_one_until_patience_runs_out(site, root):
    site.apply(trees(life={"patience": "10m"}, **root))
    borrow(site, nodes=1, duration="1h")
    gang = borrow(site, nodes=4, queue=True)
    assert borrow(site, nodes=1, duration="1h", queue=True).state == "active"
    site.advance(minutes=10)
    held = borrow(site, nodes=1, queue=True)
    assert f"Lease {gang.id} has waited since" in reasons(site, held)[0]["message"]
    site.advance(minutes=50)
    assert states(site, gang, held) == ["active", "waiting"]


def test_patience_protects_a_lease_that_is_not_preemptable(site):
    site.apply(trees(patience=0))
    site.lease(nodes=1)
    gang, small = (site.lease(nodes=nodes, queue=True) for nodes in (2, 1))
    assert [waiting.estimated_start for waiting in site.all(ListQueue())] == [at(10), at(11)]
    site.advance(hours=1)
    assert states(site, gang, small) == ["active", "waiting"]


def test_a_victim_in_its_grace_period_keeps_its_place(site):
    site.apply(trees(grace="5m"))
    first, second = (borrow(site, nodes=4, queue=True) for _ in range(2))
    site.call(ReleaseLease(lease=site.lease(nodes=1).id))
    site.advance(minutes=10)
    assert states(site, first, second) == ["active", "waiting"]


def test_why_says_when_waiting_will_not_help(site):
    site.lease(nodes=2)
    waiting = site.lease(nodes=2, queue=True)
    site.apply(trees(earth={"guaranteed": {"cpu": 8}, "max": {"cpu": 8}}))
    assert reasons(site, waiting)[0]["waiting_helps"] is False


def test_a_lease_that_waits_for_nodes_that_are_down_holds_nobody_up(site):
    site.apply(trees(life={"patience": 0}))
    site.call(MarkDown(cluster="hpc", nodes="n4"))
    gang, small = (borrow(site, nodes=nodes, queue=True) for nodes in (4, 1))
    assert states(site, gang, small) == ["waiting", "active"]


def test_people_see_only_their_own_projects_in_the_queue(site):
    site.apply(trees(patience=0))
    borrow(site, nodes=1)
    borrow(site, nodes=4, queue=True)
    own = site.lease(nodes=3, queue=True, preemptable=True)
    assert [(w.id, w.position) for w in site.all(ListQueue(), by="ana")] == [(own.id, 2)]
    assert reasons(site, own, by="ana")[0]["message"].startswith("Another project has waited")
