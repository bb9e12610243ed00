"""Maintenance windows as reservations on a real Slurm."""

from datetime import datetime

from tests.connectors.slurm.marks import ON_REAL_SLURM
from tests.labs.slurm import eventually

pytestmark = ON_REAL_SLURM


def window_of(tenure, options):
    window = tenure.json(f"maintenance add hpc {options}")["id"]
    return window, f"tenure-{window}"


def test_a_window_keeps_new_jobs_off_its_nodes_until_it_is_removed(tenure, slurm):
    name = tenure.allocation()
    tenure.sync()
    running = slurm.run("labu1", f"-A {name} -w n1")
    window, reservation = window_of(tenure, "--nodes n1 --for 1h")
    assert tenure.sync() == [f"add reservation {reservation}"]
    assert "MAINT" in slurm.reservation(reservation)["Flags"]
    kept_off = slurm.submit("labu1", f"-A {name} -w n1")
    eventually(lambda: slurm.reason(kept_off).startswith("ReqNodeNotAvail"))
    assert f"The reservation {reservation} has 1 of the 2" in tenure(f"why --job {kept_off}")
    assert slurm.accounted(running, "State") == "RUNNING"

    end = tenure.json(f"maintenance change {window} --for 2h")["end"]
    slurm(f"scontrol update ReservationName={reservation} Nodes=n2 Users=labu2")
    assert tenure.sync() == [f"change reservation {reservation}"]
    held = slurm.reservation(reservation)
    assert (held["Nodes"], held["Users"]) == ("n1", "root")
    assert int(held["EndTime"]) == datetime.fromisoformat(end).timestamp()
    assert tenure.sync() == []

    tenure(f"maintenance remove {window}")
    assert tenure.sync() == [f"remove reservation {reservation}"]
    eventually(lambda: slurm.accounted(kept_off, "State") == "RUNNING")


def test_the_exempt_run_jobs_and_leases_during_a_window_with_no_end(tenure, slurm):
    exempt, other = tenure.allocation(members="[labu1]"), tenure.allocation()
    _, reservation = window_of(tenure, f"--exempt-allocation {exempt} --exempt-user labu2")
    tenure.sync()
    assert tenure.sync() == []
    slurm.run("labu1", f"-A {exempt} -w n1 --reservation {reservation}-accounts")
    slurm.run("labu2", f"-A {other} -w n1 --reservation {reservation}-users")
    for suffix in "", "-accounts", "-users":
        assert not slurm.may_submit("labu1", f"-A {other} --reservation {reservation}{suffix}")

    tenure.sync()
    asking = "lease create --user labu1 --on n2 --for 1h --allocation"
    assert "maintenance" in tenure.error(f"{asking} {other}", status=1)["message"]
    lease = tenure.json(f"{asking} {exempt}")["id"]
    tenure.sync()
    slurm.run("labu1", tenure.json(f"lease show {lease}")["sbatch"].removeprefix("sbatch"))


def test_a_leases_reservation_moves_out_of_a_window_or_stays_usable_in_it(tenure, slurm):
    name = tenure.allocation()
    stays, moves = (
        tenure.json(f"lease create --user labu1 --nodes 1 --start {start} --for 1h")["id"]
        for start in ("now", "+2h")
    )
    tenure.sync()
    window, _ = window_of(tenure, "--nodes n1 --for 1d")
    tenure.sync()
    assert slurm.reservation(f"tenure-{moves}")["Nodes"] == "n2"
    slurm.run("labu1", f"-A {name} -w n1 --reservation tenure-{stays}")

    tenure(f"maintenance remove {window}")
    tenure.sync()
    assert "MAINT" not in slurm.reservation(f"tenure-{stays}")["Flags"]
