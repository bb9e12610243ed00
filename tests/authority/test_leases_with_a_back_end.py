"""A lease's life on a cluster whose back end must confirm things. The tests speak for it."""

from decimal import Decimal

import pytest

from tenure.authority.connectors.settings import set_connector
from tenure.authority.leases import confirming
from tenure.contract.clusters import ShowCalendar
from tenure.contract.connectors import SlurmSettings
from tenure.contract.leases import ExtendLease, ReleaseLease
from tenure.contract.usage import ListJobs
from tenure.core.leases.foreign import ForeignUse
from tenure.core.placement import FOREVER
from tenure.core.times import seconds_of
from tests.back_end import BackEnd
from tests.jobs import report, run
from tests.site import asking, at


@pytest.fixture
def back_end(site):
    back_end = BackEnd(site)
    back_end.on_cluster(set_connector, SlurmSettings(kind="slurm"))
    return back_end


def jobs_on(nodes, until):
    return ForeignUse.of_nodes("batch jobs run there", nodes, 0, seconds_of(until))


def test_a_lease_is_starting_until_the_back_end_confirms_it(site, back_end):
    lease = site.lease(nodes=1)
    assert lease.state == "starting"
    site.advance(seconds=5)
    ready = back_end.sets_up(lease)
    assert (ready.state, ready.price) == ("active", 8)


def test_waiting_for_a_slow_back_end_is_not_charged(site, back_end):
    lease = site.lease(nodes=1)
    site.advance(minutes=30)
    assert site.show(lease).charged == 0
    ready = back_end.sets_up(lease)
    assert (ready.price, ready.charged) == (4, 0)
    assert "is charged from then" in ready.notes[0]


def test_a_lease_that_is_never_confirmed_fails_and_costs_nothing(site, back_end):
    lease = site.lease(nodes=1)
    site.advance(hours=2)
    failed = back_end.clears(lease)
    assert (failed.state, failed.end_reason, failed.price) == ("ended", "failed", 0)
    assert site.balance().available == 1000


def test_a_lease_set_up_ahead_starts_by_the_clock(site, back_end):
    lease = site.lease(nodes=1, start="+1h")
    assert back_end.sets_up(lease).state == "reserved"
    site.advance(minutes=90)
    assert (site.show(lease).state, site.show(lease).charged) == ("active", 4)


def test_an_ending_lease_is_not_charged_but_blocks_its_node_until_cleared(site, back_end):
    lease = back_end.sets_up(site.lease(on="n1"))
    site.advance(minutes=30)
    assert site.call(ReleaseLease(lease=lease.id)).state == "ending"
    site.advance(days=3)
    assert (site.balance().charged, site.balance().held) == (4, 0)
    assert "until it has been cleared" in site.refusal(asking(on="n1")).message
    assert site.refusal(ExtendLease(lease=lease.id, by="1h")).code == "conflict"
    assert site.problems() == []

    assert back_end.clears(lease).end_reason == "released"
    assert site.lease(on="n1").nodes == ["n1"]


def test_an_ending_lease_keeps_its_quota(site, back_end):
    site.apply("""
        quota: {org: {name: root, max: {cpu: 8}}}
        projects: [{name: ocean, pi: ana, allocations: [{name: tides, quota: {org: root}}]}]
    """)
    lease = back_end.sets_up(site.lease(nodes=1))
    site.advance(hours=2)
    assert site.refusal(asking(nodes=1)).code == "quota"
    back_end.clears(lease)
    assert site.lease(nodes=1).state == "starting"


def test_an_observing_connector_leaves_leases_to_the_clock(site, back_end):
    starting, ending = site.lease(nodes=1), back_end.sets_up(site.lease(nodes=1))
    site.call(ReleaseLease(lease=ending.id))
    back_end.on_cluster(set_connector, SlurmSettings(kind="slurm", mode="observe"))
    assert [site.show(lease).state for lease in (starting, ending)] == ["active", "ended"]
    assert site.call(ReleaseLease(lease=starting.id)).state == "ended"
    assert site.lease(cpus=2).amounts == {"cpu": 2}


def test_foreign_use_counts_in_the_calendar(site, back_end):
    down = ForeignUse.of_nodes("down", ["n2"], 0, FOREVER)
    back_end.sees(jobs_on(["n1"], until=at(11)), down)
    refusal = site.refusal(asking(on="n1"))
    assert "n1: batch jobs run there until 2027-03-01 11:00 UTC." in refusal.message
    assert refusal.details["earliest_start"] == "2027-03-01T11:00:00Z"
    assert [busy.nodes for busy in site.call(ShowCalendar(cluster="hpc")).busy] == [["n1"], ["n2"]]
    assert site.problems() == []

    back_end.sees()
    assert site.lease(on="n1").nodes == ["n1"]


def test_a_refused_lease_moves_off_the_node_that_is_taken(site, back_end):
    lease = site.lease(nodes=2)
    back_end.sees(jobs_on(["n1"], until=at(11)))
    moved = back_end.says(confirming.move_or_fail, lease, "Nodes are busy.", may_move=True)
    assert (moved.state, moved.nodes, moved.price) == ("starting", ["n2", "n3"], 16)
    assert moved.notes == ["The cluster refused n[1-2]: Nodes are busy. It was moved to n[2-3]."]


def test_a_refused_lease_with_nowhere_to_go_fails_and_is_refunded(site, back_end):
    lease = site.lease(on="n1")
    site.advance(seconds=20)
    failed = back_end.says(confirming.move_or_fail, lease, "Nodes are busy.", may_move=True)
    assert (failed.state, failed.end_reason) == ("ended", "failed")
    assert failed.notes[0].endswith("Nothing else was free. Nothing was charged.")
    assert site.balance().available == 1000


def test_a_lease_is_not_moved_for_ever(site, back_end):
    lease = site.lease(nodes=1)
    states = [
        back_end.says(confirming.move_or_fail, lease, "No.", may_move=True).state for _ in range(4)
    ]
    assert states == ["starting", "starting", "starting", "ended"]


def test_a_refused_extension_is_taken_back(site, back_end):
    lease = back_end.sets_up(site.lease(nodes=1))
    site.call(ExtendLease(lease=lease.id, by="2h"))
    cut = back_end.says(confirming.cut_back, lease, ["n1"], seconds_of(at(10)), "It overlaps.")
    assert (cut.state, cut.end, cut.price) == ("active", at(10), 8)


def test_the_quote_is_for_the_whole_nodes_that_slurm_will_hold(site, back_end):
    quote = site.lease(gpus=1, dry_run=True)
    assert (quote.amounts, quote.price) == ({"cpu": 8, "gpu": 2, "memory": 64}, Decimal(28))
    slot = {"type": "slot", "count": 1, "label": "task", "with": [{"type": "core", "count": 1}]}
    task = {"command": ["true"], "slot": "task", "count": {"per_slot": 1}}
    rest = {"version": 1, "tasks": [task], "attributes": {}}
    spec = {"resources": [{"type": "node", "count": 1, "with": [slot]}], **rest}
    assert site.lease(jobspec=spec).amounts == {"cpu": 8, "memory": 32}
    assert "ask for nodes" in site.refusal(asking(jobspec={"resources": [slot], **rest})).message


def test_the_lease_shows_how_to_submit_to_it(site, back_end):
    site.apply("""
        clusters:
          - name: hpc
            nodes: [{names: "n[1-4]", cpus: 8, memory: 32GiB}]
            partitions: {short: "n[1-4]"}
    """)
    lease = site.lease(on="n1", duration="90m", shared=True)
    assert lease.shared
    assert lease.sbatch == (
        f"sbatch --reservation=tenure-{lease.id} --account=tides --partition=short --time=1:30:00"
    )


def test_a_job_becomes_free_when_a_later_report_names_its_reservation(site, back_end):
    lease = site.lease(on="n1", duration="2h")
    back_end.sets_up(lease)
    site.advance(hours=1)
    report(site, run("1", start=at(9), nodes="n1"), run("2", start=at(9), nodes="n2"))
    report(site, run("1", start=at(9), nodes="n1", reservation=f"tenure-{lease.id}"))
    assert {job.id: job.charged for job in site.all(ListJobs())} == {"1": 0, "2": 1}
