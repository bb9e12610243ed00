"""A real server, killed with leases in every state and inside every operation."""

import random
import time
from contextlib import closing

import pytest

from tenure.contract.leases import ListLeases, ReleaseLease, ShowLease
from tenure.contract.provisioning import ModifyLease, RunAction
from tests.authority.test_kills import server_process
from tests.connectors.handlers.rig import HANDLER, Rig
from tests.labs.slurm import eventually
from tests.site import Site

pytestmark = pytest.mark.services

SITE = """
clusters: [{name: hpc, nodes: [{names: "n[1-4]", cpus: 64}, {names: g1, cpus: 1, gpus: 1}]}]
users: [ana]
projects: [{name: ocean, pi: ana, allocations: [{name: tides, members: [ana]}]}]
"""
# A lease called `before-create` stops before that operation has had its effect, and so on.
OPERATIONS = ("create", "modify", "undo", "reboot", "delete")
POINTS = [f"{side}-{operation}" for operation in OPERATIONS for side in ("before", "after")]


@pytest.fixture
def rig(location, tmp_path):
    with closing(Site(location, time.time)) as site:
        site.apply(SITE)
        rig = Rig(site, tmp_path / "handlers")
        rig.connect(status=HANDLER, retries=0, parallel=20)
        yield rig
        assert (rig.overlaps(), site.problems()) == ("", [])


def at_rest(site):
    leases = site.all(ListLeases())
    return not any(lease.pending or lease.state in ("starting", "ending") for lease in leases)


def one_instance_for_each_active_lease(site):
    active = (lease for lease in site.all(ListLeases()) if lease.state == "active")
    return sorted(f"{lease.id}@{lease.nodes[0]}" for lease in active)


def test_a_restart_finishes_what_the_kill_cut_short_and_destroys_nothing(rig):
    site = rig.site
    for point in POINTS:
        side, operation = point.split("-")
        getattr(rig, side)(operation, f'[ "$id" != {point} ] || gate')
    rig.before("modify", "case $id in *-undo) exit 1 ;; before-modify) gate ;; esac")
    rig.before("create", "case $id in before-create) gate ;; esac")
    rig.after(
        "create", "case $id in after-create) gate ;; clean-up) [ $nodes = n4 ] || exit 1 ;; esac"
    )
    rig.before("delete", "case $id in before-delete | clean-up) gate ;; esac")

    with server_process(site.location):
        for id_ in (*POINTS[2:], "active", "ending"):
            site.lease(cpus=1, on="n1", id=id_)
        site.lease(gpus=1, id="in-the-way")
        site.lease(gpus=1, queue=True, id="waiting")
        site.lease(cpus=1, start="+1d", id="reserved")
        eventually(lambda: at_rest(site), 90)
        for id_ in (*POINTS, "clean-up"):
            rig.close_gate(id_)
        site.lease(nodes=1, cpus=1, on="n[3-4]", id="clean-up")
        for side in ("before", "after"):
            site.lease(cpus=1, id=f"{side}-create")
            site.call(ModifyLease(lease=f"{side}-modify", cpus=2))
            site.call(ModifyLease(lease=f"{side}-undo", cpus=2))
            site.call(RunAction(lease=f"{side}-reboot", action="reboot"))
            site.call(ReleaseLease(lease=f"{side}-delete"))
        for id_ in (*POINTS, "clean-up"):
            rig.wait_at_gate(id_)

    for gate in (rig.folder / "gates").iterdir():
        gate.unlink()
    site.lease(cpus=1, id="starting")
    site.call(ReleaseLease(lease="ending"))
    with server_process(site.location):
        eventually(lambda: at_rest(site), 90)

    leases = {lease.id: lease for lease in site.all(ListLeases(all=True))}
    ended = {"ending", "before-delete", "after-delete"}
    assert {id_: lease.state for id_, lease in leases.items() if lease.state != "active"} == {
        "waiting": "waiting",
        "reserved": "reserved",
    } | dict.fromkeys(ended, "ended")
    assert rig.live() == one_instance_for_each_active_lease(site)
    assert {call["id"] for call in rig.calls("delete")} == {*ended, "clean-up"}
    for point in POINTS:
        operation = point.split("-")[1]
        assert rig.outcomes(leases[point])[-2:] == [(operation, "interrupted"), (operation, "done")]
    assert [leases[point].amounts["cpu"] for point in POINTS[2:6]] == [2, 2, 1, 1]


def test_kills_at_any_moment_leave_one_instance_for_each_active_lease(rig):
    site, chance, released = rig.site, random.Random(8), set()
    for operation in ("create", "modify", "delete"):
        rig.before(operation, "sleep 0.1")
        rig.after(operation, "sleep 0.1")
    for _ in range(4):
        with server_process(site.location):
            for _ in range(chance.randint(10, 20)):
                lease = chance.choice([site.lease(cpus=1), *site.all(ListLeases())])
                if chance.random() < 0.4:
                    released.add(site.call(ReleaseLease(lease=lease.id)).id)
                elif lease.state == "active" and not lease.pending:
                    site.call(ModifyLease(lease=lease.id, cpus=chance.randint(1, 2)))
                time.sleep(chance.random() / 10)
    with server_process(site.location):
        eventually(lambda: at_rest(site), 90)

    assert rig.live() == one_instance_for_each_active_lease(site) != []
    assert {call["id"] for call in rig.calls("delete")} <= released
    assert {site.call(ShowLease(lease=id_)).state for id_ in released} == {"ended"}
