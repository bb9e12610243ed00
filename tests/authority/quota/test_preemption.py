import pytest

from tenure.authority.leases import confirming
from tenure.contract.allocations import ChangeAllocation
from tenure.contract.leases import ExtendLease, GrowLease, ReleaseLease
from tenure.contract.quota import ImportQuota, ShowQuota, TrimQuota
from tenure.contract.site import ApplySite
from tests.authority.quota.halves import borrow, states, trees
from tests.site import asking, at

NO_MAX = {"max": {}}


def used(site):
    return site.call(ShowQuota()).trees["org"].used.get("cpu", 0)


def test_only_a_preemptable_lease_may_sit_in_anothers_guarantee(site):
    refusal = site.refusal(asking(nodes=3))
    assert refusal.message.startswith("cpu quota of org/earth: 0 in use + 24 asked > 16.")
    assert (refusal.details["reason"], refusal.details["fits"]) == ("never", {"nodes": 2})
    assert site.lease(nodes=3, preemptable=True).state == "active"
    assert site.call(ShowQuota()).trees["org"].children[0].borrowed == {"cpu": 8}


@pytest.mark.parametrize("root", [{}, NO_MAX], ids=["quota is full", "only hardware is full"])
def test_an_owner_reclaims_on_a_full_cluster_and_the_victim_pays_for_what_it_used(site, root):
    site.apply(trees(**root))
    older, newer = borrow(site, nodes=2), borrow(site, nodes=2)
    site.advance(minutes=30)
    owner = site.lease(nodes=2)

    assert (owner.state, owner.nodes, owner.preempts) == ("active", newer.nodes, [newer.id])
    assert states(site, older, newer) == ["active", "preempted"]
    victim = site.show(newer)
    assert (victim.preempted_by, victim.charged, victim.held) == (owner.id, 8, 0)
    assert "org/life borrows cpu, and org/earth reclaims a guarantee" in victim.notes[0]


@pytest.mark.parametrize("queue", [False, True], ids=["at once", "queued"])
def test_an_owner_reclaims_when_the_only_free_nodes_are_too_dear(site, queue):
    nodes = [
        {"names": "n[1-4]", "cpus": 8, "memory": "32GiB"},
        {"names": "big", "cpus": 64, "memory": "512GiB"},
    ]
    site.apply({"clusters": [{"name": "hpc", "nodes": nodes}]})
    borrower = borrow(site, on="n[1-3]")
    assert site.lease(nodes=2, queue=queue).preempts == [borrower.id]


def test_a_start_within_the_grace_period_is_offered_its_end(site):
    site.apply(trees(grace="15m"))
    borrow(site, nodes=4)
    refusal = site.refusal(asking(nodes=1, start="+5m"))
    assert refusal.details["earliest_start"] == "2027-03-01T09:15:00Z"


def test_an_extension_never_evicts_and_says_so(site):
    owner = site.lease(nodes=2)
    borrow(site, nodes=4, start="+1h")
    assert "a new lease" in site.refusal(ExtendLease(lease=owner.id, by="1h")).message


def test_only_an_administrator_adds_to_a_lease_beyond_quota(site):
    lease = site.lease(nodes=3, beyond_quota=True)
    for more in (ExtendLease(lease=lease.id, by="1h"), GrowLease(lease=lease.id, nodes=1)):
        assert site.refusal(more, by="ana").code == "forbidden"
    assert site.call(ExtendLease(lease=lease.id, by="1h")).end == at(11)


def test_a_change_names_the_leases_that_it_leaves_in_anothers_guarantee(site):
    lease = site.lease(nodes=2, start="+1d")
    cut = trees(earth={"guaranteed": {"cpu": 8}}, life={"guaranteed": {"cpu": 24}})
    assert site.call(ApplySite.parse({"site": cut, "dry_run": True})).over_quota == [lease.id]


def test_a_change_names_the_leases_that_it_moves_over_quota(site):
    site.apply(trees(life={"max": {"cpu": 16}}))
    lease = site.lease(nodes=3, preemptable=True)
    moved = {
        "name": "ocean",
        "pi": "ana",
        "allocations": [{"name": "tides", "quota": {"org": "life"}}],
    }
    assert site.call(ApplySite.parse({"site": {"projects": [moved]}})).over_quota == [lease.id]


def test_nobody_is_evicted_unless_the_newcomer_then_fits_on_machines(site):
    site.lease(user="cho", on="n1")
    borrower = borrow(site, nodes=3)
    assert site.refusal(asking(on="n1")).code in ("quota", "busy")
    assert states(site, borrower) == ["active"]


def test_the_victim_is_one_whose_nodes_will_serve(site):
    site.apply(trees(**NO_MAX))
    in_the_way, *_ = [borrow(site, on=node) for node in ("n1", "n2", "n3")]
    assert site.lease(on="n1").preempts == [in_the_way.id]


def test_a_guarantee_is_not_lost_to_a_type_that_the_tree_leaves_out(site):
    site.apply(trees(**NO_MAX, preempt=["outrank"]))
    borrow(site, nodes=2)
    site.lease(nodes=2)
    assert site.refusal(asking(nodes=1, priority=5, preemptable=True)).code == "busy"


def test_nobody_is_evicted_by_a_dry_run_or_for_a_lease_over_budget(site):
    borrower = borrow(site, nodes=4)
    assert site.lease(nodes=1, dry_run=True).preempts == [borrower.id]
    assert site.refusal(asking(nodes=2, duration="30d")).code == "budget"
    assert states(site, borrower) == ["active"]


def test_a_victim_keeps_its_hardware_for_the_grace_period(site):
    site.apply(trees(grace="15m"))
    borrower = borrow(site, nodes=4)
    first, second = site.lease(nodes=1), site.lease(nodes=1, end="2027-03-01 10:00")

    assert (first.start, first.end) == (at(9, 15), at(10, 15))
    assert (second.start, second.end, second.preempts) == (at(9, 15), at(10), [])
    assert states(site, borrower, first) == ["active", "reserved"]
    assert site.refusal(ExtendLease(lease=borrower.id, by="1h")).code == "quota"
    site.advance(minutes=15)
    assert states(site, borrower, first) == ["preempted", "active"]
    assert site.show(borrower).charged == 8


def test_a_borrower_is_evicted_in_time_for_an_advance_lease(site):
    borrower = borrow(site, nodes=4)
    booked = site.lease(nodes=2, start="+3h")
    assert (site.show(borrower).end, site.show(borrower).price) == (at(12), 96)
    site.advance(hours=3)
    assert states(site, borrower, booked) == ["preempted", "active"]


def test_the_earliest_start_of_an_owner_is_now(site):
    borrow(site, nodes=4)
    assert site.lease(nodes=2, start="earliest").start == at(9)


def test_a_victim_that_queued_waits_for_the_rest_of_its_term_under_the_same_id(site):
    borrower = borrow(site, nodes=4, queue=True)
    site.advance(hours=1)
    site.lease(nodes=1)
    assert (states(site, borrower), used(site), site.balance("yeast").held) == (["waiting"], 8, 0)
    assert site.problems() == []

    site.advance(hours=1)
    again = site.show(borrower)
    assert (again.state, again.start, again.end, used(site)) == ("active", at(11), at(14), 32)
    site.advance(days=1)
    assert (states(site, borrower), site.balance("yeast").charged) == (["expired"], 4 * 32)


def test_a_victim_may_ask_again_under_its_id_but_not_evict_its_evictor(site):
    site.call(ChangeAllocation(allocation="yeast", max_priority=5))
    site.apply(trees(preempt=["reclaim", "outrank"], life={"guaranteed": {}}))
    borrow(site, nodes=4, id="work")
    site.advance(hours=1)
    site.lease(nodes=4, preemptable=True, priority=1)
    again = asking(user="cho", nodes=4, preemptable=True, priority=5, id="work")
    assert site.refusal(again).code == "quota"
    assert site.refusal(asking(nodes=1, id="work")).code == "conflict"

    site.apply(trees(preempt=["outrank"], life={"guaranteed": {}}))
    resumed = site.call(again)
    assert (resumed.state, resumed.charged, resumed.held) == ("active", 32, 32)


def test_a_victim_that_had_shrunk_waits_for_its_smaller_size(site):
    borrower = borrow(site, nodes=4, queue=True)
    site.call(ReleaseLease(lease=borrower.id, nodes="n4"))
    site.call(ReleaseLease(lease=site.lease(nodes=2).id))
    assert len(site.show(borrower).nodes) == 3


@pytest.mark.parametrize(("is_released", "outcome"), [(False, "waiting"), (True, "preempted")])
def test_with_a_back_end_a_victim_waits_again_only_once_it_is_cleared(site, is_released, outcome):
    def confirm(step):
        site.authority.write(lambda tx: step(tx, tx.index.leases[borrower.id]))

    borrower = borrow(site, nodes=4, queue=True)
    confirm(confirming.confirm_set_up)
    site.lease(nodes=1)
    assert (site.show(borrower).state, used(site)) == ("ending", 8)
    if is_released:
        site.call(ReleaseLease(lease=borrower.id))
    confirm(confirming.confirm_cleared)
    assert states(site, borrower) == [outcome]


@pytest.mark.parametrize("quota", [{"org": "earth"}, {}], ids=["in a leaf", "in no tree"])
def test_a_higher_priority_evicts_up_to_the_allocations_cap(site, quota):
    site.call(ChangeAllocation(allocation="tides", quota=quota))
    low = site.lease(user="ben", nodes=4, preemptable=True)
    assert site.refusal(asking(nodes=1)).code in ("quota", "busy")
    assert site.refusal(asking(nodes=1, priority=6)).details == {"max_priority": 5}
    assert site.refusal(asking(user="cho", nodes=1, priority=1)).details == {"max_priority": 0}
    assert site.lease(nodes=1, priority=5).preempts == [low.id]


def test_an_administrator_sees_whose_guarantee_a_lease_beyond_quota_takes(site):
    deadline = asking(nodes=3, start="+1d", beyond_quota=True, dry_run=True)
    assert site.refusal(deadline, by="ana").code == "forbidden"
    assert site.call(deadline).notes == [
        "For its term it takes 8 cpu out of the guarantees of org/life (16)."
    ]
    site.lease(nodes=3, start="+1d", beyond_quota=True)
    assert site.refusal(asking(user="cho", nodes=2, start="+1d")).details["fits"] == {"nodes": 1}
    assert site.lease(user="cho", nodes=2).state == "active"


def test_an_administrator_adopts_running_work_over_quota(site):
    assert site.refusal(asking(nodes=3, adopt=True), by="ana").code == "forbidden"
    site.apply(trees(earth={"max": {"cpu": 16}}))
    site.lease(nodes=3, adopt=True)
    assert site.call(ShowQuota()).warnings == ["org/earth is over its max of cpu: 24 > 16."]


def test_a_limit_for_each_user(site):
    site.apply(trees(earth={"user_max": {"*": {"cpu": 8}}}))
    site.lease(nodes=1)
    message = site.refusal(asking(nodes=1)).message
    assert message.startswith("cpu quota of ana in org/earth: 8 in use + 8 asked > 8.")
    assert site.lease(user="ben", nodes=1).state == "active"


def test_a_cut_evicts_nothing_and_trim_evicts_exactly_enough(site):
    leases = [borrow(site, nodes=1) for _ in range(4)]
    cut = trees(life={"max": {"cpu": 24}})
    preview = site.call(ApplySite.parse({"site": cut, "dry_run": True}))
    assert preview.over_quota == [lease.id for lease in leases]
    assert preview.warnings[0].startswith("org/life is over its max of cpu: 32 > 24.")
    assert site.call(TrimQuota()).preempted == []

    site.apply(cut)
    assert states(site, *leases) == ["active"] * 4
    assert site.call(TrimQuota()).preempted == [leases[-1].id]
    assert (site.call(TrimQuota()).preempted, used(site)) == ([], 24)


def test_a_new_tree_catches_only_new_leases_and_a_leaf_that_goes_leaves_strays(site):
    def import_tier(leaf):
        tier = {"name": "root", "max": {"cpu": 8}, "default": leaf, "children": [{"name": leaf}]}
        return site.call(ImportQuota.parse({"trees": {"tier": tier}})).trees["tier"]

    site.lease(nodes=1)
    assert import_tier("any").used == {}
    new = site.lease(nodes=1)
    assert site.refusal(asking(user="cho", nodes=1)).details["node"] == "tier/root"

    children = import_tier("other").children
    assert [(c.name, c.stray, c.used.get("cpu")) for c in children] == [
        ("other", False, None),
        ("any", True, 8),
    ]
    assert site.refusal(ExtendLease(lease=new.id, by="1h")).details["reason"] == "unknown"
