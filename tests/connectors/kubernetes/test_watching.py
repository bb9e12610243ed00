"""Watches that expire, stall and break, and answers that are not what was asked for."""

import json
import shutil
from functools import partial

import pytest
from lightkube import KubeConfig

from tenure.connectors.kubernetes import mirror, scheduler
from tenure.connectors.runner import Runner
from tenure.contract.connectors import ShowStatus
from tenure.core.refusal import Refusal, Unreachable
from tests.connectors.kubernetes.cluster import ON_REAL_KUBERNETES
from tests.connectors.kubernetes.scheduled import site_for
from tests.labs.slurm import eventually

pytestmark = ON_REAL_KUBERNETES

LIST_PODS = "GET /api/v1/pods?limit"
EXPIRED = json.dumps({"type": "ERROR", "object": {"code": 410, "message": "too old"}})


@pytest.fixture
def site(site, relay, cluster, tmp_path):
    cluster.nodes(1)
    site.configure(kubeconfig=relay.kubeconfig(tmp_path))
    return site


def is_running(site):
    return [lease.state for lease in site.leases()] == ["active"]


def errors_of(site):
    return " ".join(site.call(ShowStatus()).connectors[0].errors)


def test_a_deletion_is_noticed_though_the_watch_expires_breaks_or_stalls_instead(
    site, relay, earth, monkeypatch
):
    monkeypatch.setattr(mirror, "WATCH_SECONDS", 2)
    monkeypatch.setattr(mirror, "STALL_SECONDS", 1)

    def stall(_):
        relay.closing.wait()

    with Runner(site.authority):
        for instead in (lambda _: EXPIRED, lambda _: None, stall):
            relay.watch_line = lambda line: line
            earth.pod("p")
            eventually(lambda: is_running(site))
            relay.watch_line, listings = instead, relay.count(LIST_PODS)

            earth.delete("p")

            eventually(lambda: not site.leases())
            assert relay.count(LIST_PODS) > listings


def test_an_event_that_is_lost_without_trace_is_made_up_for_by_the_next_listing(
    site, relay, earth, monkeypatch
):
    monkeypatch.setattr(mirror, "WATCH_SECONDS", 2)
    monkeypatch.setattr(mirror, "RELIST_SECONDS", 1)
    relay.watch_line = lambda line: "" if '"DELETED"' in line else line
    with Runner(site.authority):
        earth.gang("g", 4)
        eventually(lambda: is_running(site))
        (old,) = site.leases()

        earth.delete(*earth.bound())
        earth.gang("g", 4)

        eventually(lambda: len(earth.bound()) == 4)
    assert (site.show(old).state, site.used()) == ("ended", 4)


def test_a_namespaces_deletions_that_each_arrive_twice_free_its_quota_once(
    site, relay, cluster, earth
):
    relay.watch_line = lambda line: f"{line}\n{line}" if '"DELETED"' in line else line
    with Runner(site.authority):
        earth.pod("a")
        earth.pod("b")
        eventually(lambda: len(earth.bound()) == 2)
        listings = relay.count(LIST_PODS)

        cluster.lab.call("DELETE", earth.path)
        earth.delete("a", "b")

        eventually(lambda: not site.leases())
    assert (site.used(), len(site.journal("lease.end")), errors_of(site)) == (0, 2, "")
    assert relay.count(LIST_PODS) == listings


def test_a_listing_that_fails_halfway_ends_no_lease(site, relay, earth, monkeypatch):
    monkeypatch.setattr(mirror, "PAGE", 1)
    earth.gang("g", 3)
    site.settle()
    assert len(earth.bound()) == 3

    def expire_later_pages(_, path):
        return "/pods?" in path and not path.endswith("continue=") and (410, b"The token expired")

    relay.answer = expire_later_pages
    with pytest.raises(Unreachable, match=r"cannot list pods.*410"):
        site.run_pass()

    assert site.used() == 3


def test_overload_is_waited_out_and_one_binding_that_fails_holds_up_no_other(site, relay, earth):
    earth.pod("unlucky")
    earth.pod("other")

    def answer(method, path):
        if "unlucky/binding" in path:
            return 500, b"etcd is slow"
        return relay.count(f"{method} {path}") < 3 and (429, b"Too many requests")

    relay.answer = answer
    site.settle()
    assert list(earth.bound()) == ["other"]
    assert f"Could not bind {earth.name}/unlucky" in site.report.errors[0]

    relay.answer = lambda *_: None
    site.until(lambda: len(earth.bound()) == 2)
    assert site.report.errors == []


def test_a_kind_that_may_not_be_read_keeps_only_its_own_pods_waiting(site, relay, earth):
    relay.answer = lambda _, path: "/jobs?" in path and (403, b"Forbidden")
    earth.job("train", 1)
    earth.pod("lone")
    (pod,) = earth.pods("train")

    assert "Tenure cannot list jobs" in site.told(earth, pod["metadata"]["name"])
    assert list(earth.bound()) == ["lone"]


def test_a_partly_bound_gang_is_finished_though_its_job_cannot_be_read(site, relay, earth):
    earth.job("train", 2)
    last = earth.pods()[1]["metadata"]["name"]
    relay.answer = lambda _, path: f"{last}/binding" in path and (500, b"etcd is slow")
    site.run_pass()
    site.restart()
    relay.answer = lambda _, path: "/jobs?" in path and (503, b"Starting")

    site.run_pass()

    assert (len(earth.bound()), len(site.leases(all=True))) == (2, 1)


def test_an_object_nested_too_deeply_to_read_stops_only_its_own_kind(site, cluster, earth):
    deep = '{"a":' * 5000 + "1" + "}" * 5000
    head = '"apiVersion":"ray.io/v1","kind":"RayCluster","metadata":{"name":"deep"}'
    path, client = earth.path_of("RayCluster"), cluster.lab.client
    as_json = {"Content-Type": "application/json"}
    assert client.post(path, content=f'{{{head},"spec":{deep}}}', headers=as_json).is_success
    earth.pod("lone")
    try:
        site.settle()
    finally:
        client.delete(f"{path}/deep")

    assert list(earth.bound()) == ["lone"]
    assert "Tenure cannot list rayclusters" in site.report.not_enforced[0]


def test_a_token_that_is_rotated_is_read_again(site, relay, earth, tmp_path):
    (token := tmp_path / "token").write_text("expired")
    site.configure(kubeconfig=relay.kubeconfig(tmp_path, tokenFile=str(token)))
    earth.pod("p")
    with pytest.raises(Unreachable, match="401"):
        site.run_pass()

    token.write_text(relay.token)
    site.settle()

    assert earth.bound() == {"p": "n1"}


def test_in_the_cluster_it_is_its_pods_service_account(site, cluster, earth, tmp_path, monkeypatch):
    lab = cluster.lab
    (tmp_path / "token").write_text(lab.kubectl("create token tenure -n tenure"))
    (tmp_path / "namespace").write_text("tenure")
    shutil.copy(lab.folder / "state/ca.crt", tmp_path)
    mounted_here = partial(KubeConfig.from_service_account, tmp_path)
    monkeypatch.setattr(KubeConfig, "from_service_account", mounted_here)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", lab.client.base_url.host)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(lab.client.base_url.port))
    site.apply(site_for(None, earth, site.life))
    earth.pod("p")

    site.settle()

    assert earth.bound() == {"p": "n1"}


def test_status_tells_of_an_outage_and_scheduling_resumes_by_itself(site, relay, earth):
    relay.answer = lambda *_: (503, b"Starting")

    earth.pod("p")
    with Runner(site.authority):
        eventually(lambda: "Tenure cannot list pods. Kubernetes answered 503" in errors_of(site))
        relay.answer = lambda *_: None
        eventually(lambda: earth.bound() and not errors_of(site))


def test_a_refusal_that_stops_every_pass_is_shown_and_not_taken_for_a_takeover(
    site, earth, monkeypatch
):
    def refuse(*_, **__):
        raise Refusal("invalid", "Nobody expected this.")

    monkeypatch.setattr(scheduler, "admit", refuse)
    earth.pod("p")

    with Runner(site.authority):
        eventually(lambda: "Nobody expected this." in errors_of(site))
