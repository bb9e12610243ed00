"""Quota, the queue and eviction, with real pods."""

from tenure.contract.leases import ReleaseLease
from tenure.contract.quota import TrimQuota
from tests.connectors.kubernetes.cluster import ON_REAL_KUBERNETES, task_group
from tests.site import asking

pytestmark = ON_REAL_KUBERNETES

SLOW_TO_STOP = {"kube-lab/ignore": "true"}


def halves(type_, each, more=""):
    children = ", ".join(
        f"{{name: {n}, guaranteed: {{{type_}: {each}}}}}" for n in ("earth", "life")
    )
    return f"{{max: {{{type_}: {2 * each}}}, children: [{children}], {more}}}"


def one_after_another(site, namespace, **cpus):
    for name, cpu in cpus.items():
        namespace.pod(name, cpu=cpu)
        site.settle()


def protect(cluster, namespace, app):
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": app}}}
    path = f"/apis/policy/v1/namespaces/{namespace.name}/poddisruptionbudgets"
    cluster.lab.call("POST", path, {"metadata": {"name": app}, "spec": spec})
    return f"{path}/{app}"


def test_an_owner_reclaims_its_guarantee_on_a_full_cluster_once_the_borrower_is_gone(
    site, cluster, earth, life
):
    cluster.nodes(2, cpu=5)
    site.configure(halves("cpu", 5))
    life.gang("old", 5)
    site.settle()
    life.gang("new", 5, annotations=SLOW_TO_STOP)
    site.settle()
    earth.gang("owner", 5)

    assert "waits for other pods to leave" in site.told(earth, "owner-0")
    assert all("deletionTimestamp" in pod["metadata"] for pod in life.pods("new"))
    assert (earth.bound(), len(life.bound("old"))) == ({}, 5)
    assert "earth reclaims a guarantee" in cluster.lab.kubectl(f"describe pod -n {life.name} new-0")

    life.delete(*(f"new-{number}" for number in range(5)))
    site.settle()
    assert (len(earth.bound()), site.used("earth"), site.used("life")) == (5, 5, 5)


def test_a_team_gets_half_the_gpus_for_a_deadline_beyond_its_quota(site, cluster, earth, life):
    cluster.nodes(4, cpu=4, gpus=2)
    owners = "{name: earth, guaranteed: {gpu: 2}}, {name: idle, guaranteed: {gpu: 6}}"
    site.configure(f"{{max: {{gpu: 8}}, grace: 5m, children: [{owners}, {{name: life}}]}}")
    for number in range(4):
        life.pod(f"borrower-{number}", gpus=2)
    site.settle()
    asked = {"allocation": "earth", "nodes": 2, "gpus": 2, "start": "+1h", "duration": "2h"}
    assert site.refusal(asking(**asked)).code == "quota"
    lease = site.lease(**asked, beyond_quota=True)
    earth.gang("paper", 2, gpus=2, labels={"tenure/lease": lease.id})

    site.advance(minutes=54)
    assert f"Lease {lease.id} starts at" in site.told(earth, "paper-0")
    assert len(life.bound()) == 4

    site.advance(minutes=1)
    site.until(lambda: len(life.pods()) == 2)
    life.pod("late", gpus=1)
    site.advance(minutes=5)
    site.settle()
    assert sorted(earth.bound().values()) == sorted(lease.nodes)
    assert not set(life.bound().values()) & set(lease.nodes)
    assert (site.show(lease).state, site.used("earth", "gpu")) == ("active", 4)

    site.advance(hours=2)
    site.until(lambda: not earth.pods() and "late" in life.bound())
    assert site.balance("earth").charged == lease.price == 2 * 2 * (4 + 20)


def test_pods_give_way_to_a_booking_for_later_but_not_to_a_lease_for_now(site, cluster, earth):
    cluster.nodes(1)
    earth.pod("batch")
    site.settle()
    (running,) = site.leases()

    assert site.refusal(asking(allocation="earth", nodes=1)).code == "busy"
    booking = site.lease(allocation="earth", nodes=1, start="+1d")

    assert (booking.preempts, site.show(running).end) == ([running.id], booking.start)
    assert site.balance("earth").held == booking.price + 1


def test_a_lease_beyond_quota_takes_from_borrowers_first_and_then_from_owners(
    site, cluster, earth, life
):
    cluster.nodes(3, cpu=2)
    site.configure("{max: {cpu: 6}, children: [{name: earth}, {name: life, guaranteed: {cpu: 4}}]}")
    one_after_another(site, life, a=2, b=2, c=2)
    _, second, third = site.leases()

    one = site.lease(allocation="earth", nodes=1, start="+1d")
    assert site.refusal(asking(allocation="earth", nodes=1, start="+1d")).code == "quota"
    other = site.lease(allocation="earth", nodes=1, start="+1d", beyond_quota=True)

    assert (one.preempts, other.preempts) == ([third.id], [second.id])


def test_pods_may_use_booked_nodes_until_they_are_needed_and_stay_if_the_booking_goes(
    site, cluster, earth, life
):
    cluster.nodes(1)
    site.configure(protect=[{"component": "singleuser-server"}])
    site.settle()
    booking = site.lease(allocation="earth", nodes=1, start="+1h")
    life.pod("batch")
    life.pod("notebook", {"component": "singleuser-server"})
    site.settle()
    (running,) = [lease for lease in site.leases(allocation="life") if lease.nodes]
    assert (list(life.bound()), running.end) == (["batch"], booking.start)

    site.call(ReleaseLease(lease=booking.id))
    site.settle()
    site.advance(hours=2)
    site.settle()

    assert (sorted(life.bound()), site.show(running).end) == (["batch", "notebook"], None)


def test_priority_class_decides_within_a_leaf_and_a_protected_pod_is_never_evicted(
    site, cluster, earth
):
    cluster.nodes(1, cpu=2)
    site.configure(protect=[{"component": "singleuser-server"}])
    earth.pod("batch", priorityClassName="modest")
    earth.pod("notebook", {"component": "singleuser-server"})
    site.settle()
    earth.pod("urgent-0", priorityClassName="urgent")
    earth.pod("urgent-1", priorityClassName="urgent")

    site.until(lambda: "urgent-0" in earth.bound())

    assert sorted(earth.bound()) == ["notebook", "urgent-0"]


def test_a_disruption_budget_delays_an_eviction_and_the_newcomer_with_it(
    site, cluster, earth, life
):
    cluster.nodes(1, cpu=2)
    site.configure(halves("cpu", 1))
    life.pod("guarded", {"app": "db"}, cpu=2)
    budget = protect(cluster, life, "db")
    site.until(lambda: life.get("guarded")["status"]["phase"] == "Running")
    earth.pod("owner")

    site.settle()
    assert (earth.bound(), list(life.bound())) == ({}, ["guarded"])
    assert "disruption budget" in site.report.errors[0]

    cluster.lab.call("DELETE", budget)
    site.until(earth.bound)
    assert (life.pods(), site.report.errors) == ([], [])


def test_a_pod_that_cannot_be_evicted_does_not_run_free(site, cluster, life):
    cluster.nodes(1)
    life.pod("guarded", {"app": "db"}, cpu=2)
    protect(cluster, life, "db")
    site.until(lambda: life.get("guarded")["status"]["phase"] == "Running")
    site.call(ReleaseLease(lease=site.leases()[0].id))
    site.settle()

    site.advance(minutes=30)
    site.settle()

    (lease,) = site.leases()
    assert (lease.state, lease.preemptable, round(lease.charged, 1)) == ("active", False, 1)
    assert site.report.errors == []


def test_room_that_is_already_being_cleared_is_not_made_twice(site, cluster, earth, life):
    cluster.nodes(3, cpu=2)
    site.configure("{max: {cpu: 6}, children: [{name: earth, guaranteed: {cpu: 6}}, {name: life}]}")
    for name in ("a", "b", "c"):
        life.pod(name, annotations=SLOW_TO_STOP, cpu=2)
    site.settle()

    one_after_another(site, earth, first=1, second=1)

    assert sorted(life.bound()) == ["a", "b"]
    life.delete("c")
    site.settle()
    assert sorted(earth.bound()) == ["first", "second"]


def test_a_new_tree_disturbs_no_pod_and_takes_new_ones_under_its_default(site, cluster, earth):
    cluster.nodes(1)
    one_after_another(site, earth, before=1)
    site.apply("quota: {hw: {name: all, default: rest, children: [{name: rest, max: {cpu: 1}}]}}")

    one_after_another(site, earth, after=1, third=1)

    assert sorted(earth.bound()) == ["after", "before"]
    assert "cpu quota of hw/rest" in site.told(earth, "third")


def test_two_owners_that_reclaim_in_one_pass_do_not_spend_one_victim(site, cluster, earth, life):
    cluster.nodes(1, cpu=6)
    third = cluster.namespace("third")
    leaves = ", ".join(f"{{name: {n}, guaranteed: {{cpu: 2}}}}" for n in ("earth", "life", "third"))
    namespaces = {earth.name: "earth", life.name: "life", third.name: "third"}
    site.configure(f"{{max: {{cpu: 6}}, children: [{leaves}]}}", namespaces=namespaces)
    allocation = "{name: third, grants: {k8s/cpu: {}}, quota: {org: third}}"
    site.apply(f"projects: [{{name: lab, pi: ana, allocations: [{allocation}]}}]")
    one_after_another(site, earth, a=3, b=3)
    life.pod("p", cpu=2)
    third.pod("p", cpu=2)

    site.run_pass()
    assert site.used() == 4

    site.until(lambda: life.bound() and third.bound())
    assert earth.pods() == []


def test_an_evicted_pod_that_is_recreated_does_not_evict_its_way_back(site, cluster, earth, life):
    cluster.nodes(1, cpu=30)
    owners = "{name: earth, guaranteed: {cpu: 15}}, {name: idle, guaranteed: {cpu: 15}}"
    tree = f"{{max: {{cpu: 30}}, preempt: [reclaim, %s], children: [{owners}, {{name: life}}]}}"
    site.configure(tree % "fair")
    one_after_another(site, earth, held=25)
    one_after_another(site, life, victim=5)
    earth.pod("more", cpu=5, priorityClassName="urgent")
    site.settle()
    assert (list(earth.bound()), list(life.bound())) == (["held"], ["victim"])

    site.configure(tree % "outrank")
    site.until(lambda: "more" in earth.bound())
    one_after_another(site, life, victim=5)

    assert (len(earth.bound()), life.bound(), len(site.journal("lease.preempt"))) == (2, {}, 1)


def test_a_gpu_guarantee_is_reclaimed_by_a_pod_that_needs_cpus_too(site, cluster, earth, life):
    cluster.nodes(1, cpu=4, gpus=1)
    site.configure(
        "{max: {gpu: 1, cpu: 4}, children: [{name: earth, guaranteed: {gpu: 1}}, {name: life}]}"
    )
    life.pod("borrower", cpu=4, gpus=1)
    site.settle()
    earth.pod("owner", cpu=2, gpus=1)

    site.until(earth.bound)

    assert life.pods() == []


def test_an_urgent_pod_evicts_only_as_much_of_its_own_leaf_as_it_needs(site, cluster, earth):
    cluster.nodes(1, cpu=10)
    site.configure(
        "{max: {cpu: 10}, children: [{name: earth, guaranteed: {cpu: 4}}, {name: life}]}"
    )
    one_after_another(site, earth, oldest=4, middle=2, newest=4)
    earth.pod("urgent", cpu=4, priorityClassName="urgent")

    site.until(lambda: "urgent" in earth.bound())

    assert sorted(earth.bound()) == ["middle", "oldest", "urgent"]


def test_small_pods_overtake_a_large_gang_only_until_its_patience_runs_out(site, cluster, earth):
    cluster.nodes(1, cpu=10)
    site.configure("{max: {cpu: 10}, patience: 600, children: [{name: earth}, {name: life}]}")
    one_after_another(site, earth, a=3)
    earth.gang("large", 8)
    site.settle()
    one_after_another(site, earth, b=3)
    site.advance(seconds=630)
    one_after_another(site, earth, small=3)

    assert "needs what this would take" in site.told(earth, "small")
    earth.delete("a", "b")
    site.settle()
    assert sorted(earth.bound()) == [f"large-{number}" for number in range(8)]


def test_in_strict_order_the_head_holds_back_only_those_who_need_what_it_lacks(
    site, cluster, earth
):
    cluster.nodes(1, cpu=8, gpus=2)
    site.configure("{max: {gpu: 2}, patience: 0, children: [{name: earth}, {name: life}]}")
    for name, gpus in (("a-holder", 1), ("b-head", 2), ("c-needs-gpu", 1), ("d-needs-none", 0)):
        earth.pod(name, gpus=gpus)
        site.settle()

    assert sorted(earth.bound()) == ["a-holder", "d-needs-none"]


def test_a_cut_in_quota_evicts_nothing_and_a_trim_evicts_exactly_one(site, cluster, earth):
    cluster.nodes(1, cpu=8)
    tree = "{children: [{name: earth, max: {cpu: %d}}, {name: life}]}"
    site.configure(tree % 8)
    one_after_another(site, earth, a=2, b=2, c=2, d=2)
    site.configure(tree % 6)
    site.settle()
    assert len(earth.bound()) == 4

    site.call(TrimQuota())
    site.until(lambda: len(earth.pods()) == 3)

    assert (sorted(earth.bound()), site.used()) == (["a", "b", "c"], 6)


def test_a_pod_larger_than_its_slot_gets_the_difference_or_is_told_both_sizes(site, cluster, earth):
    cluster.nodes(1, cpu=8, memory="12Gi")
    groups = {"driver": (1, {"cpu": "1"}), "executor": (2, {"cpu": "1", "memory": "4Gi"})}
    earth.pod("driver", **task_group("driver", groups))
    site.settle()
    earth.pod("fits", **task_group("executor", groups), memory="6Gi")
    site.settle()
    earth.pod("too-large", **task_group("executor", groups), memory="7Gi")

    told = site.told(earth, "too-large")

    assert "It asks for 1 cpu, 7 GiB memory; its slot has 1 cpu, 4 GiB memory" in told
    assert (sorted(earth.bound()), site.used(type_="memory")) == (["driver", "fits"], 10)
