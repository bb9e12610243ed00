"""What is left, whether it lasts, and what stops someone from running."""

from datetime import timedelta

from tenure.contract.allocations import ChangeAllocation, ChangeGrant, RemoveGrant
from tenure.contract.capacity import ShowCapacity
from tenure.contract.clusters import MarkDown
from tenure.contract.members import ChangeMember, SetOverride
from tenure.contract.money import Deposit
from tenure.contract.outlooks import ListOutlooks, ShowOutlook
from tenure.contract.reports import ListBalances
from tests.jobs import report, run
from tests.site import MORNING, asking, at


def obstacles(site, user):
    """A refusal of the smallest lease must agree with them."""
    found = site.call(ShowOutlook(allocation="tides"), by=user).obstacles
    smallest = asking(user=user, allocation="tides", cpus=1, dry_run=True)
    if found:
        assert site.refusal(smallest).code in {reason.code for reason in found}
    else:
        site.call(smallest)
    return [reason.message for reason in found]


def burn_down(site):
    points = site.call(ShowOutlook(allocation="tides", burn_down=True)).burn_down
    return {f"{point.at:%d %H:%M}": point.amount for point in points}


def test_a_cap_stops_one_member_and_holds_count_toward_it(site):
    site.call(ChangeMember(allocation="tides", user="ben", cap=10))
    report(site, run(cpus=2, user="ben"))
    assert site.call(ShowOutlook(allocation="tides"), by="ben").cap_left == 8
    assert obstacles(site, "ben") == []

    site.lease(user="ben", nodes=1, start="+1d")
    assert obstacles(site, "ben") == [
        "You have reached your cap of 10 SU. Its PI or a manager can raise it."
    ]
    assert obstacles(site, "ana") == []


def test_a_budget_that_is_held_is_told_from_one_that_is_spent(site):
    site.lease(nodes=1, duration="125h")
    assert obstacles(site, "ben") == ["All that is left is held for leases and running jobs."]
    site.advance(hours=125)
    assert obstacles(site, "ben") == ["Its budget is spent."]


def test_minutes_that_are_used_up_are_named_with_their_owner(site):
    site.call(ChangeGrant(allocation="tides", resource="hpc/cpu", minutes=120))
    site.call(SetOverride(allocation="tides", user="ben", resource="hpc/cpu", minutes=60))
    report(site, run(user="ben"))
    assert obstacles(site, "ben") == ["Your 60 minutes of hpc/cpu are used up."]
    assert obstacles(site, "ana") == []
    report(site, run("2"))
    assert obstacles(site, "ana") == ["Its 120 minutes of hpc/cpu are used up."]


def test_no_grant_is_an_obstacle_only_where_every_cluster_charges(site):
    for resource in ("hpc/cpu", "hpc/gpu"):
        site.call(RemoveGrant(allocation="tides", resource=resource))
    assert "no grant of any resource" in obstacles(site, "ben")[0]
    site.apply("clusters: [{name: free, nodes: [{names: f1, cpus: 1}]}]")
    assert site.lease(user="ben", cluster="free", cpus=1).state == "active"
    assert site.call(ShowOutlook(allocation="tides"), by="ben").obstacles == []


def test_every_obstacle_is_given_at_once(site):
    site.call(ChangeAllocation(allocation="tides", start="2027-04-01"))
    site.call(ChangeMember(allocation="tides", user="ana", status="inactive"))
    assert obstacles(site, "ana") == [
        "It begins 2027-04-01 00:00 UTC.",
        "Your membership is inactive. Its PI or a manager can restore it.",
    ]


def test_the_burn_down_follows_leases_jobs_and_deposits(site):
    site.lease(cpus=1, duration="10d")
    site.advance(days=2)
    site.call(Deposit(allocation="tides", amount=500))
    site.advance(days=1)
    report(site, run(cpus=4, hours=2, start=at(23, day=2)))
    assert burn_down(site) == {
        "01 09:00": 1000,
        "02 00:00": 1000 - 15,
        "03 00:00": 1000 - 39 - 4,
        "04 00:00": 1500 - 63 - 8,
        "04 09:00": 1500 - 72 - 8,
    }


def test_history_imported_at_once_falls_on_its_own_days_from_the_first_budget(site):
    february = MORNING - timedelta(days=20)
    report(site, run("1", cpus=8, start=february), run("2", cpus=2, start=at(1)))
    points = burn_down(site)
    assert (points["09 09:00"], points["10 00:00"], points["01 00:00"]) == (1000, 992, 992)
    assert points["01 09:00"] == 990


def test_a_long_history_is_drawn_in_few_points(site):
    site.call(ChangeAllocation(allocation="tides", start="1999-01-01"))
    assert len(site.call(ShowOutlook(allocation="tides", burn_down=True)).burn_down) <= 122


def test_own_outlooks_leave_out_the_long_expired_and_a_search_takes_text_as_it_is(site):
    def names(by=None, **fields):
        kind = ListBalances if "search" in fields else ListOutlooks
        return [row.allocation for row in site.all(kind(**fields), by)]

    assert (names("admin", own=True), names("ben", own=True)) == ([], ["tides"])
    assert (names(search="CELL"), names(search="%")) == (["yeast"], [])
    assert names("ben", search="yeast") == []
    site.advance(days=340)
    assert (names("ana", own=True), names("ana")) == ([], ["tides"])


def test_capacity_is_what_nodes_could_earn_less_each_budget_s_share_of_the_period(site):
    site.call(ChangeAllocation(allocation="tides", end="+40h"))
    site.call(MarkDown(cluster="hpc", nodes="n1"))
    capacity = site.call(ShowCapacity(end="+10h"))
    assert capacity.supply == 10 * (4 * 8 + 2 * 10)
    assert (capacity.promised, capacity.uncommitted) == (1000 / 4 + 100, 170)

    site.call(ChangeAllocation(allocation="yeast", service_units=None))
    capacity = site.call(ShowCapacity(end="+10h"))
    assert (capacity.promised, capacity.unmetered) == (250, 1)
