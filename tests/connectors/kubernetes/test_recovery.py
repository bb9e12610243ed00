"""Whatever is deleted, and whenever Tenure stops, one pass makes use match what runs."""

from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from tenure.authority.connectors import passes
from tenure.connectors.kubernetes.acting import Actor
from tenure.contract.clusters import DetachHardware
from tenure.contract.leases import ReleaseLease
from tenure.core.refusal import Refusal
from tests.connectors.kubernetes.cluster import ON_REAL_KUBERNETES, task_group
from tests.labs.slurm import eventually

pytestmark = ON_REAL_KUBERNETES

FOUR = "{children: [{name: earth, max: {cpu: 4}}, {name: life}]}"
DEAD_NODE = {"kube-lab/ignore": "true"}
FOREIGN = {"schedulerName": "default-scheduler"}


def why_ended(site):
    return [entry.details["why"] for entry in site.journal("lease.end")]


@pytest.fixture
def binding_only(monkeypatch):
    """Runs one pass in which only the first so many bindings reach the cluster, and restarts."""

    def run(site, count):
        real = Actor.bind
        with monkeypatch.context() as patch:
            patch.setattr(
                Actor, "bind", lambda self, some, now: real(self, list(some)[:count], now)
            )
            site.run_pass()
        site.restart()

    return run


@pytest.mark.parametrize("is_down", [False, True], ids=["running", "down"])
def test_deleting_a_pod_a_job_or_an_app_wrapper_frees_its_quota_in_one_pass(
    site, cluster, earth, is_down
):
    cluster.nodes(1, cpu=8)
    site.configure(FOUR)

    def create():
        earth.pod("lone")
        earth.job("train", 2)
        wrapper = earth.custom("AppWrapper", "box", {"components": [{"podSets": [{}]}]})
        earth.job("inner", 1, labels={"workload.codeflare.dev/appwrapper": "box"}, owner=wrapper)
        site.settle()
        assert (len(earth.bound()), site.used()) == (4, 4)

    create()
    if is_down:
        site.restart()
    earth.delete("lone")
    earth.delete_job("train")
    cluster.lab.call("DELETE", f"{earth.path_of('AppWrapper')}/box")
    earth.wait_until_gone()
    site.run_pass()

    assert (site.used(), site.leases()) == (0, [])
    names = ("AppWrapper {}/box", "Job {}/train", "Pod {}/lone")
    assert sorted(why_ended(site)) == [f"{name.format(earth.name)} is gone." for name in names]
    create()


def test_deleting_a_namespace_frees_its_quota_and_drops_what_waits(site, cluster, earth, life):
    """Life's goes while Tenure runs, and earth's while it is down."""
    cluster.nodes(1, cpu=4)
    for namespace in (earth, life):
        namespace.pod("a")
        namespace.pod("b")
    site.settle()
    earth.pod("waiting")
    site.settle()

    cluster.lab.call("DELETE", earth.path)
    cluster.lab.call("DELETE", life.path)
    site.run_pass()
    assert ([lease.state for lease in site.leases()], site.used()) == (["active"] * 4, 4)

    life.wait_until_gone()
    site.run_pass()
    assert site.used("life") == 0
    site.restart()
    earth.wait_until_gone()
    site.run_pass()
    assert (site.used(), site.report.errors, len(why_ended(site))) == (0, [], 5)
    assert f"The namespace {earth.name} is gone, with Pod {earth.name}/a." in why_ended(site)

    earth.recreate()
    earth.pod("a")
    site.settle()
    assert (earth.bound(), site.used()) == ({"a": "n1"}, 1)


def test_a_gang_recreated_under_its_name_between_two_passes_runs_in_the_second(
    site, cluster, earth
):
    cluster.nodes(1, cpu=8)
    site.configure(FOUR)
    earth.gang("g", 4)
    site.settle()
    earth.delete("g-0", "g-1", "g-2", "g-3")
    earth.gang("g", 4)

    site.run_pass()

    assert (len(earth.bound()), site.used(), len(site.leases())) == (4, 4, 1)


def test_a_hard_gang_that_misses_its_deadline_holds_nothing_until_it_is_complete(
    site, cluster, earth
):
    cluster.nodes(1, cpu=8)
    member = task_group(
        "w", {"w": (8, {"cpu": "1"})}, "placeholderTimeoutInSeconds=60 gangSchedulingStyle=Hard"
    )
    for number in range(7):
        earth.pod(f"p{number}", **member)
    site.settle()
    assert site.used() == 8

    site.advance(seconds=90)
    site.settle()
    assert (site.used(), earth.bound(), site.balance("earth").charged) == (0, {}, 0)

    earth.pod("p7", **member)
    site.settle()
    assert (site.used(), len(earth.bound())) == (8, 8)


def test_a_bound_pod_with_a_known_lease_is_never_bound_again(site, cluster, earth, monkeypatch):
    cluster.nodes(1)
    earth.gang("g", 2)
    site.run_pass()
    site.restart()
    (before,), asked = site.leases(), []
    monkeypatch.setattr(Actor, "bind", lambda _, bindings, now: asked.extend(bindings))

    site.settle()

    assert (before.state, site.show(before).state, asked) == ("starting", "active", [])


def test_a_partly_bound_gang_keeps_its_lease_and_is_finished(site, cluster, earth, binding_only):
    cluster.nodes(2, cpu=2)
    earth.gang("g", 4)
    binding_only(site, 1)
    earth.pod("rival")
    (before,) = site.leases()
    assert len(earth.bound()) == 1

    site.run_pass()

    assert sorted(earth.bound()) == ["g-0", "g-1", "g-2", "g-3"]
    assert (site.show(before).state, site.used()) == ("active", 4)


def test_a_slot_whose_node_will_no_longer_do_is_given_another(site, cluster, earth, binding_only):
    cluster.nodes(3, cpu=1)
    earth.gang("g", 2)
    binding_only(site, 1)
    (lease,) = site.leases()
    (promised,) = set(lease.nodes) - set(earth.bound().values())
    cluster.lab.call("PATCH", f"/api/v1/nodes/{promised}", {"spec": {"unschedulable": True}})

    site.settle()

    assert sorted(earth.bound().values()) == site.show(lease).nodes == ["n1", "n3"]


def test_a_gang_whose_room_another_scheduler_took_asks_again(site, cluster, earth, binding_only):
    cluster.nodes(2, cpu=2)
    earth.gang("g", 2)
    binding_only(site, 0)
    cluster.namespace("other").pod("squatter", nodeName=site.leases()[0].nodes[0], **FOREIGN)

    site.settle()

    assert len(earth.bound()) == 2


def test_a_new_database_adopts_what_runs_from_its_start_even_over_quota(
    new_site, cluster, earth, life
):
    cluster.nodes(2, cpu=4)
    first = new_site()
    earth.job("train", 3, cpu=2)
    life.pod("lone")
    first.settle()
    first.stop()
    bound = earth.bound() | life.bound()

    site = new_site()
    site.configure(FOUR)
    site.advance(hours=1)
    site.run_pass()

    assert (site.used("earth"), site.used("life"), earth.bound() | life.bound()) == (6, 1, bound)
    (lone,) = site.leases(allocation="life")
    assert lone.start == datetime.fromisoformat(life.condition("lone")["lastTransitionTime"])
    assert 1 <= lone.charged < Decimal("1.1")
    assert [lease.owner for lease in site.leases(allocation="earth")] == [f"Job {earth.name}/train"]
    earth.pod("more")
    assert "6 in use + 1 asked > 4" in site.told(earth, "more")


def test_a_new_database_finishes_a_gang_that_was_partly_bound(new_site, cluster, earth):
    cluster.nodes(2, cpu=2)
    earth.job("train", 4)
    earth.bind(earth.pods()[0]["metadata"]["name"], "n2")

    site = new_site()
    site.settle()

    assert (len(earth.bound()), site.used(), site.journal("lease.preempt")) == (4, 4, [])


def test_a_running_pod_that_no_allocation_claims_is_left_running_and_shown(site, cluster, earth):
    cluster.nodes(1, cpu=2)
    stranger = cluster.namespace("stranger")
    stranger.pod("stray", nodeName="n1")
    earth.pod("mislabelled", {"tenure/allocation": "nobody"}, nodeName="n1")
    earth.pod("next")

    assert "no room" in site.told(earth, "next")
    assert (site.used("earth"), list(stranger.bound())) == (1, ["stray"])
    assert site.report.not_enforced == [
        f"The namespace {stranger.name} runs 1 pod free of charge: with no allocation."
    ]


def test_placeholders_are_not_charged_for_while_tenure_is_down_past_their_deadline(
    site, cluster, earth
):
    cluster.nodes(1)
    earth.pod("driver", **task_group("driver", {"driver": (1, {"cpu": "1"}), "e": (3, {"cpu": 1})}))
    site.settle()
    site.advance(minutes=10)
    site.run_pass()
    site.restart()
    site.advance(hours=9, minutes=50)

    site.run_pass()

    assert (site.used(), site.balance("earth").charged) == (1, Decimal("10.5"))


def test_placeholders_outlive_a_restart_with_their_deadline_and_are_counted_once(
    site, cluster, earth
):
    cluster.nodes(1)
    groups = {"driver": (1, {"cpu": "1"}), "executor": (2, {"cpu": "1"})}
    earth.pod("driver", **task_group("driver", groups, "placeholderTimeoutInSeconds=600"))
    site.settle()
    site.advance(minutes=9)
    site.restart()
    earth.pod("executor", **task_group("executor", groups, "placeholderTimeoutInSeconds=600"))
    site.settle()
    assert (len(earth.bound()), site.used()) == (2, 3)

    site.advance(minutes=1)
    site.run_pass()

    assert site.used() == 2


def test_a_terminating_pod_counts_until_it_is_gone_and_is_reported_if_stuck(
    site, cluster, earth, monkeypatch
):
    cluster.nodes(1, cpu=1)
    earth.pod("stuck", annotations=DEAD_NODE)
    site.settle()
    cluster.lab.call("DELETE", f"{earth.path}/pods/stuck")
    earth.pod("next")
    site.restart()
    site.advance(minutes=10)
    monkeypatch.setattr(Actor, "evict", lambda *_: pytest.fail("It was evicted again"))
    site.call(ReleaseLease(lease=site.leases()[0].id))

    site.settle()

    assert (site.used(), earth.bound()) == (1, {})
    assert [lease.state for lease in site.leases()] == ["ending", "waiting"]
    assert f"The pod {earth.name}/stuck was to stop by" in site.report.not_enforced[0]


def test_a_terminating_pod_with_no_node_and_a_finished_pod_get_no_lease(site, cluster, earth):
    cluster.nodes(1)
    earth.pod("going")
    cluster.lab.call(
        "PATCH", f"{earth.path}/pods/going", {"metadata": {"finalizers": ["test/keep"]}}
    )
    earth.delete("going")
    earth.pod("done", annotations={"kube-lab/run-seconds": "0"}, nodeName="n1")
    eventually(lambda: earth.get("done")["status"]["phase"] == "Succeeded")

    site.settle()

    assert (site.leases(all=True), earth.bound()) == ([], {})
    cluster.lab.call("PATCH", f"{earth.path}/pods/going", {"metadata": {"finalizers": None}})


def test_a_finished_pod_is_charged_until_it_finished_though_it_stays(site, cluster, earth):
    cluster.nodes(1)
    earth.pod("p", annotations={"kube-lab/run-seconds": "2"})
    site.settle()
    site.restart()
    eventually(lambda: earth.get("p")["status"]["phase"] == "Succeeded")
    site.advance(hours=8)

    site.run_pass()

    (lease,), (container,) = site.leases(all=True), earth.get("p")["status"]["containerStatuses"]
    assert lease.end == datetime.fromisoformat(container["state"]["terminated"]["finishedAt"])
    assert (lease.end_reason, site.used()) == ("finished", 0)


@pytest.mark.parametrize(("exit_code", "reason"), [("0", "finished"), ("1", "failed")])
def test_a_short_job_is_charged_until_its_pods_ended_and_not_until_its_controller_says_so(
    site, cluster, earth, exit_code, reason
):
    cluster.nodes(1)
    earth.job("quick", 1, annotations=DEAD_NODE, job={"backoffLimit": 0})
    site.settle()
    (before,), (name,) = site.leases(), earth.bound()
    end = before.start + timedelta(seconds=36)
    ended = {"exitCode": int(exit_code), "finishedAt": f"{end:%Y-%m-%dT%H:%M:%SZ}"}
    container = {"name": "main", "image": "none", "state": {"terminated": ended}}
    status = {"phase": "Failed" if ended["exitCode"] else "Succeeded"}
    site.advance(minutes=5)
    site.run_pass()
    cluster.lab.call(
        "PATCH",
        f"{earth.path}/pods/{name}/status",
        {"status": status | {"containerStatuses": [container]}},
    )

    site.until(lambda: not site.leases())

    lease = site.show(before)
    assert (lease.end_reason, lease.end, lease.charged) == (reason, end, Decimal("0.01"))


def test_a_pod_that_vanished_unseen_is_charged_until_it_was_last_seen(site, cluster, earth):
    cluster.nodes(1)
    earth.pod("p")
    site.settle()
    site.advance(hours=1)
    site.run_pass()
    site.restart()
    earth.delete("p")
    site.advance(days=2)

    site.run_pass()

    assert site.balance("earth").charged == 1


def test_a_live_job_keeps_a_lost_pods_slot_for_its_replacement_until_the_deadline(
    site, cluster, earth
):
    cluster.nodes(1, cpu=1)
    earth.job("train", 1)
    site.settle()
    (lease,) = site.leases()
    earth.delete(*earth.bound())
    earth.pod("rival")
    site.restart()

    site.run_pass()
    assert (site.show(lease).state, earth.bound()) == ("active", {})

    site.advance(minutes=15)
    site.run_pass()
    assert site.show(lease).state == "ended"


def test_a_pod_on_an_unknown_node_takes_quota_and_then_its_machine(site, cluster, earth):
    earth.pod("early", cpu=3, nodeName="n1")
    site.settle()
    assert site.used() == 3

    cluster.nodes(1, cpu=4)
    earth.pod("late", cpu=2)

    assert "no room" in site.told(earth, "late")


def test_a_node_that_vanishes_takes_only_its_own_pods_out_of_their_lease(site, cluster, earth):
    cluster.nodes(2, gpus=1, labels={"nvidia.com/gpu.product": "A100"})
    earth.gang("g", 2, gpus=1)
    site.settle()
    site.advance(hours=1)
    site.run_pass()

    cluster.lab.call("DELETE", f"/api/v1/nodes/{earth.bound()['g-0']}")
    site.settle()
    assert site.used(type_="gpu") == 2
    earth.delete("g-0")
    site.settle()
    site.advance(hours=1)

    assert (site.used(type_="gpu"), site.balance("earth").charged) == (1, 33)


def test_nodes_that_were_changed_by_hand_are_put_back_by_the_next_pass(site, cluster, earth):
    cluster.nodes(1)
    site.settle()
    site.call(DetachHardware(cluster="k8s", nodes="n1"))
    earth.pod("p")
    site.settle()
    assert earth.bound() == {"p": "n1"}


def test_a_foreign_pod_takes_room_and_no_quota_and_is_never_a_victim(site, cluster, earth):
    cluster.nodes(1, cpu=4)
    earth.pod("theirs", cpu=3, nodeName="n1", **FOREIGN)
    earth.pod("urgent", cpu=2, priorityClassName="urgent")

    assert "no room" in site.told(earth, "urgent")
    assert (site.used(), list(earth.bound())) == (0, ["theirs"])
    assert "runs 1 pod free of charge" in site.report.not_enforced[0]


def test_pending_pods_queue_by_their_original_arrival(site, cluster, earth):
    cluster.nodes(1, cpu=1)
    born = earth.pod("z-older")["metadata"]["creationTimestamp"]
    eventually(lambda: datetime.now().timestamp() > datetime.fromisoformat(born).timestamp() + 1)  # noqa: DTZ005
    earth.pod("a-younger")
    site.advance(minutes=1)

    site.settle()

    assert list(earth.bound()) == ["z-older"]


def test_an_eviction_that_was_decided_is_carried_out_after_a_restart(site, cluster, earth):
    cluster.nodes(1, cpu=1)
    earth.pod("victim")
    site.settle()
    earth.pod("urgent", priorityClassName="urgent")
    site.run_pass()
    site.restart()
    victim, newcomer = site.leases()
    assert (list(earth.bound()), victim.preempted_by) == (["victim"], newcomer.id)

    site.until(lambda: "urgent" in earth.bound())

    assert (site.show(victim).end_reason, site.show(newcomer).state) == ("preempted", "active")


def test_a_scheduler_that_has_lost_its_claim_binds_nothing(site, cluster, earth):
    cluster.nodes(1)
    site.settle()
    earth.pod("p")
    site.advance(minutes=1)
    assert site.authority.write(lambda tx: passes.take_claim(tx, site.claim.cluster_id, 15))

    with pytest.raises(Refusal, match="taken over"):
        site.run_pass()

    assert earth.bound() == {}
