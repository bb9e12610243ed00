"""Who pays, and how much."""

from decimal import Decimal

from tenure.contract.leases import ExplainLease, ExtendLease, ListQueue, ReleaseLease
from tenure.contract.projects import RemoveFromProject
from tenure.contract.quota import ShowQuota
from tenure.contract.site import ExportSite
from tests.connectors.kubernetes.cluster import ON_REAL_KUBERNETES
from tests.site import asking

pytestmark = ON_REAL_KUBERNETES


def test_pods_are_charged_by_the_second_and_hold_the_next_hour(location, new_site, cluster, earth):
    # The database is asked for first, so that it outlasts the site's last check.
    site = new_site(location)
    cluster.nodes(1, gpus=1)
    earth.pod("p", cpu=2, gpus=1)
    site.settle()

    site.advance(seconds=900)
    balance = site.balance("earth")
    assert (balance.charged, balance.held, balance.available) == (3, 12, 9985)

    site.advance(seconds=3)
    site.settle()
    earth.delete("p")
    site.settle()
    site.advance(hours=5)
    balance = site.balance("earth")
    assert (balance.charged, balance.held) == (Decimal("3.01"), 0)


def test_a_budget_that_runs_low_admits_nothing_new_and_evicts_nothing(site, cluster, earth):
    cluster.nodes(1)
    site.configure(earth_has={"service_units": 5})
    earth.pod("first", cpu=2)
    site.settle()
    site.advance(hours=1)
    earth.pod("second", cpu=2)

    told = site.told(earth, "second")

    assert "Budget of earth: an hour of this costs 2 SU, and only 1 SU are available" in told
    assert earth.condition("second")["reason"] == "NotAdmitted"
    site.advance(hours=9)
    site.settle()
    assert list(earth.bound()) == ["first"]
    (waiting,) = site.all(ListQueue())
    assert (waiting.owner, waiting.asks) == (f"Pod {earth.name}/second", "1 pod of 2 cpu")
    assert site.call(ExplainLease(lease=waiting.id)).reasons[0]["code"] == "budget"

    site.configure(earth_has={"service_units": 100})
    site.settle()
    assert sorted(earth.bound()) == ["first", "second"]


def test_a_grant_limits_pods_at_once_and_an_allocation_that_has_ended_takes_none(
    site, cluster, earth
):
    cluster.nodes(1)
    site.configure(earth_has={"grants": {"k8s/cpu": {"amount": 2}}, "end": "+1d"})
    for name in ("a", "b", "c"):
        earth.pod(name)
    assert "2 in use + 1 asked > 2" in site.told(earth, "c")

    site.advance(days=2)
    earth.delete("a")

    assert "The allocation earth expired" in site.told(earth, "c", "expired")
    assert list(earth.bound()) == ["b"]


def test_a_pod_resized_past_its_quota_runs_on_and_is_counted_charged_and_shown(
    site, cluster, earth
):
    cluster.nodes(1, cpu=8)
    site.configure("{max: {cpu: 8}, children: [{name: earth, max: {cpu: 2}}, {name: life}]}")
    earth.pod("p")
    site.settle()
    site.advance(hours=1)
    earth.resize("p", cpu="5")
    site.settle()
    site.advance(hours=1)
    earth.pod("next")

    assert "5 in use + 1 asked > 2" in site.told(earth, "next")
    assert (list(earth.bound()), site.balance("earth").charged) == (["p"], 1 + 5)
    assert "org/earth is over its max of cpu: 5 > 2." in site.call(ShowQuota()).warnings
    lease = site.leases()[0]
    assert lease.notes == ["The pod p was resized to 5 cpu, and is counted whatever the limits."]
    assert [entry.subject for entry in site.journal("lease.grow")] == [lease.id]


def test_one_who_leaves_a_project_books_under_none_of_its_allocations_and_its_pods_run_on(
    site, cluster, earth, life
):
    cluster.nodes(2)
    names = ["earth", "life", "moon"]
    joined = [{"name": name, "grants": {"k8s/cpu": {}}, "members": ["ben"]} for name in names]
    site.apply(
        {"users": ["ben"], "projects": [{"name": "lab", "pi": "ana", "allocations": joined}]}
    )
    earth.pod("before")
    site.settle()
    bookings = [asking(user="ben", allocation=name, nodes=1, dry_run=True) for name in names]
    assert [site.call(booking).allocation for booking in bookings] == names

    site.call(RemoveFromProject(project="lab", user="ben"))
    life.pod("after")
    site.settle()

    assert [site.refusal(booking).code for booking in bookings] == ["membership"] * 3
    assert [*earth.bound(), *life.bound()] == ["before", "after"]


def test_a_label_chooses_only_among_the_namespaces_allocations(site, cluster, earth, life):
    cluster.nodes(1)
    stranger = cluster.namespace("stranger")
    site.configure(
        namespaces={earth.name: {"allocation": "earth", "also": ["life"]}, life.name: "life"}
    )
    earth.pod("allowed", {"tenure/allocation": "life"})
    life.pod("greedy", {"tenure/allocation": "earth"})
    stranger.pod("lost")

    assert "may use only life" in site.told(life, "greedy")
    assert "No allocation pays for the namespace" in site.told(stranger, "lost")
    assert [(lease.allocation, lease.nodes) for lease in site.leases()] == [("life", ["n1"])]


def test_releasing_a_lease_evicts_its_pods_and_nothing_else_changes_one(site, cluster, earth):
    cluster.nodes(1)
    earth.gang("g", 2)
    site.settle()
    (lease,) = site.leases()

    assert "follows the pods" in site.refusal(ExtendLease(lease=lease.id, by="1h")).message
    assert site.call(ReleaseLease(lease=lease.id)).state == "ending"

    site.until(lambda: not earth.pods())
    site.settle()
    assert (site.show(lease).state, site.show(lease).end_reason) == ("ended", "released")


def test_observing_charges_another_schedulers_pods_and_writes_nothing(site, cluster, earth, life):
    cluster.nodes(1)
    site.configure(mode="observe")
    earth.pod("theirs", cpu=2, schedulerName="default-scheduler", nodeName="n1")
    version = earth.pod("ours")["metadata"]["resourceVersion"]
    site.settle()
    site.advance(hours=1)
    site.call(ReleaseLease(lease=site.leases()[0].id))
    site.settle()
    site.advance(hours=1)
    site.settle()

    assert (site.balance("earth").charged, list(earth.bound())) == (4, ["theirs"])
    assert earth.get("ours")["metadata"]["resourceVersion"] == version
    assert cluster.lab.call("GET", f"{earth.path}/events")["items"] == []

    life.pod("later", schedulerName="default-scheduler", nodeName="n1")
    site.configure(
        namespaces={earth.name: "earth", life.name: {"allocation": "life", "observe": True}}
    )
    site.settle()
    assert (sorted(earth.bound()), site.used("earth"), site.used("life")) == (
        ["ours", "theirs"],
        3,
        1,
    )


def test_an_exported_site_applies_unchanged_and_without_its_connector_charges_no_more(
    site, cluster, earth
):
    cluster.nodes(2, gpus=1)
    earth.pod("p")
    site.settle()
    assert site.apply(site.call(ExportSite()).site) == []

    site.stop()
    site.apply({"clusters": [{"name": "k8s", "connector": None}]})
    site.advance(hours=1)

    assert (site.leases(), site.balance("earth").charged) == ([], 0)
