"""Invariants A to F of docs/kubernetes.md, by which no lease leaks."""

import pytest

from tenure.authority.gangs import admitting
from tenure.connectors.kubernetes.acting import Actor
from tenure.contract.quota import ImportQuota
from tests.connectors.kubernetes.cluster import ON_REAL_KUBERNETES, kueue_group
from tests.labs.slurm import eventually

pytestmark = ON_REAL_KUBERNETES


def test_invariant_a_use_follows_the_leases_through_a_resize_with_nothing_counted_twice(
    site, cluster, earth
):
    cluster.nodes(1, cpu=8)
    earth.gang("g", 2)
    site.settle()
    earth.resize("g-0", cpu="5")
    earth.delete("g-1")

    site.run_pass()

    assert site.used() == sum(lease.amounts["cpu"] for lease in site.leases()) == 5


def test_invariant_b_the_lease_of_pods_orphaned_by_their_job_ends_with_them(site, cluster, earth):
    cluster.nodes(1)
    earth.job("train", 2)
    site.settle()
    cluster.lab.call("DELETE", f"{earth.jobs}/train?propagationPolicy=Orphan")
    eventually(lambda: not cluster.lab.call("GET", earth.jobs)["items"])
    site.settle()
    assert [lease.amounts["pods"] for lease in site.leases(all=True)] == [2]

    earth.delete(*earth.bound())
    site.run_pass()

    assert (site.leases(), site.used()) == ([], 0)


def test_invariant_c_every_running_pod_has_one_lease_however_it_came_to_run(site, cluster, earth):
    cluster.nodes(2, cpu=4)
    earth.pod("member-0", **kueue_group("pair", 2))
    earth.pod("queued", cpu=4, nodeSelector={"disk": "none"})
    site.settle()
    assert sorted(lease.state for lease in site.leases()) == ["starting", "waiting"]

    earth.bind("member-0", "n2")
    earth.bind("queued", "n1")
    earth.pod("member-1", **kueue_group("pair", 2), nodeName="n2")
    earth.pod("unannounced", nodeName="n2")
    site.run_pass()

    held = sorted((lease.amounts["pods"], lease.nodes) for lease in site.leases())
    assert (held, site.used()) == ([(1, ["n1"]), (1, ["n2"]), (2, ["n2"])], 7)


def test_invariant_d_a_pod_recreated_under_its_name_is_not_bound_in_the_old_ones_place(
    site, cluster, earth, monkeypatch
):
    cluster.nodes(1, cpu=1)
    earth.pod("p")
    real = Actor.bind

    def swap_first(actor, bindings, now):
        if bindings := list(bindings):
            earth.delete("p")
            earth.pod("p", cpu=4)
        real(actor, bindings, now)

    with monkeypatch.context() as patch:
        patch.setattr(Actor, "bind", swap_first)
        site.run_pass()
    site.settle()
    entries = len(site.journal())
    site.restart()
    site.run_pass()

    assert (earth.bound(), site.used(), len(site.journal())) == ({}, 0, entries)


def test_invariant_e_a_decision_that_does_not_commit_binds_nothing_and_holds_nothing(
    site, cluster, earth, monkeypatch
):
    cluster.nodes(1)
    earth.gang("g", 2)
    real = admitting.run_queue

    def fail_afterwards(tx):
        real(tx)
        raise OSError("The disk is full")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="disk"):  # noqa: PT012
        patch.setattr(admitting, "run_queue", fail_afterwards)
        site.run_pass()
    assert (earth.bound(), site.used(), site.leases(all=True)) == ({}, 0, [])

    site.run_pass()
    assert (len(earth.bound()), site.used()) == (2, 2)


def test_invariant_f_a_lease_ends_though_its_leaf_and_its_namespaces_entry_are_gone(
    site, cluster, earth, life
):
    cluster.nodes(1)
    earth.pod("p")
    site.settle()
    site.configure(namespaces={life.name: "life"}, earth_has={"quota": {"org": "life"}})
    site.call(
        ImportQuota.parse({"trees": {"org": {"name": "root", "children": [{"name": "life"}]}}})
    )
    site.settle()
    assert site.used() == 1

    earth.delete("p")
    site.run_pass()

    assert (site.leases(), site.used()) == ([], 0)
