"""Real jobs: stopped by limits, explained, and charged."""

import os

import pytest

from tenure import connectors
from tenure.authority import Authority
from tenure.contract.connectors import ExplainJob
from tenure.core.refusal import Refusal
from tests.connectors.slurm.marks import ON_REAL_SLURM
from tests.labs.slurm import eventually

pytestmark = ON_REAL_SLURM


def pending(slurm, user, options, reason):
    job = slurm.submit(user, options)
    eventually(lambda: slurm.reason(job).startswith(reason))
    return job


def test_a_job_over_the_limit_pends_and_why_explains_it(tenure, slurm):
    name = tenure.allocation(
        grants="{hpc/cpu: {amount: 4}}",
        members="[labu1, {user: labu2, overrides: {hpc/cpu: {amount: 1}}}]",
    )
    tenure.sync()
    running = slurm.run("labu1", f"-A {name} -n 2")
    later = pending(slurm, "labu1", f"-A {name} -n 3", "AssocGrpCpuLimit")
    never = pending(slurm, "labu2", f"-A {name} -n 2", "AssocGrpCpuLimit")
    no_gpu = pending(slurm, "labu1", f"-A {name} -p gpu --gres gpu:1", "AssocGrpGRES")

    assert tenure(f"why --job {later}").splitlines()[:2] == [
        f"Job {later} is pending (AssocGrpCpuLimit).",
        f"  hpc/cpu grant of {name}: 2 in use + 3 asked > 4. It can start when other jobs end.",
    ]
    hopeless = tenure(f"why --job {never}")
    assert f"hpc/cpu limit of labu2 in {name}: 0 in use + 2 asked > 1." in hopeless
    assert "Waiting will not help." in hopeless
    assert f"{name} has no grant of hpc/gpu." in tenure(f"why --job {no_gpu}")
    assert tenure.json(f"why --job {running}")["reasons"] == []
    assert tenure.error("why --job 99999", status=1)["code"] == "not_found"

    colleague, stranger = (tenure.json(f"token create --user labu{n}")["token"] for n in (2, 3))
    with Authority(os.environ["TENURE_DB"]) as authority:
        connectors.attach(authority)
        assert authority.call(ExplainJob(job=later), colleague).reasons[0].limit == 4
        with pytest.raises(Refusal, match="that you may see"):
            authority.call(ExplainJob(job=later), stranger)


def test_why_names_what_else_is_in_the_way(tenure, slurm):
    name = tenure.allocation()
    slurm.attempt("sacctmgr -i add qos brief MaxWall=1")
    tenure.sync()
    slurm("sacctmgr -i modify account tenure set GrpTRES=cpu=9 QOS+=brief")
    slurm("scontrol create reservation Reservation=repair Start=now+10minutes Duration=60 "
          "Nodes=n1,n2 Users=root")  # fmt: skip
    held = pending(slurm, "labu1", f"-A {name} --hold", "JobHeldUser")
    after = pending(slurm, "labu1", f"-A {name} -d afterok:{held}", "Dependency")
    wide = pending(slurm, "labu1", f"-A {name} -n 10 -t 5", "AssocGrpCpuLimit")
    long = pending(slurm, "labu1", f"-A {name} -q brief -t 5", "QOSMaxWall")
    blocked = pending(slurm, "labu1", f"-A {name} -t 30", "ReqNodeNotAvail")

    assert f"scontrol release {held}" in tenure(f"why --job {held}")
    assert f"It waits for another job: afterok:{held}" in tenure(f"why --job {after}")
    assert "the parent account tenure: 0 in use + 10 asked > 9" in tenure(f"why --job {wide}")
    assert "The QOS brief limits the wall time of one job" in tenure(f"why --job {long}")
    eventually(lambda: slurm(f"squeue -h -j {blocked} -o %S").isdigit())
    explained = tenure.json(f"why --job {blocked}")
    assert "The reservation repair has 2 of the 2" in explained["reasons"][0]["message"]
    assert explained["waiting_helps"]
    assert explained["estimated_start"]


def test_a_job_holds_budget_while_it_runs_and_is_charged_exactly_once(tenure, slurm):
    name = tenure.allocation(su=100)
    tenure.sync()
    job = slurm.run("labu1", f"-A {name} -n 4 -t 60")
    assert tenure.sync() == []
    assert tenure.balance(name)["available"] == pytest.approx(96, abs=1e-5)

    slurm.cancel(job)
    tenure.sync()
    price = 4 * int(slurm.accounted(job, "ElapsedRaw")) / 3600
    charged = tenure.balance(name)
    assert (charged["charged"], charged["held"]) == (pytest.approx(price, abs=1e-6), 0)
    assert price > 0
    assert tenure.json("slurm apply hpc")["jobs"] == 0
    assert tenure.balance(name) == charged


def test_the_earlier_run_of_a_requeued_job_is_charged_though_no_pass_saw_it(tenure, slurm):
    name = tenure.allocation(su=100)
    tenure.sync()
    job = slurm.run("labu1", f"-A {name} --requeue -J 'a|b'")
    eventually(lambda: int(slurm.accounted(job, "ElapsedRaw")) > 0)
    slurm(f"scontrol requeue {job}")
    eventually(lambda: slurm.accounted(job, "State") == "PENDING")
    tenure.sync()

    seconds = int(slurm(f"sacct -nXPD -j {job} -o ElapsedRaw").split()[0])
    assert tenure.balance(name)["charged"] == pytest.approx(seconds / 3600, abs=1e-6)
    assert seconds > 0


def test_each_running_task_of_an_array_holds_budget(tenure, slurm):
    name = tenure.allocation(su=100)
    tenure.sync()
    job = slurm.submit("labu1", f"-A {name} --array 1-3 -t 60")
    eventually(lambda: slurm.accounted(job, "AllocTRES").count("cpu=1") == 3)
    tenure.sync()
    assert tenure.balance(name)["available"] == pytest.approx(97, abs=1e-5)


def test_a_removed_member_cannot_submit_and_their_running_job_is_still_charged(tenure, slurm):
    name = tenure.allocation(su=100)
    tenure.sync()
    job = slurm.run("labu2", f"-A {name}")
    tenure(f"member remove labu2 --allocation {name}")
    assert "goes once its jobs end" in tenure("slurm apply hpc")
    assert not slurm.may_submit("labu2", f"-A {name}")
    assert slurm.accounted(job, "State") == "RUNNING"

    slurm.cancel(job)
    assert f"remove association labu2 in {name}" in tenure.sync()
    assert not slurm.may_submit("labu2", f"-A {name}")
    assert tenure.balance(name)["charged"] > 0


def test_why_says_that_a_grant_was_withdrawn(tenure, slurm):
    name = tenure.allocation(grants="{hpc/cpu: {amount: 1}}")
    tenure.sync()
    job = pending(slurm, "labu1", f"-A {name} -n 2", "AssocGrpCpuLimit")
    tenure(f"grant remove hpc/cpu --allocation {name}")
    assert f"Not enforced: Removal of {name}: it is suspended" in tenure("slurm apply hpc")
    (reason,) = tenure.json(f"why --job {job}")["reasons"]
    assert "no longer has a grant on this cluster" in reason["message"]


def test_a_spent_budget_stops_new_jobs_until_a_top_up(tenure, slurm):
    name = tenure.allocation(su=1)
    tenure.sync()
    dear = pending(slurm, "labu1", f"-A {name} -n 2 -t 45", "AssocGrpCPUMinutesLimit")
    (reason,) = tenure.json(f"why --job {dear}")["reasons"]
    assert reason["message"] == (
        f"Budget of {name} (1 SU available): the job needs 90 cpu minutes, and 60 are left. "
        "Give it a time limit of at most 30 minutes, or get a top-up."
    )

    endless = pending(slurm, "labu1", f"-A {name} -t UNLIMITED", "AssocGrpCPUMinutesLimit")
    assert (
        f"Budget of {name} (1 SU available): the job has no time limit, and 60 cpu minutes are "
        "left. Give it a time limit of at most 60 minutes."
    ) in tenure(f"why --job {endless}")

    tenure(f"ledger correct {name} 1 --reason elsewhere")
    tenure.sync()
    assert not slurm.may_submit("labu1", f"-A {name} -t 1")
    assert f"The budget of {name} is spent" in tenure(f"why --job {dear}")

    tenure(f"ledger deposit {name} 10 --reason top-up")
    tenure.sync()
    assert slurm.may_submit("labu1", f"-A {name} -t 1")
    eventually(lambda: slurm.accounted(dear, "State") == "RUNNING")


def test_resetting_slurms_counter_does_not_bring_back_what_was_spent(tenure, slurm):
    name = tenure.allocation(su=100)
    tenure.sync()
    job = slurm.run("labu1", f"-A {name} -n 16", seconds=4)
    slurm.wait_for_end(job)
    used = 16 * int(slurm.accounted(job, "ElapsedRaw")) / 3600
    tenure(f"ledger correct {name} {60 - used:.5f} --reason earlier")
    tenure.sync()
    assert int(slurm.association(name, "GrpTRESMins").removeprefix("cpu=")) == pytest.approx(
        2401, abs=1
    )

    slurm(f"sacctmgr -i modify account {name} set RawUsage=0")
    tenure.sync()
    assert tenure.balance(name)["available"] == pytest.approx(40, abs=1e-4)
    assert slurm.association(name, "GrpTRESMins") in ("cpu=2400", "cpu=2399")
    pending(slurm, "labu1", f"-A {name} -t 2401", "AssocGrpCPUMinutesLimit")
    slurm.run("labu1", f"-A {name} -t 2399")
