"""Watches that expire, stall and break, and answers that are not what was asked for."""

import json

import pytest

from tenure.connectors.kubernetes import mirror
from tenure.connectors.runner import Runner
from tenure.contract.connectors import ShowStatus
from tenure.core.refusal import Unreachable
from tests.connectors.kubernetes.cluster import ON_REAL_KUBERNETES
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
        earth.pod("p")
        eventually(lambda: is_running(site))
        (old,) = site.leases()

        earth.delete("p")
        earth.pod("p", cpu=4)

        eventually(earth.bound)
    assert (site.show(old).state, site.used()) == ("ended", 4)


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


def test_a_token_that_is_rotated_is_read_again(site, relay, earth, tmp_path):
    (token := tmp_path / "token").write_text("expired")
    site.configure(kubeconfig=relay.kubeconfig(tmp_path, tokenFile=str(token)))
    earth.pod("p")
    with pytest.raises(Unreachable, match="401"):
        site.run_pass()

    token.write_text(relay.token)
    site.settle()

    assert earth.bound() == {"p": "n1"}


def test_status_tells_of_an_outage_and_scheduling_resumes_by_itself(site, relay, earth):
    relay.answer = lambda *_: (503, b"Starting")

    def errors():
        return " ".join(site.call(ShowStatus()).connectors[0].errors)

    earth.pod("p")
    with Runner(site.authority):
        eventually(lambda: "Tenure cannot list pods. Kubernetes answered 503" in errors())
        relay.answer = lambda *_: None
        eventually(lambda: earth.bound() and not errors())
