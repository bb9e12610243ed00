"""Leases as reservations on a real Slurm."""

from datetime import datetime

import pytest

from tests.connectors.slurm.marks import ON_REAL_SLURM
from tests.labs.slurm import eventually

pytestmark = ON_REAL_SLURM


def lease_of(tenure, options):
    lease = tenure.json(f"lease create --user labu1 {options}")
    return lease["id"], f"tenure-{lease['id']}"


def test_a_lease_that_holds_the_whole_budget_runs_its_job_and_is_charged_once(tenure, slurm):
    name = tenure.allocation(su=16)
    lease, reservation = lease_of(tenure, "--nodes 2 --for 1h")
    assert tenure.json(f"lease show {lease}")["state"] == "starting"
    tenure.sync()
    shown = tenure.json(f"lease show {lease}")
    assert (shown["state"], tenure.balance(name)["available"]) == ("active", 0)
    assert not slurm.may_submit("labu2", f"-A {name} --reservation {reservation} -t 1")

    job = slurm.run("labu1", f"{shown['sbatch'].removeprefix('sbatch')} -n 16")
    # Not sacct, which names no reservation if the job began in the same second as it.
    assert slurm(f"squeue -h -j {job} -o %v|%N") == f"{reservation}|n[1-2]"
    assert tenure.sync() == []
    assert tenure.balance(name)["available"] == 0
    slurm.cancel(job)

    tenure(f"lease release {lease}")
    assert tenure.sync()[-1] == f"remove reservation {reservation}"
    ended = tenure.json(f"lease show {lease}")
    assert (ended["state"], slurm.reservation(reservation)) == ("ended", None)
    assert tenure.balance(name)["charged"] == float(ended["charged"]) > 0
    assert int(slurm.accounted(job, "ElapsedRaw")) > 0


def test_a_member_whose_associations_name_partitions_gets_a_reservation_of_their_own(tenure, slurm):
    tenure("resource change hpc/cpu --partition cpu")
    name = tenure.allocation()
    lease, reservation = lease_of(tenure, "--nodes 1 --for 1h")
    tenure.sync()
    assert slurm.association(name, user="labu1") is None
    slurm.run("labu1", tenure.json(f"lease show {lease}")["sbatch"].removeprefix("sbatch"))
    assert not slurm.may_submit("labu2", f"-A {name} --reservation {reservation} -t 1")
    assert tenure.sync() == []


def test_a_job_for_which_sacct_gives_only_the_reservations_id_is_free(tenure, slurm, intercept):
    name = tenure.allocation(su=100)
    _, reservation = lease_of(tenure, "--nodes 1 --for 1h")
    tenure.sync()
    slurm.run("labu1", f"-A {name} --reservation {reservation} -n 8 -t 30")
    intercept("sacct", 'sacct "$@" | sed "s/|tenure-L[0-9]*|/||/"; exit')
    assert tenure.json("slurm apply hpc")["jobs"] >= 1
    assert tenure.balance(name)["available"] == pytest.approx(100 - 8, abs=1e-5)


def test_a_ticket_keeps_its_nodes_but_cannot_be_used_until_it_is_redeemed(tenure, slurm):
    name = tenure.allocation()
    lease, reservation = lease_of(tenure, "--nodes 1 --for 1h --ticket")
    assert f"add reservation {reservation}" in tenure.sync()
    assert not slurm.may_submit("labu1", f"-A {name} --reservation {reservation} -t 1")
    tenure(f"lease redeem {lease}")
    tenure.sync()
    assert slurm.may_submit("labu1", f"-A {name} --reservation {reservation} -t 1")


def test_the_lease_of_an_inactive_member_is_kept_in_line_and_admits_them_once_they_are_back(
    tenure, slurm
):
    name = tenure.allocation()
    lease, reservation = lease_of(tenure, "--nodes 2 --for 1h")
    tenure.sync()
    tenure(f"member change labu1 --allocation {name} --status inactive")
    tenure.sync()
    tenure(f"lease release {lease} --nodes n2")
    assert f"change reservation {reservation}" in tenure.sync()
    slurm(f"scontrol delete ReservationName={reservation}")
    assert f"add reservation {reservation}" in tenure.sync()
    assert (tenure.sync(), tenure.json(f"lease show {lease}")["state"]) == ([], "active")

    tenure(f"member change labu1 --allocation {name} --status active")
    tenure.sync()
    assert slurm.may_submit("labu1", f"-A {name} --reservation {reservation} -t 1")


def test_a_lease_leaves_a_node_that_slurm_drains_and_does_not_pay_while_it_is_short(tenure, slurm):
    tenure.allocation(su=100)
    later, moved = lease_of(tenure, "--nodes 1 --start +1d --for 1h")
    active, shrunk = lease_of(tenure, "--on n[1-2] --for 1h")
    tenure.sync()
    slurm("scontrol update NodeName=n1 State=DRAIN Reason=fan")
    assert f"Lease {later}: A node is down or drained in Slurm." in tenure("slurm apply hpc")
    assert [slurm.reservation(name)["Nodes"] for name in (moved, shrunk)] == ["n2", "n2"]
    assert float(tenure.json(f"lease show {active}")["price"]) == pytest.approx(8, abs=0.2)
    assert f"Lease {active} is short of n1" in tenure("status")
    # That is mailed as an overlap with maintenance.
    assert "lease.warn" not in tenure("log")

    slurm("scontrol update NodeName=n1 State=RESUME")
    eventually(lambda: "*" not in slurm("sinfo -h -n n1 -o %T"))
    tenure.sync()
    assert slurm.reservation(shrunk)["Nodes"] == "n[1-2]"
    assert "short of" not in tenure("status")


def test_a_reservation_follows_partial_release_extension_and_hand_edits(tenure, slurm):
    name = tenure.allocation()
    lease, reservation = lease_of(tenure, "--nodes 2 --for 1h --share")
    tenure.sync()
    assert slurm.may_submit("labu2", f"-A {name} --reservation {reservation} -t 1")

    tenure(f"lease release {lease} --nodes n2")
    end = datetime.fromisoformat(tenure.json(f"lease extend {lease} --by 2h")["end"]).timestamp()
    assert tenure.sync() == [f"change reservation {reservation}"]
    held = slurm.reservation(reservation)
    assert (held["Nodes"], int(held["EndTime"])) == ("n1", end)

    slurm(f"scontrol update ReservationName={reservation} Users=labu2 Duration=5")
    assert "StartTime" not in tenure("slurm plan hpc")
    assert tenure.sync() == [f"change reservation {reservation}"]
    slurm(f"scontrol update ReservationName={reservation} Flags+=OVERLAP,MAINT")
    assert tenure.sync() == [f"change reservation {reservation}"]
    assert slurm.reservation(reservation)["Flags"] == "SPEC_NODES"
    slurm(f"scontrol delete ReservationName={reservation}")
    assert tenure.sync() == [f"add reservation {reservation}"]
    assert tenure.sync() == []


def test_a_released_lease_is_ending_until_slurm_has_stopped_its_job(tenure, slurm):
    name = tenure.allocation(su=100)
    lease, reservation = lease_of(tenure, "--on n1 --for 1h")
    tenure.sync()
    job = slurm.run("labu1", f"-A {name} --reservation {reservation}")
    left = slurm.submit("labu1", f"-A {name} --reservation {reservation} -n 8")
    tenure(f"lease release {lease}")
    tenure.sync()
    if slurm.accounted(job, "State") == "RUNNING":
        assert tenure.json(f"lease show {lease}")["state"] == "ending"
    slurm.wait_for_end(job, seconds=90)
    tenure.sync()
    ended = tenure.json(f"lease show {lease}")
    assert (ended["state"], float(ended["charged"])) == ("ended", tenure.balance(name)["charged"])
    eventually(lambda: slurm(f"squeue -h -j {left} -o %T") == "RESV_DEL_HOLD", seconds=60)
    assert "Its lease has ended" in tenure(f"why --job {left}")


def test_a_future_lease_is_reserved_ahead_and_takes_its_pending_job_with_it(tenure, slurm):
    name = tenure.allocation()
    lease, reservation = lease_of(tenure, "--nodes 1 --start +1d --for 1h")
    tenure.sync()
    job = slurm.submit("labu1", f"-A {name} --reservation {reservation}")
    eventually(lambda: slurm.reason(job) == "Reservation")
    assert f"The lease {lease} begins" in tenure(f"why --job {job}")

    assert tenure.json(f"lease release {lease}")["state"] == "ending"
    tenure.sync()
    assert slurm.reservation(reservation) is None
    assert tenure.json(f"lease show {lease}")["state"] == "ended"


def test_a_reservation_has_its_leases_term_whatever_the_servers_zone(tenure, slurm, monkeypatch):
    monkeypatch.setenv("TZ", "America/New_York")
    tenure.allocation()
    lease, reservation = lease_of(tenure, "--nodes 1 --start +1d --for 1h")
    tenure.sync()
    start = datetime.fromisoformat(tenure.json(f"lease show {lease}")["start"])
    assert int(slurm.reservation(reservation)["StartTime"]) == start.timestamp()


def test_jobs_reservations_and_drained_nodes_are_not_promised(tenure, slurm):
    name = tenure.allocation(grants="{hpc/cpu: {}, hpc/gpu: {}}")
    tenure.sync()
    slurm.run("labu2", f"-A {name} -w n1 -t 30")
    slurm("scontrol create reservation Reservation=own Start=now Duration=60 Nodes=n2 Users=root")
    slurm("scontrol update NodeName=g1 State=DRAIN Reason=fan")
    tenure.sync()
    for node, what in ("n1", "in use by batch"), ("n2", "reserved in"), ("g1", "down or drained"):
        refusal = tenure.error(f"lease create --user labu1 --on {node} --for 1h", status=1)
        assert f"{node}: {what}" in refusal["message"]

    _, reservation = lease_of(tenure, "--nodes 1 --start earliest --for 1h")
    assert tenure.sync() == [f"add reservation {reservation}"]
    assert slurm.reservation(reservation)["Nodes"] == "n1"


def test_a_lease_that_slurm_refuses_is_moved_or_else_failed_and_refunded(tenure, slurm):
    name = tenure.allocation(su=100)
    tenure.sync()
    slurm.run("labu2", f"-A {name} -w n1 -t 60")
    movable, reservation = lease_of(tenure, "--nodes 1 --for 1h")
    fixed, _ = lease_of(tenure, "--on n1 --start +61m --for 1h")
    slurm("scontrol create reservation Reservation=own Start=now+90minutes Duration=60 "
          "Nodes=n1 Users=root")  # fmt: skip
    told = tenure("slurm apply hpc")
    assert f"Lease {movable}: The cluster refused n1" in told
    assert f"Lease {fixed}: The cluster refused n1" in told

    moved, failed = (tenure.json(f"lease show {lease}") for lease in (movable, fixed))
    assert (moved["state"], slurm.reservation(reservation)["Nodes"]) == ("active", "n2")
    assert moved["notes"] == [
        "The cluster refused n1: Requested nodes are busy. It was moved to n2."
    ]
    assert (failed["end_reason"], failed["price"]) == ("failed", "0")
    assert "overlaps with another reservation" in failed["notes"][0]
    assert tenure.balance(name)["available"] == pytest.approx(100 - 8 - 1, abs=1e-5)


def test_an_extension_that_slurm_refuses_is_taken_back(tenure, slurm):
    tenure.allocation(su=100)
    lease, _ = lease_of(tenure, "--on n1 --for 1h")
    tenure.sync()
    slurm("scontrol create reservation Reservation=own Start=now+90minutes Duration=60 "
          "Nodes=n1 Users=root")  # fmt: skip
    tenure(f"lease extend {lease} --by 1h")
    tenure.sync()
    kept = tenure.json(f"lease show {lease}")
    assert (kept["state"], kept["price"]) == ("active", "8")
    assert kept["notes"][0].startswith("The cluster refused a change")


def test_a_lease_for_a_login_that_slurm_does_not_know_fails(tenure, slurm):
    tenure("user change labu1 --login hpc=nobody-here")
    tenure.allocation(su=100)
    lease, _ = lease_of(tenure, "--nodes 1 --for 1h")
    tenure.sync()
    failed = tenure.json(f"lease show {lease}")
    assert (failed["end_reason"], failed["charged"]) == ("failed", "0")
    assert "Invalid user id" in failed["notes"][0]
