"""A running centre is observed first, and then handed over by steps."""

import json
import re
import subprocess
import time
from pathlib import Path

import pytest

from tenure.connectors.runner import INTERVAL_SECONDS
from tenure.connectors.slurm.commands import Slurm
from tests.connectors.slurm.marks import ON_REAL_SLURM
from tests.labs.slurm import eventually

pytestmark = ON_REAL_SLURM

README = Path(__file__).parents[3] / "README.md"
BY_HAND = (
    "add account science GrpTRES=cpu=20 GrpTRESMins=cpu=900000 FairShare=3",
    "add account tides parent=science GrpTRES=cpu=8,mem=1536,gres/gpu:a100=2 QOS=normal,long",
    "add account waves parent=science GrpTRES=gres/gpu=0 GrpTRESMins=cpu=5000 GrpSubmitJobs=9",
    "add account arts",
    "add account frozen parent=arts GrpTRES=cpu=0 GrpSubmitJobs=0",
    "modify account name=tides set GrpTRESMins=billing=6000",
    "add user labu1 account=tides GrpTRES=cpu=2 GrpTRESMins=cpu=700 MaxJobs=4",
    "add user labu2 account=tides partition=cpu GrpTRES=cpu=3",
    "add user labu2 account=tides partition=gpu GrpTRES=cpu=5,gres/gpu=1",
    "add user labu3 account=waves,science",
    "add user labu4 account=arts,frozen",
)


@pytest.fixture
def centre(tenure, slurm):
    """A site that knows nothing yet."""
    tenure.apply("{}")
    tenure("apply site.yaml --prune")
    slurm.attempt("sacctmgr -i add qos long MaxWall=7-0")
    for line in BY_HAND:
        slurm(f"sacctmgr -i {line}")
    return tenure


def connect(tenure, **settings):
    connector = {"kind": "slurm", "cluster": "lab", **settings}
    tenure.apply(json.dumps({"clusters": [{"name": "hpc", "connector": connector}]}))


def dump(slurm):
    slurm(f"sacctmgr dump lab file={slurm.folder}/work/dump.cfg")
    return (slurm.folder / "work/dump.cfg").read_text() + slurm("scontrol show reservation")


def way_in():
    """The README's commands, from a running cluster to a first balance."""
    blocks = re.findall(r"```sh\n(.*?)```", README.read_text(), re.DOTALL)
    (block,) = (block for block in blocks if "tenure slurm import" in block)
    return [line.partition("#")[0] for line in block.replace("\\\n", "").splitlines()]


def test_importing_accounts_and_history_as_the_readme_says_and_handing_over_changes_nothing(
    centre, slurm, monkeypatch, tmp_path
):
    done = [slurm.run("labu1", "-A tides -q long -n 2", 2), slurm.run("labu3", "-A waves", 2)]
    slurm.run("labu2", "-A tides -p gpu --gres gpu:1")
    for job in done:
        slurm.wait_for_end(job)
    before = dump(slurm)

    monkeypatch.setenv("TENURE_DB", str(tmp_path / "new.db"))
    assert len(way_in()) <= 5
    for line in way_in():
        if line.startswith("tenure "):
            centre(line.removeprefix("tenure "))
        else:
            subprocess.run(line, shell=True, check=True)
    assert centre.balance("tides")["charged"] > 0
    connect(centre)
    assert centre("slurm plan hpc") == "Nothing differs.\n"
    assert centre.sync() == centre.sync() == []
    assert dump(slurm) == before


def test_an_hours_passes_in_observe_mode_need_no_rights_and_change_nothing(
    centre, slurm, monkeypatch
):
    monkeypatch.setenv("SLURM_JWT", slurm("scontrol token username=labu4").partition("=")[2])
    centre("slurm import hpc")
    assert "enough to observe" in centre("doctor")
    job = slurm.run("labu1", "-A tides -n 2")
    waiting = slurm.submit("labu1", "-A tides -n 1")
    eventually(lambda: slurm.reason(waiting) == "AssocGrpCpuLimit")
    assert "limit on labu1 in tides: 2 in use + 1 asked > 2" in centre(f"why --job {waiting}")
    slurm(f"scancel {waiting}")
    slurm.cancel(job)
    centre.sync()
    assert centre.balance("tides")["charged"] > 0
    assert "labu1" in centre("statement tides --month this")

    # With the rights to write, and much that a managing connector would write.
    monkeypatch.delenv("SLURM_JWT")
    centre("member remove labu1 --allocation tides")
    centre("allocation change waves --status inactive")
    centre("maintenance add hpc --for 2h")
    before = dump(slurm)
    for _ in range(3600 // INTERVAL_SECONDS):
        assert len(centre.sync()) >= 3
    assert dump(slurm) == before


def test_what_is_changed_outside_is_followed_until_it_is_handed_over(centre, slurm):
    centre("slurm import hpc")
    slurm("sacctmgr -i add account reefs parent=science GrpTRES=cpu=6")
    slurm("sacctmgr -i add user labu4 account=reefs,waves")
    slurm("sacctmgr -i modify account name=tides set GrpTRES=cpu=7 GrpTRESMins=billing=12000")
    assert centre.sync() == []
    assert centre.json("allocation show tides")["granted"] == "200"
    assert [m["user"] for m in centre.json("member list --allocation reefs")] == ["labu4"]

    connect(centre, manage=["science"])
    assert centre.sync() == []
    slurm("sacctmgr -i modify account where name=reefs,arts set GrpTRES=cpu=1")
    centre("member add labu1 --allocation arts")
    report = centre.json("slurm apply hpc")
    assert [(change["name"], bool(change["error"])) for change in report["changes"]] == [
        ("reefs", False),
        ("labu1 in arts", True),
    ]
    assert slurm.association("reefs", "GrpTRES") == "cpu=6"
    assert (slurm.association("arts", "GrpTRES"), slurm.members("arts")) == ("cpu=1", ["labu4"])

    connect(centre, manage=["tides", "misspelt"])
    assert "names the account misspelt" in centre("slurm apply hpc", status=1)
    slurm("sacctmgr -i modify account name=reefs set GrpTRES=cpu=2")
    assert centre.sync(status=1) == ["add association labu1 in arts"]
    assert slurm.association("reefs", "GrpTRES") == "cpu=2"


def test_after_hand_over_the_records_rule_but_parents_and_other_limits_stay(centre, slurm):
    centre("slurm import hpc")
    connect(centre)
    centre.sync()
    centre("ledger deposit tides 50 --reason top-up")
    centre("grant change hpc/cpu --allocation tides --amount 12")
    centre("grant change hpc/cpu --allocation science --amount 1")
    centre("member add labu4 --allocation tides")
    assert "would bind the accounts under science" in centre("slurm apply hpc")
    assert slurm.association("tides") == "cpu=12,gres/gpu:a100=2,mem=1.50G|billing=9000"
    assert centre.replaced()["account tides"]["GrpTRESMins"]["from"] == "billing=6000"
    assert slurm.may_submit("labu4", "-A tides")

    for status, may_submit in ("inactive", False), ("active", True):
        for name in "science", "waves":
            centre(f"allocation change {name} --status {status}")
        centre.sync()
        assert slurm.association("science") == "cpu=20|cpu=900000"
        assert slurm.may_submit("labu3", "-A science") == may_submit
        assert slurm.may_submit("labu3", "-A waves") == may_submit
        assert slurm.may_submit("labu1", "-A tides")
    assert slurm.association("waves", "GrpTRES,GrpSubmitJobs") == "gres/gpu=0|9"


def test_a_new_weight_shuts_nobody_out_and_a_budget_outlives_handing_back(centre, slurm):
    centre("slurm import hpc")
    connect(centre)
    centre.sync()
    weigh = "scontrol update PartitionName=gpu TRESBillingWeights=CPU=1,GRES/gpu=10"
    slurm(f"{weigh},Mem=0.25G")
    try:
        assert centre.sync() == []
        assert centre.json("resource show hpc/memory")["rate"] == "0.25"
    finally:
        slurm(weigh)

    centre("ledger correct tides 90 --reason elsewhere")
    centre.sync()
    assert 590 < int(slurm.association("tides", "GrpTRESMins").removeprefix("billing=")) <= 600
    job = slurm.submit("labu1", "-A tides -n 2 -t 320")
    eventually(lambda: slurm.reason(job) == "AssocGrpBillingMinutes")
    assert "Budget of tides" in centre(f"why --job {job}")

    connect(centre, mode="observe")
    centre.sync()
    assert centre.json("balance tides")["granted"] == "100"
    slurm("sacctmgr -i modify account name=tides set GrpTRESMins=billing=12000")
    centre.sync()
    assert centre.json("balance tides")["granted"] == "200"


def test_usage_compare_shows_what_tenure_has_not_recorded(tenure, slurm):
    name = tenure.allocation()
    tenure.sync()
    slurm.wait_for_end(job := slurm.run("labu1", f"-A {name} -n 4", seconds=2))
    used = 4 * int(slurm.accounted(job, "ElapsedRaw"))

    def totals():
        (own,) = (a for a in tenure.json("usage compare hpc")["accounts"] if a["account"] == name)
        return own["allocation"], own["tenure_seconds"], own["slurm_seconds"]

    assert totals() == (name, 0, used)
    tenure.sync()
    assert totals() == (name, used, used)
    assert "DIFFERENCE" in tenure("usage compare").upper()

    eventually(lambda: slurm.accounted(job, "Eligible").isdigit())
    slurm.roll_up_as_earlier(job, hours=3)
    assert Slurm("lab").recent_use("cpu", int(time.time()) - 7200, int(time.time()))[name] == 0
    assert totals() == (name, used, used)
