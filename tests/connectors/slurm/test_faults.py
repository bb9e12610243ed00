"""When Slurm, Tenure or the records fail, nothing is removed by mistake, and passes converge."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from tests.connectors.slurm.conftest import SITE
from tests.connectors.slurm.marks import ON_REAL_SLURM
from tests.labs.slurm import eventually

pytestmark = ON_REAL_SLURM

ON_WRITE = 'if [ "$1" = -i ]; then {}; fi'


def test_while_slurmdbd_is_down_nothing_changes_and_then_all_catches_up(tenure, slurm):
    name = tenure.allocation(su=100)
    tenure.sync()
    slurm.control("stop-dbd")
    try:
        job = slurm.submit("labu1", f"-A {name} -n 4", seconds=2)
        tenure(f"member add labu3 --allocation {name}")
        assert tenure.error("slurm apply hpc", status=3)["code"] == "unreachable"
        assert "cannot reach slurmdbd. `tenure doctor`" in tenure("status", status=1)
        assert "problem  hpc slurmdbd" in tenure("doctor", status=1)
        eventually(lambda: not slurm("squeue -h"))
    finally:
        slurm.control("start-dbd")
    # Passes go on while slurmctld delivers what it kept.
    eventually(lambda: tenure("slurm apply hpc") and slurm.accounted(job, "End").isdigit(), 60)
    assert [change for change in tenure.sync() if change.startswith("remove")] == []
    assert slurm.members(name) == ["labu1", "labu2", "labu3"]
    price = 4 * int(slurm.accounted(job, "ElapsedRaw")) / 3600
    assert tenure.balance(name)["charged"] == pytest.approx(price, abs=1e-6)
    assert tenure.json("status")["ok"]


def test_while_slurmdbd_is_down_leases_are_set_up_and_jobs_explained(tenure, slurm):
    name = tenure.allocation()
    tenure.sync()
    job = slurm.submit("labu1", f"-A {name} --hold")
    slurm.control("stop-dbd")
    try:
        lease = tenure.json("lease create --user labu1 --nodes 1 --for 1h")["id"]
        tenure("slurm apply hpc", status=3)
        assert tenure.json(f"lease show {lease}")["state"] == "active"
        assert slurm.reservation(f"tenure-{lease}")
        assert f"scontrol release {job}" in tenure(f"why --job {job}")
    finally:
        slurm(f"scancel {job}")
        slurm.control("start-dbd")
        slurm.wait_for_end(job, seconds=60)


@pytest.mark.parametrize("state", ["RUNNING", "COMPLETED"])
def test_a_job_whose_end_slurmdbd_has_not_heard_of_is_not_charged_for_the_wait(
    tenure, slurm, intercept, state
):
    name = tenure.allocation(su=100)
    tenure.sync()
    slurm.wait_for_end(job := slurm.run("labu1", f"-A {name} -n 4", seconds=1))
    an_hour_on = f'$3 == {job} {{$6 = "Unknown"; $7 = 3600; $8 = "{state}"}} 1'
    intercept("sacct", f"""sacct "$@" | awk -F'|' -v OFS='|' '{an_hour_on}'; exit""")
    tenure.sync()
    assert tenure.balance(name)["charged"] == 0

    intercept("sacct")
    tenure.sync()
    price = 4 * int(slurm.accounted(job, "ElapsedRaw")) / 3600
    assert tenure.balance(name)["charged"] == pytest.approx(price, abs=1e-6)


def test_a_pass_that_is_killed_half_way_is_finished_by_the_next(tenure, slurm, intercept):
    old = tenure.allocation()
    tenure.sync()
    new = tenure.allocation()
    tenure(f"member remove labu2 --allocation {old}")
    lease = tenure.json(f"lease create --allocation {new} --user labu1 --nodes 1 --for 1h")["id"]
    intercept("sacctmgr", ON_WRITE.format('sacctmgr "$@"; kill -KILL $PPID; exit'))
    with tenure.process("slurm", "apply", "hpc") as process:
        assert process.wait() == -signal.SIGKILL
    assert slurm.members(old) == slurm.members(new) == ["labu1", "labu2"]

    intercept("sacctmgr")
    assert tenure.sync() == [
        f"remove association labu2 in {old}",
        "change user labu2",
        f"add reservation tenure-{lease}",
    ]
    assert tenure.sync() == []


def test_a_command_that_fails_or_does_nothing_is_shown_and_retried(tenure, slurm, intercept):
    name = tenure.allocation(su=1)
    tenure.sync()
    tenure(f"ledger correct {name} 2 --reason debt")
    intercept("sacctmgr", ON_WRITE.format("echo Unknown option >&2; exit 1"))
    assert "Not enforced: sacctmgr: Unknown option." in tenure("slurm apply hpc", status=1)
    intercept("sacctmgr", ON_WRITE.format("exit 0"))
    assert "Not enforced: Slurm reported success, but" in tenure("slurm apply hpc", status=1)
    assert tenure.json("status", status=1)["connectors"][0]["drift"] == 1

    intercept("sacctmgr")
    assert tenure.sync() == [f"change account {name}"]
    assert tenure("log").count("slurm.replace") == 1
    assert not slurm.may_submit("labu1", f"-A {name} -t 1")


def test_one_bad_item_does_not_block_the_rest(tenure, slurm, intercept):
    tenure("user change labu3 --login hpc=refused")
    no_qos = tenure.allocation(grants="{hpc/cpu: {qos: absent}}")
    name = tenure.allocation(members="[labu1, labu3, labu2]")
    refuse = 'grep -qs refused "${3#file=}" && echo No. >&2 && exit 1'
    intercept("sacctmgr", ON_WRITE.format(refuse))
    report = tenure.json("slurm apply hpc", status=1)
    assert [c["name"] for c in report["changes"] if c["error"]] == [f"refused in {name}"]
    assert report["errors"] == [f"Members of {no_qos} cannot be added: Slurm has no QOS absent."]
    assert slurm.members(name) == ["labu1", "labu2"]


def test_an_empty_answer_is_not_an_empty_cluster(tenure, slurm, intercept):
    tenure.allocation()
    intercept("sacctmgr", "exit 0")
    assert "no root account" in tenure("slurm apply hpc", status=3)
    intercept("sacctmgr")
    intercept("sacct", "exit 0")
    assert "sacct did not print the header" in tenure("slurm apply hpc", status=3)


def test_an_empty_database_removes_nothing_unless_forced(tenure, slurm, initialised_file):
    name = tenure.allocation()
    lease = tenure.json("lease create --user labu1 --nodes 1 --for 1h")["id"]
    tenure.sync()
    slurm("sacctmgr -i add account handmade parent=tenure")
    os.environ["TENURE_DB"] = str(shutil.copy(initialised_file, "empty.db"))
    tenure.apply(SITE)

    assert "this database has no record of it" in tenure("slurm apply hpc", status=1)
    assert slurm.members(name) == ["labu1", "labu2"]
    assert slurm.reservation(f"tenure-{lease}")
    tenure.sync("--force")
    assert (slurm.association(name), slurm.association("handmade")) == (None, "|")


def test_suspending_most_people_stops_and_asks(tenure, slurm):
    names = [tenure.allocation() for _ in range(4)]
    tenure.sync()
    for name in names[:3]:
        tenure(f"allocation change {name} --status inactive")
    tenure(f"member add labu3 --allocation {names[3]}")
    assert "6 of 8 members would lose access" in tenure("slurm apply hpc", status=1)
    assert tenure("status", status=1).count("would lose access") == 1
    assert slurm.may_submit("labu1", f"-A {names[0]}")
    assert slurm.may_submit("labu3", f"-A {names[3]}")

    assert len(tenure.sync("--force")) == 3
    assert not slurm.may_submit("labu1", f"-A {names[0]}")


def test_a_pass_with_nothing_to_do_makes_the_same_calls_whatever_the_size(tenure, intercept):
    for program in ("sacctmgr", "scontrol", "sacct", "squeue", "sinfo", "sshare"):
        intercept(program, f"echo {program} >>calls")

    def calls_of_idle_pass():
        tenure.sync()
        Path("calls").unlink()
        assert tenure.sync() == []
        return sorted(Path("calls").read_text().split())

    tenure.allocation()
    few = calls_of_idle_pass()
    for _ in range(8):
        tenure.allocation()
    assert calls_of_idle_pass() == few


def test_a_jwt_gives_its_owners_rights(tenure, slurm, monkeypatch):
    name = tenure.allocation()
    tenure.apply("clusters: [{name: hpc, connector: {kind: slurm, cluster: lab, token_env: JWT}}]")
    assert "JWT, which should hold a JWT, is not set" in tenure("slurm apply hpc", status=3)

    monkeypatch.setenv("JWT", slurm("scontrol token username=labu4").partition("=")[2])
    assert "labu4 is no operator or administrator" in tenure("doctor", status=1)
    tenure.sync(status=1)

    monkeypatch.setenv("JWT", slurm("scontrol token username=labadmin").partition("=")[2])
    assert "labadmin may change accounts" in tenure("doctor")
    lease = tenure.json("lease create --user labu1 --nodes 1 --for 1h")["id"]
    tenure.sync()
    assert slurm.reservation(f"tenure-{lease}")["Accounts"] == name


def test_doctor_and_plan_say_what_slurm_cannot_enforce(tenure):
    assert tenure("doctor").endswith("No problems.\n")
    tenure("resource add hpc/fpga --type fpga")
    tenure.allocation(grants="{hpc/fpga: {amount: 1}}")
    assert "Add gres/fpga to AccountingStorageTRES." in tenure("doctor", status=1)
    assert "Not enforced: Limits on gres/fpga" in tenure("slurm plan hpc")

    tenure.apply("clusters: [{name: hpc, connector: {kind: slurm}}]")
    assert "Slurm has no cluster hpc, only lab." in tenure("slurm plan hpc", status=3)
